#include "analysis/data/sharing.h"

#include "analysis/data/data_layout.h"
#include "analysis/data/data_rows.h"
#include "api/results.h"

/*
 * Starting a thread or handing it an object moves a line too, but only a few times. So a line needs
 * this many transfers, or a thousandth of all writes if that is fewer.
 */
#define TRANSFERS_MIN 32
#define WRITES_PER_TRANSFER 1000
/* Threads that take long turns have fewer than one transfer for this many that they could have. */
#define CHANCES_PER_TRANSFER 100
/* Close in time is within a millisecond, or so many mean intervals if samples are sparser. */
#define CLOSE_NS 1000000
#define CLOSE_INTERVALS 64

enum variety {
	SEVERAL_CPUS = 1,
	SEVERAL_THREADS = 2,
	RIVALS = 3,
	WRITTEN = 4,
	SUSPECT = 7,
};

enum sharing_kind {
	FALSE_SHARING,
	TRUE_SHARING,
	SHARING_KINDS,
};

/* Its first access, and how later ones differed from that. */
struct touched_line {
	int32_t cpu, tid;
	uint8_t variety;
};

/* One thread on one CPU, at one offset of a line. */
struct sharer {
	struct sl_data_writer shown;
	const struct data_place *place;
	uint32_t line;
	bool is_truly_shared;
	/* All of its, and those that have been given a time. */
	uint64_t samples, spread_samples;
	/* By kind: the transfers that it had a part in; and its line's, or 0 if they are too few.
	 */
	uint64_t transfers[SHARING_KINDS], line_transfers[SHARING_KINDS];
};

struct touch {
	uint64_t time;
	/* The index of its line; and for a while, below that, its offset. */
	uint64_t where : 48, writes : 1;
	uint32_t sharer;
};

#define OFFSET_BITS 16

