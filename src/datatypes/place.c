#include "datatypes/place.h"

#include <inttypes.h>
#include <stdio.h>

#include "datatypes/layout.h"

#define MAX_RIVAL_NAMES 4

struct rival_names {
	const char *names[MAX_RIVAL_NAMES];
	size_t count;
	bool has_more;
};

void landing_init(struct landing *landing, const struct data_object *object, uint64_t size_bytes)
{
	landing->object = *object;
	landing->first_known_step = 0;
	landing->is_indexed = false;
	if (object->type)
		type_path_find(object->type, object->offset_bytes, size_bytes, &landing->path);
}

/* An anonymous rival goes by the name of its own member at that offset. */
// NOLINTNEXTLINE(misc-no-recursion): TYPE_MAX_DEPTH bounds it.
static void add_rival(struct rival_names *list, const struct member *member, uint64_t offset_bytes)
{
	const struct type *type = member->type;

	if (!member->name) {
		offset_bytes -= member->offset_bytes;
		for (size_t i = 0; i < type->member_count; i++)
			if (member_covers(type, &type->members[i], offset_bytes))
				add_rival(list, &type->members[i], offset_bytes);
		return;
	}
	for (size_t i = 0; i < list->count; i++)
		if (strcmp(list->names[i], member->name) == 0)
			return;
	if (list->count < MAX_RIVAL_NAMES)
		list->names[list->count++] = member->name;
	else
		list->has_more = true;
}

/* "{a|b}", or NULL if there are no rivals. */
static const char *rivals_text(struct pool *pool, const struct type_path *path)
{
	struct rival_names list = { 0 };
	const char *text;

	for (uint64_t mask = path->rival_mask; mask; mask &= mask - 1)
		add_rival(&list, &path->rivals[__builtin_ctzll(mask)], path->offset_bytes);
	text = list.names[0];
	for (size_t i = 1; i < list.count; i++)
		text = pool_text(pool, "%s|%s", text, list.names[i]);
	return list.count > 1 ? pool_text(pool, "{%s%s}", text, list.has_more ? "|..." : "") : text;
}

static const char *joined(struct pool *pool, const char *path, const char *name)
{
	if (!name)
		return path;
	return pool_text(pool, "%s%s%s", path ? path : "", path ? "." : "", name);
}

static const char *expression_of(struct pool *pool, const struct data_place *place,
				 const char *indexes)
{
	const char *variable = place->variable;

	if (place->storage != STORAGE_POINTED_TO)
		return joined(pool, pool_text(pool, "%s%s", variable, indexes), place->member);
	if (!variable)
		return joined(pool, pool_text(pool, "(%s)", place->type), place->member);
	if (!place->member)
		return pool_text(pool, "*%s", variable);
	return pool_text(pool, variable[0] == '*' ? "(%s)->%s" : "%s->%s", variable, place->member);
}

/* Sets the offset and the size, which for rivals are those of all of them together. */
static void measure(const struct type_path *path, struct data_place *place)
{
	const struct member *last =
		path->step_count ? path->steps[path->step_count - 1].member : NULL;
	uint64_t start = path->rival_mask ? UINT64_MAX : 0, end = 0;

	for (uint64_t mask = path->rival_mask; mask; mask &= mask - 1) {
		const struct member *rival = &path->rivals[__builtin_ctzll(mask)];

		start = MIN(start, rival->offset_bytes);
		end = MAX(end, rival->offset_bytes + rival->size_bytes);
	}
	if (!path->rival_mask)
		end = last ? last->size_bytes : path->leaf->size_bytes;
	place->offset_bytes = start;
	place->size_bytes = end - start;
	for (size_t i = 0; i < path->step_count; i++)
		place->offset_bytes +=
			path->steps[i].member ? path->steps[i].member->offset_bytes : 0;
}

static void list_containers(struct pool *pool, const struct type_path *path,
			    struct data_place *place)
{
	struct data_container containers[TYPE_MAX_DEPTH + 1];
	uint64_t offset_bytes = place->offset_bytes;
	size_t count = 0;

	for (const struct path_step *step = path->steps; step < path->steps + path->step_count;
	     step++) {
		if (!step->member)
			continue;
		containers[count++] = (struct data_container){ step->from->name, offset_bytes };
		offset_bytes -= step->member->offset_bytes;
	}
	if (type_has_members(path->leaf))
		containers[count++] = (struct data_container){ path->leaf->name, offset_bytes };
	place->containers = pool_copy(pool, containers, count * sizeof(*containers));
	place->container_count = place->containers ? count : 0;
}

