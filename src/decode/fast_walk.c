#include "decode/fast_walk.h"

#include "decode/follow.h"

#define A64_BYTES 4
/* Blocks that take no atom, as at the end of a section, in one call: a bound on the room needed. */
#define CONTINUED_MAX 64
#define PREFETCH_ATOMS 12
#define PREFETCH_LINES 8
#define LINE_BYTES 64
#define LINKS_MAX_STEPS (FAST_WALK_MAX_ATOMS + CONTINUED_MAX)
/* In a gap from which the cache has no path. */
#define POSITION_LOST POSITION_IN_GAP

static uint64_t position_in_gap(struct walker *walker)
{
	uint64_t address = walker->point.address;
	struct location here;

	if (POSITION_KIND(address) || !(walker->economies & TAPE_FOR_COUNTING))
		return POSITION_LOST;
	here = block_cache_locate(walker->cache, address);
	return here.reason == walker->lost.reason && here.code == walker->lost.code ?
		       address + POSITION_IN_GAP :
		       POSITION_LOST;
}

static uint64_t position_of(struct walker *walker)
{
	if (!walker->context.traced || !walker->context.is_64_bit || walker->in_guest ||
	    walker->given_thumb)
		return POSITION_ASK;
	walker_leave_block(walker);
	switch (walker->state) {
	case AT_ADDRESS:
		return walker->point.isa == ISA_A64 && !POSITION_KIND(walker->point.address) ?
			       walker->point.address :
			       POSITION_ASK;
	case AT_INDIRECT:
		return POSITION_INDIRECT;
	case AT_GAP:
		return position_in_gap(walker);
	default:
		return POSITION_ASK;
	}
}

/* Anything that adds to the block cache may move these. */
static void refresh(struct fast_walk *walk)
{
	const struct block_cache *cache = walk->walker->cache;

	walk->state.table = cache->path_cache.table;
	walk->state.mapping_stamps = cache->mapping_stamps.items;
}

static ALWAYS_INLINE bool make_room(struct fast_walk *walk, size_t count)
{
	struct tape *tape = &walk->walker->tape;

	tape->steps.count = count;
	if (unlikely(!vec_reserve(&tape->steps, walk->spare_steps + LINKS_MAX_STEPS))) {
		walk->walker->cache->failed = true;
		return false;
	}
	walk->state.out = tape->steps.items + count;
	return true;
}

bool fast_walk_begin(struct fast_walk *walk, struct walker *walker, size_t spare_steps)
{
	block_cache_set_view(walker->cache, &walker->view, walker->rules);
	walk->walker = walker;
	walk->first_step = walker->tape.steps.count;
	walk->given_at = SIZE_MAX;
	walk->spare_steps = spare_steps;
	walk->leg_end = 0;
	walk->state.position = position_of(walker);
	walk->state.stamp =
		walker->context.exception_level &&
				space_kernel_start(walker->cache->space) != KERNEL_NOT_APART ?
			walker->cache->stamps.kernel :
			walker->cache->stamps.user;
	refresh(walk);
	return make_room(walk, walk->first_step);
}

void fast_walk_settle(struct fast_walk *walk)
{
	struct walker *walker = walk->walker;
	size_t count = fast_walk_steps(walk, &walk->state);

	walker->tape.steps.count = count;
	if (count > walk->first_step)
		follow_after_step(walker, walk->state.out[-1]);
	if (count == walk->given_at)
		follow_address(walker, walk->state.position, false);
}

uint64_t fast_walk_position_after(const struct block_cache *cache, struct step step)
{
	if (load_link(cache->links.items, step.path) == LINK_INDIRECT)
		return POSITION_INDIRECT;
	return cache->link_offsets.items[step.path] + block_cache_bias(cache, step.mapping);
}

static NOINLINE struct step find_target(struct block_cache *cache, uint64_t address,
					struct branch_target *target)
{
	uint32_t mapping = block_cache_mapping_at(cache, address), block = 0;

	if (mapping && !cache->mappings.items[mapping].reason)
		block = block_cache_block_at(cache, mapping, address, ISA_A64);
	*target = (struct branch_target){ address,
					  { block_cache_edge_path(cache, block, false), mapping } };
	return target->step;
}

static ALWAYS_INLINE struct branch_target *target_slot(const struct block_cache *cache,
						       uint64_t address)
{
	return &cache->targets[path_hash(address, 0) / (UINT64_MAX / BLOCK_CACHE_TARGETS + 1)];
}

