/*
 * This has to agree with elements.c, which keeps speculative elements in a queue.
 * Here they are simply the last of the runs so far: a commit only lowers a count,
 * and a cancel shortens or drops runs. At a packet that would reach back before the
 * batch, or that the queue would refuse, the batch ends.
 */
#include "decode/etm/resolve.h"

#include "decode/fast_walk.h"

/* How many runs a cancel may reach over; far less than the queue allows. */
#define REACH_MAX_RUNS 32

struct resolver {
	struct batch *batch;
	struct resolution *resolution;
	/* Every address that the batch gives, after the history from before it. */
	uint64_t addresses[ADDRESS_HISTORY + BATCH_SIZE];
	/* Before a run's first packet: the newest of those, and the speculative elements. */
	uint16_t newest[BATCH_SIZE], speculative[BATCH_SIZE];
};

/* Returns the newest address at the end. */
static ALWAYS_INLINE size_t resolve_addresses(struct resolver *resolver, bool speculates, bool bmi)
{
	const struct batch *batch = resolver->batch;
	uint64_t *by_run = resolver->resolution->addresses, *addresses = resolver->addresses;
	size_t newest = ADDRESS_HISTORY - 1, count = batch->run_count;
	const uint8_t *bytes = batch->bytes;

#pragma GCC unroll 4
	for (size_t run = 1; run < count; run++) {
		size_t form = batch->forms[run];

		if (speculates)
			resolver->newest[run] = (uint16_t)newest;
		by_run[run] = addresses[newest + 1] =
			address_at(bytes + batch->offsets[run], form,
				   addresses[newest - address_forms.age[form]], bmi);
		newest += form_is_address(form);
	}
	return newest;
}

/* Whether the runs before @last hold so many atoms, within reach. */
static bool can_reach(const struct batch *batch, size_t last, uint64_t atom_count)
{
	for (size_t run = last; run-- && last - run < REACH_MAX_RUNS;) {
		if (atoms_count(batch->atoms[run]) >= atom_count)
			return true;
		atom_count -= atoms_count(batch->atoms[run]);
	}
	return false;
}

/* Applies a cancel that ends within @atoms. */
static ALWAYS_INLINE uint64_t take_back(uint64_t atoms, uint32_t elements, bool mispredicts)
{
	uint64_t end = 1ULL << (atoms_count(atoms) - elements);

	return ((atoms & (end - 1)) | end) ^ (end * mispredicts) >> 1;
}

/* Applies a cancel that reaches before the @last run, whose atoms are stored. Returns the last. */
static ALWAYS_INLINE size_t take_back_runs(struct batch *batch, size_t last, struct cancel cancel)
{
	size_t run = last;

	for (; atoms_count(batch->atoms[run]) < cancel.elements + cancel.mispredicts; run--) {
		/* Time passed, whatever became of the speculation. */
		bool survives =
			batch->forms[run] == FORM_CYCLES || batch->forms[run] == FORM_TIMESTAMP;

		cancel.elements -= atoms_count(batch->atoms[run]);
		batch->atoms[run] = NO_ATOMS;
		if (!survives)
			batch->forms[run] = FORM_ATOMS;
		last -= run == last && !survives;
	}
	batch->atoms[run] =
		(uint32_t)take_back(batch->atoms[run], cancel.elements, cancel.mispredicts);
	return last;
}

/*
 * The last run from which on an atom is committed, and so all before it is. The queue reads
 * on from there. If it meets a cancel that reaches further back, that has had its effect.
 */
static size_t find_end(const uint32_t *atoms, size_t last, uint64_t speculative)
{
	uint64_t atom_count = atoms_count(atoms[last]);

	while (last && atom_count <= speculative)
		atom_count += atoms_count(atoms[--last]);
	return last;
}

/* The last run so far, and the state after it. */
struct progress {
	size_t last;
	uint64_t atoms, speculative;
};

/* False, with nothing done, if the batch has to end. */
static ALWAYS_INLINE bool take_cancel(struct batch *batch, struct progress *now,
				      struct cancel cancel)
{
	uint64_t depth = (uint64_t)cancel.elements + cancel.mispredicts;
	uint64_t atoms = atoms_join(now->atoms, cancel.atoms | 1U << cancel.atom_count);
	unsigned count = atoms_count(atoms);

	if (unlikely(depth > now->speculative + cancel.atom_count || count > RUN_MAX_ATOMS))
		return false;
	if (depth <= count) {
		now->atoms = take_back(atoms, cancel.elements, cancel.mispredicts);
	} else {
		if (!can_reach(batch, now->last, depth - count))
			return false;
		batch->atoms[now->last] = (uint32_t)atoms;
		now->last = take_back_runs(batch, now->last, cancel);
		now->atoms = batch->atoms[now->last];
	}
	now->speculative += cancel.atom_count - (uint64_t)cancel.elements;
	return true;
}

