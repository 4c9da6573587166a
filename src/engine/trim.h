/*
 * Cuts a worker's tapes down to the stretches of a narrowing, to the instruction.
 *
 * A stretch keeps the cycles and the times that it had among its neighbours. The windows of cycles
 * at its edges get counts of their own, for the part that is kept, and each edge gets a timestamp.
 */
#ifndef ENGINE_TRIM_H
#define ENGINE_TRIM_H

#include "engine/worker.h"

/*
 * The trimmed tape of one of @worker's open decoders, which lasts as long as the decoder's own.
 * Due once after each chunk, even for an empty tape. NULL when memory runs out.
 */
const struct tape *trim_tape(struct worker *worker, struct source_decoder *decoder);
/* @trim may be NULL. */
void trim_destroy(struct trim *trim);

/* What a reader is to see of the decoder's last chunk. NULL when memory runs out. */
static inline const struct tape *tape_to_read(struct worker *worker, struct source_decoder *decoder)
{
	return worker->options->narrowing ? trim_tape(worker, decoder) : &decoder->walker.tape;
}

#endif
