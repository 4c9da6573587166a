#include "api/results.h"

#include "engine/gaps.h"

struct ranked_gap {
	struct sl_gap gap;
	enum gap_reason reason;
	size_t order;
};

struct owner {
	struct arena arena;
	max_align_t result[];
};

static struct owner *owner_of(void *result)
{
	return (struct owner *)((char *)result - offsetof(struct owner, result));
}

void *result_create(size_t size_bytes)
{
	struct owner *owner = calloc(1, sizeof(*owner) + size_bytes);

	return owner ? owner->result : NULL;
}

struct arena *result_arena(void *result)
{
	return &owner_of(result)->arena;
}

void result_destroy(void *result)
{
	if (!result)
		return;
	arena_deinit(result_arena(result));
	free(owner_of(result));
}

void *result_list(struct arena *arena, const void *items, size_t count, size_t item_bytes)
{
	const void **list = arena_alloc(arena, (count + 1) * sizeof(void *));

	for (size_t i = 0; list && i < count; i++)
		list[i] = (const char *)items + i * item_bytes;
	return list;
}

static int compare_gaps(const void *left, const void *right)
{
	const struct ranked_gap *a = left, *b = right;

	if (a->reason != b->reason)
		return COMPARE(a->reason, b->reason);
	if (a->gap.branches != b->gap.branches)
		return COMPARE(b->gap.branches, a->gap.branches);
	if (a->gap.count != b->gap.count)
		return COMPARE(b->gap.count, a->gap.count);
	return COMPARE(a->order, b->order);
}

static double fraction(uint64_t part, double whole)
{
	return (double)part < whole ? (double)part / whole : 1;
}

/* Branches are the best measure: they are counted even where the code is missing. */
static double gap_share(const struct ledger *ledger, const struct ledger_gap *gap,
			uint64_t all_branches, double missing_bytes)
{
	/* What reading the file showed to be lost is not among the trace's bytes. */
	double all_bytes =
		(double)ledger->trace_bytes + (gap->message ? (double)gap->size_bytes : 0);

	if (gap->branches)
		return fraction(gap->branches, (double)all_branches);
	if (gap->reason == GAP_NO_TIME)
		return fraction(gap->instructions, (double)ledger->instructions);
	if (gap->instructions)
		return fraction(gap->instructions,
				(double)ledger->instructions + (double)gap->instructions);
	if (gap->reason == GAP_TRACE_MISSING && gap->size_bytes)
		return fraction(gap->size_bytes, (double)ledger->trace_bytes + missing_bytes);
	/* Nothing tells how much of what was cut off a file was trace. */
	if (gap->size_bytes && ledger->trace_bytes && gap->reason != GAP_FILE_TRUNCATED)
		return fraction(gap->size_bytes, all_bytes);
	return 0;
}

static bool describe_gap(struct arena *arena, const struct recording *recording,
			 const struct ledger_gap *gap, struct sl_gap *ret)
{
	*ret = (struct sl_gap){
		.reason = gap_reason_name(gap->reason),
		.message = gap_message(arena, recording, gap),
		.dso = gap->code ? code_name(gap->code) : NULL,
		.count = gap->count,
		.size_bytes = gap->size_bytes,
		.branches = gap->branches,
		.instructions = gap->instructions,
		.addresses = arena_copy(arena, gap->addresses, sizeof(gap->addresses)),
		.address_count = gap->address_count,
	};
	return ret->message && ret->addresses;
}

static bool add_gaps(struct arena *arena, const struct recording *recording,
		     const struct ledger *ledger, struct sl_ledger *result)
{
	size_t count = ledger->gaps.count;
	struct ranked_gap *gaps = arena_alloc(arena, (count + 1) * sizeof(*gaps));
	uint64_t all_branches = ledger->branches;
	double missing_bytes = 0;

	if (!gaps)
		return false;
	vec_for_each(gap, &ledger->gaps) {
		all_branches += gap->branches;
		missing_bytes += gap->reason == GAP_TRACE_MISSING ? (double)gap->size_bytes : 0;
	}
	for (size_t i = 0; i < count; i++) {
		const struct ledger_gap *gap = &ledger->gaps.items[i];

		if (!describe_gap(arena, recording, gap, &gaps[i].gap))
			return false;
		gaps[i].gap.share = gap_share(ledger, gap, all_branches, missing_bytes);
		gaps[i].reason = gap->reason;
		gaps[i].order = i;
	}
	qsort(gaps, count, sizeof(*gaps), compare_gaps);
	result->gaps = result_list(arena, gaps, count, sizeof(*gaps));
	result->gap_count = count;
	return result->gaps;
}

static bool add_input_gaps(struct arena *arena, const struct recording *recording,
			   struct sl_ledger *result)
{
	struct ledger ledger = { 0 };
	bool ok = true;

	vec_for_each(gap, &recording->gaps)
		ok = ok &&
		     vec_push(&ledger.gaps, (struct ledger_gap){ .reason = gap->reason,
								 .message = gap->message,
								 .count = gap->count,
								 .size_bytes = gap->size_bytes });
	ok = ok && add_gaps(arena, recording, &ledger, result);
	vec_deinit(&ledger.gaps);
	return ok;
}

struct sl_error *result_ledger(struct arena *arena, const struct recording *recording,
			       const struct ledger *ledger, const struct sl_ledger **ret)
{
	struct sl_ledger *result = arena_alloc(arena, sizeof(*result));

	if (!result || vfs_check(recording->vfs, NULL))
		return error_no_memory();
	*ret = result;
	result->emulated = recording->emulated;
	result->sampled = !recording->sources.count && !recording->fragments.count &&
			  recording->kind != RECORDING_PROFILE;
	result->samples = recording->samples;
	if (!ledger)
		return add_input_gaps(arena, recording, result) ? NULL : error_no_memory();

	result->has_cycles = ledger->cycles;
	vec_for_each(source, &recording->sources)
		result->has_cycles |= source_counts_cycles(source);
	result->trace_bytes = ledger->trace_bytes;
	result->instructions = ledger->instructions;
	result->exceptions = ledger->exceptions;
	result->cycles = ledger->cycles;
	result->unattributed_cycles = ledger->unattributed_cycles;
	return add_gaps(arena, recording, ledger, result) ? NULL : error_no_memory();
}

struct sl_error *result_sample_ledger(struct arena *arena, const struct recording *recording,
				      const struct ledger *ledger, uint64_t samples,
				      const struct sl_ledger **ret)
{
	struct sl_ledger *result = arena_alloc(arena, sizeof(*result));

	if (!result || vfs_check(recording->vfs, NULL))
		return error_no_memory();
	*ret = result;
	*result = (struct sl_ledger){ .emulated = recording->emulated,
				      .sampled = true,
				      .samples = samples };
	return add_gaps(arena, recording, ledger, result) ? NULL : error_no_memory();
}
