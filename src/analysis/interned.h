/*
 * The contexts and locations that events point to. Each is named and put to the
 * filter once, however many events have it.
 */
#ifndef ANALYSIS_INTERNED_H
#define ANALYSIS_INTERNED_H

#include <pthread.h>

#include "decode/tape.h"
#include "symbols/debug.h"

/* Zero all but @debug and @filter. */
struct interned {
	struct debug *debug;
	const struct sl_filter *filter;
	/* Set while several threads use it. It guards @debug too. */
	pthread_mutex_t *lock;
	VEC(const struct interned_context *) contexts;
	VEC(const struct interned_location *) locations;
	struct map context_index, location_index;
	struct arena arena;
};

struct interned_context {
	struct sl_context context;
	const struct trace_source *source;
	/* May be NULL. */
	const struct thread *thread;
	bool passes;
};

struct interned_location {
	struct sl_location location;
	/* As in struct symbol. */
	const char *distinct;
	/* NULL if nothing is known to be there. */
	struct code *code;
	uint64_t offset;
	bool passes;
	/* Whether we have the instruction that stands there. */
	bool has_bytes;
};

void interned_deinit(struct interned *interned);

static inline void interned_lock(const struct interned *interned)
{
	if (interned->lock)
		pthread_mutex_lock(interned->lock);
}

static inline void interned_unlock(const struct interned *interned)
{
	if (interned->lock)
		pthread_mutex_unlock(interned->lock);
}

/* @source is NULL for trace that has no known trace unit. */
struct sl_error *intern_context(struct interned *interned, const struct trace_source *source,
				const struct context *context, const struct sl_context **ret);
/* @code is NULL for an address at which nothing is known to be. */
struct sl_error *intern_location(struct interned *interned, struct code *code, uint64_t offset,
				 const struct sl_location **ret);

static inline bool context_passes(const struct sl_context *context)
{
	return ((const struct interned_context *)context)->passes;
}

static inline const struct trace_source *context_source(const struct sl_context *context)
{
	return ((const struct interned_context *)context)->source;
}

static inline const struct thread *context_thread(const struct sl_context *context)
{
	return ((const struct interned_context *)context)->thread;
}

static inline bool location_passes(const struct sl_location *location)
{
	return location && ((const struct interned_location *)location)->passes;
}

static inline const char *location_distinct_name(const struct sl_location *location)
{
	return ((const struct interned_location *)location)->distinct;
}

static inline bool location_has_bytes(const struct sl_location *location)
{
	return location && ((const struct interned_location *)location)->has_bytes;
}

#endif
