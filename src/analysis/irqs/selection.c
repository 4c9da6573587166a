#include "analysis/irqs/selection.h"

#include "analysis/irqs/masking.h"

struct selector {
	struct state_selection *selection;
	bool irqs_off;
	unsigned contexts;
};

static bool begin(void *context)
{
	vec_for_each(source, &((struct selector *)context)->selection->sources)
		source->ranges.count = 0;
	return true;
}

static bool take_run(void *context, const struct sub_block_run *run)
{
	const struct selector *selector = context;
	struct source_selection *source = &selector->selection->sources.items[run->position.source];
	uint64_t start = run->position.instruction;

	source->instructions = start + run->sub_block->block.instructions;
	if ((selector->irqs_off && run->state != IRQS_OFF) ||
	    !(selector->contexts >> run->context & 1))
		return true;
	if (!source->ranges.count || vec_last(&source->ranges)->end != start ||
	    (selector->irqs_off && start == source->state_start))
		return vec_push(&source->ranges,
				(struct selected_range){ start, source->instructions });
	vec_last(&source->ranges)->end = source->instructions;
	return true;
}

static bool take_change(void *context, size_t index, const struct irq_change *change)
{
	const struct selector *selector = context;
	struct source_selection *source = &selector->selection->sources.items[index];

	while (selector->irqs_off && change->cause == CAUSE_REFUTED && source->ranges.count &&
	       vec_last(&source->ranges)->start >= source->state_start)
		source->ranges.count--;
	source->state_start = source->instructions;
	return true;
}

struct sl_error *state_selection_find(const struct run_options *run, struct debug *debug,
				      bool irqs_off, const char *contexts,
				      struct state_selection *ret)
{
	struct selector selector = { .selection = ret, .irqs_off = irqs_off };
	struct sub_blocks sub_blocks = { .debug = debug };
	struct masking_options options = { .run = run,
					   .spans = &(struct spans){ .count = 0 },
					   .sub_blocks = &sub_blocks,
					   .wants_everything = !irqs_off,
					   .visitor = { begin, take_run, take_change, &selector,
							NULL } };
	struct sl_error *error = contexts_parse(contexts, &selector.contexts);
	struct ledger ledger = { 0 };

	*ret = (struct state_selection){ 0 };
	if (!error)
		error = vec_extend(&ret->sources, run->recording->sources.count) ?
				masking_follow(&options, &ledger) :
				error_no_memory();
	vec_for_each(source, &ret->sources)
		source->instructions = 0;
	ledger_deinit(&ledger);
	sub_blocks_deinit(&sub_blocks);
	return error;
}

void state_selection_deinit(struct state_selection *selection)
{
	vec_for_each(source, &selection->sources)
		vec_deinit(&source->ranges);
	vec_deinit(&selection->sources);
}

uint32_t state_selection_take(struct source_selection *source, uint32_t instructions,
			      bool *first_ret)
{
	uint64_t start = source->instructions, end = start + instructions, count = 0;

	*first_ret = false;
	source->instructions = end;
	for (; source->next_range < source->ranges.count; source->next_range++) {
		struct selected_range range = source->ranges.items[source->next_range];

		if (range.start >= end)
			break;
		*first_ret |= range.start <= start;
		count += MIN(range.end, end) - MAX(range.start, start);
		if (range.end > end)
			break;
	}
	return (uint32_t)count;
}
