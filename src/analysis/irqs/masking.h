/*
 * Whether each CPU could take an interrupt, at each instruction of the kernel.
 *
 * A trace has no register values, so the state is inferred from the instructions
 * that ran (see values.h), from exceptions, which mask, and from their returns.
 * User code is taken to run with interrupts on, as it does under Linux. An
 * instruction belongs to the state in which it began.
 */
#ifndef ANALYSIS_IRQS_MASKING_H
#define ANALYSIS_IRQS_MASKING_H

#include "analysis/irqs/sub_blocks.h"
#include "engine/timed_reader.h"

enum irq_state {
	IRQS_UNKNOWN,
	IRQS_ON,
	IRQS_OFF,
};

enum change_cause {
	/* The trace broke off, or something gave away a state that had begun unseen. */
	CAUSE_UNSEEN,
	CAUSE_INSTRUCTION,
	CAUSE_EXCEPTION,
	CAUSE_INTERRUPT,
	/* An interrupt came while the state was off, so it had been wrong for some time. */
	CAUSE_REFUTED,
};

/* A place that code changed the state from: its own, or that of a helper's caller. */
struct origin {
	/* An index into the sub-blocks' sites. */
	uint32_t site;
	uint64_t address;
};

struct irq_change {
	enum irq_state from, to;
	enum change_cause cause;
	struct origin origin;
	uint64_t time;
};

struct sub_block_run {
	const struct sub_block *sub_block;
	uint32_t index;
	enum irq_state state;
	bool taken;
	const struct thread *thread;
	uint64_t address, time, fine_cycles;
};

/* @source is an index into the recording's. The calls return false when memory runs out. */
struct masking_visitor {
	bool (*ran)(void *context, size_t source, const struct sub_block_run *run);
	bool (*changed)(void *context, size_t source, const struct irq_change *change);
	void *context;
};

struct masking_options {
	const struct run_options *run;
	struct sub_blocks *sub_blocks;
	/* The kernel masks by priority too, as with pseudo-NMIs. */
	bool uses_priority;
	struct masking_visitor visitor;
};

/*
 * Goes through @reader, which is in the order of time. If it turns out that
 * @uses_priority should have been set, it sets it and stops: all that the visitor
 * was told is then void.
 */
struct sl_error *masking_follow(struct masking_options *options, struct timed_reader *reader);

#endif
