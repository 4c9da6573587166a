/*
 * Follows the runs of a batch. Their atoms are bits, so a path has one key however
 * the trace unit cut it into packets.
 *
 * With the return stack on, a return has no address after it, and may fall anywhere
 * in a run. Then a path ends where the stack is needed: at an indirect branch, or
 * before a second call. Whether it pushes or pops is as hard to guess as the trace,
 * so neither branches.
 */
#include "etm/fast_path.h"
#include "etm/resolve.h"
#include "flow/follow.h"

/* How many atoms make one key at most; see the same in direct.c. */
#define ATOMS_AFTER_ADDRESS 24
#define ATOMS_AFTER_ATOMS 12
/* Here a key also has the atoms after its path's end, so each one more doubles the keys. */
#define ATOMS_WITH_RETURN_STACK 9
/* The trace is no longer dense if so many bytes or more have this few timestamps. */
#define SPARSE_MIN_BYTES 512
#define SPARSE_BYTES_PER_TIMESTAMP 64

struct follower {
	struct fast_path *fast;
	struct walker *walker;
	struct fast_walk walk;
	/* Of the batch's first byte. */
	uint64_t position;
	/* The return address of an indirect call, which is pushed once its target is known; or 0.
	 */
	uint64_t pending_call;
	struct address_list addresses;
	struct batch batch;
};

static bool begin_walk(struct follower *follower)
{
	const struct walker *walker = follower->walker;
	size_t steps_per_run =
		walker->has_return_stack ? RUN_MAX_ATOMS : RUN_MAX_ATOMS / ATOMS_AFTER_ATOMS + 1;

	follower->pending_call = walker->state == AT_INDIRECT && walker->has_pending_call ?
					 walker->pending_call.address :
					 0;
	if (!fast_walk_begin(&follower->walk, follower->walker,
			     follower->batch.run_count * steps_per_run))
		return false;
	if (follower->pending_call && walker->pending_call.isa != ISA_A64)
		follower->walk.state.position = POSITION_ASK;
	return true;
}

/* These two give the walker what the fast walk could not take. False when memory runs out. */
static NOINLINE bool hand_over_address(struct follower *follower, const struct run *run)
{
	fast_walk_settle(&follower->walk);
	walker_set_position(follower->walker, follower->position + run->offset);
	follow_address(follower->walker, follower->addresses.items[run->address], false);
	follower->walker->flow->counts.slow_packets++;
	return begin_walk(follower);
}

/* @atoms are the last of the run's. */
static NOINLINE bool hand_over_atoms(struct follower *follower, const struct run *run,
				     uint64_t atoms)
{
	uint16_t offsets[RUN_MAX_ATOMS] = { 0 };

	fast_walk_settle(&follower->walk);
	resolve_atom_offsets(follower->fast->stream, &follower->batch, run, offsets);
	for (unsigned at = run->atom_count - atoms_count(atoms), end = at; at < run->atom_count;
	     at = end) {
		while (end < run->atom_count && offsets[end] == offsets[at])
			end++;
		walker_set_position(follower->walker, follower->position + offsets[at]);
		follow_atoms(follower->walker,
			     (uint32_t)(run->atoms >> at) & ((1U << (end - at)) - 1), end - at);
		follower->walker->flow->counts.slow_packets++;
	}
	return begin_walk(follower);
}

/* The low byte is zero, which keeps it apart from any key that is made of packets. */
static ALWAYS_INLINE uint64_t key_of(uint64_t atoms)
{
	return atoms << 8;
}

/* The oldest @most of @atoms, or all if there are fewer. */
static ALWAYS_INLINE uint64_t first_atoms(uint64_t atoms, unsigned most)
{
	uint64_t end = 1ULL << most;

	return atoms < end ? atoms : (atoms & (end - 1)) | end;
}

/* Takes a run's first packet. False when memory runs out. */
static ALWAYS_INLINE bool take_packet(struct follower *follower, struct fast_state *state,
				      const struct run *run)
{
	struct fast_walk *walk = &follower->walk;
	bool ok;

	if (run->kind == RUN_TIMING)
		fast_path_take_timing(follower->fast, follower->batch.bytes + run->offset,
				      follower->position + run->offset,
				      fast_walk_steps(walk, state));
	if (run->kind != RUN_ADDRESS)
		return true;
	if (likely(fast_state_accepts(state, follower->addresses.items[run->address]))) {
		fast_walk_give(walk, state, follower->addresses.items[run->address]);
		return true;
	}
	walk->state = *state;
	ok = hand_over_address(follower, run);
	*state = walk->state;
	return ok;
}

