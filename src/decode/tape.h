/*
 * The tape is what a decoder writes and every analysis reads: steps through
 * code, and marks between them. No reader needs to know the trace protocol.
 */
#ifndef DECODE_TAPE_H
#define DECODE_TAPE_H

#include "code/code.h"
#include "isa/isa.h"

struct thread;

/* Consecutive instructions, of which normally only the last can be a waypoint. */
struct block {
	struct code *code;
	uint64_t offset;
	uint32_t size_bytes;
	uint32_t instructions;
	/* Of the last instruction. */
	struct insn last;
	uint8_t isa;
	/* The run goes on in the next step: it was cut only because its mapping ends. */
	bool continues;
};

/* Of the instruction of @block at @offset. */
static inline unsigned block_instruction_bytes(const struct block *block, uint64_t offset)
{
	struct code_span span;
	struct insn insn;

	if (block->isa == ISA_T32 && code_span_at(block->code, offset, &span) == GAP_NONE &&
	    isa_decode(ISA_T32, 0, span.bytes + (offset - span.start), span.end - offset, offset,
		       &insn))
		return insn.size_bytes;
	return 4;
}

/* A block, and whether its last instruction was executed (the branch taken). */
#define EDGE(block, taken) ((uint32_t)(block) << 1 | (uint32_t)(taken))
#define EDGE_BLOCK(edge) ((edge) >> 1)
#define EDGE_TAKEN(edge) ((edge)&1)

/*
 * Blocks that ran one after another. Only a tape that is for counting has paths with no
 * edges: each stands for a skip, and its @first_edge is an index into the graph's skips.
 */
struct path {
	uint32_t first_edge;
	uint32_t edge_count;
};

/* Atoms in code that we lack: a MARK_SKIPPED, and the MARK_GAP before it if it @enters the gap. */
struct skip {
	struct code *code;
	uint64_t address;
	uint32_t branches;
	uint8_t reason;
	bool enters;
};

/* What a skip has for its instructions: more than any window of cycles can be shared among. */
#define SKIP_INSTRUCTIONS ((uint32_t)1 << 20)

/* What steps refer to. It belongs to one thread of ours, and grows until it is reset. */
struct graph {
	VEC(struct block) blocks;
	/* Beside @blocks: the part of the bias that is the block's own. See graph_bias(). */
	VEC(uint64_t) homes;
	VEC(struct path) paths;
	/* Beside @paths: how many instructions each has. */
	VEC(uint32_t) path_instructions;
	VEC(uint32_t) edges;
	VEC(struct skip) skips;
	/* By mapped section: the rest of the bias. */
	VEC(uint64_t) biases;
};

/*
 * A block's address minus its offset. A library's is in the mapped section, so that all processes
 * share its paths. That of code with one address, such as a kernel's or a JIT's, is in the block,
 * so that a path can run through many pieces of it.
 */
static inline uint64_t graph_bias(const struct graph *graph, uint32_t block, uint32_t mapping)
{
	return graph->homes.items[block] + graph->biases.items[mapping];
}

struct step {
	uint32_t path;
	/* An index into the graph's biases. */
	uint32_t mapping;
};

/* Of the first instruction of a step, which is no skip. */
static inline uint64_t step_address(const struct graph *graph, struct step step)
{
	uint32_t block = EDGE_BLOCK(graph->edges.items[graph->paths.items[step.path].first_edge]);

	return graph->blocks.items[block].offset + graph_bias(graph, block, step.mapping);
}

enum mark_kind {
	/* @context. One comes first on every stream, with what its fragment tells. */
	MARK_CONTEXT,
	/* Tracing starts, or resumes after a filter or an overflow. */
	MARK_TRACE_ON,
	/* @exception. */
	MARK_EXCEPTION,
	MARK_EXCEPTION_RETURN,
	/*
	 * @value is where execution went on. It is written only where the next step
	 * may not show that: after an exception, and before a trace-on, a loss or
	 * the end when the last branch's target is known.
	 */
	MARK_TARGET,
	/* @value is the counter. */
	MARK_TIMESTAMP,
	/* @cycles. Its count is also in @value. */
	MARK_CYCLES,
	/* @gap. */
	MARK_GAP,
	/* @skipped: atoms that could not be followed. */
	MARK_SKIPPED,
	/* @value has one bit per event. */
	MARK_EVENT,
	/* @value is an enum transaction. */
	MARK_TRANSACTION,
	/* @value is the operand of a TRCIT instruction. */
	MARK_INSTRUMENTATION,
	/* A synchronisation point, at its A-sync. @value is a digest of the decoder's state there.
	 */
	MARK_SYNC,
};

