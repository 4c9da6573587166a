/*
 * What runs in a region is held back until it ends: only then is it known which
 * group it is in, and that no interrupt refuted it.
 *
 * A run that starts in an unknown state may be the rest of a region whose start was lost. It goes
 * on, a piece for each write to the mask, until the state is on or the trace breaks off. An
 * interrupt speaks only for the last piece.
 *
 * The entry of a system call unmasks before it is seen which call it is, so that region waits.
 */
#include "analysis/irqs/regions.h"

/* An unknown state seldom lasts this long, unless interrupts are off. */
#define LONG_RUN_INSTRUCTIONS 10000
#define LONG_RUN_CYCLES 100000
/* It takes so many times as long, if there is no sign that the start of a region was missed. */
#define UNSUSPECTED_FACTOR 100

struct open_region {
	struct region region;
	uint64_t last_time;
	bool is_cut;
	/* By sub-block: its latest visit, if that is still the sub-block's. */
	VEC(uint32_t) visit_of_sub_block;
};

struct cpu_regions {
	/* Since the last change; and the earlier pieces of a run that began in an unknown state. */
	struct open_region piece, run;
	/* The entry of a system call that has yet to be made, if it has any instructions. */
	struct open_region entry;
	uint64_t unknown_instructions;
	fine_cycles_t unknown_cycles;
	/* Since interrupts were last on, no trace was lost, and no region was cut off. */
	bool is_unsuspected;
};

struct finder {
	struct region_search *search;
	/* By source. */
	struct cpu_regions *cpus;
};

static NOINLINE struct visit *add_visit(struct open_region *open, const struct visit *key)
{
	struct region *region = &open->region;

	if (!vec_extend(&open->visit_of_sub_block, (size_t)key->sub_block + 1))
		return NULL;
	open->visit_of_sub_block.items[key->sub_block] = (uint32_t)region->visits.count;
	return vec_push(&region->visits, (struct visit){ .sub_block = key->sub_block,
							 .context = key->context,
							 .thread = key->thread }) ?
		       vec_last(&region->visits) :
		       NULL;
}

static inline bool count_visit(struct open_region *open, const struct visit *more)
{
	uint32_t index = more->sub_block < open->visit_of_sub_block.count ?
				 open->visit_of_sub_block.items[more->sub_block] :
				 UINT32_MAX;
	struct visit *visit =
		index < open->region.visits.count ? &open->region.visits.items[index] : NULL;

	if (!visit || visit->sub_block != more->sub_block || visit->thread != more->thread ||
	    visit->context != more->context)
		visit = add_visit(open, more);
	if (!visit)
		return false;
	visit->count += more->count;
	visit->taken += more->taken;
	visit->untimed += more->untimed;
	visit->cycles += more->cycles;
	visit->last_cycles += more->last_cycles;
	return true;
}

static NOINLINE void add_handler(struct region *region, uint32_t site)
{
	/* What an exception's handler brings about is not what masked interrupts. */
	size_t room = region->start.cause == CAUSE_INTERRUPT ?
			      REGION_HANDLERS :
			      region->start.cause == CAUSE_EXCEPTION;
	size_t i = 0;

	while (i < room && region->handlers[i] && region->handlers[i] != site)
		i++;
	if (i < room)
		region->handlers[i] = site;
}

static bool add_to_region(const struct region_search *search, struct open_region *open,
			  const struct sub_block_run *run)
{
	struct region *region = &open->region;
	uint32_t instructions = run->sub_block->block.instructions;

	if (!region->instructions)
		region->start_time = run->time;
	if (!region->instructions || !region->start.origin.site) {
		region->thread = run->thread;
		region->context = run->context;
		region->position = run->position;
		region->position.instruction += instructions - 1;
	}
	if (unlikely(run->is_handler))
		add_handler(region, run->sub_block->site);
	open->last_time = run->time;
	region->instructions += instructions;
	region->cycles += run->fine_cycles;
	region->is_idle |= run->sub_block->waits_for_interrupt;
	return count_visit(open,
			   &(struct visit){ .sub_block = run->index,
					    .context = search->splits_contexts ? run->context : 0,
					    .thread = search->splits_threads ? run->thread : NULL,
					    .count = 1,
					    .taken = run->taken,
					    .cycles = run->fine_cycles,
					    .last_cycles = run->last_cycles,
					    .untimed = !run->fine_cycles });
}

