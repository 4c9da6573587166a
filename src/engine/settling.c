#include "engine/settling.h"

static bool has_taken_branch(const struct tape *tape, size_t start, size_t end)
{
	const struct graph *graph = tape->graph;

	for (size_t step = start; step < end; step++) {
		struct path path = graph->paths.items[tape->steps.items[step].path];

		for (uint32_t i = 0; i < path.edge_count; i++) {
			uint32_t edge = graph->edges.items[path.first_edge + i];
			unsigned kind = graph->blocks.items[EDGE_BLOCK(edge)].last.kind;

			if (EDGE_TAKEN(edge) && (kind == INSN_DIRECT || kind == INSN_INDIRECT))
				return true;
		}
	}
	return false;
}

static bool ends_stage(enum settling_stage stage, const struct mark *mark)
{
	switch (stage) {
	case AWAITS_BRANCH:
		/* A reader may know which version of the code ran, where a probe does not. */
		return (mark->kind == MARK_GAP || mark->kind == MARK_SKIPPED) &&
		       mark->reason != GAP_AMBIGUOUS;
	case AWAITS_TIMESTAMP:
	case AWAITS_TIME:
		return mark->kind == MARK_TIMESTAMP;
	case AWAITS_SYNC:
	case AWAITS_SECOND_SYNC:
		return mark->kind == MARK_SYNC;
	default:
		return false;
	}
}

static void end_stage(struct settling *settling, const struct trace_source *source)
{
	settling->stage++;
	if ((settling->stage == AWAITS_TIMESTAMP || settling->stage == AWAITS_TIME) &&
	    !source_has_timestamps(source))
		settling->stage++;
}

void settling_take(struct settling *settling, const struct tape *tape, struct tape_slice slice)
{
	if (settling->stage == AWAITS_BRANCH && has_taken_branch(tape, slice.first, slice.end))
		end_stage(settling, tape->source);
	if (!slice.mark || !ends_stage(settling->stage, slice.mark))
		return;
	if (settling->stage == AWAITS_SECOND_SYNC)
		settling->position = slice.mark->position;
	end_stage(settling, tape->source);
}
