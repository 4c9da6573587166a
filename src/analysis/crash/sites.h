/* Names and source lines for the instructions of a crash, in their public form. */
#ifndef ANALYSIS_CRASH_SITES_H
#define ANALYSIS_CRASH_SITES_H

#include "analysis/crash/watch.h"
#include "api/recording.h"
#include "sightline_crash.h"

struct namer {
	struct sl_recording *handle;
	const struct watch *watch;
	/* That of the result. */
	struct arena *arena;
};

/* @text may be NULL. False when memory runs out. */
bool namer_copy(const struct namer *namer, const char *text, const char **ret);

/* The site of an event's point. Inlined code has the name of the function that it is in. */
struct sl_error *site_of_point(const struct namer *namer, struct sl_point point,
			       const struct sl_site **ret);
/* A list of sites, with one for each inlined function too. */
struct sl_error *sites_of_stack(const struct namer *namer, struct scene scene,
				const struct kept_stack *stack, const struct sl_site *const **ret,
				size_t *count_ret);

#endif
