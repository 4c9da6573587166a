/*
 * Where a file's code stood, going by the addresses in the trace.
 *
 * A branch that the trace gives an address for lands after a call, or where nothing falls through
 * to. From there the atoms lead to the next such branch. Code at the wrong address seldom does
 * either, so each address is evidence for or against a place, which is summed in bits: n bits come
 * by chance about once in 2^n places. Patched code only weakens the evidence.
 */
#ifndef PLACEMENT_FIT_H
#define PLACEMENT_FIT_H

#include "code/elf.h"
#include "placement/sightings.h"

/* How many bits one place or file needs over another, to be preferred. */
#define FIT_LEAD_BITS 8

/* A64 code that was moved as a whole, by a slide. */
struct movable {
	/* In the order of their addresses, which are those before the slide. */
	const struct extent *text;
	size_t text_count;
	/* Of the slide: a power of two. */
	uint64_t alignment_bytes;
	/* Where an exception is known to have been taken, before the slide. */
	bool has_fault;
	uint64_t fault_address;
};

struct fit {
	uint64_t slide;
	int bits;
	/* Of the next best slide. */
	int rival_bits;
	/* How many slides were tried. */
	uint64_t tries;
};

/* Positive if the trace speaks for @slide, and 0 if it has no address there. */
int fit_weigh(const struct movable *code, const struct sightings *sightings, uint64_t slide);
/* The best slide that puts the code under an address from @start up to @last. */
struct fit fit_search(const struct movable *code, const struct sightings *sightings, uint64_t start,
		      uint64_t last);
/* Whether chance cannot explain @fit as the best of so many @tries, and it has no rival. */
bool fit_is_sure(struct fit fit, uint64_t tries);

#endif
