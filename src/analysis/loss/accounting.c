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
	struct spot last;
	/* The breaks from these on still wait for an instruction, and for a time. */
	size_t unresumed, untimed;
};

struct auditor {
	struct audit *audit;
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

static bool charge(struct auditor *auditor, struct account amount)
{
	struct audit *audit = auditor->audit;
	struct stream *stream = &auditor->stream;

	if (stream->cpu_account == MAP_NONE &&
	    !find_account(&audit->cpus, &auditor->cpu_index, (struct account){ .cpu = stream->cpu },
			  &stream->cpu_account))
		return false;
	if (stream->thread_account == MAP_NONE &&
	    !find_account(&audit->threads, &auditor->thread_index,
			  (struct account){ .thread = stream->thread, .cpu = ID_UNKNOWN },
			  &stream->thread_account))
		return false;
	add_to(&audit->cpus.items[stream->cpu_account], &amount);
	add_to(&audit->threads.items[stream->thread_account], &amount);
	return true;
}

static const struct block *end_block(const struct graph *graph, struct step step, bool is_last)
{
	const struct path *path = &graph->paths.items[step.path];
	uint32_t edge = graph->edges.items[path->first_edge + (is_last ? path->edge_count - 1 : 0)];

	return &graph->blocks.items[EDGE_BLOCK(edge)];
}

static struct spot end_spot(const struct graph *graph, struct step step, bool is_last)
{
	const struct block *block = end_block(graph, step, is_last);
	uint64_t offset =
		block->offset + (is_last ? block->size_bytes - block->last.size_bytes : 0);

