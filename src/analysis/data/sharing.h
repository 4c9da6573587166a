/*
 * Cache lines that several CPUs write at different offsets. A first pass over the
 * writes finds lines that may be such, which are few, and a second collects who wrote what in them.
 */
#ifndef ANALYSIS_DATA_SHARING_H
#define ANALYSIS_DATA_SHARING_H

#include "analysis/data/accesses.h"

/* A writer's writes that are counted in one row and one place. */
struct shared_write {
	/* Indexes; that of the place may be MAP_NONE. */
	uint32_t writer, row, place;
	uint64_t count;
};

/* Set @line_bytes, and zero the rest. */
struct sharing {
	uint64_t line_bytes;
	VEC(struct written_line) lines;
	struct map line_index;
	bool has_suspect;
	VEC(struct line_writer) writers;
	struct map writer_index;
	VEC(struct shared_write) writes;
	struct map write_index;
};

void sharing_deinit(struct sharing *sharing);

/* Those that take an access take a sample's write to an address, and fail when memory runs out. */
bool sharing_note(struct sharing *sharing, const struct counted_access *access);
bool sharing_is_suspect(const struct sharing *sharing, const struct placed_sample *placed,
			uint64_t address);
/* Gives an index into @writes, whose count is the caller's to raise. */
bool sharing_find_write(struct sharing *sharing, const struct counted_access *access, uint32_t row,
			struct names *names, uint32_t *ret);
/*
 * Once all are counted: zeroes the counts of those in lines that were hardly fought
 * for, among @all_writes. False when memory runs out.
 */
bool sharing_settle(struct sharing *sharing, uint64_t all_writes);
/* Fills in the writers of @ret: of all shared lines, or of those that hold a @type. */
struct sl_error *sharing_publish(struct sharing *sharing, const char *type, struct arena *arena,
				 struct sl_data *ret);

#endif
