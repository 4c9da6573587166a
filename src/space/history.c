#include "space/history.h"

#include "base/bisect.h"
#include "base/map.h"

/*
 * Each life of a pid that may start with other code has to be searched by itself. If a view has
 * more than this, every address counts as contested.
 */
#define LIVES_MAX 256
#define KIND(kind) (1U << (kind))

static bool index_kinds(const struct history *history, unsigned kinds,
			struct interval_index *intervals)
{
	VEC(struct interval_item) items = { 0 };
	struct map things = { 0 };
	bool ok = true;

	for (uint32_t epoch = 1; ok && epoch <= history->changes.count; epoch++) {
		const struct change *change = history_change(history, epoch);
		struct interval_item item = { change->extent, epoch, 0 };

		if (!(kinds & KIND(change->kind)))
			continue;
		item.thing = map_get(&things, (uintptr_t)change->code, change->bias);
		if (item.thing == MAP_NONE) {
			item.thing = epoch;
			ok = map_put(&things, (uintptr_t)change->code, change->bias, epoch);
		}
		ok = ok && vec_push(&items, item);
	}
	ok = ok && interval_index_init(intervals, items.items, items.count);
	vec_deinit(&items);
	map_deinit(&things);
	return ok;
}

static bool add_fork(struct history *history, uint32_t epoch)
{
	const struct change *fork = history_change(history, epoch);
	bool is_novel =
		!history->forks.count ||
		memcmp(&fork->parent, &history_change(history, *vec_last(&history->forks))->parent,
		       sizeof(fork->parent)) != 0;

	return vec_push(&history->forks, epoch) &&
	       (!is_novel || vec_push(&history->novel_forks, epoch));
}

bool history_index(struct history *history)
{
	for (uint32_t epoch = 1; epoch <= history->changes.count; epoch++) {
		enum change_kind kind = history_change(history, epoch)->kind;

		history->has_unmaps |= kind == CHANGE_UNMAP;
		if (kind >= CHANGE_EXEC && !vec_push(&history->resets, epoch))
			return false;
		if (kind == CHANGE_FORK && !add_fork(history, epoch))
			return false;
	}
	return index_kinds(history, KIND(CHANGE_FILE) | KIND(CHANGE_WRITE), &history->code) &&
	       index_kinds(history, KIND(CHANGE_ANONYMOUS), &history->anonymous) &&
	       index_kinds(history, KIND(CHANGE_DATA) | KIND(CHANGE_UNMAP), &history->holes);
}

void history_deinit(struct history *history)
{
	vec_deinit(&history->changes);
	vec_deinit(&history->resets);
	vec_deinit(&history->forks);
	vec_deinit(&history->novel_forks);
	interval_index_deinit(&history->code);
	interval_index_deinit(&history->anonymous);
	interval_index_deinit(&history->holes);
}

static uint32_t count_changes(const struct history *history, uint32_t events, bool surely)
{
	const struct change *changes = history->changes.items;

	return (uint32_t)bisect(at, history->changes.count,
				(surely ? changes[at].events_done : changes[at].events_maybe) <=
					events);
}

struct epochs history_epochs(const struct history *history, struct epochs events)
{
	return (struct epochs){ count_changes(history, events.first, true),
				count_changes(history, events.last, false) };
}

static size_t count_up_to(const uint32_t *epochs, size_t count, uint32_t epoch)
{
	return bisect(at, count, epochs[at] <= epoch);
}

/* The last exec or fork up to @epoch, or EPOCH_NONE. */
static uint32_t last_reset(const struct history *history, uint32_t epoch)
{
	size_t count = count_up_to(history->resets.items, history->resets.count, epoch);

	return count ? history->resets.items[count - 1] : EPOCH_NONE;
}

struct epochs history_version(const struct history *history, uint64_t address, uint32_t epoch)
{
	const struct interval_index *covers[] = { &history->code, &history->anonymous };
	size_t resets = count_up_to(history->resets.items, history->resets.count, epoch);
	struct epochs version = { last_reset(history, epoch), (uint32_t)history->changes.count };

	if (resets < history->resets.count)
		version.last = history->resets.items[resets] - 1;
	for (size_t i = 0; i < ARRAY_SIZE(covers); i++) {
		uint32_t last = interval_index_last(covers[i], address, epoch);
		uint32_t next = interval_index_next(covers[i], address, epoch);

		version.first = MAX(version.first, last);
		if (next)
			version.last = MIN(version.last, next - 1);
	}
	return version;
}

static void add_code(struct finding *finding, const struct change *change)
{
	if (!finding->code)
		finding->code = change;
	else if (finding->code->code != change->code || finding->code->bias != change->bias)
		finding->conflict = true;
}

