#include "analysis/stacks/calls.h"

#include "analysis/stacks/function_sums.h"
#include "engine/rows.h"

/* How far a thread has come. */
struct progress {
	uint64_t instructions, cycles, time;
};

struct shown_opening {
	struct progress at;
	/* It is in code that the filter passes; the visitor was told of it; from its start. */
	bool is_chosen, is_shown, is_whole;
};

struct timeline {
	struct progress now;
	/* When its last block began, or its last mark came. */
	uint64_t last_time;
	/* Beside its frames. */
	VEC(struct shown_opening) openings;
};

struct follower {
	struct stacks *stacks;
	struct spans *spans;
	const struct call_visitor *visitor;
	/* Beside the timed reader's blocks. */
	VEC(struct slice) blocks;
	segment_list segments;
	/* Beside the threads. */
	VEC(struct timeline) timelines;
	/* Of the batch at hand, or NULL. */
	struct source_selection *selection;
	/* A copy of the stacks', which other threads may be adding to. */
	VEC(struct function) functions;
	/* The visitor has had the first @skipped already. */
	uint64_t visited, skipped;
	bool is_narrowed, counts_cycles, stopped, failed;
};

static const struct function *function_at(struct follower *follower, uint32_t index)
{
	static const struct function none;
	struct functions *functions = &follower->stacks->functions;
	size_t count = follower->functions.count;

	if (unlikely(index >= count)) {
		pthread_mutex_lock(&functions->lock);
		follower->failed |= !vec_append(&follower->functions, functions->list.items + count,
						functions->list.count - count);
		pthread_mutex_unlock(&functions->lock);
	}
	return index < follower->functions.count ? &follower->functions.items[index] : &none;
}

static struct call describe(struct follower *follower, const struct stack *stack,
			    enum sl_call_type type)
{
	const struct thread_stack *owner = follower->stacks->threads.items[stack->index];
	const struct function *function = function_at(follower, stack->top->function);
	const struct progress *now = &follower->timelines.items[stack->index].now;

	return (struct call){ .call = { .type = type,
					.kind = function->kind,
					.comm = owner->thread->comm,
					.dso = function->dso,
					.symbol = function->symbol,
					.pid = owner->thread->pid,
					.tid = owner->thread->tid,
					.cpu = owner->cpu,
					.stack = stack->index,
					.depth = stack_depth(stack) - 1,
					.time = now->time },
			      .thread_instructions = now->instructions,
			      .thread_cycles = now->cycles,
			      .function = stack->top->function };
}

static bool is_to_be_visited(struct follower *follower)
{
	return !follower->stopped && !follower->failed && ++follower->visited > follower->skipped;
}

static void visit(struct follower *follower, const struct call *call)
{
	if (is_to_be_visited(follower))
		follower->stopped = !follower->visitor->call(follower->visitor->context, call);
}

static void open_frame(struct follower *follower, const struct stack *stack,
		       struct timeline *timeline, enum sl_call_type type)
{
	struct shown_opening opening = { .at = timeline->now, .is_whole = type == SL_CALL_ENTER };
	struct call call = describe(follower, stack, type);

	opening.is_chosen =
		(timeline->openings.count && vec_last(&timeline->openings)->is_chosen) ||
		stacks_choose(follower->stacks, call.function);
	opening.is_shown = opening.is_chosen && stack->weight &&
			   spans_admit(follower->spans, timeline->now.time, 0);
	follower->failed |= !vec_push(&timeline->openings, opening);
	timeline->last_time = timeline->now.time;
	if (opening.is_shown)
		visit(follower, &call);
}

static void close_frame(struct follower *follower, const struct stack *stack,
			struct timeline *timeline, enum sl_call_type type)
{
	struct shown_opening opening = timeline->openings.items[--timeline->openings.count];
	struct call call = describe(follower, stack, type);

