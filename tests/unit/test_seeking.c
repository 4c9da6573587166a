/* What sightline.h promises about seeking, cancelling and grouping again. */
#include <sightline_memory.h>

#include "api/recording.h"
#include "check.h"

#define UNIT "TRCCONFIGR=0,TRCIDR0=0x28000ea1,TRCIDR1=0x4100f403,TRCIDR2=0x488,TRCIDR8=0"
#define START 0x1000
#define PERIOD_BYTES 4096
#define PERIODS 300
#define HEADER_BYTES (sizeof(header) - 1)
/* Each byte after a period's header is one atom, and so one turn of the loop. */
#define TURNS (PERIODS * (PERIOD_BYTES - HEADER_BYTES))

/* 1: nop; b 1b. */
static const uint32_t code[] = { 0xd503201f, 0x17ffffff };
static const char header[] = "\0\0\0\0\0\0\0\0\0\0\0\x80\x01\x00\x85\x00\x08\0\0\0\0\0\0\x31";
static char trace[PERIODS][PERIOD_BYTES];

static struct sl_recording *recording;
static struct sl_cursor *cursor;
static bool cancels;

static void cancel_if_asked(void *context, uint64_t done_bytes, uint64_t total_bytes)
{
	if (cancels && !context && done_bytes <= total_bytes)
		sl_recording_cancel(recording, true);
}

static void open_loop(uint32_t flags)
{
	struct sl_recording_options options = { .size = sizeof(options),
						.progress = cancel_if_asked,
						.flags = flags };
	struct sl_region region = { sizeof(region), "loop", START, sizeof(code), code };
	const char *unit = UNIT;
	struct sl_memory memory = { sizeof(memory), trace, sizeof(trace), SL_FRAMING_RAW,
				    &unit,	    1,	   &region,	  1,
				    NULL,	    NULL };

	for (size_t i = 0; i < PERIODS; i++) {
		memset(trace[i], 0xf7, PERIOD_BYTES);
		memcpy(trace[i], header, HEADER_BYTES);
	}
	cancels = false;
	CHECK_OK(sl_recording_open_memory(&memory, &options, &recording));
	CHECK_OK(sl_cursor_create(recording, NULL, &cursor));
}

static void close_loop(void)
{
	sl_cursor_destroy(cursor);
	sl_recording_close(recording);
}

static void check_kind(struct sl_error *error, enum sl_error_kind kind)
{
	CHECK(error);
	CHECK_EQUAL(sl_error_kind(error), kind);
	sl_error_destroy(error);
}

static const struct sl_event *last_event(void)
{
	const struct sl_batch *batch;

	sl_cursor_seek(cursor, (struct sl_position)SL_POSITION_END);
	CHECK_OK(sl_cursor_previous(cursor, &batch));
	return batch->events[0];
}

TEST(what_needs_a_seek_says_so)
{
	const struct sl_address *found;
	const struct sl_batch *batch, *back;
	struct sl_position position;

	open_loop(0);
	CHECK_OK(sl_cursor_next(cursor, &batch));
	check_kind(sl_cursor_previous(cursor, &back), SL_ERROR_USAGE);
	check_kind(sl_cursor_tell(cursor, batch->events[0], &position), SL_ERROR_USAGE);
	check_kind(sl_cursor_describe(cursor, batch->events[0], START, &found), SL_ERROR_USAGE);
	check_kind(sl_cursor_seek_time(cursor, 1), SL_ERROR_INPUT);
	sl_cursor_seek(cursor, (struct sl_position){ 0 });
	CHECK_OK(sl_cursor_previous(cursor, &back));
	CHECK(!back);
	sl_cursor_seek(cursor, (struct sl_position){ UINT64_MAX, UINT64_MAX });
	CHECK_OK(sl_cursor_next(cursor, &batch));
	CHECK(!batch);
	close_loop();
}

TEST(an_address_has_its_bytes_or_a_reason)
{
	const struct sl_address *found;
	const struct sl_event *event;

	open_loop(0);
	event = last_event();
	CHECK_OK(sl_cursor_describe(cursor, event, START + 4, &found));
	CHECK(!found->missing && !found->file);
	CHECK_TEXT(found->dso, "loop");
	CHECK_EQUAL(found->size_bytes, 4);
	CHECK(!memcmp(found->bytes, &code[1], 4));
	CHECK_OK(sl_cursor_describe(cursor, event, START + sizeof(code), &found));
	CHECK(!found->bytes && !found->size_bytes && !found->dso);
	CHECK_TEXT(found->missing, "unmapped");
	close_loop();
}

