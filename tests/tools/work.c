/*
 * Prints, as JSON, how much work it takes to open a recording and answer questions about it.
 *
 * usage: work [-j THREADS] [-s SYMFS] PATH [QUESTION...]
 *   report    a flat report
 *   losses    who lost trace
 *   hits      the hits of probes, counted
 *   listing   the same, one by one
 *   events    every event, through a cursor
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "api/recording.h"
#include "sightline_loss.h"
#include "sightline_probes.h"

static void check(struct sl_error *error)
{
	if (error)
		errx(1, "%s", sl_error_message(error));
}

static void ask_report(struct sl_recording *recording)
{
	struct sl_report *report;

	check(sl_report_create(recording, NULL, &report));
	sl_report_destroy(report);
}

static void ask_events(struct sl_recording *recording)
{
	const struct sl_batch *batch;
	struct sl_cursor *cursor;

	check(sl_cursor_create(recording, NULL, &cursor));
	do
		check(sl_cursor_next(cursor, &batch));
	while (batch);
	sl_cursor_destroy(cursor);
}

static void ask_losses(struct sl_recording *recording)
{
	struct sl_losses *losses;

	check(sl_losses_create(recording, &losses));
	sl_losses_destroy(losses);
}

static bool ignore_hit(UNUSED void *context, UNUSED const struct sl_hit *hit)
{
	return true;
}

static void ask_hits(struct sl_recording *recording, bool in_order)
{
	struct sl_hits_options options = { .size = sizeof(options),
					   .visit = in_order ? ignore_hit : NULL };
	struct sl_hits *hits;

	check(sl_hits_create(recording, &options, &hits));
	sl_hits_destroy(hits);
}

static void print_counts(const struct sl_recording *handle)
{
	uint64_t trace_bytes = 0;

	vec_for_each(fragment, &handle->recording.fragments)
		trace_bytes += fragment->size_bytes;
	printf("{\"trace_bytes\":%" PRIu64 ",\"fragments\":%zu", trace_bytes,
	       handle->recording.fragments.count);
#define PRINT(name) printf(",\"" #name "\":%" PRIu64, handle->work.name);
	WORK_COUNTERS(PRINT)
#undef PRINT
	puts("}");
}

int main(int argc, char **argv)
{
	struct sl_recording_options options = { .size = sizeof(options), .threads = 1 };
	struct sl_recording *recording;

	for (int flag; (flag = getopt(argc, argv, "j:s:")) != -1;) {
		if (flag == 'j')
			options.threads = (unsigned)strtoul(optarg, NULL, 10);
		else if (flag == 's')
			options.symfs = optarg;
		else
			return 2;
	}
	check(sl_recording_open(argv[optind], &options, &recording));
	while (++optind < argc) {
		if (!strcmp(argv[optind], "report"))
			ask_report(recording);
		else if (!strcmp(argv[optind], "events"))
			ask_events(recording);
		else if (!strcmp(argv[optind], "losses"))
			ask_losses(recording);
		else if (!strcmp(argv[optind], "hits") || !strcmp(argv[optind], "listing"))
			ask_hits(recording, !strcmp(argv[optind], "listing"));
		else
			errx(2, "there is no question '%s'", argv[optind]);
	}
	print_counts(recording);
	sl_recording_close(recording);
	return 0;
}