/* The last change up to @epoch that covers @address, or else @floor; clips to where that holds. */
static uint32_t last_covering(const struct interval_index *intervals, uint64_t address,
			      uint32_t floor, uint32_t epoch, struct finding *finding)
{
	uint32_t last = interval_index_last(intervals, address, epoch);

	last = MAX(last, floor);
	interval_index_clip(intervals, address, last, epoch, &finding->extent);
	return last;
}

static bool is_kind(const struct history *history, uint32_t epoch, enum change_kind kind)
{
	return epoch && history_change(history, epoch)->kind == kind;
}

/* Adds what stood at @address in one epoch. Returns the fork to look behind, if any. */
static const struct change *find_own(const struct history *history, uint32_t epoch,
				     uint64_t address, const struct change **intervals,
				     struct finding *finding)
{
	uint32_t reset = last_reset(history, epoch), hole, anonymous, top;
	uint32_t code = last_covering(&history->code, address, reset, epoch, finding);
	bool written = is_kind(history, code, CHANGE_WRITE);

	if (written && !history->has_unmaps) {
		add_code(finding, history_change(history, code));
		return NULL;
	}
	hole = last_covering(&history->holes, address, code, epoch, finding);
	anonymous = last_covering(&history->anonymous, address, hole, epoch, finding);
	top = written && !is_kind(history, hole, CHANGE_UNMAP) ? code : anonymous;
	if (top && top == code && code != reset && (written || !*intervals)) {
		add_code(finding, history_change(history, code));
		return NULL;
	}
	if (top != reset && !*intervals)
		*intervals = history_change(history, top);
	return code == reset && is_kind(history, reset, CHANGE_FORK) ?
		       history_change(history, reset) :
		       NULL;
}

/* Adds what the changes after the first of @epochs brought. */
static void find_changes(const struct history *history, struct epochs epochs, uint64_t address,
			 struct finding *finding)
{
	uint32_t samples[INTERVAL_SAMPLES_MAX], anonymous;
	size_t count = interval_index_sample(&history->code, address, epochs.first + 1, epochs.last,
					     samples);

	while (count)
		add_code(finding, history_change(history, samples[--count]));
	if (finding->conflict)
		return;
	interval_index_clip(&history->code, address, epochs.first + 1, epochs.last,
			    &finding->extent);
	if (finding->code && finding->code->kind == CHANGE_WRITE)
		return;
	anonymous = interval_index_last(&history->anonymous, address, epochs.last);
	if (anonymous > epochs.first)
		finding->anonymous = history_change(history, anonymous);
	interval_index_clip(&history->anonymous, address, MAX(anonymous, epochs.first + 1),
			    epochs.last, &finding->extent);
}

static void find_in_epoch(const struct history *histories, uint32_t index, uint32_t epoch,
			  uint64_t address, struct finding *finding)
{
	/* The newest mapping without code: it hides a parent's files, and not its writes. */
	const struct change *intervals = NULL, *fork;
	struct finding found = { .extent = finding->extent };

	while ((fork = find_own(&histories[index], epoch, address, &intervals, &found))) {
		index = fork->parent.history;
		epoch = fork->parent.epochs.first;
		if (epoch < fork->parent.epochs.last)
			find_changes(&histories[index], fork->parent.epochs, address, &found);
	}
	finding->extent = found.extent;
	finding->conflict |= found.conflict;
	if (found.code)
		add_code(finding, found.code);
	else if (intervals && intervals->kind == CHANGE_ANONYMOUS)
		finding->anonymous = intervals;
}

/* Adds what the lives that begin after the first of @epochs started with. */
static void find_inherited(const struct history *histories, uint32_t index, struct epochs epochs,
			   uint64_t address, struct finding *finding)
{
	const struct history *history = &histories[index];
	const uint32_t *novel = history->novel_forks.items;
	size_t next = count_up_to(history->forks.items, history->forks.count, epochs.first), end;
	uint32_t fork = next < history->forks.count ? history->forks.items[next] : UINT32_MAX;

	if (fork > epochs.last)
		return;
	next = count_up_to(novel, history->novel_forks.count, fork);
	end = count_up_to(novel, history->novel_forks.count, epochs.last);
	finding->conflict |= end - next >= LIVES_MAX;
	for (; !finding->conflict; fork = novel[next++]) {
		finding->life_count++;
		find_in_epoch(histories, index, fork, address, finding);
		if (next == end)
			break;
	}
}

void history_find(const struct history *histories, uint32_t index, struct epochs epochs,
		  uint64_t address, struct finding *finding)
{
	find_in_epoch(histories, index, epochs.first, address, finding);
	if (epochs.first >= epochs.last)
		return;
	find_inherited(histories, index, epochs, address, finding);
	find_changes(&histories[index], epochs, address, finding);
}
