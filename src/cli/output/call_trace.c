#include "output/call_trace.h"

#include <strings.h>

#include "output/call_graph.h"
#include "output/escape.h"
#include "output/table.h"

#define COMM_WIDTH 16
/* Deeper frames are indented no further, and have their depth in front. */
#define MAX_INDENT 64

static const char *const type_names[] = {
	[SL_CALL_ENTER] = "call", [SL_CALL_FOUND] = "found",	 [SL_CALL_RETURN] = "return",
	[SL_CALL_TAIL] = "tail",  [SL_CALL_UNWOUND] = "unwound", [SL_CALL_CUT] = "cut",
};

#define TIME_COLUMN 5
#define DURATION_COLUMN 12

static const char *const column_names[] = {
	"type", "comm",	  "pid",  "tid",	  "cpu",    "time_ns",	   "depth",
	"dso",	"symbol", "kind", "instructions", "cycles", "duration_ns",
};

/* The open frames of one stack. The first @shown have been written. */
struct open_frames {
	struct sl_call *calls;
	size_t count, capacity, shown;
};

struct least_duration {
	double value;
	bool is_time;
};

struct call_listing {
	struct job *job;
	const struct sl_timing *timing;
	bool with_returns;
	uint64_t depth;
	struct least_duration least;
	/* By stack, if there are limits. */
	struct open_frames *open;
	size_t stack_count;
	size_t rows;
	struct column columns[COUNT_OF(column_names)];
	struct table table;
};

static bool closes(const struct sl_call *call)
{
	return call->type > SL_CALL_FOUND;
}

static void write_row(const struct call_listing *listing, const struct sl_call *call)
{
	const struct cell absent = { 0 };
	struct cell cells[COUNT_OF(column_names)] = {
		cell_text(type_names[call->type]),
		cell_text(call->comm),
		cell_id(call->pid),
		cell_id(call->tid),
		cell_id(call->cpu),
		call->time ? cell_count(call->time) : cell_unknown(),
		cell_id(call->depth),
		cell_text(call->dso),
		cell_text(call->symbol),
		cell_text(frame_kind_name(call->kind)),
		closes(call) ? cell_count(call->instructions) : absent,
		closes(call) && listing->timing->has_cycles ? cell_count(call->cycles) : absent,
		closes(call) && call->time ? cell_count(call->duration) : absent,
	};

	if (!listing->rows)
		table_begin(&listing->job->view, &listing->table);
	table_row(&listing->job->view, &listing->table, listing->rows, cells);
}

static void write_ending(const struct call_listing *listing, struct out *out,
			 const struct sl_call *call)
{
	out_format(out, "  %s after ", type_names[call->type]);
	out_grouped(out, call->instructions);
	out_text(out, call->instructions == 1 ? " instruction" : " instructions");
	if (listing->timing->has_cycles) {
		out_text(out, ", ");
		out_grouped(out, call->cycles);
		out_text(out, " cycles");
	}
}

static void write_line(const struct call_listing *listing, const struct sl_call *call)
{
	struct output_view *view = &listing->job->view;
	struct out *out = &view->out;
	size_t width = text_width(or_unknown(call->comm));

	out_spaces(out, width < COMM_WIDTH ? COMM_WIDTH - width : 0);
	escape_terminal(out, or_unknown(call->comm));
	out_format(out, " %5d [%03d] ", call->tid, call->cpu);
	if (listing->timing->clock == SL_CLOCK_PERF) {
		out_seconds(out, call->time);
		out_text(out, ": ");
	}
	out_spaces(out, 2 * (size_t)(call->depth < MAX_INDENT ? call->depth : MAX_INDENT));
	if (call->depth > MAX_INDENT)
		out_format(out, "(%u) ", call->depth);
	if (closes(call))
		out_text(out, "< ");
	style_begin(view, out, closes(call) ? STYLE_FAINT : STYLE_SYMBOL);
	view_name(view, out, or_unknown(call->symbol));
	style_end(view, out, STYLE_SYMBOL);
	if (closes(call)) {
		write_ending(listing, out, call);
	} else if (call->dso) {
		out_text(out, " (");
		style_text(view, out, STYLE_PATH, last_component(call->dso));
		out_char(out, ')');
	}
	if (call->type == SL_CALL_FOUND)
		style_text(view, out, STYLE_FAINT, "  start not seen");
	out_char(out, '\n');
}

static void show(struct call_listing *listing, const struct sl_call *call)
{
	const struct output_view *view = &listing->job->view;
	bool as_text = view->format == FORMAT_TEXT;

	if (listing->rows < view->top &&
	    (!as_text || listing->with_returns || !closes(call) || call->type == SL_CALL_CUT)) {
		(as_text ? write_line : write_row)(listing, call);
		listing->rows++;
	}
}

