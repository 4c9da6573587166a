#include "output/crash_text.h"

#include "output/table.h"

/* Of a longer stack, the middle is left out. */
#define INNER_ROWS 40
#define OUTER_ROWS 8
#define THREAD_FRAMES 4

/* A site, with how often it comes in a row. With no site, @count frames are left out. */
struct row {
	const struct sl_site *site;
	uint64_t count;
};

struct rows {
	const void *items;
	/* Holds the text of one cell of the row being written. */
	struct out *scratch;
};

static void write_count(struct out *out, uint64_t count)
{
	if (count < 2)
		return;
	out_text(out, "  (");
	out_grouped(out, count);
	out_text(out, " times)");
}

static void write_name(struct out *out, const struct sl_site *site)
{
	if (site->symbol || !site->address)
		out_text(out, or_unknown(site->symbol));
	else
		out_address(out, site->address);
}

static struct cell place_of(const struct sl_site *site)
{
	return cell_text(last_component(site->srcline ? site->srcline : site->dso));
}

static void write_table(struct output_view *view, const char *title, struct table table,
			const void *items)
{
	struct out scratch = { .fd = OUT_MEMORY };

	table_section(view, &(struct rows){ items, &scratch }, title, table);
	out_deinit(&scratch);
}

static void fill_frame(const void *context, size_t index, struct cell *cells)
{
	const struct rows *rows = context;
	const struct row *row = (const struct row *)rows->items + index;

	if (row->site) {
		write_name(rows->scratch, row->site);
		out_text(rows->scratch, row->site->kind == SL_FRAME_INLINED ? " (inlined)" : "");
		write_count(rows->scratch, row->count);
		cells[0] = place_of(row->site);
	} else {
		out_char(rows->scratch, '[');
		out_grouped(rows->scratch, row->count);
		out_text(rows->scratch, " more frames]");
	}
	cells[1] = cell_text(out_take(rows->scratch));
}

static size_t fold_stack(const struct sl_crash *crash, struct row *rows)
{
	size_t count = 0;

	for (size_t i = 0; i < crash->depth; i++) {
		const struct sl_site *site = crash->stack[i],
				     *last = count ? rows[count - 1].site : NULL;

		if (site->kind == SL_FRAME_MARKER && strcmp(site->symbol, "[deeper]") == 0)
			rows[count++] = (struct row){ NULL, crash->omitted_frames };
		else if (last && site->address && last->address == site->address &&
			 last->kind == SL_FRAME_FUNCTION && site->kind == SL_FRAME_FUNCTION)
			rows[count - 1].count++;
		else
			rows[count++] = (struct row){ site, 1 };
	}
	if (count <= INNER_ROWS + 1 + OUTER_ROWS)
		return count;
	rows[INNER_ROWS].site = NULL;
	for (size_t i = INNER_ROWS + 1; i < count - OUTER_ROWS; i++)
		rows[INNER_ROWS].count += rows[i].count;
	memmove(rows + INNER_ROWS + 1, rows + count - OUTER_ROWS, OUTER_ROWS * sizeof(*rows));
	return INNER_ROWS + 1 + OUTER_ROWS;
}

static void write_stack(struct output_view *view, const struct sl_crash *crash)
{
	static const struct column columns[] = { { NULL, "at", STYLE_PATH, "" },
						 { NULL, "function", STYLE_SYMBOL, NULL } };
	struct row *rows = resize(NULL, crash->depth + 1, sizeof(*rows));

	write_table(view, "Stack, innermost first",
		    (struct table){ COLUMNS(columns), .row_count = fold_stack(crash, rows),
				    .fill = fill_frame },
		    rows);
	free(rows);
}

static void fill_call(const void *context, size_t index, struct cell *cells)
{
	const struct rows *rows = context;
	const struct sl_crash *crash = rows->items;
	const struct sl_step *call = crash->calls[index];
	bool is_wild = !call->returned && index + 1 == crash->call_count && crash->has_target;

	write_name(rows->scratch, call->site);
	out_text(rows->scratch, " -> ");
	if (is_wild && !call->callee)
		out_address(rows->scratch, crash->target);
	else
		out_text(rows->scratch, or_unknown(call->callee));
	write_count(rows->scratch, call->count);
	cells[0] = place_of(call->site);
	cells[1] = cell_text(call->returned ? "yes" : "no");
	cells[2] = cell_text(out_take(rows->scratch));
}

static void fill_line(const void *context, size_t index, struct cell *cells)
{
	const struct sl_step *line =
		((const struct sl_crash *)((const struct rows *)context)->items)->lines[index];

	cells[0] = place_of(line->site);
	cells[1] = cell_count(line->count);
	cells[2] = cell_text(line->site->symbol);
	cells[3] = cell_text(line->source);
}

