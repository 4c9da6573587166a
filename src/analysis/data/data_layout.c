#include "analysis/data/data_layout.h"

#include "analysis/data/hot_lines.h"
#include "api/results.h"

struct owned_layout {
	struct sl_data_layout layout;
	struct sl_data_counts counts;
};

/* What is needed to list a type's members with holes between them. */
struct drawing {
	const struct type_layout *type;
	/* For each of the type's members, and then one that stays zero. */
	struct sl_data_counts *counts;
	VEC(struct sl_data_member) members;
	/* For the type and each nested struct that is open: its member, and where its bytes so far
	 * end. */
	VEC(struct open_struct {
		size_t member;
		uint64_t used_until;
	})
	open;
};

void place_counts_deinit(struct place_counts *counts)
{
	vec_deinit(&counts->places);
	vec_deinit(&counts->codes);
}

static bool note_code(struct place_counts *counts, struct code *code)
{
	if (!code)
		return true;
	if (!vec_extend(&counts->codes, code_index(code) + 1U))
		return false;
	counts->codes.items[code_index(code)] = code;
	return true;
}

bool place_counts_meet(struct place_counts *counts, const struct counted_access *access)
{
	const struct data_place *place = access->named.place;

	if (!place)
		return note_code(counts, access->code);
	if (!vec_extend(&counts->places, place->index + 1U))
		return false;
	counts->places.items[place->index].place = place;
	return note_code(counts, place->code);
}

const struct data_container *place_container(const struct data_place *place, const char *type)
{
	for (size_t i = place->container_count; i--;)
		if (place->containers[i].type && !strcmp(place->containers[i].type, type))
			return &place->containers[i];
	return NULL;
}

static uint64_t samples_in(const struct place_counts *counts, const struct code *code,
			   const char *type)
{
	uint64_t samples = 0;

	vec_for_each(touched, &counts->places)
		if (touched->place && touched->place->code == code &&
		    place_container(touched->place, type))
			samples += touched->counts.samples;
	return samples;
}

/* Where several files describe a type of that name, that of the most samples counts. */
static struct sl_error *find_type(const struct place_counts *counts, struct namer *namer,
				  const char *name, const struct type_layout **ret)
{
	uint64_t most = 0;

	*ret = NULL;
	vec_for_each(code, &counts->codes) {
		const struct type_layout *type = NULL;
		struct sl_error *error = *code ? namer_layout(namer, *code, name, &type) : NULL;

		if (error)
			return error;
		uint64_t samples = type ? samples_in(counts, *code, type->name) : 0;

		if (type && (!*ret || samples > most)) {
			*ret = type;
			most = samples;
		}
	}
	return NULL;
}

/* Whether @part is a run of whole names in @path. */
static bool path_has(const char *path, const char *part)
{
	size_t length = strlen(part);

	for (const char *at = path; length && (at = strstr(at, part)); at++)
		if ((at == path || at[-1] == '.') && strchr(".[", at[length]))
			return true;
	return false;
}

/* The innermost member that has both @first and @last, or is both; else the count of members. */
static size_t member_around(const struct type_layout *type, size_t first, size_t last)
{
	uint32_t depth = UINT32_MAX;

	for (size_t i = last + 1; i--;) {
		if (i <= first && type->members[i].depth < depth)
			return i;
		depth = MIN(depth, type->members[i].depth);
	}
	return type->member_count;
}

/*
 * The member at @offset_bytes; in a union or among bit-fields, the one that @path names, or else
 * what is around them all. The count of members if there is no one such.
 */
static size_t find_member(const struct type_layout *type, uint64_t offset_bytes, const char *path)
{
	size_t none = type->member_count, named = none, first = none, last = none;

	for (size_t i = 0; i < type->member_count; i++) {
		const struct layout_member *member = &type->members[i];

		/* An array of no size at the end takes all that follows. */
		if (offset_bytes < member->offset_bytes ||
		    (member->size_bytes &&
		     offset_bytes - member->offset_bytes >= member->size_bytes))
			continue;
		if (member->name && path_has(path, member->name))
			named = i;
		if (!member->is_opened && member->size_bytes) {
			first = MIN(first, i);
			last = i;
		}
	}
	size_t around = first == none ? none : member_around(type, first, last);

	if (named == none || around == none)
		return MIN(named, around);
	return first == last ? named : MAX(named, around);
}

static struct sl_error *count_members(const struct place_counts *counts, struct namer *namer,
				      struct drawing *drawing, struct sl_data_counts *total)
{
	const struct type_layout *type = drawing->type;

