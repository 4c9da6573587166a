/* libsightline: where an AArch64 kernel ran with interrupts off. */
#ifndef SIGHTLINE_IRQS_H
#define SIGHTLINE_IRQS_H

#include "sightline_stacks.h"

#ifdef __cplusplus
extern "C" {
#endif

struct sl_irqs_options {
	size_t size;
	/* As in struct sl_report_options. A region counts as far as it lies within. */
	const char *time;
	/*
	 * A region passes by the thread and the CPU that began it, and by any code that ran in it.
	 * It cannot be filtered by source line.
	 */
	const struct sl_filter *filter;
	/* As in struct sl_report_options: only the regions that began in these. */
	const char *contexts;
	/* What @worst and the histogram go by. SL_MEASURE_NONE is as SL_MEASURE_AUTO. */
	enum sl_measure measure;
	/* Only the occurrences that were this long or longer, in that measure or else in @measure.
	 */
	enum sl_measure threshold_measure;
	uint64_t threshold;
	/* How many of the longest occurrences to list. */
	size_t worst_count;
	/* Give each of them its stack, which takes one more pass over the trace. */
	bool stacks;
};

/* All the times that interrupts went off in one function and came on again in another. */
struct sl_irq_region {
	/*
	 * For a lock helper such as _raw_spin_lock_irq, its caller. A dso is NULL if that
	 * end was not seen; a symbol also if the code has none.
	 */
	const char *disabled_at, *disabled_dso, *enabled_at, *enabled_dso;
	/* What masked them: "instruction", "exception" or "interrupt"; NULL if not seen. */
	const char *cause;
	/* The CPU waited for an interrupt in it, which delays none. */
	bool idle;
	/* How often it ran, and how many of those times may have been longer than is known. */
	uint64_t count, partial_count;
	/* In all, and the most at once. Durations are on the recording's clock. */
	uint64_t instructions, max_instructions;
	uint64_t cycles, max_cycles;
	uint64_t duration, max_duration;
	/* Of the time that took @max_duration; or else most cycles or instructions. 0 if unknown.
	 */
	uint64_t disabled_address, enabled_address, longest_time;
	int32_t longest_cpu;
	/* What ran in it, as a report by dso and symbol has it. */
	const struct sl_row *const *functions;
	size_t function_count;
	/*
	 * If an exception or an interrupt masked them: its name, such as "syscall", "data_fault" or
	 * "irq"; and the function that handled it, or several with "+" between. NULL if unknown.
	 */
	const char *exception, *handler;
	/* It is a long run that took no interrupt, in a state that the trace does not show. */
	bool unknown_state;
};

struct sl_backtrace_frame {
	enum sl_frame_kind kind;
	/* @srcline is the "FILE:LINE" that it had reached. NULL if unknown. */
	const char *dso, *symbol, *srcline;
};

/* One time that interrupts were off. */
struct sl_irq_occurrence {
	/* It alone, so with a @count of 1. It began on @longest_cpu at @longest_time. */
	const struct sl_irq_region *region;
	/* Who masked interrupts; if that was not seen, who ran last. NULL or SL_UNKNOWN if unknown.
	 */
	const char *comm, *context;
	int32_t pid, tid;
	/* Innermost first, from @disabled_at; if that was not seen, from its last instruction. */
	const struct sl_backtrace_frame *const *stack;
	size_t depth;
};

/* How many occurrences were from @min to @max long. */
struct sl_irq_bucket {
	uint64_t min, max, count;
};

struct sl_irqs {
	/* Most cycles first, then most instructions; idle ones last. */
	const struct sl_irq_region *const *regions;
	size_t region_count;
	const struct sl_irq_states *states;
	const struct sl_ledger *ledger;
	/* That of the rest: SL_MEASURE_INSTRUCTIONS, SL_MEASURE_CYCLES or SL_MEASURE_TIME. */
	enum sl_measure measure;
	/* The longest first, and then the first to end. Neither these nor the buckets are idle. */
	const struct sl_irq_occurrence *const *worst;
	size_t worst_count;
	/* By powers of two, from the shortest occurrence's to the longest's. */
	const struct sl_irq_bucket *const *buckets;
	size_t bucket_count;
};

/* Fails with SL_ERROR_INPUT, and the reason, if the recording has no trace. */
SL_API struct sl_error *sl_irqs_create(struct sl_recording *recording,
				       const struct sl_irqs_options *options, struct sl_irqs **ret);
SL_API void sl_irqs_destroy(struct sl_irqs *irqs);

#ifdef __cplusplus
}
#endif

#endif
