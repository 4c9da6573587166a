/*
 * Asking the space what stands at an address takes hundreds of nanoseconds, and a
 * kernel or a JIT has thousands of pieces of code and a new view every few
 * microseconds. So answers are kept for as long as they hold.
 *
 * Each address space has a live set: the places found in it so far, in a tree by
 * address. The kernel has a set of its own, which a switch of process leaves
 * alone. When a set meets another view, the changes between the two views' epochs
 * evict the places that they touch, and all others stay.
 *
 * The tree is the truth, and a stamp is its short cut: a place that bears a set's
 * stamp is in that set. Forked processes share places, and take the stamp from
 * each other. A set that is emptied takes a new stamp.
 *
 * A path through several places has a guard in their stead. It is stamped like a
 * place, and loses its stamp when any of them is evicted.
 */
#include "decode/mapped_sections.h"

#include <limits.h>
#include <search.h>

/* How much code shares one hint. */
#define HINT_BYTES 256
/* The key of the kernel's set, which no history has. */
#define KERNEL_SET_KEY UINT64_MAX
/* In the index of places, it keeps guards apart from windows. */
#define GUARD_KEY ((uint64_t)1 << 32)
#define GUARD_MAX_PLACES 16
/* What tsearch() and malloc() take for a range, roughly. */
#define LIVE_RANGE_BYTES 80
/* Emptying a set costs about as much as looking at this many changes for each place in it. */
#define CHANGES_PER_PLACE 4

struct live_range {
	uint64_t first, last;
	uint32_t place;
	/* The code goes on there, so a change next to the range may lengthen its window. */
	bool cut_before, cut_after;
};

static uint32_t fail(struct flow *flow)
{
	flow->failed = true;
	return 0;
}

bool places_init(struct flow *flow)
{
	flow->rules = UINT_MAX;
	flow->stamps = (struct stamps){ 1, 1 };
	flow->last_stamp = 1;
	return vec_extend(&flow->places, 1) && vec_extend(&flow->place_stamps, 1) &&
	       vec_extend(&flow->graph.biases, 1) && vec_extend(&flow->dependents, 1) &&
	       vec_push(&flow->sets, (struct live_set){ .stamp = 1 });
}

void places_deinit(struct flow *flow)
{
	vec_for_each(set, &flow->sets)
		tdestroy(set->tree, free);
	vec_deinit(&flow->sets);
	vec_deinit(&flow->places);
	vec_deinit(&flow->place_stamps);
	vec_deinit(&flow->graph.biases);
	vec_deinit(&flow->dependents);
	vec_deinit(&flow->fleeting);
	map_deinit(&flow->place_index);
	map_deinit(&flow->set_index);
}

size_t places_size_bytes(const struct flow *flow)
{
	/* Stamps count a byte each, so that the flow is emptied long before they run out. */
	return flow->places.count * (sizeof(struct place) + sizeof(uint32_t) + sizeof(uint64_t)) +
	       flow->dependents.count * sizeof(struct dependent) +
	       flow->sets.count * sizeof(struct live_set) + flow->live_count * LIVE_RANGE_BYTES +
	       map_size_bytes(&flow->place_index) + map_size_bytes(&flow->set_index) +
	       flow->last_stamp;
}

/* Ranges that overlap are equal. */
static int compare_ranges(const void *left, const void *right)
{
	const struct live_range *a = left, *b = right;

	return (a->first > b->last) - (a->last < b->first);
}

/* Any one that overlaps these addresses, or NULL. */
static struct live_range *find_range(const struct live_set *set, uint64_t first, uint64_t last)
{
	struct live_range **found = tfind(&(struct live_range){ .first = first, .last = last },
					  &set->tree, compare_ranges);

	return found ? *found : NULL;
}

static void evict(struct flow *flow, struct live_set *set, struct live_range *range)
{
	uint32_t *stamps = flow->place_stamps.items;

	stamps[range->place] = 0;
	for (uint32_t at = flow->places.items[range->place].first_dependent; at;
	     at = flow->dependents.items[at].next)
		stamps[flow->dependents.items[at].guard] = 0;
	tdelete(range, &set->tree, compare_ranges);
	free(range);
	set->count--;
	flow->live_count--;
}

static void evict_overlapping(struct flow *flow, struct live_set *set, uint64_t first,
			      uint64_t last)
{
	for (struct live_range *range; (range = find_range(set, first, last));)
		evict(flow, set, range);
}

static void evict_touching(struct flow *flow, struct live_set *set, struct address_range extent)
{
	struct live_range *range;

	if (extent.start == extent.end)
		return;
	evict_overlapping(flow, set, extent.start, extent.end - 1);
	range = find_range(set, extent.start - 1, extent.start - 1);
	if (range && range->cut_after)
		evict(flow, set, range);
	range = find_range(set, extent.end, extent.end);
	if (range && range->cut_before)
		evict(flow, set, range);
}

static void empty_set(struct flow *flow, struct live_set *set)
{
	tdestroy(set->tree, free);
	flow->live_count -= set->count;
	set->tree = NULL;
	set->count = 0;
	set->stamp = ++flow->last_stamp;
}

