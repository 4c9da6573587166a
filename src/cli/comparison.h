/* Lining up the counts of two recordings, which may be of different builds. */
#ifndef CLI_COMPARISON_H
#define CLI_COMPARISON_H

#include "job.h"

enum side {
	BEFORE,
	AFTER,
	SIDES,
};

/* Process and thread ids, CPUs and addresses do not carry over from one run to another. */
enum compared_key {
	COMPARED_COMM,
	COMPARED_DSO,
	COMPARED_SYMBOL,
	COMPARED_SRCLINE,
	COMPARED_STACK,
	COMPARED_KEYS,
};

enum compared_count {
	COUNT_INSTRUCTIONS,
	COUNT_CYCLES,
	COUNT_CALLS,
	COUNT_TAKEN_BRANCHES,
	COUNT_SAMPLES,
	COMPARED_COUNTS,
};

struct compared_row {
	/* NULL if unknown or not asked for. Where the two differ, they are as they are after. */
	char *keys[COMPARED_KEYS];
	uint64_t counts[COMPARED_COUNTS][SIDES];
	enum side side;
	/* What must be equal of two dsos: part of a key, or NULL. */
	const char *dso_name;
	/* Calls of a part that the compiler split off, which count only if the rest had none. */
	uint64_t part_calls[SIDES];
};

/* Set @has_key, and zero the rest. */
struct comparison {
	bool has_key[COMPARED_KEYS], has_count[COMPARED_COUNTS];
	/* The count that orders the rows: the largest change comes first. */
	enum compared_count measure;
	struct compared_row *rows;
	size_t row_count, row_capacity;
	/* Of all rows. */
	uint64_t totals[COMPARED_COUNTS][SIDES];
	struct sl_report *reports[SIDES];
};

/* Compares the job's two recordings. Unless both have trace or both have samples, it has no rows.
 */
struct sl_error *comparison_make(struct comparison *comparison, const struct job *job);
void comparison_deinit(struct comparison *comparison);

#endif
