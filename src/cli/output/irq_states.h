/* Showing how much of the kernel's work had interrupts off, and how much could not be told. */
#ifndef CLI_OUTPUT_IRQ_STATES_H
#define CLI_OUTPUT_IRQ_STATES_H

#include "job.h"

/* For a command's table of flags; @offset is that of a const char *. */
#define CONTEXT_FLAG(offset)                                                      \
	{                                                                         \
		0, "context", "LIST", FLAG_TEXT, offset,                          \
			"only these contexts: user, task, softirq, hardirq, idle" \
	}

/* Lines under the heading in text, a member in JSON, and notes on standard error beside CSV. */
void irq_states_write(struct job *job, const struct sl_irq_states *states);

#endif
