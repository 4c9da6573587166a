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

#include "analysis/contexts.h"
#include "analysis/irqs/sub_blocks.h"
#include "analysis/span.h"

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

/* One run of an instruction. */
struct position {
	/* How many its source had run before it, in user code too. */
	uint64_t instruction;
	/* An index into the recording's. */
	uint32_t source;
};

/* A place that code changed the state from: its own, or that of a helper's caller. */
struct origin {
	/* An index into the sub-blocks' sites. */
	uint32_t site;
	uint64_t address;
	struct position position;
};

/* An unknown state changes to itself where the mask is written, or the trace breaks off. */
struct irq_change {
	enum irq_state from, to;
	enum change_cause cause;
	struct origin origin;
	/* The name of the exception or interrupt that is the cause, or NULL. */
	const char *exception;
	uint64_t time;
	bool loses_trace;
};

/* Of a sub-block, or of a whole path in one state. */
struct sub_block_run {
	const struct sub_block *sub_block;
	uint32_t index;
	enum irq_state state;
	enum cpu_context context;
	/* The latter: it begins the handler of an interrupt or an exception. */
	bool taken, is_handler;
	/* That handler is a system call's own function. */
	bool is_syscall;
	struct position position;
	const struct thread *thread;
	/* A path's is its step's bias. */
	uint64_t address;
	/* When its block began. It is given only after a change, or if there are spans. */
	uint64_t time;
	/* For a path, @last_cycles of these are its last block's alone. 0 while interrupts are on.
	 */
	uint64_t fine_cycles, last_cycles;
};

/* @source is an index into the recording's. The calls return false when memory runs out. */
struct masking_visitor {
	/* It comes again if all that the visitor was told, and all sub-blocks, are void. */
	bool (*begin)(void *context);
	bool (*ran)(void *context, const struct sub_block_run *run);
	/* May be NULL. */
	bool (*changed)(void *context, size_t source, const struct irq_change *change);
	void *context;
	/* If set, whole paths that run with interrupts on are only counted here. */
	uint64_t *on_instructions;
};

struct masking_options {
	const struct run_options *run;
	/* The visitor applies them; they are here for the ledger. */
	struct spans *spans;
	struct sub_blocks *sub_blocks;
	/* It is told of user code too, and of cycles in every state; and of times only for the
	 * spans. */
	bool wants_everything;
	/* Set if the kernel turns out to mask by priority too, as with pseudo-NMIs. */
	bool uses_priority;
	struct masking_visitor visitor;
};

/* Goes through the recording in the order of time. Deinitialise @ret even on failure. */
struct sl_error *masking_follow(struct masking_options *options, struct ledger *ret);

#endif
