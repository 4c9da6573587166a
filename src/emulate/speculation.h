/*
 * What a trace unit that speculates adds to the trace: commits, and the wrong guesses of a
 * modelled branch predictor, which are traced and then taken back.
 */
#ifndef EMULATE_SPECULATION_H
#define EMULATE_SPECULATION_H

#include "emulate/etm_encoder.h"
#include "emulate/stretch.h"

#define PREDICTOR_ENTRIES 4096

/* All zeros is its first state. */
struct speculation {
	/* Choices made so far, which seed the next. */
	uint64_t draws;
	/* The depth at which it next commits. */
	uint32_t commit_depth;
	/* The newest conditional branches, a bit each. */
	uint8_t outcomes;
	/* From -2 to 1; a branch is guessed to be taken unless its counter is negative. */
	int8_t counters[PREDICTOR_ENTRIES];
	/* Where indirect branches last went; 0 if unknown. */
	uint64_t targets[PREDICTOR_ENTRIES];
};

/*
 * Traces any wrong guess at the waypoint that ends @stretch, and its correction. Returns true if
 * that leaves the waypoint's atom in the trace.
 */
bool speculation_guess(struct speculation *speculation, struct etm_encoder *encoder,
		       const struct stretch *stretch, bool taken, uint64_t next_address);
/* Follows each waypoint's packets, and commits now and then. */
void speculation_advance(struct speculation *speculation, struct etm_encoder *encoder);

#endif
