#include "engine/seam.h"

#define WARM_UP_SYNCS 2
/* The configuration may claim cycle counts that never come. */
#define MAX_SYNCS_WITHOUT_CYCLES 8

bool seam_passes(struct seam *seam, const struct mark *mark, bool counts_cycles)
{
	if (!seam->exists || seam->reached)
		return false;
	if (mark->kind == MARK_SYNC && mark->position >= seam->cut_position) {
		if (++seam->syncs == WARM_UP_SYNCS) {
			seam->sync_position = mark->position;
			seam->digest = mark->value;
			seam->reached = !counts_cycles;
		} else if (seam->syncs == MAX_SYNCS_WITHOUT_CYCLES) {
			seam->reached = seam->missed = true;
		}
	} else if (mark->kind == MARK_CYCLES && seam->syncs >= WARM_UP_SYNCS) {
		seam->reached = true;
	}
	return seam->reached;
}

/* Drops all up to and including the mark at @index, whose slot then gives the context. */
static void drop_front(struct gate *gate, struct tape *tape, size_t index)
{
	uint32_t first_step = tape->marks.items[index].at;

	gate->context.at = first_step;
	tape->marks.items[index] = gate->context;
	tape->marks.count -= index;
	memmove(tape->marks.items, tape->marks.items + index,
		tape->marks.count * sizeof(struct mark));
	vec_for_each(mark, &tape->marks)
		mark->at -= first_step;
	tape->steps.count -= first_step;
	if (tape->steps.count)
		memmove(tape->steps.items, tape->steps.items + first_step,
			tape->steps.count * sizeof(struct step));
}

void gate_trim(struct gate *gate, struct tape *tape)
{
	bool waiting = gate->entry.exists && !gate->entry.reached;
	size_t entry_index = SIZE_MAX;

	if (!waiting && !gate->exit.exists)
		return;
	if (gate->exit.reached)
		tape->steps.count = tape->marks.count = 0;
	for (size_t i = 0; i < tape->marks.count; i++) {
		const struct mark *mark = &tape->marks.items[i];

		if (mark->kind == MARK_CONTEXT && !gate->entry.reached)
			gate->context = *mark;
		if (seam_passes(&gate->entry, mark, gate->counts_cycles))
			entry_index = i;
		if (seam_passes(&gate->exit, mark, gate->counts_cycles)) {
			tape->steps.count = mark->at;
			tape->marks.count = i + 1;
		}
	}
	if (entry_index != SIZE_MAX)
		drop_front(gate, tape, entry_index);
	else if (waiting)
		tape->steps.count = tape->marks.count = 0;
}

static bool meets(const struct seam *exit, uint64_t exit_base, const struct seam *entry,
		  uint64_t entry_base)
{
	if (!exit->reached || !entry->reached)
		return exit->reached == entry->reached;
	return !exit->missed && !entry->missed && exit->digest == entry->digest &&
	       exit_base + exit->sync_position == entry_base + entry->sync_position;
}

/* With no sync between its cuts, a part has nothing of the source. */
static bool is_empty(const struct seam_report *report)
{
	return report->entry.exists && !report->entry.syncs;
}

bool seam_chain_fits(const struct seam_chain *chain, const struct seam_report *report)
{
	return is_empty(report) ||
	       meets(&chain->exit, chain->exit_base, &report->entry, chain->base);
}

void seam_chain_extend(struct seam_chain *chain, const struct seam_report *report)
{
	/* A part whose entry never came leaves the stream with the one before, which has ended it.
	 */
	if (!report->entry.exists || report->entry.reached) {
		chain->exit = report->exit;
		chain->exit_base = chain->base;
		chain->is_begun = true;
	}
	chain->base += report->exit.cut_position;
}

struct seam seam_chain_entry(const struct seam_chain *chain)
{
	return (struct seam){ .exists = true,
			      .cut_position = chain->exit.reached ?
						      chain->exit_base + chain->exit.cut_position :
						      UINT64_MAX };
}
