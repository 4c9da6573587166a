#include "job.h"
#include "output/escape.h"
#include "output/ledger.h"
#include "output/losses.h"
#include "output/table.h"

#define FACT_NAME_WIDTH 26
#define CRASH_SEARCH_BYTES ((uint64_t)64 << 20)

static const struct column fact_columns[] = { { .name = "name" }, { .name = "value" } };

static void fill_fact(const void *info, size_t row, struct cell *cells)
{
	const struct sl_fact *fact = ((const struct sl_info *)info)->facts[row];

	cells[0] = cell_text(fact->name);
	cells[1] = cell_text(fact->value);
}

static const struct column record_type_columns[] = {
	{ "type", "type", STYLE_PLAIN, NULL },
	{ "count", "count", STYLE_PLAIN, NULL },
};

static void fill_record_type(const void *info, size_t row, struct cell *cells)
{
	const struct sl_record_type *type = ((const struct sl_info *)info)->record_types[row];

	cells[0] = cell_text(type->name);
	cells[1] = cell_count(type->count);
}

static const struct column unit_columns[] = {
	{ "name", "name", STYLE_PLAIN, "-" },
	{ "protocol", "protocol", STYLE_PLAIN, NULL },
	{ "cpu", "cpu", STYLE_PLAIN, "-" },
	{ "trace_id", "trace id", STYLE_PLAIN, "-" },
	{ "options", "options", STYLE_PLAIN, NULL },
	{ "registers", "registers", STYLE_FAINT, NULL },
};

static void fill_unit(const void *info, size_t row, struct cell *cells)
{
	const struct sl_unit *unit = ((const struct sl_info *)info)->units[row];

	cells[0] = cell_text(unit->name);
	cells[1] = cell_text(unit->protocol);
	cells[2] = cell_id(unit->cpu);
	cells[3] = cell_id(unit->trace_id);
	cells[4] = cell_text(unit->options);
	cells[5] = cell_text(unit->registers);
}

static const struct column buffer_columns[] = {
	{ "name", "name", STYLE_PLAIN, "-" },
	{ "cpu", "cpu", STYLE_PLAIN, "-" },
	{ "tid", "tid", STYLE_PLAIN, "-" },
	{ "framed", "framed", STYLE_PLAIN, NULL },
	{ "fragments", "fragments", STYLE_PLAIN, NULL },
	{ "bytes", "bytes", STYLE_PLAIN, NULL },
};

static void fill_buffer(const void *info, size_t row, struct cell *cells)
{
	const struct sl_buffer *buffer = ((const struct sl_info *)info)->buffers[row];

	cells[0] = cell_text(buffer->name);
	cells[1] = cell_id(buffer->cpu);
	cells[2] = cell_id(buffer->tid);
	cells[3] = cell_bool(buffer->framed);
	cells[4] = cell_count(buffer->fragments);
	cells[5] = cell_count(buffer->size_bytes);
}

/* In text, the gaps below the table say what each problem is. */
static const struct column code_columns[] = {
	{ "instructions", "instructions", STYLE_PLAIN, NULL },
	{ "found", "found", STYLE_PLAIN, NULL },
	{ "dso", "dso", STYLE_PATH, NULL },
	{ "path", "read from", STYLE_PLAIN, "-" },
	{ .name = "build_id" },
	{ .name = "problem" },
};

static void fill_code(const void *info, size_t row, struct cell *cells)
{
	const struct sl_code *code = ((const struct sl_info *)info)->codes[row];

	cells[0] = cell_count(code->instructions);
	cells[1] = cell_bool(code->path || !code->problem);
	cells[2] = cell_text(code->dso);
	cells[3] = cell_text(code->path);
	cells[4] = cell_text(code->build_id);
	cells[5] = cell_text(code->problem);
}

