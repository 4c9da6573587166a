/*
 * Cache lines that CPUs take from each other. A first pass over the accesses finds the lines that
 * may be such, which are few, and a second collects who touched what in them, and when.
 *
 * A transfer is two accesses to a line, one straight after the other and close in time, by rivals
 * of which at least one writes. An offset is truly shared if its own accesses have many. A transfer
 * between two such offsets, or within one, is true sharing; any other is false.
 */
#ifndef ANALYSIS_DATA_SHARING_H
#define ANALYSIS_DATA_SHARING_H

#include "analysis/data/accesses.h"

/* One sharer's accesses of one direction that are counted in one row and one place. */
struct shared_access {
	/* Indexes; that of the place may be MAP_NONE. */
	uint32_t sharer, row, place;
	/* A mask of enum access_direction. */
	uint8_t direction;
	uint64_t count;
	/* Once settled: they are writes to a line that is falsely shared. */
	bool are_shared_writes;
};

/* Set @line_bytes, and zero the rest. */
struct sharing {
	uint64_t line_bytes;
	VEC(struct touched_line) lines;
	struct map line_index;
	bool has_suspect;
	VEC(struct sharer) sharers;
	struct map sharer_index;
	VEC(struct shared_access) accesses;
	struct map access_index;
	/* The samples of the lines that are suspect. */
	VEC(struct touch) touches;
	/* Some of them have no time, so all are taken to be spread evenly over the same span. */
	bool lacks_time;
};

void sharing_deinit(struct sharing *sharing);

/* Those that return bool give false when memory runs out, but for sharing_is_suspect(). */

/* For the first pass: a sample's access that has an address and a direction. */
bool sharing_note(struct sharing *sharing, const struct counted_access *access);
bool sharing_is_suspect(const struct sharing *sharing, const struct placed_sample *placed,
			uint64_t address);
/* For the second: an index into @accesses, to be given to sharing_count() with each sample. */
bool sharing_find_access(struct sharing *sharing, const struct counted_access *access, uint32_t row,
			 struct names *names, uint32_t *ret);
bool sharing_count(struct sharing *sharing, uint32_t index, const struct sample *sample);
/* Once all are counted. @total is that of all the rows. */
void sharing_settle(struct sharing *sharing, const struct sl_data_counts *total);
/* Fills in both lists of @ret: of all shared lines, or of those that hold a @type. */
bool sharing_publish(struct sharing *sharing, const char *type, struct arena *arena,
		     struct sl_data *ret);

#endif
