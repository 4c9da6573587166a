#include "job.h"
#include "options/sort_keys.h"
#include "output/data_lines.h"
#include "output/data_type.h"
#include "output/escape.h"
#include "output/ledger.h"

#define DATA_KEY_COUNT (SL_DATA_EVENT + 1)
#define DEFAULT_KEYS "variable,type,member"
#define KEY_NAMES                                                                            \
	"variable, type, member, expression, storage, way, reason, operation, dso, symbol, " \
	"srcline, comm, pid, tid, cpu, cacheline, address, ip, latency, level, tlb, event"
#define TEXT_WRITERS_MAX 20

_Static_assert(DATA_KEY_COUNT + COUNT_COLUMNS + 1 <= COLUMNS_MAX, "a table holds every key");

static const struct column key_columns[DATA_KEY_COUNT] = {
	[SL_DATA_VARIABLE] = { "variable", "variable", STYLE_SYMBOL, "-" },
	[SL_DATA_TYPE] = { "type", "type", STYLE_PLAIN, "-" },
	[SL_DATA_MEMBER] = { "member", "member", STYLE_SYMBOL, "-" },
	[SL_DATA_EXPRESSION] = { "expression", "expression", STYLE_SYMBOL, NULL },
	[SL_DATA_STORAGE] = { "storage", "storage", STYLE_PLAIN, NULL },
	[SL_DATA_WAY] = { "way", "named by", STYLE_FAINT, "[no name]" },
	[SL_DATA_REASON] = { "reason", "reason", STYLE_PLAIN, "-" },
	[SL_DATA_OPERATION] = { "operation", "operation", STYLE_PLAIN, NULL },
	[SL_DATA_DSO] = { "dso", "dso", STYLE_PATH, NULL },
	[SL_DATA_SYMBOL] = { "symbol", "symbol", STYLE_SYMBOL, NULL },
	[SL_DATA_SRCLINE] = { "srcline", "srcline", STYLE_PLAIN, NULL },
	[SL_DATA_COMM] = { "comm", "comm", STYLE_PLAIN, NULL },
	[SL_DATA_PID] = { "pid", "pid", STYLE_PLAIN, NULL },
	[SL_DATA_TID] = { "tid", "tid", STYLE_PLAIN, NULL },
	[SL_DATA_CPU] = { "cpu", "cpu", STYLE_PLAIN, NULL },
	[SL_DATA_CACHELINE] = { "cacheline", "cacheline", STYLE_PLAIN, NULL },
	[SL_DATA_ADDRESS] = { "address", "address", STYLE_PLAIN, NULL },
	[SL_DATA_IP] = { "ip", "ip", STYLE_PLAIN, NULL },
	[SL_DATA_LATENCY] = { "latency", "latency from", STYLE_PLAIN, NULL },
	[SL_DATA_LEVEL] = { "level", "level", STYLE_PLAIN, NULL },
	[SL_DATA_TLB] = { "tlb", "tlb", STYLE_PLAIN, NULL },
	[SL_DATA_EVENT] = { "event", "event", STYLE_PLAIN, NULL },
};

struct settings {
	const char *sort;
	struct sl_data_options options;
	enum sl_data_key keys[DATA_KEY_COUNT];
};

#define AT(field) offsetof(struct settings, field)

static const struct flag flags[] = {
	{ 's', "sort", "KEYS", FLAG_TEXT, AT(sort), KEY_NAMES "; default " DEFAULT_KEYS },
	{ 0, "type", "NAME", FLAG_TEXT, AT(options.type),
	  "draw this struct's layout, with what touched each member" },
	{ 0, "line-size", "BYTES", FLAG_NUMBER, AT(options.line_bytes),
	  "the size of a cache line; default 64" },
	TIME_FLAG(AT(options.time)),
	{ 0 },
};

struct sheet {
	const struct sl_data *data;
	const struct sl_data_options *options;
	/* Where the keys and the counts start. People read the counts first. */
	size_t keys_at, counts_at;
};

static bool has_key(const struct sl_data_options *options, enum sl_data_key key)
{
	for (size_t i = 0; i < options->key_count; i++)
		if (options->keys[i] == key)
			return true;
	return false;
}

static void add_key(void *context, unsigned key)
{
	struct settings *settings = context;

	if (!has_key(&settings->options, key))
		settings->keys[settings->options.key_count++] = key;
}

static enum status prepare(void *context)
{
	struct settings *settings = context;