/* The block at @address, not taken, which @target may have. Its path is 0 if there is none. */
static ALWAYS_INLINE struct step enter(struct block_cache *cache, uint64_t address,
				       struct branch_target *target)
{
	if (likely(target->address == address && block_cache_is_live(cache, target->step.mapping)))
		return target->step;
	return find_target(cache, address, target);
}

/* The step for atoms at a position that has no block. Its path is 0 if the walker is needed. */
static struct step skip_atoms(const struct walker *walker, uint64_t position, uint64_t atoms)
{
	struct block_cache *cache = walker->cache;
	uint64_t address = position - POSITION_KIND(position);
	struct step step = { 0 };
	const struct mapped_section *mapping;

	if (!(walker->economies & TAPE_FOR_COUNTING) || !address)
		return step;
	step.mapping = block_cache_mapping_at(cache, address);
	mapping = &cache->mappings.items[step.mapping];
	/* Those who choose between rival code have to see each visit. */
	if (mapping->reason && mapping->reason != GAP_AMBIGUOUS)
		step.path = block_cache_skip_path(
			cache, (struct skip){ mapping->code, address, atoms_count(atoms),
					      mapping->reason, address == position });
	return step;
}

/* Follows links within a section, up to the last atom. That one so often has none. */
static ALWAYS_INLINE void follow_within(const int32_t *links, struct step *step, uint64_t *atoms,
					struct step **out)
{
	/* Each link is needed to find the next, but those of a long run tend to lie just ahead. */
	if (*atoms >= NO_ATOMS << PREFETCH_ATOMS) {
#pragma GCC unroll 8
		for (unsigned line = 1; line <= PREFETCH_LINES; line++)
			__builtin_prefetch(links + step->path + line * LINE_BYTES / sizeof(*links));
	}
	for (; *atoms >= NO_ATOMS << 2; *atoms >>= 1) {
		uint32_t path = step->path + (*atoms & 1);
		int32_t link = load_link(links, path);

		if (unlikely(link <= 0))
			return;
		*(*out)++ = (struct step){ path, step->mapping };
		step->path = (uint32_t)link;
	}
}

/* For an edge with no link: whether it can be followed, and whether it takes no atom. */
static NOINLINE bool can_leave(const struct block_cache *cache, uint32_t path, bool *continues_ret)
{
	uint32_t edge = block_cache_last_edge(cache, path);
	const struct block *block = &cache->graph.blocks.items[EDGE_BLOCK(edge)];

	*continues_ret = block->continues;
	return block->continues || (block_allows(block, EDGE_TAKEN(edge)) &&
				    !(block->last.flags & INSN_EXCEPTION_RETURN));
}

static struct leg_key key_from(const struct fast_walk *walk, uint64_t position, uint64_t atoms)
{
	return leg_key_of(&walk->walker->view, walk->walker->rules, position, atoms, walk->leg_end);
}

static uint64_t end_with_known_leg(struct fast_walk *walk, struct step *out, struct leg_key key)
{
	struct walker *walker = walk->walker;
	size_t count, written = (size_t)(out - walker->tape.steps.items);
	const struct step *steps = known_legs_find(&walker->cache->known_legs, key, &count);

	if (!steps || count > LINKS_MAX_STEPS || !make_room(walk, written))
		return 0;
	memcpy(walk->state.out, steps, count * sizeof(*steps));
	walk->state.out += count;
	walk->state.position = POSITION_INDIRECT;
	return NO_ATOMS;
}

static NOINLINE uint64_t end_in_gap(struct fast_walk *walk, struct step *out, uint64_t position,
				    uint64_t atoms)
{
	if (walk->leg_end)
		return end_with_known_leg(walk, out, key_from(walk, position, atoms));
	if (POSITION_KIND(position) && POSITION_KIND(position) != POSITION_IN_GAP)
		return 0;
	*out = skip_atoms(walk->walker, position, atoms);
	if (!out->path)
		return 0;
	walk->state.out = out + 1;
	walk->state.position = position | POSITION_IN_GAP;
	return NO_ATOMS;
}

static ALWAYS_INLINE struct branch_target *exit_at(struct block_cache *cache, uint32_t index)
{
	return likely(index < cache->exits.count) ? &cache->exits.items[index] :
						    block_cache_meet_exit(cache, index);
}

