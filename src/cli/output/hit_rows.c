#include "output/hit_rows.h"

#include <inttypes.h>
#include <math.h>
#include <sightline_samples.h>
#include <stdio.h>

#include "output/escape.h"
#include "output/ledger.h"
#include "output/table.h"

#define NUMBER_BYTES 32
#define COMM_WIDTH 16

/* The first are the keys, in the order of enum sl_key. */
enum field {
	FIELD_EVENT = SL_KEY_SYMBOL + 1,
	FIELD_TIME,
	FIELD_IP,
	FIELD_ARGS,
	FIELD_STRINGS,
	FIELD_HITS,
	FIELD_SAMPLES,
	FIELD_SHARE,
	FIELD_ARG1,
	FIELD_COUNT = FIELD_ARG1 + SL_HIT_ARGUMENTS_MAX,
};

static const struct column field_columns[FIELD_COUNT] = {
	[SL_KEY_COMM] = { "comm", "comm", STYLE_PLAIN, NULL },
	[SL_KEY_PID] = { "pid", "pid", STYLE_PLAIN, NULL },
	[SL_KEY_TID] = { "tid", "tid", STYLE_PLAIN, NULL },
	[SL_KEY_CPU] = { "cpu", "cpu", STYLE_PLAIN, NULL },
	[SL_KEY_DSO] = { "dso", "dso", STYLE_PATH, NULL },
	[SL_KEY_SYMBOL] = { "symbol", "symbol", STYLE_SYMBOL, NULL },
	[FIELD_EVENT] = { "event", "probe", STYLE_SYMBOL, NULL },
	[FIELD_TIME] = { .name = "time_ns" },
	[FIELD_IP] = { .name = "ip" },
	[FIELD_ARGS] = { .name = "args" },
	[FIELD_STRINGS] = { .name = "strings" },
	[FIELD_HITS] = { "hits", "hits", STYLE_PLAIN, NULL },
	[FIELD_SAMPLES] = { .name = "samples" },
	[FIELD_SHARE] = { "share", "share", STYLE_PLAIN, NULL },
	ARGUMENT_COLUMNS,
};

/* What the cells of the current row point to. */
struct row_texts {
	char numbers[SL_HIT_ARGUMENTS_MAX][NUMBER_BYTES];
	struct out args, strings;
};

struct sheet {
	struct job *job;
	unsigned fields[FIELD_COUNT];
	struct column columns[FIELD_COUNT];
	struct table table;
	struct row_texts *texts;
	const struct sl_hits *hits;
	uint64_t total;
	bool has_arguments;
};

static void add_column(struct sheet *sheet, unsigned field)
{
	sheet->columns[sheet->table.column_count] = field_columns[field];
	sheet->fields[sheet->table.column_count++] = field;
	sheet->table.name = "rows";
	sheet->table.columns = sheet->columns;
}

/* A float gets the fewest digits that read back as the same. NULL if there is no number. */
static const char *show_number(const struct sl_value *value, bool as_json,
			       char text[static NUMBER_BYTES])
{
	if (value->kind == SL_VALUE_SIGNED || value->kind == SL_VALUE_UNSIGNED) {
		bool negative = value->kind == SL_VALUE_SIGNED && (int64_t)value->integer < 0;

		(void)snprintf(text, NUMBER_BYTES, "%s%" PRIu64, negative ? "-" : "",
			       negative ? -value->integer : value->integer);
		return text;
	}
	if (value->kind == SL_VALUE_UNAVAILABLE || (as_json && !isfinite(value->real)))
		return NULL;
	for (int digits = 6; digits <= 17; digits++) {
		(void)snprintf(text, NUMBER_BYTES, "%.*g", digits, value->real);
		if ((value->kind == SL_VALUE_FLOAT ? strtof(text, NULL) : strtod(text, NULL)) ==
		    value->real)
			break;
	}
	return text;
}

static struct cell literal(const char *text)
{
	return text ? (struct cell){ .kind = CELL_LITERAL, .text = text } : cell_unknown();
}

