/* From the contents of a profile file to a tally. */
#ifndef ENGINE_STORED_TALLY_H
#define ENGINE_STORED_TALLY_H

#include "engine/run.h"
#include "formats/profile_file.h"

/* What a profile file keeps of @block, besides its offset and its sizes. */
uint64_t stored_block_shape(const struct block *block);

/* Reads a recording of the kind RECORDING_PROFILE. The caller deinitialises @ret even on failure.
 */
struct sl_error *stored_tally_load(struct recording *recording, struct code_store *store,
				   struct tally *ret);

#endif
