/*
 * Asking the space what stands at an address takes hundreds of nanoseconds, and a
 * kernel or a JIT has thousands of pieces of code and a new view every few
 * microseconds. So answers are kept for as long as they hold.
 *
 * Each address space has a live set: the mapped sections found in it so far, in a tree by
 * address. The kernel has a set of its own, which a switch of process leaves
 * alone. When a set meets another view, the changes between the two views' epochs
 * evict the mapped sections that they touch, and all others stay.
 *
 * The tree is the truth, and a stamp is its short cut: a mapped section that bears a set's
 * stamp is in that set. Forked processes share mapped sections, and take the stamp from
 * each other. A set that is emptied takes a new stamp.
 *
 * A path through several mapped sections has a guard in their stead. It is stamped like a
 * mapped section, and loses its stamp when any of them is evicted.
 */
#include "decode/mapped_sections.h"

#include <limits.h>
#include <search.h>

#include "code/sites.h"

/* How much code shares one hint. */
#define HINT_BYTES 256
/* The key of the kernel's set, which no history has. */
#define KERNEL_SET_KEY UINT64_MAX
/* In the index of mapped sections, it keeps guards apart from sections. */
#define GUARD_KEY ((uint64_t)1 << 32)
#define GUARD_MAX_MAPPINGS 16
/* What tsearch() and malloc() take for a range, roughly. */
#define LIVE_RANGE_BYTES 80
/*
 * Emptying a set costs about as much as looking at this many changes for each mapped section in it.
 */
#define CHANGES_PER_MAPPING 4

/* The sections of a patched site's versions differ in bits of their rules that mean nothing else.
 */
#define RULES_VERSION_SHIFT 4

struct live_range {
	uint64_t first, last;
	uint32_t mapping;
	/* The code goes on there, so a change next to the range may lengthen its section. */
	bool cut_before, cut_after;
};

static uint32_t fail(struct block_cache *cache)
{
	cache->failed = true;
	return 0;
}

bool mapped_sections_init(struct block_cache *cache)
{
	cache->rules = UINT_MAX;
	cache->stamps = (struct stamps){ 1, 1 };
	cache->last_stamp = 1;
	return vec_extend(&cache->mappings, 1) && vec_extend(&cache->mapping_stamps, 1) &&
	       vec_extend(&cache->graph.biases, 1) && vec_extend(&cache->dependents, 1) &&
	       vec_push(&cache->sets, (struct live_set){ .stamp = 1 });
}

void mapped_sections_deinit(struct block_cache *cache)
{
	vec_for_each(set, &cache->sets)
		tdestroy(set->tree, free);
	vec_deinit(&cache->sets);
	vec_deinit(&cache->mappings);
	vec_deinit(&cache->mapping_stamps);
	vec_deinit(&cache->graph.biases);
	vec_deinit(&cache->dependents);
	vec_deinit(&cache->fleeting);
	map_deinit(&cache->mapping_index);
	map_deinit(&cache->set_index);
}