static bool close_region(const struct region_search *search, struct open_region *open)
{
	struct region *region = &open->region;
	uint64_t end_time = open->is_cut ? open->last_time : region->end.time;

	region->cpu = search->run->recording->sources.items[region->position.source].cpu;
	if (region->start.origin.site)
		region->position = region->start.origin.position;
	region->duration = region->start_time && end_time > region->start_time ?
				   end_time - region->start_time :
				   0;
	region->is_partial = open->is_cut || region->is_unknown ||
			     region->start.from == IRQS_UNKNOWN ||
			     region->end.cause == CAUSE_UNSEEN;
	return search->found(search->context, region);
}

static bool close_entry(const struct region_search *search, struct cpu_regions *cpu)
{
	bool ok = !cpu->entry.region.instructions || close_region(search, &cpu->entry);

	cpu->entry.region.instructions = 0;
	return ok;
}

static NOINLINE bool name_entry(const struct finder *finder, const struct sub_block_run *run)
{
	struct cpu_regions *cpu = &finder->cpus[run->position.source];

	if (cpu->entry.region.thread != run->thread)
		return true;
	cpu->entry.region.handlers[0] = run->sub_block->site;
	return close_entry(finder->search, cpu);
}

static bool take_run(void *context, const struct sub_block_run *run)
{
	const struct finder *finder = context;
	struct region_search *search = finder->search;
	struct open_region *piece = &finder->cpus[run->position.source].piece;
	uint32_t instructions = run->sub_block->block.instructions;

	if (unlikely(run->is_syscall) && !name_entry(finder, run))
		return false;
	if (!spans_admit(search->spans, run->time, instructions)) {
		piece->is_cut |= run->state != IRQS_ON;
		return true;
	}
	if (run->state == IRQS_ON)
		search->states.on_instructions += instructions;
	else if (run->state == IRQS_UNKNOWN)
		search->states.unknown_instructions += instructions;
	if (run->state == IRQS_ON || (run->state == IRQS_UNKNOWN && !search->finds_unknown))
		return true;
	return add_to_region(search, piece, run);
}

static void empty_region(struct open_region *open, const struct irq_change *start)
{
	struct region *region = &open->region;

	region->start = *start;
	region->instructions = region->visits.count = 0;
	region->cycles = 0;
	region->is_idle = open->is_cut = false;
	memset(region->handlers, 0, sizeof(region->handlers));
}

static bool lengthen_run(struct cpu_regions *cpu, const struct irq_change *end)
{
	const struct region *piece = &cpu->piece.region;
	struct region *run = &cpu->run.region;

	if (end->from == IRQS_UNKNOWN) {
		cpu->unknown_instructions += piece->instructions;
		cpu->unknown_cycles += piece->cycles;
	}
	if (!run->instructions)
		run->start_time = piece->start_time;
	run->end = *end;
	run->thread = piece->thread;
	run->context = piece->context;
	run->position = piece->position;
	run->instructions += piece->instructions;
	run->cycles += piece->cycles;
	run->is_idle |= piece->is_idle;
	cpu->run.last_time = cpu->piece.last_time;
	cpu->run.is_cut |= cpu->piece.is_cut;
	vec_for_each(visit, &piece->visits)
		if (!count_visit(&cpu->run, visit))
			return false;
	return true;
}

static bool run_is_long(const struct cpu_regions *cpu)
{
	uint64_t factor = cpu->is_unsuspected ? UNSUSPECTED_FACTOR : 1;

	return cpu->unknown_instructions >= factor * LONG_RUN_INSTRUCTIONS ||
	       cpu->unknown_cycles >> CYCLE_FRACTION_BITS >= factor * LONG_RUN_CYCLES;
}

