#include "analysis/latency/summary.h"

#include "analysis/filter.h"
#include "analysis/irqs/regions.h"
#include "analysis/latency/backtraces.h"
#include "analysis/profile.h"
#include "analysis/stacks/stack_report.h"
#include "api/results.h"

/* One for the length 0, and one for each power of two. */
#define BUCKETS 65

/* What tells groups apart. It has no padding. */
struct group_key {
	const char *exception;
	uint32_t disabled_site, enabled_site, handlers[REGION_HANDLERS];
	uint32_t cause;
	uint16_t is_idle, is_unknown;
};

struct group {
	struct group_key key;
	struct sl_irq_region region;
	fine_cycles_t longest_cycles;
	uint64_t longest_instructions;
	/* Each piece of code once. */
	VEC(struct visit) visits;
	struct map visit_index;
};

/* It owns the visits of its region. */
struct candidate {
	struct region region;
	uint64_t length, number;
};

struct summary {
	struct region_search search;
	const struct sl_irqs_options *options;
	enum sl_measure measure, threshold_measure;
	unsigned contexts, filter_keys;

	VEC(struct group) groups;
	struct map group_index;
	/* Beside the sub-blocks: see add_visit(). */
	VEC(uint32_t) hints;
	/* Beside the sites: 0 until the filter has been asked, then 1 plus its answer. */
	VEC(uint8_t) choices;
	/* Whenever there are twice as many as are wanted, the shorter half goes. */
	VEC(struct candidate) candidates;
	uint64_t next_number, shortest_wanted;
	uint64_t buckets[BUCKETS];
};

static uint64_t whole_cycles(fine_cycles_t cycles)
{
	return (uint64_t)((cycles + (1U << (CYCLE_FRACTION_BITS - 1))) >> CYCLE_FRACTION_BITS);
}

static uint64_t length_of(const struct region *region, enum sl_measure measure)
{
	if (measure == SL_MEASURE_TIME)
		return region->duration;
	return measure == SL_MEASURE_CYCLES ? whole_cycles(region->cycles) : region->instructions;
}

static bool site_passes(struct summary *summary, uint32_t index)
{
	const struct site *site = &summary->search.sub_blocks.sites.items[index];
	uint8_t *choice = &summary->choices.items[index];

	if (!*choice)
		*choice = 1 + filter_passes_code(
				      summary->options->filter, summary->search.sub_blocks.debug,
				      KEYS_OF_CODE,
				      &(struct keys){ .dso = site->dso, .symbol = site->distinct });
	return *choice == 2;
}

static bool code_passes(struct summary *summary, const struct region *region)
{
	const struct sub_blocks *sub_blocks = &summary->search.sub_blocks;

	vec_for_each(visit, &region->visits) {
		const struct sub_block *whole = &sub_blocks->list.items[visit->sub_block];

		if (site_passes(summary, whole->site))
			return true;
		for (uint32_t i = whole->first_part; i < whole->first_part + whole->part_count; i++)
			if (site_passes(summary,
					sub_blocks->list.items[sub_blocks->parts.items[i].sub_block]
						.site))
				return true;
	}
	return region->start.origin.site && site_passes(summary, region->start.origin.site);
}

static bool passes(struct summary *summary, const struct region *region)
{
	const struct thread *thread = region->thread;

	if (length_of(region, summary->threshold_measure) < summary->options->threshold ||
	    !(summary->contexts >> region->context & 1))
		return false;
	return !summary->filter_keys ||
	       (filter_passes(summary->options->filter, KEYS_OF_THREAD | KEY_BIT(SL_KEY_CPU),
			      &(struct keys){ .comm = thread->comm,
					      .pid = thread->pid,
					      .tid = thread->tid,
					      .cpu = region->cpu }) &&
		(!(summary->filter_keys & KEYS_OF_CODE) || code_passes(summary, region)));
}

static struct group_key key_of(const struct region *region)
{
	struct group_key key = { .exception = region->start.exception,
				 .disabled_site = region->start.origin.site,
				 .enabled_site = region->end.origin.site,
				 .cause = region->start.cause,
				 .is_idle = region->is_idle,
				 .is_unknown = region->is_unknown };

	memcpy(key.handlers, region->handlers, sizeof(key.handlers));
	return key;
}

/* NULL when memory runs out. */
static struct group *find_group(struct summary *summary, const struct region *region)
{
	struct group_key key = key_of(region);
	uint64_t hash = (uint64_t)key.disabled_site << 32 | key.enabled_site;
	uint64_t collisions = (uint64_t)key.handlers[0] << 32;
	uint32_t index = map_find(&summary->group_index, hash, collisions, at,
				  memcmp(&summary->groups.items[at].key, &key, sizeof(key)) == 0);

