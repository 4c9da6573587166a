/*
 * A tally from sampled branches, whose counts are in proportion to what ran.
 *
 * In a branch stack (BRBE, LBR, or what perf makes of a trace), the code from one entry's target
 * up to the next entry's branch ran straight through.
 *
 * Arm SPE samples branches one by one, taken or not. The code that leads up to a branch ran as
 * often as it did; above a label, less often by the jumps that went there.
 */
#ifndef ANALYSIS_FLAT_SAMPLED_BRANCHES_H
#define ANALYSIS_FLAT_SAMPLED_BRANCHES_H

#include "analysis/sampling.h"

/* Of the sampled branches: those that were counted, and those that contradict the code. */
struct branch_fit {
	uint64_t counted, misfits;
};

/*
 * As run_tally() with TALLY_JUMPS, but @sampling gets the ledger. The caller deinitialises that
 * and @ret even on failure. An x86 instruction's length is not known, so each byte counts as one.
 */
struct sl_error *tally_sampled_branches(const struct run_options *run, unsigned splits,
					struct sampling *sampling, struct branch_fit *fit_ret,
					struct tally *ret);

#endif
