/* Source and disassembly, with the counts of a tally. */
#ifndef ANALYSIS_FLAT_ANNOTATE_H
#define ANALYSIS_FLAT_ANNOTATE_H

#include "engine/run.h"
#include "sightline_annotate.h"
#include "symbols/debug.h"

/*
 * Fills in the functions of @ret, from @arena. @tally is split as the filter needs
 * (profile_splits()), and the span of time in @options is the caller's to apply.
 */
struct sl_error *annotate_functions(struct arena *arena, struct code_store *store,
				    struct debug *debug, const struct tally *tally,
				    const struct sl_annotate_options *options,
				    struct sl_annotation *ret);

#endif
