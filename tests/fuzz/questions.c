/* Every question that the public headers can ask of a recording. */
#include "api/recording.h"
#include "fuzz.h"
#include "sightline_annotate.h"
#include "sightline_data.h"
#include "sightline_export.h"
#include "sightline_irqs.h"
#include "sightline_loss.h"
#include "sightline_probes.h"
#include "sightline_samples.h"
#include "sightline_stacks.h"

#define OPTIONS(type, ...) (&(struct type){ .size = sizeof(struct type), __VA_ARGS__ })
#define KEYS(list) .keys = (list), .key_count = ARRAY_SIZE(list)

static uint64_t chosen;
static volatile size_t text_bytes;

void choose_questions(uint64_t mask)
{
	chosen = mask;
}

/* Lets a sanitizer see a text that is freed or has no end. */
static void touch(const char *text)
{
	text_bytes = text ? strlen(text) : 0;
}

static void check_ledger(const struct sl_ledger *ledger, const struct sl_info *info)
{
	REQUIRE_EQUAL(ledger->instructions, info->ledger->instructions);
	REQUIRE_EQUAL(ledger->exceptions, info->ledger->exceptions);
	REQUIRE_EQUAL(ledger->cycles, info->ledger->cycles);
	for (size_t i = 0; i < ledger->gap_count; i++) {
		const struct sl_gap *gap = ledger->gaps[i];

		REQUIRE(strlen(gap->reason) > 0 && strlen(gap->message) > 0);
		REQUIRE(gap->share >= 0 && gap->share <= 1);
		touch(gap->dso);
	}
}

static void check_report(struct sl_recording *recording, const struct sl_info *info,
			 const struct sl_report_options *options)
{
	uint64_t instructions = 0, samples = 0;
	struct sl_report *report;

	if (!accepted(sl_report_create(recording, options, &report)))
		return;
	for (size_t i = 0; i < report->row_count; i++) {
		const struct sl_row *row = report->rows[i];

		instructions += row->instructions;
		samples += row->samples;
		touch(row->comm);
		touch(row->dso);
		touch(row->symbol);
		touch(row->srcline);
		touch(row->block);
		touch(row->event);
	}
	check_ledger(report->ledger, info);
	if (options->time || options->irqs_off) {
		REQUIRE(instructions <= report->ledger->instructions);
	} else {
		REQUIRE_EQUAL(instructions, report->ledger->instructions);
		REQUIRE_EQUAL(samples, report->ledger->sampled ? report->ledger->samples : 0);
	}
	sl_report_destroy(report);
}

static void ask_reports(struct sl_recording *recording, const struct sl_info *info)
{
	static const enum sl_key names[] = { SL_KEY_DSO, SL_KEY_SYMBOL, SL_KEY_SRCLINE };
	static const enum sl_key tasks[] = { SL_KEY_COMM, SL_KEY_PID, SL_KEY_TID, SL_KEY_CPU };

	check_report(recording, info, OPTIONS(sl_report_options, KEYS(names)));
	check_report(recording, info, OPTIONS(sl_report_options, KEYS(tasks)));
}

static void ask_without_fast_paths(struct sl_recording *recording, const struct sl_info *info)
{
	struct sl_info *slow;

	recording->run.fast_paths_off = FAST_VECTOR | FAST_PATHS | FAST_LINKS;
	require_ok(sl_info_create(recording, &slow));
	recording->run.fast_paths_off = 0;
	check_ledger(slow->ledger, info);
	REQUIRE(slow->ledger->gap_count == info->ledger->gap_count);
	for (size_t i = 0; i < slow->ledger->gap_count; i++) {
		const struct sl_gap *gap = slow->ledger->gaps[i], *fast = info->ledger->gaps[i];

		REQUIRE(!strcmp(gap->reason, fast->reason));
		REQUIRE_EQUAL(gap->count, fast->count);
		REQUIRE_EQUAL(gap->branches, fast->branches);
	}
	sl_info_destroy(slow);
}

static void ask_blocks(struct sl_recording *recording, const struct sl_info *info)
{
	static const enum sl_key blocks[] = { SL_KEY_BLOCK };

	check_report(recording, info, OPTIONS(sl_report_options, KEYS(blocks)));
	check_report(recording, info, OPTIONS(sl_report_options, .time = "20%-70%"));
}

static void check_events(struct sl_recording *recording, const struct sl_info *info, bool branches)
{
	const struct sl_batch *batch;
	uint64_t instructions = 0;
	struct sl_cursor *cursor;

	if (!accepted(sl_cursor_create(recording, OPTIONS(sl_cursor_options, .branches = branches),
				       &cursor)))
		return;
	while (accepted(sl_cursor_next(cursor, &batch)) && batch) {
		for (size_t i = 0; i < batch->event_count; i++) {
			const struct sl_event *event = batch->events[i];

			instructions += event->type == SL_EVENT_RANGE ? event->value : 0;
			touch(event->name);
			touch(event->context ? event->context->comm : NULL);
			touch(event->from.location ? event->from.location->symbol : NULL);
		}
	}
	if (sl_cursor_ledger(cursor)) {
		check_ledger(sl_cursor_ledger(cursor), info);
		REQUIRE_EQUAL(instructions, branches ? 0 : info->ledger->instructions);
	}
	sl_cursor_destroy(cursor);
}

static void ask_events(struct sl_recording *recording, const struct sl_info *info)
{
	check_events(recording, info, false);
	check_events(recording, info, true);
}

