/*
 * A listing: the events that a cursor gives, for a caller that turns a great many of them into
 * output. They are decoded and handed over on all cores, in parts, and the parts are then written
 * in order. sightline.h has the rules for ownership, threads and growth.
 */
#ifndef SIGHTLINE_LISTING_H
#define SIGHTLINE_LISTING_H

#include "sightline.h"

#ifdef __cplusplus
extern "C" {
#endif

#define SL_LISTING_THREADS 16
#define SL_LISTING_SLOTS 64

/* An event in short; sl_listing_event() gives it in full. This struct never grows. */
struct sl_listing_row {
	/* The event's two addresses, if it has them, and its time. */
	uint64_t from, to, time;
	/* UINT32_MAX stands for that many or more. */
	uint32_t cycles;
	/*
	 * Dense from 0, so that a caller can keep what it has worked out under them. Each stands
	 * for a context; for a type, flags, a name and the location of @from; for the location of
	 * @to.
	 */
	uint32_t context, origin, target;
};

struct sl_listing_part {
	/* Never empty. */
	const struct sl_listing_row *rows;
	size_t row_count;
	/* How many rows come before it. */
	uint64_t first_row;
	/* Below SL_LISTING_THREADS. No two parts are formatted at once with the same. */
	unsigned thread;
	/* Below SL_LISTING_SLOTS. No other part has it until this one has been written. */
	unsigned slot;
	/* The rows' numbers are below these. */
	uint32_t context_count, origin_count, target_count;
};

enum sl_listing_detail {
	SL_DETAIL_LINES = 1 << 0,
	/* The lines, with their text. */
	SL_DETAIL_SOURCE = 1 << 1,
	/* A range that runs from one mapping or piece of code into another is then listed in parts.
	 */
	SL_DETAIL_INSTRUCTIONS = 1 << 2,
};

struct sl_listing_options {
	size_t size;
	/* As in struct sl_cursor_options. */
	bool branches;
	const struct sl_filter *filter;
	const char *time;
	/* As in struct sl_report_options. A branch passes if either of its ends does. */
	const char *contexts;
	/* Only the last so many events; the latest first; only the first so many of all that. */
	const uint64_t *last;
	bool reverse;
	const uint64_t *top;
	/* What sl_listing_code() is to give: a mask of enum sl_listing_detail. */
	uint32_t details;
	/* Required. It runs on any thread, side by side. An error that it gives ends the listing.
	 */
	struct sl_error *(*format)(void *context, const struct sl_listing_part *part);
	/*
	 * Required. It runs for each formatted part, in order and one at a time: the first time on
	 * the caller's thread, and later on any. Returns false to stop.
	 */
	bool (*write)(void *context, unsigned slot);
	void *context;
};

struct sl_listing {
	/* As from sl_cursor_account(); NULL if @write stopped the listing. */
	const struct sl_ledger *ledger;
};

SL_API struct sl_error *sl_listing_create(struct sl_recording *recording,
					  const struct sl_listing_options *options,
					  struct sl_listing **ret);
SL_API void sl_listing_destroy(struct sl_listing *listing);

/* What stood at an address. What is unknown, or was not asked for, is NULL or 0. */
struct sl_listed_code {
	uint64_t address;
	const char *file;
	uint32_t line;
	/* The text of that line. */
	const char *source;
	/* For an instruction. */
	const uint8_t *bytes;
	size_t size_bytes;
	const char *text;
};

struct sl_listing_code {
	const struct sl_listed_code *from, *to;
	/* Those of a range; among branches, the one at @from. There are none if they are unknown.
	 */
	const struct sl_listed_code *const *instructions;
	size_t instruction_count;
};

/*
 * These two are for @format, about a row of its part. What each gives lasts until its next call for
 * that thread. The first is quick; what the second gives is worth keeping.
 */
SL_API const struct sl_event *sl_listing_event(const struct sl_listing_part *part,
					       const struct sl_listing_row *row);
SL_API struct sl_error *sl_listing_code(const struct sl_listing_part *part,
					const struct sl_listing_row *row,
					const struct sl_listing_code **ret);

#ifdef __cplusplus
}
#endif

#endif
