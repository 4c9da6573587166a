/* Why a report's rows have no symbol, and how to give them one. */
#ifndef CLI_OUTPUT_UNNAMED_H
#define CLI_OUTPUT_UNNAMED_H

#include "output/view.h"

/* For a text report by symbol. It is silent about a small share, and what a gap explains. */
void unnamed_write_advice(struct output_view *view, const struct sl_report *report, bool has_dsos);

#endif
