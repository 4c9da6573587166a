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
struct track {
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
	struct playback *playback;
	struct summaries summaries;
	uint64_t generation, unattributed_cycles;
	bool merges;
	VEC(struct track) tracks;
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

static bool run_up_to(struct stacks *stacks, struct track *track, size_t end)
{
	const struct segment *first = track->tape.segments.items + track->next_segment;
	size_t count = end - track->next_segment;
	struct stack *stack;

	if (!count)
		return true;
	stack = &stacks_running(stacks, track->source)->stack;
	track->next_segment = end;
	if (!track->counts_cycles || track->window_spoilt) {
		run_segments(stack, first, first + count, NULL);
		return true;
	}
	if (!vec_reserve(&track->window, count))
		return false;
	track->window_instructions += run_segments(stack, first, first + count,
						   track->window.items + track->window.count);
	track->window.count += count;
	track->window_spoilt = track->window_instructions > WINDOW_MAX_INSTRUCTIONS;
	return true;
}

static void reset_window(struct track *track)
{
	track->window.count = track->window_instructions = 0;
	track->window_spoilt = false;
}

static void close_window(struct tallier *tallier, struct track *track, const struct mark *mark)
{
	struct call_node *nodes = tallier->stacks->world.tree.nodes.items;

	if (!track->window_spoilt && window_can_spread(mark, track->window_instructions)) {
		uint64_t extra, each = window_spread(mark, track->window_instructions, &extra);

		vec_for_each(share, &track->window)
			nodes[share->node].fine_cycles += each * share->instructions;
		nodes[vec_last(&track->window)->node].fine_cycles += extra;
	} else {
		tallier->unattributed_cycles += mark->cycles.count;
	}
	reset_window(track);
}

static bool take_mark(struct tallier *tallier, struct track *track, const struct mark *mark)
{
	if (mark->kind == MARK_CYCLES) {
		close_window(tallier, track, mark);
		return true;
	}
	if (mark->kind == MARK_TIMESTAMP && mark->value)
		track->last_timestamp = mark->value;
	track->window_spoilt |= window_is_spoilt_by(mark);
	return stacks_take_mark(tallier->stacks, track->source, mark);
}

static struct sl_error *fetch(struct tallier *tallier, struct track *track)
{
	const struct tape *tape;
	struct sl_error *error =
		tallier->merges ? playback_next_of(tallier->playback,
						   (size_t)(track - tallier->tracks.items), &tape) :
				  playback_next(tallier->playback, &tape);

	track->source = NULL;
	if (!error)
		error = call_tree_check(&tallier->stacks->world.tree);
	if (error || !tape)
		return error;
	if (tallier->generation != playback_generation(tallier->playback))
		summaries_forget(&tallier->summaries);
	tallier->generation = playback_generation(tallier->playback);
	track->source = tape->source;
	track->fragment = tape->fragment;
	track->counts_cycles = source_counts_cycles(tape->source);
	track->ends_stream = playback_ends_stream(tallier->playback);
	track->next_segment = track->next_mark = 0;
	return summaries_translate(&tallier->summaries, tape, &track->tape);
}

/* With no timestamp in sight, a stint is as early as it can be; ties go by fragment. */
static void date_stint(struct track *track)
{
	track->time = track->last_timestamp;
	for (size_t i = track->next_mark; track->source && i < track->tape.marks.count; i++) {
		const struct mark *mark = &track->tape.marks.items[i];

		if (mark->kind == MARK_TIMESTAMP && mark->value) {
			track->time = mark->value;
			return;
		}
	}
}

static bool ends_stint(const struct tallier *tallier, const struct track *track,
		       const struct mark *mark)
{
	const struct stack_lane *lane = stacks_lane(tallier->stacks, track->source);

	return tallier->merges && mark->kind == MARK_CONTEXT && lane->has_run &&
	       mark->context.thread != lane->current->thread;
}

/* Sets @stopped_ret if it stops before the end of the tape, at the next stint. */
static bool read_tape(struct tallier *tallier, struct track *track, bool *stopped_ret)
{
	for (; track->next_mark < track->tape.marks.count; track->next_mark++) {
		const struct mark *mark = &track->tape.marks.items[track->next_mark];

		if (!run_up_to(tallier->stacks, track, mark->at))
			return false;
		*stopped_ret = ends_stint(tallier, track, mark);
		if (*stopped_ret) {
			stacks_leave(tallier->stacks, track->source);
			return true;
		}
		if (!take_mark(tallier, track, mark))
			return false;
	}
	return run_up_to(tallier->stacks, track, track->tape.segments.count);
}

static struct sl_error *run_stint(struct tallier *tallier, struct track *track)
{
	struct sl_error *error = NULL;

	for (bool stopped = false; !error && !stopped && track->source;) {
		if (!read_tape(tallier, track, &stopped))
			return error_no_memory();
		if (stopped)
			break;
		stopped = track->ends_stream;
		if (stopped) {
			stacks_end_stream(tallier->stacks, track->source);
			reset_window(track);
		}
		error = fetch(tallier, track);
	}
	if (tallier->merges)
		date_stint(track);
	return error;
}

static struct track *earliest(const struct tallier *tallier)
{
	struct track *best = NULL;

	vec_for_each(track, &tallier->tracks)
		if (track->source &&
		    (!best || track->time < best->time ||
		     (track->time == best->time && track->fragment < best->fragment)))
			best = track;
	return best;
}

static struct sl_error *run_tracks(struct tallier *tallier)
{
	size_t count = 1;
	struct sl_error *error = tallier->merges ? playback_split(tallier->playback, &count) : NULL;
	struct track *track;

	if (!error && !vec_extend(&tallier->tracks, count))
		return error_no_memory();
	for (size_t i = 0; !error && i < count; i++) {
		error = fetch(tallier, &tallier->tracks.items[i]);
		date_stint(&tallier->tracks.items[i]);
	}
	while (!error && (track = earliest(tallier)))
		error = run_stint(tallier, track);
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
	struct sl_error *error = playback_create(run, &tallier.playback);

	if (error)
		return error;
	error = run_tracks(&tallier);
	if (!error && !ledger_copy(playback_ledger(tallier.playback), ret))
		error = error_no_memory();
	ret->unattributed_cycles += tallier.unattributed_cycles;
	vec_for_each(track, &tallier.tracks) {
		vec_deinit(&track->tape.segments);
		vec_deinit(&track->tape.marks);
		vec_deinit(&track->window);
	}
	vec_deinit(&tallier.tracks);
	summaries_deinit(&tallier.summaries);
	playback_destroy(tallier.playback);
	return error;
}