	vec_for_each(touched, &counts->places) {
		const struct data_place *place = touched->place;
		const struct data_container *container =
			place ? place_container(place, type->name) : NULL;
		const struct type_layout *own = NULL;
		struct sl_error *error =
			container ? namer_layout(namer, place->code, type->name, &own) : NULL;

		if (error)
			return error;
		/* Another file may have another type of the same name. */
		if (!own || own->size_bytes != type->size_bytes ||
		    own->member_count != type->member_count)
			continue;
		size_t member = place->member ?
					find_member(type, container->offset_bytes, place->member) :
					type->member_count;

		counts_add(total, &touched->counts);
		if (member < type->member_count)
			counts_add(&drawing->counts[member], &touched->counts);
	}
	return NULL;
}

static bool add_hole(struct drawing *drawing, uint64_t until)
{
	uint64_t from = vec_last(&drawing->open)->used_until;

	return from >= until ||
	       vec_push(&drawing->members,
			(struct sl_data_member){
				.offset_bytes = from,
				.size_bytes = until - from,
				.depth = (uint32_t)drawing->open.count - 1,
				.counts = &drawing->counts[drawing->type->member_count] });
}

/* Adds the counts of a member that is complete to those of the struct around it. */
static void pass_up(struct drawing *drawing, size_t member)
{
	if (drawing->open.count > 1)
		counts_add(&drawing->counts[vec_last(&drawing->open)->member],
			   &drawing->counts[member]);
}

static bool close_structs(struct drawing *drawing, uint32_t depth)
{
	while (drawing->open.count > depth + 1U) {
		size_t index = vec_last(&drawing->open)->member;
		const struct layout_member *member = &drawing->type->members[index];

		if (!add_hole(drawing, member->offset_bytes + member->size_bytes))
			return false;
		drawing->open.count--;
		pass_up(drawing, index);
	}
	return true;
}

static bool add_member(struct drawing *drawing, size_t index)
{
	const struct layout_member *member = &drawing->type->members[index];
	struct sl_data_member shown = { .name = member->name ? member->name : "",
					.type = member->type,
					.offset_bytes = member->offset_bytes,
					.size_bytes = member->size_bytes,
					.bit_offset = member->bit_offset,
					.bit_count = member->bit_count,
					.depth = member->depth,
					.counts = &drawing->counts[index] };

	if (!close_structs(drawing, member->depth) || !add_hole(drawing, member->offset_bytes) ||
	    !vec_push(&drawing->members, shown))
		return false;
	struct open_struct *outer = vec_last(&drawing->open);

	outer->used_until = MAX(outer->used_until, member->offset_bytes + member->size_bytes);
	if (member->is_opened)
		return vec_push(&drawing->open,
				(struct open_struct){ index, member->offset_bytes });
	pass_up(drawing, index);
	return true;
}

static bool draw(struct drawing *drawing, struct arena *arena, struct sl_data_layout *ret)
{
	bool ok = vec_push(&drawing->open, (struct open_struct){ 0 }) &&
		  vec_reserve(&drawing->members, 1);

	for (size_t i = 0; ok && i < drawing->type->member_count; i++)
		ok = add_member(drawing, i);
	if (!ok || !close_structs(drawing, 0) || !add_hole(drawing, drawing->type->size_bytes))
		return false;
	size_t count = drawing->members.count, item_bytes = sizeof(*drawing->members.items);
	const void *members = arena_copy(arena, drawing->members.items, count * item_bytes);

	ret->members = members ? result_list(arena, members, count, item_bytes) : NULL;
	ret->member_count = count;
	return ret->members;
}

struct sl_error *data_layout_publish(const struct place_counts *counts, struct namer *namer,
				     const struct sl_data_options *options, struct arena *arena,
				     const struct sl_data_layout **ret)
{
	const char *name = options->type;
	struct drawing drawing = { 0 };
	struct sl_error *error = find_type(counts, namer, name, &drawing.type);

	if (error)
		return error;
	if (!drawing.type)
		return error_create(
			SL_ERROR_INPUT,
			"no code that touched data has DWARF for a struct, class or union '%s'; `sightline data --sort type` lists those that were touched, and a program needs -g",
			name);
	struct owned_layout *owned = arena_alloc(arena, sizeof(*owned));

	drawing.counts =
		arena_alloc(arena, (drawing.type->member_count + 1) * sizeof(*drawing.counts));
	if (!owned || !drawing.counts)
		return error_no_memory();
	owned->layout = (struct sl_data_layout){ .type = drawing.type->name,
						 .size_bytes = drawing.type->size_bytes,
						 .counts = &owned->counts };
	*ret = &owned->layout;
	error = count_members(counts, namer, &drawing, &owned->counts);
	if (!error && !(draw(&drawing, arena, &owned->layout) &&
			hot_lines_find(drawing.type, options->line_bytes, arena, &owned->layout)))
		error = error_no_memory();
	vec_deinit(&drawing.members);
	vec_deinit(&drawing.open);
	return error;
}
