/*
 * Finds out from trace which versions the kernel's sites have had, with all of them open. Walkers
 * that take part follow no code. Their legs are searched instead, and each only once, since the
 * same ones come again and again.
 */
#ifndef DECODE_SITE_SURVEY_H
#define DECODE_SITE_SURVEY_H

#include "decode/walker.h"

/* One thread's. NULL when memory runs out. */
struct site_survey *site_survey_create(const struct space *space);
void site_survey_destroy(struct site_survey *survey);

/* For a new walker of the native decoder, which may not outlast @survey. False without memory. */
bool site_survey_enlist(struct site_survey *survey, struct walker *walker);

#define SURVEY_RECENT_BITS 16

/* For a decoder that leaves out the legs that it has given lately. */
struct recent_legs {
	/* The low half of a leg's hash, by its highest bits. */
	uint32_t hashes[1 << SURVEY_RECENT_BITS];
	/* Set at the end of a leg that counts each time. */
	bool is_wanted_again;
};

struct recent_legs *site_survey_recent(const struct walker *walker);
/* Whether it needs the next address, as that may tell rivals apart. */
bool site_survey_awaits_return(const struct walker *walker);
/* Gives it that address, where the leg that ends there is left out. */
void site_survey_pass(struct walker *walker, uint64_t address);
/* Drops the leg at hand, which is known or empty, and begins one at @address. */
void site_survey_skip_to(struct walker *walker, uint64_t address);

#endif
