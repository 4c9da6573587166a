#include "output/losses.h"

#include <inttypes.h>

#include "output/table.h"

/* What text shows unless --top says otherwise. */
#define TEXT_THREADS 20
#define TEXT_BREAKS_PER_REASON 5
#define REASONS_MAX 64
#define NS_PER_SECOND 1000000000

#define ACCOUNT_COLUMNS                                                        \
	{ "instructions", "instructions", STYLE_PLAIN, NULL },                 \
		{ "losses", "losses", STYLE_PLAIN, NULL },                     \
		{ "skipped_bytes", "skipped bytes", STYLE_PLAIN, NULL },       \
		{ "skipped_branches", "skipped branches", STYLE_PLAIN, NULL }, \
	{                                                                      \
		"reasons", "reasons", STYLE_WARNING, NULL                      \
	}

static const struct column cpu_columns[] = { { "cpu", "cpu", STYLE_PLAIN, "-" }, ACCOUNT_COLUMNS };

static const struct column thread_columns[] = {
	{ "comm", "comm", STYLE_PLAIN, NULL },
	{ "pid", "pid", STYLE_PLAIN, "-" },
	{ "tid", "tid", STYLE_PLAIN, "-" },
	ACCOUNT_COLUMNS,
};

static void fill_account(const struct sl_account *account, struct cell *cells)
{
	cells[0] = cell_count(account->instructions);
	cells[1] = cell_count(account->losses);
	cells[2] = cell_count(account->skipped_bytes);
	cells[3] = cell_count(account->skipped_branches);
	cells[4] = cell_text(account->reasons);
}

static void fill_cpu(const void *losses, size_t row, struct cell *cells)
{
	const struct sl_account *account = ((const struct sl_losses *)losses)->cpus[row];

	cells[0] = cell_id(account->cpu);
	fill_account(account, cells + 1);
}

static void fill_thread(const void *losses, size_t row, struct cell *cells)
{
	const struct sl_account *account = ((const struct sl_losses *)losses)->threads[row];

	cells[0] = cell_text(account->comm);
	cells[1] = cell_id(account->pid);
	cells[2] = cell_id(account->tid);
	fill_account(account, cells + 3);
}

/* A loss has all but the last two. */
static const struct column break_columns[] = {
	{ .name = "reason" },	     { .name = "cpu" },
	{ .name = "tid" },	     { .name = "offset" },
	{ .name = "position" },	     { .name = "earliest_ns" },
	{ .name = "latest_ns" },     { .name = "before_address" },
	{ .name = "before_dso" },    { .name = "before_symbol" },
	{ .name = "after_address" }, { .name = "after_dso" },
	{ .name = "after_symbol" },  { .name = "dso" },
	{ .name = "count" },	     { .name = "message" },
};

#define LOSS_COLUMN_COUNT (COUNT_OF(break_columns) - 2)

static void fill_point(const struct sl_point *point, struct cell *cells)
{
	const struct sl_location *location = point->location;

	cells[0] = location ? cell_address(point->address) : cell_unknown();
	cells[1] = cell_text(location ? location->dso : NULL);
	cells[2] = cell_text(location ? location->symbol : NULL);
}

static void fill_break(const struct sl_break *place, struct cell *cells)
{
	cells[0] = cell_text(place->reason);
	cells[1] = cell_id(place->cpu);
	cells[2] = cell_id(place->tid);
	cells[3] = cell_count(place->file_offset);
	cells[4] = cell_count(place->position);
	cells[5] = place->earliest_ns ? cell_count(place->earliest_ns) : cell_unknown();
	cells[6] = place->latest_ns ? cell_count(place->latest_ns) : cell_unknown();
	fill_point(&place->before, cells + 7);
	fill_point(&place->after, cells + 10);
	cells[13] = cell_text(place->dso);
}

static void fill_loss(const void *losses, size_t row, struct cell *cells)
{
	fill_break(((const struct sl_losses *)losses)->breaks[row], cells);
}

static void fill_pause(const void *losses, size_t row, struct cell *cells)
{
	const struct sl_pause *pause = ((const struct sl_losses *)losses)->pauses[row];

	fill_break(pause->first, cells);
	cells[LOSS_COLUMN_COUNT] = cell_count(pause->count);
	cells[LOSS_COLUMN_COUNT + 1] = cell_text(pause->message);
}

static const struct column remedy_columns[] = {
	{ .name = "name" }, { .name = "message" }, { .name = "options" }, { .name = "command" }
};

static void fill_remedy(const void *losses, size_t row, struct cell *cells)
{
	const struct sl_remedy *remedy = ((const struct sl_losses *)losses)->remedies[row];

	cells[0] = cell_text(remedy->name);
	cells[1] = cell_text(remedy->message);
	cells[2] = cell_text(remedy->options);
	cells[3] = cell_text(remedy->command);
}

static void write_time(struct out *out, const char *label, uint64_t time_ns)
{
	if (time_ns)
		out_format(out, "%s%" PRIu64 ".%09" PRIu64 " s", label, time_ns / NS_PER_SECOND,
			   time_ns % NS_PER_SECOND);
}

