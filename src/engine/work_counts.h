/*
 * How much work a question took, for tests: unlike time, it is the same on every machine.
 * Each thread counts for itself, outside its hot loops, and the sums are made at the end.
 */
#ifndef ENGINE_WORK_COUNTS_H
#define ENGINE_WORK_COUNTS_H

#include <stdint.h>

#define WORK_COUNTERS(X)                                                                      \
	/* Bytes of fragments that were read for decoding, as often as they were. */          \
	X(decoded_bytes)                                                                      \
	/* Of those: for evidence on which code ran; for counts that were discarded. */       \
	X(evidence_bytes)                                                                     \
	X(discarded_bytes)                                                                    \
	/* Stretches of trace that the resolution kept in memory. */                          \
	X(spans)                                                                              \
	/* Times that decoding set out over the recording, or over some of it. */             \
	X(passes)                                                                             \
	/* Fragments, or parts of them, that a tally decoded. */                              \
	X(parts)                                                                              \
	/* Cuts between parts, and fragments decoded again for one that failed. */            \
	X(seams)                                                                              \
	X(failed_seams)                                                                       \
	/* Packets that no fast path took, and runs of atoms that had no path. */             \
	X(slow_packets)                                                                       \
	X(path_misses)                                                                        \
	/* The most distinct stacks that a call graph has kept at once. */                    \
	X(stack_nodes)                                                                        \
	/* What the caches had to make, and to ask the space; how often they were emptied. */ \
	X(blocks_made)                                                                        \
	X(scanned_bytes)                                                                      \
	X(paths_made)                                                                         \
	X(space_searches)                                                                     \
	X(cache_resets)                                                                       \
	/* Steps that `irqs` followed block by block. */                                      \
	X(split_steps)                                                                        \
	/* Bytes of fragments that demultiplexers looked at, for any reason. */               \
	X(demuxed_bytes)                                                                      \
	/* The memory in which readers held back what had no time yet, or had to wait. */     \
	X(pending_bytes)

struct work_counts {
#define DECLARE(name) uint64_t name;
	WORK_COUNTERS(DECLARE)
#undef DECLARE
};

/* @sum may be NULL. */
static inline void work_counts_add(struct work_counts *sum, const struct work_counts *counts)
{
	if (!sum)
		return;
#define ADD(name) sum->name += counts->name;
	WORK_COUNTERS(ADD)
#undef ADD
}

#endif
