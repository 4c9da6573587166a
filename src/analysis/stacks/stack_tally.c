/*
 * A thread that moves between CPUs leaves its trace in several sources. What it runs
 * on one between two switches is a stint. Stints of one thread cannot overlap, so it
 * is enough to take whole stints, in the order of any timestamp that each holds.
 */
#include "analysis/stacks/stack_tally.h"

#include "analysis/stacks/path_summaries.h"
#include "engine/cycle_window.h"
#include "engine/timed_reader.h"

/* Instructions that wait for the next count of cycles. */
struct share {
	uint32_t node, instructions;
};

/* What is read in one order: all the recording, or one source. */
struct segment_cursor {
	struct segment_tape tape;
	size_t next_segment, next_mark;
	/* NULL once it has ended. */
	const struct trace_source *source;
	const struct fragment *fragment;
	bool ends_stream, counts_cycles;
	/* That of the next stint, and the last timestamp so far. */
	uint64_t time, last_timestamp;

	VEC(struct share) window;
	uint64_t window_instructions;
	bool window_spoilt;
};

struct tallier {
	struct stacks *stacks;
	struct tape_reader *tapes;
	struct path_summaries summaries;
	uint64_t generation, unattributed_cycles;
	bool merges;
	VEC(struct segment_cursor) cursors;
};

/* What the loop below knows to do by itself; stack_run() gives the same, only later. */
static ALWAYS_INLINE bool take_common(struct stack *stack, struct call_tree *tree,
				      struct frame **top, unsigned pending,
				      const struct segment *segment)
{
	struct frame *frame = *top;

	if (pending == TRANSFER_CALL) {
		uint32_t node = call_tree_slot(tree, frame->leaf, segment->function)->node;

		if (unlikely(!node || frame + 1 == stack->end ||
			     (segment->traits & (TRAIT_SETJMP | TRAIT_RETHROWS))))
			return false;
		tree->nodes.items[node].calls += stack->weight;
		frame_init(frame + 1, node, segment->function, segment->traits);
		*top = frame + 1;
		return true;
	}
	frame -= pending == TRANSFER_RETURN;
	if (unlikely((pending > TRANSFER_RETURN) | (frame->function != segment->function) |
		     (frame->interruption != 0) |
		     ((pending == TRANSFER_RETURN) & (frame->resume != segment->address))))
		return false;
	*top = frame;
	return true;
}

/* @shares is NULL, or has room for one for each segment. Returns how many instructions ran. */
static ALWAYS_INLINE uint64_t run_segments(struct stack *stack, const struct segment *segment,
					   const struct segment *end, struct share *shares)
{
	struct call_tree *tree = &stack->world->tree;
	unsigned pending = stack->paused ? TRANSFER_START : stack->pending;
	struct frame *top = stack->top;
	uint64_t weight = stack->weight, instructions = 0;

	for (; segment < end; segment++) {
		if (likely(!segment->scope && take_common(stack, tree, &top, pending, segment))) {
			top->resume = segment->address + (uint64_t)segment->end;
			top->leaf = top->node;
		} else {
			stack->top = top;
			if (pending != TRANSFER_START)
				stack->pending = (uint8_t)pending;
			stack_run(stack, segment);
			top = stack->top;
		}
		pending = segment->transfer;
		tree->nodes.items[top->leaf].instructions += segment->instructions * weight;
		instructions += segment->instructions;
		if (shares)
			*shares++ = (struct share){ weight ? top->leaf : 0, segment->instructions };
	}
	stack->top = top;
	stack->pending = (uint8_t)pending;
	stack->target = NO_ADDRESS;
	return instructions;
}

static bool run_up_to(struct stacks *stacks, struct segment_cursor *cursor, size_t end)
{
	const struct segment *first = cursor->tape.segments.items + cursor->next_segment;
	size_t count = end - cursor->next_segment;
	struct stack *stack;

	if (!count)
		return true;
	stack = &stacks_running(stacks, cursor->source)->stack;
	cursor->next_segment = end;
	if (!cursor->counts_cycles || cursor->window_spoilt) {
		run_segments(stack, first, first + count, NULL);
		return true;
	}
	if (!vec_reserve(&cursor->window, count))
		return false;
	cursor->window_instructions += run_segments(stack, first, first + count,
						    cursor->window.items + cursor->window.count);
	cursor->window.count += count;
	cursor->window_spoilt = cursor->window_instructions > WINDOW_MAX_INSTRUCTIONS;
	return true;
}

static void reset_window(struct segment_cursor *cursor)
{
	cursor->window.count = cursor->window_instructions = 0;
	cursor->window_spoilt = false;
}

static void close_window(struct tallier *tallier, struct segment_cursor *cursor,
			 const struct mark *mark)
{
	struct call_node *nodes = tallier->stacks->world.tree.nodes.items;

	if (!cursor->window_spoilt && window_can_spread(mark, cursor->window_instructions)) {
		uint64_t extra, each = window_spread(mark, cursor->window_instructions, &extra);

		vec_for_each(share, &cursor->window)
			nodes[share->node].fine_cycles += each * share->instructions;
		nodes[vec_last(&cursor->window)->node].fine_cycles += extra;
	} else {
		tallier->unattributed_cycles += mark->cycles.count;
	}
	reset_window(cursor);
}

static bool take_mark(struct tallier *tallier, struct segment_cursor *cursor,
		      const struct mark *mark)
{
	if (mark->kind == MARK_CYCLES) {
		close_window(tallier, cursor, mark);
		return true;
	}
	if (mark->kind == MARK_TIMESTAMP && mark->value)
		cursor->last_timestamp = mark->value;
	cursor->window_spoilt |= window_is_spoilt_by(mark);
	return stacks_take_mark(tallier->stacks, cursor->source, mark);
}

