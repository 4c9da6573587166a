/*
 * Without timestamps, nearly all trace is an address, a few packets of atoms, and
 * the next address. What limits a decoder is the branch on which packet comes next,
 * which no predictor can guess, and the chain of loads from block to block.
 *
 * This loop has little of either. One turn decodes an address of any form and the
 * atom packets after it with no branch, and finds both in one table lookup. That
 * lookup does not depend on the one before, so many are under way at once.
 */
#include "decode/etm/atom_keys.h"
#include "decode/etm/fast_path.h"

/*
 * How many atom packets make one key at most. Those that do not follow an address are
 * often in a loop that branches at random, where long keys would rarely come again.
 */
#define PACKETS_AFTER_ADDRESS 7
#define PACKETS_AFTER_ATOMS 4
/* A turn reads no further than this: a 64-bit address, and a vector after it. */
#define TURN_BYTES (ADDRESS_MAX_BYTES + 16)
/* A timestamp of nine bytes with a cycle count. */
#define TIMING_MAX_BYTES 13
#define RING_SIZE 4
/* The trace is dense if it has so many timestamps in so few bytes. */
#define DENSE_TIMESTAMPS 16
#define DENSE_BYTES 512

struct direct {
	struct fast_path *fast;
	struct fast_walk walk;
	/* The bytes being read, which may be a copy of the stream's; and the position of their end.
	 */
	const uint8_t *at, *end;
	uint64_t end_position;
	/* The address history, newest at @top. */
	size_t top;
	uint64_t ring[RING_SIZE];
};

/* Gathers the atoms of the packets from @at on, as far as @end or as they fit. */
static ALWAYS_INLINE uint64_t gather_atoms(const uint8_t **at, const uint8_t *end)
{
	uint64_t atoms = 0;
	unsigned count = 0;

	do {
		uint32_t more;
		unsigned more_count = packet_atoms(*(*at)++, &more);

		atoms |= (uint64_t)more << count;
		count += more_count;
	} while (*at < end && **at >= FIRST_ATOM_HEADER &&
		 count <= FAST_WALK_MAX_ATOMS - PACKET_MAX_ATOMS);
	return atoms | 1ULL << count;
}

/*
 * Follows the packets at @at that the cache has missed, and returns their size; or else does
 * nothing, and returns 0. Unless they get a path it goes on, as what follows is as rare.
 */
static NOINLINE size_t take_missed(struct direct *direct, const uint8_t *at, size_t size_bytes)
{
	struct fast_walk *walk = &direct->walk;
	struct path_entry entry = { .from = walk->state.position, .key = key_of(at, size_bytes) };
	size_t first = fast_walk_steps(walk, &walk->state);
	const uint8_t *next = at;

	if (likely(!fast_walk_wants(walk, entry.from, entry.key))) {
		if (likely(fast_walk_links(walk, gather_atoms(&next, direct->end)) == NO_ATOMS))
			return (size_t)(next - at);
		fast_walk_undo(walk, first, entry.from);
		return 0;
	}
	while (next < at + size_bytes) {
		if (fast_walk_links(walk, gather_atoms(&next, at + size_bytes)) != NO_ATOMS) {
			fast_walk_undo(walk, first, entry.from);
			return 0;
		}
	}
	fast_walk_admit(walk, first, &entry);
	return size_bytes;
}

static size_t take_known_leg(struct direct *direct, const uint8_t *at, size_t top)
{
	const uint8_t *next = at;
	uint64_t atoms = gather_atoms(&next, direct->end), end;
	size_t form;

	if (direct->end - next <= TURN_BYTES || !address_sizes[header_and_more(next)])
		return 0;
	form = forms_of_addresses[header_and_more(next)];
	end = address_at(next, form, direct->ring[(top - address_forms.age[form]) % RING_SIZE],
			 false);
	return fast_walk_known_leg(&direct->walk, atoms, end) ? (size_t)(next - at) : 0;
}

/* As take_missed(), in a kernel whose open sites the atoms may lead through. */
static NOINLINE size_t take_missed_or_leg(struct direct *direct, const uint8_t *at,
					  size_t size_bytes, size_t top)
{
	uint64_t hash = path_hash(direct->walk.state.position, key_of(at, size_bytes));
	uint32_t *hint = &direct->walk.walker->cache->known_legs
				  .hints[hash / (UINT64_MAX / KNOWN_LEG_HINTS + 1)];
	uint32_t tag = (uint32_t)(hash >> 16);
	size_t taken = *hint == tag ? take_known_leg(direct, at, top) : 0;

	if (!taken)
		taken = take_missed(direct, at, size_bytes);
	if (!taken && direct->walk.state.position >> 63)
		*hint = tag;
	return taken;
}

static void note_timestamp(struct fast_path *fast, uint64_t position)
{
	if (++fast->timestamps < DENSE_TIMESTAMPS)
		return;
	fast->is_dense = fast->may_batch && position - fast->timestamps_from < DENSE_BYTES;
	fast->timestamps = 0;
	fast->timestamps_from = position;
}

