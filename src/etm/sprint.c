#include "etm/sprint.h"

#include "flow/follow.h"

#define STRIDE_BYTES 4
#define ATOMS_PER_PACKET 24
/* The loop reads this far ahead without checking. */
#define MARGIN_BYTES 16

static struct stride_slot trace_stride(struct flow *flow, uint32_t block, uint32_t headers)
{
	struct stride_slot stride = { .key = stride_key(block, headers) };
	uint32_t edges[STRIDE_BYTES * ATOMS_PER_PACKET];
	size_t edge_count = 0;

	for (; headers; headers >>= 8) {
		uint32_t atoms;

		for (unsigned count = packet_atoms(headers & 0xff, &atoms); count;
		     count--, atoms >>= 1) {
			const struct block *from = &flow->graph.blocks.items[block];
			bool taken = atoms & 1, leaves = taken && from->last.kind == INSN_INDIRECT;

			if (!block || from->continues || !block_allows(from, taken) ||
			    (from->last.flags & INSN_EXCEPTION_RETURN))
				return stride;
			edges[edge_count++] = EDGE(block, taken);
			block = flow_successor(flow, block, taken);
			if (!block && !leaves)
				return stride;
		}
	}
	stride.path = flow_add_path(flow, edges, edge_count);
	stride.next = block;
	return stride;
}

static NOINLINE struct stride_slot learn_stride(struct flow *flow, uint32_t block, uint32_t headers)
{
	struct stride_slot stride = trace_stride(flow, block, headers);

	if (!shortcuts_put_stride(&flow->shortcuts, stride))
		flow->failed = true;
	return stride;
}

static NOINLINE struct target_slot learn_target(struct flow *flow, uint64_t address)
{
	struct target_slot target = { address, 0, flow_locate(flow, address).place };

	if (target.place)
		target.block = flow_block_at(flow, target.place, address, ISA_A64);
	if (target.block && !shortcuts_put_target(&flow->shortcuts, target))
		flow->failed = true;
	return target;
}

void sprint(struct stream *stream, struct walker *walker)
{
	struct flow *flow = walker->flow;
	const uint8_t *at = stream->at, *end = stream->end - MARGIN_BYTES;
	uint64_t *history = stream->history.addresses;
	uint32_t block = walker->block, place = walker->place;
	struct step *out, *first;
	bool given = walker->point_given;

	if (stream->end - at <= MARGIN_BYTES || (!block && walker->state != AT_INDIRECT) ||
	    !walker->context.is_64_bit || stream->history.is_32_bit || stream->history.thumb_bits ||
	    walker->in_guest || !vec_reserve(&walker->tape.steps, (size_t)(end - at)))
		return;
	flow_set_view(flow, &walker->view, walker->rules);
	first = out = walker->tape.steps.items + walker->tape.steps.count;
	while (at < end) {
		uint32_t word = load_u32(at);
		uint8_t header = word & 0xff;

		if (header >= FIRST_ATOM_HEADER) {
			uint64_t others = (~(word & word << 1) & 0x80808080U) | 1ULL << 39;
			unsigned bits = (unsigned)__builtin_ctzll(others) - 7;
			uint32_t headers = (uint32_t)(word & ((1ULL << bits) - 1));
			struct stride_slot stride;

			if (!block)
				break;
			stride = *shortcuts_stride(&flow->shortcuts.strides,
						   stride_key(block, headers));
			if (unlikely(!stride.key))
				stride = learn_stride(flow, block, headers);
			if (unlikely(!stride.path))
				break;
			*out++ = (struct step){ stride.path, place };
			block = stride.next;
			at += bits / 8;
			given = false;
		} else {
			uint64_t raw = load_u64(at + 1), address;
			struct target_slot target;
			unsigned size;

			if (block)
				break;
			if (header == 0x95) {
				unsigned more = raw >> 7 & 1;
				uint64_t mask = more ? 0x1ffff : 0x1ff;

				address = (history[0] & ~mask) |
					  (((raw & 0x7f) << 2 | (raw & 0xff00) << 1) & mask);
				size = 2 + more;
			} else if (header == 0x9a || header == 0x9d) {
				uint64_t mask = header == 0x9a ? 0xffffffff : UINT64_MAX;

				address = (history[0] & ~mask) |
					  (((raw & ~0xffffULL) | (raw & 0x7f00) << 1 |
					    (raw & 0x7f) << 2) &
					   mask);
				size = header == 0x9a ? 5 : 9;
			} else if (header >= 0x90 && header <= 0x92) {
				address = history[header & 3];
				size = 1;
			} else {
				break;
			}
			target = *shortcuts_target(&flow->shortcuts.targets, address);
			if (unlikely(flow->places.items[target.place].stamp != flow->stamp))
				target = learn_target(flow, address);
			if (unlikely(!target.block))
				break;
			history[2] = history[1];
			history[1] = history[0];
			history[0] = address;
			block = target.block;
			place = target.place;
			at += size;
			given = true;
		}
	}
	stream->at = at;
	walker->tape.steps.count += (size_t)(out - first);
	if (out != first)
		walker->point_shown = false;
	if (block) {
		walker->state = AT_ADDRESS;
		walker->block = block;
		walker->place = place;
	} else if (out != first) {
		follow_indirect_branch(walker, out[-1]);
	}
	walker->point_given = given;
}
