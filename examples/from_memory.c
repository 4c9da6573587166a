/*
 * Decodes a trace that is in memory, as a debugger would after reading a sink.
 *
 *     cc from_memory.c $(pkg-config --cflags --libs sightline)
 */
#include <inttypes.h>
#include <sightline_memory.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CODE_ADDRESS 0x1000

static const uint32_t code[] = {
	0xd2800060, /* mov x0, #3 */
	0xf1000400, /* again: subs x0, x0, #1 */
	0x54ffffe1, /* b.ne again */
	0xd65f03c0, /* ret */
};

/* Made up, as an ETMv4 unit would trace that. */
static const char trace[] = "\0\0\0\0\0\0\0\0\0\0\0\x80" /* A-sync */
			    "\x01\x00" /* Trace Info */
			    "\x85\x00\x08\0\0\0\0\0\0\x31" /* at 0x1000, in AArch64 EL1 */
			    "\xf7\xf7\xf6\xf7"; /* taken, taken, not taken, taken */
static const char *const registers =
	"TRCCONFIGR=0,TRCIDR0=0x28000ea1,TRCIDR1=0x4100f403,TRCIDR2=0x488,TRCIDR8=0";

/* A debugger would read its target here. */
static size_t read_code(void *context, uint64_t address, void *buffer, size_t size_bytes)
{
	(void)context;
	memcpy(buffer, (const char *)code + (address - CODE_ADDRESS), size_bytes);
	return size_bytes;
}

static void check(struct sl_error *error)
{
	if (!error)
		return;
	(void)fprintf(stderr, "%s\n", sl_error_message(error));
	sl_error_destroy(error);
	exit(1);
}

int main(void)
{
	struct sl_region region = { .size = sizeof(region),
				    .name = "firmware",
				    .address = CODE_ADDRESS,
				    .size_bytes = sizeof(code) };
	struct sl_memory memory = { .size = sizeof(memory),
				    .trace = trace,
				    .trace_bytes = sizeof(trace) - 1,
				    .framing = SL_FRAMING_RAW,
				    .units = &registers,
				    .unit_count = 1,
				    .regions = &region,
				    .region_count = 1,
				    .read_code = read_code };
	enum sl_key keys[] = { SL_KEY_DSO, SL_KEY_BLOCK };
	struct sl_report_options options = { .size = sizeof(options),
					     .keys = keys,
					     .key_count = 2 };
	struct sl_recording *recording;
	struct sl_report *report;

	check(sl_recording_open_memory(&memory, NULL, &recording));
	check(sl_report_create(recording, &options, &report));
	for (size_t i = 0; i < report->row_count; i++) {
		const struct sl_row *row = report->rows[i];

		printf("%" PRIu64 " x %s %s\n", row->executions, row->dso, row->block);
	}
	for (size_t i = 0; i < report->ledger->gap_count; i++)
		printf("gap: %s\n", report->ledger->gaps[i]->message);
	sl_report_destroy(report);
	sl_recording_close(recording);
	return 0;
}
