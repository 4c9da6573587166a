/*
 * Follows the runs of a batch. Their atoms are bits, so a path has one key however
 * the trace unit cut it into packets; and their addresses are known well ahead, so
 * the entries of a large cache can be fetched before they are needed.
 */
#include "decode/etm/batch.h"

#include "decode/follow.h"

/* How many atoms make one key at most; see the same in direct.c. */
#define ATOMS_AFTER_ADDRESS 24
#define ATOMS_AFTER_ATOMS 12
#define PREFETCH_RUNS 128
/* The trace is not dense if so many bytes or more have this few timestamps. */
#define SPARSE_MIN_BYTES 512
#define SPARSE_BYTES_PER_TIMESTAMP 64
/* In dense trace, the next timestamp is sure to come within so many bytes. */
#define OWED_TIMESTAMP_BYTES 128

bool batch_begin_walk(struct follower *follower)
{
	size_t steps_per_run = follower->walker->has_return_stack ?
				       RUN_MAX_ATOMS :
				       RUN_MAX_ATOMS / ATOMS_AFTER_ATOMS + 1;

	return fast_walk_begin(&follower->walk, follower->walker,
			       follower->batch.run_count * steps_per_run);
}

void batch_hand_over_address(struct follower *follower, size_t run)
{
	fast_walk_settle(&follower->walk);
	walker_set_position(follower->walker, follower->position + follower->batch.offsets[run]);
	follow_address(follower->walker, follower->resolution.addresses[run], false);
	follower->walker->cache->counts.slow_packets++;
}

void batch_hand_over_atoms(struct follower *follower, size_t run, uint64_t atoms)
{
	uint32_t all = follower->batch.atoms[run];
	uint16_t offsets[RUN_MAX_ATOMS] = { 0 };
	unsigned count = atoms_count(all);

	fast_walk_settle(&follower->walk);
	resolve_atom_offsets(follower->fast->stream, &follower->batch, run, offsets);
	for (unsigned at = count - atoms_count(atoms), end = at; at < count; at = end) {
		while (end < count && offsets[end] == offsets[at])
			end++;
		walker_set_position(follower->walker, follower->position + offsets[at]);
		follow_atoms(follower->walker, all >> at & ((1U << (end - at)) - 1), end - at);
		follower->walker->cache->counts.slow_packets++;
	}
}

/*
 * Follows the oldest @most of @atoms, which the cache has missed, and returns the others. Unless
 * they get a path it goes on, as what follows is as rare. Returns 0 when memory runs out.
 */
static NOINLINE uint64_t take_missed(struct follower *follower, size_t run, uint64_t atoms,
				     unsigned most)
{
	struct fast_walk *walk = &follower->walk;
	uint64_t some = atoms_oldest(atoms, most);
	struct path_entry entry = { .from = walk->state.position, .key = batch_key(some) };
	size_t first = fast_walk_steps(walk, &walk->state);
	bool wanted = fast_walk_wants(walk, entry.from, entry.key);

	if (unlikely(fast_walk_links(walk, wanted ? some : atoms) != NO_ATOMS)) {
		fast_walk_undo(walk, first, entry.from);
		batch_hand_over_atoms(follower, run, atoms);
		return batch_begin_walk(follower) ? NO_ATOMS : 0;
	}
	if (!wanted)
		return NO_ATOMS;
	fast_walk_admit(walk, first, &entry);
	return atoms >> atoms_count(some);
}

/* Takes a run of any kind. False when memory runs out. */
static ALWAYS_INLINE bool take_run(struct follower *follower, struct fast_state *state, size_t run)
{
	uint64_t atoms = follower->batch.atoms[run], address = follower->resolution.addresses[run];
	struct fast_walk *walk = &follower->walk;
	unsigned most = ATOMS_AFTER_ADDRESS;

	if (!form_is_address(follower->batch.forms[run])) {
		batch_take_timing(follower, state, run);
		most = ATOMS_AFTER_ATOMS;
	} else if (likely(fast_state_accepts(state, address))) {
		fast_walk_give(walk, state, address);
	} else {
		walk->state = *state;
		batch_hand_over_address(follower, run);
		if (!batch_begin_walk(follower))
			return false;
		*state = walk->state;
	}
	for (; atoms > NO_ATOMS; most = ATOMS_AFTER_ATOMS) {
		if (likely(fast_state_take(state, state->position,
					   batch_key(atoms_oldest(atoms, most))))) {
			atoms >>= most;
			continue;
		}
		walk->state = *state;
		atoms = take_missed(follower, run, atoms, most);
		if (!atoms)
			return false;
		*state = walk->state;
	}
	return true;
}

/* False when memory runs out. */
static ALWAYS_INLINE bool follow_runs(struct follower *follower, size_t run, size_t end)
{
	const struct batch *batch = &follower->batch;
	const uint64_t *addresses = follower->resolution.addresses;
	struct fast_state state = follower->walk.state;

	for (; run < end; run++) {
		/* A run that is too long for a key finds none. */
		if (likely(form_is_address(batch->forms[run]) && (state.position & 1) &&
			   fast_state_take(&state, addresses[run], batch_key(batch->atoms[run]))))
			continue;
		if (!take_run(follower, &state, run))
			return false;
	}
	follower->walk.state = state;
	return true;
}