TEST(a_position_holds_for_a_cursor_of_another_kind)
{
	struct sl_cursor_options options = { .size = sizeof(options), .branches = true };
	const struct sl_batch *batch;
	struct sl_position position;
	struct sl_cursor *branches;

	open_loop(0);
	CHECK_OK(sl_cursor_create(recording, &options, &branches));
	sl_cursor_seek(branches, (struct sl_position)SL_POSITION_END);
	CHECK_OK(sl_cursor_previous(branches, &batch));
	CHECK_EQUAL(batch->events[0]->type, SL_EVENT_TRACE_END);
	/* A branch stands with the range that it leads to. */
	CHECK_OK(sl_cursor_tell(branches, batch->events[10], &position));
	sl_cursor_destroy(branches);
	sl_cursor_seek(cursor, position);
	CHECK_OK(sl_cursor_next(cursor, &batch));
	CHECK_EQUAL(batch->events[9]->type, SL_EVENT_RANGE);
	for (size_t i = 10; i < batch->event_count; i++)
		CHECK(batch->events[i]->type != SL_EVENT_RANGE);
	close_loop();
}

TEST(a_ledger_is_whole_unless_it_may_skip_and_then_says_so)
{
	const struct sl_ledger *ledger;

	open_loop(0);
	last_event();
	CHECK(!sl_cursor_ledger(cursor));
	CHECK_OK(sl_cursor_account(cursor, &ledger));
	CHECK_EQUAL(ledger->instructions, 2 * TURNS);
	CHECK_EQUAL(ledger->gap_count, 0);
	close_loop();

	open_loop(SL_OPEN_MAY_SKIP);
	last_event();
	CHECK_OK(sl_cursor_account(cursor, &ledger));
	CHECK(ledger->instructions && ledger->instructions < TURNS / 10);
	CHECK_EQUAL(ledger->gap_count, 1);
	CHECK_TEXT(ledger->gaps[0]->reason, "not_read");
	CHECK(ledger->gaps[0]->share > 0.9);
	close_loop();
}

TEST(a_cancelled_report_fails_soon_and_the_next_is_whole)
{
	struct sl_report *report;

	open_loop(0);
	recording->run.threads = 1;
	cancels = true;
	check_kind(sl_report_create(recording, NULL, &report), SL_ERROR_CANCELLED);
	CHECK(recording->work.decoded_bytes < sizeof(trace) / 10);
	cancels = false;
	recording->run.threads = 4;
	check_kind(sl_report_create(recording, NULL, &report), SL_ERROR_CANCELLED);
	sl_recording_cancel(recording, false);
	CHECK_OK(sl_report_create(recording, NULL, &report));
	CHECK_EQUAL(report->ledger->instructions, 2 * TURNS);
	sl_report_destroy(report);
	close_loop();
}

TEST(a_cursor_that_is_cancelled_again_and_again_loses_nothing)
{
	size_t turns = 0, cancellations = 0;
	const struct sl_batch *batch;

	open_loop(0);
	sl_cursor_seek(cursor, (struct sl_position)SL_POSITION_END);
	for (cancels = true;;) {
		struct sl_error *error = sl_cursor_previous(cursor, &batch);

		cancels = !error;
		sl_recording_cancel(recording, false);
		if (error) {
			check_kind(error, SL_ERROR_CANCELLED);
			if (++cancellations < 5)
				continue;
			cancels = false;
			break;
		}
		for (size_t i = 0; i < batch->event_count; i++)
			turns += batch->events[i]->type == SL_EVENT_RANGE;
	}
	for (;;) {
		CHECK_OK(sl_cursor_previous(cursor, &batch));
		if (!batch)
			break;
		for (size_t i = 0; i < batch->event_count; i++)
			turns += batch->events[i]->type == SL_EVENT_RANGE;
	}
	CHECK_EQUAL(turns, TURNS);
	close_loop();
}

TEST(a_report_is_grouped_again_without_decoding)
{
	static const enum sl_key by_cpu = SL_KEY_CPU, by_block = SL_KEY_BLOCK, by_tid = SL_KEY_TID;
	struct sl_report_options options = { .size = sizeof(options),
					     .keys = &by_cpu,
					     .key_count = 1 };
	struct sl_report *first, *second, *third;
	uint64_t decoded_bytes;

	open_loop(0);
	CHECK_OK(sl_report_create(recording, &options, &first));
	decoded_bytes = recording->work.decoded_bytes;
	options.regroup = first;
	options.keys = &by_block;
	CHECK_OK(sl_report_create(recording, &options, &second));
	CHECK_EQUAL(recording->work.decoded_bytes, decoded_bytes);
	options.keys = &by_tid;
	check_kind(sl_report_create(recording, &options, &third), SL_ERROR_USAGE);
	options.keys = &by_cpu;
	options.time = "10%";
	check_kind(sl_report_create(recording, &options, &third), SL_ERROR_USAGE);
	options.time = NULL;
	options.regroup = second;
	check_kind(sl_report_create(recording, &options, &third), SL_ERROR_USAGE);
	sl_report_destroy(first);
	CHECK_EQUAL(second->row_count, 1);
	CHECK_EQUAL(second->rows[0]->executions, TURNS);
	CHECK_EQUAL(second->ledger->instructions, 2 * TURNS);
	sl_report_destroy(second);
	close_loop();
}
