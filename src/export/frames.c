#include "export/frames.h"

#include "analysis/stacks/stack_report.h"
#include "api/results.h"
#include "symbols/forms.h"

static bool keep_text(struct arena *arena, const char **text)
{
	return !*text || (*text = arena_copy(arena, *text, strlen(*text)));
}

struct sl_error *export_copy_ledger(struct arena *arena, const struct sl_ledger *ledger,
				    const struct sl_ledger **ret)
{
	struct sl_ledger *copy = arena_copy(arena, ledger, sizeof(*ledger));
	struct sl_gap *gaps = arena_alloc(arena, (ledger->gap_count + 1) * sizeof(*gaps));

	if (!copy || !gaps)
		return error_no_memory();
	for (size_t i = 0; i < ledger->gap_count; i++) {
		struct sl_gap *gap = &gaps[i];

		*gap = *ledger->gaps[i];
		if (gap->address_count)
			gap->addresses = arena_copy(arena, gap->addresses,
						    gap->address_count * sizeof(uint64_t));
		if ((gap->address_count && !gap->addresses) || !keep_text(arena, &gap->message) ||
		    !keep_text(arena, &gap->dso))
			return error_no_memory();
	}
	copy->gaps = result_list(arena, gaps, ledger->gap_count, sizeof(*gaps));
	*ret = copy;
	return copy->gaps ? NULL : error_no_memory();
}

struct sl_error *export_keep_ledger(struct export_job *job, const struct sl_ledger *ledger)
{
	return export_copy_ledger(job->arena, ledger, &job->result->ledger);
}

/* A profile has no callers, so each function is a stack by itself. */
static bool stack_rows(struct arena *arena, const struct sl_report *report, struct sl_stacks *ret)
{
	size_t count = report->row_count;
	struct sl_costs *costs = arena_alloc(arena, (count + 1) * sizeof(*costs));
	struct sl_stack_function *functions = arena_alloc(arena, (count + 1) * sizeof(*functions));
	struct sl_frame *frames = arena_alloc(arena, (count + 1) * sizeof(*frames));

	if (!costs || !functions || !frames)
		return false;
	for (size_t i = 0; i < count; i++) {
		const struct sl_row *row = report->rows[i];

		costs[i] = (struct sl_costs){ .instructions = row->instructions,
					      .cycles = row->cycles };
		functions[i] = (struct sl_stack_function){ .index = (uint32_t)i,
							   .dso = row->dso,
							   .symbol = row->symbol,
							   .costs = &costs[i] };
		frames[i] = (struct sl_frame){ .function = &functions[i], .costs = &costs[i] };
		if (!keep_text(arena, &functions[i].dso) || !keep_text(arena, &functions[i].symbol))
			return false;
	}
	ret->functions = result_list(arena, functions, count, sizeof(*functions));
	ret->frames = result_list(arena, frames, count, sizeof(*frames));
	ret->function_count = ret->frame_count = count;
	return ret->functions && ret->frames;
}

static struct sl_error *flat_report(const struct export_job *job, struct sl_report **ret)
{
	static const enum sl_key keys[] = { SL_KEY_DSO, SL_KEY_SYMBOL };
	struct sl_report_options options = { .size = sizeof(options),
					     .keys = keys,
					     .key_count = ARRAY_SIZE(keys),
					     .filter = job->options->filter,
					     .time = job->options->time };

	return sl_report_create(job->recording, &options, ret);
}

static struct sl_error *stacks_of_profile(struct export_job *job, struct sl_stacks *ret)
{
	struct sl_report *report;
	struct sl_error *error = flat_report(job, &report);

	if (error)
		return error;
	error = stack_rows(job->arena, report, ret) ? export_keep_ledger(job, report->ledger) :
						      error_no_memory();
	sl_report_destroy(report);
	ret->ledger = job->result->ledger;
	return error ? error : export_note(job, "a profile has no callers, so no stack has any");
}

struct sl_error *export_stacks(struct export_job *job, struct sl_stacks *ret)
{
	static const enum sl_key keys[] = { SL_KEY_COMM };
	struct sl_stacks_options options = { .keys = keys,
					     .key_count = ARRAY_SIZE(keys),
					     .filter = job->options->filter,
					     .time = job->options->time,
					     .inlined = job->options->inlined };
	struct sl_error *error;

	*ret = (struct sl_stacks){ 0 };
	if (job->run->stored)
		return stacks_of_profile(job, ret);
	error = stack_report(job->arena, job->run, job->debug, &options, ret);
	job->result->ledger = ret->ledger;
	return error;
}

const char *frame_label(struct arena *arena, const char *dso, const char *symbol)
{
	const char *name = dso ? basename(dso) : "unknown";

	if (symbol_is_address(symbol))
		return arena_format(arena, "[%s+%s]", name, symbol);
	if (symbol)
		return symbol;
	return *name == '[' ? name : arena_format(arena, "[%s]", name);
}