static void fill_thread(const void *context, size_t index, struct cell *cells)
{
	const struct rows *rows = context;
	const struct sl_thread_state *thread =
		((const struct sl_thread_state *const *)rows->items)[index];
	size_t shown = 0;

	/* The innermost few that have names, up to one with a source line. */
	for (size_t i = 0; i < thread->depth && shown < THREAD_FRAMES; i++) {
		const struct sl_site *site = thread->stack[i];

		if (!site->symbol && thread->depth > 1)
			continue;
		out_text(rows->scratch, shown++ ? " from " : "");
		write_name(rows->scratch, site);
		if (site->srcline) {
			out_format(rows->scratch, " at %s", last_component(site->srcline));
			break;
		}
	}
	cells[0] = cell_id(thread->cpu);
	cells[1] = cell_id(thread->tid);
	cells[2] = cell_text(thread->comm);
	cells[3] = cell_text(strcmp(thread->state, "at_crash") ? thread->state : "at the crash");
	cells[4] = cell_text(thread->syscall);
	cells[5] = cell_text(out_take(rows->scratch));
}

static void write_threads(struct output_view *view, const char *title,
			  const struct sl_thread_state *const *threads, size_t count)
{
	static const struct column columns[] = {
		{ NULL, "cpu", STYLE_PLAIN, "-" },	   { NULL, "tid", STYLE_PLAIN, "-" },
		{ NULL, "comm", STYLE_PLAIN, NULL },	   { NULL, "state", STYLE_PLAIN, NULL },
		{ NULL, "system call", STYLE_PLAIN, "-" }, { NULL, "in", STYLE_SYMBOL, NULL },
	};

	write_table(view, title,
		    (struct table){ COLUMNS(columns), .row_count = count, .fill = fill_thread },
		    threads);
}

static void write_fact(struct output_view *view, const char *name, const char *value)
{
	out_text(&view->out, "  ");
	style_text(view, &view->out, STYLE_FAINT, name);
	out_spaces(&view->out, 13 - strlen(name));
	view_name(view, &view->out, value);
	out_char(&view->out, '\n');
}

static void write_facts(struct output_view *view, const struct sl_timing *timing,
			const struct sl_crash *crash)
{
	struct out text = { .fd = OUT_MEMORY };

	out_text(&text, or_unknown(crash->comm));
	if (crash->tid >= 0)
		out_format(&text, ", tid %d", crash->tid);
	if (crash->cpu >= 0)
		out_format(&text, ", on CPU %d", crash->cpu);
	write_fact(view, "thread", out_take(&text));
	if (crash->time && timing->clock == SL_CLOCK_PERF) {
		out_seconds(&text, crash->time);
		write_fact(view, "time", out_take(&text));
	}
	if (crash->depth && crash->stack[0]->address) {
		const struct sl_site *site = crash->stack[0];

		out_address(&text, site->address);
		out_format(&text, "%s%s in %s%s%s", crash->instruction ? ": " : "",
			   crash->instruction ? crash->instruction : "", or_unknown(site->symbol),
			   site->srcline ? " at " : "",
			   site->srcline ? last_component(site->srcline) : "");
		write_fact(view, "instruction", out_take(&text));
	}
	if (crash->has_target) {
		out_address(&text, crash->target);
		write_fact(view, "target", out_take(&text));
	}
	if (crash->ran_handler)
		write_fact(view, "then", "a signal handler ran");
	if (crash->doubt)
		write_fact(view, "but", crash->doubt);
	out_deinit(&text);
}

static void write_crash(struct output_view *view, const struct sl_timing *timing,
			const struct sl_crash *crash)
{
	static const struct column call_columns[] = { { NULL, "at", STYLE_PATH, "" },
						      { NULL, "returned", STYLE_PLAIN, NULL },
						      { NULL, "call", STYLE_SYMBOL, NULL } };
	static const struct column line_columns[] = { { NULL, "at", STYLE_PATH, "" },
						      { NULL, "times", STYLE_PLAIN, NULL },
						      { NULL, "function", STYLE_SYMBOL, NULL },
						      { NULL, "source", STYLE_PLAIN, "" } };
	bool is_of_kernel = strcmp(crash->kind, "oops") == 0 || strcmp(crash->kind, "panic") == 0;

	out_char(&view->out, '\n');
	style_text(view, &view->out, STYLE_BAD, crash->kind);
	out_format(&view->out, ": %s\n", crash->message);
	write_facts(view, timing, crash);
	write_stack(view, crash);
	write_table(view, "Last calls, oldest first",
		    (struct table){ COLUMNS(call_columns), .row_count = crash->call_count,
				    .fill = fill_call },
		    crash);
	write_table(view, "Last lines, oldest first",
		    (struct table){ COLUMNS(line_columns), .row_count = crash->line_count,
				    .fill = fill_line },
		    crash);
	write_threads(view, is_of_kernel ? "Other CPUs" : "Other threads", crash->others,
		      crash->other_count);
}

void crash_text_write(struct output_view *view, const struct sl_timing *timing,
		      const struct sl_crashes *crashes)
{
	size_t count = view_rows(view, crashes->crash_count);

	for (size_t i = 0; i < count; i++)
		write_crash(view, timing, crashes->crashes[i]);
	view_note_hidden(view, crashes->total_crashes - count, "");
	if (crashes->total_crashes)
		return;
	out_text(&view->out, "\nNo crash was found.\n");
	count = view_rows(view, crashes->thread_count);
	write_threads(view, "How each thread ended", crashes->threads, count);
	view_note_hidden(view, crashes->thread_count - count, "");
}