/* Evicts for the changes of @history between two epochs, in either order. */
static void pass_epochs(struct flow *flow, struct live_set *set, uint32_t history, uint32_t a,
			uint32_t b)
{
	uint32_t epoch = MIN(a, b), last = MAX(a, b);

	if (set->count && last - epoch > set->count * CHANGES_PER_PLACE)
		empty_set(flow, set);
	while (set->count && epoch < last)
		evict_touching(flow, set, space_change_extent(flow->space, history, ++epoch));
}

static void pass_range(struct flow *flow, struct live_set *set, uint32_t history,
		       struct epochs from, struct epochs to)
{
	pass_epochs(flow, set, history, from.first, to.first);
	pass_epochs(flow, set, history, from.last, to.last);
}

static void pass_view(struct flow *flow, struct live_set *set, bool is_kernel,
		      const struct view *from, const struct view *to)
{
	if (is_kernel || space_kernel_start(flow->space) == KERNEL_NOT_APART)
		pass_range(flow, set, HISTORY_KERNEL, from->kernel, to->kernel);
	if (is_kernel)
		return;
	pass_range(flow, set, to->history, from->user, to->user);
	pass_range(flow, set, HISTORY_JIT(to->history), from->jit, to->jit);
}

/* Brings the set with @key up to the flow's view, and returns its index. */
static uint32_t enter_set(struct flow *flow, uint64_t key, const struct view *whole)
{
	uint32_t index = map_get(&flow->set_index, key, flow->rules);
	struct live_set *set;

	if (index == MAP_NONE) {
		index = (uint32_t)flow->sets.count;
		if (!vec_push(&flow->sets, (struct live_set){ .stamp = ++flow->last_stamp }) ||
		    !map_put(&flow->set_index, key, flow->rules, index))
			return fail(flow);
	}
	set = &flow->sets.items[index];
	pass_view(flow, set, key == KERNEL_SET_KEY, &set->view, &flow->view);
	if (set->view.whole_events.last || flow->view.whole_events.last)
		pass_view(flow, set, key == KERNEL_SET_KEY, &set->whole, whole);
	set->view = flow->view;
	set->whole = *whole;
	return index;
}

static struct live_set *set_for(const struct flow *flow, uint64_t address)
{
	return &flow->sets.items[address >= space_kernel_start(flow->space) ? flow->kernel_set :
									      flow->user_set];
}

void flow_change_view(struct flow *flow, const struct view *view, unsigned rules)
{
	struct view whole = *view;

	flow->view = *view;
	flow->rules = rules;
	if (!flow->use_links)
		return;
	vec_for_each(address, &flow->fleeting)
		evict_overlapping(flow, set_for(flow, *address), *address, *address);
	flow->fleeting.count = 0;
	if (view->whole_events.last)
		whole = space_view(flow->space, view->history, view->whole_events);
	flow->user_set = enter_set(flow, view->history, &whole);
	flow->kernel_set = enter_set(flow, KERNEL_SET_KEY, &whole);
	flow->stamps = (struct stamps){ flow->sets.items[flow->user_set].stamp,
					flow->sets.items[flow->kernel_set].stamp };
}

static uint32_t add_place(struct flow *flow, const struct place *place)
{
	if (!vec_reserve(&flow->graph.biases, 1) || !vec_reserve(&flow->place_stamps, 1) ||
	    !vec_push(&flow->places, *place))
		return fail(flow);
	flow->graph.biases.items[flow->graph.biases.count++] = place->is_home ? 0 : place->bias;
	flow->place_stamps.items[flow->place_stamps.count++] = 0;
	return (uint32_t)flow->places.count - 1;
}

static uint32_t intern_place(struct flow *flow, uint64_t key1, uint64_t key2,
			     const struct place *place)
{
	uint32_t index = map_get(&flow->place_index, key1, key2);

	if (index != MAP_NONE)
		return index;
	index = add_place(flow, place);
	return index && map_put(&flow->place_index, key1, key2, index) ? index : fail(flow);
}

static uint32_t place_of_window(struct flow *flow, struct code *code, struct code_span span,
				uint64_t bias)
{
	struct place place = { .first = span.start + bias,
			       .last = span.end - 1 + bias,
			       .bias = bias,
			       .code = code,
			       .window = flow_intern_window(flow, code, span, bias),
			       .is_home = code_is_at_home(code, bias) };
	uint32_t index;

	if (place.window == MAP_NONE)
		return fail(flow);
	index = intern_place(flow, place.window, bias, &place);
	if (place.is_home)
		flow->windows.items[place.window].home_place = index;
	return index;
}

/* What the space has at an address, and the addresses around it for which that holds. */
struct answer {
	struct location location;
	struct live_range range;
	bool is_fleeting;
};

static struct answer ask_space(struct flow *flow, uint64_t address)
{
	struct placement placement = { 0 };
	enum gap_reason reason = space_find(flow->space, &flow->view, address, &placement);
	struct answer answer = { { .code = placement.code },
				 { .first = address, .last = address },
				 placement.is_fleeting };
	uint64_t offset = address - placement.bias, before, after;
	struct code_span span;

