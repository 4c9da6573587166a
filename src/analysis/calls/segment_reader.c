#include "analysis/calls/segment_reader.h"

struct segment_reader {
	struct stacks *stacks;
	const struct segment_visitor *visitor;
	/* Beside the timed reader's blocks. */
	VEC(struct slice) blocks;
	segment_list segments;
	/* By source: the instructions of its stream so far. */
	uint64_t *counts;
};

static struct sl_error *take_block(struct segment_reader *reader, const struct timed_batch *batch,
				   const struct timed_block *timed, uint64_t *count)
{
	struct timed_segment run = { batch, timed, timed_batch_block(batch, timed),
				     .thread = stacks_running(reader->stacks, batch->source) };
	struct slice *slice = &reader->blocks.items[EDGE_BLOCK(timed->edge)];
	struct sl_error *error = slice->count ?
					 NULL :
					 segments_of_block(&reader->stacks->functions, run.block,
							   &reader->segments, slice);

	for (uint32_t i = 0; !error && i < slice->count; i++) {
		run.segment = reader->segments.items[slice->first + i];
		run.offset = run.segment.address;
		run.in_stream = *count;
		run.segment.address += timed->address - run.block->offset;
		if (!EDGE_TAKEN(timed->edge))
			run.segment.transfer = TRANSFER_ONWARD;
		if (!reader->visitor->segment(reader->visitor->context, &run))
			return error_no_memory();
		run.in_block += run.segment.instructions;
		*count += run.segment.instructions;
	}
	return error;
}

static struct sl_error *take_batch(struct segment_reader *reader, const struct timed_batch *batch)
{
	const struct segment_visitor *visitor = reader->visitor;
	uint64_t *count = &reader->counts[batch->source - reader->stacks->recording->sources.items];
	struct sl_error *error = NULL;

	if (!vec_extend(&reader->blocks, batch->block_count))
		return error_no_memory();
	*count = batch->starts ? 0 : *count;
	for (size_t i = 0; !error && i < batch->count; i++) {
		const struct mark *mark = timed_batch_mark(batch, &batch->timed_blocks[i]);

		if (!mark)
			error = take_block(reader, batch, &batch->timed_blocks[i], count);
		else if (!stacks_take_mark(reader->stacks, batch->source, mark) ||
			 (mark->kind == MARK_SYNC && visitor->sync &&
			  !visitor->sync(visitor->context, batch, *count, mark->position)))
			return error_no_memory();
	}
	if (batch->ends)
		stacks_end_stream(reader->stacks, batch->source);
	return error ? error : call_tree_check(&reader->stacks->world.tree);
}

struct sl_error *segments_read(struct stacks *stacks, const struct run_options *run,
			       const struct segment_visitor *visitor, struct ledger *ledger)
{
	struct segment_reader reader = { stacks, visitor,
					 .counts = calloc(run->recording->sources.count + 1,
							  sizeof(uint64_t)) };
	struct timed_reader *timed = NULL;
	const struct timed_batch *batch;
	struct sl_error *error;

	if (!reader.counts)
		return error_no_memory();
	stacks->world.tree.is_unwanted = true;
	error = timed_reader_create(run, READ_BY_TIME, &timed);
	while (!error && !(error = timed_reader_next(timed, &batch)) && batch)
		error = take_batch(&reader, batch);
	if (!error && ledger)
		error = timed_reader_ledger(timed, ledger);
	timed_reader_destroy(timed);
	vec_deinit(&reader.blocks);
	vec_deinit(&reader.segments);
	free(reader.counts);
	return error;
}
