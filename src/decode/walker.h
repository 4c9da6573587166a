/*
 * A walker keeps one source's context and position in the code, and writes its
 * tape. The native decoder moves it with decode/follow.h; libopencsd gives it
 * finished ranges. When memory runs out the calls do nothing, and the block cache
 * remembers the failure.
 */
#ifndef DECODE_WALKER_H
#define DECODE_WALKER_H

#include "decode/mapped_sections.h"

/* More than any trace unit's return stack holds. */
#define RETURN_STACK_DEPTH 32
/* A power of two, with room to write above the top before it is known whether to push. */
#define RETURN_STACK_SIZE 64

enum whereabouts {
	/* The address is unknown, and no gap says so yet. */
	AT_UNKNOWN,
	AT_ADDRESS,
	/* After a taken indirect branch: its target comes next, unless the return stack has it. */
	AT_INDIRECT,
	/* After an exception, whose vector may come next. */
	AT_EXCEPTION,
	/* In the gap that @lost describes, until the next address. */
	AT_GAP,
	/* At an open site, until the trace shows its version: see decode/site_choice.h. */
	AT_SITE,
};

struct code_point {
	uint64_t address;
	enum isa isa;
};

/* A call on a walker that is not following the code. */
struct diverted {
	enum {
		DIVERTED_ATOMS,
		DIVERTED_ADDRESS,
		/* With an address. */
		DIVERTED_EXCEPTION,
		DIVERTED_CONTEXT,
		DIVERTED_INFO,
		DIVERTED_VIEW,
		/* Anything else that moves it. */
		DIVERTED_BREAK,
		/* From the one to the other, the tape is its reader's. */
		DIVERTED_PAUSE,
		DIVERTED_RESUME,
	} kind;
	union {
		struct {
			uint32_t bits;
			unsigned count;
		} atoms;
		struct {
			uint64_t address;
			uint16_t exception;
		} target;
		struct context context;
		struct {
			uint64_t digest;
			bool is_sync;
		} info;
		struct view view;
	};
};

struct walker {
	struct block_cache *cache;
	struct tape tape;
	uint64_t position;
	/* Positions count from a cut in the stream, and not from its start. */
	bool is_adrift;

	enum whereabouts state;
	/* While @block is set, it and @mapping stand for @point, which is then out of date. */
	uint32_t block, mapping;
	struct code_point point;
	struct location lost;
	/* Of the block that led to @point. */
	struct code *last_code;
	/* The trace gave @point itself, with no step since; or the tape already shows it. */
	bool point_given, point_shown;
	/* The last address was marked T32, which counts only once the context is AArch32. */
	bool given_thumb;

	struct context context;
	struct view view;
	/* For one process, a view that is narrower than the fragment's own; or zeros. */
	struct view narrowed;
	unsigned rules;
	/* The code of a virtual machine, whose address spaces the recording does not describe. */
	bool in_guest;

	/* At a contradiction, write the gap but go on through the code as far as one can. */
	bool follows_mismatch;
	/* A mask of enum tape_economy. */
	unsigned economies;

	bool has_return_stack;
	struct code_point returns[RETURN_STACK_SIZE];
	unsigned return_top, return_count;
	/* For AT_INDIRECT: what the return stack offers, and the call to push once that is settled.
	 */
	bool has_prediction, has_pending_call;
	struct code_point prediction, pending_call;

	/* If set, it is offered each call first, and returns whether it has dealt with it. */
	bool (*divert)(struct walker *walker, const struct diverted *what);
	/* NULL until it meets an open site. */
	struct site_chooser *chooser;
	/* NULL unless it is part of a survey, and so always diverted. */
	struct survey_stream *surveyed;
};

#define walker_diverts(walker, ...)    \
	(unlikely((walker)->divert) && \
	 (walker)->divert(walker, &(struct diverted){ .kind = __VA_ARGS__ }))

void walker_init(struct walker *walker, struct block_cache *cache,
		 const struct trace_source *source);
void walker_deinit(struct walker *walker);
/* Starts on the source's bytes in @fragment, and writes the first context. */
void walker_begin(struct walker *walker, const struct fragment *fragment);
/* Gives one process's view from here to the end of the fragment, or the next call. */
void walker_narrow(struct walker *walker, const struct view *view);
/*
 * Brings @point up to date and lets go of the block, as is due before the block cache is emptied.
 */
void walker_leave_block(struct walker *walker);
struct location walker_locate(struct walker *walker, uint64_t address);
/* The block at @point, and its mapped section; 0 if there is no code. */
uint32_t walker_block_at(struct walker *walker, struct code_point point, uint32_t *mapping_ret);

/* Sets where the packet now being decoded starts; marks carry it. */
static inline void walker_set_position(struct walker *walker, uint64_t position)
{
	walker->position = position;
}

static inline void walker_step(struct walker *walker, uint32_t block, uint32_t mapping, bool taken)
{
	struct step step = { block_cache_edge_path(walker->cache, block, taken), mapping };

	if (unlikely(!vec_push(&walker->tape.steps, step)))
		walker->cache->failed = true;
	walker->point_given = walker->point_shown = false;
}

static inline struct code_point walker_point_after(const struct walker *walker, uint32_t index,
						   uint32_t mapping)
{
	const struct block *block = &walker->cache->graph.blocks.items[index];

	return (struct code_point){ block_next_offset(block, false) +
					    block_cache_bias(walker->cache, mapping),
				    block->isa };
}

static inline void walker_push_return(struct walker *walker, struct code_point point)
{
	walker->returns[++walker->return_top % RETURN_STACK_SIZE] = point;
	walker->return_count = MIN(walker->return_count + 1, RETURN_STACK_DEPTH);
}

/* Writes @mark, filling in its @at and @position. */
void walker_mark(struct walker *walker, struct mark mark);
/* Changes the context and writes its mark. The thread, and ids not given, are filled in. */
void walker_context(struct walker *walker, struct context context);
/* The tid that Linux put in @context, or ID_UNKNOWN. */
int32_t context_tid(const struct trace_source *source, const struct context *context);
/* The flow breaks off: writes where it had got to, and forgets the address. */
void walker_stop(struct walker *walker);
/* Trace was lost or is unusable, so the address is no longer known. */
void walker_lose(struct walker *walker, enum gap_reason reason, uint64_t size_bytes);
/* The code at @point cannot be followed, for the reason in @where. */
void walker_enter_gap(struct walker *walker, struct code_point point, struct location where);
/* The same, for a gap that the tape already shows. */
void walker_stay_in_gap(struct walker *walker, struct code_point point, struct location where);

/* Copies up to @size_bytes of the code at @address, and returns how many there were. */
size_t walker_read(struct walker *walker, uint64_t address, void *buffer, size_t size_bytes);
/* Writes a gap for @address, with the reason why walker_read() has nothing there. */
void walker_no_code(struct walker *walker, uint64_t address, enum isa isa);
/*
 * Writes a range that is already known. @last describes its last instruction;
 * with @instructions 0, both come from the code.
 */
void walker_range(struct walker *walker, uint64_t start, uint64_t end, enum isa isa,
		  uint32_t instructions, struct insn last, bool taken);

#endif