static bool follow_run(const struct region_search *search, struct cpu_regions *cpu,
		       const struct irq_change *change)
{
	bool was_on = change->cause == CAUSE_REFUTED || change->cause == CAUSE_INTERRUPT ||
		      (change->cause == CAUSE_UNSEEN && change->to == IRQS_ON);
	bool breaks_off = change->cause == CAUSE_UNSEEN && change->to == IRQS_UNKNOWN;
	/* Code that masks and then unmasks, with no regard to the state, knew that it was on. */
	bool was_all_on = change->from == IRQS_OFF && change->to == IRQS_ON &&
			  cpu->piece.region.start.cause == CAUSE_INSTRUCTION;
	bool ok = was_on || !cpu->piece.region.instructions || lengthen_run(cpu, change);

	/* Idling with the state unknown is no latency, and must not hide one. */
	if (!ok || !(was_on || breaks_off || change->to == IRQS_ON || cpu->run.region.is_idle))
		return ok;
	cpu->run.region.is_unknown = true;
	if (!was_all_on && run_is_long(cpu))
		ok = close_region(search, &cpu->run);
	empty_region(&cpu->run, &(struct irq_change){ 0 });
	cpu->unknown_instructions = 0;
	cpu->unknown_cycles = 0;
	return ok;
}

/* Where only the kernel is traced, nothing may say which exception led to its vector. */
static bool may_be_syscall(const struct irq_change *change)
{
	return change->cause == CAUSE_EXCEPTION &&
	       (!change->exception || !strcmp(change->exception, "syscall"));
}

static bool close_piece(const struct region_search *search, struct cpu_regions *cpu)
{
	struct open_region spare = cpu->entry;

	if (!may_be_syscall(&cpu->piece.region.start) || spare.region.instructions)
		return close_region(search, &cpu->piece);
	cpu->entry = cpu->piece;
	cpu->piece = spare;
	return true;
}

static bool take_change(void *context, size_t source, const struct irq_change *change)
{
	const struct finder *finder = context;
	struct region_search *search = finder->search;
	struct cpu_regions *cpu = &finder->cpus[source];
	uint64_t off = change->from == IRQS_OFF ? cpu->piece.region.instructions : 0;
	bool ok = true;

	if (unlikely(change->from == IRQS_UNKNOWN || cpu->run.region.instructions))
		ok = follow_run(search, cpu, change);
	if (off && change->cause == CAUSE_REFUTED) {
		search->states.refuted_regions++;
		search->states.unknown_instructions += off;
	} else if (off) {
		search->states.off_instructions += off;
		cpu->piece.region.end = *change;
		ok = ok && close_piece(search, cpu);
	}
	/* The next call that is seen may be another. */
	if (change->loses_trace || may_be_syscall(change))
		ok = ok && close_entry(search, cpu);
	if (change->to == IRQS_ON)
		cpu->is_unsuspected = true;
	else
		empty_region(&cpu->piece, change);
	if (change->to == IRQS_UNKNOWN && change->cause == CAUSE_UNSEEN &&
	    (change->loses_trace || change->from == IRQS_OFF))
		cpu->is_unsuspected = false;
	return ok;
}

static void free_cpus(struct finder *finder)
{
	for (size_t i = 0; finder->cpus && i < finder->search->run->recording->sources.count; i++) {
		vec_deinit(&finder->cpus[i].piece.region.visits);
		vec_deinit(&finder->cpus[i].piece.visit_of_sub_block);
		vec_deinit(&finder->cpus[i].entry.region.visits);
		vec_deinit(&finder->cpus[i].entry.visit_of_sub_block);
		vec_deinit(&finder->cpus[i].run.region.visits);
		vec_deinit(&finder->cpus[i].run.visit_of_sub_block);
	}
	free(finder->cpus);
}

static bool begin(void *context)
{
	struct finder *finder = context;
	struct region_search *search = finder->search;

	if (finder->cpus)
		search->restart(search->context);
	free_cpus(finder);
	search->states = (struct sl_irq_states){ 0 };
	finder->cpus = calloc(search->run->recording->sources.count + 1, sizeof(*finder->cpus));
	return finder->cpus;
}

