/*
 * Moving a walker through the code, one committed trace element at a time.
 * An element that the code cannot have produced is a GAP_CODE_MISMATCH, and
 * nothing more is followed until the next address, unless the walker
 * follows_mismatch. Even then it stops at more than a little padding.
 */
#ifndef DECODE_FOLLOW_H
#define DECODE_FOLLOW_H

#include "decode/walker.h"

/* The oldest atom is bit 0, and a set bit is a taken branch. */
void follow_atoms(struct walker *walker, uint32_t atoms, unsigned count);
void follow_address(struct walker *walker, uint64_t address, bool is_thumb);
void follow_context(struct walker *walker, struct context context);
void follow_trace_on(struct walker *walker);
/* Execution ran up to @address, the preferred return address, and took an exception. */
void follow_exception(struct walker *walker, uint16_t number, uint64_t address, bool has_address);
/* No branch was taken up to the one at @address, which was. */
void follow_source_address(struct walker *walker, uint64_t address, bool is_thumb);
/* A Q element: @count instructions (0 if not given) ran, and led to @address. */
void follow_unknown_path(struct walker *walker, uint32_t count, uint64_t address, bool is_thumb);
/*
 * A Trace Info, at which the unit empties its return stack. One that follows an A-sync @is_sync,
 * and gets a mark: with a digest of the walker, and the @digest of what else the decoder keeps.
 */
void follow_trace_info(struct walker *walker, bool is_sync, uint64_t digest);

/* Puts the walker after @step, which is A64 and on the tape. It pushes no direct call. */
void follow_after_step(struct walker *walker, struct step step);

#endif
