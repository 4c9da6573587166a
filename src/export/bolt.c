/*
 * BOLT's pre-aggregated profile, in link-time addresses: "B from to count mispredicted"
 * for a taken branch, and "F first last count" for code that ran straight through. With
 * "f" for "F", it began with a return from a call.
 */
#include <inttypes.h>

#include "export/binaries.h"

static void put_run(struct output *output, const struct binary *binary, char kind, uint64_t first,
		    uint64_t last, uint64_t count)
{
	if (count)
		output_print(output, "%c %" PRIx64 " %" PRIx64 " %" PRIu64 "\n", kind,
			     binary_address(binary, first), binary_address(binary, last), count);
}

static bool is_return(const struct binary *binary, const struct jump *jump)
{
	const struct counted_insn *from = binary_insn_at(binary, jump->from);
	const struct counted_insn *to = binary_insn_at(binary, jump->to);

	return to && to > binary->insns.items && to[-1].insn.flags & INSN_CALL &&
	       to[-1].offset + to[-1].insn.size_bytes == to->offset &&
	       (!from || from->insn.flags & INSN_RETURN);
}

static struct sl_error *write_binary(UNUSED struct export_job *job, const struct binary *binary,
				     struct output *output)
{
	vec_for_each(jump, &binary->jumps) {
		output_print(output, "B %" PRIx64 " %" PRIx64 " %" PRIu64 " 0\n",
			     binary_address(binary, jump->from), binary_address(binary, jump->to),
			     jump->count);
		if (is_return(binary, jump))
			put_run(output, binary, 'f', jump->to, jump->to, jump->count);
	}
	/* A run across a branch is how BOLT learns that it was not taken. */
	vec_for_each(row, &binary->rows) {
		const struct block *block = &row->block;
		uint64_t next = block->offset + block->size_bytes;
		uint64_t onward =
			insn_is_branch(&block->last) ? row->count - row->taken : row->count;

		onward = binary_insn_at(binary, next) ? onward : 0;
		put_run(output, binary, 'F', block->offset, block_last_offset(block),
			row->count - onward);
		put_run(output, binary, 'F', block->offset, next, onward);
	}
	return NULL;
}

static struct sl_error *write_bolt(struct export_job *job)
{
	return export_each_binary(job, write_binary);
}

const struct export_format bolt_format = {
	.about = { "bolt", "a pre-aggregated profile, for perf2bolt --pa", "sightline.preagg" },
	.filter_keys = BINARY_PROFILES_FILTER_KEYS,
	.takes_samples = true,
	.write = write_bolt,
};
