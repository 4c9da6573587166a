/*
 * What runs in a region is held back until it ends: only then is it known which
 * group it is in, and that no interrupt refuted it.
 */
#include "analysis/irqs/regions.h"

#include "analysis/irqs/masking.h"
#include "analysis/profile.h"
#include "api/results.h"
#include "engine/rows.h"

struct visit {
	uint32_t sub_block;
	const struct thread *thread;
	uint64_t count, taken;
	fine_cycles_t cycles;
};

/* One CPU's open region. */
struct open_region {
	struct irq_change start;
	uint64_t instructions, start_time, end_time;
	bool is_idle, is_cut;
	VEC(struct visit) visits;
	/* By sub-block: its latest visit, if that is still the sub-block's. */
	VEC(uint32_t) visit_of_sub_block;
};

struct group {
	struct sl_irq_region region;
	struct rows rows;
	/* The longest is the one with most cycles, and then most instructions. */
	fine_cycles_t longest_cycles;
	uint64_t longest_instructions;
};

struct regions {
	const struct run_options *run;
	struct spans *spans;
	/* With @pooled all regions are one group, and its rows have these splits. */
	bool pooled;
	unsigned splits;
	bool keeps_runs;

	struct sub_blocks sub_blocks;
	/* By source. */
	struct open_region *open;
	VEC(struct group) groups;
	struct map group_index;
	struct sl_irq_states states;
	VEC(struct region_run) runs;
};

static NOINLINE struct visit *add_visit(struct open_region *open, uint32_t sub_block,
					const struct thread *thread)
{
	if (!vec_extend(&open->visit_of_sub_block, (size_t)sub_block + 1))
		return NULL;
	open->visit_of_sub_block.items[sub_block] = (uint32_t)open->visits.count;
	return vec_push(&open->visits, (struct visit){ .sub_block = sub_block, .thread = thread }) ?
		       vec_last(&open->visits) :
		       NULL;
}

static bool add_to_region(struct open_region *open, const struct sub_block_run *run,
			  const struct thread *thread)
{
	uint32_t index = run->index < open->visit_of_sub_block.count ?
				 open->visit_of_sub_block.items[run->index] :
				 UINT32_MAX;
	bool is_repeat = index < open->visits.count &&
			 open->visits.items[index].sub_block == run->index &&
			 open->visits.items[index].thread == thread;
	struct visit *visit =
		is_repeat ? &open->visits.items[index] : add_visit(open, run->index, thread);

	if (!is_repeat && !visit)
		return false;
	visit->count++;
	visit->taken += run->taken;
	visit->cycles += run->fine_cycles;
	if (!open->instructions)
		open->start_time = run->time;
	open->end_time = run->time;
	open->instructions += run->sub_block->block.instructions;
	open->is_idle |= run->sub_block->waits_for_interrupt;
	return true;
}

static bool count_sub_block(void *context, size_t source, const struct sub_block_run *run)
{
	struct regions *regions = context;
	uint32_t instructions = run->sub_block->block.instructions;

	if (!spans_admit(regions->spans, run->time, instructions))
		regions->open[source].is_cut |= run->state == IRQS_OFF;
	else if (run->state == IRQS_ON)
		regions->states.on_instructions += instructions;
	else if (run->state == IRQS_UNKNOWN)
		regions->states.unknown_instructions += instructions;
	else
		return add_to_region(&regions->open[source], run,
				     regions->splits & TALLY_BY_THREAD ? run->thread : NULL);
	return true;
}

static struct sl_irq_region describe_region(const struct regions *regions,
					    const struct open_region *open,
					    const struct irq_change *end)
{
	static const char *const causes[] = { [CAUSE_INSTRUCTION] = "instruction",
					      [CAUSE_EXCEPTION] = "exception",
					      [CAUSE_INTERRUPT] = "interrupt" };
	const struct site *from = &regions->sub_blocks.sites.items[open->start.origin.site];
	const struct site *to = &regions->sub_blocks.sites.items[end->origin.site];

	return (struct sl_irq_region){ .disabled_at = from->symbol,
				       .disabled_dso = from->dso,
				       .enabled_at = to->symbol,
				       .enabled_dso = to->dso,
				       .cause = causes[open->start.cause],
				       .idle = open->is_idle };
}

