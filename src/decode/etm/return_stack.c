/*
 * Follows the runs of a batch from a unit that has the return stack on. A return
 * then has no address after it, and may fall anywhere in a run. So a path ends where
 * the stack is needed: at an indirect branch, or before a second call. Whether it
 * pushes or pops is as hard to guess as the trace, so neither branches.
 */
#include "decode/etm/batch.h"

/* A key also has the atoms after its path's end, so each one more may double the keys. */
#define KEY_ATOMS 10
#define A64_BYTES 4

/* The walker's, but with an indirect call pushed at once, and not once its target is known. */
struct stack {
	struct code_point *returns;
	unsigned top;
	/* After a push it may be one too many. */
	unsigned count;
	bool has_early_call;
};

static ALWAYS_INLINE void push(struct stack *stack, uint64_t address, bool pushes)
{
	stack->returns[(stack->top + 1) % RETURN_STACK_SIZE] =
		(struct code_point){ address, ISA_A64 };
	stack->top += pushes;
	stack->count += pushes;
}

static bool is_a64(struct code_point point)
{
	return point.isa == ISA_A64 && !POSITION_KIND(point.address);
}

/* False when memory runs out. */
static bool begin(struct follower *follower, struct stack *ret)
{
	struct walker *walker = follower->walker;
	bool has_call = walker->state == AT_INDIRECT && walker->has_pending_call;
	bool all_a64 = !has_call || is_a64(walker->pending_call);

	if (!batch_begin_walk(follower))
		return false;
	for (unsigned depth = 0; depth < walker->return_count; depth++)
		all_a64 &=
			is_a64(walker->returns[(walker->return_top - depth) % RETURN_STACK_SIZE]);
	if (!all_a64)
		follower->walk.state.position = POSITION_ASK;
	*ret = (struct stack){ walker->returns, walker->return_top, walker->return_count,
			       has_call };
	push(ret, walker->pending_call.address, has_call);
	return true;
}

/* This is due before the walk is settled. */
static ALWAYS_INLINE void put_back(struct follower *follower, const struct fast_state *state,
				   struct stack stack)
{
	follower->walk.state = *state;
	follower->walker->return_top = stack.top - stack.has_early_call;
	follower->walker->return_count =
		MIN(stack.count - stack.has_early_call, RETURN_STACK_DEPTH);
}

/* Describes the steps from @first on in @entry, and drops those from a second call on. */
static bool find_call(struct fast_walk *walk, size_t first, struct path_entry *entry)
{
	const struct block_cache *cache = walk->walker->cache;
	struct step *step = walk->walker->tape.steps.items + first, *kept = step;

	for (; step < walk->state.out; step++) {
		uint32_t edge = block_cache_last_edge(cache, step->path);
		const struct block *block = &cache->graph.blocks.items[EDGE_BLOCK(edge)];
		int64_t words = (int64_t)(block_next_offset(block, false) +
					  block_cache_bias(cache, step->mapping) - entry->from) /
				A64_BYTES;

		if (EDGE_TAKEN(edge) && (block->last.flags & INSN_CALL)) {
			if (entry->calls || words >> (RETURN_WORDS_BITS - 1) != words >> 63)
				break;
			entry->calls = true;
			entry->calls_indirectly = block->last.kind == INSN_INDIRECT;
			entry->return_words = (int32_t)words;
		}
		if (!block->continues) {
			entry->atom_count++;
			kept = step + 1;
		}
	}
	if (entry->atom_count && kept < walk->state.out) {
		walk->state.out = kept;
		walk->state.position = fast_walk_position_after(cache, kept[-1]);
	}
	return entry->atom_count;
}

