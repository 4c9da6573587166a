/*
 * The table that a decoder's fast loop reads: from a starting point and the next
 * few packets of atoms to the path that they take. It is open-addressed and kept
 * sparse, so the first probe nearly always hits.
 */
#ifndef FLOW_STRIDES_H
#define FLOW_STRIDES_H

#include "tape/tape.h"

#define STRIDE_MAX_CALL ((1U << 27) - 1)

struct stride {
	/* An A64 address, or stride_from_block(). */
	uint64_t from;
	/* The decoder's name for the atoms; 0 in an empty slot. */
	uint64_t atoms;
	/*
	 * Its path is 0 if the atoms have to be followed one by one. From an address,
	 * the stride is right only while the step's place holds for the current view.
	 */
	struct step step;
	/* The block that the path leads to; 0 if it ends in a taken indirect branch. */
	uint32_t next;
	/* Only with the return stack on: the block of the path's call, or 0, and its length. */
	uint32_t call : 27, calls_indirectly : 1, atom_count : 4;
} __attribute__((aligned(32)));

struct strides {
	struct stride *slots;
	/* 64 minus the log2 of the number of slots that can be a key's home. */
	unsigned shift;
	size_t count;
};

/* These return false when memory runs out. */
bool strides_init(struct strides *strides);
/* Adds or replaces. */
bool strides_put(struct strides *strides, const struct stride *stride);

void strides_deinit(struct strides *strides);
size_t strides_size_bytes(const struct strides *strides);

/* Odd, which no A64 address is. */
static inline uint64_t stride_from_block(uint32_t block)
{
	return (uint64_t)block << 1 | 1;
}

/*
 * An entry that is found away from its home changes places with the one there, so the
 * hot ones are found at once. The other stays reachable, as no slot between is empty.
 */
static ALWAYS_INLINE struct stride *strides_probe(struct stride *home, uint64_t from,
						  uint64_t atoms)
{
	struct stride *slot = home, found;

	while (slot->atoms && (slot->atoms != atoms || slot->from != from))
		slot++;
	if (!slot->atoms)
		return slot;
	found = *slot;
	*slot = *home;
	*home = found;
	return home;
}

/* The slot with this key, or an empty one. It may move other entries. */
static ALWAYS_INLINE struct stride *strides_find(const struct strides *strides, uint64_t from,
						 uint64_t atoms)
{
	struct stride *home =
		strides->slots +
		((from * 0x9e3779b97f4a7c15ULL + atoms * 0xd6e8feb86659fd93ULL) >> strides->shift);

	return likely(home->atoms == atoms && home->from == from) ?
		       home :
		       strides_probe(home, from, atoms);
}

#endif
