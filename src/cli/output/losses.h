/* The part of `info` that says who lost trace, where, and what to try next. */
#ifndef CLI_OUTPUT_LOSSES_H
#define CLI_OUTPUT_LOSSES_H

#include <sightline_loss.h>

#include "output/view.h"

void losses_write(struct output_view *view, const struct sl_losses *losses);

#endif
