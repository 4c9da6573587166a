/*
 * Prints the events, the report and the gaps of a recording in a file or in memory.
 *
 * usage: decode KEY=VALUE...
 *   path, buffer             a recording in a file
 *   trace, framing, unit     or one in memory: a file, an enum sl_framing, and each unit's
 * registers region=ADDRESS,SIZE,OFFSET,FILE    each region; the code reader reads it from the file
 *   lend=1                   the regions come with their bytes instead
 *   elf, decoder, threads    as in struct sl_recording_options
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sightline_memory.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_ITEMS 256

static struct sl_region regions[MAX_ITEMS];
static struct {
	const char *path;
	uint64_t offset;
} files[MAX_ITEMS];
static const char *units[MAX_ITEMS], *elf, *path;
static struct sl_memory memory = { sizeof(memory), .units = units, .regions = regions };
static struct sl_recording_options options = { sizeof(options), .elves = &elf,
					       .on_mismatch = SL_MISMATCH_FOLLOW };

static void check(struct sl_error *error)
{
	if (!error)
		return;
	warnx("%s", sl_error_message(error));
	sl_error_destroy(error);
	exit(1);
}

static size_t read_file(const char *name, uint64_t offset, void *buffer, size_t size_bytes)
{
	int fd = open(name, O_RDONLY);
	ssize_t read_bytes = pread(fd, buffer, size_bytes, (off_t)offset);

	close(fd);
	return (size_t)read_bytes;
}

static size_t read_code(void *context, uint64_t address, void *buffer, size_t size_bytes)
{
	size_t i = 0;

	(void)context;
	while (regions[i].address != address || regions[i].size_bytes != size_bytes)
		i++;
	return read_file(files[i].path, files[i].offset, buffer, size_bytes);
}

/* At an odd address, and with nothing after it, so that a sanitizer sees any careless read. */
static const void *load(const char *name, uint64_t offset, size_t size_bytes)
{
	char *bytes = malloc(size_bytes + 1);

	if (!bytes || read_file(name, offset, bytes + 1, size_bytes) != size_bytes)
		err(2, "%s", name);
	return bytes + 1;
}

static void add_region(char *text)
{
	size_t i = memory.region_count++;

	regions[i].size = sizeof(regions[i]);
	regions[i].address = strtoull(text, &text, 0);
	regions[i].size_bytes = strtoull(text + 1, &text, 0);
	files[i].offset = strtoull(text + 1, &text, 0);
	files[i].path = text + 1;
}

static void add_trace(const char *name)
{
	int fd = open(name, O_RDONLY);

	memory.trace_bytes = (size_t)lseek(fd, 0, SEEK_END);
	memory.trace = load(name, 0, memory.trace_bytes);
	close(fd);
}

static void take_argument(char *value)
{
	const char *key = strsep(&value, "=");
	unsigned number = value ? (unsigned)strtoul(value, NULL, 0) : 0;

	if (!value || memory.unit_count == MAX_ITEMS || memory.region_count == MAX_ITEMS)
		errx(2, "cannot take %s", key);
	if (!strcmp(key, "path"))
		path = value;
	else if (!strcmp(key, "buffer"))
		options.buffer = value;
	else if (!strcmp(key, "trace"))
		add_trace(value);
	else if (!strcmp(key, "framing"))
		memory.framing = number;
	else if (!strcmp(key, "unit"))
		units[memory.unit_count++] = value;
	else if (!strcmp(key, "region"))
		add_region(value);
	else if (!strcmp(key, "lend"))
		memory.read_code = number ? NULL : read_code;
	else if (!strcmp(key, "elf"))
		elf = value, options.elf_count = 1;
	else if (!strcmp(key, "decoder"))
		options.decoder = number;
	else if (!strcmp(key, "threads"))
		options.threads = number;
	else
		errx(2, "cannot take %s", key);
}

static void print_event(const struct sl_event *event)
{
	printf("%d ", event->context->trace_id);
	if (event->type == SL_EVENT_RANGE)
		printf("range %" PRIx64 " %" PRIx64 " %" PRIu64 " %c", event->from.address,
		       event->end, event->value, event->flags & SL_FLAG_TAKEN ? 'E' : 'N');
	else
		printf("event %d %" PRIx64 " %" PRIu64, event->type, event->from.address,
		       event->value);
	printf(" | %s %" PRIu64 " %" PRIu64 "\n", event->name ? event->name : "-", event->time,
	       event->cycles);
}

static void print_events(struct sl_recording *recording)
{
	const struct sl_batch *batch;
	struct sl_cursor *cursor;

	check(sl_cursor_create(recording, NULL, &cursor));
	while (check(sl_cursor_next(cursor, &batch)), batch)
		for (size_t i = 0; i < batch->event_count; i++)
			print_event(batch->events[i]);
	sl_cursor_destroy(cursor);
}

static void print_report(struct sl_recording *recording)
{
	struct sl_report_options wanted = { sizeof(wanted), .keys = &(enum sl_key){ SL_KEY_SYMBOL },
					    .key_count = 1 };
	const struct sl_ledger *ledger;
	struct sl_report *report;

	check(sl_report_create(recording, &wanted, &report));
	ledger = report->ledger;
	printf("total %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", ledger->instructions,
	       ledger->exceptions, ledger->cycles, ledger->trace_bytes);
	for (size_t i = 0; i < report->row_count; i++)
		if (report->rows[i]->symbol)
			printf("symbol %s %" PRIu64 "\n", report->rows[i]->symbol,
			       report->rows[i]->instructions);
	for (size_t i = 0; i < ledger->gap_count; i++)
		printf("gap %s %" PRIu64 " %s\n", ledger->gaps[i]->reason, ledger->gaps[i]->count,
		       ledger->gaps[i]->message);
	sl_report_destroy(report);
}

int main(int argc, char **argv)
{
	struct sl_recording *recording;

	memory.read_code = read_code;
	for (int i = 1; i < argc; i++)
		take_argument(argv[i]);
	for (size_t i = 0; i < memory.region_count && !memory.read_code; i++)
		regions[i].bytes = load(files[i].path, files[i].offset, regions[i].size_bytes);
	check(path ? sl_recording_open(path, &options, &recording) :
		     sl_recording_open_memory(&memory, &options, &recording));
	print_report(recording);
	print_events(recording);
	sl_recording_close(recording);
	return 0;
}
