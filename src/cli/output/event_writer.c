#include "output/event_writer.h"

#include <unistd.h>

#include "output/event_rows.h"
#include "output/event_text.h"

/* One thread's own. */
struct formatter {
	struct output_view view;
	struct event_code code;
	struct event_text text;
};

struct event_writer {
	struct job *job;
	/* The job's as it was at first, with no output. */
	struct output_view view;
	const struct sl_timing *timing;
	unsigned fields;
	bool ranges, has_begun;
	struct event_rows table;
	/* NULL until needed. */
	struct formatter *formatters[SL_LISTING_THREADS];
	struct out texts[SL_LISTING_SLOTS];
};

static struct formatter *formatter_create(const struct event_writer *writer)
{
	struct formatter *formatter = resize(NULL, 1, sizeof(*formatter));

	*formatter =
		(struct formatter){ .view = writer->view,
				    .code = { &formatter->view, writer->fields, writer->ranges } };
	event_text_init(&formatter->text, &formatter->view, &formatter->code, writer->timing);
	return formatter;
}

static void formatter_destroy(struct formatter *formatter)
{
	if (!formatter)
		return;
	event_text_deinit(&formatter->text);
	event_code_deinit(&formatter->code);
	free(formatter);
}

static struct sl_error *format_part(void *context, const struct sl_listing_part *part)
{
	struct event_writer *writer = context;
	struct formatter *formatter = writer->formatters[part->thread];
	struct sl_error *error;

	if (!formatter)
		formatter = writer->formatters[part->thread] = formatter_create(writer);
	formatter->view.out = writer->texts[part->slot];
	if (writer->view.format != FORMAT_TEXT)
		event_rows_write(&formatter->view, &writer->table, &formatter->code, part);
	else if (writer->ranges)
		event_text_ranges(&formatter->text, part);
	else
		event_text_branches(&formatter->text, part);
	writer->texts[part->slot] = formatter->view.out;
	error = formatter->code.error;
	formatter->code.error = NULL;
	return error;
}

/* Not before it is known that there is a listing, so that an early error leaves no output. */
static void begin(struct event_writer *writer)
{
	if (!writer->has_begun && writer->view.format != FORMAT_TEXT)
		table_begin(&writer->job->view, &writer->table.table);
	writer->has_begun = true;
}

static bool write_part(void *context, unsigned slot)
{
	struct event_writer *writer = context;

	begin(writer);
	out_pass_on(&writer->job->view.out, &writer->texts[slot]);
	return !job_abandoned(writer->job);
}

/* What a program reads stays as perf has it; a person gets the names of exceptions too. */
static unsigned default_fields(const struct output_view *view, bool ranges)
{
	if (view->format != FORMAT_TEXT)
		return FIELDS_OF_TABLES;
	return FIELDS_OF_TEXT | (ranges || isatty(STDOUT_FILENO) ? FIELD_NAME : 0);
}

static void conclude(struct event_writer *writer, const struct sl_ledger *ledger)
{
	struct job *job = writer->job;
	bool as_table = job->view.format != FORMAT_TEXT;

	begin(writer);
	if (as_table)
		table_end(&job->view);
	job_conclude(job, ledger, SHOWN_NOTHING);
	if (writer->timing->clock == SL_CLOCK_TICKS && !as_table && (writer->fields & FIELD_TIME))
		out_format(&job->notes, "sightline: times are not shown in seconds: %s\n",
			   writer->timing->no_perf_clock);
}

struct sl_error *list_events(struct job *job, struct sl_listing_options options,
			     struct field_choice fields)
{
	struct event_writer writer = {
		.job = job,
		.view = job->view,
		.timing = sl_recording_timing(job->recording),
		.fields = fields_chosen(fields, default_fields(&job->view, !options.branches)),
		.ranges = !options.branches,
	};
	struct sl_listing *listing = NULL;
	struct sl_error *error;

	for (size_t i = 0; i < SL_LISTING_SLOTS; i++)
		writer.texts[i].fd = OUT_MEMORY;
	event_rows_init(&writer.table, writer.ranges, writer.fields, writer.timing);
	options.details = event_code_details(writer.fields);
	options.format = format_part;
	options.write = write_part;
	options.context = &writer;
	error = sl_listing_create(job->recording, &options, &listing);
	if (!error && listing->ledger)
		conclude(&writer, listing->ledger);
	sl_listing_destroy(listing);
	for (size_t i = 0; i < SL_LISTING_THREADS; i++)
		formatter_destroy(writer.formatters[i]);
	for (size_t i = 0; i < SL_LISTING_SLOTS; i++)
		out_deinit(&writer.texts[i]);
	return error;
}