size_t mapped_sections_size_bytes(const struct block_cache *cache)
{
	/* Stamps count a byte each, so that the block cache is emptied long before they run out. */
	return cache->mappings.count *
		       (sizeof(struct mapped_section) + sizeof(uint32_t) + sizeof(uint64_t)) +
	       cache->dependents.count * sizeof(struct dependent) +
	       cache->sets.count * sizeof(struct live_set) + cache->live_count * LIVE_RANGE_BYTES +
	       map_size_bytes(&cache->mapping_index) + map_size_bytes(&cache->set_index) +
	       cache->last_stamp;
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

static void evict(struct block_cache *cache, struct live_set *set, struct live_range *range)
{
	uint32_t *stamps = cache->mapping_stamps.items;

	stamps[range->mapping] = 0;
	for (uint32_t at = cache->mappings.items[range->mapping].first_dependent; at;
	     at = cache->dependents.items[at].next)
		stamps[cache->dependents.items[at].guard] = 0;
	tdelete(range, &set->tree, compare_ranges);
	free(range);
	set->count--;
	cache->live_count--;
}

static void evict_overlapping(struct block_cache *cache, struct live_set *set, uint64_t first,
			      uint64_t last)
{
	for (struct live_range *range; (range = find_range(set, first, last));)
		evict(cache, set, range);
}

static void evict_touching(struct block_cache *cache, struct live_set *set,
			   struct address_range extent)
{
	struct live_range *range;

	if (extent.start == extent.end)
		return;
	evict_overlapping(cache, set, extent.start, extent.end - 1);
	range = find_range(set, extent.start - 1, extent.start - 1);
	if (range && range->cut_after)
		evict(cache, set, range);
	range = find_range(set, extent.end, extent.end);
	if (range && range->cut_before)
		evict(cache, set, range);
}

static void empty_set(struct block_cache *cache, struct live_set *set)
{
	tdestroy(set->tree, free);
	cache->live_count -= set->count;
	set->tree = NULL;
	set->count = 0;
	set->stamp = ++cache->last_stamp;
}

/* Evicts for the changes of @history between two epochs, in either order. */
static void pass_epochs(struct block_cache *cache, struct live_set *set, uint32_t history,
			uint32_t a, uint32_t b)
{
	uint32_t epoch = MIN(a, b), last = MAX(a, b);

	if (set->count && last - epoch > set->count * CHANGES_PER_MAPPING)
		empty_set(cache, set);
	while (set->count && epoch < last)
		evict_touching(cache, set, space_change_extent(cache->space, history, ++epoch));
}

static void pass_range(struct block_cache *cache, struct live_set *set, uint32_t history,
		       struct epochs from, struct epochs to)
{
	pass_epochs(cache, set, history, from.first, to.first);
	pass_epochs(cache, set, history, from.last, to.last);
}

static void pass_view(struct block_cache *cache, struct live_set *set, bool is_kernel,
		      const struct view *from, const struct view *to)
{
	if (is_kernel || space_kernel_start(cache->space) == KERNEL_NOT_APART)
		pass_range(cache, set, HISTORY_KERNEL, from->kernel, to->kernel);
	if (is_kernel)
		return;
	pass_range(cache, set, to->history, from->user, to->user);
	pass_range(cache, set, HISTORY_JIT(to->history), from->jit, to->jit);
}

/* Brings the set with @key up to the block cache's view, and returns its index. */
static uint32_t enter_set(struct block_cache *cache, uint64_t key, const struct view *whole)
{
	uint32_t index = map_get(&cache->set_index, key, cache->rules);
	struct live_set *set;

	if (index == MAP_NONE) {
		index = (uint32_t)cache->sets.count;
		if (!vec_push(&cache->sets, (struct live_set){ .stamp = ++cache->last_stamp }) ||
		    !map_put(&cache->set_index, key, cache->rules, index))
			return fail(cache);
	}
	set = &cache->sets.items[index];
	pass_view(cache, set, key == KERNEL_SET_KEY, &set->view, &cache->view);
	if (set->view.whole_events.last || cache->view.whole_events.last)
		pass_view(cache, set, key == KERNEL_SET_KEY, &set->whole, whole);
	set->view = cache->view;
	set->whole = *whole;
	return index;
}

static struct live_set *set_for(const struct block_cache *cache, uint64_t address)
{
	return &cache->sets.items[address >= space_kernel_start(cache->space) ? cache->kernel_set :
										cache->user_set];
}

void block_cache_change_view(struct block_cache *cache, const struct view *view, unsigned rules)
{
	struct view whole = *view;

	cache->view = *view;
	cache->rules = rules;
	if (!cache->use_links)
		return;
	vec_for_each(address, &cache->fleeting)
		evict_overlapping(cache, set_for(cache, *address), *address, *address);
	cache->fleeting.count = 0;
	if (view->whole_events.last)
		whole = space_view(cache->space, view->history, view->whole_events);
	cache->user_set = enter_set(cache, view->history, &whole);
	cache->kernel_set = enter_set(cache, KERNEL_SET_KEY, &whole);
	cache->stamps = (struct stamps){ cache->sets.items[cache->user_set].stamp,
					 cache->sets.items[cache->kernel_set].stamp };
}

static uint32_t add_mapping(struct block_cache *cache, const struct mapped_section *mapping)
{
	if (!vec_reserve(&cache->graph.biases, 1) || !vec_reserve(&cache->mapping_stamps, 1) ||
	    !vec_push(&cache->mappings, *mapping))
		return fail(cache);
	cache->graph.biases.items[cache->graph.biases.count++] =
		mapping->is_home ? 0 : mapping->bias;
	cache->mapping_stamps.items[cache->mapping_stamps.count++] = 0;
	return (uint32_t)cache->mappings.count - 1;
}

static uint32_t intern_mapping(struct block_cache *cache, uint64_t key1, uint64_t key2,
			       const struct mapped_section *mapping)
{
	uint32_t index = map_get(&cache->mapping_index, key1, key2);

	if (index != MAP_NONE)
		return index;
	index = add_mapping(cache, mapping);
	return index && map_put(&cache->mapping_index, key1, key2, index) ? index : fail(cache);
}

static uint32_t mapping_of_section(struct block_cache *cache, struct code *code,
				   struct code_span span, uint64_t bias)
{
	struct mapped_section mapping = { .first = span.start + bias,
					  .last = span.end - 1 + bias,
					  .bias = bias,
					  .code = code,
					  .section = block_cache_intern_section(cache, code, span,
										bias),
					  .is_home = code_is_at_home(code, bias) };
	uint32_t index;

	if (mapping.section == MAP_NONE)
		return fail(cache);
	index = intern_mapping(cache, mapping.section, bias, &mapping);
	if (!vec_extend(&cache->home_mappings, mapping.section + 1))
		return fail(cache);
	cache->home_mappings.items[mapping.section] = mapping.is_home ? index : 0;
	return index;
}

uint32_t block_cache_site_mapping(struct block_cache *cache, struct code *code,
				  struct code_span span, uint64_t bias, unsigned version)
{
	unsigned rules = cache->rules;
	uint32_t mapping;

	cache->rules |= version << RULES_VERSION_SHIFT;
	mapping = mapping_of_section(cache, code, span, bias);
	cache->rules = rules;
	return mapping;
}

/* What the space has at an address, and the addresses around it for which that holds. */
struct answer {
	struct location location;
	struct live_range range;
	bool is_fleeting;
};

static struct answer ask_space(struct block_cache *cache, uint64_t address)
{
	struct placement placement = { 0 };
	enum gap_reason reason = space_find(cache->space, &cache->view, address, &placement);
	struct answer answer = { { .code = placement.code },
				 { .first = address, .last = address },
				 placement.is_fleeting };
	uint64_t offset = address - placement.bias, before, after;
	struct code_span span;

	cache->counts.space_searches++;
	if (!reason && code_is_absent(placement.code))
		answer.range =
			(struct live_range){ .first = placement.start, .last = placement.end - 1 };
	if (!reason)
		reason = code_settled_span_at(placement.code, offset, &span);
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
	answer.location.mapping = mapping_of_section(cache, placement.code, span, placement.bias);
	if (!answer.location.mapping)
		answer.location.reason = GAP_UNSUPPORTED;
	return answer;
}

static uint32_t add_to_set(struct block_cache *cache, struct live_set *set, uint64_t address)
{
	struct answer answer = ask_space(cache, address);
	struct live_range *range;

	answer.range.mapping = answer.location.mapping;
	if (!answer.range.mapping)
		answer.range.mapping = add_mapping(
			cache, &(struct mapped_section){ .first = answer.range.first,
							 .last = answer.range.last,
							 .code = answer.location.code,
							 .reason = answer.location.reason });
	if (!answer.range.mapping || (answer.is_fleeting && !vec_push(&cache->fleeting, address)))
		return fail(cache);
	evict_overlapping(cache, set, answer.range.first, answer.range.last);
	range = malloc(sizeof(*range));
	if (range)
		*range = answer.range;
	if (!range || !tsearch(range, &set->tree, compare_ranges)) {
		free(range);
		return fail(cache);
	}
	set->count++;
	cache->live_count++;
	return answer.range.mapping;
}

static bool mapping_holds(const struct block_cache *cache, uint32_t index, uint64_t address)
{
	const struct mapped_section *mapping = &cache->mappings.items[index];

	return address - mapping->first <= mapping->last - mapping->first &&
	       block_cache_is_live(cache, index);
}

static NOINLINE uint32_t find_mapping(struct block_cache *cache, uint64_t address)
{
	struct live_set *set = set_for(cache, address);
	const struct live_range *range;

	if (mapping_holds(cache, cache->last_mapping, address))
		return cache->last_mapping;
	range = find_range(set, address, address);
	cache->last_mapping = range ? range->mapping : add_to_set(cache, set, address);
	if (cache->last_mapping)
		cache->mapping_stamps.items[cache->last_mapping] = set->stamp;
	return cache->last_mapping;
}

uint32_t block_cache_mapping_at(struct block_cache *cache, uint64_t address)
{
	uint32_t *hint =
		&cache->hints[(address / HINT_BYTES ^ address / HINT_BYTES / BLOCK_CACHE_HINTS) %
			      BLOCK_CACHE_HINTS];

	if (unlikely(!mapping_holds(cache, *hint, address)))
		*hint = find_mapping(cache, address);
	return *hint;
}

struct location block_cache_locate(struct block_cache *cache, uint64_t address)
{
	const struct mapped_section *mapping;
	uint32_t index;

	if (!cache->use_links)
		return ask_space(cache, address).location;
	index = block_cache_mapping_at(cache, address);
	mapping = &cache->mappings.items[index];
	if (!index)
		return (struct location){ .reason = GAP_UNSUPPORTED };
	return (struct location){ mapping->reason ? 0 : index, mapping->reason, mapping->code };
}

static uint32_t make_guard(struct block_cache *cache, const uint32_t *members, size_t count)
{
	uint32_t guard = members[0];

	for (size_t i = 1; guard && i < count; i++)
		guard = intern_mapping(cache, GUARD_KEY | guard, members[i],
				       &(struct mapped_section){ .is_home = true });
	if (!guard || cache->mappings.items[guard].is_listed_guard)
		return guard;
	if (!vec_reserve(&cache->dependents, count))
		return fail(cache);
	for (size_t i = 0; i < count; i++) {
		uint32_t *first = &cache->mappings.items[members[i]].first_dependent;

		cache->dependents.items[cache->dependents.count] =
			(struct dependent){ guard, *first };
		*first = (uint32_t)cache->dependents.count++;
	}
	cache->mappings.items[guard].is_listed_guard = true;
	return guard;
}

uint32_t block_cache_common_mapping(struct block_cache *cache, const struct step *steps,
				    size_t count)
{
	uint32_t members[GUARD_MAX_MAPPINGS] = { steps->mapping }, guard;
	uint32_t stamp = cache->mapping_stamps.items[steps->mapping];
	size_t member_count = 1;

	for (size_t i = 1; i < count; i++) {
		uint32_t mapping = steps[i].mapping;
		size_t at = member_count;

		while (at && members[at - 1] != mapping)
			at--;
		if (at)
			continue;
		if (member_count == GUARD_MAX_MAPPINGS ||
		    cache->mapping_stamps.items[mapping] != stamp ||
		    !cache->mappings.items[mapping].is_home ||
		    !cache->mappings.items[members[0]].is_home)
			return 0;
		members[member_count++] = mapping;
	}
	if (member_count == 1)
		return members[0];
	guard = make_guard(cache, members, member_count);
	if (guard)
		cache->mapping_stamps.items[guard] = stamp;
	return guard;
}