static NOINLINE size_t take_timestamp(struct fast_path *fast, const uint8_t *at, uint64_t position,
				      size_t steps)
{
	if (fast->is_dense)
		return 0;
	if (*at == HEADER_TIMESTAMP_MARKER)
		return fast->elements->saw_timestamp_marker;
	if (!is_timestamp_header(*at))
		return 0;
	note_timestamp(fast, position);
	return fast_path_take_timestamp(fast, at, position, steps);
}

/* Takes a packet that needs no code, and returns its size; 0 if it is not for this loop. */
static ALWAYS_INLINE size_t take_timing(struct direct *direct, const uint8_t *at, size_t steps)
{
	uint64_t position = direct->end_position - (uint64_t)(direct->end - at);

	if (direct->end - at < TIMING_MAX_BYTES)
		return 0;
	if (direct->fast->scanner.forms[*at] == FORM_CYCLES)
		return fast_path_take_cycles(direct->fast, at, position, steps);
	return take_timestamp(direct->fast, at, position, steps);
}

/* Takes turns that begin before @limit. Returns whether it got there. */
static ALWAYS_INLINE bool take_turns(struct direct *direct, const uint8_t *limit, bool bmi)
{
	struct fast_walk *walk = &direct->walk;
	struct fast_state state = walk->state;
	const uint8_t *at = direct->at;
	size_t top = direct->top;

	while (at < limit) {
		size_t header = header_and_more(at), address_bytes = address_sizes[header],
		       size_bytes;
		uint64_t key;

		if (likely(address_bytes)) {
			size_t form = forms_of_addresses[header];
			uint64_t address = address_at(
				at, form, direct->ring[(top - address_forms.age[form]) % RING_SIZE],
				bmi);

			if (unlikely(!fast_state_accepts(&state, address)))
				break;
			size_bytes = count_packets(at, address_bytes, PACKETS_AFTER_ADDRESS);
			direct->ring[++top % RING_SIZE] = address;
			at += address_bytes;
			key = key_of(at, size_bytes);
			if (likely(fast_state_take(&state, address, key))) {
				at += size_bytes;
				continue;
			}
			fast_walk_give(walk, &state, address);
			if (!size_bytes)
				continue;
		} else if (*at >= FIRST_ATOM_HEADER) {
			size_bytes = count_packets(at, 0, PACKETS_AFTER_ATOMS);
			key = key_of(at, size_bytes);
			if (likely(fast_state_take(&state, state.position, key))) {
				at += size_bytes;
				continue;
			}
		} else {
			size_bytes = take_timing(direct, at, fast_walk_steps(walk, &state));
			if (!size_bytes)
				break;
			at += size_bytes;
			continue;
		}
		walk->state = state;
		size_bytes = unlikely(walk->walker->cache->known_legs.steps.count) ?
				     take_missed_or_leg(direct, at, size_bytes, top) :
				     take_missed(direct, at, size_bytes);
		state = walk->state;
		if (!size_bytes)
			break;
		at += size_bytes;
	}
	walk->state = state;
	direct->at = at;
	direct->top = top;
	return at >= limit;
}

TARGET_BMI static NOINLINE bool take_turns_bmi(struct direct *direct, const uint8_t *limit)
{
	return take_turns(direct, limit, true);
}

static NOINLINE bool take_turns_to(struct direct *direct, const uint8_t *limit)
{
	return cpu_has_bmi() ? take_turns_bmi(direct, limit) : take_turns(direct, limit, false);
}

/* The last bytes are read from a copy, so that a turn can read past them. */
static void take_tail(struct direct *direct)
{
	const uint8_t *end = direct->end;
	size_t left = (size_t)(end - direct->at);
	uint8_t copy[2 * TURN_BYTES] = { 0 };

	if (left <= ADDRESS_MAX_BYTES)
		return;
	direct->at = memcpy(copy, direct->at, left);
	direct->end = copy + left;
	take_turns_to(direct, direct->end - ADDRESS_MAX_BYTES);
	direct->at = end - (direct->end - direct->at);
	direct->end = end;
}

const uint8_t *direct_run(struct fast_path *fast)
{
	struct stream *stream = fast->stream;
	uint64_t *history = stream->history.addresses;
	size_t left = (size_t)(stream->end - stream->at);
	struct direct direct = { .fast = fast,
				 .at = stream->at,
				 .end = stream->end,
				 .end_position = stream->end_position,
				 .top = 2,
				 .ring = { history[2], history[1], history[0] } };

	/* A path that the cache has takes at least a byte. */
	if (!fast_walk_begin(&direct.walk, fast->elements->walker, left))
		return stream->end;
	if (left <= TURN_BYTES || take_turns_to(&direct, stream->end - TURN_BYTES))
		take_tail(&direct);
	fast_walk_settle(&direct.walk);
	stream->at = direct.at;
	for (unsigned age = 0; age < ADDRESS_HISTORY; age++)
		history[age] = direct.ring[(direct.top - age) % RING_SIZE];
	/* If atoms come next, the walker is needed for one of those that made the last key. */
	for (unsigned i = 0; i < PACKETS_AFTER_ADDRESS && direct.at < stream->end &&
			     *direct.at >= FIRST_ATOM_HEADER;
	     i++)
		direct.at++;
	return direct.at;
}
