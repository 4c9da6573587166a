/*
 * Cutting one source's stream between workers.
 *
 * The worker after a cut has no state to start from, so it warms up from the
 * first synchronisation point after the cut to the second, and throws that part
 * of its tape away. The worker before the cut runs on to the same place. There
 * both note a digest of their state; if the digests and the positions are equal,
 * the two tapes together are exactly the tape of one worker. With cycle counts
 * the change-over waits for the end of the window, so that no window is split.
 */
#ifndef ENGINE_SEAM_H
#define ENGINE_SEAM_H

#include "decode/tape.h"

struct seam {
	/* Where the cut lies in the worker's own count of the source's bytes. */
	uint64_t cut_position;
	uint64_t sync_position, digest;
	unsigned syncs;
	/* There is such a cut; the change-over has come; it did not come where it should. */
	bool exists, reached, missed;
};

/* Returns whether the change-over is just after @mark. */
bool seam_passes(struct seam *seam, const struct mark *mark, bool counts_cycles);

/* Lets through the part of a tape between two seams. All zeros lets everything through. */
struct gate {
	struct seam entry, exit;
	bool counts_cycles;
	/* The last context before the entry. */
	struct mark context;
};

/* Trims @tape in place. */
void gate_trim(struct gate *gate, struct tape *tape);

/* Whether nothing that follows can pass. */
static inline bool gate_is_shut(const struct gate *gate)
{
	/* With no sync between its cuts, a worker's entry and exit are the same place. */
	return gate->exit.reached ||
	       (gate->exit.exists && gate->entry.exists && !gate->entry.syncs);
}

/* What a worker saw of one source in one part of a fragment. */
struct seam_report {
	uint32_t source;
	struct seam entry, exit;
};

/* How far the parts so far cover one source's stream. All zeros is not at all. */
struct seam_chain {
	struct seam exit;
	/* Where the part with that exit starts in the source's bytes, and where the next does. */
	uint64_t exit_base, base;
	bool is_begun;
};

/* Whether the next part carries on exactly where the chain ends. */
bool seam_chain_fits(const struct seam_chain *chain, const struct seam_report *report);
void seam_chain_extend(struct seam_chain *chain, const struct seam_report *report);
/* The entry at which a decoder that starts with the first part takes over from the chain. */
struct seam seam_chain_entry(const struct seam_chain *chain);

#endif