	if (!opening.is_shown)
		return;
	/* A frame that is cut is known to have been open only while its thread was seen. */
	call.call.time = type == SL_CALL_CUT ? timeline->last_time : timeline->now.time;
	timeline->last_time = call.call.time;
	call.call.instructions = timeline->now.instructions - opening.at.instructions;
	call.call.cycles = timeline->now.cycles - opening.at.cycles;
	call.is_timed = opening.at.time != TIME_UNKNOWN;
	if (call.is_timed)
		call.call.duration = call.call.time - opening.at.time;
	call.is_whole = opening.is_whole && type != SL_CALL_CUT;
	visit(follower, &call);
}

/* Tells the durations how far the thread has come. False when memory runs out. */
static bool keep_up(struct follower *follower, const struct stack *stack)
{
	struct durations *durations = follower->visitor->durations;
	struct thread_calls *calls = durations_of_thread(durations, stack);
	const struct progress *now;

	if (!calls || !vec_extend(&follower->timelines, (size_t)stack->index + 1))
		return false;
	now = &follower->timelines.items[stack->index].now;
	calls->time = now->time;
	calls->progress = durations->measure == SL_MEASURE_TIME	  ? now->time :
			  durations->measure == SL_MEASURE_CYCLES ? now->cycles :
								    now->instructions;
	return true;
}

static void measure(struct follower *follower, const struct stack *stack, enum sl_call_type type)
{
	uint64_t time = follower->timelines.items[stack->index].now.time;
	struct durations *durations = follower->visitor->durations;

	durations->failed |= !keep_up(follower, stack);
	durations_observe(durations, stack, type,
			  stack->weight && spans_admit(follower->spans, time, 0) &&
				  (durations->measure != SL_MEASURE_TIME || time != TIME_UNKNOWN));
	follower->failed = durations->failed;
}

static void observe_switch(void *context, const struct stack *stack, enum switch_event event,
			   uint64_t address)
{
	struct follower *follower = context;
	struct durations *durations = follower->visitor->durations;

	durations->failed |= !keep_up(follower, stack);
	durations_observe_switch(durations, stack, event, address);
	follower->failed |= durations->failed;
}

static void observe(void *context, const struct stack *stack, enum sl_call_type type)
{
	struct follower *follower = context;

	if (follower->failed || !vec_extend(&follower->timelines, (size_t)stack->index + 1))
		follower->failed = true;
	else if (follower->visitor->durations)
		measure(follower, stack, type);
	else
		(type <= SL_CALL_FOUND ? open_frame : close_frame)(
			follower, stack, &follower->timelines.items[stack->index], type);
}

/* A thread's time never goes back, though the clocks of two CPUs may differ a little. */
static struct timeline *move_clock(struct follower *follower, const struct thread_stack *thread,
				   uint64_t time)
{
	struct timeline *timeline;

	if (!vec_extend(&follower->timelines, (size_t)thread->stack.index + 1))
		return NULL;
	timeline = &follower->timelines.items[thread->stack.index];
	timeline->now.time = MAX(timeline->now.time, time);
	return timeline;
}

/* As stack_run() and the counting after it, for a segment that may be selected only in part. */
static void run_selected(struct source_selection *selection, struct stack *stack,
			 const struct segment *segment, uint64_t fine_cycles)
{
	uint32_t weight = stack->weight, leaf;
	bool has_first;
	uint32_t count = state_selection_take(selection, segment->instructions, &has_first);
	struct call_node *node;

	stack->weight &= has_first;
	leaf = stack_run(stack, segment);
	stack->weight = weight;
	node = &stack->world->tree.nodes.items[weight ? leaf : 0];
	node->instructions += count;
	node->fine_cycles += count == segment->instructions ?
				     fine_cycles :
				     fine_cycles / segment->instructions * count;
}

