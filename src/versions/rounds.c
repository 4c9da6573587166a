/*
 * Which fragments are resolved, and when: the two rounds of resolution.h, and what is kept of them.
 */
#include <pthread.h>
#include <stdatomic.h>

#include "base/error.h"
#include "versions/spans.h"

#define FRAGMENT_NONE UINT32_MAX

/* What is known of one fragment. */
struct findings {
	/* Once it is settled, its version map never changes, and any thread may read it. */
	atomic_bool is_settled;
	struct version_map version_map;
	/* Its own spans, kept from the first round to the second. */
	struct version_resolution resolution;
	bool is_collected;
	/* The first fragment of its group, and the next. */
	uint32_t first, next;
	/* It can tell the second round nothing. */
	bool is_quiet;
};

struct evidence {
	bool is_prepared;
	/* Empty unless some address is contested. */
	VEC(struct findings) fragments;
	struct record_index index;
	/* Shared for the first round, which touches only its own fragment. */
	pthread_rwlock_t lock;
};

struct evidence *evidence_create(void)
{
	struct evidence *evidence = calloc(1, sizeof(*evidence));

	if (evidence)
		evidence->lock = (pthread_rwlock_t)PTHREAD_RWLOCK_INITIALIZER;
	return evidence;
}

static void evidence_clear(struct evidence *evidence)
{
	vec_for_each(findings, &evidence->fragments) {
		vec_deinit(&findings->version_map.entries);
		resolution_clear(&findings->resolution);
	}
	vec_deinit(&evidence->fragments);
	vec_for_each(timestamps, &evidence->index.load_timestamps)
		free(*timestamps);
	vec_deinit(&evidence->index.load_timestamps);
	free(evidence->index.event_times_ns);
	map_deinit(&evidence->index.lifetimes);
	resolution_destroy_loads(evidence->index.loads);
	evidence->index = (struct record_index){ 0 };
}

void evidence_destroy(struct evidence *evidence)
{
	if (!evidence)
		return;
	evidence_clear(evidence);
	pthread_rwlock_destroy(&evidence->lock);
	free(evidence);
}

static struct version_resolution empty_resolution(const struct run_options *options)
{
	return (struct version_resolution){ .recording = options->recording,
					    .space = options->space,
					    .index = &options->evidence->index };
}

/* In a CPU's buffer, only the trace itself tells who ran. */
static bool buffers_are_per_thread(const struct run_options *options)
{
	vec_for_each(fragment, &options->recording->fragments) {
		if (fragment->cpu != ID_UNKNOWN ||
		    !space_thread(options->space, fragment, fragment->tid)->index)
			return false;
	}
	return true;
}

/*
 * Of a thread's fragments between two events, the first and the last say all that they can: those
 * between made no load, and bound nobody's time more closely. But a jitdump's loads are no events.
 */
static bool find_quiet_fragments(const struct run_options *options)
{
	enum {
		LAST,
		LAST_BUT_ONE
	};
	const struct fragment *fragments = options->recording->fragments.items;
	struct evidence *evidence = options->evidence;
	struct map seen = { 0 };
	bool ok = true;

	for (uint32_t i = 0; ok && i < evidence->fragments.count; i++) {
		uint32_t history =
			space_thread(options->space, &fragments[i], fragments[i].tid)->history;
		uint32_t tid = (uint32_t)fragments[i].tid;
		uint32_t middle = map_get(&seen, tid, LAST),
			 before = map_get(&seen, tid, LAST_BUT_ONE);

		if (before != MAP_NONE &&
		    !options->space->histories.items[HISTORY_JIT(history)].dump)
			evidence->fragments.items[middle].is_quiet =
				fragments[before].first_event ==
				fragment_events(&fragments[i]).last;
		ok = map_put(&seen, tid, LAST, i) &&
		     (middle == MAP_NONE || map_put(&seen, tid, LAST_BUT_ONE, middle));
	}
	map_deinit(&seen);
	return ok;
}