/* Follows some of @atoms from @entry's address, and fills it in. Or else does nothing. */
static NOINLINE bool take_missed(struct fast_walk *walk, uint64_t atoms, struct path_entry *entry)
{
	size_t first = fast_walk_steps(walk, &walk->state);
	uint64_t position = walk->state.position;
	bool ok;

	walk->state.position = entry->from;
	ok = fast_walk_links(walk, atoms);
	if (ok && POSITION_KIND(walk->state.position) == POSITION_IN_GAP) {
		entry->atom_count = atoms_count(atoms);
		ok = fast_walk_steps(walk, &walk->state) == first + 1;
	} else if (ok) {
		ok = find_call(walk, first, entry);
	}
	if (!ok)
		fast_walk_undo(walk, first, position);
	else if (fast_walk_wants(walk, entry->from, entry->key))
		fast_walk_admit(walk, first, entry);
	return ok;
}

/* Takes one path, and returns how many atoms that was; or else changes nothing. */
static ALWAYS_INLINE unsigned take_path(struct fast_walk *walk, struct fast_state *state,
					struct stack *stack, uint64_t atoms)
{
	bool pops = POSITION_KIND(state->position) == POSITION_INDIRECT;
	uint64_t from = select_bits(pops, stack->returns[stack->top % RETURN_STACK_SIZE].address,
				    state->position);
	const struct path_entry *entry = path_table_find(state->table, from, batch_key(atoms));
	struct path_entry made;

	if (unlikely(pops & (!stack->count | stack->has_early_call)))
		return 0;
	if (unlikely(!fast_state_take_entry(state, entry, from))) {
		bool ok;

		made = (struct path_entry){ .from = from, .key = batch_key(atoms) };
		entry = &made;
		walk->state = *state;
		ok = take_missed(walk, atoms, &made);
		*state = walk->state;
		if (!ok)
			return 0;
	}
	stack->top -= pops;
	stack->count = MIN(stack->count, RETURN_STACK_DEPTH) - pops;
	push(stack, from + (uint64_t)(int64_t)entry->return_words * A64_BYTES, entry->calls);
	stack->has_early_call = entry->calls_indirectly;
	if (unlikely(POSITION_KIND(state->position) == POSITION_IN_GAP))
		stack->count = 0;
	return entry->atom_count;
}

/* Takes runs from @run on, until the walker has had to help. Returns the next. */
static ALWAYS_INLINE size_t follow_runs(struct follower *follower, struct stack stack, size_t run)
{
	const struct batch *batch = &follower->batch;
	struct fast_walk *walk = &follower->walk;
	struct fast_state state = walk->state;

	for (; run < batch->run_count; run++) {
		uint64_t address = follower->resolution.addresses[run];

		if (!form_is_address(batch->forms[run])) {
			batch_take_timing(follower, &state, run);
		} else if (likely(fast_state_accepts(&state, address))) {
			fast_walk_give(walk, &state, address);
		} else {
			put_back(follower, &state, stack);
			batch_hand_over_address(follower, run);
			follower->batch.forms[run] = FORM_ATOMS;
			return run;
		}
		for (uint64_t atoms = batch->atoms[run]; atoms > NO_ATOMS;) {
			unsigned taken =
				take_path(walk, &state, &stack, atoms_oldest(atoms, KEY_ATOMS));

			if (unlikely(!taken)) {
				put_back(follower, &state, stack);
				batch_hand_over_atoms(follower, run, atoms);
				return run + 1;
			}
			atoms >>= taken;
		}
	}
	put_back(follower, &state, stack);
	fast_walk_settle(walk);
	return run;
}

TARGET_BMI static NOINLINE size_t follow_bmi(struct follower *follower, struct stack stack,
					     size_t run)
{
	return follow_runs(follower, stack, run);
}

static NOINLINE size_t follow_plain(struct follower *follower, struct stack stack, size_t run)
{
	return follow_runs(follower, stack, run);
}

void batch_follow_with_stack(struct follower *follower)
{
	struct stack stack;

	for (size_t run = 0; run < follower->batch.run_count && begin(follower, &stack);)
		run = (cpu_has_bmi() ? follow_bmi : follow_plain)(follower, stack, run);
}
