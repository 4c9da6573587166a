#include <sightline_crash.h>

#include "job.h"
#include "output/call_graph.h"
#include "output/crash_text.h"
#include "output/ledger.h"
#include "output/table.h"

struct settings {
	uint64_t history;
};

static const struct flag flags[] = {
	{ 0, "history", "N", FLAG_NUMBER, offsetof(struct settings, history),
	  "how many of the last calls and lines to show; default 12" },
	{ 0 },
};

#define SITE_COLUMNS                                                    \
	{ .name = "symbol" }, { .name = "srcline" }, { .name = "dso" }, \
	{                                                               \
		.name = "address"                                       \
	}

static void fill_site(const struct sl_site *site, struct cell *cells)
{
	cells[0] = cell_text(site->symbol);
	cells[1] = cell_text(site->srcline);
	cells[2] = cell_text(site->dso);
	cells[3] = site->address ? cell_address(site->address) : cell_unknown();
}

static void fill_frame(const void *stack, size_t row, struct cell *cells)
{
	const struct sl_site *site = ((const struct sl_site *const *)stack)[row];

	fill_site(site, cells);
	cells[4] = cell_text(frame_kind_name(site->kind));
}

static struct table stack_table(const struct sl_site *const *stack, size_t depth)
{
	static const struct column columns[] = { SITE_COLUMNS, { .name = "kind" } };

	return (struct table){ COLUMNS(columns), .row_count = depth, .fill = fill_frame,
			       .context = stack };
}

static void fill_call(const void *crash, size_t row, struct cell *cells)
{
	const struct sl_step *step = ((const struct sl_crash *)crash)->calls[row];

	fill_site(step->site, cells);
	cells[4] = cell_text(step->callee);
	cells[5] = cell_count(step->count);
	cells[6] = cell_bool(step->returned);
}

static void fill_line(const void *crash, size_t row, struct cell *cells)
{
	const struct sl_step *step = ((const struct sl_crash *)crash)->lines[row];

	fill_site(step->site, cells);
	cells[4] = cell_text(step->source);
	cells[5] = cell_count(step->count);
}

static const struct column thread_columns[] = {
	{ .name = "comm" },  { .name = "pid" },	    { .name = "tid" },	 { .name = "cpu" },
	{ .name = "state" }, { .name = "syscall" }, { .name = "stack" },
};

struct thread_rows {
	const struct sl_thread_state *const *threads;
	/* Holds the stack of the row being written. */
	struct table *stack;
};

static void fill_thread(const void *context, size_t row, struct cell *cells)
{
	const struct thread_rows *rows = context;
	const struct sl_thread_state *thread = rows->threads[row];

	*rows->stack = stack_table(thread->stack, thread->depth);
	cells[0] = cell_text(thread->comm);
	cells[1] = cell_id(thread->pid);
	cells[2] = cell_id(thread->tid);
	cells[3] = cell_id(thread->cpu);
	cells[4] = cell_text(thread->state);
	cells[5] = cell_text(thread->syscall);
	cells[6] = (struct cell){ .kind = CELL_TABLE, .table = rows->stack };
}

static const char *join_stack(struct out *scratch, const struct sl_crash *crash)
{
	for (size_t i = 0; i < crash->depth; i++)
		out_format(scratch, "%s%s", i ? ";" : "", or_unknown(crash->stack[i]->symbol));
	return out_take(scratch);
}

