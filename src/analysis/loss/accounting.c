#include "analysis/loss/accounting.h"

#include "engine/timed_reader.h"

#define BREAKS_PER_REASON 1000

_Static_assert(GAP_REASON_COUNT <= 64, "a mask of reasons has 64 bits");

/* What a trace unit last did, which says why its next Trace On came. */
enum activity {
	/* Nothing that tells, as at its start or after a loss. */
	ACTIVITY_NONE,
	ACTIVITY_RAN,
	ACTIVITY_ENTERED_KERNEL,
	ACTIVITY_LEFT_KERNEL,
};

/* One source in one fragment. */
struct stream {
	const struct tape *tape;
	const struct thread *thread;
	int32_t cpu;
	uint32_t cpu_account, thread_account;
	/* Neither, until the trace has given a level. */
	bool in_kernel, in_user;
	enum activity activity;
	uint64_t time_ns;
	struct code_position last;
	/* The breaks from these on still wait for an instruction, and for a time. */
	size_t unresumed, untimed;
};

struct accountant {
	struct loss_accounting *accounting;
	const struct recording *recording;
	bool has_perf_clock;
	struct map cpu_index, thread_index;
	struct stream stream;
};

static bool find_account(account_list *accounts, struct map *index, struct account owner,
			 uint32_t *ret)
{
	*ret = map_get(index, (uintptr_t)owner.thread, (uint32_t)owner.cpu);
	if (*ret != MAP_NONE)
		return true;
	*ret = (uint32_t)accounts->count;
	return vec_push(accounts, owner) &&
	       map_put(index, (uintptr_t)owner.thread, (uint32_t)owner.cpu, *ret);
}

static void add_to(struct account *account, const struct account *amount)
{
	account->instructions += amount->instructions;
	account->losses += amount->losses;
	account->skipped_bytes += amount->skipped_bytes;
	account->skipped_branches += amount->skipped_branches;
	account->reasons |= amount->reasons;
}

static bool charge(struct accountant *accountant, struct account amount)
{
	struct loss_accounting *accounting = accountant->accounting;
	struct stream *stream = &accountant->stream;

	if (stream->cpu_account == MAP_NONE &&
	    !find_account(&accounting->cpus, &accountant->cpu_index,
			  (struct account){ .cpu = stream->cpu }, &stream->cpu_account))
		return false;
	if (stream->thread_account == MAP_NONE &&
	    !find_account(&accounting->threads, &accountant->thread_index,
			  (struct account){ .thread = stream->thread, .cpu = ID_UNKNOWN },
			  &stream->thread_account))
		return false;
	add_to(&accounting->cpus.items[stream->cpu_account], &amount);
	add_to(&accounting->threads.items[stream->thread_account], &amount);
	return true;
}

static const struct block *end_block(const struct graph *graph, struct step step, bool is_last)
{
	const struct path *path = &graph->paths.items[step.path];
	uint32_t edge = graph->edges.items[path->first_edge + (is_last ? path->edge_count - 1 : 0)];

	return &graph->blocks.items[EDGE_BLOCK(edge)];
}

static struct code_position end_spot(const struct graph *graph, struct step step, bool is_last)
{
	const struct block *block = end_block(graph, step, is_last);
	uint64_t offset =
		block->offset + (is_last ? block->size_bytes - block->last.size_bytes : 0);

	return (struct code_position){
		block->code, offset,
		offset + graph_bias(graph, (uint32_t)(block - graph->blocks.items), step.mapping)
	};
}

static void count_branches(struct accountant *accountant, uint64_t count)
{
	if (accountant->stream.in_kernel)
		accountant->accounting->kernel_branches += count;
	else if (accountant->stream.in_user)
		accountant->accounting->user_branches += count;
}

