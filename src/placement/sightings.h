/* What the packets of a dump say with no code to follow: its addresses and its context ids. */
#ifndef PLACEMENT_SIGHTINGS_H
#define PLACEMENT_SIGHTINGS_H

#include "recording/recording.h"

/* Of the kernel's addresses and of others, each; and of context ids. */
#define SIGHTINGS_MAX ((size_t)1 << 16)

/* An A64 address in the trace, and the atoms that followed it the first time. */
struct sighting {
	uint64_t address;
	/* The oldest is bit 0. */
	uint32_t atoms;
	uint8_t atom_count;
	/* A branch led here. */
	bool is_target;
	/* An exception was taken here, and so may have returned here. */
	bool is_interrupted;
	/* The last atom is that of an indirect branch. */
	bool ends_at_branch;
	/* The unit has the return stack on, so an earlier atom may be too. */
	bool hides_returns;
};

/* All zeros is none. */
struct sightings {
	/* By address. */
	VEC(struct sighting) all;
	/* In the order in which they came. */
	VEC(int32_t) tids;
	/* Near where in its file the trace's time first steps back; 0 if it never does. */
	uint64_t step_back_offset;
};

/* Reads all the ETMv4 and ETE trace of @recording. The caller deinitialises @ret even on failure.
 */
struct sl_error *sightings_gather(const struct recording *recording, struct sightings *ret);
void sightings_deinit(struct sightings *sightings);

/* The index of the first at or above @address. */
size_t sightings_from(const struct sightings *sightings, uint64_t address);

#endif