	return (struct spot){ block->code, offset,
			      offset + graph_bias(graph, (uint32_t)(block - graph->blocks.items),
						  step.place) };
}

static void count_branches(struct auditor *auditor, uint64_t count)
{
	if (auditor->stream.in_kernel)
		auditor->audit->kernel_branches += count;
	else if (auditor->stream.in_user)
		auditor->audit->user_branches += count;
}

static bool take_steps(struct auditor *auditor, size_t first, size_t end)
{
	struct audit *audit = auditor->audit;
	struct stream *stream = &auditor->stream;
	const struct graph *graph = stream->tape->graph;
	const struct step *steps = stream->tape->steps.items;
	uint64_t instructions = 0, branches = 0;

	if (first == end)
		return true;
	for (size_t i = first; i < end; i++) {
		instructions += graph->path_instructions.items[steps[i].path];
		branches += graph->paths.items[steps[i].path].edge_count;
	}
	while (stream->unresumed < audit->breaks.count)
		audit->breaks.items[stream->unresumed++].after =
			end_spot(graph, steps[first], false);
	stream->last = end_spot(graph, steps[end - 1], true);
	stream->activity =
		end_block(graph, steps[end - 1], true)->last.flags & INSN_EXCEPTION_RETURN ?
			ACTIVITY_LEFT_KERNEL :
			ACTIVITY_RAN;
	count_branches(auditor, branches);
	return charge(auditor, (struct account){ .instructions = instructions });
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

static void set_time(struct auditor *auditor, uint64_t time_ns)
{
	struct stream *stream = &auditor->stream;

	stream->time_ns = time_ns;
	while (stream->untimed < auditor->audit->breaks.count)
		auditor->audit->breaks.items[stream->untimed++].latest_ns = time_ns;
}

static bool take_gap(struct auditor *auditor, const struct mark *mark)
{
	struct audit *audit = auditor->audit;
	struct stream *stream = &auditor->stream;
	const struct fragment *fragment = stream->tape->fragment;
	/* The ledger counts a fragment's own loss once; here each trace unit in it has one. */
	bool is_new = !mark->gap.repeated || mark->reason == fragment->lost_before ||
		      mark->reason == fragment->lost_after;
	struct flow_break loss = break_at(stream, mark);

	loss.reason = mark->reason;
	loss.code = mark->gap.code;
	if (mark->reason < GAP_NO_ADDRESS)
		stream->activity = ACTIVITY_NONE;
	if (is_new && audit->losses[mark->reason]++ < BREAKS_PER_REASON &&
	    !vec_push(&audit->breaks, loss))
		return false;
	return charge(auditor, (struct account){ .losses = is_new,
						 .skipped_bytes = mark->reason == GAP_UNKNOWN_PATH ?
									  0 :
									  mark->gap.amount,
						 .reasons = REASON_BIT(mark->reason) });
}

static bool take_trace_on(struct auditor *auditor, const struct mark *mark)
{
	static const enum pause_kind kinds[] = { [ACTIVITY_RAN] = PAUSE_FILTER,
						 [ACTIVITY_ENTERED_KERNEL] = PAUSE_KERNEL,
						 [ACTIVITY_LEFT_KERNEL] = PAUSE_USER };
	struct stream *stream = &auditor->stream;
	struct flow_break pause = break_at(stream, mark);

	if (stream->activity == ACTIVITY_NONE)
		return true;
	pause.pause = kinds[stream->activity];
	stream->activity = ACTIVITY_NONE;
	return auditor->audit->pauses[pause.pause]++ || vec_push(&auditor->audit->breaks, pause);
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

static bool take_mark(struct auditor *auditor, const struct mark *mark)
{
	struct stream *stream = &auditor->stream;

	switch (mark->kind) {
	case MARK_CONTEXT:
		take_context(stream, &mark->context);
		return true;
	case MARK_TIMESTAMP:
		if (auditor->has_perf_clock && mark->value)
			set_time(auditor, clock_to_ns(&auditor->recording->clock, mark->value));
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
		return take_trace_on(auditor, mark);
	case MARK_GAP:
		return take_gap(auditor, mark);
	case MARK_SKIPPED:
		count_branches(auditor, mark->skipped.count);
		stream->activity = ACTIVITY_RAN;
		return charge(auditor, (struct account){ .skipped_branches = mark->skipped.count,
							 .reasons = REASON_BIT(mark->reason) });
	default:
		return true;
	}
}

static void begin_stream(struct auditor *auditor, const struct tape *tape)
{
	auditor->stream = (struct stream){
		.cpu = tape->source->cpu != ID_UNKNOWN ? tape->source->cpu : tape->fragment->cpu,
		.cpu_account = MAP_NONE,
		.thread_account = MAP_NONE,
		.time_ns = tape->fragment->start_ns,
		.unresumed = auditor->audit->breaks.count,
		.untimed = auditor->audit->breaks.count,
	};
}

static void end_stream(struct auditor *auditor)
{
	struct audit *audit = auditor->audit;
	const struct fragment *fragment = auditor->stream.tape->fragment;
	bool ends_in_loss = fragment->lost_after && auditor->stream.untimed < audit->breaks.count &&
			    vec_last(&audit->breaks)->reason == fragment->lost_after;

	set_time(auditor, fragment->time_ns);
	/* That one may go on after its record was closed. */
	if (ends_in_loss)
		vec_last(&audit->breaks)->latest_ns = 0;
	auditor->stream.tape = NULL;
}

static bool take_tape(struct auditor *auditor, const struct tape *tape)
{
	size_t step = 0;

	if (!auditor->stream.tape)
		begin_stream(auditor, tape);
	auditor->stream.tape = tape;
	vec_for_each(mark, &tape->marks) {
		if (!take_steps(auditor, step, mark->at) || !take_mark(auditor, mark))
			return false;
		step = mark->at;
	}
	return take_steps(auditor, step, tape->steps.count);
}

static struct sl_error *play(struct auditor *auditor, struct playback *playback)
{
	const struct tape *tape;
	struct sl_error *error;

	while (!(error = playback_next(playback, &tape)) && tape) {
		if (!take_tape(auditor, tape))
			return error_no_memory();
		if (playback_ends_stream(playback))
			end_stream(auditor);
	}
	vec_for_each(gap, &playback_ledger(playback)->gaps)
		auditor->audit->reasons |= REASON_BIT(gap->reason);
	return error;
}

struct sl_error *audit_run(const struct run_options *options, struct audit *ret)
{
	struct auditor auditor = {
		.audit = ret,
		.recording = options->recording,
		.has_perf_clock = trace_clock_of(options->recording, NULL) == TRACE_CLOCK_PERF,
	};
	struct playback *playback = NULL;
	struct sl_error *error = playback_create(options, &playback);

	if (!error)
		error = play(&auditor, playback);
	playback_destroy(playback);
	map_deinit(&auditor.cpu_index);
	map_deinit(&auditor.thread_index);
	return error;
}

void audit_deinit(struct audit *audit)
{
	vec_deinit(&audit->cpus);
	vec_deinit(&audit->threads);
	vec_deinit(&audit->breaks);
}