static void describe(struct pool *pool, const struct landing *landing, struct data_place *place)
{
	const struct type_path *path = &landing->path;
	const char *indexes = "";

	place->type = type_element(landing->object.type)->name;
	for (size_t i = 0; i < path->step_count; i++) {
		if (path->steps[i].member)
			place->member = joined(pool, place->member, path->steps[i].member->name);
		else if (place->member)
			place->member = pool_text(pool, "%s[]", place->member);
		else
			indexes = pool_text(pool, "%s[]", indexes);
	}
	place->member = joined(pool, place->member, rivals_text(pool, path));
	if (place->member)
		place->member_type =
			path->rival_mask && path->leaf->kind == TYPE_STRUCT ?
				path->rivals[__builtin_ctzll(path->rival_mask)].type->name :
				path->leaf->name;
	place->expression = expression_of(pool, place, indexes);
	measure(path, place);
	list_containers(pool, path, place);
}

static uint64_t path_key(const struct type_path *path)
{
	uint64_t key = hash_pair(path->rival_mask, path->rival_mask ? (uintptr_t)path->rivals : 0);

	for (size_t i = 0; i < path->step_count; i++)
		key = hash_pair(key, (uintptr_t)path->steps[i].member);
	for (uint64_t mask = path->rival_mask; mask; mask &= mask - 1)
		if (!path->rivals[__builtin_ctzll(mask)].name)
			return hash_pair(key, path->offset_bytes);
	return key;
}

const struct data_place *place_of(struct workshop *shop, struct code *code,
				  const struct landing *landing)
{
	const struct data_object *object = &landing->object;
	uint64_t key1 =
		hash_pair((uintptr_t)object->name, (uintptr_t)object->type + object->storage);
	uint64_t key2 = object->type ? path_key(&landing->path) : (uintptr_t)code;
	struct data_place *place;

	if (memo_get(&shop->places, key1, key2, &place))
		return place;
	place = pool_alloc(&shop->pool, sizeof(*place));
	if (!place)
		return NULL;
	*place = (struct data_place){ .index = shop->place_count++,
				      .storage = object->storage,
				      .code = code,
				      .variable = object->name,
				      .expression = object->name,
				      .size_bytes = object->size_bytes };
	if (object->type)
		describe(&shop->pool, landing, place);
	for (size_t i = 0; object->type && i < landing->path.step_count; i++)
		if (landing->path.steps[i].member)
			layout_prefer(shop, code, landing->path.steps[i].from);
	memo_put(&shop->pool, &shop->places, key1, key2, place);
	return place;
}

/* How many "[]" the name of the pointer brings into the expression. */
static size_t indexes_before(const struct data_place *place)
{
	size_t count = 0;

	if (place->storage == STORAGE_POINTED_TO && place->variable)
		for (const char *at = place->variable; (at = strstr(at, "[]")); at++)
			count++;
	return count;
}

void access_land(struct access *access, struct workshop *shop, struct code *code,
		 const struct landing *landing, enum access_way way)
{
	const struct type_path *path = &landing->path;
	size_t count;

	access->place = place_of(shop, code, landing);
	if (!access->place)
		return;
	access->way = way;
	access->reason = UNNAMED_NONE;
	access->offset_bytes = landing->is_indexed ? ACCESS_UNKNOWN : landing->object.offset_bytes;
	memset(access->indexes, 0xff, sizeof(access->indexes));
	if (!landing->object.type)
		return;
	if (!landing->is_indexed && landing->object.type->kind == TYPE_ARRAY)
		access->offset_bytes %= type_element(landing->object.type)->size_bytes;
	count = indexes_before(access->place);
	for (size_t i = 0; i < path->step_count && count < ACCESS_MAX_INDEXES; i++)
		if (!path->steps[i].member)
			access->indexes[count++] = i < landing->first_known_step ?
							   ACCESS_UNKNOWN :
							   path->steps[i].index;
}

const char *access_text(const struct access *access, char *text, size_t size_bytes)
{
	const char *rest = access->place->expression, *bracket;
	size_t length = 0;

	for (size_t i = 0; i < ACCESS_MAX_INDEXES && (bracket = strstr(rest, "[]")); i++) {
		length += (size_t)snprintf(
			text + length, size_bytes - length,
			access->indexes[i] == ACCESS_UNKNOWN ? "%.*s[]" : "%.*s[%" PRIu64 "]",
			(int)(bracket - rest), rest, access->indexes[i]);
		if (length >= size_bytes)
			return text;
		rest = bracket + 2;
	}
	snprintf(text + length, size_bytes - length, "%s", rest);
	return text;
}
