/* What sightline_memory.h promises about the code reader and about wrong requests. */
#include <pthread.h>
#include <sightline_archive.h>
#include <sightline_export.h>
#include <sightline_irqs.h>
#include <sightline_loss.h>
#include <sightline_memory.h>
#include <sightline_stacks.h>

#include "check.h"

#define UNIT "TRCCONFIGR=0,TRCIDR0=0x28000ea1,TRCIDR1=0x4100f403,TRCIDR2=0x488,TRCIDR8=0"
#define START 0x1000
#define INSTRUCTIONS 8

/* mov x0, #3; 1: subs x0, x0, #1; b.ne 1b; ret. The trace runs it once, from START. */
static const uint32_t code[] = { 0xd2800060, 0xf1000400, 0x54ffffe1, 0xd65f03c0 };
static const char trace[] = "\0\0\0\0\0\0\0\0\0\0\0\x80\x01\x00\x85\x00\x08\0\0\0\0\0\0\x31"
			    "\xf7\xf7\xf6\xf7";

static struct sl_recording_options options;
static struct sl_region regions[2];
static struct sl_memory memory;
static const char *units[2];
static struct reads {
	size_t count, answer_bytes;
	pthread_t thread;
} reads;

static size_t read_code(void *context, uint64_t address, void *buffer, size_t size_bytes)
{
	struct reads *seen = context;

	seen->count++;
	seen->thread = pthread_self();
	if (address != START || size_bytes != sizeof(code))
		return 0;
	memcpy(buffer, code, size_bytes);
	return seen->answer_bytes;
}

/* The trace never reaches the second region. */
static void reset(void)
{
	options = (struct sl_recording_options){ .size = sizeof(options) };
	reads = (struct reads){ .answer_bytes = sizeof(code) };
	regions[0] = (struct sl_region){ sizeof(regions[0]), NULL, START, sizeof(code), NULL };
	regions[1] =
		(struct sl_region){ sizeof(regions[0]), "other", 1ULL << 63, 4ULL << 30, NULL };
	units[0] = units[1] = UNIT;
	memory = (struct sl_memory){ sizeof(memory), trace, sizeof(trace) - 1, SL_FRAMING_RAW,
				     units,	     1,	    regions,	       2,
				     read_code,	     &reads };
}

static struct sl_recording *open_memory(void)
{
	struct sl_recording *recording;

	CHECK_OK(sl_recording_open_memory(&memory, &options, &recording));
	return recording;
}

/* @gap is the message of the only gap, or NULL if there is to be none. */
static void check_report(struct sl_recording *recording, uint64_t instructions, const char *gap)
{
	struct sl_report *report;

	CHECK_OK(sl_report_create(recording, NULL, &report));
	CHECK_EQUAL(report->ledger->instructions, instructions);
	CHECK_EQUAL(report->ledger->gap_count, gap != NULL);
	if (gap)
		CHECK_TEXT(report->ledger->gaps[0]->message, gap);
	sl_report_destroy(report);
}

static void check_decoded(uint64_t instructions, const char *gap)
{
	struct sl_recording *recording = open_memory();

	check_report(recording, instructions, gap);
	sl_recording_close(recording);
}

static void check_says(struct sl_error *error, const char *words)
{
	CHECK(error);
	if (!strstr(sl_error_message(error), words))
		CHECK_TEXT(sl_error_message(error), words);
	sl_error_destroy(error);
}

static void check_refused(const char *words)
{
	struct sl_recording *recording;

	check_says(sl_recording_open_memory(&memory, &options, &recording), words);
	reset();
}

TEST(a_region_is_read_once_and_only_when_reached)
{
	struct sl_recording *recording;

	reset();
	options.threads = 1;
	recording = open_memory();
	CHECK_EQUAL(reads.count, 0);
	check_report(recording, INSTRUCTIONS, NULL);
	check_report(recording, INSTRUCTIONS, NULL);
	CHECK_EQUAL(reads.count, 1);
	CHECK(pthread_equal(reads.thread, pthread_self()));
	sl_recording_close(recording);
}

TEST(what_the_reader_does_not_give_is_a_gap)
{
	reset();
	reads.answer_bytes = 12;
	check_decoded(INSTRUCTIONS - 1,
		      "[0x1000]: the code reader gave 12 of the 16 bytes at 0x1000");
	reads.answer_bytes = 0;
	check_decoded(0, "[0x1000]: the code reader gave 0 of the 16 bytes at 0x1000");
	reads.answer_bytes = SIZE_MAX;
	check_decoded(0, "[0x1000]: the code reader gave 0 of the 16 bytes at 0x1000");
}

TEST(the_first_of_overlapping_regions_counts)
{
	reset();
	regions[0].bytes = code;
	regions[1].address = 0;
	check_decoded(INSTRUCTIONS, NULL);
	CHECK_EQUAL(reads.count, 0);
}

TEST(a_block_may_lie_in_two_regions)
{
	reset();
	regions[0] = (struct sl_region){ sizeof(regions[0]), NULL, START + 8, 8, code + 2 };
	regions[1] = (struct sl_region){ sizeof(regions[0]), NULL, START, 8, code };
	check_decoded(INSTRUCTIONS, NULL);
}

