#include "analysis/sharing.h"

#include "analysis/data_layout.h"
#include "analysis/data_rows.h"
#include "analysis/results.h"

enum variety {
	SEVERAL_CPUS = 1,
	SEVERAL_THREADS = 2,
	SEVERAL_OFFSETS = 4,
	SHARED = 7,
};

/* Its first write, and how later ones differed from that. */
struct written_line {
	int32_t cpu, tid;
	uint16_t offset_bytes;
	uint8_t variety;
};

struct line_writer {
	struct sl_data_writer shown;
	const struct data_place *place;
	uint32_t line;
	/* The line's writes by all but its busiest writer. */
	uint64_t contention;
};

void sharing_deinit(struct sharing *sharing)
{
	vec_deinit(&sharing->lines);
	map_deinit(&sharing->line_index);
	vec_deinit(&sharing->writers);
	map_deinit(&sharing->writer_index);
}

static bool is_kernels(uint64_t address)
{
	return address >> 63;
}

static uint32_t owner_of(const struct placed_sample *placed, uint64_t address)
{
	return (uint32_t)(is_kernels(address) ? ID_UNKNOWN : placed->sample.pid);
}

static uint32_t find_line(const struct sharing *sharing, const struct placed_sample *placed,
			  uint64_t address)
{
	return map_get(&sharing->line_index, address & -sharing->line_bytes,
		       owner_of(placed, address));
}

/*
 * One thread that moves between CPUs fights nobody, so threads must differ too; but not in
 * the kernel, which runs on behalf of any. Where CPUs were not recorded, threads stand for them.
 */
static unsigned variety_of(const struct written_line *first, const struct written_line *next,
			   uint64_t address)
{
	unsigned variety = (first->tid != next->tid ? SEVERAL_THREADS : 0) |
			   (first->offset_bytes != next->offset_bytes ? SEVERAL_OFFSETS : 0);

	if (first->cpu == ID_UNKNOWN || next->cpu == ID_UNKNOWN)
		return variety | (variety & SEVERAL_THREADS ? SEVERAL_CPUS : 0);
	if (first->cpu == next->cpu)
		return variety;
	return variety | SEVERAL_CPUS |
	       (is_kernels(address) || next->tid == ID_UNKNOWN ? SEVERAL_THREADS : 0);
}

bool sharing_note(struct sharing *sharing, const struct touch *touch)
{
	uint64_t address = touch->address;
	struct written_line write = { touch->keys.cpu, touch->keys.tid,
				      (uint16_t)(address & (sharing->line_bytes - 1)), 0 };
	uint32_t index = find_line(sharing, touch->placed, address);

	if (index == MAP_NONE)
		return vec_push(&sharing->lines, write) &&
		       map_put(&sharing->line_index, address & -sharing->line_bytes,
			       owner_of(touch->placed, address),
			       (uint32_t)sharing->lines.count - 1);
	struct written_line *line = &sharing->lines.items[index];

	line->variety |= variety_of(line, &write, address);
	sharing->has_shared_line |= line->variety == SHARED;
	return true;
}

bool sharing_is_shared(const struct sharing *sharing, const struct placed_sample *placed,
		       uint64_t address)
{
	uint32_t index = find_line(sharing, placed, address);

	return index != MAP_NONE && sharing->lines.items[index].variety == SHARED;
}

/* A place is named once, by the first write to it that has a name. */
static bool name_writer(struct line_writer *writer, const struct access *access,
			struct names *names)
{
	char text[EXPRESSION_MAX_BYTES];

	if (writer->place || !access->place)
		return true;
	writer->place = access->place;
	writer->shown.variable = access->place->variable;
	writer->shown.type = access->place->type;
	writer->shown.member = access->place->member;
	writer->shown.expression =
		names_intern(names, access_text(access, text, sizeof(text)), SIZE_MAX);
	return writer->shown.expression;
}

bool sharing_add_writer(struct sharing *sharing, const struct touch *touch, struct names *names)
{
	struct line_writer new = {
		.shown = { .line_address = touch->address & -sharing->line_bytes,
			   .offset_bytes = touch->address & (sharing->line_bytes - 1),
			   .pid = (int32_t)owner_of(touch->placed, touch->address),
			   .tid = touch->keys.tid,
			   .cpu = touch->keys.cpu },
		.line = find_line(sharing, touch->placed, touch->address),
	};
	uint64_t where = (uint64_t) new.line << 32 | new.shown.offset_bytes;
	uint64_t who = (uint64_t)(uint32_t) new.shown.tid << 32 | (uint32_t) new.shown.cpu;
	uint32_t index = map_get(&sharing->writer_index, where, who);

	if (index == MAP_NONE) {
		index = (uint32_t)sharing->writers.count;
		if (!vec_push(&sharing->writers, new) ||
		    !map_put(&sharing->writer_index, where, who, index))
			return false;
	}
	sharing->writers.items[index].shown.writes++;
	return name_writer(&sharing->writers.items[index], &touch->access, names);
}

static int compare_who(const struct line_writer *a, const struct line_writer *b)
{
	return a->shown.tid != b->shown.tid ? COMPARE(a->shown.tid, b->shown.tid) :
					      COMPARE(a->shown.cpu, b->shown.cpu);
}

static int compare_by_who(const void *left, const void *right)
{
	const struct line_writer *a = left, *b = right;

	return a->line != b->line ? COMPARE(a->line, b->line) : compare_who(a, b);
}

static int compare_by_contention(const void *left, const void *right)
{
	const struct line_writer *a = left, *b = right;

	if (a->contention != b->contention)
		return COMPARE(b->contention, a->contention);
	if (a->line != b->line)
		return COMPARE(a->line, b->line);
	if (a->shown.offset_bytes != b->shown.offset_bytes)
		return COMPARE(a->shown.offset_bytes, b->shown.offset_bytes);
	return compare_who(a, b);
}

/* @writers are those of one line, by who they are. Returns 0 if it is not wanted. */
static uint64_t weigh_line(const struct line_writer *writers, size_t count, const char *type)
{
	uint64_t all = 0, own = 0, most = 0;
	bool wanted = !type;

	for (size_t i = 0; i < count; i++) {
		if (i && compare_who(&writers[i - 1], &writers[i]))
			own = 0;
		own += writers[i].shown.writes;
		all += writers[i].shown.writes;
		most = MAX(most, own);
		wanted = wanted || (writers[i].place && place_container(writers[i].place, type));
	}
	return wanted ? all - most : 0;
}

struct sl_error *sharing_publish(struct sharing *sharing, const char *type, struct arena *arena,
				 struct sl_data *ret)
{
	struct line_writer *writers = sharing->writers.items;
	size_t count = sharing->writers.count, kept = 0;

	vec_sort(&sharing->writers, compare_by_who);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && writers[end].line == writers[first].line)
			end++;
		uint64_t contention = weigh_line(writers + first, end - first, type);

		for (size_t i = first; i < end; i++)
			writers[i].contention = contention;
		kept += contention ? end - first : 0;
	}
	vec_sort(&sharing->writers, compare_by_contention);
	struct sl_data_writer *shown = arena_alloc(arena, (kept + 1) * sizeof(*shown));

	for (size_t i = 0; shown && i < kept; i++)
		shown[i] = writers[i].shown;
	ret->writers = shown ? result_list(arena, shown, kept, sizeof(*shown)) : NULL;
	ret->writer_count = kept;
	return ret->writers ? NULL : error_no_memory();
}