static bool take_steps(struct accountant *accountant, size_t first, size_t end)
{
	struct loss_accounting *accounting = accountant->accounting;
	struct stream *stream = &accountant->stream;
	const struct graph *graph = stream->tape->graph;
	const struct step *steps = stream->tape->steps.items;
	uint64_t instructions = 0, branches = 0;

	if (first == end)
		return true;
	for (size_t i = first; i < end; i++) {
		instructions += graph->path_instructions.items[steps[i].path];
		branches += graph->paths.items[steps[i].path].edge_count;
	}
	while (stream->unresumed < accounting->breaks.count)
		accounting->breaks.items[stream->unresumed++].after =
			end_spot(graph, steps[first], false);
	stream->last = end_spot(graph, steps[end - 1], true);
	stream->activity =
		end_block(graph, steps[end - 1], true)->last.flags & INSN_EXCEPTION_RETURN ?
			ACTIVITY_LEFT_KERNEL :
			ACTIVITY_RAN;
	count_branches(accountant, branches);
	return charge(accountant, (struct account){ .instructions = instructions });
}

static struct flow_break break_at(const struct stream *stream, const struct mark *mark)
{
	return (struct flow_break){ .fragment = stream->tape->fragment,
				    .thread = stream->thread,
				    .cpu = stream->cpu,
				    .position = mark->position,
				    .earliest_ns = stream->time_ns,
				    .before = stream->last };
}

static void set_time(struct accountant *accountant, uint64_t time_ns)
{
	struct stream *stream = &accountant->stream;

	stream->time_ns = time_ns;
	while (stream->untimed < accountant->accounting->breaks.count)
		accountant->accounting->breaks.items[stream->untimed++].latest_ns = time_ns;
}

static bool take_gap(struct accountant *accountant, const struct mark *mark)
{
	struct loss_accounting *accounting = accountant->accounting;
	struct stream *stream = &accountant->stream;
	const struct fragment *fragment = stream->tape->fragment;
	/* The ledger counts a fragment's own loss once; here each trace unit in it has one. */
	bool is_new = !mark->gap.repeated || mark->reason == fragment->lost_before ||
		      mark->reason == fragment->lost_after;
	struct flow_break loss = break_at(stream, mark);

	loss.reason = mark->reason;
	loss.code = mark->gap.code;
	if (gap_loses_trace(mark->reason))
		stream->activity = ACTIVITY_NONE;
	if (is_new && accounting->losses[mark->reason]++ < BREAKS_PER_REASON &&
	    !vec_push(&accounting->breaks, loss))
		return false;
	return charge(accountant,
		      (struct account){ .losses = is_new,
					.skipped_bytes = mark->reason == GAP_UNKNOWN_PATH ?
								 0 :
								 mark->gap.amount,
					.reasons = REASON_BIT(mark->reason) });
}

static bool take_trace_on(struct accountant *accountant, const struct mark *mark)
{
	static const enum pause_kind kinds[] = { [ACTIVITY_RAN] = PAUSE_FILTER,
						 [ACTIVITY_ENTERED_KERNEL] = PAUSE_KERNEL,
						 [ACTIVITY_LEFT_KERNEL] = PAUSE_USER };
	struct stream *stream = &accountant->stream;
	struct flow_break pause = break_at(stream, mark);

	if (stream->activity == ACTIVITY_NONE)
		return true;
	pause.pause = kinds[stream->activity];
	stream->activity = ACTIVITY_NONE;
	return accountant->accounting->pauses[pause.pause]++ ||
	       vec_push(&accountant->accounting->breaks, pause);
}

static void take_context(struct stream *stream, const struct context *context)
{
	if (context->thread != stream->thread)
		stream->thread_account = MAP_NONE;
	stream->thread = context->thread;
	if (context->has_level) {
		stream->in_kernel = context->exception_level;
		stream->in_user = !context->exception_level;
	}
}