static void begin_fact(struct output_view *view, const char *name)
{
	size_t width = text_width(name);

	out_spaces(&view->out, 2);
	style_text(view, &view->out, STYLE_FAINT, name);
	out_spaces(&view->out, 2 + (width < FACT_NAME_WIDTH ? FACT_NAME_WIDTH - width : 0));
}

static void write_fact(struct output_view *view, const char *name, const char *value)
{
	begin_fact(view, name);
	escape_terminal(&view->out, value);
	out_char(&view->out, '\n');
}

static void write_count(struct output_view *view, const char *name, uint64_t count)
{
	begin_fact(view, name);
	out_grouped(&view->out, count);
	out_char(&view->out, '\n');
}

static void write_text_facts(struct output_view *view, const struct sl_info *info)
{
	view_title(view, "Recording");
	write_fact(view, "kind", info->kind);
	for (size_t i = 0; i < info->fact_count; i++)
		write_fact(view, info->facts[i]->name, info->facts[i]->value);
	if (info->records) {
		write_count(view, "records", info->records);
		write_count(view, "samples", info->samples);
	}
	if (info->no_trace)
		write_fact(view, "no trace", info->no_trace);
}

static void write_data_facts(struct output_view *view, const struct sl_info *info)
{
	table_value(view, "kind", cell_text(info->kind));
	table_value(view, "records", cell_count(info->records));
	table_value(view, "samples", cell_count(info->samples));
	table_value(view, "no_trace", cell_text(info->no_trace));
	if (*view->crash)
		table_value(view, "crash", cell_text(view->crash));
	table_section(view, info, NULL,
		      (struct table){ "facts", COLUMNS(fact_columns), .row_count = info->fact_count,
				      .fill = fill_fact });
}

static void write_tables(struct output_view *view, const struct sl_info *info)
{
	table_section(view, info, "Records",
		      (struct table){ "record_types", COLUMNS(record_type_columns),
				      .row_count = info->record_type_count,
				      .fill = fill_record_type });
	table_section(view, info, "Trace units",
		      (struct table){ "units", COLUMNS(unit_columns), .row_count = info->unit_count,
				      .fill = fill_unit });
	table_section(view, info, "Buffers",
		      (struct table){ "buffers", COLUMNS(buffer_columns),
				      .row_count = info->buffer_count, .fill = fill_buffer });
	table_section(view, info, "Code",
		      (struct table){ "rows", COLUMNS(code_columns),
				      .row_count = view_rows(view, info->code_count),
				      .fill = fill_code });
}

static struct sl_error *work(struct job *job, void *settings)
{
	struct output_view *view = &job->view;
	struct sl_losses *losses = NULL;
	struct sl_info *info = NULL;
	struct sl_error *error = sl_info_create(job->recording, &info);

	(void)settings;
	if (!error)
		error = sl_crash_notice(job->recording, NULL, CRASH_SEARCH_BYTES, view->crash);
	if (!error)
		error = sl_losses_create(job->recording, &losses);
	if (error) {
		sl_info_destroy(info);
		return error;
	}
	if (view->format == FORMAT_TEXT) {
		ledger_write_heading(view, job->path, info->ledger);
		write_text_facts(view, info);
	} else {
		write_data_facts(view, info);
	}
	write_tables(view, info);
	if (view->format == FORMAT_TEXT && info->ledger->gap_count) {
		view_title(view, "Gaps");
		ledger_write_gaps(view, info->ledger);
	}
	losses_write(view, losses);
	job_conclude(job, info->ledger, SHOWN_ALL);
	sl_losses_destroy(losses);
	sl_info_destroy(info);
	return NULL;
}

static enum status run(const struct command *command, char **arguments)
{
	return job_run(command, arguments, &(struct job_plan){ .takes_call = true, .work = work });
}

const struct command info_command = {
	.name = "info",
	.summary = "what is in a recording, is it complete, and what is needed to decode it?",
	.examples = "  sightline info -i perf.data --symfs ./target\n",
	.run = run,
};
