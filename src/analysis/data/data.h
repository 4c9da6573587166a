/* Which data was touched: the whole analysis. */
#ifndef ANALYSIS_DATA_DATA_H
#define ANALYSIS_DATA_DATA_H

#include "analysis/data/data_rows.h"

/* A result, and what it points into. */
struct data_result {
	struct sl_data data;
	struct namer *namer;
	struct names names;
	struct arena arena;
};

/* Whether the analysis reads the samples, and not the trace. */
bool data_is_sampled(const struct recording *recording);
/* The @options are valid, with no defaults left. @result has its namer, and is otherwise zero. */
struct sl_error *data_analyse(const struct run_options *run, struct debug *debug,
			      const struct sl_data_options *options, struct data_result *result);

#endif
