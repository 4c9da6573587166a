#include "emulate/funnel.h"

#include "base/map.h"

/* The bursts of OpenCSD's juno_r1_1 capture, as 16 quantiles. */
static const uint8_t burst_bytes[] = { 4, 4, 4, 4, 8, 8, 8, 8, 8, 8, 8, 16, 16, 16, 24, 40 };

struct funnel {
	struct funnel_input *inputs;
	unsigned input_count, turn;
	/* In this burst, and in all. */
	size_t burst_left_bytes, left_bytes;
};

/* Id 0 is padding. */
struct tagged_byte {
	uint8_t trace_id, value;
};

/* The inputs that have trace take turns. */
static struct tagged_byte next_byte(struct funnel *funnel)
{
	if (!funnel->left_bytes)
		return (struct tagged_byte){ 0 };
	while (!funnel->burst_left_bytes) {
		uint64_t choice =
			(hash_pair(funnel->left_bytes, 0) >> 32) % ARRAY_SIZE(burst_bytes);

		funnel->turn = (funnel->turn + 1) % funnel->input_count;
		funnel->burst_left_bytes =
			MIN(burst_bytes[choice], funnel->inputs[funnel->turn].left_bytes);
	}
	struct funnel_input *input = &funnel->inputs[funnel->turn];

	funnel->burst_left_bytes--;
	funnel->left_bytes--;
	input->left_bytes--;
	return (struct tagged_byte){ input->trace_id, *input->bytes++ };
}

size_t funnel_format(uint8_t *frames, struct funnel_input *inputs, unsigned input_count)
{
	struct funnel funnel = { .inputs = inputs, .input_count = input_count };
	uint8_t id = 0;
	size_t count = 0;

	for (unsigned i = 0; i < input_count; i++)
		funnel.left_bytes += inputs[i].left_bytes;
	struct tagged_byte next = next_byte(&funnel);

	/* The last is of padding only: perf can lose what is in the last frame of a record. */
	for (bool is_last = false; !is_last; count++) {
		uint8_t *frame = frames + count * FRAME_BYTES, flags = 0;

		is_last = !next.trace_id;
		/* Only an even byte can be an id, and the last of them has no partner. */
		for (unsigned at = 0; at < FRAME_PAYLOAD_BYTES; at += 2) {
			bool has_partner = at + 1 < FRAME_PAYLOAD_BYTES;
			struct tagged_byte first = next;

			if (first.trace_id != id || (!at && count % FRAMES_PER_ID == 0)) {
				id = first.trace_id;
				frame[at] = id << 1 | 1;
				if (has_partner) {
					frame[at + 1] = first.value;
					next = next_byte(&funnel);
				}
				continue;
			}
			next = next_byte(&funnel);
			if (has_partner && next.trace_id != id) {
				/* Its flag makes the id take effect a byte late. */
				id = next.trace_id;
				frame[at] = id << 1 | 1;
				frame[at + 1] = first.value;
				flags |= 1U << at / 2;
				continue;
			}
			frame[at] = first.value & 0xfe;
			flags |= (first.value & 1) << at / 2;
			if (has_partner) {
				frame[at + 1] = next.value;
				next = next_byte(&funnel);
			}
		}
		frame[FRAME_PAYLOAD_BYTES] = flags;
	}
	return count * FRAME_BYTES;
}
