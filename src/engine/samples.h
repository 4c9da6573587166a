/* Going through a recording's samples, each with who ran and what was mapped at its moment. */
#ifndef ENGINE_SAMPLES_H
#define ENGINE_SAMPLES_H

#include "space/space.h"

struct placed_sample {
	struct sample sample;
	/* Never NULL. It is the leader, or the unknown thread, if no event names the sample's tid.
	 */
	const struct thread *thread;
	/* For space_find(). */
	struct view view;
};

struct sample_walk {
	const struct recording *recording;
	const struct space *space;
	/* In the order of time, which takes an index of them all, and not that of the file. */
	bool in_order;
	/* @sample lasts until it returns. It may set @stop. */
	struct sl_error *(*visit)(void *context, const struct placed_sample *sample);
	void *context;
	bool stop;

	/* Results: the samples visited, and those that could not be read. */
	uint64_t visited, damaged;
};

struct sl_error *samples_walk(struct sample_walk *walk);

#endif
