#include "analysis/stacks/stack_tally.h"

#include <assert.h>

#include "analysis/stacks/stints.h"
#include "engine/driver.h"

/* A piece may be some times larger than its trace. */
#define PART_BYTES ((size_t)1 << 20)
/* With a subtree for each call and return, it is some fifty times larger. */
#define CALL_PART_BYTES ((size_t)128 << 10)
#define OUTPUT_BYTES ((size_t)512 << 10)
/* The driver goes by the order of the file, in which a source may be far ahead of another. */
#define MAX_WAITING_BYTES ((size_t)256 << 20)

struct stack_job {
	struct piece_options options;
	struct stints *stints;
	size_t max_waiting_bytes;
};

struct stack_lane {
	struct piece_maker maker;
	const struct fragment *fragment;
	struct sl_error *error;
};

/* The driver frees an output after the join, which keeps the pieces. */
struct output {
	struct piece *pieces;
};

static struct sl_error *begin_part(void *context, void *state, const struct part *part)
{
	const struct stack_job *job = context;
	struct stack_lane *lane = state;

	lane->maker.options = &job->options;
	lane->fragment = &job->options.recording->fragments.items[part->work.fragment];
	return NULL;
}

static struct sl_error *take_error(struct stack_lane *lane)
{
	struct sl_error *error = lane->error;

	lane->error = NULL;
	return error;
}

static struct sl_error *read_tape(UNUSED void *context, void *state, const struct tape *tape)
{
	struct stack_lane *lane = state;

	return lane->error ? take_error(lane) : piece_maker_read(&lane->maker, tape);
}

static struct sl_error *end_source(UNUSED void *context, void *state,
				   const struct trace_source *source, bool ends_stream)
{
	struct stack_lane *lane = state;

	return lane->error ? take_error(lane) :
			     piece_maker_end(&lane->maker, source, lane->fragment, ends_stream);
}

static struct sl_error *end_part(UNUSED void *context, void *state, void **output_ret)
{
	struct stack_lane *lane = state;
	struct output *output;

	if (lane->error)
		return take_error(lane);
	*output_ret = output = calloc(1, sizeof(*output));
	return output ? piece_maker_take(&lane->maker, &output->pieces) : error_no_memory();
}

static void *take_output(void *context, void *state)
{
	struct stack_lane *lane = state;
	void *output = NULL;

	if (piece_maker_size_bytes(&lane->maker) >= OUTPUT_BYTES)
		lane->error = end_part(context, lane, &output);
	return output;
}

static struct sl_error *forget_graph(UNUSED void *context, void *state)
{
	struct stack_lane *lane = state;

	return piece_maker_forget_graph(&lane->maker);
}

static void destroy_output(UNUSED void *context, void *output)
{
	pieces_destroy(((struct output *)output)->pieces);
	free(output);
}

static struct sl_error *join(void *context, const struct part *part, void *output, bool *stop_ret)
{
	struct piece *pieces = ((struct output *)output)->pieces;
	const struct stack_job *job = context;
	const struct trace_source *wanted;
	struct sl_error *error;

	((struct output *)output)->pieces = NULL;
	for (struct piece *piece = pieces; piece; piece = piece->next)
		piece->position_base = part_position_base(
			part, (size_t)(piece->source - job->options.recording->sources.items));
	if (!stints_add(job->stints, pieces))
		return error_no_memory();
	error = stints_run(job->stints, part->work.fragment, &wanted);
	*stop_ret = job->stints->is_too_deep || job->stints->is_out_of_order ||
		    job->stints->waiting_bytes > job->max_waiting_bytes;
	return error;
}

static void deinit_lane(UNUSED void *context, void *state)
{
	struct stack_lane *lane = state;

	piece_maker_deinit(&lane->maker);
	sl_error_destroy(lane->error);
}

static unsigned economies_of(const struct piece_options *options)
{
	if ((options->shows_calls || options->needs_all_timestamps) && options->dates_calls)
		return 0;
	return options->orders_stints || options->dates_calls ? TAPE_FEW_TIMESTAMPS :
								TAPE_NO_TIMESTAMPS;
}