static struct cell argument_cell(const struct sheet *sheet, const struct sl_hit *hit, size_t index)
{
	if (index >= hit->argument_count)
		return cell_unknown();
	if (hit->arguments[index]->is_string)
		return cell_text(hit->arguments[index]->string);
	return literal(show_number(hit->arguments[index], sheet->job->view.format == FORMAT_JSON,
				   sheet->texts->numbers[index]));
}

/* A JSON array of each argument's number, or of its string. */
static struct cell array_cell(struct out *out, const struct sl_hit *hit, bool of_strings)
{
	char number[NUMBER_BYTES];
	bool has_string = false;

	out_char(out, '[');
	for (size_t i = 0; i < hit->argument_count; i++) {
		const struct sl_value *value = hit->arguments[i];
		const char *text = of_strings ? value->string : show_number(value, true, number);

		has_string |= value->is_string;
		out_text(out, i ? ", " : "");
		if (text && of_strings)
			escape_json(out, text);
		else
			out_text(out, text ? text : "null");
	}
	out_char(out, ']');
	struct cell cell = literal(out_take(out));

	return of_strings && !has_string ? (struct cell){ 0 } : cell;
}

static struct cell field_cell(const struct sheet *sheet, const struct sl_hit *hit, unsigned field)
{
	const struct cell cells[FIELD_ARG1] = {
		[SL_KEY_COMM] = cell_text(hit->comm),
		[SL_KEY_PID] = cell_id(hit->pid),
		[SL_KEY_TID] = cell_id(hit->tid),
		[SL_KEY_CPU] = cell_id(hit->cpu),
		[SL_KEY_DSO] = cell_text(hit->dso),
		[SL_KEY_SYMBOL] = cell_text(hit->symbol),
		[FIELD_EVENT] = cell_text(hit->event),
		[FIELD_TIME] = hit->time_ns ? cell_count(hit->time_ns) : cell_unknown(),
		[FIELD_IP] = cell_address(hit->ip),
		[FIELD_HITS] = cell_count(hit->count),
		[FIELD_SAMPLES] = cell_count(hit->count),
		[FIELD_SHARE] = cell_quotient(CELL_SHARE, hit->count, sheet->total),
	};

	if (field == FIELD_ARGS)
		return array_cell(&sheet->texts->args, hit, false);
	if (field == FIELD_STRINGS)
		return array_cell(&sheet->texts->strings, hit, true);
	return field < FIELD_ARG1 ? cells[field] : argument_cell(sheet, hit, field - FIELD_ARG1);
}

static void fill_cells(const struct sheet *sheet, const struct sl_hit *hit, struct cell *cells)
{
	for (size_t i = 0; i < sheet->table.column_count; i++)
		cells[i] = field_cell(sheet, hit, sheet->fields[i]);
}

static void write_argument(struct out *out, size_t index, const struct sl_value *value)
{
	char number[NUMBER_BYTES];
	const char *text = value->is_string ? value->string : show_number(value, false, number);
	const char *quote = text && value->is_string ? "\"" : "";

	out_format(out, " arg%zu=%s", index + 1, quote);
	escape_terminal(out, text ? text : "unavailable");
	out_text(out, quote);
}

/* As `perf script` has it. */
static void write_line(const struct sheet *sheet, const struct sl_hit *hit)
{
	struct output_view *view = &sheet->job->view;
	struct out *out = &view->out;
	size_t width = strlen(or_unknown(hit->comm));
	uint64_t time_us = hit->time_ns / 1000;

	out_spaces(out, width < COMM_WIDTH ? COMM_WIDTH - width : 0);
	escape_terminal(out, or_unknown(hit->comm));
	out_format(out, " %5d ", hit->tid);
	if (hit->cpu != SL_UNKNOWN)
		out_format(out, "[%03d] ", hit->cpu);
	if (hit->time_ns)
		out_format(out, "%5" PRIu64 ".%06" PRIu64 ": ", time_us / 1000000,
			   time_us % 1000000);
	style_text(view, out, STYLE_SYMBOL, hit->event);
	out_format(out, ": (%" PRIx64 ")", hit->ip);
	for (size_t i = 0; sheet->has_arguments && i < hit->argument_count; i++)
		write_argument(out, i, hit->arguments[i]);
	out_char(out, '\n');
}

