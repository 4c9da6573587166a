#include "analysis/diff/pairing.h"

#include "symbols/forms.h"

/* Equal names are equal pointers. */
struct paired_name {
	const char *distinct, *plain, *shown;
	enum side side;
};

static const char *stem_of(const struct pairing *pairing, const char *symbol)
{
	return names_intern(pairing->names, symbol, symbol_stem_length(symbol));
}

bool pairing_add(struct pairing *pairing, enum side side, const char *symbol)
{
	const char *distinct = stem_of(pairing, symbol);

	if (!distinct || map_get(&pairing->index, (uintptr_t)distinct, side) != MAP_NONE)
		return distinct;
	const char *plain = stem_of(pairing, debug_plain_name(pairing->debugs[side], symbol));

	return plain &&
	       vec_push(&pairing->list, (struct paired_name){ distinct, plain, distinct, side }) &&
	       map_put(&pairing->index, (uintptr_t)distinct, side, 0);
}

static int compare_plain_names(const void *left, const void *right)
{
	return COMPARE((uintptr_t)((const struct paired_name *)left)->plain,
		       (uintptr_t)((const struct paired_name *)right)->plain);
}

static bool side_has(const struct pairing *pairing, enum side side, const char *distinct)
{
	return map_get(&pairing->index, (uintptr_t)distinct, side) != MAP_NONE;
}

/* A bare name takes that of the other side's only function which it can be. */
static void find_partner(const struct pairing *pairing, struct paired_name *bare,
			 const struct paired_name *first, const struct paired_name *end)
{
	enum likeness least =
		side_has(pairing, !bare->side, bare->plain) ? LIKENESS_SURE : LIKENESS_POSSIBLE;
	const char *partner = NULL;

	for (; first < end; first++) {
		if (side_has(pairing, bare->side, first->distinct) ||
		    debug_liken(pairing->debugs[bare->side], bare->plain, first->distinct) < least)
			continue;
		if (partner)
			return;
		partner = first->distinct;
	}
	bare->shown = partner ? partner : bare->shown;
}

static void settle_namesakes(const struct pairing *pairing, struct paired_name *first,
			     const struct paired_name *end, bool shortens)
{
	for (struct paired_name *name = first; name < end; name++)
		if (name->distinct == name->plain)
			find_partner(pairing, name, first, end);
	for (const struct paired_name *name = first; name < end; name++)
		shortens &= name->shown == first->shown;
	for (; shortens && first < end; first++)
		first->shown = first->plain;
}

bool pairing_settle(struct pairing *pairing, bool shortens)
{
	struct paired_name *list = pairing->list.items;

	vec_sort(&pairing->list, compare_plain_names);
	for (size_t first = 0, end; first < pairing->list.count; first = end) {
		for (end = first;
		     end < pairing->list.count && list[end].plain == list[first].plain;)
			end++;
		settle_namesakes(pairing, list + first, list + end, shortens);
	}
	for (uint32_t i = 0; i < pairing->list.count; i++)
		if (!map_put(&pairing->index, (uintptr_t)list[i].distinct, list[i].side, i))
			return false;
	return true;
}

const char *pairing_name(const struct pairing *pairing, enum side side, const char *symbol)
{
	const char *distinct = stem_of(pairing, symbol);
	uint32_t index = map_get(&pairing->index, (uintptr_t)distinct, side);

	return index == MAP_NONE ? distinct : pairing->list.items[index].shown;
}

void pairing_deinit(struct pairing *pairing)
{
	vec_deinit(&pairing->list);
	map_deinit(&pairing->index);
}
