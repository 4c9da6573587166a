/* What the rules for switches need of a stack. Nothing else is to move one by these. */
#ifndef ANALYSIS_STACKS_STACK_RULES_H
#define ANALYSIS_STACKS_STACK_RULES_H

#include "analysis/stacks/stack.h"

static inline void stack_tell(const struct stack *stack, enum sl_call_type type)
{
	if (stack->world->observe)
		stack->world->observe(stack->world->context, stack, type);
}

static inline void stack_tell_switch(const struct stack *stack, enum switch_event event,
				     uint64_t address)
{
	if (stack->world->observe_switch)
		stack->world->observe_switch(stack->world->context, stack, event, address);
}

/* Whether the top frame is from before the switch that took this stack up. */
static inline bool stack_is_at_trail(const struct stack *stack)
{
	return stack->is_on_trail && stack_depth(stack) == stack->presumed + 1;
}

/* Closes all frames, and starts again with @root for the callers. */
void stack_begin_under(struct stack *stack, enum marker root);
/* Opens a frame for a function that no call led to. */
void stack_push_reached(struct stack *stack, const struct segment *segment);
void stack_replace_top(struct stack *stack, const struct segment *segment, enum sl_call_type type);
/* The stack is empty, and @function turns out to have called all that was on it. */
void stack_find_caller(struct stack *stack, uint32_t function, unsigned traits);
void stack_unwind_to(struct stack *stack, const struct frame *frame, enum sl_call_type type);
/* To the frame that a longjmp or a throw to @segment leads to. False if there is none. */
bool stack_unwind_to_catcher(struct stack *stack, const struct segment *segment);
/* The innermost frame that waits for execution to come to @segment, or NULL. */
struct frame *stack_find_waiting(const struct stack *stack, const struct segment *segment);

#endif
