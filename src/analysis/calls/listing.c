/*
 * A lane lists the calls that begin and end within one of its subtrees. The others open or close
 * frames at the join, where they follow the rules of durations: a call lasts until its caller has
 * control again, and so goes on through its tail calls.
 */
#include "analysis/calls/listing.h"

#include "analysis/stacks/stack_report.h"

/* A call that begins within the subtree at hand. */
struct inner_call {
	const struct open_call *start;
	/* NULL if it outlasts the subtree. */
	const struct listed_call *ended;
	uint64_t start_time, end_time;
};

/* A clock is asked in order, so the questions are gathered first. */
struct time_question {
	const struct stream_place *place;
	uint64_t *answer;
};

struct lister {
	struct call_log *log;
	struct stacks *stacks;
	struct listed_functions listed;
	bool counts_cycles;
	VEC(struct inner_call) inner;
	VEC(struct time_question) questions;
};

static bool passes(struct lister *lister, const struct stack *stack, uint32_t function)
{
	return stack->weight && stacks_choose(lister->stacks, function);
}

static void see_frame(void *context, const struct stack *stack, enum sl_call_type type)
{
	struct lister *lister = context;
	struct call_log *log = lister->log;
	struct logged_thread *thread =
		call_log_thread(log, lister->stacks->threads.items[stack->index]);
	uint32_t depth = stack_depth(stack), function = stack->top->function;
	bool opens = type <= SL_CALL_FOUND;

	if (!thread)
		return;
	call_log_cut(log, thread, depth + (opens ? stack->is_in_tail_call : type != SL_CALL_CUT));
	while ((type == SL_CALL_RETURN || type == SL_CALL_UNWOUND) && thread->unended.count &&
	       vec_last(&thread->unended)->depth == depth)
		call_log_close(log, thread, thread->now);
	if (!opens || !is_listed(&lister->listed, function))
		return;
	if (type == SL_CALL_ENTER)
		call_log_open(log, thread, thread->now, passes(lister, stack, function), depth);
	else
		log->unseen_count += passes(lister, stack, function);
}

static struct stream_point point_in(const struct lister *lister, const struct piece *piece,
				    uint64_t instructions)
{
	return stream_point_of(lister->stacks->recording, piece->fragment, piece->source,
			       instructions + piece->shift.instructions);
}

static bool see_piece(void *context, const struct piece *piece)
{
	struct lister *lister = context;

	vec_for_each(sync, &piece->syncs) {
		if (!vec_push(&lister->log->syncs,
			      (struct known_sync){ point_in(lister, piece, sync->instructions),
						   piece->position_base + sync->position }))
			return false;
	}
	return true;
}

/* The subtree's own hook places the thread, once the frames before it are settled. */
static bool see_arrival(void *context, const struct thread_stack *stack, uint64_t time)
{
	struct logged_thread *thread = call_log_thread(((struct lister *)context)->log, stack);

	if (thread)
		thread->now.time = MAX(thread->now.time, time);
	return thread;
}

static bool see_mark(void *context, const struct trace_source *source,
		     UNUSED const struct mark *mark, uint64_t time)
{
	struct lister *lister = context;

	return see_arrival(lister, stacks_of_source(lister->stacks, source)->current, time);
}

static int compare_places(const struct stream_place *a, const struct stream_place *b)
{
	return a->instructions != b->instructions ? COMPARE(a->instructions, b->instructions) :
						    COMPARE(a->marks, b->marks);
}

static int compare_starts(const void *left, const void *right)
{
	return compare_places(&((const struct inner_call *)left)->start->start,
			      &((const struct inner_call *)right)->start->start);
}

static int compare_questions(const void *left, const void *right)
{
	return compare_places(((const struct time_question *)left)->place,
			      ((const struct time_question *)right)->place);
}

/* Only recursion puts things out of order. */
#define sort_if_needed(vec, compare)                                           \
	do {                                                                   \
		size_t at = 1;                                                 \
		while (at < (vec)->count &&                                    \
		       compare(&(vec)->items[at - 1], &(vec)->items[at]) <= 0) \
			at++;                                                  \
		if (at < (vec)->count)                                         \
			vec_sort(vec, compare);                                \
	} while (0)

static bool gather_inner(struct lister *lister, const struct piece *piece,
			 struct piece_position *position)
{
	const struct subtree_timing *timing = &piece->timings.items[position->subtree];
	const struct subtree_node *nodes = piece->nodes.items + position->node;

	lister->inner.count = 0;
	if (!vec_reserve(&lister->inner,
			 timing->listed_call_end - position->listed_call + timing->open_call_count))
		return false;
	for (; position->listed_call < timing->listed_call_end; position->listed_call++) {
		const struct listed_call *call = &piece->listed_calls.items[position->listed_call];

		lister->inner.items[lister->inner.count++] =
			(struct inner_call){ .start = &call->opened, .ended = call };
	}
	for (size_t i = 0; i < timing->open_call_count; i++) {
		const struct open_call *call = &piece->open_calls.items[position->open_call++];

		if (is_listed(&lister->listed, nodes[call->node].function))
			lister->inner.items[lister->inner.count++] =
				(struct inner_call){ .start = call };
	}
	sort_if_needed(&lister->inner, compare_starts);
	return true;
}

