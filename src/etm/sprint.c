/*
 * Nearly all trace is an address, a few packets of atoms, and the next address.
 * What limits a decoder is the branch on which packet comes next, which no
 * predictor can guess, and the chain of loads from block to block.
 *
 * dash() has little of either. One turn decodes an address of any form and the
 * atom packets after it with no branch, and finds both in one table lookup. That
 * lookup does not depend on the one before, so many are under way at once. At
 * anything else, such as a miss, it stops, and tread() goes on with all checks.
 */
#include "etm/sprint.h"

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

#include "etm/address_forms.h"
#include "flow/follow.h"

/*
 * How many atom packets make one stride at most. Those that do not follow an
 * address are often in a loop that branches at random, where long strides would
 * rarely come again.
 */
#define PACKETS_AFTER_ADDRESS 7
#define PACKETS_AFTER_ATOMS 4
/* A turn reads no further than this: a 64-bit address, and a vector after it. */
#define TURN_BYTES (ADDRESS_MAX_BYTES + 16)

struct sprinter {
	struct stream *stream;
	struct walker *walker;
	const uint8_t *at;
	struct step *out;
	/* What @out was at the last address that no stride followed at once. */
	const struct step *given_at;
	/* The block to go on from; 0 after a taken indirect branch. */
	uint32_t block, place;
	/* The address history, newest at @top. */
	size_t top;
	uint64_t ring[RING_SIZE];
};

/* How many atom packets come @skip_bytes after @at, up to @most. */
static ALWAYS_INLINE size_t count_atoms(const uint8_t *at, size_t skip_bytes, unsigned most)
{
#if defined(__SSE2__)
	/* The load need not wait for @skip_bytes. */
	__m128i bytes = _mm_loadu_si128((const void *)at);
	unsigned atoms =
		(unsigned)_mm_movemask_epi8(_mm_and_si128(bytes, _mm_add_epi8(bytes, bytes)));

	return (unsigned)__builtin_ctz(~atoms >> skip_bytes | 1U << most);
#else
	uint64_t word = load_u64(at + skip_bytes);

	return (unsigned)__builtin_ctzll((~(word & word << 1) & 0x8080808080808080ULL) |
					 0x80ULL << 8 * most) /
	       8;
#endif
}

/* A stride's name for its atoms is their bytes. */
static ALWAYS_INLINE uint64_t name_atoms(const uint8_t *at, size_t count)
{
	return load_u64(at) & ((1ULL << 8 * count) - 1);
}

/* Takes a cycle count, which needs no code, and returns its size; 0 for any other packet. */
static NOINLINE size_t take_cycles(const struct sprinter *sprinter, const uint8_t *at,
				   const struct step *out)
{
	const struct stream *stream = sprinter->stream;
	struct tape *tape = &sprinter->walker->tape;
	uint32_t threshold = stream->history.cycle_threshold;
	size_t left = (size_t)(stream->end - at), size_bytes;
	struct mark *mark;

	if (stream->config.cycles_commit || !vec_reserve(&tape->marks, 1))
		return 0;
	/* Written in place: with a low threshold there is one for every few atoms. */
	mark = &tape->marks.items[tape->marks.count];
	size_bytes = packet_cycles(at, left, threshold, &mark->cycles.count);
	mark->kind = MARK_CYCLES;
	mark->at = (uint32_t)(out - tape->steps.items);
	mark->position = stream->end_position - left;
	mark->cycles.threshold = threshold;
	tape->marks.count += size_bytes != 0;
	return size_bytes;
}