/* NULL when memory runs out. */
static struct group *find_group(struct regions *regions, const struct open_region *open,
				const struct irq_change *end)
{
	uint64_t sites =
		regions->pooled ? 0 : (uint64_t)open->start.origin.site << 32 | end->origin.site;
	uint64_t kind = regions->pooled ? 0 : open->start.cause << 1 | open->is_idle;
	uint32_t index = map_get(&regions->group_index, sites, kind);

	if (index != MAP_NONE)
		return &regions->groups.items[index];
	if (!map_put(&regions->group_index, sites, kind, (uint32_t)regions->groups.count) ||
	    !vec_push(&regions->groups,
		      (struct group){ .region = describe_region(regions, open, end) }))
		return NULL;
	return vec_last(&regions->groups);
}

static uint64_t duration_of(const struct open_region *open, const struct irq_change *end)
{
	uint64_t end_time = open->is_cut ? open->end_time : end->time;

	return open->start_time && end_time > open->start_time ? end_time - open->start_time : 0;
}

static void measure(struct group *group, const struct open_region *open,
		    const struct irq_change *end, fine_cycles_t cycles, int32_t cpu)
{
	struct sl_irq_region *region = &group->region;
	uint64_t duration = duration_of(open, end);

	region->count++;
	region->partial_count +=
		open->is_cut || open->start.from == IRQS_UNKNOWN || end->cause == CAUSE_UNSEEN;
	region->instructions += open->instructions;
	region->max_instructions = MAX(region->max_instructions, open->instructions);
	region->duration += duration;
	region->max_duration = MAX(region->max_duration, duration);
	if (cycles < group->longest_cycles ||
	    (cycles == group->longest_cycles && open->instructions <= group->longest_instructions))
		return;
	group->longest_cycles = cycles;
	group->longest_instructions = open->instructions;
	region->longest_cpu = cpu;
	region->longest_time = open->start_time;
	region->disabled_address = open->start.origin.address;
	region->enabled_address = end->origin.address;
}

static bool close_region(struct regions *regions, size_t source, const struct irq_change *end)
{
	const struct open_region *open = &regions->open[source];
	int32_t cpu = regions->run->recording->sources.items[source].cpu;
	struct group *group = find_group(regions, open, end);
	fine_cycles_t cycles = 0;

	if (!group)
		return false;
	vec_for_each(visit, &open->visits) {
		uint32_t row = rows_find(
			&group->rows, &regions->sub_blocks.list.items[visit->sub_block].block,
			visit->thread, regions->splits & TALLY_BY_CPU ? cpu : ID_UNKNOWN);

		if (row == MAP_NONE)
			return false;
		group->rows.list.items[row].count += visit->count;
		group->rows.list.items[row].taken += visit->taken;
		rows_add_cycles(&group->rows, row, visit->cycles);
		cycles += visit->cycles;
	}
	measure(group, open, end, cycles, cpu);
	regions->states.off_instructions += open->instructions;
	return !regions->keeps_runs || !open->start_time ||
	       vec_push(&regions->runs,
			(struct region_run){ group->region.disabled_at, group->region.enabled_at,
					     cpu, open->start_time, duration_of(open, end),
					     open->instructions });
}

static bool take_change(void *context, size_t source, const struct irq_change *change)
{
	struct regions *regions = context;
	struct open_region *open = &regions->open[source];
	bool ok = true;

	if (open->instructions && change->cause == CAUSE_REFUTED) {
		regions->states.refuted_regions++;
		regions->states.unknown_instructions += open->instructions;
	} else if (open->instructions) {
		ok = close_region(regions, source, change);
	}
	open->start = *change;
	open->instructions = open->visits.count = 0;
	open->is_idle = open->is_cut = false;
	return ok;
}

/* Leaves the first five members as they are. */
static void regions_clear(struct regions *regions)
{
	for (size_t i = 0; regions->open && i < regions->run->recording->sources.count; i++) {
		vec_deinit(&regions->open[i].visits);
		vec_deinit(&regions->open[i].visit_of_sub_block);
	}
	free(regions->open);
	vec_for_each(group, &regions->groups)
		rows_deinit(&group->rows);
	vec_deinit(&regions->groups);
	map_deinit(&regions->group_index);
	vec_deinit(&regions->runs);
	sub_blocks_deinit(&regions->sub_blocks);
	*regions = (struct regions){
		regions->run,	 regions->spans,      regions->pooled,
		regions->splits, regions->keeps_runs, .sub_blocks.debug = regions->sub_blocks.debug
	};
}

static struct sl_error *find_regions(struct regions *regions, struct ledger *ledger_ret)
{
	struct masking_options options = { .run = regions->run,
					   .sub_blocks = &regions->sub_blocks,
					   .visitor = { count_sub_block, take_change, regions } };
	struct sl_error *error;

