/*
 * The driver cuts a recording into parts, decodes them on all cores, and gives their tapes to a
 * consumer. What the consumer makes of each part is joined in the order of the recording.
 *
 * A part that starts at a seam is tentative: it is joined only if it carries on exactly where the
 * one before it ended. If it does not, the rest of its fragment is decoded in one piece. So the
 * joined tapes of a source are always those of one decoder, but for a context mark that is
 * repeated at each seam. No cycle window is cut.
 */
#ifndef ENGINE_DRIVER_H
#define ENGINE_DRIVER_H

#include <stdatomic.h>

#include "engine/worker.h"

struct part {
	struct work work;
	bool is_tentative;
	const struct seam_chain *chains;
};

/* While a part is being joined: what to add to the positions of the marks of a source in it. */
static inline uint64_t part_position_base(const struct part *part, size_t source)
{
	return part->is_tentative ? part->chains[source].exit_base : 0;
}

/*
 * A lane is a thread's own state: @lane_bytes of zeros at first. An output is what a lane has made
 * of a part, or of a piece of one. Only @tape is required. An error from any call ends the run.
 */
struct consumer {
	/* A mask of enum tape_economy. */
	unsigned economies;
	bool cuts_fragments;
	/* Parts are cut to about this size at most; 0 for the default. It bounds tentative output.
	 */
	size_t part_bytes;
	size_t lane_bytes;
	/* The driver is to count all joined tapes in the ledger. Not with TAPE_FOR_COUNTING. */
	bool wants_ledger;

	/* These run on any thread, but never two at once for one lane. */
	struct sl_error *(*begin_part)(void *context, void *lane, const struct part *part);
	/* The tapes of a part's sources interleave. None is empty. */
	struct sl_error *(*tape)(void *context, void *lane, const struct tape *tape);
	/* For each source of the part, at its end. If not @ends_stream, a later part goes on. */
	struct sl_error *(*end_source)(void *context, void *lane, const struct trace_source *source,
				       bool ends_stream);
	/* Hands over the output, which may be NULL. */
	struct sl_error *(*end_part)(void *context, void *lane, void **output_ret);
	/*
	 * Asked between tapes, unless the part is tentative or as small as those: the output so far
	 * if it has grown large, or else NULL. The lane then waits for it to be joined, which
	 * bounds memory.
	 */
	void *(*take_output)(void *context, void *lane);
	/* The lane's graph is about to be emptied, so that indexes into it lose their meaning. */
	struct sl_error *(*forget_graph)(void *context, void *lane);
	/* The lane has had its last part. Its graph is still there. */
	struct sl_error *(*end_lane)(void *context, void *lane);
	/* For each output, joined or not. */
	void (*destroy_output)(void *context, void *output);

	/* These run on the caller's thread. */
	struct sl_error *(*join)(void *context, const struct part *part, void *output,
				 bool *stop_ret);
	/*
	 * In place of @join, for a consumer that sums up in its lanes: all tentative parts of the
	 * fragment are void, even those still under way, and it will come again whole.
	 */
	void (*void_fragment)(void *context, uint32_t fragment);
	/* Unless the run has failed: for each lane in turn, then once. All graphs are still there.
	 */
	struct sl_error *(*join_lane)(void *context, void *lane);
	struct sl_error *(*finish)(void *context);
	/* For each lane, in any case. */
	void (*deinit_lane)(void *context, void *lane);
};

struct drive {
	const struct consumer *consumer;
	void *context;
	/*
	 * What to decode, in the order of joining; NULL for every fragment. Offsets are multiples
	 * of FRAME_BYTES, and are seams: a stretch runs from the second sync after its start to the
	 * second after its end. Contested code stays ambiguous unless it starts at 0.
	 */
	const struct work *chosen;
	size_t chosen_count;
	/* Any thread may set it, to stop the run soon. May be NULL. */
	const atomic_bool *cancel;

	/* Set if the run was stopped or cancelled. */
	bool stopped;
	/* The gaps that are on no tape, and see @wants_ledger. Not closed; the caller's to free. */
	struct ledger ledger;
};

struct sl_error *driver_run(const struct run_options *options, struct drive *drive);

#endif
