/*
 * Times seeks through the library: each to a scattered time, for one batch, forwards and backwards
 * in turn. It prints the seconds of the first, and the median and the longest of the rest.
 *
 * usage: seek_loop PATH
 */
#include <err.h>
#include <sightline.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define SEEKS 41
/* Its multiples, less their whole parts, never cluster. */
#define GOLDEN_RATIO 0.6180339887498949

static void check(struct sl_error *error)
{
	if (error)
		errx(1, "%s", sl_error_message(error));
}

static double now_s(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static uint64_t nearest_time(struct sl_cursor *cursor, bool backwards)
{
	const struct sl_batch *batch;

	check((backwards ? sl_cursor_previous : sl_cursor_next)(cursor, &batch));
	if (!batch)
		errx(1, "a seek found no event");
	return batch->events[0]->time;
}

static int compare_seconds(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

int main(int argc, char **argv)
{
	struct sl_cursor_options options = { .size = sizeof(options), .branches = true };
	double seconds[SEEKS], first_s, share = 0;
	struct sl_recording *recording;
	struct sl_cursor *cursor;
	uint64_t start, stop;

	if (argc != 2)
		return 2;
	check(sl_recording_open(argv[1], NULL, &recording));
	check(sl_cursor_create(recording, &options, &cursor));
	first_s = now_s();
	sl_cursor_seek(cursor, (struct sl_position)SL_POSITION_END);
	stop = nearest_time(cursor, true);
	first_s = now_s() - first_s;
	sl_cursor_seek(cursor, (struct sl_position){ 0 });
	start = nearest_time(cursor, false);
	for (int i = 0; i < SEEKS; i++) {
		share += share + GOLDEN_RATIO < 1 ? GOLDEN_RATIO : GOLDEN_RATIO - 1;
		seconds[i] = now_s();
		check(sl_cursor_seek_time(cursor,
					  start + (uint64_t)(share * (double)(stop - start))));
		nearest_time(cursor, i % 2);
		seconds[i] = now_s() - seconds[i];
	}
	qsort(seconds, SEEKS, sizeof(*seconds), compare_seconds);
	printf("%f %f %f\n", first_s, seconds[SEEKS / 2], seconds[SEEKS - 1]);
	sl_cursor_destroy(cursor);
	sl_recording_close(recording);
	return 0;
}