enum transaction {
	/* The trace began inside one. */
	TRANSACTION_OPEN,
	TRANSACTION_START,
	TRANSACTION_COMMIT,
	TRANSACTION_FAIL,
};

enum security_state {
	SECURITY_SECURE,
	SECURITY_NON_SECURE,
	SECURITY_ROOT,
	SECURITY_REALM,
};

struct context {
	const struct thread *thread;
	uint32_t context_id, vmid;
	/* Whether the trace has given each so far. */
	bool has_context_id, has_vmid, has_level;
	/* False for a mark that no packet caused. */
	bool traced;
	bool is_64_bit;
	uint8_t exception_level;
	uint8_t security;
};

/*
 * A gap where several ways through the kernel's patched code fit the trace, but they meet again.
 * All of them then have the same calls to return from as at its start.
 */
enum detour {
	DETOUR_NONE,
	DETOUR_MAY_MASK,
	/* None of them masks or unmasks interrupts. */
	DETOUR_QUIET,
};

struct mark {
	/* It comes before the step with this index. */
	uint32_t at;
	uint8_t kind;
	/* For MARK_GAP and MARK_SKIPPED: an enum gap_reason. */
	uint8_t reason;
	/* For MARK_GAP and MARK_SKIPPED: the instruction set at the address. */
	uint8_t isa;
	/* For MARK_GAP and MARK_SKIPPED: an enum detour. */
	uint8_t detour;
	/* Where its packet starts, in the bytes that this source has in the fragment. */
	uint64_t position;
	union {
		uint64_t value;
		struct context context;
		struct {
			/* Since the last such mark; 0 if the unit lost count. */
			uint64_t count;
			/* The unit reports at the first commit after this many; 0 if unknown. */
			uint32_t threshold;
		} cycles;
		struct {
			/* The preferred return address, if @has_address. */
			uint64_t address;
			/* As ETMv4 numbers them. */
			uint16_t number;
			bool has_address;
		} exception;
		struct {
			/* The code concerned, or NULL. */
			struct code *code;
			/* For the reasons that concern code, and for GAP_UNKNOWN_PATH unless 0. */
			uint64_t address;
			/* Trace bytes lost; for GAP_UNKNOWN_PATH, instructions. */
			uint64_t amount;
			/* It adds to a gap that is counted elsewhere. */
			bool repeated;
		} gap;
		struct {
			struct code *code;
			/* The oldest is bit 0; a set bit is a taken branch. */
			uint64_t atoms;
			uint32_t count;
		} skipped;
	};
};

/* Two kinds of gap are ambiguous: contested addresses have no code, and a patched site has. */
static inline bool is_open_site(enum gap_reason reason, const struct code *code)
{
	return reason == GAP_AMBIGUOUS && code;
}

static inline bool mark_is_contested(const struct mark *mark)
{
	return mark->reason == GAP_AMBIGUOUS &&
	       !(mark->kind == MARK_GAP ? mark->gap.code : mark->skipped.code);
}

/* What a tape's reader can do without. Each makes decoding faster. */
enum tape_economy {
	TAPE_NO_TIMESTAMPS = 1 << 0,
	/* Paths may stand for skips. */
	TAPE_FOR_COUNTING = 1 << 1,
	/*
	 * Only the first timestamp after each sync, context, exception and start of tracing, and
	 * those that change more than the counter's low seven bits. Their values are exact.
	 */
	TAPE_FEW_TIMESTAMPS = 1 << 2,
};

/* A short stretch of one source's trace. It is emptied and written again. */
struct tape {
	const struct graph *graph;
	const struct fragment *fragment;
	const struct trace_source *source;
	VEC(struct step) steps;
	VEC(struct mark) marks;
};

/* The steps from @first to before @end, which may be none, and the mark that follows them. */
struct tape_slice {
	size_t first, end;
	/* NULL for the tape's last slice. */
	const struct mark *mark;
	size_t index;
};

static inline struct tape_slice tape_slice_at(const struct tape *tape, size_t index, size_t first)
{
	const struct mark *mark = index < tape->marks.count ? &tape->marks.items[index] : NULL;

	return (struct tape_slice){ first, mark ? mark->at : tape->steps.count, mark, index };
}

#define tape_for_each_slice(slice, tape)                          \
	for (struct tape_slice slice = tape_slice_at(tape, 0, 0); \
	     (slice).index <= (tape)->marks.count;                \
	     (slice) = tape_slice_at(tape, (slice).index + 1, (slice).end))

#endif
