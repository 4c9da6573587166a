/*
 * Prints, as JSON, how much work it takes to open a recording and answer questions about it.
 *
 * usage: work [-j THREADS] [-k] [-T SPANS] [-s SYMFS] [-c CACHE_BYTES]
 *             [-v VMLINUX] [-K KALLSYMS] PATH [QUESTION...]
 *   -k        with SL_OPEN_MAY_SKIP
 *   -S LIST   exports are of these functions
 *   report    a flat report
 *   losses    who lost trace
 *   hits      the hits of probes, counted
 *   listing   the same, one by one
 *   stacks    the call graph; "functions" and "durations" are those alone
 *   calls     the slowest calls of `handle`, and their causes
 *   perfetto  that export, to PATH.pftrace; and "html", to PATH.html
 *   replay    a replay, with the packets on standard input
 *   crashes   the crashes, with their last steps
 *   irqs      the regions with interrupts off
 *   events    every event, through a cursor
 *   first     the first batch of a cursor that seeks, and its ledger; and "last"
 */
#include <err.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "api/recording.h"
#include "sightline_calls.h"
#include "sightline_crash.h"
#include "sightline_export.h"
#include "sightline_irqs.h"
#include "sightline_loss.h"
#include "sightline_probes.h"
#include "sightline_replay.h"
#include "sightline_stacks.h"

static const char *spans;
static struct sl_filter *filter;

static void check(struct sl_error *error)
{
	if (error)
		errx(1, "%s", sl_error_message(error));
}

static void ask_report(struct sl_recording *recording)
{
	struct sl_report *report;

	check(sl_report_create(recording,
			       &(struct sl_report_options){
				       .size = sizeof(struct sl_report_options), .time = spans },
			       &report));
	sl_report_destroy(report);
}

static void ask_stacks(struct sl_recording *recording, bool functions_only,
		       enum sl_measure durations)
{
	struct sl_stacks_options options = { .size = sizeof(options),
					     .durations = durations,
					     .functions_only = functions_only };
	struct sl_stacks *stacks;

	check(sl_stacks_create(recording, &options, &stacks));
	sl_stacks_destroy(stacks);
}

static void ask_calls(struct sl_recording *recording)
{
	struct sl_call_list_options options = {
		.size = sizeof(options), .function = "handle", .limit = 10, .explains = true
	};
	struct sl_call_list *list;

	check(sl_call_list_create(recording, &options, &list));
	sl_call_list_destroy(list);
}

static void ask_events(struct sl_recording *recording)
{
	const struct sl_batch *batch;
	struct sl_cursor *cursor;

	check(sl_cursor_create(recording,
			       &(struct sl_cursor_options){
				       .size = sizeof(struct sl_cursor_options), .time = spans },
			       &cursor));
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

static void ask_export(struct sl_recording *recording, const char *format, const char *suffix)
{
	char path[PATH_MAX];
	struct sl_export_options options = {
		.size = sizeof(options), .format = format, .path = path, .filter = filter
	};
	struct sl_export *result;

	(void)snprintf(path, sizeof(path), "%s.%s", recording->recording.path, suffix);
	check(sl_export_create(recording, &options, &result));
	sl_export_destroy(result);
}

static void ask_one_end(struct sl_recording *recording, bool last)
{
	const struct sl_ledger *ledger;
	const struct sl_batch *batch;
	struct sl_cursor *cursor;

	check(sl_cursor_create(recording, NULL, &cursor));
	sl_cursor_seek(cursor,
		       last ? (struct sl_position)SL_POSITION_END : (struct sl_position){ 0 });
	check((last ? sl_cursor_previous : sl_cursor_next)(cursor, &batch));
	check(sl_cursor_account(cursor, &ledger));
	sl_cursor_destroy(cursor);
}

static void ask_irqs(struct sl_recording *recording)
{
	struct sl_irqs *irqs;

	check(sl_irqs_create(recording, NULL, &irqs));
	sl_irqs_destroy(irqs);
}

static void ask_crashes(struct sl_recording *recording)
{
	struct sl_crashes_options options = { .size = sizeof(options), .history_length = 40 };
	struct sl_crashes *crashes;

	check(sl_crashes_create(recording, &options, &crashes));
	sl_crashes_destroy(crashes);
}

static void ask_replay(struct sl_recording *recording)
{
	struct sl_replay *replay;

	check(sl_replay_create(recording, NULL, &replay));
	check(sl_replay_serve(replay, STDIN_FILENO, STDERR_FILENO));
	sl_replay_destroy(replay);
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
	size_t cache_bytes = 0;

	check(sl_filter_create(&filter));
	for (int flag; (flag = getopt(argc, argv, "c:j:ks:S:T:v:K:")) != -1;) {
		if (flag == 'j')
			options.threads = (unsigned)strtoul(optarg, NULL, 10);
		else if (flag == 'c')
			cache_bytes = strtoul(optarg, NULL, 10);
		else if (flag == 'k')
			options.flags = SL_OPEN_MAY_SKIP;
		else if (flag == 'T')
			spans = optarg;
		else if (flag == 'S')
			check(sl_filter_add(filter, SL_KEY_SYMBOL, optarg));
		else if (flag == 's')
			options.symfs = optarg;
		else if (flag == 'v')
			options.vmlinux = optarg;
		else if (flag == 'K')
			options.kallsyms = optarg;
		else
			return 2;
	}
	check(sl_recording_open(argv[optind], &options, &recording));
	recording->run.cache_bytes = cache_bytes;
	while (++optind < argc) {
		if (!strcmp(argv[optind], "report"))
			ask_report(recording);
		else if (!strcmp(argv[optind], "stacks"))
			ask_stacks(recording, false, SL_MEASURE_NONE);
		else if (!strcmp(argv[optind], "functions"))
			ask_stacks(recording, true, SL_MEASURE_NONE);
		else if (!strcmp(argv[optind], "durations"))
			ask_stacks(recording, true, SL_MEASURE_AUTO);
		else if (!strcmp(argv[optind], "first") || !strcmp(argv[optind], "last"))
			ask_one_end(recording, !strcmp(argv[optind], "last"));
		else if (!strcmp(argv[optind], "calls"))
			ask_calls(recording);
		else if (!strcmp(argv[optind], "replay"))
			ask_replay(recording);
		else if (!strcmp(argv[optind], "crashes"))
			ask_crashes(recording);
		else if (!strcmp(argv[optind], "irqs"))
			ask_irqs(recording);
		else if (!strcmp(argv[optind], "events"))
			ask_events(recording);
		else if (!strcmp(argv[optind], "losses"))
			ask_losses(recording);
		else if (!strcmp(argv[optind], "hits") || !strcmp(argv[optind], "listing"))
			ask_hits(recording, !strcmp(argv[optind], "listing"));
		else if (!strcmp(argv[optind], "perfetto"))
			ask_export(recording, "perfetto", "pftrace");
		else if (!strcmp(argv[optind], "html"))
			ask_export(recording, "html", "html");
		else
			errx(2, "there is no question '%s'", argv[optind]);
	}
	print_counts(recording);
	sl_recording_close(recording);
	sl_filter_destroy(filter);
	return 0;
}
