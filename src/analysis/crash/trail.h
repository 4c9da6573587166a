/* The events of one thread, or of one CPU, one at a time and in either direction. */
#ifndef ANALYSIS_CRASH_TRAIL_H
#define ANALYSIS_CRASH_TRAIL_H

#include "analysis/crash/watch.h"
#include "api/recording.h"

/* All zeros may be deinitialised. After an error it gives no more events. */
struct trail {
	struct sl_recording *handle;
	struct scene scene;
	struct sl_filter *filter;
	struct sl_cursor *cursor;
	/* Beside the fragments: whether the thread ran there. */
	VEC(bool) visited;
	const struct sl_batch *batch;
	size_t next;
	bool backwards;
	struct sl_error *error;
};

/* With no thread in @scene, it is of all that the source ran. */
void trail_init(struct trail *trail, struct sl_recording *handle, const struct watch *watch,
		struct scene scene);
/* Hands over its error, if it has one. */
struct sl_error *trail_deinit(struct trail *trail);

void trail_seek(struct trail *trail, struct sl_position position, bool backwards);
/* To go back from a point that is not before the end of the scene's fragment. */
void trail_seek_fragment_end(struct trail *trail);
/* Makes it end once it has gone through @size_bytes more of trace, whoever's that is. */
void trail_limit(struct trail *trail, uint64_t size_bytes);
/* NULL at the end. The event lasts until the next call. */
const struct sl_event *trail_next(struct trail *trail);
/* Of the event that was given last. */
struct sl_position trail_tell(struct trail *trail);

#endif
