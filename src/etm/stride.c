#include "etm/stride.h"

#include "etm/packet.h"

/* The stride gets a path only if following it has no effect but the move. */
static struct stride_slot trace_stride(struct flow *flow, uint32_t block, uint32_t headers)
{
	struct stride_slot stride = { .key = stride_key(block, headers) };
	uint32_t edges[STRIDE_PACKETS * PACKET_MAX_ATOMS];
	size_t edge_count = 0;

	for (; headers; headers >>= 8) {
		uint32_t atoms;

		for (unsigned count = packet_atoms(headers & 0xff, &atoms); count;
		     count--, atoms >>= 1) {
			uint32_t next = flow_plain_successor(flow, block, atoms & 1);

			if (!next)
				return stride;
			edges[edge_count++] = EDGE(block, atoms & 1);
			block = next == LINK_INDIRECT ? 0 : next;
		}
	}
	stride.path = flow_add_path(flow, edges, edge_count);
	stride.next = block;
	return stride;
}

struct stride_slot stride_learn(struct flow *flow, uint32_t block, uint32_t headers)
{
	struct stride_slot stride = trace_stride(flow, block, headers);

	if (!shortcuts_put_stride(&flow->shortcuts, stride))
		flow->failed = true;
	return stride;
}
