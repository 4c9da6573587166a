/*
 * Nearly all trace is an address, then some packets of atoms, then the next
 * address. What limits a decoder is the branch on which of them comes next,
 * which no predictor can guess, and the chain of loads from block to block.
 *
 * dash() has neither. Each turn takes an address if there is one and a stride of
 * atoms, with no branch that depends on the bytes, and looks both up in tables.
 * An address does not depend on the lookups before it, so those of many turns
 * are under way at once. At anything else, such as a miss in a table, it stops,
 * and tread() takes one packet or stride with all due checks.
 */
#include "etm/sprint.h"

#include "etm/stride.h"
#include "flow/follow.h"

/* The longest turn: a 64-bit address and a stride. */
#define TURN_MAX_BYTES (9 + STRIDE_PACKETS)
#define RING_SIZE 4

/* How to take the A64 address packet with some header, if it is one. */
struct form {
	uint8_t size_bytes;
	/* How far back in the history its base is, and which mask says the bits that it replaces.
	 */
	uint8_t age, mask;
	/* 0 for atoms, 1 for an address, and FORM_OTHER. */
	uint8_t is_address;
};

#define FORM_OTHER 2
#define BOTH(...)                        \
	{                                \
		__VA_ARGS__, __VA_ARGS__ \
	}

static const uint64_t address_masks[] = { 0, 0x1ff, 0x1ffff, 0xffffffff, UINT64_MAX };

/* By the header, then the top bit of the byte after it. */
static const struct form forms[256][2] = {
	[0x00 ... 0x8f] = BOTH({ .is_address = FORM_OTHER }),
	[0x90] = BOTH({ 1, 0, 0, 1 }),
	[0x91] = BOTH({ 1, 1, 0, 1 }),
	[0x92] = BOTH({ 1, 2, 0, 1 }),
	[0x93 ... 0x94] = BOTH({ .is_address = FORM_OTHER }),
	[0x95] = { { 2, 0, 1, 1 }, { 3, 0, 2, 1 } },
	[0x96 ... 0x99] = BOTH({ .is_address = FORM_OTHER }),
	[0x9a] = BOTH({ 5, 0, 3, 1 }),
	[0x9b ... 0x9c] = BOTH({ .is_address = FORM_OTHER }),
	[0x9d] = BOTH({ 9, 0, 4, 1 }),
	[0x9e ... 0xbf] = BOTH({ .is_address = FORM_OTHER }),
};