	if (index != MAP_NONE)
		return &summary->groups.items[index];
	if (!map_put(&summary->group_index, hash, collisions, (uint32_t)summary->groups.count) ||
	    !vec_push(&summary->groups, (struct group){ .key = key }))
		return NULL;
	return vec_last(&summary->groups);
}

static bool is_longest(const struct group *group, const struct region *region)
{
	if (region->duration != group->region.max_duration)
		return region->duration > group->region.max_duration;
	if (region->cycles != group->longest_cycles)
		return region->cycles > group->longest_cycles;
	return region->instructions > group->longest_instructions;
}

/* @hint is where the visit's code was last found, in this group or another. */
static bool add_visit(struct group *group, const struct visit *visit, uint32_t *hint)
{
	struct visit *sum;

	if (*hint >= group->visits.count ||
	    group->visits.items[*hint].sub_block != visit->sub_block)
		*hint = map_get(&group->visit_index, visit->sub_block, 0);
	if (*hint >= group->visits.count)
		return map_put(&group->visit_index, visit->sub_block, 0,
			       (uint32_t)group->visits.count) &&
		       vec_push(&group->visits, *visit);
	sum = &group->visits.items[*hint];
	sum->count += visit->count;
	sum->taken += visit->taken;
	sum->untimed += visit->untimed;
	sum->cycles += visit->cycles;
	sum->last_cycles += visit->last_cycles;
	return true;
}

static bool add_to_group(struct group *group, const struct region *region, uint32_t *hints)
{
	struct sl_irq_region *sums = &group->region;

	if (is_longest(group, region)) {
		group->longest_cycles = region->cycles;
		group->longest_instructions = region->instructions;
		sums->max_duration = region->duration;
		sums->longest_cpu = region->cpu;
		sums->longest_time = region->start_time;
		sums->disabled_address = region->start.origin.address;
		sums->enabled_address = region->end.origin.address;
	}
	sums->count++;
	sums->partial_count += region->is_partial;
	sums->instructions += region->instructions;
	sums->max_instructions = MAX(sums->max_instructions, region->instructions);
	sums->max_cycles = MAX(sums->max_cycles, whole_cycles(region->cycles));
	sums->duration += region->duration;
	vec_for_each(visit, &region->visits)
		if (!add_visit(group, visit, &hints[visit->sub_block]))
			return false;
	return true;
}

static void group_deinit(struct group *group)
{
	vec_deinit(&group->visits);
	map_deinit(&group->visit_index);
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return a->length != b->length ? COMPARE(b->length, a->length) :
					COMPARE(a->number, b->number);
}

static void keep_longest(struct summary *summary, size_t count)
{
	vec_sort(&summary->candidates, compare_candidates);
	for (; summary->candidates.count > count; summary->candidates.count--)
		free(vec_last(&summary->candidates)->region.visits.items);
}

static bool add_candidate(struct summary *summary, const struct region *region, uint64_t length)
{
	size_t wanted = summary->options->worst_count, count = region->visits.count;
	struct candidate candidate = { *region, length, summary->next_number++ };

	if (!wanted || length < summary->shortest_wanted)
		return true;
	if (!vec_reserve(&summary->candidates, 1) ||
	    !(candidate.region.visits.items = calloc(count, sizeof(struct visit))))
		return false;
	memcpy(candidate.region.visits.items, region->visits.items, count * sizeof(struct visit));
	summary->candidates.items[summary->candidates.count++] = candidate;
	if (summary->candidates.count / 2 >= wanted) {
		keep_longest(summary, wanted);
		summary->shortest_wanted = vec_last(&summary->candidates)->length + 1;
	}
	return true;
}

static bool take_region(void *context, const struct region *region)
{
	struct summary *summary = context;
	uint64_t length = length_of(region, summary->measure);
	struct group *group;

	if (!vec_extend(&summary->choices, summary->search.sub_blocks.sites.count) ||
	    !vec_extend(&summary->hints, summary->search.sub_blocks.list.count))
		return false;
	if (!passes(summary, region))
		return true;
	group = find_group(summary, region);
	if (!group || !add_to_group(group, region, summary->hints.items))
		return false;
	if (region->is_idle)
		return true;
	summary->buckets[length ? 64 - __builtin_clzll(length) : 0]++;
	return add_candidate(summary, region, length);
}