static struct open_frames *frames_of(struct call_listing *listing, uint32_t stack)
{
	if (stack >= listing->stack_count) {
		size_t count = 2 * (size_t)stack + 1;

		listing->open = resize(listing->open, count, sizeof(*listing->open));
		memset(listing->open + listing->stack_count, 0,
		       (count - listing->stack_count) * sizeof(*listing->open));
		listing->stack_count = count;
	}
	return &listing->open[stack];
}

static bool is_long_enough(const struct call_listing *listing, const struct sl_call *end)
{
	uint64_t length = listing->timing->has_cycles ? end->cycles : end->instructions;

	return (double)(listing->least.is_time ? end->duration : length) >= listing->least.value;
}

/* With a least duration, a call is held back until it or one within it has proved long enough. */
static void show_within_limits(struct call_listing *listing, const struct sl_call *call)
{
	struct open_frames *open = frames_of(listing, call->stack);
	size_t most = listing->depth ? listing->depth : SIZE_MAX;

	if (!closes(call)) {
		if (open->count == open->capacity) {
			open->capacity = 2 * open->capacity + 16;
			open->calls = resize(open->calls, open->capacity, sizeof(*open->calls));
		}
		open->calls[open->count++] = *call;
	}
	if (closes(call) ? is_long_enough(listing, call) : listing->least.value <= 0) {
		while (open->shown < open->count && open->shown < most)
			show(listing, &open->calls[open->shown++]);
	}
	if (closes(call) && open->shown == open->count--) {
		show(listing, call);
		open->shown--;
	}
}

/* It goes on past the last row that --top allows, for the sake of the ledger. */
static bool visit(void *context, const struct sl_call *call)
{
	struct call_listing *listing = context;

	(listing->depth || listing->least.value > 0 ? show_within_limits : show)(listing, call);
	return !job_abandoned(listing->job);
}

/* A time is given in nanoseconds. */
static bool parse_duration(const char *text, struct least_duration *ret)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	char *end;

	ret->value = strtod(text, &end);
	ret->is_time = *end;
	if (!strchr(".0123456789", *text) || end == text)
		return false;
	for (size_t i = 0; ret->is_time && i < COUNT_OF(units); i++) {
		if (strcasecmp(end, units[i]) == 0)
			return true;
		ret->value *= 1000;
	}
	return !ret->is_time;
}

enum status call_limits_check(const struct call_limits *limits, bool lists_calls)
{
	struct least_duration least;

	if (!lists_calls && (limits->depth || limits->least_duration))
		return complain(STATUS_USAGE,
				"--depth and --min-duration prune a call trace; add --call-trace");
	if (limits->least_duration && !parse_duration(limits->least_duration, &least))
		return complain(STATUS_USAGE,
				"--min-duration takes a number, or a time such as 20us, not '%s'",
				limits->least_duration);
	return STATUS_DONE;
}

static void lay_out(struct call_listing *listing)
{
	for (size_t i = 0; i < COUNT_OF(column_names); i++)
		listing->columns[i].name = column_names[i];
	if (listing->timing->clock != SL_CLOCK_PERF) {
		listing->columns[TIME_COLUMN].name = "time_ticks";
		listing->columns[DURATION_COLUMN].name = "duration_ticks";
	}
	listing->table = (struct table){ .name = "rows",
					 .columns = listing->columns,
					 .column_count = COUNT_OF(column_names) };
}

struct sl_error *list_calls(struct job *job, const char *time, bool with_returns,
			    const struct call_limits *limits)
{
	struct call_listing listing = { .job = job,
					.timing = sl_recording_timing(job->recording),
					.with_returns = with_returns,
					.depth = limits->depth };
	struct sl_calls_options options = { sizeof(options), job->filter, time, visit, &listing };
	struct sl_stacks *stacks;
	struct sl_error *error;

	if (limits->least_duration)
		(void)parse_duration(limits->least_duration, &listing.least);
	if (listing.least.is_time && listing.timing->clock != SL_CLOCK_PERF) {
		out_format(
			&job->notes,
			"sightline: --min-duration cannot be a time, as %s; or leave out its unit\n",
			listing.timing->no_perf_clock);
		job->failed = true;
		return NULL;
	}
	lay_out(&listing);
	error = sl_visit_calls(job->recording, &options, &stacks);
	for (size_t i = 0; i < listing.stack_count; i++)
		free(listing.open[i].calls);
	free(listing.open);
	if (error)
		return error;
	if (job->view.format != FORMAT_TEXT) {
		if (!listing.rows)
			table_begin(&job->view, &listing.table);
		table_end(&job->view);
	}
	if (stacks->ledger)
		call_graph_conclude(job, stacks, SHOWN_NOTHING);
	sl_stacks_destroy(stacks);
	return NULL;
}
