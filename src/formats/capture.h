/* From a file of captured trace to fragments, which are raw bytes or plain aligned frames. */
#ifndef FORMATS_CAPTURE_H
#define FORMATS_CAPTURE_H

#include "recording/recording.h"

enum capture_layout {
	LAYOUT_RAW,
	LAYOUT_FRAMES,
	/* Frames with the syncs of a trace port. */
	LAYOUT_TPIU,
	/* LAYOUT_TPIU, in the blocks of Arm's DSTREAM probe. */
	LAYOUT_DSTREAM,
};

struct capture {
	/* For messages. */
	const char *path;
	/* Not empty, and kept by the recording. */
	struct mapped_file file;
	enum capture_layout layout;
	/* For LAYOUT_FRAMES: where the first whole frame starts. */
	size_t first_frame_offset;
};

/*
 * Adds the fragments of @capture, and gaps for its cut frames. They take their
 * buffer name, origin, cpu, pid and tid from @model, and follow all events so far.
 */
struct sl_error *capture_add(const struct capture *capture, const struct fragment *model,
			     struct recording *recording);

/* Each replaces the file of @capture by a copy, which @recording keeps: one that starts at @offset
 * and goes on from the file's start; and one without a DSTREAM probe's own bytes. */
struct sl_error *capture_rotate(struct capture *capture, size_t offset,
				struct recording *recording);
struct sl_error *capture_strip_dstream(struct capture *capture, struct recording *recording);

/* Adds a sink that knows no trace id yet. NULL when memory runs out. */
struct trace_sink *capture_add_sink(struct recording *recording);

#endif
