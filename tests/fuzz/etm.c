/*
 * Any bytes as ETMv4 or ETE trace, of any unit, over any code. The flow must be the same
 * without the fast paths, and in frames. The input is
 *
 *	u8 flags, u32 TRCCONFIGR, TRCIDR0, TRCIDR1, TRCIDR2, TRCIDR8 and TRCDEVARCH
 *	u8 count of pieces of code, each a u64 address, a u16 size and its bytes
 *	the trace
 */
#include "recording/frames.h"
#include "rig.h"

#define PIECES_MAX 4
#define TRACE_ID 0x10

enum flag {
	FOLLOWS_MISMATCH = 1 << 0,
	IS_M_PROFILE = 1 << 1,
	IS_ARMV7 = 1 << 2,
};

static struct trace_source read_source(struct reader *input, unsigned flags)
{
	struct trace_source source = { .profile = flags & IS_M_PROFILE ? PROFILE_M : PROFILE_A,
				       .arch_version = flags & IS_ARMV7 ? 7 : 8 };

	source.etm4.configr = read_u32(input);
	source.etm4.idr0 = read_u32(input);
	source.etm4.idr1 = read_u32(input);
	source.etm4.idr2 = read_u32(input);
	source.etm4.idr8 = read_u32(input);
	source.etm4.devarch = read_u32(input);
	return source;
}

/* One byte of trace in each frame, so that the decoder is fed in pieces of 1,024. */
static byte_list spread_over_frames(struct reader trace, size_t empty_frames)
{
	byte_list frames = { 0 };

	append_uint(&frames, TRACE_ID_PADDING << 1 | 1, 1);
	REQUIRE(vec_extend(&frames, empty_frames * FRAME_BYTES));
	for (size_t i = 0; i < trace.left; i++) {
		uint8_t frame[FRAME_BYTES] = { TRACE_ID << 1 | 1, trace.at[i],
					       TRACE_ID_PADDING << 1 | 1 };

		append(&frames, frame, sizeof(frame));
	}
	return frames;
}

/* The first piece ends @cut bytes into the trace. */
static flow_list decode_in_frames(struct rig *rig, struct run_options options, size_t cut)
{
	const size_t frames_in_chunk = FRAMES_CHUNK_BYTES / FRAME_BYTES;
	struct fragment *fragment = rig->recording.fragments.items;
	byte_list frames = spread_over_frames(reader_of(fragment->bytes, fragment->size_bytes),
					      frames_in_chunk - cut % frames_in_chunk);
	struct trace_sink sink;
	flow_list flow;

	for (size_t id = 0; id < TRACE_ID_COUNT; id++)
		sink.source_of_id[id] = id == TRACE_ID ? 0 : SOURCE_UNKNOWN;
	REQUIRE(vec_push(&rig->recording.sinks, sink));
	fragment->framing = FRAMING_FRAMES;
	fragment->bytes = frames.items;
	fragment->size_bytes = frames.count;
	options.cache_bytes = 1;
	flow = rig_decode(rig, options, ~0U);
	vec_deinit(&frames);
	return flow;
}

void fuzz_etm(struct reader input)
{
	unsigned flags = read_u8(&input);
	struct trace_source source = read_source(&input, flags);
	struct run_options options = { .decoder = DECODER_NATIVE,
				       .on_mismatch = flags & FOLLOWS_MISMATCH ? MISMATCH_FOLLOW :
										 MISMATCH_STOP };
	struct run_options slow = options;
	struct rig rig = { 0 };
	flow_list flow;

	for (unsigned left = read_u8(&input) % (PIECES_MAX + 1); left; left--) {
		uint64_t address = read_u64(&input);

		rig_add_code(&rig, address, read_part(&input, read_u16(&input)));
	}
	if (!input.left) {
		recording_deinit(&rig.recording);
		return;
	}
	rig_start(&rig, source, input);
	slow.fast_paths_off = FAST_PATHS | FAST_LINKS;
	flow = rig_decode(&rig, slow, ~0U);
	require_flow(&flow, rig_decode(&rig, options, ~0U), "the fast loop");
	require_flow(&flow, decode_in_frames(&rig, options, input.left - (flags >> 3)),
		     "decoding in two pieces");
	vec_deinit(&flow);
	rig_deinit(&rig);
}
