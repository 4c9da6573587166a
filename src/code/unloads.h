/*
 * perf records neither that a module was unloaded nor what was loaded in its place. The survey of
 * sites (code/sites.h) sees the first in the trace: the module's exit function runs, and then
 * free_module(). From there on, nothing is known of the module's addresses.
 */
#ifndef CODE_UNLOADS_H
#define CODE_UNLOADS_H

#include "code/code.h"

struct trace_point {
	const struct fragment *fragment;
	const struct trace_source *source;
	uint64_t position;
};

struct unload_sighting {
	struct trace_point point;
	/* The module whose exit function was called, or the image for a call of free_module(). */
	struct code *code;
};

/* Of a module. */
struct unload_facts {
	/* 0 if it has no exit function, or its place is not known. */
	uint64_t exit_address;
	/* It has a function to start it and none to end it. */
	bool is_permanent;
	/* It may be gone from any of these on. */
	VEC(struct trace_point) ends;
};

/* Thread-safe. False when memory runs out. */
bool unloads_note(struct unload_sighting sighting);
/* After the survey, with the store's lock. False when memory runs out. */
bool unloads_settle(struct code_store *store);

/* Whether the module was surely still there at @point. */
bool unloads_precede(const struct unload_facts *facts, struct trace_point point);
/* Whether that depends on the position of @point. */
bool unloads_split_stream(const struct unload_facts *facts, struct trace_point point);

#endif