struct sl_error *region_search_run(struct region_search *search)
{
	struct finder finder = { .search = search };
	struct masking_options options = { .run = search->run,
					   .spans = search->spans,
					   .sub_blocks = &search->sub_blocks,
					   .visitor = { begin, take_run, take_change, &finder,
							&search->states.on_instructions } };
	struct sl_error *error = masking_follow(&options, &search->ledger);

	for (size_t i = 0; !error && i < search->run->recording->sources.count; i++)
		error = close_entry(search, &finder.cpus[i]) ? NULL : error_no_memory();
	search->states.priority_masking = options.uses_priority;
	free_cpus(&finder);
	return error;
}

void region_search_deinit(struct region_search *search)
{
	sub_blocks_deinit(&search->sub_blocks);
	ledger_deinit(&search->ledger);
}

static bool add_row(const struct block *block, const struct visit *visit, int32_t cpu,
		    struct rows *rows)
{
	uint32_t row = rows_find(rows, block, visit->thread, cpu);

	if (row == MAP_NONE)
		return false;
	rows->list.items[row].count += visit->count;
	rows->list.items[row].taken += visit->taken;
	rows->list.items[row].untimed += visit->untimed;
	rows_add_cycles(rows, row, visit->cycles);
	return true;
}

bool visit_add_to_rows(const struct sub_blocks *sub_blocks, const struct visit *visit, int32_t cpu,
		       struct rows *rows)
{
	const struct sub_block *whole = &sub_blocks->list.items[visit->sub_block];
	fine_cycles_t each;

	if (!whole->part_count)
		return add_row(&whole->block, visit, cpu, rows);
	each = (visit->cycles - visit->last_cycles) / whole->block.instructions;
	for (uint32_t i = 0; i < whole->part_count; i++) {
		const struct path_part *part = &sub_blocks->parts.items[whole->first_part + i];
		const struct block *block = &sub_blocks->list.items[part->sub_block].block;
		struct visit share = *visit;

		share.taken = part->taken ? visit->count : 0;
		share.cycles = each * block->instructions +
			       (i + 1 == whole->part_count ? visit->last_cycles : 0);
		if (!add_row(block, &share, cpu, rows))
			return false;
	}
	return true;
}

struct run_list {
	struct region_search search;
	VEC(struct region_run) runs;
};

static bool keep_run(void *context, const struct region *region)
{
	struct run_list *list = context;
	const struct site *sites = list->search.sub_blocks.sites.items;

	return !region->start_time ||
	       vec_push(&list->runs, (struct region_run){ sites[region->start.origin.site].symbol,
							  sites[region->end.origin.site].symbol,
							  region->start.exception,
							  sites[region->handlers[0]].symbol,
							  region->cpu, region->start_time,
							  region->duration, region->instructions });
}

static int compare_starts(const void *left, const void *right)
{
	const struct region_run *a = left, *b = right;

	if (a->start_time != b->start_time)
		return COMPARE(a->start_time, b->start_time);
	return a->cpu != b->cpu ? COMPARE(a->cpu, b->cpu) : COMPARE(a->duration, b->duration);
}

static void forget_runs(void *context)
{
	((struct run_list *)context)->runs.count = 0;
}

struct sl_error *regions_visit(const struct run_options *run, struct debug *debug,
			       struct spans *spans,
			       bool (*visit)(void *, const struct region_run *), void *context)
{
	struct run_list list = { .search = { run, spans, .found = keep_run, .restart = forget_runs,
					     .context = &list, .sub_blocks.debug = debug } };
	struct sl_error *error = region_search_run(&list.search);

	vec_sort(&list.runs, compare_starts);
	for (size_t i = 0; !error && i < list.runs.count; i++)
		if (!visit(context, &list.runs.items[i]))
			break;
	vec_deinit(&list.runs);
	region_search_deinit(&list.search);
	return error;
}