	flow->counts.space_searches++;
	if (!reason && code_is_absent(placement.code))
		answer.range =
			(struct live_range){ .first = placement.start, .last = placement.end - 1 };
	if (!reason)
		reason = code_span_at(placement.code, offset, &span);
	if (!reason && span.end >= CODE_MAX_OFFSET)
		reason = GAP_UNSUPPORTED;
	answer.location.reason = reason;
	if (reason)
		return answer;

	before = MIN(offset - span.start, address - placement.start);
	after = MIN(span.end - offset, placement.end - address);
	answer.range = (struct live_range){ address - before, address + after - 1,
					    .cut_before = offset - before > span.start,
					    .cut_after = offset + after < span.end };
	span = (struct code_span){ span.bytes + (offset - before - span.start), offset - before,
				   offset + after };
	answer.location.place = place_of_window(flow, placement.code, span, placement.bias);
	if (!answer.location.place)
		answer.location.reason = GAP_UNSUPPORTED;
	return answer;
}

static uint32_t add_to_set(struct flow *flow, struct live_set *set, uint64_t address)
{
	struct answer answer = ask_space(flow, address);
	struct live_range *range;

	answer.range.place = answer.location.place;
	if (!answer.range.place)
		answer.range.place =
			add_place(flow, &(struct place){ .first = answer.range.first,
							 .last = answer.range.last,
							 .code = answer.location.code,
							 .reason = answer.location.reason });
	if (!answer.range.place || (answer.is_fleeting && !vec_push(&flow->fleeting, address)))
		return fail(flow);
	evict_overlapping(flow, set, answer.range.first, answer.range.last);
	range = malloc(sizeof(*range));
	if (range)
		*range = answer.range;
	if (!range || !tsearch(range, &set->tree, compare_ranges)) {
		free(range);
		return fail(flow);
	}
	set->count++;
	flow->live_count++;
	return answer.range.place;
}

static bool place_holds(const struct flow *flow, uint32_t index, uint64_t address)
{
	const struct place *place = &flow->places.items[index];

	return address - place->first <= place->last - place->first && flow_is_live(flow, index);
}

static NOINLINE uint32_t find_place(struct flow *flow, uint64_t address)
{
	struct live_set *set = set_for(flow, address);
	const struct live_range *range;

	if (place_holds(flow, flow->last_place, address))
		return flow->last_place;
	range = find_range(set, address, address);
	flow->last_place = range ? range->place : add_to_set(flow, set, address);
	if (flow->last_place)
		flow->place_stamps.items[flow->last_place] = set->stamp;
	return flow->last_place;
}

uint32_t flow_place_at(struct flow *flow, uint64_t address)
{
	uint32_t *hint = &flow->hints[(address / HINT_BYTES ^ address / HINT_BYTES / FLOW_HINTS) %
				      FLOW_HINTS];

	if (unlikely(!place_holds(flow, *hint, address)))
		*hint = find_place(flow, address);
	return *hint;
}

struct location flow_locate(struct flow *flow, uint64_t address)
{
	const struct place *place;
	uint32_t index;

	if (!flow->use_links)
		return ask_space(flow, address).location;
	index = flow_place_at(flow, address);
	place = &flow->places.items[index];
	if (!index)
		return (struct location){ .reason = GAP_UNSUPPORTED };
	return (struct location){ place->reason ? 0 : index, place->reason, place->code };
}

static uint32_t make_guard(struct flow *flow, const uint32_t *members, size_t count)
{
	uint32_t guard = members[0];

	for (size_t i = 1; guard && i < count; i++)
		guard = intern_place(flow, GUARD_KEY | guard, members[i],
				     &(struct place){ .is_home = true });
	if (!guard || flow->places.items[guard].is_listed_guard)
		return guard;
	if (!vec_reserve(&flow->dependents, count))
		return fail(flow);
	for (size_t i = 0; i < count; i++) {
		uint32_t *first = &flow->places.items[members[i]].first_dependent;

		flow->dependents.items[flow->dependents.count] =
			(struct dependent){ guard, *first };
		*first = (uint32_t)flow->dependents.count++;
	}
	flow->places.items[guard].is_listed_guard = true;
	return guard;
}

uint32_t flow_common_place(struct flow *flow, const struct step *steps, size_t count)
{
	uint32_t members[GUARD_MAX_PLACES] = { steps->place }, guard;
	uint32_t stamp = flow->place_stamps.items[steps->place];
	size_t member_count = 1;

	for (size_t i = 1; i < count; i++) {
		uint32_t place = steps[i].place;
		size_t at = member_count;

		while (at && members[at - 1] != place)
			at--;
		if (at)
			continue;
		if (member_count == GUARD_MAX_PLACES || flow->place_stamps.items[place] != stamp ||
		    !flow->places.items[place].is_home || !flow->places.items[members[0]].is_home)
			return 0;
		members[member_count++] = place;
	}
	if (member_count == 1)
		return members[0];
	guard = make_guard(flow, members, member_count);
	if (guard)
		flow->place_stamps.items[guard] = stamp;
	return guard;
}