void sharing_deinit(struct sharing *sharing)
{
	vec_deinit(&sharing->lines);
	map_deinit(&sharing->line_index);
	vec_deinit(&sharing->sharers);
	map_deinit(&sharing->sharer_index);
	vec_deinit(&sharing->accesses);
	map_deinit(&sharing->access_index);
	vec_deinit(&sharing->touches);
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
static unsigned variety_of(struct touched_line first, struct touched_line next, uint64_t address)
{
	unsigned variety = first.tid != next.tid ? SEVERAL_THREADS : 0;

	if (first.cpu == ID_UNKNOWN || next.cpu == ID_UNKNOWN)
		return variety ? RIVALS : 0;
	if (first.cpu == next.cpu)
		return variety;
	return variety | SEVERAL_CPUS |
	       (is_kernels(address) || next.tid == ID_UNKNOWN ? SEVERAL_THREADS : 0);
}

bool sharing_note(struct sharing *sharing, const struct counted_access *access)
{
	uint64_t address = access->address;
	struct touched_line touch = { access->keys.cpu, access->keys.tid,
				      access->named.direction & ACCESS_WRITE ? WRITTEN : 0 };
	uint32_t index = find_line(sharing, access->placed, address);

	if (index == MAP_NONE)
		return vec_push(&sharing->lines, touch) &&
		       map_put(&sharing->line_index, address & -sharing->line_bytes,
			       owner_of(access->placed, address),
			       (uint32_t)sharing->lines.count - 1);
	struct touched_line *line = &sharing->lines.items[index];

	line->variety |= touch.variety | variety_of(*line, touch, address);
	sharing->has_suspect |= line->variety == SUSPECT;
	return true;
}

bool sharing_is_suspect(const struct sharing *sharing, const struct placed_sample *placed,
			uint64_t address)
{
	uint32_t index = find_line(sharing, placed, address);

	return index != MAP_NONE && sharing->lines.items[index].variety == SUSPECT;
}

/* A place is named once, by the first access to it that has a name. */
static bool name_sharer(struct sharer *sharer, const struct access *access, struct names *names)
{
	char text[EXPRESSION_MAX_BYTES];

	if (sharer->place || !access->place)
		return true;
	sharer->place = access->place;
	sharer->shown.variable = access->place->variable;
	sharer->shown.type = access->place->type;
	sharer->shown.member = access->place->member;
	sharer->shown.expression =
		names_intern(names, access_text(access, text, sizeof(text)), SIZE_MAX);
	return sharer->shown.expression;
}

static bool find_sharer(struct sharing *sharing, const struct counted_access *access,
			struct names *names, uint32_t *ret)
{
	struct sharer new = {
		.shown = { .line_address = access->address & -sharing->line_bytes,
			   .offset_bytes = access->address & (sharing->line_bytes - 1),
			   .pid = (int32_t)owner_of(access->placed, access->address),
			   .tid = access->keys.tid,
			   .cpu = access->keys.cpu },
		.line = find_line(sharing, access->placed, access->address),
	};
	uint64_t where = (uint64_t) new.line << 32 | new.shown.offset_bytes;
	uint64_t who = (uint64_t)(uint32_t) new.shown.tid << 32 | (uint32_t) new.shown.cpu;
	uint32_t index = map_get(&sharing->sharer_index, where, who);

	if (index == MAP_NONE) {
		index = (uint32_t)sharing->sharers.count;
		if (!vec_push(&sharing->sharers, new) ||
		    !map_put(&sharing->sharer_index, where, who, index))
			return false;
	}
	*ret = index;
	return name_sharer(&sharing->sharers.items[index], &access->named, names);
}

bool sharing_find_access(struct sharing *sharing, const struct counted_access *access, uint32_t row,
			 struct names *names, uint32_t *ret)
{
	const struct data_place *place = access->named.place;
	struct shared_access new = { .row = row,
				     .place = place ? place->index : MAP_NONE,
				     .direction = (uint8_t)access->named.direction };

	if (!find_sharer(sharing, access, names, &new.sharer))
		return false;
	uint64_t who = (uint64_t) new.sharer << 32 | row,
		 what = (uint64_t) new.direction << 32 | new.place;

	*ret = map_get(&sharing->access_index, who, what);
	if (*ret != MAP_NONE)
		return true;
	*ret = (uint32_t)sharing->accesses.count;
	return vec_push(&sharing->accesses, new) &&
	       map_put(&sharing->access_index, who, what, *ret);
}

bool sharing_count(struct sharing *sharing, uint32_t index, const struct sample *sample)
{
	struct shared_access *access = &sharing->accesses.items[index];
	struct sharer *sharer = &sharing->sharers.items[access->sharer];

	access->count++;
	sharer->shown.reads += access->direction & ACCESS_READ ? 1 : 0;
	sharer->shown.writes += access->direction & ACCESS_WRITE ? 1 : 0;
	sharer->samples++;
	sharing->lacks_time |= !(sample->fields & PERF_SAMPLE_TIME);
	return vec_push(
		&sharing->touches,
		(struct touch){ sample->time_ns,
				(uint64_t)sharer->line << OFFSET_BITS | sharer->shown.offset_bytes,
				(access->direction & ACCESS_WRITE) != 0, access->sharer });
}

/* What tells a transfer, and enough of them. */
struct rules {
	struct sharer *sharers;
	uint64_t close_ns, least;
};

static bool are_rivals(const struct sl_data_writer *a, const struct sl_data_writer *b)
{
	return variety_of((struct touched_line){ a->cpu, a->tid, 0 },
			  (struct touched_line){ b->cpu, b->tid, 0 }, a->line_address) == RIVALS;
}

/* Whether there is one between @touch and the one before it. */
static bool is_transfer(const struct rules *rules, const struct touch *touch)
{
	return (touch[-1].writes || touch->writes) &&
	       touch->time - touch[-1].time <= rules->close_ns &&
	       are_rivals(&rules->sharers[touch[-1].sharer].shown,
			  &rules->sharers[touch->sharer].shown);
}

/* The fewest transfers that count among these: each needs a write, and a rival of the busiest. */
static uint64_t least_transfers(const struct rules *rules, const struct touch *first,
				const struct touch *end)
{
	const struct sharer *busiest = &rules->sharers[first->sharer];
	uint64_t writes = 0, rivals = 0;

	for (const struct touch *touch = first; touch < end; touch++)
		if (rules->sharers[touch->sharer].samples > busiest->samples)
			busiest = &rules->sharers[touch->sharer];
	for (const struct touch *touch = first; touch < end; touch++) {
		writes += touch->writes;
		rivals += are_rivals(&busiest->shown, &rules->sharers[touch->sharer].shown);
	}
	return MAX(rules->least, MIN(writes, rivals) / CHANCES_PER_TRANSFER);
}

static void judge_offset(const struct rules *rules, const struct touch *first,
			 const struct touch *end)
{
	uint64_t transfers = 0;

	for (const struct touch *touch = first + 1; touch < end; touch++)
		transfers += is_transfer(rules, touch);
	if (transfers < least_transfers(rules, first, end))
		return;
	for (const struct touch *touch = first; touch < end; touch++)
		rules->sharers[touch->sharer].is_truly_shared = true;
}

static void judge_line(const struct rules *rules, const struct touch *first,
		       const struct touch *end)
{
	uint64_t transfers[SHARING_KINDS] = { 0 }, least = least_transfers(rules, first, end);

	for (const struct touch *touch = first + 1; touch < end; touch++) {
		struct sharer *from = &rules->sharers[touch[-1].sharer],
			      *to = &rules->sharers[touch->sharer];
		enum sharing_kind kind =
			from->shown.offset_bytes == to->shown.offset_bytes ||
					(from->is_truly_shared && to->is_truly_shared) ?
				TRUE_SHARING :
				FALSE_SHARING;

		if (!is_transfer(rules, touch))
			continue;
		transfers[kind]++;
		from->transfers[kind]++;
		to->transfers[kind]++;
	}
	for (unsigned kind = 0; kind < SHARING_KINDS; kind++)
		for (const struct touch *touch = first; transfers[kind] >= least && touch < end;
		     touch++)
			rules->sharers[touch->sharer].line_transfers[kind] = transfers[kind];
}

static int compare_touches(const void *left, const void *right)
{
	const struct touch *a = left, *b = right;

	if (a->where != b->where)
		return COMPARE((uint64_t)a->where, (uint64_t)b->where);
	if (a->time != b->time)
		return COMPARE(a->time, b->time);
	return a->sharer != b->sharer ? COMPARE(a->sharer, b->sharer) :
					(int)a->writes - (int)b->writes;
}

static void judge_groups(struct sharing *sharing, const struct rules *rules,
			 void (*judge)(const struct rules *, const struct touch *,
				       const struct touch *))
{
	const struct touch *touches = sharing->touches.items;

	vec_sort(&sharing->touches, compare_touches);
	for (size_t first = 0, end = 0; first < sharing->touches.count; first = end) {
		while (end < sharing->touches.count && touches[end].where == touches[first].where)
			end++;
		judge(rules, touches + first, touches + end);
	}
}

/* Gives the touches times if they have none, and returns what is close among them. */
static uint64_t settle_times(struct sharing *sharing, uint64_t all_samples)
{
	uint64_t first = UINT64_MAX, last = 0;

	vec_for_each(touch, &sharing->touches) {
		struct sharer *sharer = &sharing->sharers.items[touch->sharer];

		if (sharing->lacks_time)
			touch->time = UINT64_MAX / sharer->samples * sharer->spread_samples++;
		first = MIN(first, touch->time);
		last = MAX(last, touch->time);
	}
	if (sharing->lacks_time || first >= last)
		return UINT64_MAX;
	return MAX(MIN((last - first) / MAX(all_samples, 1), UINT64_MAX / CLOSE_INTERVALS) *
			   CLOSE_INTERVALS,
		   CLOSE_NS);
}

void sharing_settle(struct sharing *sharing, const struct sl_data_counts *total)
{
	struct rules rules = { sharing->sharers.items, settle_times(sharing, total->samples),
			       MAX(MIN(total->writes / WRITES_PER_TRANSFER, TRANSFERS_MIN), 1) };

	judge_groups(sharing, &rules, judge_offset);
	vec_for_each(touch, &sharing->touches)
		touch->where >>= OFFSET_BITS;
	judge_groups(sharing, &rules, judge_line);
	vec_for_each(access, &sharing->accesses)
		access->are_shared_writes =
			(access->direction & ACCESS_WRITE) &&
			rules.sharers[access->sharer].line_transfers[FALSE_SHARING];
}

static int compare_by_transfers(const void *left, const void *right)
{
	const struct sharer *a = left, *b = right;

	if (a->shown.line_transfers != b->shown.line_transfers)
		return COMPARE(b->shown.line_transfers, a->shown.line_transfers);
	if (a->line != b->line)
		return COMPARE(a->line, b->line);
	if (a->shown.offset_bytes != b->shown.offset_bytes)
		return COMPARE(a->shown.offset_bytes, b->shown.offset_bytes);
	return a->shown.tid != b->shown.tid ? COMPARE(a->shown.tid, b->shown.tid) :
					      COMPARE(a->shown.cpu, b->shown.cpu);
}

static bool holds_type(const struct sharer *sharers, size_t count, const char *type)
{
	for (size_t i = 0; i < count; i++)
		if (sharers[i].place && place_container(sharers[i].place, type))
			return true;
	return false;
}

/* A line's writers all show why it is falsely shared. Any other needs a real part in it. */
static bool is_listed(const struct sharer *sharer, enum sharing_kind kind)
{
	return (kind == FALSE_SHARING && sharer->shown.writes) ||
	       sharer->transfers[kind] > sharer->line_transfers[kind] / CHANCES_PER_TRANSFER;
}

static bool publish_kind(struct sharing *sharing, enum sharing_kind kind, const char *type,
			 struct arena *arena, const struct sl_data_writer *const **ret,
			 size_t *count_ret)
{
	const struct sharer *sharers = sharing->sharers.items;
	size_t count = 0, kept = 0;
	struct sl_data_writer *shown;

	vec_for_each(sharer, &sharing->sharers) {
		sharer->shown.line_transfers = sharer->line_transfers[kind];
		count += sharer->shown.line_transfers > 0;
	}
	shown = arena_alloc(arena, (count + 1) * sizeof(*shown));
	if (!shown)
		return false;
	vec_sort(&sharing->sharers, compare_by_transfers);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && sharers[end].line == sharers[first].line)
			end++;
		if (type && !holds_type(sharers + first, end - first, type))
			continue;
		for (size_t i = first; i < end; i++)
			if (is_listed(&sharers[i], kind))
				shown[kept++] = sharers[i].shown;
	}
	*ret = result_list(arena, shown, kept, sizeof(*shown));
	*count_ret = kept;
	return *ret;
}

bool sharing_publish(struct sharing *sharing, const char *type, struct arena *arena,
		     struct sl_data *ret)
{
	return publish_kind(sharing, FALSE_SHARING, type, arena, &ret->writers,
			    &ret->writer_count) &&
	       publish_kind(sharing, TRUE_SHARING, type, arena, &ret->true_sharers,
			    &ret->true_sharer_count);
}
