/*
 * Cache lines that several CPUs write at different offsets. A first pass over the
 * writes finds the lines, which are few, and a second collects who wrote what in them.
 */
#ifndef ANALYSIS_SHARING_H
#define ANALYSIS_SHARING_H

#include "analysis/touches.h"

/* Set @line_bytes, and zero the rest. */
struct sharing {
	uint64_t line_bytes;
	VEC(struct written_line) lines;
	struct map line_index;
	bool has_shared_line;
	VEC(struct line_writer) writers;
	struct map writer_index;
};

void sharing_deinit(struct sharing *sharing);

/* Those that take a touch take a sample's write to an address, and fail when memory runs out. */
bool sharing_note(struct sharing *sharing, const struct touch *touch);
bool sharing_is_shared(const struct sharing *sharing, const struct placed_sample *placed,
		       uint64_t address);
bool sharing_add_writer(struct sharing *sharing, const struct touch *touch, struct names *names);
/* Fills in the writers of @ret: of all shared lines, or of those that hold a @type. */
struct sl_error *sharing_publish(struct sharing *sharing, const char *type, struct arena *arena,
				 struct sl_data *ret);

#endif