static bool form_groups(const struct run_options *options)
{
	struct findings *all = options->evidence->fragments.items;
	bool per_thread = buffers_are_per_thread(options), ok = true;
	struct map last_of_group = { 0 };

	for (uint32_t i = 0; ok && i < options->recording->fragments.count; i++) {
		const struct fragment *fragment = &options->recording->fragments.items[i];
		uint32_t group =
			per_thread ?
				space_thread(options->space, fragment, fragment->tid)->history :
				0;
		uint32_t last = map_get(&last_of_group, group, 0);

		all[i].resolution = empty_resolution(options);
		all[i].first = last == MAP_NONE ? i : all[last].first;
		all[i].next = FRAGMENT_NONE;
		if (last != MAP_NONE)
			all[last].next = i;
		ok = map_put(&last_of_group, group, 0, i);
	}
	map_deinit(&last_of_group);
	return ok && (!per_thread || find_quiet_fragments(options));
}

struct sl_error *resolution_prepare(const struct run_options *options)
{
	struct evidence *evidence = options->evidence;
	struct epochs events = { UINT32_MAX, 0 };
	struct version_resolution resolution;

	if (!evidence || evidence->is_prepared)
		return NULL;
	resolution = empty_resolution(options);
	vec_for_each(fragment, &options->recording->fragments) {
		events.first = MIN(events.first, fragment->first_event);
		events.last = MAX(events.last, fragment_events(fragment).last);
		evidence->index.trace_bytes += fragment->size_bytes;
	}
	evidence->is_prepared =
		!space_is_contested(options->space, events) ||
		(vec_extend(&evidence->fragments, options->recording->fragments.count) &&
		 form_groups(options) && resolution_index_times(&resolution) &&
		 resolution_index_lifetimes(&resolution));
	if (evidence->is_prepared)
		return NULL;
	evidence_clear(evidence);
	return error_no_memory();
}

const struct version_map *resolution_version_map(const struct run_options *options,
						 uint32_t fragment)
{
	static const struct version_map empty;
	const struct findings *findings;

	if (!options->evidence || !options->evidence->fragments.count)
		return &empty;
	findings = &options->evidence->fragments.items[fragment];
	return findings->is_settled ? &findings->version_map : NULL;
}

bool resolution_is_likely(const struct run_options *options, uint32_t fragment)
{
	const struct version_map *version_map = resolution_version_map(options, fragment);

	if (version_map)
		return version_map->entries.count;
	return space_is_contested(options->space,
				  fragment_events(&options->recording->fragments.items[fragment]));
}

/* What the spans of a contest leave open, in ascending order of the evidence that it takes. */
enum choice {
	CHOICE_NONE,
	/* Which captured bytes had been written. No system call shows that. */
	CHOICE_OF_CAPTURES,
	CHOICE_OF_MAPPINGS,
	/* A jitdump's loads. These name captured bytes, which are no gap for lack of a name. */
	CHOICE_OF_JIT_LOADS,
};

static bool is_open(struct epochs epochs)
{
	return epochs.first != epochs.last;
}

static bool event_is_capture(const struct event *event)
{
	return event->kind == EVENT_MAP && event->map.kind == MAP_KIND_BYTES;
}

static bool has_only_captures(const struct history *history, struct epochs epochs)
{
	for (uint32_t epoch = epochs.first; epoch < epochs.last; epoch++) {
		if (!event_is_capture(history_change(history, epoch + 1)->event))
			return false;
	}
	return true;
}

static enum choice choice_left(const struct version_resolution *resolution,
			       const struct contest *contest)
{
	uint32_t end = resolution->streams.items[contest->end_stream - 1].end_span;
	enum choice choice = CHOICE_NONE;
	struct view seen = { 0 };

	for (uint32_t i = resolution->streams.items[contest->first_stream].first_span; i < end;
	     i++) {
		const struct span *span = &resolution->spans.items[i];
		struct view view;

		if (!span->is_contested)
			continue;
		view = resolution_view(resolution, span);
		if (is_open(view.jit) &&
		    resolution_history(resolution, HISTORY_JIT(span->history))->dump)
			return CHOICE_OF_JIT_LOADS;
		if (choice == CHOICE_OF_MAPPINGS || !memcmp(&view, &seen, sizeof(view)))
			continue;
		seen = view;
		if (is_open(view.jit) ||
		    !has_only_captures(resolution_history(resolution, view.history), view.user) ||
		    !has_only_captures(resolution_history(resolution, HISTORY_KERNEL), view.kernel))
			choice = CHOICE_OF_MAPPINGS;
		else if (is_open(view.user) || is_open(view.kernel))
			choice = CHOICE_OF_CAPTURES;
	}
	return choice;
}