/* It comes after resolve_addresses(), and returns the same for the batch's new end. */
static ALWAYS_INLINE size_t resolve_speculation(struct resolver *resolver,
						const struct etm_config *config,
						uint64_t speculative)
{
	struct batch *batch = resolver->batch;
	uint64_t *addresses = resolver->resolution->addresses;
	const uint64_t limit = config->max_speculation;
	size_t count = batch->run_count;
	struct progress now = { 0, batch->atoms[0], speculative + atoms_count(batch->atoms[0]) };
	const uint8_t *bytes = batch->bytes;

	for (size_t run = 1; run < count; run++) {
		size_t form = batch->forms[run], offset = batch->offsets[run];
		const uint8_t *at = bytes + offset;
		uint64_t atoms = batch->atoms[run], joined;
		uint64_t commits = at[1] & -(uint64_t)(form == FORM_COMMIT);
		bool joins;

		now.speculative = MIN(now.speculative, limit);
		if (unlikely(form > FORM_ATOMS || commits >= 0x80)) {
			struct reader in = reader_of(at + 1, PACKET_MAX_BYTES);

			if (form == FORM_CANCEL) {
				if (!take_cancel(batch, &now, read_cancel(&in, *at)))
					break;
				now.speculative = MIN(now.speculative, limit);
				/* What follows is as if after a commit of nothing. */
				offset = (size_t)(in.at - bytes);
				form = FORM_COMMIT;
			} else if (form == FORM_CYCLES) {
				commits = read_cycle_commits(&in, *at, config);
			} else if (form == FORM_COMMIT) {
				commits = (uint32_t)read_varint(&in, COUNT_MAX_BYTES);
			}
		}
		if (unlikely(commits > now.speculative))
			break;
		batch->atoms[now.last] = (uint32_t)now.atoms;
		batch->offsets[now.last + 1] = (uint16_t)offset;
		batch->forms[now.last + 1] = (uint8_t)form;
		resolver->newest[now.last + 1] = resolver->newest[run];
		resolver->speculative[now.last + 1] = (uint16_t)now.speculative;
		addresses[now.last + 1] = addresses[run];
		now.speculative += atoms_count(atoms) - commits;
		joined = atoms_join(now.atoms, atoms);
		joins = (form == FORM_COMMIT) & (joined <= UINT32_MAX);
		now.atoms = select_bits(joins, joined, atoms);
		now.last += !joins;
	}
	batch->atoms[now.last] = (uint32_t)now.atoms;
	batch->run_count = find_end(batch->atoms, now.last, MIN(now.speculative, limit));
	if (!batch->run_count)
		return ADDRESS_HISTORY - 1;
	resolver->resolution->speculative = resolver->speculative[batch->run_count];
	return resolver->newest[batch->run_count];
}

static ALWAYS_INLINE void resolve(const struct stream *stream, uint32_t speculative,
				  struct batch *batch, struct resolution *ret, bool bmi)
{
	struct resolver resolver;
	size_t newest;

	resolver.batch = batch;
	resolver.resolution = ret;
	ret->speculative = 0;
	for (unsigned age = 0; age < ADDRESS_HISTORY; age++)
		resolver.addresses[ADDRESS_HISTORY - 1 - age] = stream->history.addresses[age];
	if (stream->config.max_speculation) {
		resolve_addresses(&resolver, true, bmi);
		newest = resolve_speculation(&resolver, &stream->config, speculative);
	} else {
		newest = resolve_addresses(&resolver, false, bmi);
	}
	for (unsigned age = 0; age < ADDRESS_HISTORY; age++)
		ret->history[age] = resolver.addresses[newest - age];
}

TARGET_BMI static NOINLINE void resolve_bmi(const struct stream *stream, uint32_t speculative,
					    struct batch *batch, struct resolution *ret)
{
	resolve(stream, speculative, batch, ret, true);
}

static NOINLINE void resolve_plain(const struct stream *stream, uint32_t speculative,
				   struct batch *batch, struct resolution *ret)
{
	resolve(stream, speculative, batch, ret, false);
}

void resolve_batch(const struct stream *stream, uint32_t speculative, struct batch *batch,
		   struct resolution *ret)
{
	(cpu_has_bmi() ? resolve_bmi : resolve_plain)(stream, speculative, batch, ret);
}

void resolve_atom_offsets(const struct stream *stream, const struct batch *batch, size_t run,
			  uint16_t ret[static RUN_MAX_ATOMS])
{
	struct packet_history history = { 0 };
	size_t count = 0;

	for (size_t offset = batch->offsets[run], end = batch->offsets[run + 1]; offset < end;) {
		struct packet packet;
		size_t size_bytes = packet_parse(&stream->config, &history, batch->bytes + offset,
						 end - offset, &packet);

		for (unsigned i = 0; i < packet.atom_count; i++, count++) {
			if (count < RUN_MAX_ATOMS)
				ret[count] = (uint16_t)offset;
		}
		if (packet.type == PACKET_CANCEL)
			count -= MIN(count, packet.elements);
		offset += size_bytes;
	}
}