static void forget(void *context)
{
	struct summary *summary = context;

	vec_for_each(group, &summary->groups)
		group_deinit(group);
	vec_deinit(&summary->groups);
	map_deinit(&summary->group_index);
	summary->group_index = (struct map){ 0 };
	vec_deinit(&summary->choices);
	vec_deinit(&summary->hints);
	keep_longest(summary, 0);
	vec_deinit(&summary->candidates);
	summary->shortest_wanted = 0;
	memset(summary->buckets, 0, sizeof(summary->buckets));
}

static bool name_group(struct arena *arena, const struct site *sites, struct group *group)
{
	static const char *const causes[CAUSE_REFUTED + 1] = { [CAUSE_INSTRUCTION] = "instruction",
							       [CAUSE_EXCEPTION] = "exception",
							       [CAUSE_INTERRUPT] = "interrupt" };
	const struct group_key *key = &group->key;
	struct sl_irq_region *region = &group->region;

	region->disabled_at = sites[key->disabled_site].symbol;
	region->disabled_dso = sites[key->disabled_site].dso;
	region->enabled_at = sites[key->enabled_site].symbol;
	region->enabled_dso = sites[key->enabled_site].dso;
	region->cause = causes[key->cause];
	region->exception = key->exception;
	region->idle = key->is_idle;
	region->unknown_state = key->is_unknown;
	for (size_t i = 0; i < REGION_HANDLERS && key->handlers[i]; i++) {
		const char *name = sites[key->handlers[i]].symbol;

		region->handler = arena_format(arena, "%s%s%s", i ? region->handler : "",
					       i ? "+" : "", name ? name : "[unknown]");
		if (!region->handler)
			return false;
	}
	return true;
}

static struct sl_error *finish_group(struct arena *arena, const struct sub_blocks *sub_blocks,
				     struct group *group, struct sl_irq_region *ret)
{
	static const enum sl_key keys[] = { SL_KEY_DSO, SL_KEY_SYMBOL };
	const struct sl_report_options options = { .keys = keys, .key_count = ARRAY_SIZE(keys) };
	bool ok = name_group(arena, sub_blocks->sites.items, group);
	struct sl_report report = { 0 };
	struct tally tally = { 0 };
	struct rows rows = { 0 };
	struct sl_error *error;

	vec_for_each(visit, &group->visits)
		ok = ok && visit_add_to_rows(sub_blocks, visit, ID_UNKNOWN, &rows);
	error = ok && rows_finish(&rows, &tally) ?
			profile_rows(arena, sub_blocks->debug, &tally, &options, &report) :
			error_no_memory();
	*ret = group->region;
	vec_for_each(row, &tally.rows)
		ret->cycles += row->cycles;
	ret->functions = report.rows;
	ret->function_count = report.row_count;
	tally_deinit(&tally);
	rows_deinit(&rows);
	return error;
}

/* The regions lie in the order in which they first ended, so their addresses break ties. */
static int compare_regions(const void *left, const void *right)
{
	const struct sl_irq_region *a = *(const struct sl_irq_region *const *)left;
	const struct sl_irq_region *b = *(const struct sl_irq_region *const *)right;

	if (a->idle != b->idle)
		return COMPARE(a->idle, b->idle);
	if (a->cycles != b->cycles)
		return COMPARE(b->cycles, a->cycles);
	return a->instructions != b->instructions ? COMPARE(b->instructions, a->instructions) :
						    COMPARE(a, b);
}

static struct sl_error *list_groups(struct arena *arena, struct summary *summary,
				    struct sl_irqs *ret)
{
	size_t count = summary->groups.count;
	struct sl_irq_region *items = arena_alloc(arena, (count + 1) * sizeof(*items));
	void *list = items ? result_list(arena, items, count, sizeof(*items)) : NULL;

	if (!list)
		return error_no_memory();
	for (size_t i = 0; i < count; i++) {
		struct sl_error *error = finish_group(arena, &summary->search.sub_blocks,
						      &summary->groups.items[i], &items[i]);

		if (error)
			return error;
	}
	qsort(list, count, sizeof(void *), compare_regions);
	ret->regions = list;
	ret->region_count = count;
	return NULL;
}

static struct sl_error *describe(struct arena *arena, const struct summary *summary,
				 const struct region *region, struct sl_irq_occurrence *ret)
{
	struct sl_irq_region *alone = arena_alloc(arena, sizeof(*alone));
	struct group group = { .key = key_of(region) };
	struct sl_error *error =
		alone && add_to_group(&group, region, summary->hints.items) ?
			finish_group(arena, &summary->search.sub_blocks, &group, alone) :
			error_no_memory();

	*ret = (struct sl_irq_occurrence){ .region = alone,
					   .comm = region->thread->comm,
					   .context = context_name(region->context),
					   .pid = region->thread->pid,
					   .tid = region->thread->tid };
	group_deinit(&group);
	return error;
}

