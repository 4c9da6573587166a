/* Where the instructions and cycles went: a tally, summed by keys. */
#ifndef ANALYSIS_PROFILE_H
#define ANALYSIS_PROFILE_H

#include "engine/run.h"
#include "symbols/debug.h"

/* The mask of enum tally_split that a profile with @options needs. */
unsigned profile_splits(const struct sl_report_options *options);

/* The cycles of the first @done instructions. Differences of these sum to the row's. */
uint64_t row_cycles_until(const struct tally_row *row, uint32_t done);

/* Fills in the rows of @ret, from @arena. The keys in @options are valid. */
struct sl_error *profile_rows(struct arena *arena, struct debug *debug, const struct tally *tally,
			      const struct sl_report_options *options, struct sl_report *ret);
/* Fills in all of @ret from the samples of a recording. */
struct sl_error *profile_samples(struct arena *arena, struct debug *debug,
				 const struct run_options *run,
				 const struct sl_report_options *options, struct sl_report *ret);

/* Steps over those of the @left instructions at @offset that start before @border; at least one. */
uint32_t block_step_to_border(const struct block *block, uint64_t border, uint32_t left,
			      uint64_t *offset);

#endif
