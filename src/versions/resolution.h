/*
 * Version resolution: which code ran, where one address held several within a fragment.
 *
 * Record order places each change to an address space inside a fragment, but not at a point of its
 * trace. An address that held two things in that time is contested: the decoder cannot follow it,
 * and writes an ambiguous gap. The resolution turns such a fragment's other trace into a version
 * map, which tells the decoder at which packet to narrow its view. The decoder knows nothing else
 * of it.
 *
 * Nothing is resolved in advance. A fragment is decoded without a version map, and all that comes
 * before its first ambiguous gap is final, since a version map only chooses between rivals. If
 * there is such a gap, its chunk is dropped, the version map is made, and the fragment is decoded
 * again up to that chunk, unseen. So a reader notices nothing, and contested code that never runs
 * is free.
 *
 * The version map comes from the first of two rounds that leaves no choice:
 *
 * 1. The fragment alone. It is cut into spans (collect.c), each with the range of events
 *    that may have happened while it ran. Timestamps and record order narrow the ranges, and as
 *    time only moves forward, each span passes its bounds to its neighbours (order.c).
 *    Where the rivals are captured bytes, as when a JIT patches its code, each visit is then
 *    tried against them (trial.c).
 *
 * 2. Its group: the fragments of its process if each thread has a buffer, and else all. The
 *    system calls and cache flushes of each thread (code.c) are paired with the recorded
 *    loads (pair.c), which takes all of a thread's trace around those loads. Each visit
 *    that is still contested is then tried. This round settles the whole group, and decodes its
 *    fragments side by side (scout.c).
 *
 * rounds.c holds both. A fragment that round 1 settles keeps that version map even if round 2 is
 * held for another. So a version map depends on the recording alone: not on threads, nor on which
 * question came first.
 */
#ifndef VERSIONS_RESOLUTION_H
#define VERSIONS_RESOLUTION_H

#include "engine/run.h"

struct worker;

/* What is known of a recording's version maps so far. NULL when memory runs out. */
struct evidence *evidence_create(void);
void evidence_destroy(struct evidence *evidence);

/* Due before the calls below, which several threads may then make at once. Decodes nothing. */
struct sl_error *resolution_prepare(const struct run_options *options);

/* A fragment's version map, which lasts as long as the evidence; NULL if it may yet need one. */
const struct version_map *resolution_version_map(const struct run_options *options,
						 uint32_t fragment);
/* Whether a fragment has a version map with entries, or the records suggest that it will. */
bool resolution_is_likely(const struct run_options *options, uint32_t fragment);
/* Whether the last chunk shows that its fragment needs a version map. */
bool resolution_is_due(const struct worker *worker);

/* One thread's means to gather evidence, made when first needed. May be NULL. */
struct scout;
void scout_destroy(struct scout *scout);

/*
 * As worker_advance(), for work that is a whole fragment. @options are the worker's, and its alone.
 * Their version map is what resolution_version_map() gave when the work began, and is set here if
 * need be.
 */
struct sl_error *resolution_advance(struct worker *worker, struct run_options *options,
				    struct scout **scout);

#endif
