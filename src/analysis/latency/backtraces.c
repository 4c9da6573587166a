#include "analysis/latency/backtraces.h"

#include "analysis/stacks/stacks.h"
#include "api/results.h"
#include "symbols/sources.h"

/* The last instruction that ran in a frame. It is stale unless it has the frame's node. */
struct reached {
	struct code *code;
	uint64_t offset;
	uint32_t node;
};

struct source_progress {
	uint64_t instructions;
	/* Those of its backtraces that are still to come, in order. */
	struct backtrace **next, **end;
};

struct finder {
	struct arena *arena;
	struct debug *debug;
	struct stacks stacks;
	/* Beside the timed reader's blocks. */
	VEC(struct slice) blocks;
	segment_list segments;
	/* By thread, and then by depth. */
	VEC(VEC(struct reached)) reached;
	/* By source. */
	struct source_progress *progress;
	size_t left;
};

static bool copy_name(struct arena *arena, const char *name, const char **ret)
{
	*ret = name ? arena_copy(arena, name, strlen(name)) : NULL;
	return *ret || !name;
}

/* For inlined code, the line of the function itself that called it. @ret is NULL if unknown. */
static struct sl_error *find_srcline(struct finder *finder, const struct reached *reached,
				     const char **ret)
{
	struct inline_chain chain;
	struct source_line line;
	struct sl_error *error = debug_line(finder->debug, reached->code, reached->offset, &line);

	if (error || !line.file ||
	    (error = debug_inlines(finder->debug, reached->code, reached->offset, &chain)))
		return error;
	if (chain.count && chain.calls[0].call_file && chain.calls[0].call_line) {
		line.file = chain.calls[0].call_file;
		line.line = chain.calls[0].call_line;
	}
	*ret = srcline_format(finder->arena, chain.count ? chain.folder : NULL, line.file,
			      line.line);
	return *ret ? NULL : error_no_memory();
}

static struct sl_error *describe_frame(struct finder *finder, const struct stack *stack,
				       uint32_t depth, struct sl_backtrace_frame *ret)
{
	const struct frame *frame = &stack->frames[depth];
	const struct function *function = &finder->stacks.functions.list.items[frame->function];
	const struct reached *reached = &finder->reached.items[stack->index].items[depth];
	struct sl_error *error = NULL;

	if (function->kind != SL_FRAME_MARKER && reached->node == frame->node)
		error = find_srcline(finder, reached, &ret->srcline);
	if (error)
		return error;
	ret->kind = function->kind;
	return copy_name(finder->arena, function->dso, &ret->dso) &&
			       copy_name(finder->arena, function->symbol, &ret->symbol) ?
		       NULL :
		       error_no_memory();
}

static NOINLINE struct sl_error *take_backtrace(struct finder *finder, const struct stack *stack,
						struct backtrace *ret)
{
	uint32_t depth = stack_depth(stack), count = MIN(depth, BACKTRACE_MAX_FRAMES);
	struct sl_backtrace_frame *frames =
		arena_alloc(finder->arena, (count + 2) * sizeof(*frames));
	struct sl_error *error = NULL;

	if (!frames)
		return error_no_memory();
	for (uint32_t i = 0; !error && i < count; i++)
		error = describe_frame(finder, stack, depth - i, &frames[i]);
	if (error)
		return error;
	if (count < depth || stack->root)
		frames[count++] = (struct sl_backtrace_frame){
			.kind = SL_FRAME_MARKER,
			.symbol = depth > BACKTRACE_MAX_FRAMES ? "[deeper]" :
				  stack->root == MARKER_GAP    ? "[gap]" :
								 "[switch]"
		};
	ret->frames = result_list(finder->arena, frames, count, sizeof(*frames));
	ret->depth = count;
	finder->left--;
	return ret->frames ? NULL : error_no_memory();
}

/* Only A64 code has regions, so an instruction's offset follows from its number. */
static struct sl_error *run_segment(struct finder *finder, struct source_progress *progress,
				    struct stack *stack, const struct segment *segment,
				    struct reached first)
{
	uint64_t start = progress->instructions;
	struct sl_error *error = NULL;
	struct reached *reached;

