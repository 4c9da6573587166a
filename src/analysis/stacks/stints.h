/*
 * Puts pieces in order, and runs them on the stacks.
 *
 * A thread that moves between CPUs leaves its trace in several sources. What it runs on one between
 * two switches is a stint. Stints of one thread cannot overlap, so it is enough to take whole
 * stints, in the order of any timestamp that each holds. Without timestamps, streams are taken as
 * they come. The order does not depend on where pieces end, nor on when they are added.
 */
#ifndef ANALYSIS_STACKS_STINTS_H
#define ANALYSIS_STACKS_STINTS_H

#include "analysis/stacks/graft.h"
#include "analysis/stacks/piece_maker.h"
#include "engine/merge.h"

struct stints {
	const struct piece_options *options;
	enum trace_clock clock;
	struct grafter grafter;
	/* By source. */
	struct piece_queue *queues;
	struct merge merge;
	uint64_t stream_count;
	/* By fragment: when it or any later one was opened, which no stint there should precede. */
	uint64_t *earliest_dates;
	uint64_t latest_date;
	/* Of the pieces that have been added; and of those that wait. */
	struct ledger ledger;
	size_t waiting_bytes;
	/* After either, nothing more is run: see graft_next(); a stint came before its fragment. */
	bool is_too_deep, is_out_of_order;
};

/* @durations may be NULL. NULL when memory runs out. */
struct stints *stints_create(const struct piece_options *options, struct stacks *stacks,
			     struct durations *durations);
void stints_destroy(struct stints *stints);

/* Takes over a list. Each source's pieces come in their order. False when memory runs out. */
bool stints_add(struct stints *stints, struct piece *pieces);
/*
 * Runs all that it can, knowing that no more will come of the fragments before @fragment. Unless
 * that is 0, it counts on later stints being no earlier than their fragments.
 * @wanted_ret is the source whose next piece it waits for, or NULL.
 */
struct sl_error *stints_run(struct stints *stints, size_t fragment,
			    const struct trace_source **wanted_ret);
/* No more will come of the source. */
void stints_end_source(struct stints *stints, const struct trace_source *source);

#endif