static bool date_inner(struct lister *lister, const struct piece *piece, struct stream_clock *clock)
{
	lister->questions.count = 0;
	if (!vec_reserve(&lister->questions, 2 * lister->inner.count))
		return false;
	vec_for_each(call, &lister->inner) {
		lister->questions.items[lister->questions.count++] =
			(struct time_question){ &call->start->start, &call->start_time };
		if (call->ended)
			lister->questions.items[lister->questions.count++] =
				(struct time_question){ &call->ended->end, &call->end_time };
	}
	sort_if_needed(&lister->questions, compare_questions);
	vec_for_each(question, &lister->questions)
		*question->answer = stream_clock_time(clock, piece_place(piece, *question->place));
	return true;
}

/* Of a thread that is at the start of the subtree with @timing. */
static struct thread_progress progress_at(const struct lister *lister,
					  const struct logged_thread *thread,
					  const struct subtree_timing *timing,
					  struct thread_progress in_piece)
{
	struct thread_progress now = thread->now;

	now.instructions += in_piece.instructions - timing->start.instructions;
	now.cycles += lister->counts_cycles ? in_piece.cycles - timing->start_progress : 0;
	now.time = MAX(now.time, in_piece.time);
	return now;
}

static bool see_subtree(void *context, const struct thread_stack *owner, const struct piece *piece,
			struct piece_position *position, struct stream_clock *clock)
{
	struct lister *lister = context;
	const struct subtree_timing *timing = &piece->timings.items[position->subtree];
	const struct subtree_node *nodes = piece->nodes.items + position->node;
	struct logged_thread *thread = call_log_thread(lister->log, owner);
	struct frame_run run;

	if (!thread ||
	    !logged_thread_arrive(thread, point_in(lister, piece, timing->start.instructions),
				  TIME_UNKNOWN) ||
	    !gather_inner(lister, piece, position) || (clock && !date_inner(lister, piece, clock)))
		return false;
	vec_for_each(inner, &lister->inner) {
		const struct open_call *opened = inner->start;
		const struct listed_call *ended = inner->ended;
		bool is_wanted = passes(lister, &owner->stack, nodes[opened->node].function);
		struct thread_progress start = progress_at(
			lister, thread, timing,
			(struct thread_progress){ opened->start.instructions, opened->progress,
						  inner->start_time });
		struct logged_call *call;

		if (!ended)
			call_log_open(lister->log, thread, start, is_wanted,
				      stack_depth(&owner->stack) + opened->depth);
		else if ((call = call_log_add(lister->log, thread, start, is_wanted)))
			logged_call_end(
				call, progress_at(lister, thread, timing,
						  (struct thread_progress){ ended->end.instructions,
									    ended->end_progress,
									    inner->end_time }));
	}
	run = subtree_run(piece, timing, clock);
	logged_thread_advance(thread,
			      (struct thread_progress){ run.instructions,
							lister->counts_cycles ? run.progress : 0,
							run.end_time });
	return !lister->log->failed;
}

static struct sl_error *try_method(const struct call_question *question,
				   struct graft_observer observer, struct stack_method *method,
				   bool *again_ret, struct call_log *log, struct ledger *ledger)
{
	struct stacks stacks;
	struct lister lister = { log, &stacks, .listed = { observer.listed, &stacks.functions } };
	enum sl_measure measure;
	struct sl_error *error =
		stacks_init(&stacks, question->run->recording, question->debug,
			    &(struct sl_stacks_options){ .filter = question->filter });

	stacks.world.tree.is_unwanted = true;
	observer.context = &lister;
	if (!error)
		error = measure_choose(question->run->recording, SL_MEASURE_AUTO, &measure);
	if (!error) {
		lister.counts_cycles = measure == SL_MEASURE_CYCLES;
		error = stack_tally_observed(&stacks, &observer, measure, question->run, method,
					     again_ret, ledger);
	}
	/* The one way to stop the stints is to fail them, and the log knows why it did. */
	if (log->failed) {
		sl_error_destroy(error);
		error = NULL;
		*again_ret = false;
	}
	if (!error && !stacks_add_doubts(&stacks, ledger))
		error = error_no_memory();
	vec_deinit(&lister.listed.answers);
	vec_deinit(&lister.inner);
	vec_deinit(&lister.questions);
	stacks_deinit(&stacks);
	return error;
}

struct sl_error *log_calls(const struct call_question *question, bool exact_times,
			   struct call_log *log, struct ledger *ledger)
{
	struct listed_name name = { 0 };
	const struct graft_observer observer = { .frame = see_frame,
						 .arrive = see_arrival,
						 .mark = see_mark,
						 .listed = &name,
						 .needs_all_timestamps = exact_times,
						 .piece = see_piece,
						 .subtree = see_subtree };
	struct stack_method method = { 0 };
	struct sl_error *error = listed_name_init(question->function, &name);

	for (bool again = true; again && !error;) {
		call_log_deinit(log);
		ledger_deinit(ledger);
		*ledger = (struct ledger){ 0 };
		error = try_method(question, observer, &method, &again, log, ledger);
	}
	sl_filter_destroy(name.filter);
	return error ? error : call_log_finish(log);
}
