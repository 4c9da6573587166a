/*
 * Prints every call in a recording, in order.
 *
 *     cc calls.c $(pkg-config --cflags --libs sightline) && ./a.out perf.data
 */
#include <sightline.h>
#include <stdio.h>
#include <stdlib.h>

static void check(struct sl_error *error)
{
	if (!error)
		return;
	(void)fprintf(stderr, "%s\n", sl_error_message(error));
	sl_error_destroy(error);
	exit(1);
}

static const char *symbol_at(struct sl_point point)
{
	return point.location && point.location->symbol ? point.location->symbol : "[unknown]";
}

static void print_calls(const struct sl_batch *batch)
{
	for (size_t i = 0; i < batch->event_count; i++) {
		const struct sl_event *event = batch->events[i];

		if (event->type == SL_EVENT_BRANCH && (event->flags & SL_FLAG_CALL))
			printf("%s -> %s\n", symbol_at(event->from), symbol_at(event->to));
	}
}

int main(int argc, char **argv)
{
	struct sl_cursor_options options = { .size = sizeof(options), .branches = true };
	struct sl_recording *recording;
	const struct sl_ledger *ledger;
	const struct sl_batch *batch;
	struct sl_cursor *cursor;

	check(sl_recording_open(argc > 1 ? argv[1] : "perf.data", NULL, &recording));
	check(sl_cursor_create(recording, &options, &cursor));
	for (;;) {
		check(sl_cursor_next(cursor, &batch));
		if (!batch)
			break;
		print_calls(batch);
	}

	/* The ledger says what the list lacks. */
	ledger = sl_cursor_ledger(cursor);
	if (ledger->emulated)
		puts("this recording is emulated");
	for (size_t i = 0; i < ledger->gap_count; i++)
		printf("gap: %s\n", ledger->gaps[i]->message);
	sl_cursor_destroy(cursor);
	sl_recording_close(recording);
	return 0;
}