static bool take_mark(struct accountant *accountant, const struct mark *mark)
{
	struct stream *stream = &accountant->stream;

	switch (mark->kind) {
	case MARK_CONTEXT:
		take_context(stream, &mark->context);
		return true;
	case MARK_TIMESTAMP:
		if (accountant->has_perf_clock && mark->value)
			set_time(accountant,
				 clock_to_ns(&accountant->recording->clock, mark->value));
		return true;
	case MARK_EXCEPTION:
		/* One from the kernel may go to a hypervisor or firmware, which are not traced. */
		stream->activity = stream->in_kernel ? ACTIVITY_NONE : ACTIVITY_ENTERED_KERNEL;
		return true;
	case MARK_EXCEPTION_RETURN:
		stream->activity = ACTIVITY_LEFT_KERNEL;
		return true;
	case MARK_SYNC:
		/* Real units send Trace On after one with no filter, as does a restart of the unit.
		 */
		if (stream->activity == ACTIVITY_RAN)
			stream->activity = ACTIVITY_NONE;
		return true;
	case MARK_TRACE_ON:
		return take_trace_on(accountant, mark);
	case MARK_GAP:
		return take_gap(accountant, mark);
	case MARK_SKIPPED:
		count_branches(accountant, mark->skipped.count);
		stream->activity = ACTIVITY_RAN;
		return charge(accountant, (struct account){ .skipped_branches = mark->skipped.count,
							    .reasons = REASON_BIT(mark->reason) });
	default:
		return true;
	}
}

static void begin_stream(struct accountant *accountant, const struct tape *tape)
{
	accountant->stream = (struct stream){
		.cpu = tape->source->cpu != ID_UNKNOWN ? tape->source->cpu : tape->fragment->cpu,
		.cpu_account = MAP_NONE,
		.thread_account = MAP_NONE,
		.time_ns = tape->fragment->start_ns,
		.unresumed = accountant->accounting->breaks.count,
		.untimed = accountant->accounting->breaks.count,
	};
}

static void end_stream(struct accountant *accountant)
{
	struct loss_accounting *accounting = accountant->accounting;
	const struct fragment *fragment = accountant->stream.tape->fragment;
	bool ends_in_loss = fragment->lost_after &&
			    accountant->stream.untimed < accounting->breaks.count &&
			    vec_last(&accounting->breaks)->reason == fragment->lost_after;

	set_time(accountant, fragment->time_ns);
	/* That one may go on after its record was closed. */
	if (ends_in_loss)
		vec_last(&accounting->breaks)->latest_ns = 0;
	accountant->stream.tape = NULL;
}

static bool take_tape(struct accountant *accountant, const struct tape *tape)
{
	size_t step = 0;

	if (!accountant->stream.tape)
		begin_stream(accountant, tape);
	accountant->stream.tape = tape;
	vec_for_each(mark, &tape->marks) {
		if (!take_steps(accountant, step, mark->at) || !take_mark(accountant, mark))
			return false;
		step = mark->at;
	}
	return take_steps(accountant, step, tape->steps.count);
}

static struct sl_error *play(struct accountant *accountant, struct tape_reader *tapes)
{
	const struct tape *tape;
	struct sl_error *error;

	while (!(error = tape_reader_next(tapes, &tape)) && tape) {
		if (!take_tape(accountant, tape))
			return error_no_memory();
		if (tape_reader_ends_stream(tapes))
			end_stream(accountant);
	}
	vec_for_each(gap, &tape_reader_ledger(tapes)->gaps)
		accountant->accounting->reasons |= REASON_BIT(gap->reason);
	return error;
}

struct sl_error *loss_accounting_run(const struct run_options *options, struct loss_accounting *ret)
{
	struct accountant accountant = {
		.accounting = ret,
		.recording = options->recording,
		.has_perf_clock = trace_clock_of(options->recording, NULL) == TRACE_CLOCK_PERF,
	};
	struct tape_reader *tapes = NULL;
	struct sl_error *error = tape_reader_create(options, 0, &tapes);

	if (!error)
		error = play(&accountant, tapes);
	tape_reader_destroy(tapes);
	map_deinit(&accountant.cpu_index);
	map_deinit(&accountant.thread_index);
	return error;
}

void loss_accounting_deinit(struct loss_accounting *accounting)
{
	vec_deinit(&accounting->cpus);
	vec_deinit(&accounting->threads);
	vec_deinit(&accounting->breaks);
}