static struct sl_error *fetch(struct tallier *tallier, struct segment_cursor *cursor)
{
	const struct tape *tape;
	struct sl_error *error =
		tallier->merges ?
			tape_reader_next_of(tallier->tapes,
					    (size_t)(cursor - tallier->cursors.items), &tape) :
			tape_reader_next(tallier->tapes, &tape);

	cursor->source = NULL;
	if (!error)
		error = call_tree_check(&tallier->stacks->world.tree);
	if (error || !tape)
		return error;
	if (tallier->generation != tape_reader_generation(tallier->tapes))
		path_summaries_forget(&tallier->summaries);
	tallier->generation = tape_reader_generation(tallier->tapes);
	cursor->source = tape->source;
	cursor->fragment = tape->fragment;
	cursor->counts_cycles = source_counts_cycles(tape->source);
	cursor->ends_stream = tape_reader_ends_stream(tallier->tapes);
	cursor->next_segment = cursor->next_mark = 0;
	return path_summaries_translate(&tallier->summaries, tape, &cursor->tape);
}

/* With no timestamp in sight, a stint is as early as it can be; ties go by fragment. */
static void date_stint(struct segment_cursor *cursor)
{
	cursor->time = cursor->last_timestamp;
	for (size_t i = cursor->next_mark; cursor->source && i < cursor->tape.marks.count; i++) {
		const struct mark *mark = &cursor->tape.marks.items[i];

		if (mark->kind == MARK_TIMESTAMP && mark->value) {
			cursor->time = mark->value;
			return;
		}
	}
}

static bool ends_stint(const struct tallier *tallier, const struct segment_cursor *cursor,
		       const struct mark *mark)
{
	const struct stack_source *state = stacks_of_source(tallier->stacks, cursor->source);

	return tallier->merges && mark->kind == MARK_CONTEXT && state->has_run &&
	       mark->context.thread != state->current->thread;
}

/* Sets @stopped_ret if it stops before the end of the tape, at the next stint. */
static bool read_tape(struct tallier *tallier, struct segment_cursor *cursor, bool *stopped_ret)
{
	for (; cursor->next_mark < cursor->tape.marks.count; cursor->next_mark++) {
		const struct mark *mark = &cursor->tape.marks.items[cursor->next_mark];

		if (!run_up_to(tallier->stacks, cursor, mark->at))
			return false;
		*stopped_ret = ends_stint(tallier, cursor, mark);
		if (*stopped_ret) {
			stacks_leave(tallier->stacks, cursor->source);
			return true;
		}
		if (!take_mark(tallier, cursor, mark))
			return false;
	}
	return run_up_to(tallier->stacks, cursor, cursor->tape.segments.count);
}

static struct sl_error *run_stint(struct tallier *tallier, struct segment_cursor *cursor)
{
	struct sl_error *error = NULL;

	for (bool stopped = false; !error && !stopped && cursor->source;) {
		if (!read_tape(tallier, cursor, &stopped))
			return error_no_memory();
		if (stopped)
			break;
		stopped = cursor->ends_stream;
		if (stopped) {
			stacks_end_stream(tallier->stacks, cursor->source);
			reset_window(cursor);
		}
		error = fetch(tallier, cursor);
	}
	if (tallier->merges)
		date_stint(cursor);
	return error;
}

static struct segment_cursor *earliest(const struct tallier *tallier)
{
	struct segment_cursor *best = NULL;

	vec_for_each(cursor, &tallier->cursors)
		if (cursor->source &&
		    (!best || cursor->time < best->time ||
		     (cursor->time == best->time && cursor->fragment < best->fragment)))
			best = cursor;
	return best;
}

static struct sl_error *run_cursors(struct tallier *tallier)
{
	size_t count = 1;
	struct sl_error *error = tallier->merges ? tape_reader_split(tallier->tapes, &count) : NULL;
	struct segment_cursor *cursor;

	if (!error && !vec_extend(&tallier->cursors, count))
		return error_no_memory();
	for (size_t i = 0; !error && i < count; i++) {
		error = fetch(tallier, &tallier->cursors.items[i]);
		date_stint(&tallier->cursors.items[i]);
	}
	while (!error && (cursor = earliest(tallier)))
		error = run_stint(tallier, cursor);
	return error ? error : call_tree_check(&tallier->stacks->world.tree);
}

struct sl_error *stack_tally(struct stacks *stacks, const struct run_options *run,
			     struct ledger *ret)
{
	struct tallier tallier = { .stacks = stacks,
				   .summaries.functions = &stacks->functions,
				   .merges = run->recording->sources.count > 1 &&
					     trace_clock_of(run->recording, NULL) !=
						     TRACE_CLOCK_NONE };
	struct sl_error *error = tape_reader_create(run, 0, &tallier.tapes);

	if (error)
		return error;
	error = run_cursors(&tallier);
	if (!error && !ledger_copy(tape_reader_ledger(tallier.tapes), ret))
		error = error_no_memory();
	ret->unattributed_cycles += tallier.unattributed_cycles;
	vec_for_each(cursor, &tallier.cursors) {
		vec_deinit(&cursor->tape.segments);
		vec_deinit(&cursor->tape.marks);
		vec_deinit(&cursor->window);
	}
	vec_deinit(&tallier.cursors);
	path_summaries_deinit(&tallier.summaries);
	tape_reader_destroy(tallier.tapes);
	return error;
}
