/* The last calls and source lines before a position. */
#ifndef ANALYSIS_CRASH_LAST_STEPS_H
#define ANALYSIS_CRASH_LAST_STEPS_H

#include "analysis/crash/sites.h"
#include "analysis/crash/trail.h"

struct steps_request {
	size_t length;
	bool is_of_kernel;
	/* The frame of the user's own code. Calls that libraries make within theirs are left out.
	 */
	const struct sl_site *own;
	/* Where the last range led; and whether an instruction began there. */
	struct sl_point next;
	bool has_begun;
};

/* Goes back along @trail from where it is, and fills in the calls and the lines of @ret. */
struct sl_error *last_steps_find(const struct namer *namer, struct trail *trail,
				 const struct steps_request *request, struct sl_crash *ret);

#endif
