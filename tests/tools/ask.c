/*
 * Puts questions to the library that the command does not, and prints the answers as JSON.
 *
 * usage: ask QUESTION PATH
 *   describe      what stood at the last instruction of each of the last ranges
 *   stop-hits     the reasons of the gaps, if a visitor stops at the first hit
 *   stop-samples  the same for samples
 */
#include <err.h>
#include <inttypes.h>
#include <sightline_probes.h>
#include <sightline_samples.h>
#include <stdio.h>
#include <string.h>

#define DESCRIBED_BATCHES 8

static void check(struct sl_error *error)
{
	if (error)
		errx(1, "%s", sl_error_message(error));
}

static const char *or_empty(const char *text)
{
	return text ? text : "";
}

static void print_range(struct sl_cursor *cursor, const struct sl_event *event)
{
	const struct sl_address *found;
	uint32_t word = 0;

	check(sl_cursor_describe(cursor, event, event->to.address, &found));
	if (found->size_bytes >= sizeof(word))
		memcpy(&word, found->bytes, sizeof(word));
	printf("{\"path\":\"%s\",\"link_address\":%" PRIu64 ",\"word\":%" PRIu32
	       ",\"symbol\":\"%s\",\"file\":\"%s\",\"line\":%" PRIu32 "},",
	       or_empty(found->path), found->link_address, word, or_empty(found->symbol),
	       or_empty(found->file), found->line);
}

static void describe(struct sl_recording *recording)
{
	const struct sl_batch *batch;
	struct sl_cursor *cursor;

	check(sl_cursor_create(recording, NULL, &cursor));
	sl_cursor_seek(cursor, (struct sl_position)SL_POSITION_END);
	for (int left = DESCRIBED_BATCHES;
	     left-- && (check(sl_cursor_previous(cursor, &batch)), batch);)
		for (size_t i = 0; i < batch->event_count; i++)
			if (batch->events[i]->type == SL_EVENT_RANGE)
				print_range(cursor, batch->events[i]);
	sl_cursor_destroy(cursor);
}

static void print_reasons(const struct sl_ledger *ledger)
{
	for (size_t i = 0; i < ledger->gap_count; i++)
		printf("\"%s\",", ledger->gaps[i]->reason);
}

static bool stop_at_hit(void *context, const struct sl_hit *hit)
{
	return !context && !hit;
}

static bool stop_at_sample(void *context, const struct sl_sample *sample)
{
	return !context && !sample;
}

static void stop_hits(struct sl_recording *recording)
{
	struct sl_hits_options options = { .size = sizeof(options), .visit = stop_at_hit };
	struct sl_hits *hits;

	check(sl_hits_create(recording, &options, &hits));
	print_reasons(hits->ledger);
	sl_hits_destroy(hits);
}

static void stop_samples(struct sl_recording *recording)
{
	struct sl_samples_options options = { .size = sizeof(options), .visit = stop_at_sample };
	struct sl_samples *samples;

	check(sl_visit_samples(recording, &options, &samples));
	print_reasons(samples->ledger);
	sl_samples_destroy(samples);
}

int main(int argc, char **argv)
{
	struct sl_recording *recording;

	if (argc != 3)
		return 2;
	check(sl_recording_open(argv[2], NULL, &recording));
	/* Each answer ends with a comma, so a null ends the list. */
	printf("{\"answers\":[");
	if (!strcmp(argv[1], "describe"))
		describe(recording);
	else if (!strcmp(argv[1], "stop-hits"))
		stop_hits(recording);
	else if (!strcmp(argv[1], "stop-samples"))
		stop_samples(recording);
	else
		errx(2, "there is no question '%s'", argv[1]);
	puts("null]}");
	sl_recording_close(recording);
	return 0;
}