static ALWAYS_INLINE uint64_t follow_links(struct fast_walk *walk, uint64_t atoms)
{
	struct block_cache *cache = walk->walker->cache;
	uint64_t position = walk->state.position;
	struct step *out = walk->state.out, step = { 0 };
	unsigned continued = 0;

	if (!POSITION_KIND(position))
		step = enter(cache, position, target_slot(cache, position));
	for (;;) {
		struct branch_target *target;
		bool continues = false;
		uint32_t path;
		int32_t link;

		if (unlikely(!step.path))
			return end_in_gap(walk, out, position, atoms);
		follow_within(cache->links.items, &step, &atoms, &out);
		path = step.path + (atoms & 1);
		link = block_cache_known_link(cache, path);
		if (link < LINK_INDIRECT) {
			continues = LINK_EXIT_CONTINUES(link);
		} else if (unlikely(!link) && !can_leave(cache, path, &continues)) {
			return 0;
		}
		if (continues && ++continued > CONTINUED_MAX)
			return 0;
		*out++ = (struct step){ continues ? step.path + 1 : path, step.mapping };
		atoms >>= !continues;
		if (link == LINK_INDIRECT) {
			position = POSITION_INDIRECT;
			break;
		}
		step.path = (uint32_t)link;
		if (link > 0 && atoms != NO_ATOMS)
			continue;
		target = link < 0 ? exit_at(cache, LINK_EXIT_INDEX(link)) : NULL;
		position = target ? target->address : fast_walk_position_after(cache, out[-1]);
		if (atoms == NO_ATOMS)
			break;
		step = enter(cache, position, target ? target : target_slot(cache, position));
	}
	walk->state.out = out;
	walk->state.position = position;
	return atoms;
}

uint64_t fast_walk_links(struct fast_walk *walk, uint64_t atoms)
{
	if (!make_room(walk, fast_walk_steps(walk, &walk->state)))
		return 0;
	walk->walker->cache->counts.path_misses++;
	atoms = follow_links(walk, atoms);
	refresh(walk);
	return atoms;
}

/* Keeps the steps from @first on: as one, if all their code is at home and so needs no bias. */
static void keep_as_path(struct fast_walk *walk, size_t first, struct leg_key key)
{
	struct block_cache *cache = walk->walker->cache;
	const struct step *steps = walk->walker->tape.steps.items + first;
	size_t count = (size_t)(walk->state.out - steps), at_home = 0;
	struct step joined = { .mapping = steps->mapping };

	while (at_home < count && cache->mappings.items[steps[at_home].mapping].is_home)
		at_home++;
	if (at_home == count)
		joined.path = block_cache_join_steps(cache, steps, count);
	if (!known_legs_add(&cache->known_legs, key, joined.path ? &joined : steps,
			    joined.path ? 1 : count))
		cache->failed = true;
	refresh(walk);
}

bool fast_walk_known_leg(struct fast_walk *walk, uint64_t atoms, uint64_t end)
{
	size_t first = fast_walk_steps(walk, &walk->state);
	uint64_t from = walk->state.position;
	struct leg_key key;
	bool is_known;

	walk->leg_end = end;
	key = leg_key_for_path(key_from(walk, from, atoms));
	is_known = end_with_known_leg(walk, walk->state.out, key);
	if (!is_known && fast_walk_links(walk, atoms) == NO_ATOMS &&
	    walk->state.position == POSITION_INDIRECT) {
		is_known = true;
		keep_as_path(walk, first, key);
	}
	walk->leg_end = 0;
	if (!is_known)
		fast_walk_undo(walk, first, from);
	return is_known;
}

void fast_walk_admit(struct fast_walk *walk, size_t first, const struct path_entry *missed)
{
	struct path_entry entry = *missed;
	struct block_cache *cache = walk->walker->cache;
	struct step *steps = walk->walker->tape.steps.items + first;
	size_t count = (size_t)(walk->state.out - steps);
	uint64_t position = walk->state.position;
	int64_t delta = position == POSITION_INDIRECT ? POSITION_INDIRECT :
							(int64_t)(position - entry.from);

	/* A skip is a path of its own. */
	if (delta != (int32_t)delta || (count > 1 && POSITION_KIND(position) == POSITION_IN_GAP))
		return;
	entry.next_delta = (int32_t)delta;
	if (cache->shared)
		shared_blocks_note_hot(cache->shared, path_hash(entry.from, entry.key));
	entry.step.mapping = block_cache_common_mapping(cache, steps, count);
	/* An entry with the same mapped section lacked only its stamp. */
	if (entry.step.mapping &&
	    entry.step.mapping !=
		    path_table_find(cache->path_cache.table, entry.from, entry.key)->step.mapping) {
		entry.step.path = block_cache_join_steps(cache, steps, count);
		if (entry.step.path && !path_cache_put(&cache->path_cache, &entry))
			cache->failed = true;
	}
	refresh(walk);
}
