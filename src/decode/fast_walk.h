/*
 * What a decoder's fast paths share: a walker's state boiled down to one word,
 * the lookup of a path, and what to do when that misses. It is for A64 only.
 *
 * The word is a position. It is the next instruction's address; or else
 *   - it is odd, and the trace has to give the next address: after a taken indirect
 *     branch, or in missing code, where it is the gap's address plus POSITION_IN_GAP;
 *   - it is POSITION_ASK, which only the walker can go on from.
 * The walker is out of date from fast_walk_begin() to fast_walk_settle().
 */
#ifndef DECODE_FAST_WALK_H
#define DECODE_FAST_WALK_H

#include "decode/shared_blocks.h"
#include "decode/walker.h"

#define POSITION_INDIRECT 1
#define POSITION_ASK 2
#define POSITION_IN_GAP 3
#define POSITION_KIND(position) ((position)&3)

/* Atoms are the bits below the highest set one, oldest in bit 0. */
#define NO_ATOMS 1
#define FAST_WALK_MAX_ATOMS 62

/* What a loop keeps in registers. */
struct fast_state {
	struct step *out;
	uint64_t position;
	struct path_table table;
	const uint32_t *mapping_stamps;
	/* That of the kernel or of the process. Code of the other one only ever misses. */
	uint32_t stamp;
};

struct fast_walk {
	struct walker *walker;
	/* Up to date whenever a function that is not inline is called. */
	struct fast_state state;
	/* How many steps the tape had at the start, and when an address was last given. */
	size_t first_step, given_at;
	/* So many steps can always be added without a check. */
	size_t spare_steps;
	/* While it is not 0: the address that follows the atoms at hand, which may be a known leg.
	 */
	uint64_t leg_end;
};

/* False when memory runs out. */
bool fast_walk_begin(struct fast_walk *walk, struct walker *walker, size_t spare_steps);
void fast_walk_settle(struct fast_walk *walk);

/*
 * Follows @atoms from the position, with a step for each block, up to a taken indirect
 * branch. Returns those that are left; or 0, with nothing done, if the walker is needed.
 */
uint64_t fast_walk_links(struct fast_walk *walk, uint64_t atoms);
/*
 * Follows all of @atoms, which the address @end comes after, if they lead through an open site by
 * a leg that is known. Otherwise it does nothing, and returns false.
 */
bool fast_walk_known_leg(struct fast_walk *walk, uint64_t atoms, uint64_t end);
/* Gives the cache a path for the steps from @first on, which @entry describes. */
void fast_walk_admit(struct fast_walk *walk, size_t first, const struct path_entry *missed);
/* The position after a step that fast_walk_links() has written, and that is no skip. */
uint64_t fast_walk_position_after(const struct block_cache *cache, struct step step);

static inline unsigned atoms_count(uint64_t atoms)
{
	return 63U - (unsigned)__builtin_clzll(atoms);
}

/* The oldest @most of @atoms, or all if there are fewer. */
static ALWAYS_INLINE uint64_t atoms_oldest(uint64_t atoms, unsigned most)
{
	uint64_t end = 1ULL << most;

	return MIN(atoms, (atoms & (end - 1)) | end);
}

static ALWAYS_INLINE uint64_t atoms_join(uint64_t older, uint64_t newer)
{
	return older + ((newer - NO_ATOMS) << atoms_count(older));
}

static ALWAYS_INLINE size_t fast_walk_steps(const struct fast_walk *walk,
					    const struct fast_state *state)
{
	return (size_t)(state->out - walk->walker->tape.steps.items);
}

/* Notes that the cache has no live path for @key at @from. Returns whether it wants one. */
static ALWAYS_INLINE bool fast_walk_wants(struct fast_walk *walk, uint64_t from, uint64_t key)
{
	struct block_cache *cache = walk->walker->cache;

	return path_table_find(walk->state.table, from, key)->key ||
	       path_cache_admits(&cache->path_cache, from, key) ||
	       (cache->shared && shared_blocks_is_hot(cache->shared, path_hash(from, key)));
}

/* Goes back to when the tape had so many @steps. */
static inline void fast_walk_undo(struct fast_walk *walk, size_t steps, uint64_t position)
{
	walk->state.out = walk->walker->tape.steps.items + steps;
	walk->state.position = position;
}

/* Whether an address may come now, with no more effect than the move. */
static ALWAYS_INLINE bool fast_state_accepts(const struct fast_state *state, uint64_t address)
{
	return likely(state->position & 1) || state->position == address;
}

/* Moves to an address that the state accepts. */
static ALWAYS_INLINE void fast_walk_give(struct fast_walk *walk, struct fast_state *state,
					 uint64_t address)
{
	state->position = address;
	walk->given_at = fast_walk_steps(walk, state);
}

/* Takes the path of an entry that was found at @from, if it is live. */
static ALWAYS_INLINE bool fast_state_take_entry(struct fast_state *state,
						const struct path_entry *entry, uint64_t from)
{
	if (unlikely(state->mapping_stamps[entry->step.mapping] != state->stamp))
		return false;
	memcpy(state->out++, &entry->step, sizeof(struct step));
	state->position = from + (uint64_t)(int64_t)entry->next_delta;
	return true;
}

/* Takes the path that the cache has for @key at @from, if it has one. */
static ALWAYS_INLINE bool fast_state_take(struct fast_state *state, uint64_t from, uint64_t key)
{
	return fast_state_take_entry(state, path_table_find(state->table, from, key), from);
}

#endif