/* Other fragments bear on this one through its timestamps, and through loads that fall in it. */
static bool is_isolated(const struct version_resolution *resolution, uint32_t fragment)
{
	struct epochs events = fragment_events(&resolution->recording->fragments.items[fragment]);

	vec_for_each(span, &resolution->spans) {
		if (span->after_timestamp || span->before_timestamp != TIMESTAMP_NEVER)
			return false;
	}
	for (uint32_t i = events.first; i < MIN(events.last, resolution->recording->events.count);
	     i++) {
		if (!event_is_capture(&resolution->recording->events.items[i]))
			return false;
	}
	return true;
}

/* Decodes as far as the first ambiguous gap that the version map leaves. */
static struct sl_error *check_version_map(struct scout *scout, const struct contest *contest,
					  bool *suffices_ret)
{
	struct sl_error *error;

	scout_begin(scout, contest->fragment, contest->version_map);
	do {
		error = scout_advance(scout);
		*suffices_ret = !error && !resolution_is_due(&scout->worker);
	} while (*suffices_ret && !scout->worker.finished);
	return error;
}

/*
 * Mappings are not put to trial before their system calls are known: a file that has changed since
 * the recording fits no visit, and would leave them all to its rival.
 */
static struct sl_error *narrow_alone(struct scout *scout, struct version_resolution *resolution,
				     const struct contest *contest, bool *suffices_ret)
{
	const struct crew alone = { { scout }, 1 };
	struct sl_error *error;
	enum choice choice;

	if (!resolution_chain(resolution) || !resolution_spread(resolution) ||
	    !resolution_fill_version_map(resolution, contest))
		return error_no_memory();
	choice = choice_left(resolution, contest);
	*suffices_ret = choice == CHOICE_NONE;
	if (choice == CHOICE_NONE || choice == CHOICE_OF_JIT_LOADS)
		return NULL;
	if (choice == CHOICE_OF_CAPTURES) {
		error = resolution_try(resolution, &alone, contest, 1);
		if (error)
			return error;
		*suffices_ret =
			!resolution->results.count || is_isolated(resolution, contest->fragment);
		if (!resolution_fill_version_map(resolution, contest))
			return error_no_memory();
	}
	return *suffices_ret ? NULL : check_version_map(scout, contest, suffices_ret);
}

/* Settles a collected fragment if its own trace is evidence enough. */
static struct sl_error *judge_alone(struct scout *scout, uint32_t fragment,
				    struct findings *findings)
{
	struct contest contest = { fragment, 0, (uint32_t)findings->resolution.streams.count,
				   &findings->version_map };
	struct version_resolution resolution = empty_resolution(&scout->options);
	struct sl_error *error = NULL;
	bool suffices = true;

	vec_for_each(stream, &findings->resolution.streams)
		suffices &= !stream->is_contested;
	if (!suffices)
		error = resolution_append(&resolution, &findings->resolution) ?
				narrow_alone(scout, &resolution, &contest, &suffices) :
				error_no_memory();
	resolution_clear(&resolution);
	if (!error && (suffices || findings->is_quiet))
		findings->is_settled = true;
	else
		vec_deinit(&findings->version_map.entries);
	return error;
}

static void drop_spans(struct findings *findings)
{
	resolution_clear(&findings->resolution);
	findings->is_collected = false;
}

static struct sl_error *hold_first_round(struct scout *scout, uint32_t fragment)
{
	struct findings *findings = &scout->options.evidence->fragments.items[fragment];
	struct sl_error *error;

	if (findings->is_collected)
		return NULL;
	error = resolution_collect(&findings->resolution, scout, fragment);
	if (!error && !findings->is_settled)
		error = judge_alone(scout, fragment, findings);
	findings->is_collected = true;
	if (error)
		drop_spans(findings);
	return error;
}

