/*
 * With the return stack on, a return has no address after it, and may fall in the
 * middle of a packet. So these strides are keyed by atoms and not by packets, and
 * each ends where the stack is needed: at an indirect branch, or before a second call.
 * Whether a stride pushes or pops is as hard to guess as the trace, so neither branches.
 */
#include "etm/leap.h"

#include "etm/address_forms.h"
#include "flow/follow.h"

/* More would take fewer turns, but each block would need more strides. */
#define LEAP_ATOMS 10

struct leaper {
	struct walker *walker;
	struct step *out;
	/* The block to go on from; 0 after a taken indirect branch. */
	uint32_t block, place;
	/* That branch's block if it is a call, which is pushed once its target is known. */
	uint32_t pending_call;
	/* Its target, if the trace gave one. */
	bool has_target;
	uint64_t target;
	/* Read and not yet followed, oldest in bit 0. */
	uint64_t atoms;
	unsigned atom_count;
};

/* The low byte is zero, which keeps it apart from any name that is made of packets. */
static ALWAYS_INLINE uint64_t name_atoms(const struct leaper *leaper)
{
	uint64_t end = 1ULL << MIN(leaper->atom_count, LEAP_ATOMS);

	return ((leaper->atoms & (end - 1)) | end) << 8;
}

static void trace_stride(struct flow *flow, uint32_t block, uint32_t place, struct stride *stride)
{
	uint32_t edges[LEAP_ATOMS];

	for (uint64_t atoms = stride->atoms >> 8; block && atoms > 1; atoms >>= 1) {
		uint32_t next = flow_plain_successor(flow, block, atoms & 1);
		bool calls = (atoms & 1) && flow->nodes.items[block].is_call;

		if (!next || (calls && (stride->call || block > STRIDE_MAX_CALL)))
			break;
		edges[stride->atom_count++] = EDGE(block, atoms & 1);
		if (calls) {
			stride->call = block;
			stride->calls_indirectly = next == LINK_INDIRECT;
		}
		block = next == LINK_INDIRECT ? 0 : next;
	}
	stride->step.path = stride->atom_count ? flow_add_path(flow, edges, stride->atom_count) : 0;
	stride->step.place = stride->step.path ? place : 0;
	stride->next = block;
}

/* The stride that the table lacked, or had for other code. NULL if there can be none. */
static NOINLINE const struct stride *make_stride(struct walker *walker, uint64_t from,
						 uint64_t atoms, uint32_t block, uint32_t place)
{
	struct flow *flow = walker->flow;
	const struct stride *stride;

	if (!block)
		block = walker_block_at(walker, (struct code_point){ from, ISA_A64 }, &place);
	if (!block)
		return NULL;
	stride = strides_find(&flow->strides, from, atoms);
	if (!stride->atoms || (!(from & 1) && stride->step.place != place)) {
		struct stride made = { .from = from, .atoms = atoms };

		trace_stride(flow, block, place, &made);
		if (!strides_put(&flow->strides, &made)) {
			flow->failed = true;
			return NULL;
		}
		stride = strides_find(&flow->strides, from, atoms);
	}
	return stride->step.path ? stride : NULL;
}

/* Pushes the return address of the block @call, unless that is 0. */
static ALWAYS_INLINE void push_call(struct walker *walker, uint32_t call, uint32_t place)
{
	walker->returns[(walker->return_top + 1) % RETURN_STACK_SIZE] =
		walker_point_after(walker, call, place);
	walker->return_top += call != 0;
	walker->return_count = MIN(walker->return_count + (call != 0), RETURN_STACK_DEPTH);
}

static ALWAYS_INLINE uint64_t choose(bool first, uint64_t a, uint64_t b)
{
	return b ^ ((a ^ b) & -(uint64_t)first);
}

