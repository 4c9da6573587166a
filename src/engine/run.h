/* Decoding a recording: all at once into counts, or in order into tapes. */
#ifndef ENGINE_RUN_H
#define ENGINE_RUN_H

#include <stdatomic.h>

#include "base/error.h"
#include "engine/ledger.h"
#include "engine/version_map.h"
#include "engine/work_counts.h"
#include "space/space.h"

enum decoder_choice {
	/* Native where it knows the protocol, libopencsd elsewhere. */
	DECODER_AUTO,
	DECODER_NATIVE,
	DECODER_OPENCSD,
};

/* What to do where the trace contradicts the code. It is a gap either way. */
enum mismatch_rule {
	/* Follow in a snapshot, as Arm's own tools do with its memory dumps; stop elsewhere. */
	MISMATCH_AUTO,
	/* Follow nothing until the trace gives an address. */
	MISMATCH_STOP,
	MISMATCH_FOLLOW,
};

/* Each can be switched off, and no result may change. */
enum fast_path {
	/* Vector instructions for stripping frames and scanning packets. */
	FAST_VECTOR = 1 << 0,
	/* Paths of several atoms, and the loop that finds them. */
	FAST_PATHS = 1 << 1,
	/* Links between blocks, and the cache of branch targets. */
	FAST_LINKS = 1 << 2,
	/* Scanning packets in batches, for dense or speculative trace and the return stack. */
	FAST_BATCHES = 1 << 3,
	/* Of the vector instructions, those that only some x86-64 have. */
	FAST_AVX512 = 1 << 4,
};

struct evidence;
struct narrowing;
struct sync_index;
struct work;

struct run_options {
	const struct recording *recording;
	const struct space *space;
	/* Where version maps come from. Without it, contested code stays ambiguous. */
	struct evidence *evidence;
	/* For a worker: that of the fragment at hand, or NULL. */
	const struct version_map *version_map;
	/* For a profile, which has no trace: the one tally that can be had. Otherwise NULL. */
	const struct tally *stored;
	/*
	 * All that a tape reader is to read, by fragment and source; NULL for everything. Each is a
	 * whole fragment, or a stretch of one source. A stream has one at most.
	 */
	const struct work *chosen;
	size_t chosen_count;
	/* Beside @chosen: how many bytes its source has before its start, where positions go on
	 * from. */
	const uint64_t *chosen_positions;
	/* If set, it takes the place of all that is chosen: see engine/narrowing.h. */
	const struct narrowing *narrowing;
	/* Set if a result may pass over the trace that it does not need. */
	struct sync_index *skips_by;
	/* While it is set, workers fail. May be NULL. */
	const atomic_bool *cancelled;
	enum decoder_choice decoder;
	enum mismatch_rule on_mismatch;
	/* 0 for all cores. */
	unsigned threads;
	/* How much decoded code a thread keeps, and how much output may wait; 0 for the default. */
	size_t cache_bytes;
	/* A mask of enum fast_path. */
	unsigned fast_paths_off;
	/* Called now and then, always on the caller's thread. May be NULL. */
	void (*progress)(void *context, uint64_t done_bytes, uint64_t total_bytes);
	void *progress_context;
	/* Added to, on the caller's thread. May be NULL. */
	struct work_counts *work;
};

/* An error if @cancelled, which may be NULL, is set. */
static inline struct sl_error *run_check_cancelled(const atomic_bool *cancelled)
{
	return cancelled && *cancelled ? error_create(SL_ERROR_CANCELLED, "cancelled") : NULL;
}

/* What the counts of a tally are kept apart by, beyond the block. Each costs time. */
enum tally_split {
	TALLY_BY_THREAD = 1 << 0,
	TALLY_BY_CPU = 1 << 1,
	/* Also count where indirect branches went. Only run_tally() does. */
	TALLY_JUMPS = 1 << 2,
};

struct tally_row {
	struct block block;
	/* NULL and ID_UNKNOWN unless split by them. */
	const struct thread *thread;
	int32_t cpu;
	/* An enum cpu_context; 0 unless split by it. */
	uint8_t context;
	/* How often the block ran, and how often its last instruction was executed. */
	uint64_t count, taken;
	uint64_t cycles;
	/* How many of its runs have no part in @cycles, though the trace counts cycles. */
	uint64_t untimed;
};

struct jump_end {
	/* NULL if the trace did not go straight on into known code. */
	struct code *code;
	uint64_t offset;
};

struct tally_jump {
	struct jump_end from, to;
	const struct thread *thread;
	int32_t cpu;
	uint64_t count;
};

/* In no particular order. Unless cycles are traced, a block, thread and cpu may have several rows.
 */
struct tally {
	VEC(struct tally_row) rows;
	VEC(struct tally_jump) jumps;
	struct ledger ledger;
};

/* @splits is a mask of enum tally_split. The caller deinitialises @ret even on failure. */
struct sl_error *run_tally(const struct run_options *options, unsigned splits, struct tally *ret);
void tally_deinit(struct tally *tally);

/*
 * Gives the tapes of a recording one by one: fragment by fragment, and within a
 * fragment source by source.
 */
struct tape_reader;

/* @economies is a mask of enum tape_economy, without TAPE_FOR_COUNTING. */
struct sl_error *tape_reader_create(const struct run_options *options, unsigned economies,
				    struct tape_reader **ret);
void tape_reader_destroy(struct tape_reader *reader);
/*
 * Turns a reader that is not split to other chosen work, wherever it is, and keeps what it has
 * decoded of the code. From then on it has no ledger.
 */
void tape_reader_restart(struct tape_reader *reader, const struct work *chosen,
			 const uint64_t *positions, size_t count);
/*
 * @ret is NULL at the end. The tape lasts until the next call. Indexes into its
 * graph keep their meaning for as long as tape_reader_generation() stays the same.
 */
struct sl_error *tape_reader_next(struct tape_reader *reader, const struct tape **ret);
uint64_t tape_reader_generation(const struct tape_reader *reader);
/* Whether the tape just given is its source's last in the fragment. Only that one can be empty. */
bool tape_reader_ends_stream(const struct tape_reader *reader);
/* Whether the next call for a tape will begin a new generation. */
bool tape_reader_is_full(const struct tape_reader *reader);

/*
 * In place of tape_reader_next(): parts a new tape reader into one cursor for each
 * source, to be read in any interleaving. A tape lasts until the next call for
 * its cursor, and a cursor that has given NULL is not to be asked again.
 */
struct sl_error *tape_reader_split(struct tape_reader *reader, size_t *cursor_count_ret);
struct sl_error *tape_reader_next_of(struct tape_reader *reader, size_t cursor,
				     const struct tape **ret);

/* Complete once tape_reader_next(), or every cursor, has given NULL. */
const struct ledger *tape_reader_ledger(const struct tape_reader *reader);

#endif
