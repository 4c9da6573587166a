/*
 * The steps that legs through open sites came to (decode/site_choice.h). A few hundred legs come
 * again and again, and each depends only on its trace and the kernel's code. One is kept if it
 * has no gap and ends at an indirect branch, whose target the trace gave.
 */
#ifndef DECODE_KNOWN_LEGS_H
#define DECODE_KNOWN_LEGS_H

#include "decode/tape.h"
#include "space/space.h"

#define KNOWN_LEG_MAX_ATOMS 62
#define KNOWN_LEG_HINTS 1024

struct leg_key {
	uint64_t places, atoms;
};

/* Part of a block cache, whose indexes its steps have. All zeros is an empty one. */
struct known_legs {
	struct map first_step;
	/* A step with no path ends each leg. */
	VEC(struct step) steps;
	/* By a hash: the keys of the path cache at which a leg that is known has begun. */
	uint32_t hints[KNOWN_LEG_HINTS];
};

/* @atoms are the bits below the highest set one. */
static inline struct leg_key leg_key_of(const struct view *view, unsigned rules, uint64_t start,
					uint64_t atoms, uint64_t end)
{
	uint64_t code =
		hash_pair((uint64_t)view->kernel.first << 32 | view->kernel.last,
			  (uint64_t)view->whole_events.first << 32 | view->whole_events.last);

	return (struct leg_key){ hash_pair(hash_pair(code + rules, start), end), atoms };
}

/* The fast path's legs, which start before their site and may be one step, are kept apart. */
static inline struct leg_key leg_key_for_path(struct leg_key key)
{
	return (struct leg_key){ ~key.places, key.atoms };
}

/* NULL if it is not known. The steps last until the next leg is added. */
const struct step *known_legs_find(const struct known_legs *legs, struct leg_key key,
				   size_t *count_ret);
/* False when memory runs out. */
bool known_legs_add(struct known_legs *legs, struct leg_key key, const struct step *steps,
		    size_t count);
size_t known_legs_size_bytes(const struct known_legs *legs);
void known_legs_deinit(struct known_legs *legs);

#endif
