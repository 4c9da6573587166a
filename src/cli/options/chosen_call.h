/* The value of --call: "FUNCTION#N", or "FUNCTION..OTHER#N". */
#ifndef CLI_OPTIONS_CHOSEN_CALL_H
#define CLI_OPTIONS_CHOSEN_CALL_H

#include "output/out.h"

/* All zeros is none. */
struct chosen_call {
	/* As it was typed. */
	const char *text;
	/* For free(); @until is NULL, or lies within it. */
	char *function;
	const char *until;
	uint64_t number;
};

enum status chosen_call_parse(const char *text, struct chosen_call *ret);
/* Narrows @recording to the call, if there is one, and says so in @notes. */
enum status chosen_call_apply(const struct chosen_call *chosen, struct sl_recording *recording,
			      struct out *notes);

#endif
