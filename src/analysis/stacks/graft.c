#include "analysis/stacks/graft.h"

/* A clock is asked in order, so the questions are gathered first. */
struct dating {
	struct stream_place place;
	/* An index into the spreads, or into the thread's open calls. */
	size_t index;
	bool is_spread;
	/* For a spread: the number of the call. */
	uint64_t call;
};

void grafter_deinit(struct grafter *grafter)
{
	vec_deinit(&grafter->datings);
}

static void add_costs(struct grafter *grafter, const struct stack *stack,
		      const struct subtree_node *nodes, size_t count)
{
	struct call_tree *tree = &stack->world->tree;
	uint64_t weight = stack->weight;
	uint32_t at = stack->top->node;

	for (size_t i = 0; i < count; i++) {
		struct call_node *node;

		if (i)
			at = call_tree_child_after(tree, at, grafter->nodes[nodes[i].parent],
						   nodes[i].function);
		grafter->nodes[i] = at;
		node = &tree->nodes.items[at];
		node->calls += nodes[i].calls * weight;
		node->instructions += nodes[i].instructions * weight;
		node->fine_cycles += nodes[i].fine_cycles * weight;
	}
}

static void open_frames(const struct grafter *grafter, struct stack *stack,
			const struct subtree_frame *frames, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (i)
			stack_push_known(stack, grafter->nodes[frames[i].node], frames[i].function,
					 frames[i].traits);
		stack->top->resume = frames[i].resume;
		stack->top->leaf = grafter->nodes[frames[i].leaf];
	}
}

/* One subtree's calls being added. */
struct measuring {
	struct grafter *grafter;
	const struct thread_stack *thread;
	const struct piece *piece;
	const struct piece_position *position;
	bool dates;
};

static bool add_extremes(const struct measuring *measuring, size_t node)
{
	struct grafter *grafter = measuring->grafter;
	const struct piece *piece = measuring->piece;
	size_t at = measuring->position->node + node;
	const struct extremes *extremes = &piece->extremes.items[at];
	uint32_t index = durations_spread(grafter->durations, measuring->thread->group,
					  piece->nodes.items[at].function);
	struct slowest_call slowest = {
		.value = extremes->max,
		.number = grafter->durations->ended_calls + extremes->slowest,
		.tid = measuring->thread->thread->tid,
		.node = grafter->nodes[node],
	};

	grafter->spreads[node] = index;
	if (index == MAP_NONE)
		return false;
	return !spread_widen(&grafter->durations->spreads.items[index], extremes->min, &slowest) ||
	       !measuring->dates ||
	       vec_push(&grafter->datings,
			(struct dating){ extremes->start, index, true, slowest.number });
}

static bool add_ended_calls(const struct measuring *measuring, const struct subtree_timing *timing)
{
	struct grafter *grafter = measuring->grafter;
	const struct piece_position *position = measuring->position;
	const struct piece *piece = measuring->piece;
	const struct subtree_node *nodes = piece->nodes.items + position->node;

	grafter->is_chosen[0] =
		durations_top_is_chosen(grafter->durations, &measuring->thread->stack);
	for (size_t i = 1; i < piece->subtrees.items[position->subtree].node_count; i++) {
		grafter->is_chosen[i] =
			grafter->is_chosen[nodes[i].parent] ||
			(nodes[i].calls && stacks_choose(grafter->stacks, nodes[i].function));
		if (grafter->is_chosen[i] &&
		    piece->extremes.items[position->node + i].min != UINT64_MAX &&
		    !add_extremes(measuring, i))
			return false;
	}
	if (!durations_reserve(grafter->durations, timing->ended_entry_count))
		return false;
	for (size_t i = 0; i < timing->ended_entry_count; i++) {
		struct ended_calls calls = piece->ended_calls.items[position->ended_entry + i];

		if (grafter->is_chosen[calls.node])
			durations_count(grafter->durations, grafter->spreads[calls.node],
					calls.bucket, calls.count);
	}
	return true;
}

static bool add_open_calls(const struct measuring *measuring, const struct subtree_timing *timing,
			   struct thread_calls *calls)
{
	struct grafter *grafter = measuring->grafter;
	const struct stack *stack = &measuring->thread->stack;
	const struct piece *piece = measuring->piece;

	for (size_t i = 0; i < timing->open_call_count; i++) {
		const struct open_call *call =
			&piece->open_calls.items[measuring->position->open_call + i];

		if (!durations_open(
			    grafter->durations, calls,
			    (struct opening){
				    .progress = calls->progress + call->progress -
						timing->start_progress,
				    .depth = stack_depth(stack) + call->depth,
				    .function =
					    piece->nodes
						    .items[measuring->position->node + call->node]
						    .function,
				    .node = grafter->nodes[call->node],
				    .is_measured = stack->weight }) ||
		    (measuring->dates &&
		     !vec_push(&grafter->datings,
			       (struct dating){ .place = call->start,
						.index = calls->openings.count - 1 })))
			return false;
	}
	return true;
}