static void run_block(struct follower *follower, struct stack *stack, struct timeline *timeline,
		      const struct timed_block *timed, const struct block *block)
{
	struct slice slice = follower->blocks.items[EDGE_BLOCK(timed->edge)];
	uint64_t fine_left = timed->fine_cycles, left = timed->cycles;
	uint32_t weight = stack->weight, instructions = block->instructions;

	stack->weight &= spans_admit(follower->spans, timed->time, instructions);
	for (uint32_t i = 0; i < slice.count; i++) {
		struct segment segment = follower->segments.items[slice.first + i];
		uint64_t fine_cycles = fine_left, cycles = left;

		if (segment.instructions < instructions) {
			fine_cycles = timed->fine_each * segment.instructions;
			cycles = MIN(fine_cycles >> CYCLE_FRACTION_BITS, left);
		}
		segment.address += timed->address - block->offset;
		if (!EDGE_TAKEN(timed->edge))
			segment.transfer = TRANSFER_ONWARD;
		if (unlikely(follower->selection)) {
			run_selected(follower->selection, stack, &segment, fine_cycles);
		} else {
			uint32_t leaf = stack_run(stack, &segment);
			struct call_node *node =
				&stack->world->tree.nodes.items[stack->weight ? leaf : 0];

			node->instructions += segment.instructions;
			node->fine_cycles += fine_cycles;
		}
		timeline->now.instructions += segment.instructions;
		timeline->now.cycles += cycles;
		fine_left -= fine_cycles;
		left -= cycles;
		instructions -= segment.instructions;
	}
	stack->weight = weight;
	timeline->last_time = timeline->now.time;
}

static struct sl_error *take_block(struct follower *follower, const struct timed_batch *batch,
				   const struct timed_block *timed)
{
	const struct block *block = timed_batch_block(batch, timed);
	struct slice *slice = &follower->blocks.items[EDGE_BLOCK(timed->edge)];
	struct thread_stack *thread = stacks_running(follower->stacks, batch->source);
	struct timeline *timeline = move_clock(follower, thread, timed->time);
	struct sl_error *error = NULL;

	if (!timeline)
		return error_no_memory();
	if (!slice->count)
		error = segments_of_block(&follower->stacks->functions, block, &follower->segments,
					  slice);
	if (!error)
		run_block(follower, &thread->stack, timeline, timed, block);
	return error;
}

/* Before a gap or an exception takes effect. */
static bool see_mark(void *context, const struct trace_source *source, const struct mark *mark,
		     uint64_t time)
{
	struct follower *follower = context;
	const struct call_visitor *visitor = follower->visitor;
	struct thread_stack *thread = stacks_of_source(follower->stacks, source)->current;

	if (!move_clock(follower, thread, time))
		return false;
	if (mark->kind == MARK_GAP && !mark->gap.repeated && visitor->gap && thread->stack.weight &&
	    spans_admit(follower->spans, time, 0) && is_to_be_visited(follower)) {
		struct call call = describe(follower, &thread->stack, SL_CALL_CUT);

		follower->stopped = !visitor->gap(visitor->context, &call, mark);
	}
	return true;
}

static bool take_mark(struct follower *follower, const struct timed_batch *batch,
		      const struct timed_block *timed)
{
	const struct mark *mark = timed_batch_mark(batch, timed);

	return ((mark->kind != MARK_GAP && mark->kind != MARK_EXCEPTION) ||
		see_mark(follower, batch->source, mark, timed->time)) &&
	       stacks_take_mark(follower->stacks, batch->source, mark);
}

static struct sl_error *take_batch(struct follower *follower, const struct timed_batch *batch)
{
	struct sl_error *error = NULL;

	if (!vec_extend(&follower->blocks, batch->block_count))
		return error_no_memory();
	if (follower->visitor->selection)
		follower->selection =
			&follower->visitor->selection->sources
				 .items[batch->source - follower->stacks->recording->sources.items];
	for (size_t i = 0; !error && i < batch->count; i++) {
		if (batch->timed_blocks[i].edge)
			error = take_block(follower, batch, &batch->timed_blocks[i]);
		else if (!take_mark(follower, batch, &batch->timed_blocks[i]))
			return error_no_memory();
	}
	if (batch->ends)
		stacks_end_stream(follower->stacks, batch->source);
	if (!error && (!function_sums_keep_up(follower->stacks, follower->visitor->durations) ||
		       !folding_keep_up(follower->stacks)))
		return error_no_memory();
	return error ? error : call_tree_check(&follower->stacks->world.tree);
}