struct group {
	struct findings *findings;
	VEC(uint32_t) members;
	uint64_t trace_bytes;
	struct crew crew;
	struct version_resolution resolution;
	/* The members that the first round left unsettled. */
	VEC(struct contest) contests;
};

static struct sl_error *collect_member(void *context, struct scout *scout, size_t index)
{
	const struct group *group = context;

	return hold_first_round(scout, group->members.items[index]);
}

static bool join_members(struct group *group)
{
	vec_for_each(member, &group->members) {
		struct findings *findings = &group->findings[*member];
		struct contest contest = { *member, (uint32_t)group->resolution.streams.count,
					   .version_map = &findings->version_map };

		if (!resolution_append(&group->resolution, &findings->resolution))
			return false;
		drop_spans(findings);
		contest.end_stream = (uint32_t)group->resolution.streams.count;
		if (!findings->is_settled && !vec_push(&group->contests, contest))
			return false;
	}
	return true;
}

/* Fills each version map, and settles and removes the contests that need no trial. */
static bool settle_contests(struct group *group, bool were_tried)
{
	size_t left = 0;

	vec_for_each(contest, &group->contests) {
		if (!resolution_fill_version_map(&group->resolution, contest))
			return false;
		if (were_tried || choice_left(&group->resolution, contest) == CHOICE_NONE)
			group->findings[contest->fragment].is_settled = true;
		else
			group->contests.items[left++] = *contest;
	}
	group->contests.count = left;
	return true;
}

static struct sl_error *judge_group(struct group *group)
{
	struct version_resolution *resolution = &group->resolution;
	struct sl_error *error =
		crew_run(&group->crew, group->members.count, collect_member, group);

	if (error)
		return error;
	if (!join_members(group) || !resolution_chain(resolution) ||
	    !resolution_spread(resolution) || !resolution_pair(resolution) ||
	    !resolution_spread(resolution) || !settle_contests(group, false))
		return error_no_memory();
	if (!group->contests.count)
		return NULL;
	group->crew.scouts[0]->work.passes++;
	error = resolution_try(resolution, &group->crew, group->contests.items,
			       group->contests.count);
	return error || settle_contests(group, true) ? error : error_no_memory();
}

static struct sl_error *hold_second_round(struct scout *scout, uint32_t fragment)
{
	struct group group = { .findings = scout->options.evidence->fragments.items,
			       .resolution = empty_resolution(&scout->options) };
	struct sl_error *error = NULL;

	for (uint32_t i = group.findings[fragment].first; !error && i != FRAGMENT_NONE;
	     i = group.findings[i].next) {
		if (group.findings[i].is_quiet)
			continue;
		group.trace_bytes += scout->options.recording->fragments.items[i].size_bytes;
		if (!vec_push(&group.members, i))
			error = error_no_memory();
	}
	scout->work.passes++;
	if (!error)
		error = crew_init(&group.crew, scout, group.trace_bytes, group.members.count);
	if (!error)
		error = judge_group(&group);
	crew_deinit(&group.crew);
	resolution_clear(&group.resolution);
	vec_deinit(&group.members);
	vec_deinit(&group.contests);
	return error;
}

struct sl_error *resolution_settle(struct scout *scout, uint32_t fragment,
				   const struct version_map **ret)
{
	struct evidence *evidence = scout->options.evidence;
	struct findings *findings = &evidence->fragments.items[fragment];
	struct sl_error *error = NULL;

	pthread_rwlock_rdlock(&evidence->lock);
	if (!findings->is_settled)
		error = hold_first_round(scout, fragment);
	if (findings->is_settled)
		drop_spans(findings);
	pthread_rwlock_unlock(&evidence->lock);
	if (!error && !findings->is_settled) {
		pthread_rwlock_wrlock(&evidence->lock);
		if (!findings->is_settled)
			error = hold_second_round(scout, fragment);
		pthread_rwlock_unlock(&evidence->lock);
	}
	if (!error)
		*ret = &findings->version_map;
	return error;
}
