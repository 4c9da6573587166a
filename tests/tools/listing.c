/*
 * Fails unless a listing has the events and the ledger that a cursor has, on each number of
 * threads. Prints, as JSON, how much work the last one took.
 *
 * usage: listing [-r] [-k] [-T SPANS] [-S SYMBOLS] [-c CACHE_BYTES] PATH THREADS...
 *   -r  ranges, not branches
 *   -k  with SL_OPEN_MAY_SKIP
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "api/recording.h"
#include "sightline_listing.h"

typedef VEC(uint64_t) hash_list;

struct comparison {
	hash_list wanted, slots[SL_LISTING_SLOTS];
	uint64_t first_rows[SL_LISTING_SLOTS];
	uint64_t ledger, rows;
};

static void check(struct sl_error *error)
{
	if (error)
		errx(1, "%s", sl_error_message(error));
}

/* Names are compared as text: each question has a recording of its own. */
static uint64_t hash_point(struct sl_point point)
{
	const struct sl_location *location = point.location;

	return hash_pair(
		point.address,
		location ? hash_pair(hash_text(location->symbol), location->symbol_offset) : 0);
}

static void add_event(hash_list *list, const struct sl_event *event)
{
	const struct sl_context *context = event->context;
	uint64_t words[] = { event->type,
			     event->flags,
			     (uint64_t)context->cpu << 32 | (uint32_t)context->tid,
			     (uint64_t)context->trace_id << 32 | context->context_id,
			     context->exception_level << 1 | context->traced,
			     hash_point(event->from),
			     hash_point(event->to),
			     event->end,
			     event->value,
			     hash_text(event->name),
			     event->time,
			     event->cycles };

	if (!vec_push(list, hash_bytes(words, sizeof(words))))
		errx(1, "out of memory");
}

static uint64_t hash_ledger(const struct sl_ledger *ledger)
{
	uint64_t hash = hash_pair(hash_pair(ledger->instructions, ledger->exceptions),
				  hash_pair(ledger->cycles, ledger->unattributed_cycles));

	for (size_t i = 0; i < ledger->gap_count; i++) {
		const struct sl_gap *gap = ledger->gaps[i];
		uint64_t words[] = { hash,
				     hash_text(gap->message),
				     gap->count,
				     gap->size_bytes,
				     gap->branches,
				     gap->instructions,
				     (uint64_t)(gap->share * 1e12) };

		hash = hash_bytes(words, sizeof(words));
	}
	return hash;
}

static void read_cursor(struct sl_recording *recording, const struct sl_listing_options *options,
			struct comparison *ret)
{
	const struct sl_batch *batch;
	struct sl_cursor *cursor;

	check(sl_cursor_create(recording,
			       &(struct sl_cursor_options){ sizeof(struct sl_cursor_options),
							    options->branches, options->filter,
							    options->time },
			       &cursor));
	while (check(sl_cursor_next(cursor, &batch)), batch)
		for (size_t i = 0; i < batch->event_count; i++)
			add_event(&ret->wanted, batch->events[i]);
	ret->ledger = hash_ledger(sl_cursor_ledger(cursor));
	sl_cursor_destroy(cursor);
}

static struct sl_error *format_part(void *context, const struct sl_listing_part *part)
{
	struct comparison *comparison = context;

	comparison->first_rows[part->slot] = part->first_row;
	for (size_t i = 0; i < part->row_count; i++)
		add_event(&comparison->slots[part->slot], sl_listing_event(part, &part->rows[i]));
	return NULL;
}

static bool write_part(void *context, unsigned slot)
{
	struct comparison *comparison = context;

	if (comparison->first_rows[slot] != comparison->rows || !comparison->slots[slot].count)
		errx(1, "the part at row %" PRIu64 " is empty or out of order", comparison->rows);
	vec_for_each(hash, &comparison->slots[slot]) {
		if (comparison->rows == comparison->wanted.count ||
		    *hash != comparison->wanted.items[comparison->rows])
			errx(1, "row %" PRIu64 " differs", comparison->rows);
		comparison->rows++;
	}
	comparison->slots[slot].count = 0;
	return true;
}

static void compare_listing(struct sl_recording *recording,
			    const struct sl_listing_options *options)
{
	struct comparison *comparison = options->context;
	struct sl_listing *listing;

	comparison->rows = 0;
	check(sl_listing_create(recording, options, &listing));
	if (comparison->rows != comparison->wanted.count)
		errx(1, "%" PRIu64 " rows of %zu", comparison->rows, comparison->wanted.count);
	if (hash_ledger(listing->ledger) != comparison->ledger)
		errx(1, "the ledger differs");
	sl_listing_destroy(listing);
}

int main(int argc, char **argv)
{
	static struct comparison comparison;
	struct sl_recording_options opening = { .size = sizeof(opening), .threads = 1 };
	struct sl_listing_options options = { .size = sizeof(options),
					      .branches = true,
					      .format = format_part,
					      .write = write_part,
					      .context = &comparison };
	struct sl_recording *recording;
	struct sl_filter *filter;
	size_t cache_bytes = 0;

	check(sl_filter_create(&filter));
	for (int flag; (flag = getopt(argc, argv, "c:krS:T:")) != -1;) {
		if (flag == 'c')
			cache_bytes = strtoul(optarg, NULL, 10);
		else if (flag == 'k')
			opening.flags = SL_OPEN_MAY_SKIP;
		else if (flag == 'r')
			options.branches = false;
		else if (flag == 'S')
			check(sl_filter_add(filter, SL_KEY_SYMBOL, optarg));
		else if (flag == 'T')
			options.time = optarg;
		else
			return 2;
	}
	options.filter = filter;
	check(sl_recording_open(argv[optind], &opening, &recording));
	read_cursor(recording, &options, &comparison);
	for (int i = optind + 1; i < argc; i++) {
		sl_recording_close(recording);
		opening.threads = (unsigned)strtoul(argv[i], NULL, 10);
		check(sl_recording_open(argv[optind], &opening, &recording));
		recording->run.cache_bytes = cache_bytes;
		compare_listing(recording, &options);
	}
	printf("{\"rows\":%" PRIu64, comparison.rows);
#define PRINT(name) printf(",\"" #name "\":%" PRIu64, recording->work.name);
	WORK_COUNTERS(PRINT)
#undef PRINT
	puts("}");
	sl_recording_close(recording);
	sl_filter_destroy(filter);
	vec_deinit(&comparison.wanted);
	for (size_t i = 0; i < SL_LISTING_SLOTS; i++)
		vec_deinit(&comparison.slots[i]);
	return 0;
}