static bool visit_item(UNUSED void *context, const struct sl_item *item)
{
	touch(item->type);
	touch(item->text);
	if (item->bytes && item->size_bytes)
		text_bytes = item->bytes[0];
	return true;
}

static void ask_items(struct sl_recording *recording, UNUSED const struct sl_info *info)
{
	accepted(sl_visit_records(recording, visit_item, NULL));
	accepted(sl_visit_packets(recording, visit_item, NULL));
}

static void ask_annotation(struct sl_recording *recording, UNUSED const struct sl_info *info)
{
	struct sl_annotation *annotation;

	if (accepted(sl_annotation_create(
		    recording, OPTIONS(sl_annotate_options, .max_functions = 3), &annotation)))
		sl_annotation_destroy(annotation);
}

static void ask_losses(struct sl_recording *recording, UNUSED const struct sl_info *info)
{
	struct sl_losses *losses;

	if (accepted(sl_losses_create(recording, &losses)))
		sl_losses_destroy(losses);
}

static void ask_irqs(struct sl_recording *recording, const struct sl_info *info)
{
	struct sl_irqs *irqs;

	if (accepted(sl_irqs_create(
		    recording, OPTIONS(sl_irqs_options, .worst_count = 2, .stacks = true), &irqs)))
		sl_irqs_destroy(irqs);
	check_report(recording, info, OPTIONS(sl_report_options, .irqs_off = true));
}

static bool visit_call(UNUSED void *context, UNUSED const struct sl_call *call)
{
	return true;
}

static void ask_stacks(struct sl_recording *recording, UNUSED const struct sl_info *info)
{
	struct sl_stacks *stacks;

	if (accepted(sl_stacks_create(
		    recording,
		    OPTIONS(sl_stacks_options, .inlined = true, .durations = SL_MEASURE_AUTO),
		    &stacks)))
		sl_stacks_destroy(stacks);
	if (accepted(sl_visit_calls(recording, OPTIONS(sl_calls_options, .visit = visit_call),
				    &stacks)))
		sl_stacks_destroy(stacks);
}

static bool visit_sample(void *context, UNUSED const struct sl_sample *sample)
{
	++*(uint64_t *)context;
	return true;
}

static void ask_samples(struct sl_recording *recording, const struct sl_info *info)
{
	struct sl_samples *samples;
	uint64_t count = 0;

	if (!accepted(sl_visit_samples(
		    recording,
		    OPTIONS(sl_samples_options, .visit = visit_sample, .context = &count),
		    &samples)))
		return;
	if (info->ledger->sampled)
		REQUIRE_EQUAL(count, info->ledger->samples);
	sl_samples_destroy(samples);
}

static void ask_data(struct sl_recording *recording, UNUSED const struct sl_info *info)
{
	static const enum sl_data_key names[] = { SL_DATA_VARIABLE, SL_DATA_MEMBER,
						  SL_DATA_OPERATION };
	static const enum sl_data_key costs[] = { SL_DATA_CACHELINE, SL_DATA_LATENCY, SL_DATA_LEVEL,
						  SL_DATA_TLB };
	struct sl_data *data;

	if (accepted(sl_data_create(recording, OPTIONS(sl_data_options, KEYS(names)), &data)))
		sl_data_destroy(data);
	if (accepted(sl_data_create(recording, OPTIONS(sl_data_options, KEYS(costs)), &data)))
		sl_data_destroy(data);
}

static bool visit_hit(UNUSED void *context, UNUSED const struct sl_hit *hit)
{
	return true;
}

static void ask_hits(struct sl_recording *recording, UNUSED const struct sl_info *info)
{
	struct sl_hits *hits;

	if (accepted(sl_hits_create(
		    recording, OPTIONS(sl_hits_options, .visit = visit_hit, .argument_mask = 3),
		    &hits)))
		sl_hits_destroy(hits);
}

static void ask_export(struct sl_recording *recording, const struct sl_export_format *format)
{
	struct sl_export *result;

	if (!accepted(sl_export_create(
		    recording, OPTIONS(sl_export_options, .format = format->name, .path = "-"),
		    &result)))
		return;
	touch(result->note);
	sl_export_destroy(result);
}

static void check_info(const struct sl_info *info)
{
	touch(info->no_trace);
	for (size_t i = 0; i < info->fact_count; i++)
		touch(info->facts[i]->value);
	for (size_t i = 0; i < info->unit_count; i++)
		touch(info->units[i]->name);
	for (size_t i = 0; i < info->code_count; i++) {
		touch(info->codes[i]->dso);
		touch(info->codes[i]->path);
		touch(info->codes[i]->problem);
	}
	check_ledger(info->ledger, info);
}

void question(struct sl_recording *recording)
{
	static void (*const questions[])(struct sl_recording *, const struct sl_info *) = {
		ask_reports,	ask_blocks, ask_events, ask_items,
		ask_annotation, ask_losses, ask_irqs,	ask_stacks,
		ask_samples,	ask_data,   ask_hits,	ask_without_fast_paths,
	};
	const struct sl_export_format *format;
	struct sl_info *info;
	uint64_t mask = chosen;

	if (recording && accepted(sl_info_create(recording, &info))) {
		check_info(info);
		for (size_t i = 0; i < ARRAY_SIZE(questions); i++, mask >>= 1)
			if (mask & 1)
				questions[i](recording, info);
		/* Exports take longer, so each needs two bits. */
		for (size_t i = 0; (format = sl_export_format(i)); i++, mask >>= 2)
			if ((mask & 3) == 3)
				ask_export(recording, format);
		sl_info_destroy(info);
	}
	sl_recording_close(recording);
}
