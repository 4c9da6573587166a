/* A recording's losses and pauses, in their public form. */
#ifndef ANALYSIS_LOSS_LOSSES_H
#define ANALYSIS_LOSS_LOSSES_H

#include "engine/run.h"
#include "sightline_loss.h"
#include "symbols/debug.h"

/* Fills in @ret, which starts as zeros, from @arena. The recording has trace. */
struct sl_error *losses_describe(struct arena *arena, const struct run_options *options,
				 struct debug *debug, struct sl_losses *ret);

#endif