/* The sheet's total counts the rows so far. */
static bool take_hit(void *context, const struct sl_hit *hit)
{
	struct sheet *sheet = context;
	struct output_view *view = &sheet->job->view;
	struct cell cells[FIELD_COUNT];

	if (sheet->total < view->top && view->format == FORMAT_TEXT) {
		write_line(sheet, hit);
	} else if (sheet->total < view->top) {
		if (!sheet->total)
			table_begin(view, &sheet->table);
		fill_cells(sheet, hit, cells);
		table_row(view, &sheet->table, sheet->total, cells);
	}
	sheet->total += sheet->total < view->top;
	return !job_abandoned(sheet->job);
}

struct sl_error *list_hits(struct job *job, const char *time)
{
	struct row_texts texts = { .args.fd = OUT_MEMORY, .strings.fd = OUT_MEMORY };
	struct sheet sheet = { .job = job,
			       .texts = &texts,
			       .has_arguments = sl_recording_is_sampled(job->recording) };
	struct sl_hits_options options = { .size = sizeof(options),
					   .filter = job->filter,
					   .time = time,
					   .visit = take_hit,
					   .context = &sheet };
	bool as_csv = job->view.format == FORMAT_CSV;
	struct sl_hits *hits = NULL;

	for (unsigned field = 0; field <= (as_csv ? FIELD_IP : FIELD_STRINGS); field++)
		add_column(&sheet, field);
	for (unsigned field = FIELD_ARG1; as_csv && field < FIELD_COUNT; field++)
		add_column(&sheet, field);
	struct sl_error *error = sl_hits_create(job->recording, &options, &hits);

	if (!error && !job_abandoned(job)) {
		if (!sheet.total && job->view.format != FORMAT_TEXT)
			table_begin(&job->view, &sheet.table);
		table_end(&job->view);
		job_conclude(job, hits->ledger, SHOWN_NOTHING);
	}
	sl_hits_destroy(hits);
	out_deinit(&texts.args);
	out_deinit(&texts.strings);
	return error;
}

static void fill_count(const void *context, size_t row, struct cell *cells)
{
	const struct sheet *sheet = context;

	fill_cells(sheet, sheet->hits->rows[row], cells);
}

static void write_counts(struct job *job, const struct sl_hits_options *options,
			 const struct sl_hits *hits)
{
	struct row_texts texts;
	struct sheet sheet = { .job = job, .texts = &texts, .hits = hits };

	add_column(&sheet, FIELD_HITS);
	if (hits->ledger->sampled)
		add_column(&sheet, FIELD_SAMPLES);
	add_column(&sheet, FIELD_SHARE);
	add_column(&sheet, FIELD_EVENT);
	for (size_t i = 0; i < options->key_count; i++)
		add_column(&sheet, options->keys[i]);
	for (unsigned i = 0; i < SL_HIT_ARGUMENTS_MAX; i++)
		if (options->argument_mask >> i & 1)
			add_column(&sheet, FIELD_ARG1 + i);
	for (size_t i = 0; i < hits->row_count; i++)
		sheet.total += hits->rows[i]->count;
	sheet.table.row_count = view_rows(&job->view, hits->row_count);
	sheet.table.fill = fill_count;
	sheet.table.context = &sheet;
	if (job->view.format == FORMAT_TEXT)
		ledger_write_heading(&job->view, job->path, hits->ledger);
	table_write(&job->view, &sheet.table);
	job_conclude(job, hits->ledger, SHOWN_HEADING);
	if (!hits->row_count)
		out_text(&job->notes, "sightline: no probe was hit\n");
}

struct sl_error *count_hits(struct job *job, const struct sl_report_options *report,
			    uint32_t argument_mask)
{
	struct sl_hits_options options = { .size = sizeof(options),
					   .filter = report->filter,
					   .time = report->time,
					   .keys = report->keys,
					   .key_count = report->key_count,
					   .argument_mask = argument_mask };
	struct sl_hits *hits = NULL;
	struct sl_error *error = sl_hits_create(job->recording, &options, &hits);

	if (!error)
		write_counts(job, &options, hits);
	sl_hits_destroy(hits);
	return error;
}
