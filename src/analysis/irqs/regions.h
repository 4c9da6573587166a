/* The stretches for which interrupts were off, one by one. */
#ifndef ANALYSIS_IRQS_REGIONS_H
#define ANALYSIS_IRQS_REGIONS_H

#include "analysis/irqs/masking.h"
#include "analysis/span.h"
#include "engine/rows.h"

#define REGION_HANDLERS 4

/* How often one piece of code ran in a region. */
struct visit {
	/* It may be a path. */
	uint32_t sub_block;
	/* These two are zeros unless the search keeps them apart. */
	enum cpu_context context;
	const struct thread *thread;
	uint64_t count, taken;
	/* As in struct sub_block_run. */
	fine_cycles_t cycles, last_cycles;
	/* As in struct tally_row. */
	uint64_t untimed;
};

/* One time that interrupts were off. */
struct region {
	struct irq_change start, end;
	/* Where it began; or if that was not seen, where it ended. */
	const struct thread *thread;
	enum cpu_context context;
	struct position position;
	int32_t cpu;

	uint64_t instructions, start_time, duration;
	fine_cycles_t cycles;
	/* It only took no interrupt: the state is not known. */
	bool is_unknown;
	bool is_idle, is_partial;
	/* The sites of the handlers that its interrupt or exception led to, then zeros. */
	uint32_t handlers[REGION_HANDLERS];
	VEC(struct visit) visits;
};

/* Zero all but what comes before @sub_blocks, and the @debug in that. */
struct region_search {
	const struct run_options *run;
	/* Only what ran within these counts. */
	struct spans *spans;
	bool splits_threads, splits_contexts;
	/* Also find long runs in an unknown state. They may hold other regions. */
	bool finds_unknown;
	/* False when memory runs out. @region lasts until it returns. */
	bool (*found)(void *context, const struct region *region);
	/* All that was found so far is void. */
	void (*restart)(void *context);
	void *context;

	struct sub_blocks sub_blocks;
	struct sl_irq_states states;
	struct ledger ledger;
};

/* Finds each CPU's in order, but for the entries of system calls, which may come later.
 * Deinitialise @search even if this fails. */
struct sl_error *region_search_run(struct region_search *search);
void region_search_deinit(struct region_search *search);

/* Adds what @visit stands for to the rows with these keys. False when memory runs out. */
bool visit_add_to_rows(const struct sub_blocks *sub_blocks, const struct visit *visit, int32_t cpu,
		       struct rows *rows);

/* What a timeline needs of a region. */
struct region_run {
	/* @exception and @handler are NULL unless they name what masked interrupts. */
	const char *disabled_at, *enabled_at, *exception, *handler;
	int32_t cpu;
	uint64_t start_time, duration, instructions;
};

/* Visits those that have a time, in the order of their starts, until @visit returns false. */
struct sl_error *regions_visit(const struct run_options *run, struct debug *debug,
			       struct spans *spans,
			       bool (*visit)(void *, const struct region_run *), void *context);

#endif