static ALWAYS_INLINE void dash_loop(struct sprinter *sprinter)
{
	const struct flow *flow = sprinter->walker->flow;
	const struct strides strides = flow->strides;
	const struct place *places = flow->places.items;
	const uint8_t *at = sprinter->at, *limit = sprinter->stream->end - TURN_BYTES;
	uint32_t block = sprinter->block, place = sprinter->place, stamp = flow->stamp;
	struct step *out = sprinter->out;
	size_t top = sprinter->top, size_bytes;

	while (at < limit) {
		size_t address_bytes = address_sizes[form_at(at)];
		const struct stride *stride;

		if (likely(address_bytes)) {
			uint64_t address = address_at(at, sprinter->ring, top);

			size_bytes = count_atoms(at, address_bytes, PACKETS_AFTER_ADDRESS);
			stride = strides_find(&strides, address,
					      name_atoms(at + address_bytes, size_bytes));
			if (unlikely(block || places[stride->step.place].stamp != stamp))
				break;
			at += address_bytes;
			sprinter->ring[++top % RING_SIZE] = address;
			place = stride->step.place;
			memcpy(out++, &stride->step, sizeof(*out));
		} else if (*at >= FIRST_ATOM_HEADER) {
			size_bytes = count_atoms(at, 0, PACKETS_AFTER_ATOMS);
			stride = strides_find(&strides, stride_from_block(block),
					      name_atoms(at, size_bytes));
			if (unlikely(!stride->step.path))
				break;
			*out++ = (struct step){ stride->step.path, place };
		} else {
			size_bytes = take_cycles(sprinter, at, out);
			if (!size_bytes)
				break;
			at += size_bytes;
			continue;
		}
		block = stride->next;
		at += size_bytes;
	}
	sprinter->at = at;
	sprinter->out = out;
	sprinter->top = top;
	sprinter->block = block;
	sprinter->place = place;
}

#if defined(__x86_64__)
__attribute__((target("bmi,bmi2"))) static NOINLINE void dash_with_bmi(struct sprinter *sprinter)
{
	dash_loop(sprinter);
}
#endif

static NOINLINE void dash(struct sprinter *sprinter)
{
#if defined(__x86_64__)
	if (__builtin_cpu_supports("bmi2")) {
		dash_with_bmi(sprinter);
		return;
	}
#endif
	dash_loop(sprinter);
}

/* A stride gets a path only if following it has no effect but the move. */
static void trace_stride(struct flow *flow, uint32_t block, uint32_t place, struct stride *stride)
{
	uint32_t edges[PACKETS_AFTER_ADDRESS * PACKET_MAX_ATOMS];
	size_t edge_count = 0;

	for (uint64_t headers = stride->atoms; headers; headers >>= 8) {
		uint32_t atoms;

		for (unsigned count = packet_atoms(headers & 0xff, &atoms); count;
		     count--, atoms >>= 1) {
			uint32_t next = flow_plain_successor(flow, block, atoms & 1);

			if (!next)
				return;
			edges[edge_count++] = EDGE(block, atoms & 1);
			block = next == LINK_INDIRECT ? 0 : next;
		}
	}
	stride->step.path = flow_add_path(flow, edges, edge_count);
	stride->step.place = stride->step.path ? place : 0;
	stride->next = block;
}

/* Takes a stride from the current block, whose name in the table is @from. */
static size_t tread_stride(struct sprinter *sprinter, uint64_t from, const uint8_t *bytes,
			   unsigned most)
{
	struct flow *flow = sprinter->walker->flow;
	size_t size_bytes = count_atoms(bytes, 0, most);
	uint64_t atoms = name_atoms(bytes, size_bytes);
	struct stride stride = *strides_find(&flow->strides, from, atoms);

	if (!atoms || !sprinter->block)
		return 0;
	/* An address may have meant other code when its stride was made. */
	if (!stride.atoms || (!(from & 1) && stride.step.place != sprinter->place)) {
		stride = (struct stride){ .from = from, .atoms = atoms };
		trace_stride(flow, sprinter->block, sprinter->place, &stride);
		if (!strides_put(&flow->strides, &stride))
			flow->failed = true;
	}
	if (!stride.step.path)
		return 0;
	*sprinter->out++ = (struct step){ stride.step.path, sprinter->place };
	sprinter->block = stride.next;
	return size_bytes;
}