/* Takes one stride, or else changes nothing. */
static ALWAYS_INLINE bool take_stride(struct leaper *leaper, bool has_target)
{
	struct walker *walker = leaper->walker;
	const struct flow *flow = walker->flow;
	const struct code_point *top = &walker->returns[walker->return_top % RETURN_STACK_SIZE];
	bool jumps = has_target || !leaper->block, pops = jumps && !has_target;
	uint64_t address = has_target ? leaper->target : top->address, name = name_atoms(leaper);
	uint64_t from = choose(jumps, address, stride_from_block(leaper->block));
	const struct stride *stride = strides_find(&flow->strides, from, name);
	bool is_stale = flow->places.items[stride->step.place].stamp != flow->stamp;
	bool cannot_pop = (walker->return_count == 0) | (top->isa != ISA_A64) | (top->address & 1) |
			  (leaper->pending_call != 0);

	if (unlikely(pops & cannot_pop))
		return false;
	if (unlikely((stride->step.path == 0) | (jumps & is_stale))) {
		stride = make_stride(walker, from, name, leaper->block, leaper->place);
		if (!stride)
			return false;
	}
	if (has_target)
		push_call(walker, leaper->pending_call, leaper->place);
	walker->return_top -= pops;
	walker->return_count -= pops;
	leaper->place = (uint32_t)choose(jumps, stride->step.place, leaper->place);
	*leaper->out++ = (struct step){ stride->step.path, leaper->place };
	leaper->pending_call = (uint32_t)choose(stride->calls_indirectly, stride->call, 0);
	push_call(walker, stride->call ^ leaper->pending_call, leaper->place);
	leaper->has_target = false;
	leaper->block = stride->next;
	leaper->atoms >>= stride->atom_count;
	leaper->atom_count -= stride->atom_count;
	return true;
}

/* Reads and follows packets until one is not for this loop, or atoms are left over. */
static ALWAYS_INLINE void take_packets(struct leaper *leaper, struct stream *stream)
{
	uint64_t *history = stream->history.addresses;
	uint64_t ring[RING_SIZE] = { history[2], history[1], history[0] };
	const uint8_t *at = stream->at;
	size_t top = 2;

	while (stream->end - at >= ADDRESS_MAX_BYTES && !leaper->atom_count) {
		size_t size_bytes = address_sizes[form_at(at)];

		if (size_bytes && !leaper->block) {
			leaper->target = address_at(at, ring, top);
			leaper->has_target = true;
			ring[++top % RING_SIZE] = leaper->target;
			at += size_bytes;
		}
		while (at < stream->end && *at >= FIRST_ATOM_HEADER &&
		       leaper->atom_count + PACKET_MAX_ATOMS <= 64) {
			uint32_t atoms;
			unsigned count = packet_atoms(*at++, &atoms);

			leaper->atoms |= (uint64_t)atoms << leaper->atom_count;
			leaper->atom_count += count;
		}
		if (!leaper->atom_count || (leaper->has_target && !take_stride(leaper, true)))
			break;
		while (leaper->atom_count && take_stride(leaper, false))
			continue;
	}
	stream->at = at;
	for (unsigned age = 0; age < ADDRESS_HISTORY; age++)
		history[age] = ring[(top - age) % RING_SIZE];
}

/* Gives back whole packets, and follows the rest of the one in which the loop stopped. */
static void unread_atoms(struct stream *stream, struct walker *walker, unsigned left)
{
	while (left) {
		uint32_t atoms;
		unsigned count = packet_atoms(*--stream->at, &atoms);

		if (left < count) {
			walker_set_position(walker, stream_position(stream));
			stream->at++;
			follow_atoms(walker, atoms >> (count - left), left);
			return;
		}
		left -= count;
	}
}

void leap(struct stream *stream, struct walker *walker)
{
	size_t size_bytes = (size_t)(stream->end - stream->at);
	struct leaper leaper;
	struct step *first;

	if (!size_bytes || *stream->at < FIRST_ATOM_HEADER || !walker->context.is_64_bit ||
	    walker->in_guest || stream->history.is_32_bit || stream->history.thumb_bits)
		return;
	walker_set_position(walker, stream_position(stream));
	/* A step takes at least an atom. */
	if (!follow_enter_block(walker) ||
	    !vec_reserve(&walker->tape.steps, size_bytes * PACKET_MAX_ATOMS))
		return;
	flow_set_view(walker->flow, &walker->view, walker->rules);
	first = walker->tape.steps.items + walker->tape.steps.count;
	leaper = (struct leaper){
		.walker = walker, .out = first, .block = walker->block, .place = walker->place
	};
	take_packets(&leaper, stream);
	if (leaper.out != first) {
		walker->tape.steps.count += (size_t)(leaper.out - first);
		walker->point_given = walker->point_shown = false;
		walker->block = leaper.block;
		walker->place = leaper.place;
		if (!leaper.block)
			follow_indirect_branch(walker, leaper.out[-1]);
	}
	if (leaper.has_target)
		follow_address(walker, leaper.target, false);
	unread_atoms(stream, walker, leaper.atom_count);
}