static struct sl_error *list_worst(struct arena *arena, struct summary *summary,
				   struct sl_irqs *ret)
{
	size_t count = MIN(summary->options->worst_count, summary->candidates.count);
	struct sl_irq_occurrence *items = arena_alloc(arena, (count + 1) * sizeof(*items));
	struct backtrace *backtraces = arena_alloc(arena, (count + 1) * sizeof(*backtraces));
	struct sl_error *error = NULL;

	ret->worst = items ? result_list(arena, items, count, sizeof(*items)) : NULL;
	if (!ret->worst || !backtraces)
		return error_no_memory();
	ret->worst_count = count;
	keep_longest(summary, count);
	for (size_t i = 0; !error && i < count; i++) {
		backtraces[i].position = summary->candidates.items[i].region.position;
		error = describe(arena, summary, &summary->candidates.items[i].region, &items[i]);
	}
	if (!error && count && summary->options->stacks)
		error = backtraces_find(arena, summary->search.run,
					summary->search.sub_blocks.debug, backtraces, count);
	for (size_t i = 0; i < count; i++) {
		items[i].stack = backtraces[i].frames;
		items[i].depth = backtraces[i].depth;
	}
	return error;
}

static bool list_buckets(struct arena *arena, const uint64_t *counts, struct sl_irqs *ret)
{
	struct sl_irq_bucket *items = arena_alloc(arena, BUCKETS * sizeof(*items));
	size_t first = 0, end = BUCKETS;

	while (end && !counts[end - 1])
		end--;
	while (first < end && !counts[first])
		first++;
	for (size_t i = first; items && i < end; i++) {
		uint64_t min = i ? 1ULL << (i - 1) : 0;

		items[i - first] = (struct sl_irq_bucket){ min, i ? min - 1 + min : 0, counts[i] };
	}
	ret->bucket_count = end - first;
	ret->buckets = items ? result_list(arena, items, ret->bucket_count, sizeof(*items)) : NULL;
	return ret->buckets;
}

static struct sl_error *choose(const struct recording *recording, enum sl_measure wanted,
			       enum sl_measure *ret)
{
	const char *why;

	if (wanted == SL_MEASURE_TIME && trace_clock_of(recording, &why) != TRACE_CLOCK_PERF)
		return error_create(SL_ERROR_INPUT, "%s: regions cannot be measured in time: %s",
				    recording->path, why);
	return measure_choose(recording, wanted ? wanted : SL_MEASURE_AUTO, ret);
}

static struct sl_error *read_options(struct summary *summary)
{
	const struct recording *recording = summary->search.run->recording;
	const struct sl_irqs_options *options = summary->options;
	struct sl_error *error = choose(recording, options->measure, &summary->measure);

	if (!error)
		error = choose(recording,
			       options->threshold_measure ? options->threshold_measure :
							    summary->measure,
			       &summary->threshold_measure);
	if (!error)
		error = contexts_parse(options->contexts, &summary->contexts);
	summary->filter_keys = filter_keys(options->filter);
	if (!error && summary->filter_keys & KEY_BIT(SL_KEY_SRCLINE))
		return error_create(SL_ERROR_USAGE,
				    "regions cannot be filtered by source line; use --symbols");
	return error;
}

struct sl_error *latency_summarise(struct arena *arena, const struct run_options *run,
				   struct debug *debug, struct spans *spans,
				   const struct sl_irqs_options *options, struct sl_irqs *ret)
{
	struct summary summary = { .search = { run, spans, .finds_unknown = true,
					       .found = take_region, .restart = forget,
					       .context = &summary, .sub_blocks.debug = debug },
				   .options = options };
	struct sl_error *error = read_options(&summary);

	if (!error)
		error = region_search_run(&summary.search);
	if (!error)
		error = list_groups(arena, &summary, ret);
	if (!error)
		error = list_worst(arena, &summary, ret);
	if (!error) {
		ret->measure = summary.measure;
		ret->states = arena_copy(arena, &summary.search.states, sizeof(*ret->states));
		error = ret->states && list_buckets(arena, summary.buckets, ret) ?
				result_ledger(arena, run->recording, &summary.search.ledger,
					      &ret->ledger) :
				error_no_memory();
	}
	forget(&summary);
	region_search_deinit(&summary.search);
	return error;
}
