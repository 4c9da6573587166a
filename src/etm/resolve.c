/*
 * This has to agree with elements.c, which keeps speculative elements in a queue.
 * Here they are simply the last of the runs so far: a commit only lowers a count,
 * and a cancel shortens or drops runs. At a packet that would reach back before the
 * batch, or that the queue would refuse, the batch ends.
 */
#include "etm/resolve.h"

#include "etm/address_forms.h"
#include "etm/fields.h"

/* How many runs a cancel may reach over; far less than the queue allows. */
#define REACH_MAX_RUNS 32

static ALWAYS_INLINE uint64_t scanned_atoms(const struct run *run)
{
	return run->atoms >> 1 >> (63 - run->atom_count);
}

static size_t start_addresses(const struct stream *stream, struct address_list *addresses)
{
	for (unsigned age = 0; age < ADDRESS_HISTORY; age++)
		addresses->items[ADDRESS_HISTORY - 1 - age] = stream->history.addresses[age];
	return ADDRESS_HISTORY - 1;
}

/* Adds the packet's address, if it is one, and returns the index of the newest. */
static ALWAYS_INLINE size_t add_address(uint64_t *addresses, size_t newest, const uint8_t *at,
					enum run_kind kind)
{
	const struct form *form = &forms[form_at(at)];

	addresses[newest + 1] = address_at(at, form, addresses[newest - form->age]);
	return newest + (kind == RUN_ADDRESS);
}

static ALWAYS_INLINE void set_kind(struct run *run, enum run_kind kind)
{
	run->kind = kind;
	run->is_crossed = false;
}

void resolve_addresses(const struct scanner *scanner, const struct stream *stream,
		       struct batch *batch, struct address_list *addresses)
{
	struct run *run = batch->runs, *end = run + batch->run_count;
	size_t newest = start_addresses(stream, addresses);
	const uint8_t *bytes = batch->bytes;

	run->atoms = scanned_atoms(run);
	set_kind(run, RUN_ATOMS);
	while (++run < end) {
		const uint8_t *at = bytes + run->offset;
		enum run_kind kind = scanner->kinds[*at];

		newest = add_address(addresses->items, newest, at, kind);
		run->atoms = scanned_atoms(run);
		run->address = (uint16_t)newest;
		set_kind(run, kind);
	}
	end->address = (uint16_t)newest;
	set_kind(end, RUN_ATOMS);
}

/* Whether the runs up to @last hold so many atoms, within reach. */
static bool can_reach(const struct run *first, const struct run *last, uint64_t atom_count)
{
	for (const struct run *run = last; last - run < REACH_MAX_RUNS; run--) {
		if (run->atom_count >= atom_count)
			return true;
		if (run == first)
			break;
		atom_count -= run->atom_count;
	}
	return false;
}

/* Applies @cancel, but for its atoms, to the runs up to @last. Returns the new last. */
static ALWAYS_INLINE struct run *take_back(struct run *last, struct cancel cancel)
{
	struct run *run = last;

	for (; run->atom_count < cancel.elements + cancel.mispredicts; run--) {
		cancel.elements -= run->atom_count;
		run->atoms = run->atom_count = 0;
		run->is_crossed = true;
		/* Time passed, whatever became of the speculation. */
		if (run->kind != RUN_TIMING)
			run->kind = RUN_ATOMS;
		last -= run == last && run->kind != RUN_TIMING;
	}
	run->atom_count -= cancel.elements;
	run->atoms &= (1ULL << run->atom_count) - 1;
	run->atoms ^= (uint64_t)cancel.mispredicts << run->atom_count >> 1;
	return last;
}

/* The last run that begins with nothing in doubt before it, and a committed atom after. */
static struct run *find_end(struct run *first, struct run *last, uint64_t speculative)
{
	uint64_t atom_count = last->atom_count;

	while (last > first && (atom_count <= speculative || last->is_crossed))
		atom_count += (--last)->atom_count;
	return last;
}

void resolve_speculation(const struct scanner *scanner, const struct stream *stream,
			 uint32_t speculative, struct batch *batch, struct address_list *addresses)
{
	struct run *first = batch->runs, *last = first, *end = first + batch->run_count;
	const uint32_t limit = stream->config.max_speculation;
	size_t newest = start_addresses(stream, addresses);

	first->atoms = scanned_atoms(first);
	set_kind(first, RUN_ATOMS);
	speculative = MIN(speculative + first->atom_count, limit);
	for (const struct run *next = first + 1; next < end; next++) {
		const uint8_t *at = batch->bytes + next->offset;
		struct reader in = reader_of(at + 1, PACKET_MAX_BYTES);
		struct run run = { scanned_atoms(next), next->offset, next->atom_count,
				   .speculative = (uint16_t)speculative };
		enum run_kind kind = scanner->kinds[*at];
		uint32_t commits = kind == RUN_COMMIT ? at[1] : 0;
		bool joins = kind == RUN_COMMIT;

		if (unlikely(kind == RUN_CANCEL)) {
			struct cancel cancel = read_cancel(&in, *at);
			uint64_t depth = (uint64_t)cancel.elements + cancel.mispredicts;

			if (depth > speculative + cancel.atom_count ||
			    last->atom_count + cancel.atom_count > RUN_MAX_ATOMS ||
			    !can_reach(first, last, depth - MIN(depth, cancel.atom_count)))
				break;
			last->atoms |= (uint64_t)cancel.atoms << last->atom_count;
			last->atom_count += cancel.atom_count;
			last = take_back(last, cancel);
			speculative = MIN(speculative + cancel.atom_count - cancel.elements, limit);
			run.offset = (uint16_t)(in.at - batch->bytes);
			run.speculative = (uint16_t)speculative;
			joins = true;
		} else if (unlikely(kind == RUN_TIMING && is_cycles_header(*at))) {
			commits = read_cycle_commits(&in, *at, &stream->config);
		} else if (unlikely(commits & 0x80)) {
			commits = (uint32_t)read_varint(&in, COUNT_MAX_BYTES);
		}
		if (unlikely(commits > speculative))
			break;
		speculative = MIN(speculative - commits + run.atom_count, limit);
		newest = add_address(addresses->items, newest, at, kind);
		run.address = (uint16_t)newest;
		run.kind = joins ? RUN_ATOMS : kind;
		joins &= last->atom_count + run.atom_count <= RUN_SCANNED_ATOMS;
		last->atoms |= run.atoms << last->atom_count & -(uint64_t)joins;
		last->atom_count += run.atom_count & -(unsigned)joins;
		last[1] = run;
		last += !joins;
	}
	batch->run_count = (size_t)(find_end(first, last, speculative) - first);
}

void resolve_atom_offsets(const struct stream *stream, const struct batch *batch,
			  const struct run *run, uint16_t ret[static RUN_MAX_ATOMS])
{
	struct packet_history history = { 0 };
	size_t count = 0;

	for (size_t offset = run->offset, end = run[1].offset; offset < end;) {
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
