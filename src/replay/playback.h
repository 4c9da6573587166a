/*
 * Playing a recording from a checkpoint on, as rows: blocks in the order of time, each with its
 * thread and its callers. Rows are numbered from 0, and are the same from whichever checkpoint.
 */
#ifndef REPLAY_PLAYBACK_H
#define REPLAY_PLAYBACK_H

#include "analysis/stacks/saved.h"
#include "api/recording.h"
#include "replay/positions.h"

#define NO_ROW UINT64_MAX
#define INSTRUCTION_BYTES 4

/* Why something is missing. */
struct hole {
	enum gap_reason reason;
	struct code *code;
};

/* Code at an address, in one process or in the kernel. */
struct placed_code {
	struct code *code;
	uint64_t bias;
	/* The offsets between which it ran. */
	uint64_t start, end;
	int32_t pid;
	bool is_kernel;
	uint64_t first_row, last_row;
};

struct row {
	uint64_t address;
	uint32_t instructions;
	/* Indexes into the playback's lives and placed code, and the recording's fragments. */
	uint32_t life, placed, fragment;
	/* How many exceptions and signal handlers it is within. */
	uint32_t level;
	/* Its innermost caller, if those are being kept. */
	uint32_t caller;
	/* What is missing since its thread's last row. */
	struct hole hole;
};

enum caller_kind {
	CALLER_WAITING,
	CALLER_INTERRUPTED,
	CALLER_MARKER,
};

struct caller {
	/* Where it goes on; or for CALLER_MARKER, an enum marker. */
	uint64_t address;
	/* Its own caller. Index 0 stands for none. */
	uint32_t outer;
	uint8_t kind;
};

typedef VEC(struct caller) caller_list;

/* A return out of all that was known of a stack shows a caller of the rows before it. */
struct late_caller {
	uint64_t first_row, end_row, address;
};

/* The row's values for one that is called from a frame. */
struct chain_link {
	uint32_t caller, level;
};

/* Offsets of code that ran. */
struct ran_code {
	struct code *code;
	uint64_t start, end;
};

/* One thread under one name. */
struct life {
	const struct thread *thread;
	/* What gdb calls it: the tid, if there is one. */
	uint32_t id;
	/* Where it ran first. */
	int32_t cpu;
	struct hole hole;
	/* Beside its outermost frames, as far as those have not changed. */
	VEC(struct chain_link) chain;

	/* The rest is filled in by the first pass. */
	uint64_t first_row, first_kernel_row, last_row;
	struct ran_code last_block;
	bool has_exited;
	/* What is missing after its last row. */
	struct hole last_hole;
	VEC(struct late_caller) late_callers;
	/* Since when its outermost frame has had the same callers; and whether it has returned. */
	uint64_t rooted_row;
	bool has_left_root;
};

/* The state between two rows. */
struct checkpoint {
	uint64_t row;
	struct sl_position position;
	struct saved_stacks stacks;
	/* Beside the lives. */
	VEC(struct hole) holes;
	struct hole last_loss;
};

/* A crash, as the playback looks out for it. */
struct crash_site {
	/* A cursor's, until the first pass has met it; then the playback's. */
	struct sl_position position;
	uint64_t address;
	/* The instruction at @address did not complete, so that it needs a row of its own. */
	bool is_fault;
	const char *message;
	/* Filled in by the first pass: the first row after it, and its thread. */
	uint64_t end_row;
	uint32_t life;
};

/* What is kept of one of a reader's blocks. */
struct played_block {
	struct slice segments;
	/* Its only segment's, or 0 if it has several; and an enum transfer. */
	uint32_t function, transfer;
	/* Where and for whom it ran last. */
	uint64_t address;
	int32_t pid;
	uint32_t placed;
	/* For the playback's user. It is cleared when any of those change. */
	uint32_t stamp;
};

struct playback {
	struct sl_recording *handle;
	struct stacks stacks;
	uint64_t kernel_start;
	bool is_first_pass, failed;
	/* Beside the threads of @stacks. */
	VEC(struct life) lives;
	VEC(struct placed_code) placed;
	VEC(struct ran_code) ran;
	struct map placed_index, ran_index;
	/* In the order of their positions. */
	VEC(struct crash_site) crashes;
	size_t late_caller_count;
	struct hole last_loss;

	/* The pass that is under way. */
	struct chosen_trace chosen;
	struct run_options options;
	struct timed_reader *reader;
	const struct timed_batch *batch;
	size_t next, next_crash;
	struct sl_position start;
	/* The second is a cursor's, if those differ, for the crashes in the first pass. */
	struct position_counter positions, cursor_positions;
	VEC(struct played_block) blocks;
	segment_list segments;
	/* Where callers are kept, or NULL. */
	caller_list *callers;

	/* The row last given, its block's stamp, and the number of the next. */
	struct row row;
	uint32_t *stamp, spare_stamp;
	uint64_t next_row;
};

/* Deinitialise it even if this fails. It must not move. The first pass must go through it all. */
struct sl_error *playback_init(struct playback *playback, struct sl_recording *handle);
void playback_deinit(struct playback *playback);

/* Begins a pass that is good up to @until, or to the end for NULL. */
struct sl_error *playback_start(struct playback *playback, const struct checkpoint *from,
				const struct checkpoint *until);
/* For the rest of the pass. @callers has its first item already, or is NULL. */
void playback_keep_callers(struct playback *playback, caller_list *callers);
/* @ret is NULL at the end, and lasts until the next call. */
struct sl_error *playback_next(struct playback *playback, const struct row **ret);
/*
 * Straight after a row: plays on at speed, up to @end_row at most. It passes only rows of the same
 * thread that follow no gap, and whose blocks have been given @stamp, which is not 0.
 */
void playback_skim(struct playback *playback, uint32_t stamp, uint64_t end_row);
void playback_stop(struct playback *playback);

/* False when memory runs out. The caller deinitialises @ret even then. */
bool playback_save(const struct playback *playback, struct checkpoint *ret);
void checkpoint_deinit(struct checkpoint *checkpoint);

static inline bool playback_has_fast_paths(const struct playback *playback)
{
	return !(playback->handle->run.fast_paths_off & FAST_PATHS);
}

#endif
