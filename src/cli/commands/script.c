#include <sightline_samples.h>

#include "job.h"
#include "output/call_trace.h"
#include "output/event_rows.h"
#include "output/event_text.h"
#include "output/hit_rows.h"
#include "output/sample_rows.h"

struct settings {
	bool probes;
	bool ranges, calls, returns;
	const char *time;
};

static const struct flag flags[] = {
	{ 0, "ranges", NULL, FLAG_SWITCH, offsetof(struct settings, ranges),
	  "list instruction ranges and all between them, not branches" },
	{ 0, "call-trace", NULL, FLAG_SWITCH, offsetof(struct settings, calls),
	  "list calls, indented by their depth" },
	{ 0, "call-ret-trace", NULL, FLAG_SWITCH, offsetof(struct settings, returns),
	  "list calls and their ends, with what each took" },
	PROBES_FLAG(offsetof(struct settings, probes)),
	TIME_FLAG(offsetof(struct settings, time)),
	{ 0 },
};

struct listing {
	struct output_view *view;
	bool ranges;
	struct event_text text;
	struct event_rows table;
	size_t rows;
};

static void write_batch(struct listing *listing, const struct sl_batch *batch)
{
	struct output_view *view = listing->view;
	size_t count = view_rows(view, listing->rows + batch->event_count) - listing->rows;

	if (view->format != FORMAT_TEXT)
		for (size_t i = 0; i < count; i++)
			event_rows_write(view, &listing->table, listing->rows + i,
					 batch->events[i]);
	else if (listing->ranges)
		event_text_ranges(&listing->text, batch->events, count);
	else
		event_text_branches(&listing->text, batch->events, count);
	listing->rows += count;
}

/* It goes on past the last row that --top allows, for the sake of the ledger. */
static struct sl_error *list_events(struct job *job, struct listing *listing,
				    struct sl_cursor *cursor)
{
	bool as_table = job->view.format != FORMAT_TEXT;
	const struct sl_timing *timing = sl_recording_timing(job->recording);
	const struct sl_batch *batch;
	struct sl_error *error = sl_cursor_next(cursor, &batch);

	if (!error && as_table)
		event_rows_begin(&job->view, &listing->table, listing->ranges, timing);
	for (; !error && batch; error = sl_cursor_next(cursor, &batch)) {
		write_batch(listing, batch);
		if (job_abandoned(job))
			return NULL;
	}
	if (error)
		return error;
	if (as_table)
		table_end(&job->view);
	job_conclude(job, sl_cursor_ledger(cursor), SHOWN_NOTHING);
	if (timing->clock == SL_CLOCK_TICKS && !as_table)
		out_format(&job->notes, "sightline: times are not shown in seconds: %s\n",
			   timing->no_perf_clock);
	return NULL;
}

static struct sl_error *work(struct job *job, void *context)
{
	const struct settings *settings = context;
	struct sl_cursor_options options = { .size = sizeof(options),
					     .branches = !settings->ranges,
					     .filter = job->filter,
					     .time = settings->time };
	struct listing listing = { .view = &job->view, .ranges = settings->ranges };
	struct sl_cursor *cursor;

	if (settings->calls || settings->returns)
		return list_calls(job, settings->time, settings->returns);
	if (settings->probes || (!settings->ranges && sl_recording_is_of_probes(job->recording)))
		return list_hits(job, settings->time);
	if (!settings->ranges && sl_recording_is_sampled(job->recording))
		return list_samples(job, settings->time);
	struct sl_error *error = sl_cursor_create(job->recording, &options, &cursor);

	if (error)
		return error;
	event_text_init(&listing.text, &job->view, sl_recording_timing(job->recording));
	error = list_events(job, &listing, cursor);
	event_text_deinit(&listing.text);
	sl_cursor_destroy(cursor);
	return error;
}

static enum status check_settings(void *context)
{
	const struct settings *settings = context;

	if (settings->ranges && (settings->calls || settings->returns))
		return complain(STATUS_USAGE, "script lists either ranges or calls; choose one");
	return STATUS_DONE;
}

static enum status run(const struct command *command, char **arguments)
{
	struct settings settings = { 0 };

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
		    "  sightline script --ranges --cpu 2 --format json\n",
	.run = run,
};
