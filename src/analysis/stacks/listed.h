/* The functions whose calls are listed one by one. */
#ifndef ANALYSIS_STACKS_LISTED_H
#define ANALYSIS_STACKS_LISTED_H

#include "analysis/stacks/segments.h"

struct listed_name {
	/* On the symbol alone. */
	struct sl_filter *filter;
	/* Otherwise "f.part.0" is left out: f calls it, so that one call would count twice. */
	bool takes_parts;
};

/* One thread's memory of which functions have the name. Zero all but the first two. */
struct listed_functions {
	const struct listed_name *name;
	struct functions *functions;
	/* Beside the functions: 0 until it is known, then 1 plus the answer. */
	VEC(uint8_t) answers;
};

/* The caller destroys the filter of @ret even on failure. */
struct sl_error *listed_name_init(const char *text, struct listed_name *ret);
bool listed_functions_ask(struct listed_functions *listed, uint32_t function);

static inline bool is_listed(struct listed_functions *listed, uint32_t function)
{
	if (likely(function < listed->answers.count && listed->answers.items[function]))
		return listed->answers.items[function] > 1;
	return listed->name && listed_functions_ask(listed, function);
}

#endif
