/*
 * On whose behalf a CPU runs. Interrupts and softirqs nest, and no task is switched while one is
 * under way, so this is a small stack for each CPU.
 */
#ifndef ANALYSIS_CONTEXTS_H
#define ANALYSIS_CONTEXTS_H

#include "analysis/entries.h"

enum cpu_context {
	CONTEXT_UNKNOWN,
	CONTEXT_USER,
	CONTEXT_TASK,
	CONTEXT_SOFTIRQ,
	CONTEXT_HARDIRQ,
	/* The task with tid 0. A stack has CONTEXT_TASK for it. */
	CONTEXT_IDLE,
	CONTEXT_COUNT,
};

#define CONTEXTS_ALL ((1U << CONTEXT_COUNT) - 1)
#define CONTEXT_BITS 4

/* NULL for CONTEXT_UNKNOWN. */
const char *context_name(enum cpu_context context);
/* Names with commas, to a mask of bits by enum cpu_context. NULL stands for all. */
struct sl_error *contexts_parse(const char *text, unsigned *ret);

/* The innermost is in the lowest bits. 0 knows nothing. */
typedef uint64_t context_stack_t;

static inline enum cpu_context context_on_top(context_stack_t stack)
{
	return stack & ((1U << CONTEXT_BITS) - 1);
}

static inline context_stack_t context_after_exception(context_stack_t stack, bool is_interrupt)
{
	return stack << CONTEXT_BITS | (is_interrupt ? CONTEXT_HARDIRQ : context_on_top(stack));
}

/* Only a task can have been interrupted by what runs for a task. */
static inline context_stack_t context_after_return(context_stack_t stack)
{
	return context_on_top(stack) == CONTEXT_TASK ? CONTEXT_TASK : stack >> CONTEXT_BITS;
}

/* While code of a function with @role runs. */
static inline context_stack_t context_in_role(context_stack_t stack, enum kernel_role role)
{
	if (role == ROLE_OF_TASK || role == ROLE_CALLS_SYSCALL)
		return CONTEXT_TASK;
	if (role == ROLE_RUNS_SOFTIRQS && context_on_top(stack) != CONTEXT_SOFTIRQ)
		return stack << CONTEXT_BITS | CONTEXT_SOFTIRQ;
	return role == ROLE_CALLS_IRQ_HANDLER && !stack ? CONTEXT_HARDIRQ : stack;
}

#endif
