/* libsightline: what changed between two recordings or profiles, perhaps of different builds. */
#ifndef SIGHTLINE_DIFF_H
#define SIGHTLINE_DIFF_H

#include "sightline.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Process and thread ids, CPUs and addresses do not carry over from one run to another. */
enum sl_diff_key {
	SL_DIFF_COMM,
	SL_DIFF_DSO,
	/* The parts and copies that a compiler made of a function count for it. */
	SL_DIFF_SYMBOL,
	SL_DIFF_SRCLINE,
	/* The functions from the outermost on, with semicolons. Not with SL_DIFF_SRCLINE. */
	SL_DIFF_STACK,
};

enum sl_diff_count {
	SL_DIFF_INSTRUCTIONS,
	SL_DIFF_CYCLES,
	SL_DIFF_CALLS,
	SL_DIFF_TAKEN_BRANCHES,
	SL_DIFF_SAMPLES,
};

struct sl_diff_options {
	size_t size;
	/* What tells rows apart. With none, there is one row. */
	const enum sl_diff_key *keys;
	size_t key_count;
	/* For both sides. */
	const struct sl_filter *filter;
};

struct sl_diff_row {
	/* By enum sl_diff_key: NULL if unknown or not asked for. Where paths differ, the later. */
	const char *const *keys;
	/* By enum sl_diff_count. */
	const uint64_t *before, *after;
};

struct sl_diff {
	/* The largest change of @measure first. Those that did not change are last. */
	const struct sl_diff_row *const *rows;
	size_t row_count;
	/* The sums of all rows. */
	const struct sl_diff_row *total;
	/* The counts that both sides have, each as the bit 1 << enum sl_diff_count. */
	uint32_t counts;
	/* Cycles if both have them; else instructions, or samples. */
	enum sl_diff_count measure;
	/* Of the whole recordings, whatever the filter. */
	const struct sl_ledger *ledger_before, *ledger_after;
};

/* Fails with SL_ERROR_INPUT unless both have trace, or both have samples. */
SL_API struct sl_error *sl_diff_create(struct sl_recording *before, struct sl_recording *after,
				       const struct sl_diff_options *options, struct sl_diff **ret);
SL_API void sl_diff_destroy(struct sl_diff *diff);

#ifdef __cplusplus
}
#endif

#endif
