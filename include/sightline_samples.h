/* libsightline: the samples of a recording, from SAMPLE records or Arm SPE, by time. */
#ifndef SIGHTLINE_SAMPLES_H
#define SIGHTLINE_SAMPLES_H

#include "sightline.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Which of a sample's fields were recorded. */
enum sl_sample_field {
	SL_SAMPLE_TIME = 1 << 0,
	SL_SAMPLE_ADDRESS = 1 << 1,
	SL_SAMPLE_PHYSICAL_ADDRESS = 1 << 2,
	SL_SAMPLE_LATENCY = 1 << 3,
	SL_SAMPLE_DATA_SOURCE = 1 << 4,
	SL_SAMPLE_CALL_CHAIN = 1 << 5,
	SL_SAMPLE_BRANCHES = 1 << 6,
	/* The sampled instruction is a branch, as Arm SPE tells. */
	SL_SAMPLE_BRANCH = 1 << 7,
};

/* This struct never grows. */
struct sl_sampled_branch {
	struct sl_point from, to;
};

struct sl_sample {
	const char *event;
	/* A mask of enum sl_sample_field. */
	uint32_t fields;
	int32_t pid, tid, cpu;
	/* NULL if unknown. */
	const char *comm;
	uint64_t time_ns, period;
	struct sl_point ip;
	uint64_t address, physical_address, latency_cycles;
	/* As the kernel wrote it: a union perf_mem_data_src. */
	uint64_t data_source;
	/* "load", "store" or "atomic"; "L1", "RAM" and so on; "hit" or "miss". NULL if unknown. */
	const char *operation, *level, *tlb;
	/* Innermost first. */
	const struct sl_point *call_chain;
	size_t call_chain_length;
	/* Newest first. */
	const struct sl_sampled_branch *branches;
	size_t branch_count;
	/* For a branch: "direct", "conditional", "indirect" or "conditional_indirect"; else NULL.
	 */
	const char *branch_kind;
	/* Its location is NULL if the target was not recorded. */
	struct sl_point target;
	bool taken, mispredicted;
};

struct sl_samples_options {
	size_t size;
	const struct sl_filter *filter;
	/* As in struct sl_report_options. */
	const char *time;
	/* Required. Returns false to stop. @sample lasts until it returns. */
	bool (*visit)(void *context, const struct sl_sample *sample);
	void *context;
};

struct sl_samples {
	/* Of the samples that were gone through, whatever the filter. */
	const struct sl_ledger *ledger;
};

/* The fields that samples of @recording may have: a mask of enum sl_sample_field. */
SL_API uint32_t sl_recording_sample_fields(const struct sl_recording *recording);
/* Whether it has samples and no trace, so that a report counts samples and there is no cursor. */
SL_API bool sl_recording_is_sampled(const struct sl_recording *recording);

SL_API struct sl_error *sl_visit_samples(struct sl_recording *recording,
					 const struct sl_samples_options *options,
					 struct sl_samples **ret);
SL_API void sl_samples_destroy(struct sl_samples *samples);

#ifdef __cplusplus
}
#endif

#endif