static int compare_datings(const void *left, const void *right)
{
	const struct dating *a = left, *b = right;

	return a->place.instructions != b->place.instructions ?
		       COMPARE(a->place.instructions, b->place.instructions) :
		       COMPARE(a->place.marks, b->place.marks);
}

static void date_calls(struct grafter *grafter, const struct piece *piece,
		       struct thread_calls *calls, struct stream_clock *clock)
{
	if (grafter->datings.count && grafter->datings.items->is_spread)
		vec_sort(&grafter->datings, compare_datings);
	vec_for_each(dating, &grafter->datings) {
		uint64_t time = stream_clock_time(clock, piece_place(piece, dating->place));
		struct slowest_call *slowest =
			dating->is_spread ?
				&grafter->durations->spreads.items[dating->index].slowest :
				NULL;

		if (!slowest)
			calls->openings.items[dating->index].time = time;
		else if (slowest->number == dating->call)
			slowest->time = time;
	}
	grafter->datings.count = 0;
}

static bool measure(struct grafter *grafter, const struct thread_stack *thread,
		    struct thread_calls *calls, const struct piece *piece,
		    struct piece_position *position, struct stream_clock *clock)
{
	const struct subtree_timing *timing = &piece->timings.items[position->subtree];
	struct measuring measuring = { grafter, thread, piece, position, clock != NULL };

	if ((timing->ended_call_count && thread->stack.weight &&
	     !add_ended_calls(&measuring, timing)) ||
	    !add_open_calls(&measuring, timing, calls))
		return false;
	date_calls(grafter, piece, calls, clock);
	grafter->durations->ended_calls += timing->ended_call_count;
	calls->progress += timing->end_progress - timing->start_progress;
	position->open_call += timing->open_call_count;
	position->ended_entry += timing->ended_entry_count;
	return true;
}

static uint64_t time_at(struct stream_clock *clock, const struct piece *piece,
			struct stream_place place)
{
	return clock ? stream_clock_time(clock, piece_place(piece, place)) : TIME_UNKNOWN;
}

struct frame_run subtree_run(const struct piece *piece, const struct subtree_timing *timing,
			     struct stream_clock *clock)
{
	struct stream_place end = timing->end;

	/* Still in its last block, as what follows that may come after a pause. */
	end.blocks -= end.blocks > timing->start.blocks;
	return (struct frame_run){ end.instructions - timing->start.instructions,
				   timing->end_progress - timing->start_progress,
				   time_at(clock, piece, end) };
}

bool graft_next(struct grafter *grafter, const struct piece *piece, struct piece_position *position,
		struct stream_clock *clock)
{
	const struct subtree *subtree = &piece->subtrees.items[position->subtree];
	struct thread_stack *thread = stacks_running(grafter->stacks, piece->source);
	struct stack *stack = &thread->stack;
	const struct graft_observer *observer = grafter->observer;
	struct thread_calls *calls = NULL;

	if (grafter->durations && !(calls = durations_of_thread(grafter->durations, stack))) {
		grafter->failed = true;
		return true;
	}
	if (calls && clock)
		calls->time = time_at(clock, piece, piece->timings.items[position->subtree].start);
	if (observer && !observer->arrive(observer->context, thread,
					  time_at(clock, piece,
						  piece->timings.items[position->subtree].start))) {
		grafter->failed = true;
		return true;
	}
	stack_arrive(stack, &(struct segment){ .address = subtree->address,
					       .function = subtree->function,
					       .traits = subtree->traits });
	if (stack_depth(stack) + SUBTREE_MAX_FRAMES >= STACK_MAX_FRAMES && !grafter->is_plain)
		return false;
	add_costs(grafter, stack, piece->nodes.items + position->node, subtree->node_count);
	if (calls && (grafter->durations->failed ||
		      !measure(grafter, thread, calls, piece, position, clock)))
		grafter->failed = true;
	if (observer &&
	    !(observer->listed ?
		      observer->subtree(observer->context, thread, piece, position, clock) :
		      observer->ran(
			      observer->context, thread,
			      subtree_run(piece, &piece->timings.items[position->subtree], clock))))
		grafter->failed = true;
	open_frames(grafter, stack, piece->frames.items + position->frame, subtree->frame_count);
	stack->pending = subtree->transfer;
	stack->target = NO_ADDRESS;
	position->subtree++;
	position->node += subtree->node_count;
	position->frame += subtree->frame_count;
	return true;
}
