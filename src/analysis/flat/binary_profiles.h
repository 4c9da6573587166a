/* A tally as the binaries see it: exact counts by instruction, whoever ran them and wherever. */
#ifndef ANALYSIS_FLAT_BINARY_PROFILES_H
#define ANALYSIS_FLAT_BINARY_PROFILES_H

#include "engine/run.h"

/* For an end of a jump that is in another binary, or unknown. */
#define OFFSET_ELSEWHERE UINT64_MAX

/* An instruction that ran. */
struct counted_insn {
	uint64_t offset;
	uint64_t count, taken, cycles;
	/* Of all but a waypoint, only the size is known. */
	struct insn insn;
	uint8_t isa;
	/* Where its bytes are: the binary's code, or a patch of it. */
	struct code *code;
};

struct jump {
	uint64_t from, to, count;
};

/* All code with one build-id, with the patches of it. Lists are in the order of their offsets. */
struct binary {
	struct code *code;
	uint64_t instructions;
	/* The blocks' offsets are in @code, though their bytes may be elsewhere. */
	VEC(struct tally_row) rows;
	/* Empty until binary_find_insns(). */
	VEC(struct counted_insn) insns;
	/* Where indirect branches went, if the tally has that. */
	VEC(struct jump) jumps;
};

/* All zeros is empty. */
struct binary_profiles {
	/* Most instructions first. */
	VEC(struct binary) binaries;
};

/* Applies the filters on threads, CPUs and files. The caller deinitialises @ret even on failure. */
struct sl_error *binary_profiles_take(const struct tally *tally, const struct sl_filter *filter,
				      struct binary_profiles *ret);
/* Whether that takes what @thread ran in @code on @cpu. With no @code, any would do. */
bool binary_profiles_pass(const struct sl_filter *filter, const struct code *code,
			  const struct thread *thread, int32_t cpu);
void binary_profiles_deinit(struct binary_profiles *profiles);

/* Each returns false when memory runs out. */
bool binary_find_insns(struct binary *binary);
/* Makes the jumps those of all taken branches. Call it once. */
bool binary_add_direct_jumps(struct binary *binary);

/* The first instruction at or after @offset; the end of the list if there is none. */
const struct counted_insn *binary_insn_from(const struct binary *binary, uint64_t offset);
/* NULL if that instruction never ran. */
const struct counted_insn *binary_insn_at(const struct binary *binary, uint64_t offset);

static inline bool insn_is_branch(const struct insn *insn)
{
	return insn->kind == INSN_DIRECT || insn->kind == INSN_INDIRECT;
}

/* In T32, an IT instruction can make any branch so. */
static inline bool insn_is_conditional(const struct counted_insn *counted)
{
	return insn_is_branch(&counted->insn) &&
	       (counted->insn.flags & INSN_CONDITIONAL || counted->taken < counted->count);
}

static inline uint64_t block_last_offset(const struct block *block)
{
	return block->offset + block->size_bytes - block->last.size_bytes;
}

#endif