static void write_point(struct output_view *view, const char *label, const struct sl_point *point)
{
	const struct sl_location *location = point->location;

	if (!location)
		return;
	out_format(&view->out, "      %s ", label);
	if (location->symbol) {
		style_text(view, &view->out, STYLE_SYMBOL, location->symbol);
		out_char(&view->out, '+');
	}
	out_address(&view->out, location->symbol ? location->symbol_offset : point->address);
	out_text(&view->out, " in ");
	style_text(view, &view->out, STYLE_PATH, or_unknown(location->dso));
	out_char(&view->out, '\n');
}

static void write_place(struct output_view *view, const struct sl_break *place)
{
	struct out *out = &view->out;

	if (place->cpu >= 0)
		out_format(out, "cpu %d, ", place->cpu);
	if (place->tid >= 0)
		out_format(out, "tid %d, ", place->tid);
	out_format(out, "byte %" PRIu64 " of the trace at offset 0x%" PRIx64, place->position,
		   place->file_offset);
	write_time(out, place->latest_ns ? ", between " : ", after ", place->earliest_ns);
	write_time(out, place->earliest_ns ? " and " : ", before ", place->latest_ns);
	if (place->dso) {
		out_text(out, ", in ");
		style_text(view, out, STYLE_PATH, place->dso);
	}
	out_char(out, '\n');
	write_point(view, "last seen at", &place->before);
	write_point(view, "resumes at  ", &place->after);
}

static void write_rest(struct output_view *view, uint64_t count, const char *what)
{
	if (!count)
		return;
	out_text(&view->out, "  and ");
	out_grouped(&view->out, count);
	out_format(&view->out, " more; %s\n", what);
}

static void write_text_breaks(struct output_view *view, const struct sl_losses *losses)
{
	uint64_t limit = view->top == UINT64_MAX ? TEXT_BREAKS_PER_REASON : view->top, shown = 0;
	struct {
		const char *name;
		uint64_t count;
	} reasons[REASONS_MAX] = { 0 };

	if (losses->break_count)
		view_title(view, "Losses");
	for (size_t i = 0; i < losses->break_count; i++) {
		const struct sl_break *place = losses->breaks[i];
		size_t at = 0;

		while (at < REASONS_MAX - 1 && reasons[at].name &&
		       strcmp(reasons[at].name, place->reason) != 0)
			at++;
		reasons[at].name = place->reason;
		if (reasons[at].count++ >= limit)
			continue;
		out_text(&view->out, "  ");
		style_text(view, &view->out, STYLE_WARNING, place->reason);
		out_text(&view->out, ": ");
		write_place(view, place);
		shown++;
	}
	write_rest(view, losses->total_breaks - shown,
		   "--top N shows up to 1,000 for each reason, and `sightline script` all");
}

static void write_text_pauses(struct output_view *view, const struct sl_losses *losses)
{
	struct out *out = &view->out;

	if (losses->pause_count)
		view_title(view, "Left out on purpose");
	for (size_t i = 0; i < losses->pause_count; i++) {
		const struct sl_pause *pause = losses->pauses[i];

		out_format(out, "  %s (", pause->first->reason);
		out_grouped(out, pause->count);
		out_format(out, " time%s)\n    %s\n    first: ", pause->count == 1 ? "" : "s",
			   pause->message);
		write_place(view, pause->first);
	}
}

static void write_text_remedies(struct output_view *view, const struct sl_losses *losses)
{
	if (losses->remedy_count)
		view_title(view, "What to try");
	for (size_t i = 0; i < losses->remedy_count; i++) {
		const struct sl_remedy *remedy = losses->remedies[i];

		out_format(&view->out, "  %s%s:\n      ", remedy->message,
			   remedy->command ? "" : ". In your command, use");
		style_text(view, &view->out, STYLE_GOOD,
			   remedy->command ? remedy->command : remedy->options);
		out_char(&view->out, '\n');
	}
}

static void write_data(struct output_view *view, const struct sl_losses *losses)
{
	table_value(view, "loss_count", cell_count(losses->total_breaks));
	table_section(view, losses, NULL,
		      (struct table){ "losses", break_columns, LOSS_COLUMN_COUNT,
				      .row_count = view_rows(view, losses->break_count),
				      .fill = fill_loss });
	table_section(view, losses, NULL,
		      (struct table){ "pauses", COLUMNS(break_columns),
				      .row_count = losses->pause_count, .fill = fill_pause });
	table_section(view, losses, NULL,
		      (struct table){ "remedies", COLUMNS(remedy_columns),
				      .row_count = losses->remedy_count, .fill = fill_remedy });
}

void losses_write(struct output_view *view, const struct sl_losses *losses)
{
	size_t threads = view_rows(view, losses->thread_count);

	if (view->format == FORMAT_TEXT && view->top == UINT64_MAX && threads > TEXT_THREADS)
		threads = TEXT_THREADS;
	table_section(view, losses, "CPUs",
		      (struct table){ "cpus", COLUMNS(cpu_columns), .row_count = losses->cpu_count,
				      .fill = fill_cpu });
	table_section(view, losses, "Threads",
		      (struct table){ "threads", COLUMNS(thread_columns), .row_count = threads,
				      .fill = fill_thread });
	if (view->format != FORMAT_TEXT) {
		write_data(view, losses);
		return;
	}
	write_rest(view, losses->thread_count - threads, "--top N shows them");
	write_text_breaks(view, losses);
	write_text_pauses(view, losses);
	write_text_remedies(view, losses);
}
