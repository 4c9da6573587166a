/* The rules for programs that switch stacks. switches.c has the method. */
#ifndef ANALYSIS_STACKS_SWITCHES_H
#define ANALYSIS_STACKS_SWITCHES_H

#include "analysis/stacks/stack.h"

/* The top frame calls a function that has QUIRK_YIELDS or QUIRK_DESCHEDULES. It gets no frame yet.
 */
void switches_enter_scheduler(struct stack *stack, enum quirk quirk);
/* The top frame is of a function that switches stacks, and jumps to @segment. */
void switches_jump(struct stack *stack, const struct segment *segment);
/* The top frame is from before the last switch, and returns to @segment. */
void switches_return(struct stack *stack, const struct segment *segment);

#endif