struct sprinter {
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

static ALWAYS_INLINE const struct form *form_at(const uint8_t *at)
{
	return &forms[at[0]][at[1] >> 7];
}

/* For atoms, this is the last address again. */
static ALWAYS_INLINE uint64_t address_at(const uint8_t *at, const struct form *form,
					 const uint64_t *ring, size_t top)
{
	uint64_t raw = load_u64(at + 1), base = ring[(top - form->age) % RING_SIZE];
	/* The second byte has seven bits in the long forms, and eight in the short one. */
	uint64_t high = form->mask > 2 ? raw & ~0xffffULL : (raw & 0x8000) << 1;
	uint64_t bits = high | (raw & 0x7f00) << 1 | (raw & 0x7f) << 2;

	return base ^ ((base ^ bits) & address_masks[form->mask]);
}

/* The atom packets that come next, up to a stride, as their bytes. */
static ALWAYS_INLINE uint32_t stride_at(const uint8_t *at, size_t *size_bytes_ret)
{
	uint64_t word = load_u32(at);
	/* The top bit of each byte that is not an atom header; the fifth byte is not. */
	uint64_t others = ~(word & word << 1) & 0x8080808080ULL;

	*size_bytes_ret = (size_t)__builtin_ctzll(others) / 8;
	return (uint32_t)(word & (others ^ (others - 1)) >> 8);
}

static NOINLINE void dash(struct sprinter *sprinter, const struct flow *flow, const uint8_t *limit)
{
	const struct shortcut_table targets = flow->shortcuts.targets,
				    strides = flow->shortcuts.strides;
	const struct place *places = flow->places.items;
	const uint32_t stamp = flow->stamp;
	const uint8_t *at = sprinter->at;
	struct step *out = sprinter->out;
	size_t top = sprinter->top;
	/*
	 * Where to go on from: the last stride's end, or the address's target. Choosing by
	 * index, not by a conditional move, lets a target go ahead of a slow lookup before it.
	 */
	volatile struct {
		uint32_t block, place;
	} from[2] = { { sprinter->block, sprinter->place } };

	while (at < limit) {
		const struct form *form = form_at(at);
		unsigned is_address = form->is_address;
		uint64_t address = address_at(at, form, sprinter->ring, top), key;
		const struct target_slot *target = shortcuts_target(&targets, address);
		const struct stride_slot *stride;
		uint32_t headers, place;
		size_t size_bytes;

		if (unlikely(is_address != !from[0].block) ||
		    unlikely(places[target->place].stamp != stamp))
			break;
		from[1].block = target->block;
		from[1].place = target->place;
		headers = stride_at(at + form->size_bytes, &size_bytes);
		key = stride_key(from[is_address].block, headers);
		place = from[is_address].place;
		stride = shortcuts_stride(&strides, key);
		if (unlikely(!stride->path))
			break;
		*out++ = (struct step){ stride->path, place };
		from[0].block = stride->next;
		from[0].place = place;
		top += is_address;
		sprinter->ring[top % RING_SIZE] = address;
		at += form->size_bytes + size_bytes;
	}
	sprinter->at = at;
	sprinter->out = out;
	sprinter->top = top;
	sprinter->block = from[0].block;
	sprinter->place = from[0].place;
}

/* Each of these takes what is at @bytes, a copy if the end is near, and returns its size or 0. */
static size_t tread_address(struct sprinter *sprinter, struct walker *walker, const uint8_t *bytes,
			    size_t left)
{
	const struct form *form = form_at(bytes);
	uint64_t address = address_at(bytes, form, sprinter->ring, sprinter->top);
	struct target_slot target;

	if (sprinter->block || form->size_bytes > left)
		return 0;
	target = walker_target(walker, (struct code_point){ address, ISA_A64 });
	if (!target.block)
		return 0;
	sprinter->ring[++sprinter->top % RING_SIZE] = address;
	sprinter->block = target.block;
	sprinter->place = target.place;
	sprinter->given_at = sprinter->out;
	return form->size_bytes;
}

static size_t tread_stride(struct sprinter *sprinter, struct flow *flow, const uint8_t *bytes)
{
	size_t size_bytes;
	uint32_t headers = stride_at(bytes, &size_bytes);
	struct stride_slot stride;

	if (!sprinter->block)
		return 0;
	stride = *shortcuts_stride(&flow->shortcuts.strides, stride_key(sprinter->block, headers));
	if (!stride.key)
		stride = stride_learn(flow, sprinter->block, headers);
	if (!stride.path)
		return 0;
	*sprinter->out++ = (struct step){ stride.path, sprinter->place };
	sprinter->block = stride.next;
	return size_bytes;
}

static size_t tread_cycles(const struct stream *stream, struct walker *walker,
			   const struct sprinter *sprinter)
{
	uint32_t threshold = stream->history.cycle_threshold;
	uint64_t count;
	size_t size_bytes =
		stream->config.cycles_commit ?
			0 :
			packet_cycles(sprinter->at, (size_t)(stream->end - sprinter->at), threshold,
				      &count);

	if (!size_bytes)
		return 0;
	walker->tape.steps.count = (size_t)(sprinter->out - walker->tape.steps.items);
	walker_set_position(walker, stream->end_position - (uint64_t)(stream->end - sprinter->at));
	walker_mark(walker, (struct mark){ .kind = MARK_CYCLES, .cycles = { count, threshold } });
	return size_bytes;
}

static bool tread(struct sprinter *sprinter, const struct stream *stream, struct walker *walker)
{
	size_t left = (size_t)(stream->end - sprinter->at), size_bytes;
	const uint8_t *bytes = sprinter->at;
	uint8_t copy[TURN_MAX_BYTES];

	if (!left)
		return false;
	if (left < sizeof(copy)) {
		memset(copy, 0, sizeof(copy));
		bytes = memcpy(copy, bytes, left);
	}
	switch (form_at(bytes)->is_address) {
	case 0:
		size_bytes = tread_stride(sprinter, walker->flow, bytes);
		break;
	case 1:
		size_bytes = tread_address(sprinter, walker, bytes, left);
		break;
	default:
		size_bytes = tread_cycles(stream, walker, sprinter);
		break;
	}
	sprinter->at += size_bytes;
	return size_bytes;
}

static bool can_start(const struct stream *stream, const struct walker *walker)
{
	return (walker->block || walker->state == AT_INDIRECT) && walker->context.is_64_bit &&
	       !walker->in_guest && !stream->history.is_32_bit && !stream->history.thumb_bits;
}

void sprint(struct stream *stream, struct walker *walker)
{
	uint64_t *history = stream->history.addresses;
	size_t size_bytes = (size_t)(stream->end - stream->at);
	struct sprinter sprinter;
	struct step *first;

	/* A step takes at least a byte. */
	if (!can_start(stream, walker) || !vec_reserve(&walker->tape.steps, size_bytes + 1))
		return;
	flow_set_view(walker->flow, &walker->view, walker->rules);
	first = walker->tape.steps.items + walker->tape.steps.count;
	sprinter = (struct sprinter){ .at = stream->at,
				      .out = first,
				      .block = walker->block,
				      .place = walker->place,
				      .top = 2,
				      .ring = { history[2], history[1], history[0] },
				      .given_at = walker->point_given ? first : NULL };
	do {
		if (size_bytes > TURN_MAX_BYTES)
			dash(&sprinter, walker->flow, stream->end - TURN_MAX_BYTES);
	} while (tread(&sprinter, stream, walker));

	stream->at = sprinter.at;
	for (unsigned age = 0; age < ADDRESS_HISTORY; age++)
		history[age] = sprinter.ring[(sprinter.top - age) % RING_SIZE];
	walker->tape.steps.count = (size_t)(sprinter.out - walker->tape.steps.items);
	walker->point_given = sprinter.given_at == sprinter.out;
	if (sprinter.out != first)
		walker->point_shown = false;
	if (sprinter.block) {
		walker->state = AT_ADDRESS;
		walker->block = sprinter.block;
		walker->place = sprinter.place;
	} else if (sprinter.out != first) {
		follow_indirect_branch(walker, sprinter.out[-1]);
	}
}
