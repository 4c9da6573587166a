#include "export/frames.h"

#include <inttypes.h>

#include "analysis/results.h"
#include "analysis/stack_report.h"

static bool keep_text(struct arena *arena, const char **text)
{
	return !*text || (*text = arena_copy(arena, *text, strlen(*text)));
}

struct sl_error *export_keep_ledger(struct export_job *job, const struct sl_ledger *ledger)
{
	struct arena *arena = job->arena;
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
	job->result->ledger = copy;
	return copy->gaps ? NULL : error_no_memory();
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
	error = stack_report(job->arena, job->run, job->debug, &options, ret);
	job->result->ledger = ret->ledger;
	if (!error && ret->lost_stacks)
		error = export_note(job, "stacks that start again from [gap]: %" PRIu64,
				    ret->lost_stacks);
	if (!error && ret->guessed_unwinds)
		error = export_note(job, "jumps whose frame is a guess: %" PRIu64,
				    ret->guessed_unwinds);
	return error;
}

const char *frame_label(struct arena *arena, const char *dso, const char *symbol)
{
	const char *name = dso ? basename(dso) : "unknown";

	if (symbol)
		return symbol;
	return *name == '[' ? name : arena_format(arena, "[%s]", name);
}