static void write_row(struct job *job, const struct table *table, size_t row,
		      const struct sl_crash *crash)
{
	static const struct column call_columns[] = {
		SITE_COLUMNS, { .name = "callee" }, { .name = "count" }, { .name = "returned" }
	};
	static const struct column line_columns[] = { SITE_COLUMNS,
						      { .name = "source" },
						      { .name = "count" } };
	bool has_time = crash->time && sl_recording_timing(job->recording)->clock == SL_CLOCK_PERF;
	struct table other_stack, stack = stack_table(crash->stack, crash->depth);
	struct table calls = { COLUMNS(call_columns), .row_count = crash->call_count,
			       .fill = fill_call, .context = crash };
	struct table lines = { COLUMNS(line_columns), .row_count = crash->line_count,
			       .fill = fill_line, .context = crash };
	struct table others = { COLUMNS(thread_columns), .row_count = crash->other_count,
				.fill = fill_thread,
				.context = &(struct thread_rows){ crash->others, &other_stack } };
	struct out scratch = { .fd = OUT_MEMORY };
	const struct cell cells[] = {
		cell_text(crash->kind),
		cell_text(crash->cause),
		cell_text(crash->message),
		cell_text(crash->doubt),
		cell_text(crash->comm),
		cell_id(crash->pid),
		cell_id(crash->tid),
		cell_id(crash->cpu),
		has_time ? cell_count(crash->time) : cell_unknown(),
		crash->has_target ? cell_address(crash->target) : cell_unknown(),
		cell_text(crash->instruction),
		cell_bool(crash->ran_handler),
		cell_count(crash->omitted_frames),
		job->view.format == FORMAT_CSV ? cell_text(join_stack(&scratch, crash)) :
						 (struct cell){ CELL_TABLE, .table = &stack },
		{ CELL_TABLE, .table = &calls },
		{ CELL_TABLE, .table = &lines },
		{ CELL_TABLE, .table = &others },
	};

	table_row(&job->view, table, row, cells);
	out_deinit(&scratch);
}

static void write_data(struct job *job, const struct sl_crashes *crashes, size_t count)
{
	/* A CSV has no room for the last three. */
	static const struct column columns[] = {
		{ .name = "kind" },
		{ .name = "cause" },
		{ .name = "message" },
		{ .name = "doubt" },
		{ .name = "comm" },
		{ .name = "pid" },
		{ .name = "tid" },
		{ .name = "cpu" },
		{ .name = "time_ns" },
		{ .name = "target" },
		{ .name = "instruction" },
		{ .name = "ran_handler" },
		{ .name = "omitted_frames" },
		{ .name = "stack" },
		{ .name = "calls" },
		{ .name = "lines" },
		{ .name = "others" },
	};
	struct output_view *view = &job->view;
	struct table stack, table = { .name = "rows", COLUMNS(columns) };

	table.column_count -= view->format == FORMAT_CSV ? 3 : 0;
	table_begin(view, &table);
	for (size_t i = 0; i < count; i++)
		write_row(job, &table, i, crashes->crashes[i]);
	table_end(view);
	if (view->format == FORMAT_JSON)
		table_write(view,
			    &(struct table){
				    "threads", COLUMNS(thread_columns),
				    .row_count = view_rows(view, crashes->thread_count),
				    .fill = fill_thread,
				    .context = &(struct thread_rows){ crashes->threads, &stack } });
}

static struct sl_error *work(struct job *job, void *context)
{
	const struct settings *settings = context;
	struct output_view *view = &job->view;
	struct sl_crashes_options options = { .size = sizeof(options),
					      .limit = view->top ? view_rows(view, SIZE_MAX) : 1,
					      .history_length = settings->history,
					      .threads = true };
	struct sl_crashes *crashes;
	struct sl_error *error = sl_crashes_create(job->recording, &options, &crashes);

	if (error)
		return error;
	if (view->format == FORMAT_TEXT) {
		ledger_write_heading(view, job->path, crashes->ledger);
		crash_text_write(view, sl_recording_timing(job->recording), crashes);
	} else {
		write_data(job, crashes, view_rows(view, crashes->crash_count));
	}
	job_conclude(job, crashes->ledger, SHOWN_HEADING);
	sl_crashes_destroy(crashes);
	return NULL;
}

static enum status run(const struct command *command, char **arguments)
{
	struct settings settings = { .history = 12 };

	return job_run(command, arguments,
		       &(struct job_plan){ .flags = flags, .settings = &settings, .work = work });
}

const struct command crash_command = {
	.name = "crash",
	.summary = "what led to the fault?",
	.examples = "  sightline crash\n"
		    "  sightline crash --history 50 --symfs ./target\n",
	.run = run,
};