static size_t tread_address(struct sprinter *sprinter, const uint8_t *bytes, size_t left)
{
	size_t size_bytes = address_sizes[form_at(bytes)];
	uint64_t address = address_at(bytes, sprinter->ring, sprinter->top);

	if (sprinter->block || size_bytes > left)
		return 0;
	sprinter->block = walker_block_at(sprinter->walker, (struct code_point){ address, ISA_A64 },
					  &sprinter->place);
	if (!sprinter->block)
		return 0;
	sprinter->ring[++sprinter->top % RING_SIZE] = address;
	sprinter->given_at = sprinter->out;
	return size_bytes +
	       tread_stride(sprinter, address, bytes + size_bytes, PACKETS_AFTER_ADDRESS);
}

/* Takes one turn. False if the next packet is not for the fast loop. */
static bool tread(struct sprinter *sprinter)
{
	size_t left = (size_t)(sprinter->stream->end - sprinter->at), size_bytes;
	const uint8_t *bytes = sprinter->at;
	uint8_t copy[TURN_BYTES];

	if (!left)
		return false;
	if (left < sizeof(copy)) {
		memset(copy, 0, sizeof(copy));
		bytes = memcpy(copy, bytes, left);
	}
	if (*bytes >= FIRST_ATOM_HEADER)
		size_bytes = tread_stride(sprinter, stride_from_block(sprinter->block), bytes,
					  PACKETS_AFTER_ATOMS);
	else if (address_sizes[form_at(bytes)])
		size_bytes = tread_address(sprinter, bytes, left);
	else
		size_bytes = take_cycles(sprinter, sprinter->at, sprinter->out);
	sprinter->at += size_bytes;
	return size_bytes;
}

static bool can_start(const struct stream *stream, const struct walker *walker)
{
	return (walker->block || walker->state == AT_INDIRECT) && walker->context.is_64_bit &&
	       !walker->in_guest && !stream->history.is_32_bit && !stream->history.thumb_bits;
}

/* Hands the sprinter's state back. @first is where its steps began. */
static void settle(const struct sprinter *sprinter, const struct step *first)
{
	struct walker *walker = sprinter->walker;

	sprinter->stream->at = sprinter->at;
	for (unsigned age = 0; age < ADDRESS_HISTORY; age++)
		sprinter->stream->history.addresses[age] =
			sprinter->ring[(sprinter->top - age) % RING_SIZE];
	walker->tape.steps.count = (size_t)(sprinter->out - walker->tape.steps.items);
	walker->point_given = sprinter->given_at == sprinter->out;
	if (sprinter->out != first)
		walker->point_shown = false;
	if (sprinter->block) {
		walker->state = AT_ADDRESS;
		walker->block = sprinter->block;
		walker->place = sprinter->place;
	} else if (sprinter->out != first) {
		follow_indirect_branch(walker, sprinter->out[-1]);
	}
}

void sprint(struct stream *stream, struct walker *walker)
{
	const uint64_t *history = stream->history.addresses;
	size_t size_bytes = (size_t)(stream->end - stream->at);
	struct sprinter sprinter;
	struct step *first;

	/* A step takes at least a byte. */
	if (!can_start(stream, walker) || !vec_reserve(&walker->tape.steps, size_bytes + 1))
		return;
	flow_set_view(walker->flow, &walker->view, walker->rules);
	first = walker->tape.steps.items + walker->tape.steps.count;
	sprinter = (struct sprinter){ .stream = stream,
				      .walker = walker,
				      .at = stream->at,
				      .out = first,
				      .given_at = walker->point_given ? first : NULL,
				      .block = walker->block,
				      .place = walker->place,
				      .top = 2,
				      .ring = { history[2], history[1], history[0] } };
	do {
		if (size_bytes > TURN_BYTES)
			dash(&sprinter);
	} while (tread(&sprinter));
	settle(&sprinter, first);
}
