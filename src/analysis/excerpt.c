#include "analysis/excerpt.h"

void excerpt_deinit(struct excerpt *excerpt)
{
	ledger_deinit(&excerpt->ledger);
	vec_deinit(&excerpt->lacks_cycles);
	*excerpt = (struct excerpt){ 0 };
}

bool excerpt_add(struct excerpt *excerpt, const struct recording *recording,
		 const struct timed_batch *batch, size_t start, size_t end)
{
	struct ledger *ledger = &excerpt->ledger;
	bool *lacks_cycles;

	if (!vec_extend(&excerpt->lacks_cycles, recording->sources.count))
		return false;
	lacks_cycles = &excerpt->lacks_cycles.items[batch->source - recording->sources.items];
	for (size_t i = start; i < end; i++) {
		const struct timed_block *timed = &batch->timed_blocks[i];
		const struct mark *mark = timed_batch_mark(batch, timed);

		if (!mark) {
			ledger->instructions += timed_batch_block(batch, timed)->instructions;
			ledger->branches++;
			*lacks_cycles = !timed->fine_cycles;
			continue;
		}
		if (mark->kind == MARK_CYCLES) {
			ledger->unattributed_cycles += *lacks_cycles ? mark->cycles.count : 0;
			*lacks_cycles = true;
		}
		if (!ledger_add_mark(ledger, batch->fragment, mark))
			return false;
	}
	return true;
}

bool ledger_add_unread(struct ledger *ledger, uint64_t read_bytes)
{
	return vec_push(&ledger->gaps,
			(struct ledger_gap){ .reason = GAP_NOT_READ,
					     .count = 1,
					     .size_bytes = ledger->trace_bytes -
							   MIN(read_bytes, ledger->trace_bytes) });
}

bool ledger_narrow(struct ledger *ledger, const struct ledger *within, uint64_t read_bytes)
{
	ledger->instructions = within->instructions;
	ledger->exceptions = within->exceptions;
	ledger->cycles = within->cycles;
	ledger->unattributed_cycles = within->unattributed_cycles;
	return ledger_add_unread(ledger, read_bytes);
}
