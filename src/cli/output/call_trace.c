#include "output/call_trace.h"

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

struct call_listing {
	struct job *job;
	const struct sl_timing *timing;
	bool with_returns;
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

/* It goes on past the last row that --top allows, for the sake of the ledger. */
static bool visit(void *context, const struct sl_call *call)
{
	struct call_listing *listing = context;
	const struct output_view *view = &listing->job->view;
	bool as_text = view->format == FORMAT_TEXT;

	if (listing->rows < view->top &&
	    (!as_text || listing->with_returns || !closes(call) || call->type == SL_CALL_CUT)) {
		(as_text ? write_line : write_row)(listing, call);
		listing->rows++;
	}
	return !job_abandoned(listing->job);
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

struct sl_error *list_calls(struct job *job, const char *time, bool with_returns)
{
	struct call_listing listing = { .job = job,
					.timing = sl_recording_timing(job->recording),
					.with_returns = with_returns };
	struct sl_calls_options options = { sizeof(options), job->filter, time, visit, &listing };
	struct sl_stacks *stacks;
	struct sl_error *error;

	lay_out(&listing);
	error = sl_visit_calls(job->recording, &options, &stacks);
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
