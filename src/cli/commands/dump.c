#include <inttypes.h>

#include "job.h"
#include "output/escape.h"
#include "output/table.h"

/* Text shows this many of a packet's bytes, which is all of nearly every packet. */
#define SHOWN_BYTES 12

struct settings {
	bool records, packets;
};

static const struct flag flags[] = {
	{ 0, "records", NULL, FLAG_SWITCH, offsetof(struct settings, records),
	  "only the records of a perf.data" },
	{ 0, "packets", NULL, FLAG_SWITCH, offsetof(struct settings, packets),
	  "only the trace packets" },
	{ 0 },
};

enum {
	KIND,
	OFFSET,
	BUFFER,
	CPU,
	TRACE_ID,
	POSITION,
	SIZE,
	BYTES,
	TYPE,
	TEXT,
	COLUMN_COUNT
};

static const struct column columns[COLUMN_COUNT] = {
	[KIND].name = "kind", [OFFSET].name = "offset",	    [BUFFER].name = "buffer",
	[CPU].name = "cpu",   [TRACE_ID].name = "trace_id", [POSITION].name = "position",
	[SIZE].name = "size", [BYTES].name = "bytes",	    [TYPE].name = "type",
	[TEXT].name = "text",
};

static const struct table table = { .name = "rows",
				    .columns = columns,
				    .column_count = COLUMN_COUNT };

struct listing {
	struct output_view *view;
	size_t rows;
	struct out scratch;
	/* The last packet shown in text; only its numbers and its buffer's address are used. */
	struct sl_item last;
};

static void write_hex_bytes(struct out *out, const uint8_t *bytes, size_t size_bytes)
{
	static const char digits[] = "0123456789abcdef";

	for (size_t i = 0; i < size_bytes; i++) {
		out_char(out, digits[bytes[i] >> 4]);
		out_char(out, digits[bytes[i] & 0xf]);
	}
}

static void write_row(struct listing *listing, const struct sl_item *item)
{
	struct cell cells[COLUMN_COUNT] = {
		[KIND] = cell_text(item->bytes ? "packet" : "record"),
		[OFFSET] = cell_count(item->file_offset),
		[SIZE] = cell_count(item->size_bytes),
		[TYPE] = cell_text(item->type),
		[TEXT] = cell_text(item->text),
	};

	if (item->bytes) {
		write_hex_bytes(&listing->scratch, item->bytes, item->size_bytes);
		cells[BUFFER] = cell_text(item->buffer);
		cells[CPU] = cell_id(item->cpu);
		cells[TRACE_ID] = cell_id(item->trace_id);
		cells[POSITION] = cell_count(item->position);
		cells[BYTES] = cell_text(out_take(&listing->scratch));
	}
	table_row(listing->view, &table, listing->rows, cells);
}

static void write_stream_heading(struct listing *listing, const struct sl_item *item)
{
	const struct sl_item *last = &listing->last;
	struct out *scratch = &listing->scratch, *out = &listing->view->out;

	if (last->bytes && item->file_offset == last->file_offset && item->buffer == last->buffer &&
	    item->trace_id == last->trace_id && item->cpu == last->cpu)
		return;
	listing->last = *item;
	out_format(scratch, "trace id 0x%x", (unsigned)item->trace_id);
	if (item->cpu != SL_UNKNOWN)
		out_format(scratch, ", CPU %d", item->cpu);
	if (item->buffer)
		out_format(scratch, ", buffer %s", item->buffer);
	out_format(scratch, ", from file offset 0x%" PRIx64, item->file_offset);
	out_bytes(out, "\n", listing->rows > 0);
	style_text(listing->view, out, STYLE_HEADING, out_take(scratch));
	out_char(out, '\n');
}

static void write_line(struct listing *listing, const struct sl_item *item)
{
	struct out *out = &listing->view->out;
	size_t shown = item->size_bytes < SHOWN_BYTES ? item->size_bytes : SHOWN_BYTES;

	if (item->bytes) {
		write_stream_heading(listing, item);
		out_format(out, "%10" PRIu64 "  ", item->position);
		write_hex_bytes(out, item->bytes, shown);
		out_char(out, shown < item->size_bytes ? '+' : ' ');
		out_spaces(out, 2 * (SHOWN_BYTES - shown) + 1);
	} else {
		out_format(out, "%#10" PRIx64 "  %6" PRIu64 "  ", item->file_offset,
			   item->size_bytes);
	}
	style_text(listing->view, out, STYLE_SYMBOL, item->type);
	if (*item->text)
		out_char(out, ' ');
	escape_terminal(out, item->text);
	out_char(out, '\n');
}

static bool show_item(void *context, const struct sl_item *item)
{
	struct listing *listing = context;

	if (listing->rows >= listing->view->top || listing->view->out.errnum)
		return false;
	(listing->view->format == FORMAT_TEXT ? write_line : write_row)(listing, item);
	listing->rows++;
	return true;
}

static struct sl_error *list_items(struct job *job, const struct settings *settings)
{
	struct listing listing = { .view = &job->view, .scratch.fd = OUT_MEMORY };
	bool as_table = job->view.format != FORMAT_TEXT;
	struct sl_error *error = NULL;

	if (as_table)
		table_begin(&job->view, &table);
	if (settings->records || !settings->packets)
		error = sl_visit_records(job->recording, show_item, &listing);
	if (!error && (settings->packets || !settings->records))
		error = sl_visit_packets(job->recording, show_item, &listing);
	if (!error && as_table)
		table_end(&job->view);
	out_deinit(&listing.scratch);
	return error;
}

static struct sl_error *work(struct job *job, void *settings)
{
	struct sl_error *error = list_items(job, settings);
	struct sl_info *info;

	if (error || job_abandoned(job))
		return error;
	error = sl_info_create(job->recording, &info);
	if (error)
		return error;
	job_conclude(job, info->ledger, SHOWN_NOTHING);
	sl_info_destroy(info);
	return NULL;
}

static enum status run(const struct command *command, char **arguments)
{
	struct settings settings = { 0 };

	return job_run(command, arguments,
		       &(struct job_plan){ .flags = flags, .settings = &settings, .work = work });
}

const struct command dump_command = {
	.name = "dump",
	.summary = "which records and packets does a recording hold?",
	.examples = "  sightline dump --records | grep MMAP\n"
		    "  sightline dump --packets -i snapshot --buffer ETB_0\n",
	.run = run,
};
