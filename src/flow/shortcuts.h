/*
 * The two tables that a decoder's inner loop reads: from a branch target to its
 * block, and from a block and a few packets of atoms to the path that they take.
 * Both are open-addressed and kept sparse, so the first probe nearly always hits.
 */
#ifndef FLOW_SHORTCUTS_H
#define FLOW_SHORTCUTS_H

#include "base/util.h"

struct target_slot {
	uint64_t address;
	/* An A64 block. It is right only while its place holds for the current view. */
	uint32_t block;
	/* 0 in an empty slot. */
	uint32_t place;
};

struct stride_slot {
	/* The block in the low half, 0 in an empty slot; in the high half, the decoder's name for
	 * the atoms. */
	uint64_t key;
	/* 0 if the atoms have to be followed one by one. */
	uint32_t path;
	/* The block that the path leads to; 0 if it ends in a taken indirect branch. */
	uint32_t next;
};

struct shortcut_table {
	/* Of either kind: both are 16 bytes that start with their key. */
	void *slots;
	/* 64 minus the log2 of the number of home slots. */
	unsigned shift;
	size_t count;
};

struct shortcuts {
	struct shortcut_table targets, strides;
};

bool shortcuts_init(struct shortcuts *shortcuts);
void shortcuts_deinit(struct shortcuts *shortcuts);
size_t shortcuts_size_bytes(const struct shortcuts *shortcuts);

/* Adds or replaces. False when memory runs out. */
bool shortcuts_put_target(struct shortcuts *shortcuts, struct target_slot target);
bool shortcuts_put_stride(struct shortcuts *shortcuts, struct stride_slot stride);

static inline size_t shortcut_home(uint64_t key, unsigned shift)
{
	return (key * 0x9e3779b97f4a7c15ULL) >> shift;
}

static inline uint64_t stride_key(uint32_t block, uint32_t atoms_name)
{
	return (uint64_t)atoms_name << 32 | block;
}

/* These give the slot with the key, or an empty one. Probes never wrap: the table has a spare end.
 */
static inline const struct target_slot *shortcuts_target(const struct shortcut_table *targets,
							 uint64_t address)
{
	const struct target_slot *slot = targets->slots;

	slot += shortcut_home(address, targets->shift);
	while (unlikely(slot->address != address) && slot->address)
		slot++;
	return slot;
}

static inline const struct stride_slot *shortcuts_stride(const struct shortcut_table *strides,
							 uint64_t key)
{
	const struct stride_slot *slot = strides->slots;

	slot += shortcut_home(key, strides->shift);
	while (unlikely(slot->key != key) && slot->key)
		slot++;
	return slot;
}

#endif
