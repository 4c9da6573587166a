/*
 * The fast path of a listing of branches. The taken branches within a path are worked out once, and
 * a step is a copy of those, after a row for the branch that led to it. No block is looked at, and
 * a time is worked out only for a row.
 */
#ifndef ANALYSIS_LISTING_PATH_ROWS_H
#define ANALYSIS_LISTING_PATH_ROWS_H

#include "base/error.h"
#include "base/vec.h"

struct chunk;
struct row_input;
struct row_reader;

/* Addresses, here and below, lack the bias of a step's mapped section. */
struct path_branch {
	uint64_t from, to;
	uint32_t origin, target;
	/* Of the path, before the target. */
	uint32_t instructions, blocks;
};

struct listed_path {
	/* Of its first instruction, of its last, and after that. */
	uint64_t start, last, end;
	/* For a row that leads to it, and for one that leaves it. */
	uint32_t target, origin;
	uint32_t first_branch, instructions;
	/* An EDGE() into the block table. */
	uint32_t last_edge;
	uint8_t branch_count, blocks;
	bool ends_taken;
	/* An enum path_kind. */
	uint8_t kind;
};

/* All zeros is empty. */
struct path_rows {
	/* Beside the graph's. */
	VEC(struct listed_path) paths;
	VEC(struct path_branch) branches;
	/* Beside the block table: the origin of its taken branch, plus 1; or 0. */
	VEC(uint32_t) origins;
};

void path_rows_deinit(struct path_rows *rows);
/* Due when the graph is emptied. */
void path_rows_forget(struct path_rows *rows);

/*
 * Adds rows for as long as the input is ready, the chunk has room, and one plain range follows on
 * from another. That may be not at all.
 */
struct sl_error *path_rows_add(struct row_reader *reader, struct row_input *input,
			       struct chunk *chunk);

#endif