	settings->options.keys = settings->keys;
	if (settings->options.type && settings->sort)
		return complain(
			STATUS_USAGE,
			"--type lists members in the order of their offsets; leave out --sort");
	if (settings->options.type)
		return STATUS_DONE;
	return sort_keys_parse(
		&(struct sort_keys){ COLUMNS(key_columns), KEY_NAMES, add_key, settings },
		settings->sort ? settings->sort : DEFAULT_KEYS);
}

static struct cell key_cell(enum sl_data_key key, const struct sl_data_value *value)
{
	if (!value->known || value->text)
		return cell_text(value->text);
	if (key == SL_DATA_CACHELINE || key == SL_DATA_ADDRESS || key == SL_DATA_IP)
		return cell_address(value->number);
	return cell_id((int64_t)(value->number & INT64_MAX));
}

static void fill_row(const void *context, size_t index, struct cell *cells)
{
	const struct sheet *sheet = context;
	const struct sl_data_options *options = sheet->options;
	const struct sl_data_row *row = sheet->data->rows[index];

	for (size_t i = 0; i < options->key_count; i++)
		cells[sheet->keys_at + i] = key_cell(options->keys[i], &row->values[i]);
	count_cells(row->counts, sheet->data->total, cells + sheet->counts_at);
	cells[options->key_count + COUNT_COLUMNS] = ways_cell(row->counts);
}

static void write_more(struct output_view *view, size_t shown, size_t count)
{
	if (view->format != FORMAT_TEXT || shown == count)
		return;
	out_text(&view->out, "  and ");
	out_grouped(&view->out, count - shown);
	out_text(&view->out, " more\n");
}

static void write_rows(struct output_view *view, const struct sl_data_options *options,
		       const struct sl_data *data)
{
	bool as_text = view->format == FORMAT_TEXT;
	struct sheet sheet = { data, options, as_text ? COUNT_COLUMNS : 0,
			       as_text ? 0 : options->key_count };
	struct column columns[COLUMNS_MAX] = { 0 };
	size_t last = options->key_count + COUNT_COLUMNS, shown = view_rows(view, data->row_count);

	for (size_t i = 0; i < options->key_count; i++)
		columns[sheet.keys_at + i] = key_columns[options->keys[i]];
	count_columns(data, columns + sheet.counts_at);
	if (!has_key(options, SL_DATA_WAY))
		columns[last] = key_columns[SL_DATA_WAY];
	table_write(view, &(struct table){ .name = "rows",
					   .columns = columns,
					   .column_count = last + 1,
					   .row_count = shown,
					   .fill = fill_row,
					   .context = &sheet });
	if (as_text && !data->row_count)
		out_text(&view->out, "  No access was decoded that passes the filters.\n");
	write_more(view, shown, data->row_count);
}

static void fill_writer(const void *context, size_t row, struct cell *cells)
{
	const struct sl_data_writer *writer = ((const struct sl_data_writer *const *)context)[row];

	*cells++ = cell_address(writer->line_address);
	*cells++ = cell_count(writer->line_transfers);
	*cells++ = cell_count(writer->offset_bytes);
	*cells++ = cell_count(writer->reads);
	*cells++ = cell_count(writer->writes);
	*cells++ = cell_id(writer->pid);
	*cells++ = cell_id(writer->tid);
	*cells++ = cell_id(writer->cpu);
	*cells++ = cell_text(writer->expression);
	*cells++ = cell_text(writer->variable);
	*cells++ = cell_text(writer->type);
	*cells = cell_text(writer->member);
}

static void write_writers(struct output_view *view, const char *name, const char *title,
			  const struct sl_data_writer *const *writers, size_t count)
{
	static const struct column columns[] = {
		{ "cacheline", "cacheline", STYLE_PLAIN, NULL },
		{ "transfers", "transfers", STYLE_PLAIN, NULL },
		{ "offset", "offset", STYLE_PLAIN, NULL },
		{ "reads", "reads", STYLE_PLAIN, NULL },
		{ "writes", "writes", STYLE_PLAIN, NULL },
		{ "pid", NULL, STYLE_PLAIN, NULL },
		{ "tid", "tid", STYLE_PLAIN, "-" },
		{ "cpu", "cpu", STYLE_PLAIN, "-" },
		{ "expression", "expression", STYLE_SYMBOL, NULL },
		{ "variable", NULL, STYLE_PLAIN, NULL },
		{ "type", NULL, STYLE_PLAIN, NULL },
		{ "member", NULL, STYLE_PLAIN, NULL },
	};
	size_t shown = view_rows(view, count);

	if (view->format == FORMAT_TEXT && view->top == UINT64_MAX && shown > TEXT_WRITERS_MAX)
		shown = TEXT_WRITERS_MAX;
	table_section(
		view, writers, title,
		(struct table){
			.name = name, COLUMNS(columns), .row_count = shown, .fill = fill_writer });
	write_more(view, shown, count);
}