	do {
		struct timed_reader *reader = NULL;

		regions_clear(regions);
		regions->spans->untimed_instructions = 0;
		regions->states.priority_masking = options.uses_priority;
		regions->open = calloc(regions->run->recording->sources.count + 1,
				       sizeof(struct open_region));
		error = regions->open ? timed_reader_create(regions->run, READ_BY_TIME, &reader) :
					error_no_memory();
		if (!error)
			error = masking_follow(&options, reader);
		if (!error && regions->states.priority_masking == options.uses_priority)
			error = spans_ledger(regions->spans, reader, ledger_ret);
		timed_reader_destroy(reader);
	} while (!error && regions->states.priority_masking != options.uses_priority);
	return error;
}

struct sl_error *regions_tally(const struct run_options *run, struct debug *debug, unsigned splits,
			       struct spans *spans, struct sl_irq_states *states_ret,
			       struct tally *ret)
{
	struct regions regions = { run, spans, true, splits, .sub_blocks.debug = debug };
	struct ledger ledger = { 0 };
	struct sl_error *error = find_regions(&regions, &ledger);

	*ret = (struct tally){ 0 };
	if (!error && regions.groups.count && !rows_finish(&regions.groups.items[0].rows, ret))
		error = error_no_memory();
	ret->ledger = ledger;
	*states_ret = regions.states;
	regions_clear(&regions);
	return error;
}

struct sl_error *regions_visit(const struct run_options *run, struct debug *debug,
			       struct spans *spans,
			       bool (*visit)(void *, const struct region_run *), void *context)
{
	struct regions regions = { run, spans, .keeps_runs = true, .sub_blocks.debug = debug };
	struct ledger ledger = { 0 };
	struct sl_error *error = find_regions(&regions, &ledger);

	for (size_t i = 0; !error && i < regions.runs.count; i++)
		if (!visit(context, &regions.runs.items[i]))
			break;
	ledger_deinit(&ledger);
	regions_clear(&regions);
	return error;
}

static struct sl_error *finish_group(struct arena *arena, struct debug *debug, struct group *group)
{
	static const enum sl_key keys[] = { SL_KEY_DSO, SL_KEY_SYMBOL };
	const struct sl_report_options options = { .keys = keys, .key_count = ARRAY_SIZE(keys) };
	struct sl_irq_region *region = &group->region;
	uint64_t longest = (uint64_t)((group->longest_cycles + (1U << (CYCLE_FRACTION_BITS - 1))) >>
				      CYCLE_FRACTION_BITS);
	struct sl_report report = { 0 };
	struct tally tally = { 0 };
	struct sl_error *error = rows_finish(&group->rows, &tally) ?
					 profile_rows(arena, debug, &tally, &options, &report) :
					 error_no_memory();

	vec_for_each(row, &tally.rows)
		region->cycles += row->cycles;
	region->max_cycles = longest;
	region->functions = report.rows;
	region->function_count = report.row_count;
	tally_deinit(&tally);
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

static struct sl_error *list_groups(struct arena *arena, struct regions *regions,
				    struct sl_irqs *ret)
{
	size_t count = regions->groups.count;
	struct sl_irq_region *items = arena_alloc(arena, (count + 1) * sizeof(*items));
	void *list = items ? result_list(arena, items, count, sizeof(*items)) : NULL;

	ret->states = arena_copy(arena, &regions->states, sizeof(regions->states));
	if (!list || !ret->states)
		return error_no_memory();
	for (size_t i = 0; i < count; i++) {
		struct sl_error *error =
			finish_group(arena, regions->sub_blocks.debug, &regions->groups.items[i]);

		if (error)
			return error;
		items[i] = regions->groups.items[i].region;
	}
	qsort(list, count, sizeof(void *), compare_regions);
	ret->regions = list;
	ret->region_count = count;
	return NULL;
}

struct sl_error *regions_list(struct arena *arena, const struct run_options *run,
			      struct debug *debug, struct spans *spans, struct sl_irqs *ret)
{
	struct regions regions = { run, spans, .sub_blocks.debug = debug };
	struct ledger ledger = { 0 };
	struct sl_error *error = find_regions(&regions, &ledger);

	if (!error)
		error = list_groups(arena, &regions, ret);
	if (!error)
		error = result_ledger(arena, run->recording, &ledger, &ret->ledger);
	ledger_deinit(&ledger);
	regions_clear(&regions);
	return error;
}