/*
 * Follows the oldest @most of @atoms, which the cache has missed, and returns the others. Unless
 * they get a path it goes on, as what follows is as rare. Returns 0 when memory runs out.
 */
static NOINLINE uint64_t take_missed(struct follower *follower, const struct run *run,
				     uint64_t atoms, unsigned most)
{
	struct fast_walk *walk = &follower->walk;
	uint64_t some = first_atoms(atoms, most);
	struct path_entry entry = { .from = walk->state.position, .key = key_of(some) };
	size_t first = fast_walk_steps(walk, &walk->state);
	bool wanted = fast_walk_wants(walk, entry.from, entry.key);

	if (unlikely(fast_walk_links(walk, wanted ? some : atoms) != NO_ATOMS)) {
		fast_walk_undo(walk, first, entry.from);
		return hand_over_atoms(follower, run, atoms) ? NO_ATOMS : 0;
	}
	if (!wanted)
		return NO_ATOMS;
	fast_walk_admit(walk, first, entry);
	return atoms >> atoms_count(some);
}

static ALWAYS_INLINE bool follow_runs(struct follower *follower)
{
	const struct run *run = follower->batch.runs, *end = run + follower->batch.run_count;
	struct fast_walk *walk = &follower->walk;
	struct fast_state state = walk->state;

	for (; run < end; run++) {
		uint64_t atoms = run->atoms | 1ULL << run->atom_count;
		unsigned most = ATOMS_AFTER_ATOMS;

		if (likely(run->kind == RUN_ADDRESS)) {
			uint64_t address = follower->addresses.items[run->address];

			most = ATOMS_AFTER_ADDRESS;
			if (likely(run->atom_count <= most && fast_state_accepts(&state, address) &&
				   fast_state_take(&state, address, key_of(atoms))))
				continue;
		}
		if (!take_packet(follower, &state, run))
			return false;
		for (; atoms > NO_ATOMS; most = ATOMS_AFTER_ATOMS) {
			if (likely(fast_state_take(&state, state.position,
						   key_of(first_atoms(atoms, most))))) {
				atoms >>= most;
				continue;
			}
			walk->state = state;
			atoms = take_missed(follower, run, atoms, most);
			if (!atoms)
				return false;
			state = walk->state;
		}
	}
	walk->state = state;
	return true;
}

/* Pushes @address if @pushes. */
static ALWAYS_INLINE void push_return(struct walker *walker, uint64_t address, bool pushes)
{
	walker->returns[(walker->return_top + 1) % RETURN_STACK_SIZE] =
		(struct code_point){ address, ISA_A64 };
	walker->return_top += pushes;
	walker->return_count = MIN(walker->return_count + pushes, RETURN_STACK_DEPTH);
}

/* Describes the steps from @first on in @entry, and drops those from a second call on. */
static bool find_call(struct fast_walk *walk, size_t first, struct path_entry *entry)
{
	const struct flow *flow = walk->walker->flow;
	struct step *step = walk->walker->tape.steps.items + first, *kept = step;

	for (entry->atom_count = 0; step < walk->state.out; step++) {
		uint32_t edge = flow_last_edge(flow, step->path);
		const struct block *block = &flow->graph.blocks.items[EDGE_BLOCK(edge)];
		int64_t words = (int64_t)(block_next_offset(block, false) +
					  flow_bias(flow, step->place) - entry->from) /
				4;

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
		walk->state.position = fast_walk_position_after(flow, kept[-1]);
	}
	return entry->atom_count;
}

/* Follows some of @atoms from @entry's address, and fills it in. Or else does nothing. */
static NOINLINE bool take_missed_with_stack(struct fast_walk *walk, uint64_t atoms,
					    struct path_entry *entry)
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
		fast_walk_admit(walk, first, *entry);
	return ok;
}

static ALWAYS_INLINE uint64_t choose(bool first, uint64_t a, uint64_t b)
{
	return b ^ ((a ^ b) & -(uint64_t)first);
}

