/* A tally of only what ran at chosen times. */
#ifndef ANALYSIS_TIME_FILTER_H
#define ANALYSIS_TIME_FILTER_H

#include "analysis/span.h"

/* As run_tally(), but only of the blocks that began within @spans. See span_reader_ledger(). */
struct sl_error *tally_spans(const struct run_options *run, unsigned splits, struct spans *spans,
			     struct tally *ret);

#endif