static struct sl_error *follow(struct follower *follower, struct timed_reader *reader,
			       struct ledger *ret)
{
	while (!follower->stopped && !follower->failed) {
		const struct timed_batch *batch;
		struct sl_error *error = timed_reader_next(reader, &batch);

		if (!error && batch)
			error = take_batch(follower, batch);
		if (error)
			return error;
		if (batch)
			continue;
		stacks_close(follower->stacks, follower->is_narrowed);
		if (!follower->failed)
			return spans_ledger(follower->spans, reader, ret);
	}
	return follower->failed ? error_no_memory() : NULL;
}

static void follower_deinit(struct follower *follower)
{
	follower->stacks->world.observe = NULL;
	follower->stacks->world.observe_switch = NULL;
	follower->stacks->world.context = NULL;
	vec_for_each(timeline, &follower->timelines)
		vec_deinit(&timeline->openings);
	vec_deinit(&follower->timelines);
	vec_deinit(&follower->blocks);
	vec_deinit(&follower->segments);
	vec_deinit(&follower->functions);
}

struct sl_error *calls_follow(struct stacks *stacks, const struct run_options *run,
			      struct spans *spans, const struct call_visitor *visitor,
			      bool *stopped_ret, struct ledger *ret)
{
	struct follower follower = {
		.stacks = stacks, .spans = spans, .visitor = visitor, .is_narrowed = run->narrowing
	};
	struct timed_reader *reader;
	struct sl_error *error = timed_reader_create(run, READ_BY_TIME, &reader);

	if (error)
		return error;
	stacks->world.observe = visitor->call || visitor->durations ? observe : NULL;
	stacks->world.observe_switch = visitor->durations ? observe_switch : NULL;
	stacks->world.context = &follower;
	error = follow(&follower, reader, ret);
	*stopped_ret = follower.stopped;
	follower_deinit(&follower);
	timed_reader_destroy(reader);
	return error;
}

static bool see_arrival(void *context, const struct thread_stack *thread, uint64_t time)
{
	return move_clock(context, thread, time);
}

static bool see_run(void *context, const struct thread_stack *thread, struct frame_run run)
{
	struct follower *follower = context;
	struct timeline *timeline = move_clock(follower, thread, run.end_time);

	if (!timeline)
		return false;
	timeline->now.instructions += run.instructions;
	timeline->now.cycles += follower->counts_cycles ? run.progress : 0;
	timeline->last_time = timeline->now.time;
	return !follower->stopped && !follower->failed;
}

struct sl_error *calls_follow_threads(struct stacks *stacks, const struct run_options *run,
				      const struct call_visitor *visitor,
				      struct call_attempt *attempt, bool *stopped_ret,
				      struct ledger *ret)
{
	struct spans always = { 0 };
	struct follower follower = {
		.stacks = stacks, .spans = &always, .visitor = visitor, .skipped = attempt->visited
	};
	const struct graft_observer observer = { observe, see_arrival, see_run, see_mark,
						 .context = &follower };
	struct sl_error *error;

	vec_for_each(source, &run->recording->sources)
		follower.counts_cycles |= source_counts_cycles(source);
	error = stack_tally_observed(stacks, &observer,
				     follower.counts_cycles ? SL_MEASURE_CYCLES :
							      SL_MEASURE_INSTRUCTIONS,
				     run, &attempt->method, &attempt->again, ret);
	if (!error && !attempt->again)
		stacks_close(stacks, run->narrowing);
	attempt->visited = follower.visited;
	attempt->again &= !follower.stopped;
	*stopped_ret = follower.stopped;
	follower_deinit(&follower);
	/* The one way to stop the stints is to fail them. */
	if (follower.stopped) {
		sl_error_destroy(error);
		return NULL;
	}
	return error || !follower.failed ? error : error_no_memory();
}
