#include "engine/ledger.h"

void ledger_deinit(struct ledger *ledger)
{
	vec_deinit(&ledger->gaps);
	map_deinit(&ledger->gap_index);
}

static void add_address(struct ledger_gap *gap, uint64_t address)
{
	unsigned at = gap->address_count;

	while (at && gap->addresses[at - 1] > address)
		at--;
	if (at == LEDGER_ADDRESSES || (at && gap->addresses[at - 1] == address))
		return;
	gap->address_count = MIN(gap->address_count + 1, LEDGER_ADDRESSES);
	memmove(gap->addresses + at + 1, gap->addresses + at,
		(gap->address_count - 1 - at) * sizeof(address));
	gap->addresses[at] = address;
}

/* NULL when memory runs out. */
static struct ledger_gap *entry_for(struct ledger *ledger, enum gap_reason reason,
				    struct code *code, const struct fragment *fragment)
{
	uint32_t index = map_get(&ledger->gap_index, reason, (uintptr_t)code);
	struct ledger_gap *entry;

	if (index == MAP_NONE) {
		index = (uint32_t)ledger->gaps.count;
		if (!vec_push(&ledger->gaps,
			      (struct ledger_gap){ .reason = reason, .code = code }) ||
		    !map_put(&ledger->gap_index, reason, (uintptr_t)code, index))
			return NULL;
	}
	entry = &ledger->gaps.items[index];
	if (fragment && (!entry->first_fragment || fragment < entry->first_fragment))
		entry->first_fragment = fragment;
	return entry;
}

bool ledger_add_gap(struct ledger *ledger, const struct ledger_gap *gap)
{
	struct ledger_gap *entry = entry_for(ledger, gap->reason, gap->code, gap->first_fragment);

	if (!entry)
		return false;
	entry->count += gap->count;
	entry->size_bytes += gap->size_bytes;
	entry->branches += gap->branches;
	entry->instructions += gap->instructions;
	for (unsigned i = 0; i < gap->address_count; i++)
		add_address(entry, gap->addresses[i]);
	return true;
}

static bool add_gap_mark(struct ledger *ledger, const struct fragment *fragment,
			 const struct mark *mark)
{
	struct ledger_gap *entry = entry_for(ledger, mark->reason, mark->gap.code, fragment);

	if (!entry)
		return false;
	entry->count += !mark->gap.repeated;
	if (mark->reason == GAP_UNKNOWN_PATH)
		entry->instructions += mark->gap.amount;
	else
		entry->size_bytes += mark->gap.amount;
	if (gap_concerns_code(mark->reason))
		add_address(entry, mark->gap.address);
	return true;
}

bool ledger_add_mark(struct ledger *ledger, const struct fragment *fragment,
		     const struct mark *mark)
{
	struct ledger_gap *entry;

	switch (mark->kind) {
	case MARK_EXCEPTION:
		ledger->exceptions++;
		return true;
	case MARK_CYCLES:
		ledger->cycles += mark->cycles.count;
		return true;
	case MARK_GAP:
		return add_gap_mark(ledger, fragment, mark);
	case MARK_SKIPPED:
		entry = entry_for(ledger, mark->reason, mark->skipped.code, fragment);
		if (entry)
			entry->branches += mark->skipped.count;
		return entry;
	default:
		return true;
	}
}

bool ledger_merge(struct ledger *ledger, const struct ledger *other)
{
	ledger->trace_bytes += other->trace_bytes;
	ledger->instructions += other->instructions;
	ledger->exceptions += other->exceptions;
	ledger->branches += other->branches;
	ledger->cycles += other->cycles;
	ledger->unattributed_cycles += other->unattributed_cycles;
	vec_for_each(gap, &other->gaps) {
		if (!ledger_add_gap(ledger, gap))
			return false;
	}
	return true;
}

static int compare_gaps(const void *left, const void *right)
{
	const struct ledger_gap *a = left, *b = right;

	if (a->reason != b->reason)
		return COMPARE(a->reason, b->reason);
	if (!a->code || !b->code)
		return COMPARE(!b->code, !a->code);
	return COMPARE(code_index(a->code), code_index(b->code));
}

static bool add_loss(struct ledger *ledger, const struct fragment *fragment, enum gap_reason reason)
{
	return !reason ||
	       ledger_add_gap(ledger, &(struct ledger_gap){ .reason = reason,
							    .count = 1,
							    .first_fragment = fragment });
}

static bool add_missing_bytes(struct ledger *ledger, const struct fragment *fragment)
{
	return !fragment->missing_bytes ||
	       ledger_add_gap(ledger,
			      &(struct ledger_gap){ .reason = GAP_TRACE_MISSING,
						    .size_bytes = fragment->missing_bytes });
}

/* Each keeps an entry of its own, as each has its own message. */
static bool add_input_gaps(struct ledger *ledger, const struct input_gap *gaps, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!vec_push(&ledger->gaps,
			      (struct ledger_gap){ .reason = gaps[i].reason,
						   .message = gaps[i].message,
						   .count = gaps[i].count,
						   .size_bytes = gaps[i].size_bytes }))
			return false;
	}
	return true;
}

bool ledger_close(struct ledger *ledger, const struct recording *recording,
		  const struct space *space)
{
	size_t jit_gap_count;
	const struct input_gap *jit_gaps = space_gaps(space, &jit_gap_count);

	vec_for_each(fragment, &recording->fragments) {
		ledger->trace_bytes += fragment->size_bytes;
		if (!add_loss(ledger, fragment, fragment->lost_before) ||
		    !add_loss(ledger, fragment, fragment->lost_after) ||
		    !add_missing_bytes(ledger, fragment))
			return false;
	}
	/* Bytes that belong to no source have no start or end to count. */
	vec_for_each(gap, &ledger->gaps)
		gap->count = MAX(gap->count, 1);
	if (!add_input_gaps(ledger, recording->gaps.items, recording->gaps.count) ||
	    !add_input_gaps(ledger, jit_gaps, jit_gap_count))
		return false;
	vec_sort(&ledger->gaps, compare_gaps);
	map_deinit(&ledger->gap_index);
	return true;
}

bool ledger_copy(const struct ledger *ledger, struct ledger *ret)
{
	*ret = *ledger;
	memset(&ret->gaps, 0, sizeof(ret->gaps));
	vec_for_each(gap, &ledger->gaps) {
		if (!vec_push(&ret->gaps, *gap))
			return false;
	}
	return true;
}
