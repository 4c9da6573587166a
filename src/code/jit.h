/*
 * jitdump files, in which a JIT logs the code that it writes. A process announces
 * its file by mapping it, so the recording gives the path.
 */
#ifndef CODE_JIT_H
#define CODE_JIT_H

#include "code/code.h"

/* Code appeared at @address, where its offset 0 stands. */
struct jit_load {
	uint64_t address, size_bytes;
	/* On the JIT's clock, which is seldom the recording's. */
	uint64_t timestamp;
	/* Each load is code of its own; a move has the code of the load that it moves. */
	struct code *code;
	const uint8_t *bytes;
	/* For a move, where the code stood until then; 0 for a load. */
	uint64_t moved_from;
};

struct jit_dump {
	/* Loads and moves, in the order of the file. None is empty or wraps around. */
	VEC(struct jit_load) loads;
	/* Timestamps are raw counter values (see clock_to_ns()), not CLOCK_MONOTONIC. */
	bool counter_timestamps;
	/* NULL if no file was found. */
	const char *found_path;
	/* Why some or all loads are missing, and what to do; GAP_NONE and NULL if none is. */
	enum gap_reason gap;
	const char *problem;
};

/* Whether @map is the announcement of a jitdump: its name is .../jit-PID.dump. */
bool jit_is_dump(const struct map_event *map);

/*
 * Finds and reads the file that @map announces, once for each name. A file that is
 * absent or damaged is no error: see @problem. The result lasts as long as the store.
 * Not thread-safe.
 */
struct sl_error *jit_dump_get(struct code_store *store, const struct map_event *map,
			      const struct jit_dump **ret);

/* Notes that @load may name the part of @code at @offset. False when memory runs out. */
bool jit_load_names(const struct jit_load *load, struct code *code, uint64_t offset);

#endif
