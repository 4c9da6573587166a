#include <sightline_samples.h>

#include "job.h"
#include "output/call_trace.h"
#include "output/event_writer.h"
#include "output/hit_rows.h"
#include "output/sample_rows.h"
#include "output/table.h"

#define ALL_ROWS UINT64_MAX
#define ONLY_EVENTS_GO_BACK \
	"--last and --reverse are for a trace's branches and ranges; for calls, probe hits or samples, pipe the listing to tail or tac"

struct settings {
	bool probes;
	bool ranges, calls, returns, reverse;
	struct call_limits call_limits;
	uint64_t last;
	const char *time;
};

static const struct flag flags[] = {
	{ 0, "ranges", NULL, FLAG_SWITCH, offsetof(struct settings, ranges),
	  "list instruction ranges and all between them, not branches" },
	{ 0, "call-trace", NULL, FLAG_SWITCH, offsetof(struct settings, calls),
	  "list calls, indented by their depth" },
	{ 0, "call-ret-trace", NULL, FLAG_SWITCH, offsetof(struct settings, returns),
	  "list calls and their ends, with what each took" },
	CALL_LIMIT_FLAGS(offsetof(struct settings, call_limits)),
	{ 0, "last", "N", FLAG_NUMBER, offsetof(struct settings, last),
	  "show only the last N rows" },
	{ 0, "reverse", NULL, FLAG_SWITCH, offsetof(struct settings, reverse),
	  "list backwards, the latest row first" },
	PROBES_FLAG(offsetof(struct settings, probes)),
	TIME_FLAG(offsetof(struct settings, time)),
	{ 0 },
};

static bool starts_at_end(const struct settings *settings)
{
	return settings->reverse || settings->last != ALL_ROWS;
}

/* Leaves @cursor before the last @count of the events that come before it. */
static struct sl_error *go_back(struct sl_cursor *cursor, uint64_t count)
{
	const struct sl_batch *batch;
	struct sl_position position;
	struct sl_error *error;

	while (!(error = sl_cursor_previous(cursor, &batch)) && batch && batch->event_count < count)
		count -= batch->event_count;
	if (error || !batch || !count)
		return error;
	error = sl_cursor_tell(cursor, batch->events[count - 1], &position);
	if (!error)
		sl_cursor_seek(cursor, position);
	return error;
}

/* A cursor that has sought decodes no more than it has to. */
static struct sl_error *find_first_row(const struct job *job, const struct settings *settings,
				       struct sl_cursor *cursor)
{
	if (starts_at_end(settings))
		sl_cursor_seek(cursor, (struct sl_position)SL_POSITION_END);
	else if (job->view.top != ALL_ROWS)
		sl_cursor_seek(cursor, (struct sl_position){ 0 });
	return settings->last != ALL_ROWS && !settings->reverse ? go_back(cursor, settings->last) :
								  NULL;
}

static struct sl_error *write_rows(struct job *job, const struct settings *settings,
				   struct sl_cursor *cursor)
{
	struct sl_error *(*read)(struct sl_cursor *, const struct sl_batch **) =
		settings->reverse ? sl_cursor_previous : sl_cursor_next;
	size_t left = view_rows(&job->view, settings->last);
	struct event_writer *writer;
	const struct sl_batch *batch;
	struct sl_error *error = read(cursor, &batch);

	if (error)
		return error;
	writer = event_writer_create(&job->view, settings->ranges,
				     sl_recording_timing(job->recording), job->threads);
	while (!error && batch) {
		size_t count = batch->event_count < left ? batch->event_count : left;

		event_writer_add(writer, batch->events, count);
		left -= count;
		if (!left || job_abandoned(job))
			break;
		error = read(cursor, &batch);
	}
	event_writer_destroy(writer);
	return error;
}

static struct sl_error *list_events(struct job *job, const struct settings *settings,
				    struct sl_cursor *cursor)
{
	bool as_table = job->view.format != FORMAT_TEXT;
	const struct sl_timing *timing = sl_recording_timing(job->recording);
	const struct sl_ledger *ledger;
	struct sl_error *error = find_first_row(job, settings, cursor);

	if (!error)
		error = write_rows(job, settings, cursor);
	if (error || job_abandoned(job))
		return error;
	error = sl_cursor_account(cursor, &ledger);
	if (error)
		return error;
	if (as_table)
		table_end(&job->view);
	job_conclude(job, ledger, SHOWN_NOTHING);
	if (timing->clock == SL_CLOCK_TICKS && !as_table)
		out_format(&job->notes, "sightline: times are not shown in seconds: %s\n",
			   timing->no_perf_clock);
	return NULL;
}

static bool lists_hits(const struct job *job, const struct settings *settings)
{
	return settings->probes || (!settings->ranges && sl_recording_is_of_probes(job->recording));
}

static bool lists_samples(const struct job *job, const struct settings *settings)
{
	return !settings->ranges && sl_recording_is_sampled(job->recording);
}

static struct sl_error *work(struct job *job, void *context)
{
	const struct settings *settings = context;
	struct sl_cursor_options options = { .size = sizeof(options),
					     .branches = !settings->ranges,
					     .filter = job->filter,
					     .time = settings->time };
	struct sl_cursor *cursor;

	if (settings->calls || settings->returns)
		return list_calls(job, settings->time, settings->returns, &settings->call_limits);
	if (starts_at_end(settings) &&
	    (lists_hits(job, settings) || lists_samples(job, settings))) {
		out_text(&job->notes, "sightline: " ONLY_EVENTS_GO_BACK "\n");
		job->failed = true;
		return NULL;
	}
	if (lists_hits(job, settings))
		return list_hits(job, settings->time);
	if (lists_samples(job, settings))
		return list_samples(job, settings->time);
	struct sl_error *error = sl_cursor_create(job->recording, &options, &cursor);

	if (error)
		return error;
	error = list_events(job, settings, cursor);
	sl_cursor_destroy(cursor);
	return error;
}

static enum status check_settings(void *context)
{
	const struct settings *settings = context;

	if (settings->ranges && (settings->calls || settings->returns))
		return complain(STATUS_USAGE, "script lists either ranges or calls; choose one");
	if (starts_at_end(settings) && (settings->calls || settings->returns || settings->probes))
		return complain(STATUS_USAGE, ONLY_EVENTS_GO_BACK);
	return call_limits_check(&settings->call_limits, settings->calls || settings->returns);
}

static enum status run(const struct command *command, char **arguments)
{
	struct settings settings = { .last = ALL_ROWS };

	return job_run(command, arguments,
		       &(struct job_plan){ .flags = flags,
					   .settings = &settings,
					   .takes_filters = true,
					   .prepare = check_settings,
					   .work = work });
}

const struct command script_command = {
	.name = "script",
	.summary = "what happened, in order?",
	.examples = "  sightline script --symbols malloc,free\n"
		    "  sightline script --last 100 --tid 4242\n"
		    "  sightline script --ranges --cpu 2 --format json\n",
	.run = run,
};
