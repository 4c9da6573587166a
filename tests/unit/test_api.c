/* What the public interface promises, beyond what the command exercises. */
#include "check.h"
#include "engine/gaps.h"
#include "sightline_record.h"

#define FIB "linux-processes/fib/trace1"
#define FIB_INSTRUCTIONS 77438
#define FIB_RANGES 15599

static void check_error(struct sl_error *error, enum sl_error_kind wanted)
{
	enum sl_error_kind kind;

	CHECK(error);
	kind = sl_error_kind(error);
	sl_error_destroy(error);
	CHECK_EQUAL(kind, wanted);
}

static struct sl_recording *open_fib(void)
{
	struct sl_recording *recording;

	CHECK_OK(sl_recording_open(check_corpus(FIB), NULL, &recording));
	return recording;
}

TEST(default_report_has_one_row)
{
	struct sl_recording *recording = open_fib();
	struct sl_report *report;

	CHECK_OK(sl_report_create(recording, NULL, &report));
	CHECK_EQUAL(report->row_count, 1);
	CHECK_EQUAL(report->rows[0]->instructions, FIB_INSTRUCTIONS);
	CHECK(!report->rows[0]->dso && report->rows[0]->cpu == SL_UNKNOWN);
	sl_report_destroy(report);
	sl_recording_close(recording);
}

TEST(options_may_be_older_or_newer)
{
	struct sl_recording *recording = open_fib();
	enum sl_key key = SL_KEY_DSO;
	struct {
		struct sl_report_options known;
		uint64_t future;
	} options = { { .keys = &key, .key_count = 1 }, 0 };
	struct sl_report *report;

	check_error(sl_report_create(recording, &options.known, &report), SL_ERROR_USAGE);

	options.known.size = offsetof(struct sl_report_options, keys);
	CHECK_OK(sl_report_create(recording, &options.known, &report));
	CHECK_EQUAL(report->row_count, 1);
	sl_report_destroy(report);

	options.known.size = sizeof(options);
	CHECK_OK(sl_report_create(recording, &options.known, &report));
	CHECK_EQUAL(report->row_count, 3);
	sl_report_destroy(report);

	options.future = 1;
	check_error(sl_report_create(recording, &options.known, &report), SL_ERROR_UNSUPPORTED);

	options.future = 0;
	key = SL_KEY_CONTEXT + 1;
	check_error(sl_report_create(recording, &options.known, &report), SL_ERROR_USAGE);
	sl_recording_close(recording);
}

TEST(recording_takes_options_like_the_rest)
{
	struct sl_record_options options = { .size = sizeof(options), .source = 99 };
	struct sl_record_result result = { 0 };

	check_error(sl_record(&options, &result), SL_ERROR_USAGE);
	result.size = sizeof(result);
	check_error(sl_record(&options, &result), SL_ERROR_UNSUPPORTED);
	check_error(sl_record(NULL, &result), SL_ERROR_USAGE);
}

TEST(cursor_has_its_ledger_at_the_end_and_stays_there)
{
	struct sl_recording *recording = open_fib();
	const struct sl_batch *batch;
	struct sl_cursor *cursor;
	uint64_t ranges = 0;

	CHECK_OK(sl_cursor_create(recording, NULL, &cursor));
	do {
		CHECK(!sl_cursor_ledger(cursor));
		CHECK_OK(sl_cursor_next(cursor, &batch));
		for (size_t i = 0; batch && i < batch->event_count; i++)
			ranges += batch->events[i]->type == SL_EVENT_RANGE;
	} while (batch);
	CHECK_EQUAL(ranges, FIB_RANGES);
	CHECK_OK(sl_cursor_next(cursor, &batch));
	CHECK(!batch);
	CHECK_EQUAL(sl_cursor_ledger(cursor)->instructions, FIB_INSTRUCTIONS);
	sl_cursor_destroy(cursor);
	sl_recording_close(recording);
}

TEST(every_gap_reason_has_its_own_name_and_advice)
{
	for (enum gap_reason reason = 0; reason < GAP_REASON_COUNT; reason++) {
		CHECK(gap_reason_name(reason));
		CHECK(gap_message(NULL, &(struct recording){ 0 },
				  &(struct ledger_gap){ .reason = reason }));
		for (enum gap_reason other = 0; other < reason; other++)
			CHECK(strcmp(gap_reason_name(reason), gap_reason_name(other)) != 0);
	}
}