static ALWAYS_INLINE const struct path_entry *home_of(const struct follower *follower, size_t run)
{
	return path_table_home(follower->walk.state.table, follower->resolution.addresses[run],
			       batch_key(follower->batch.atoms[run]));
}

/* Fetches the entries of these runs: first of those with an address, then of those they lead to. */
static ALWAYS_INLINE void prefetch(const struct follower *follower, size_t run, size_t end)
{
	const struct batch *batch = &follower->batch;
	uint16_t others[PREFETCH_RUNS];
	size_t count = 0;

	for (; run < end; run++) {
		__builtin_prefetch(home_of(follower, run));
		others[count] = (uint16_t)run;
		count += run && !form_is_address(batch->forms[run]);
	}
	for (size_t i = 0; i < count; i++) {
		const struct path_entry *before = home_of(follower, others[i] - 1U);
		uint64_t from = follower->resolution.addresses[others[i] - 1U];

		from += select_bits(batch->atoms[others[i] - 1U] == NO_ATOMS, 0,
				    (uint64_t)(int64_t)before->next_delta);
		__builtin_prefetch(path_table_home(
			follower->walk.state.table, from,
			batch_key(atoms_oldest(batch->atoms[others[i]], ATOMS_AFTER_ATOMS))));
	}
}

static ALWAYS_INLINE void follow(struct follower *follower)
{
	bool prefetches = path_cache_is_large(&follower->walker->cache->path_cache);
	size_t count = follower->batch.run_count;

	if (!batch_begin_walk(follower))
		return;
	for (size_t run = 0, end; run < count; run = end) {
		end = prefetches ? MIN(run + PREFETCH_RUNS, count) : count;
		if (prefetches)
			prefetch(follower, run, end);
		if (!follow_runs(follower, run, end))
			return;
	}
	fast_walk_settle(&follower->walk);
}

TARGET_BMI static NOINLINE void follow_bmi(struct follower *follower)
{
	follow(follower);
}

static NOINLINE void follow_plain(struct follower *follower)
{
	follow(follower);
}

/* For a walker that follows no code. */
static void hand_over_all(struct follower *follower)
{
	const struct batch *batch = &follower->batch;
	struct walker *walker = follower->walker;

	for (size_t run = 0; run < batch->run_count; run++) {
		unsigned count = atoms_count(batch->atoms[run]);

		walker_set_position(walker, follower->position + batch->offsets[run]);
		if (form_is_address(batch->forms[run]))
			follow_address(walker, follower->resolution.addresses[run], false);
		else if (batch->forms[run] == FORM_TIMESTAMP)
			fast_path_take_timestamp(follower->fast, batch->bytes + batch->offsets[run],
						 walker->position, 0);
		if (count)
			follow_atoms(walker, batch->atoms[run] ^ 1U << count, count);
	}
}

static void scan(struct fast_path *fast, struct batch *batch)
{
	const struct elements *elements = fast->elements;
	unsigned drops = elements->saw_timestamp_marker ? SHAPE_MARKER : 0;
	size_t size_bytes = (size_t)(fast->stream->end - fast->stream->at);
	bool wants_few = fast->walker->economies & TAPE_FEW_TIMESTAMPS;

	if (fast->walker->economies & TAPE_NO_TIMESTAMPS)
		drops |= SHAPE_TIMESTAMP;
	else if (wants_few && !elements->owes_timestamp)
		drops |= SHAPE_TIMESTAMP | ONLY_SLIGHT;
	else if (wants_few && fast->is_dense)
		size_bytes = MIN(size_bytes, OWED_TIMESTAMP_BYTES);
	scanner_scan(&fast->scanner, fast->stream->at, size_bytes, drops, batch);
	size_bytes = batch->offsets[batch->run_count];
	if (size_bytes >= SPARSE_MIN_BYTES ||
	    (size_bytes > OWED_TIMESTAMP_BYTES / 2 && !batch->timestamps))
		fast->is_dense = batch->timestamps * SPARSE_BYTES_PER_TIMESTAMP >= size_bytes;
}

const uint8_t *batch_run(struct fast_path *fast)
{
	struct elements *elements = fast->elements;
	struct stream *stream = fast->stream;
	const uint8_t *bytes = stream->at;
	struct follower follower;
	struct batch *batch = &follower.batch;
	unsigned scanned_bytes;

	scan(fast, batch);
	scanned_bytes = batch->offsets[batch->run_count];
	follower.resolution.addresses[0] = 0;
	resolve_batch(stream, (uint32_t)elements->speculative, batch, &follower.resolution);
	if (!batch->run_count)
		return bytes + scanned_bytes;

	elements_apply_all(elements);
	follower.fast = fast;
	follower.walker = elements->walker;
	follower.position = stream_position(stream);
	if (follower.walker->surveyed)
		hand_over_all(&follower);
	else if (follower.walker->has_return_stack)
		batch_follow_with_stack(&follower);
	else
		(cpu_has_bmi() ? follow_bmi : follow_plain)(&follower);
	elements_await_commits(elements, follower.resolution.speculative);
	stream->at += batch->offsets[batch->run_count];
	memcpy(stream->history.addresses, follower.resolution.history,
	       sizeof(stream->history.addresses));
	return bytes + scanned_bytes;
}
