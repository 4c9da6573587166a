/* What a result is made of, and what is missing from it. All zeros is an empty ledger. */
#ifndef ENGINE_LEDGER_H
#define ENGINE_LEDGER_H

#include "decode/tape.h"
#include "space/space.h"

#define LEDGER_ADDRESSES 8

/* All gaps with one reason in one code. */
struct ledger_gap {
	enum gap_reason reason;
	/* NULL if it concerns no code in particular. */
	struct code *code;
	/* For a gap that reading the file showed; else NULL. */
	const char *message;
	uint64_t count;
	/* What is known to be lost, in whichever units the trace allows. */
	uint64_t size_bytes, branches, instructions;
	/* The lowest addresses at which it happened, ascending. */
	uint64_t addresses[LEDGER_ADDRESSES];
	unsigned address_count;
	/* The earliest fragment that has it, or NULL. */
	const struct fragment *first_fragment;
};

struct ledger {
	uint64_t trace_bytes, instructions, exceptions;
	/* Blocks that were followed. With the gaps' branches, that is all the trace holds. */
	uint64_t branches;
	uint64_t cycles, unattributed_cycles;
	/* In the order of reason, then code, once the run has ended. */
	VEC(struct ledger_gap) gaps;
	struct map gap_index;
};

void ledger_deinit(struct ledger *ledger);

/* Each of these returns false when memory runs out. */

/* Adds @gap to the entry with its reason and code. */
bool ledger_add_gap(struct ledger *ledger, const struct ledger_gap *gap);
/* Counts the exception, cycles or gap that @mark stands for. */
bool ledger_add_mark(struct ledger *ledger, const struct fragment *fragment,
		     const struct mark *mark);
/* Of a closed ledger. The caller deinitialises @ret either way. */
bool ledger_copy(const struct ledger *ledger, struct ledger *ret);
bool ledger_merge(struct ledger *ledger, const struct ledger *other);
/* Adds what the file itself and its jitdumps show to be lost, and sorts the gaps. Nothing may be
 * added after. */
bool ledger_close(struct ledger *ledger, const struct recording *recording,
		  const struct space *space);

#endif
