#include "analysis/data/sharing.h"

#include "analysis/data/data_layout.h"
#include "analysis/data/data_rows.h"
#include "api/results.h"

/*
 * Starting a thread or handing it an object writes a line from two sides too, but only a few
 * times. So a line needs this many rival writes, or a thousandth of all writes if that is fewer.
 */
#define RIVAL_WRITES_MIN 32
#define RIVAL_WRITES_DIVISOR 1000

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
	/* The line's writes that rival those of its busiest writer; 0 if they are too few. */
	uint64_t contention;
};

void sharing_deinit(struct sharing *sharing)
{
	vec_deinit(&sharing->lines);
	map_deinit(&sharing->line_index);
	vec_deinit(&sharing->writers);
	map_deinit(&sharing->writer_index);
	vec_deinit(&sharing->writes);
	map_deinit(&sharing->write_index);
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

bool sharing_note(struct sharing *sharing, const struct counted_access *access)
{
	uint64_t address = access->address;
	struct written_line write = { access->keys.cpu, access->keys.tid,
				      (uint16_t)(address & (sharing->line_bytes - 1)), 0 };
	uint32_t index = find_line(sharing, access->placed, address);

	if (index == MAP_NONE)
		return vec_push(&sharing->lines, write) &&
		       map_put(&sharing->line_index, address & -sharing->line_bytes,
			       owner_of(access->placed, address),
			       (uint32_t)sharing->lines.count - 1);
	struct written_line *line = &sharing->lines.items[index];

	line->variety |= variety_of(line, &write, address);
	sharing->has_suspect |= line->variety == SHARED;
	return true;
}

bool sharing_is_suspect(const struct sharing *sharing, const struct placed_sample *placed,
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

static bool find_writer(struct sharing *sharing, const struct counted_access *access,
			struct names *names, uint32_t *ret)
{
	struct line_writer new = {
		.shown = { .line_address = access->address & -sharing->line_bytes,
			   .offset_bytes = access->address & (sharing->line_bytes - 1),
			   .pid = (int32_t)owner_of(access->placed, access->address),
			   .tid = access->keys.tid,
			   .cpu = access->keys.cpu },
		.line = find_line(sharing, access->placed, access->address),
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
	*ret = index;
	return name_writer(&sharing->writers.items[index], &access->named, names);
}

bool sharing_find_write(struct sharing *sharing, const struct counted_access *access, uint32_t row,
			struct names *names, uint32_t *ret)
{
	const struct data_place *place = access->named.place;
	struct shared_write write = { .row = row, .place = place ? place->index : MAP_NONE };

	if (!find_writer(sharing, access, names, &write.writer))
		return false;
	uint64_t key = (uint64_t)write.writer << 32 | row;

	*ret = map_get(&sharing->write_index, key, write.place);
	if (*ret != MAP_NONE)
		return true;
	*ret = (uint32_t)sharing->writes.count;
	return vec_push(&sharing->writes, write) &&
	       map_put(&sharing->write_index, key, write.place, *ret);
}

static bool are_rivals(const struct sl_data_writer *a, const struct sl_data_writer *b)
{
	struct written_line first = { a->cpu, a->tid, (uint16_t)a->offset_bytes, 0 };
	struct written_line next = { b->cpu, b->tid, (uint16_t)b->offset_bytes, 0 };

	return variety_of(&first, &next, a->line_address) == SHARED;
}

bool sharing_settle(struct sharing *sharing, uint64_t all_writes)
{
	uint64_t least = MIN(all_writes / RIVAL_WRITES_DIVISOR, RIVAL_WRITES_MIN);
	struct {
		const struct sl_data_writer *busiest;
		uint64_t rival_writes;
	} *lines = calloc(sharing->lines.count + 1, sizeof(*lines));

	if (!lines)
		return false;
	vec_for_each(write, &sharing->writes)
		sharing->writers.items[write->writer].shown.writes += write->count;
	vec_for_each(writer, &sharing->writers)
		if (!lines[writer->line].busiest ||
		    writer->shown.writes > lines[writer->line].busiest->writes)
			lines[writer->line].busiest = &writer->shown;
	vec_for_each(writer, &sharing->writers)
		if (lines[writer->line].busiest &&
		    are_rivals(lines[writer->line].busiest, &writer->shown))
			lines[writer->line].rival_writes += writer->shown.writes;
	vec_for_each(writer, &sharing->writers)
		if (lines[writer->line].rival_writes >= least)
			writer->contention = lines[writer->line].rival_writes;
	vec_for_each(write, &sharing->writes)
		if (!sharing->writers.items[write->writer].contention)
			write->count = 0;
	free(lines);
	return true;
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
	return a->shown.tid != b->shown.tid ? COMPARE(a->shown.tid, b->shown.tid) :
					      COMPARE(a->shown.cpu, b->shown.cpu);
}

static bool holds_type(const struct line_writer *writers, size_t count, const char *type)
{
	for (size_t i = 0; i < count; i++)
		if (writers[i].place && place_container(writers[i].place, type))
			return true;
	return false;
}

struct sl_error *sharing_publish(struct sharing *sharing, const char *type, struct arena *arena,
				 struct sl_data *ret)
{
	const struct line_writer *writers = sharing->writers.items;
	size_t count = sharing->writers.count, kept = 0;
	struct sl_data_writer *shown = arena_alloc(arena, (count + 1) * sizeof(*shown));

	if (!shown)
		return error_no_memory();
	vec_sort(&sharing->writers, compare_by_contention);
	for (size_t first = 0, end = 0; first < count && writers[first].contention; first = end) {
		while (end < count && writers[end].line == writers[first].line)
			end++;
		if (type && !holds_type(writers + first, end - first, type))
			continue;
		for (size_t i = first; i < end; i++)
			shown[kept++] = writers[i].shown;
	}
	ret->writers = result_list(arena, shown, kept, sizeof(*shown));
	ret->writer_count = kept;
	return ret->writers ? NULL : error_no_memory();
}