	stack_run(stack, segment);
	if (!vec_extend(&finder->reached.items[stack->index], (size_t)stack_depth(stack) + 1))
		return error_no_memory();
	reached = &finder->reached.items[stack->index].items[stack_depth(stack)];
	*reached = (struct reached){ first.code, .node = stack->top->node };
	progress->instructions += segment->instructions;
	for (; !error && progress->next < progress->end &&
	       (*progress->next)->position.instruction < progress->instructions;
	     progress->next++) {
		reached->offset =
			first.offset + 4 * ((*progress->next)->position.instruction - start);
		error = take_backtrace(finder, stack, *progress->next);
	}
	reached->offset = first.offset + MIN(4 * (segment->instructions - 1), segment->end - 2);
	return error;
}

static struct sl_error *run_block(struct finder *finder, const struct timed_batch *batch,
				  const struct timed_block *timed)
{
	const struct block *block = timed_batch_block(batch, timed);
	struct slice *slice = &finder->blocks.items[EDGE_BLOCK(timed->edge)];
	struct stack *stack = &stacks_running(&finder->stacks, batch->source)->stack;
	struct source_progress *progress =
		&finder->progress[batch->source - finder->stacks.recording->sources.items];
	struct sl_error *error = NULL;

	if (!vec_extend(&finder->reached, (size_t)stack->index + 1))
		return error_no_memory();
	if (!slice->count)
		error = segments_of_block(&finder->stacks.functions, block, &finder->segments,
					  slice);
	for (uint32_t i = 0; !error && i < slice->count; i++) {
		struct segment segment = finder->segments.items[slice->first + i];
		struct reached first = { .code = block->code, .offset = segment.address };

		segment.address += timed->address - block->offset;
		if (!EDGE_TAKEN(timed->edge))
			segment.transfer = TRANSFER_ONWARD;
		error = run_segment(finder, progress, stack, &segment, first);
	}
	return error;
}

static struct sl_error *take_batch(struct finder *finder, const struct timed_batch *batch)
{
	struct sl_error *error = NULL;

	if (!vec_extend(&finder->blocks, batch->block_count))
		return error_no_memory();
	for (size_t i = 0; !error && i < batch->count; i++) {
		const struct timed_block *timed = &batch->timed_blocks[i];

		if (timed->edge)
			error = run_block(finder, batch, timed);
		else if (!stacks_take_mark(&finder->stacks, batch->source,
					   timed_batch_mark(batch, timed)))
			return error_no_memory();
	}
	if (batch->ends)
		stacks_end_stream(&finder->stacks, batch->source);
	return error ? error : call_tree_check(&finder->stacks.world.tree);
}

static int compare_positions(const void *left, const void *right)
{
	const struct position *a = &(*(struct backtrace *const *)left)->position;
	const struct position *b = &(*(struct backtrace *const *)right)->position;

	return a->source != b->source ? COMPARE(a->source, b->source) :
					COMPARE(a->instruction, b->instruction);
}

static void deal_out(struct finder *finder, struct backtrace **sorted)
{
	qsort(sorted, finder->left, sizeof(struct backtrace *), compare_positions);
	for (struct backtrace **at = sorted; at < sorted + finder->left; at++) {
		struct source_progress *progress = &finder->progress[(*at)->position.source];

		progress->next = progress->next ? progress->next : at;
		progress->end = at + 1;
	}
}

static struct sl_error *follow(struct finder *finder, const struct run_options *run)
{
	struct timed_reader *reader = NULL;
	const struct timed_batch *batch;
	struct sl_error *error = timed_reader_create(run, READ_BY_TIME, &reader);

	while (!error && finder->left && !(error = timed_reader_next(reader, &batch)) && batch)
		error = take_batch(finder, batch);
	timed_reader_destroy(reader);
	return error;
}

struct sl_error *backtraces_find(struct arena *arena, const struct run_options *run,
				 struct debug *debug, struct backtrace *list, size_t count)
{
	struct finder finder = { .arena = arena, .debug = debug, .left = count };
	struct backtrace **sorted = result_list(arena, list, count, sizeof(*list));
	struct sl_error *error = stacks_init(&finder.stacks, run->recording, debug,
					     &(struct sl_stacks_options){ 0 });

	finder.progress = calloc(run->recording->sources.count, sizeof(*finder.progress));
	if (!error && sorted && finder.progress) {
		deal_out(&finder, sorted);
		error = follow(&finder, run);
	} else if (!error) {
		error = error_no_memory();
	}
	vec_for_each(reached, &finder.reached)
		vec_deinit(reached);
	vec_deinit(&finder.reached);
	vec_deinit(&finder.blocks);
	vec_deinit(&finder.segments);
	free(finder.progress);
	stacks_deinit(&finder.stacks);
	return error;
}