static struct sl_error *run_on_all_cores(struct stack_job *job, const struct run_options *run,
					 bool *stopped_ret, struct ledger *ret)
{
	const struct consumer consumer = { .economies = economies_of(&job->options),
					   .cuts_fragments = true,
					   .part_bytes = job->options.shows_calls ?
								 CALL_PART_BYTES :
								 PART_BYTES,
					   .lane_bytes = sizeof(struct stack_lane),
					   .begin_part = begin_part,
					   .tape = read_tape,
					   .end_source = end_source,
					   .end_part = end_part,
					   .take_output = take_output,
					   .forget_graph = forget_graph,
					   .destroy_output = destroy_output,
					   .join = join,
					   .deinit_lane = deinit_lane };
	struct drive drive = { .consumer = &consumer, .context = job };
	struct sl_error *error = driver_run(run, &drive);
	const struct trace_source *wanted;

	*ret = drive.ledger;
	*stopped_ret = drive.stopped;
	if (error || drive.stopped)
		return error;
	if (!ledger_merge(ret, &job->stints->ledger) ||
	    !ledger_close(ret, run->recording, run->space))
		return error_no_memory();
	error = stints_run(job->stints, SIZE_MAX, &wanted);
	*stopped_ret = job->stints->is_out_of_order;
	assert(error || !wanted || job->stints->is_too_deep || *stopped_ret);
	return error;
}

struct serial_run {
	struct stack_job *job;
	struct tape_reader *reader;
	struct piece_maker maker;
};

/* @cursor is SIZE_MAX if the reader is not split. */
static struct sl_error *next_tape(struct serial_run *serial, size_t cursor, const struct tape **ret)
{
	struct sl_error *error = tape_reader_is_full(serial->reader) ?
					 piece_maker_forget_graph(&serial->maker) :
					 NULL;

	*ret = NULL;
	if (error)
		return error;
	return cursor == SIZE_MAX ? tape_reader_next(serial->reader, ret) :
				    tape_reader_next_of(serial->reader, cursor, ret);
}

static struct sl_error *add_tape(struct serial_run *serial, const struct tape *tape)
{
	struct piece *pieces = NULL;
	struct sl_error *error = piece_maker_read(&serial->maker, tape);

	if (!error && tape_reader_ends_stream(serial->reader))
		error = piece_maker_end(&serial->maker, tape->source, tape->fragment, true);
	if (!error)
		error = piece_maker_take(&serial->maker, &pieces);
	return error || stints_add(serial->job->stints, pieces) ? error : error_no_memory();
}

static struct sl_error *read_by_fragment(struct serial_run *serial)
{
	while (!serial->job->stints->is_too_deep) {
		const struct trace_source *wanted;
		const struct tape *tape;
		struct sl_error *error = next_tape(serial, SIZE_MAX, &tape);

		if (error || !tape)
			return error;
		error = add_tape(serial, tape);
		if (!error)
			error = stints_run(serial->job->stints, 0, &wanted);
		if (error)
			return error;
	}
	return NULL;
}

/* @cursors is by source: the index of its cursor plus 1, or 0 if it has no more. */
static struct sl_error *read_cursor(struct serial_run *serial, size_t cursor, size_t *cursors)
{
	const struct tape *tape;
	struct sl_error *error = next_tape(serial, cursor, &tape);

	if (error || !tape)
		return error;
	cursors[tape->source - serial->job->options.recording->sources.items] = cursor + 1;
	return add_tape(serial, tape);
}

static struct sl_error *read_by_need(struct serial_run *serial)
{
	const struct recording *recording = serial->job->options.recording;
	size_t count = 0, *cursors = calloc(recording->sources.count, sizeof(*cursors));
	struct sl_error *error =
		cursors ? tape_reader_split(serial->reader, &count) : error_no_memory();
	struct stints *stints = serial->job->stints;

	for (size_t i = 0; !error && i < count; i++)
		error = read_cursor(serial, i, cursors);
	while (!error && cursors) {
		const struct trace_source *wanted;
		size_t *slot, cursor;

		error = stints_run(stints, 0, &wanted);
		if (error || !wanted || stints->is_too_deep)
			break;
		slot = &cursors[wanted - recording->sources.items];
		cursor = *slot;
		*slot = 0;
		if (cursor)
			error = read_cursor(serial, cursor - 1, cursors);
		else
			stints_end_source(stints, wanted);
	}
	free(cursors);
	return error;
}