static void fill_unresolved(const void *context, size_t row, struct cell *cells)
{
	const struct sl_data *data = context;
	const struct sl_data_unresolved *unresolved = data->unresolved[row];

	*cells++ = cell_quotient(CELL_SHARE, unresolved->samples, data->total->samples);
	*cells++ = cell_count(unresolved->samples);
	*cells++ = cell_text(unresolved->reason);
	*cells++ = cell_text(unresolved->dso);
	*cells = cell_text(unresolved->message);
}

static void write_unresolved(struct output_view *view, const struct sl_data *data)
{
	const struct column columns[] = {
		{ "share", "share", STYLE_PLAIN, NULL },
		{ "samples", data->ledger->sampled ? "samples" : "accesses", STYLE_PLAIN, NULL },
		{ "reason", "reason", STYLE_WARNING, NULL },
		{ "dso", "most in", STYLE_PATH, "-" },
		{ "message", "why, and what to do", STYLE_PLAIN, NULL },
	};

	table_section(view, data, "Without a name",
		      (struct table){ .name = "unresolved",
				      COLUMNS(columns),
				      .row_count = data->unresolved_count,
				      .fill = fill_unresolved });
}

/* What the output itself does not show to the person who ran the command. */
static void write_notes(struct job *job, const struct sl_data *data)
{
	struct out *notes = &job->notes;

	for (size_t i = 0; job->view.format != FORMAT_TEXT && i < data->unresolved_count; i++) {
		out_format(notes, "sightline: %s (", data->unresolved[i]->reason);
		out_grouped(notes, data->unresolved[i]->samples);
		out_format(notes, " without a name): %s\n", data->unresolved[i]->message);
	}
	if (job->view.format == FORMAT_CSV && (data->writer_count || data->true_sharer_count))
		out_text(
			notes,
			"sightline: CPUs take some lines from each other; --format json lists them\n");
	for (size_t i = 0; i < data->note_count; i++) {
		out_text(notes, "sightline: ");
		escape_terminal(notes, data->notes[i]);
		out_char(notes, '\n');
	}
}

static struct sl_error *work(struct job *job, void *context)
{
	struct sl_data_options *options = &((struct settings *)context)->options;
	struct output_view *view = &job->view;
	struct sl_data *data;

	options->filter = job->filter;
	struct sl_error *error = sl_data_create(job->recording, options, &data);

	if (error)
		return error;
	if (view->format == FORMAT_TEXT) {
		ledger_write_heading(view, job->path, data->ledger);
		out_char(&view->out, '\n');
	}
	if (data->layout)
		write_layout(view, data);
	else
		write_rows(view, options, data);
	if (view->format != FORMAT_CSV) {
		if (data->layout)
			write_hot_lines(view, data);
		write_writers(view, "shared_lines",
			      "Shared lines, in which CPUs use different bytes (false sharing)",
			      data->writers, data->writer_count);
		write_writers(view, "truly_shared_lines",
			      "Lines in which CPUs use the same bytes (true sharing)",
			      data->true_sharers, data->true_sharer_count);
		write_unresolved(view, data);
	}
	job_conclude(job, data->ledger, SHOWN_HEADING);
	write_notes(job, data);
	sl_data_destroy(data);
	return NULL;
}

static enum status run(const struct command *command, char **arguments)
{
	struct settings settings = { .options.size = sizeof(settings.options) };

	return job_run(command, arguments,
		       &(struct job_plan){ .flags = flags,
					   .settings = &settings,
					   .takes_filters = true,
					   .prepare = prepare,
					   .work = work });
}

const struct command data_command = {
	.name = "data",
	.summary = "which variables and struct members were touched?",
	.examples = "  sightline data --top 20\n"
		    "  sightline data --sort symbol,type,member --dsos server\n"
		    "  sightline data --type 'struct conn'\n",
	.run = run,
};
