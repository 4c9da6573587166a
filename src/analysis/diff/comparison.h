/* Lining up the counts of two recordings, which may be of different builds. */
#ifndef ANALYSIS_DIFF_COMPARISON_H
#define ANALYSIS_DIFF_COMPARISON_H

#include "analysis/diff/pairing.h"
#include "sightline_diff.h"

#define COMPARED_KEYS (SL_DIFF_STACK + 1)
#define COMPARED_COUNTS (SL_DIFF_SAMPLES + 1)

struct compared_row {
	/* As in struct sl_diff_row. */
	const char *keys[COMPARED_KEYS];
	uint64_t counts[SIDES][COMPARED_COUNTS];
	enum side side;
	/* What must be equal of two dsos: part of a key, or NULL. */
	const char *dso_name;
	/* Calls of a part that the compiler split off, which count only if the rest had none. */
	uint64_t part_calls[SIDES];
};

/* Set the first two, and zero the rest. */
struct comparison {
	bool has_key[COMPARED_KEYS];
	const struct sl_filter *filter;

	bool has_count[COMPARED_COUNTS];
	/* The count that orders the rows: the largest change comes first. */
	enum sl_diff_count measure;
	VEC(struct compared_row) rows;
	struct compared_row total;
	struct sl_report *reports[SIDES];
	struct names names;
	/* These last only while it is made. */
	struct sl_stacks *stacks[SIDES];
	struct pairing pairing;
};

struct sl_error *comparison_make(struct comparison *comparison,
				 struct sl_recording *const recordings[static SIDES]);
void comparison_deinit(struct comparison *comparison);

#endif
