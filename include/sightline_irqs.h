/* libsightline: where an AArch64 kernel ran with interrupts off. */
#ifndef SIGHTLINE_IRQS_H
#define SIGHTLINE_IRQS_H

#include "sightline.h"

#ifdef __cplusplus
extern "C" {
#endif

struct sl_irqs_options {
	size_t size;
	/* As in struct sl_report_options. A region counts as far as it lies within. */
	const char *time;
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
	/* Of the time with most cycles, or else most instructions; 0 if unknown. */
	uint64_t disabled_address, enabled_address, longest_time;
	int32_t longest_cpu;
	/* What ran in it, as a report by dso and symbol has it. */
	const struct sl_row *const *functions;
	size_t function_count;
};

struct sl_irqs {
	/* Most cycles first, then most instructions; idle ones last. */
	const struct sl_irq_region *const *regions;
	size_t region_count;
	const struct sl_irq_states *states;
	const struct sl_ledger *ledger;
};

/* Fails with SL_ERROR_INPUT, and the reason, if the recording has no trace. */
SL_API struct sl_error *sl_irqs_create(struct sl_recording *recording,
				       const struct sl_irqs_options *options, struct sl_irqs **ret);
SL_API void sl_irqs_destroy(struct sl_irqs *irqs);

#ifdef __cplusplus
}
#endif

#endif