static struct sl_error *run_serially(struct stack_job *job, const struct run_options *run,
				     struct ledger *ret)
{
	struct serial_run serial = { .job = job, .maker.options = &job->options };
	struct sl_error *error =
		tape_reader_create(run, economies_of(&job->options), &serial.reader);

	if (error)
		return error;
	error = job->options.orders_stints ? read_by_need(&serial) : read_by_fragment(&serial);
	if (!error && !job->stints->is_too_deep &&
	    !ledger_copy(tape_reader_ledger(serial.reader), ret))
		error = error_no_memory();
	ret->unattributed_cycles += job->stints->ledger.unattributed_cycles;
	piece_maker_deinit(&serial.maker);
	tape_reader_destroy(serial.reader);
	return error;
}

static void observe(void *context, const struct stack *stack, enum sl_call_type type)
{
	durations_observe(context, stack, type, stack->weight);
}

static void observe_switch(void *context, const struct stack *stack, enum switch_event event,
			   uint64_t address)
{
	durations_observe_switch(context, stack, event, address);
}

static struct sl_error *tally(struct stacks *stacks, struct durations *durations,
			      const struct graft_observer *observer, enum sl_measure measure,
			      const struct run_options *run, struct stack_method *method,
			      bool *again_ret, struct ledger *ret)
{
	bool has_clock = trace_clock_of(run->recording, NULL) != TRACE_CLOCK_NONE;
	bool has_sources = run->recording->sources.count > 1, stopped = false;
	struct stack_job job = {
		.options = { .recording = run->recording,
			     .functions = &stacks->functions,
			     .measure = measure,
			     .shows_calls = observer && !observer->listed,
			     .listed = observer ? observer->listed : NULL,
			     .needs_all_timestamps = observer && observer->needs_all_timestamps,
			     .has_no_subtrees =
				     method->has_no_subtrees || (run->fast_paths_off & FAST_PATHS),
			     .has_no_costs = stacks->watcher,
			     .orders_stints = has_clock && has_sources,
			     .dates_calls = has_clock && (durations || observer) },
		.max_waiting_bytes = run->cache_bytes ? run->cache_bytes : MAX_WAITING_BYTES,
	};
	struct sl_error *error;

	job.stints = stints_create(&job.options, stacks, durations);
	if (!job.stints)
		return error_no_memory();
	job.stints->grafter.observer = observer;
	if (method->is_serial || (run->fast_paths_off & FAST_PATHS))
		error = run_serially(&job, run, ret);
	else
		error = run_on_all_cores(&job, run, &stopped, ret);
	*again_ret = !error && (stopped || job.stints->is_too_deep);
	if (job.stints->is_too_deep)
		method->has_no_subtrees = true;
	else
		method->is_serial = true;
	stints_destroy(job.stints);
	return error;
}

struct sl_error *stack_tally(struct stacks *stacks, struct durations *durations,
			     const struct run_options *run, struct stack_method *method,
			     bool *again_ret, struct ledger *ret)
{
	stacks->world.observe = durations ? observe : NULL;
	stacks->world.observe_switch = durations ? observe_switch : NULL;
	stacks->world.context = durations;
	if (stacks->watcher) {
		stacks->world.observe = stacks->watcher->frame;
		stacks->world.context = stacks->watcher->context;
	}
	return tally(stacks, durations, NULL, durations ? durations->measure : SL_MEASURE_NONE, run,
		     method, again_ret, ret);
}

struct sl_error *stack_tally_observed(struct stacks *stacks, const struct graft_observer *observer,
				      enum sl_measure measure, const struct run_options *run,
				      struct stack_method *method, bool *again_ret,
				      struct ledger *ret)
{
	stacks->world.observe = observer->frame;
	stacks->world.context = observer->context;
	return tally(stacks, NULL, observer, measure, run, method, again_ret, ret);
}