/* Takes one path, and returns how many atoms that was; or else changes nothing. */
static ALWAYS_INLINE unsigned take_with_stack(struct follower *follower, struct fast_state *state,
					      uint64_t atoms)
{
	struct walker *walker = follower->walker;
	const struct code_point *top = &walker->returns[walker->return_top % RETURN_STACK_SIZE];
	bool pops = POSITION_KIND(state->position) == POSITION_INDIRECT;
	uint64_t from = choose(pops, top->address, state->position), return_address;
	const struct path_entry *entry = path_table_find(state->table, from, key_of(atoms));
	struct path_entry made;

	if (unlikely(pops & ((walker->return_count == 0) | (top->isa != ISA_A64) |
			     (POSITION_KIND(from) != 0) | (follower->pending_call != 0))))
		return 0;
	if (likely(stamp_is_live(state->stamps, state->place_stamps[entry->step.place]))) {
		memcpy(state->out++, &entry->step, sizeof(struct step));
		state->position = from + (uint64_t)(int64_t)entry->next_delta;
	} else {
		bool ok;

		made = (struct path_entry){ .from = from, .key = key_of(atoms) };
		entry = &made;
		follower->walk.state = *state;
		ok = take_missed_with_stack(&follower->walk, atoms, &made);
		*state = follower->walk.state;
		if (!ok)
			return 0;
	}
	walker->return_top -= pops;
	walker->return_count -= pops;
	push_return(walker, follower->pending_call, follower->pending_call);
	return_address = from + (uint64_t)(int64_t)entry->return_words * 4;
	push_return(walker, return_address, entry->calls & !entry->calls_indirectly);
	follower->pending_call = choose(entry->calls_indirectly, return_address, 0);
	if (unlikely(POSITION_KIND(state->position) == POSITION_IN_GAP))
		walker->return_count = 0;
	return entry->atom_count;
}

static ALWAYS_INLINE bool follow_runs_with_stack(struct follower *follower)
{
	const struct run *run = follower->batch.runs, *end = run + follower->batch.run_count;
	struct fast_walk *walk = &follower->walk;
	struct fast_state state = walk->state;

	for (; run < end; run++) {
		uint64_t atoms = run->atoms | 1ULL << run->atom_count;

		if (!take_packet(follower, &state, run))
			return false;
		while (atoms > NO_ATOMS) {
			unsigned taken = take_with_stack(
				follower, &state, first_atoms(atoms, ATOMS_WITH_RETURN_STACK));

			if (unlikely(!taken)) {
				walk->state = state;
				if (!hand_over_atoms(follower, run, atoms))
					return false;
				state = walk->state;
				break;
			}
			atoms >>= taken;
		}
	}
	walk->state = state;
	return true;
}

static ALWAYS_INLINE bool follow_either(struct follower *follower)
{
	return follower->walker->has_return_stack ? follow_runs_with_stack(follower) :
						    follow_runs(follower);
}

#if defined(__x86_64__)
__attribute__((target("bmi,bmi2"))) static NOINLINE bool follow_with_bmi(struct follower *follower)
{
	return follow_either(follower);
}
#endif

static NOINLINE bool follow(struct follower *follower)
{
#if defined(__x86_64__)
	if (__builtin_cpu_supports("bmi2"))
		return follow_with_bmi(follower);
#endif
	return follow_either(follower);
}

/* Follows the batch, and puts the stream after it. */
static void take_batch(struct follower *follower)
{
	const struct run *end = &follower->batch.runs[follower->batch.run_count];
	struct stream *stream = follower->fast->stream;
	size_t newest = end->address - (end->kind == RUN_ADDRESS);

	follower->position = stream_position(stream);
	if (begin_walk(follower) && follow(follower))
		fast_walk_settle(&follower->walk);
	stream->at += end->offset;
	for (unsigned age = 0; age < ADDRESS_HISTORY; age++)
		stream->history.addresses[age] = follower->addresses.items[newest - age];
}

const uint8_t *batch_run(struct fast_path *fast)
{
	struct elements *elements = fast->elements;
	struct stream *stream = fast->stream;
	struct scan_drops drops = { elements->walker->economies & TAPE_NO_TIMESTAMPS,
				    elements->saw_timestamp_marker };
	struct follower follower;
	struct batch *batch = &follower.batch;
	const uint8_t *scanned;

	follower.fast = fast;
	follower.walker = elements->walker;
	scanner_scan(&fast->scanner, stream->at, (size_t)(stream->end - stream->at), drops, batch);
	scanned = stream->at + batch->runs[batch->run_count].offset;
	if (scanned - stream->at >= SPARSE_MIN_BYTES &&
	    batch->timestamps * SPARSE_BYTES_PER_TIMESTAMP < scanned - stream->at)
		fast->is_dense = false;
	if (!stream->config.max_speculation) {
		resolve_addresses(&fast->scanner, stream, batch, &follower.addresses);
		take_batch(&follower);
		return scanned;
	}
	resolve_speculation(&fast->scanner, stream, (uint32_t)elements->speculative, batch,
			    &follower.addresses);
	if (batch->run_count) {
		elements_apply_all(elements);
		take_batch(&follower);
		elements_await_commits(elements, batch->runs[batch->run_count].speculative);
	}
	return scanned;
}