TEST(regions_may_be_newer_than_the_library)
{
	struct {
		struct sl_region known;
		uint64_t future;
	} newer[2];

	reset();
	for (size_t i = 0; i < 2; i++) {
		newer[i] = (typeof(*newer)){ regions[1 - i], 0 };
		newer[i].known.size = sizeof(*newer);
	}
	memory.regions = &newer[0].known;
	check_decoded(INSTRUCTIONS, NULL);
	newer[1].future = 1;
	check_refused("use a newer one");
}

TEST(wrong_requests_name_their_cause)
{
	reset();
#define REFUSED(change, words) (change, check_refused(words))
	REFUSED(memory.size = 0, "has no size");
	REFUSED(memory.trace = NULL, "is NULL");
	REFUSED(memory.framing = SL_FRAMING_PORT + 1, "no such framing");
	REFUSED(memory.unit_count = 0, "1 to 111 trace units");
	REFUSED(memory.unit_count = 112, "1 to 111 trace units");
	REFUSED(memory.unit_count = 2, "raw trace is of one unit");
	REFUSED(memory.region_count = SIZE_MAX, "the limit is 262144");
	REFUSED(memory.read_code = NULL, "[0x1000]: it needs its bytes or a code reader");
	REFUSED(memory.framing = SL_FRAMING_FRAMES, "unit 0: in frames it needs a trace id");
	units[0] = units[1] = UNIT ",TRCTRACEIDR=1";
	memory.unit_count = 2;
	REFUSED(memory.framing = SL_FRAMING_FRAMES, "unit 1: in frames it needs a trace id");
	REFUSED(units[0] = "TRCCONFIGR=0", "without TRCIDR0, TRCIDR1, TRCIDR2, TRCIDR8");
	REFUSED(units[0] = NULL, "unit 0");
	REFUSED(regions[1].size = 0, "has no size");
	REFUSED(regions[0].name = "other", "another has the same name");
	REFUSED(regions[0].size_bytes = 0, "from 1 byte to 4 GiB");
	REFUSED(regions[1].size_bytes++, "from 1 byte to 4 GiB");
	REFUSED(regions[0].address = UINT64_MAX, "end of memory");
	REFUSED(options.registers = UNIT, "are for files");
	check_says(sl_recording_open_memory(NULL, NULL, &(struct sl_recording *){ 0 }), "units");
}

TEST(an_empty_trace_says_so)
{
	struct sl_recording *recording;

	reset();
	memory.trace_bytes = 0;
	recording = open_memory();
	check_says(sl_report_create(recording, NULL, &(struct sl_report *){ 0 }), "is empty");
	sl_recording_close(recording);
}

TEST(other_results_work_as_for_a_file)
{
	struct sl_archive_options archive = { sizeof(archive), .path = "/dev/null" };
	struct sl_recording *recording;
	struct sl_losses *losses;
	struct sl_stacks *stacks;
	struct sl_irqs *irqs;
	struct sl_info *info;

	reset();
	recording = open_memory();
	CHECK_OK(sl_info_create(recording, &info));
	CHECK_EQUAL(info->code_count, 1);
	CHECK_TEXT(info->codes[0]->dso, "[0x1000]");
	CHECK(!info->codes[0]->problem && !info->codes[0]->path);
	CHECK_OK(sl_stacks_create(recording, NULL, &stacks));
	CHECK_EQUAL(stacks->functions[0]->costs->total_instructions, INSTRUCTIONS);
	CHECK_OK(sl_losses_create(recording, &losses));
	CHECK_EQUAL(losses->cpus[0]->instructions, INSTRUCTIONS);
	CHECK_OK(sl_irqs_create(recording, NULL, &irqs));
	CHECK_EQUAL(irqs->ledger->instructions, INSTRUCTIONS);
	check_says(sl_archive_create(recording, &archive, &(struct sl_archive *){ 0 }), "no files");
	CHECK_EQUAL(reads.count, 1);
	sl_irqs_destroy(irqs);
	sl_losses_destroy(losses);
	sl_stacks_destroy(stacks);
	sl_info_destroy(info);
	sl_recording_close(recording);
}

TEST(it_can_be_exported_unless_a_format_needs_files)
{
	static const char *const formats[] = { "html",	"perfetto", "folded",
					       "pprof", "perf",	    "profile" };
	struct sl_export_options wanted = { sizeof(wanted), .format = "llvm", .path = "/dev/null" };
	struct sl_recording *recording;
	struct sl_export *result;

	reset();
	recording = open_memory();
	check_says(sl_export_create(recording, &wanted, &result), "ELF file");
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		wanted.format = formats[i];
		CHECK_OK(sl_export_create(recording, &wanted, &result));
		CHECK(result->size_bytes);
		CHECK_EQUAL(result->ledger->instructions, INSTRUCTIONS);
		sl_export_destroy(result);
	}
	sl_recording_close(recording);
}
