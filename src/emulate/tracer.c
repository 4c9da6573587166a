#include "emulate/tracer.h"

#include "emulate/model.h"

/*
 * A unit that is asked for a timestamp on every cycle writes one as often as it has room. The
 * waits are uneven, so that the same path is not always cut into the same packets.
 */
#define ROOM_MAX_CYCLES 8
#define ROOM_MAX_WAYPOINTS 3

void tracer_init(struct tracer *tracer, const struct etm_features *features)
{
	*tracer = (struct tracer){ .request_ns = UINT64_MAX };
	etm_encoder_init(&tracer->encoder, features);
}

static void stamp(struct tracer *tracer, uint64_t time_ns)
{
	const struct etm_features *features = &tracer->encoder.features;
	uint64_t tick_ns = model_tick_ns(features);

	/* Rounded up, it stays after the last record; and the next is more than a tick away. */
	etm_encode_timestamp(&tracer->encoder,
			     (time_ns - MODEL_COUNTER_ZERO_NS + tick_ns - 1) / tick_ns,
			     tracer->cycles);
	if (!features->timestamp_pace || features->timestamp_pace == ETM_PACE_SYNCS_ONLY)
		return;
	tracer->request_ns = (time_ns | ((1U << (features->timestamp_pace - 1)) - 1)) + 1;
	tracer->room_ns = time_ns + 1 + hash_pair(time_ns, 0) % ROOM_MAX_CYCLES;
	tracer->passed_over = 0;
}

void tracer_mark_time(struct tracer *tracer, uint64_t time_ns)
{
	const struct etm_encoder *encoder = &tracer->encoder;

	if (encoder->features.timestamps &&
	    (encoder->features.timestamp_pace != ETM_PACE_SYNCS_ONLY || !encoder->timestamp))
		stamp(tracer, time_ns);
}

static void commit_all(struct tracer *tracer)
{
	etm_encode_commit(&tracer->encoder, tracer->encoder.uncommitted);
}

void tracer_flush(struct tracer *tracer, uint64_t time_ns)
{
	commit_all(tracer);
	/* perf drops whatever follows a record's last timestamp. */
	if (tracer->encoder.features.timestamps)
		stamp(tracer, time_ns);
}

/* What follows a waypoint or an exception. */
static ALWAYS_INLINE void count_and_stamp(struct tracer *tracer, bool sent_address,
					  uint64_t time_ns)
{
	uint32_t threshold = tracer->encoder.features.cycle_threshold;

	if (threshold && tracer->cycles >= threshold) {
		/* A count is of the cycles up to a commit. */
		commit_all(tracer);
		tracer->cycles = etm_encode_cycles(&tracer->encoder, tracer->cycles);
	}
	if (unlikely(tracer->wants_timestamp)) {
		tracer->wants_timestamp = false;
		tracer_mark_time(tracer, time_ns);
	} else if (time_ns >= tracer->request_ns && (sent_address || time_ns >= tracer->room_ns ||
						     ++tracer->passed_over == ROOM_MAX_WAYPOINTS)) {
		stamp(tracer, time_ns);
	}
}

void tracer_waypoint(struct tracer *tracer, const struct stretch *stretch, uint64_t next_address,
		     uint64_t time_ns)
{
	struct etm_encoder *encoder = &tracer->encoder;
	uint64_t end = stretch->address + 4ULL * stretch->count;
	bool is_indirect = stretch->last.kind == INSN_INDIRECT;
	unsigned flags = stretch->last.flags;
	bool taken = next_address != end || !(flags & INSN_CONDITIONAL);
	bool speculates = encoder->features.max_speculation;

	if (!speculates ||
	    !speculation_guess(&tracer->speculation, encoder, stretch, taken, next_address))
		etm_encode_atom(encoder, taken);
	if (is_indirect && likely(!(flags & INSN_EXCEPTION_RETURN)))
		etm_encode_target(encoder, next_address, flags & INSN_CALL);
	if (flags & INSN_CALL)
		etm_note_call(encoder, end);
	if (speculates)
		speculation_advance(&tracer->speculation, encoder);
	count_and_stamp(tracer, is_indirect, time_ns);
	/* After the count, since decoders drop what follows it if the record ends there. */
	if (unlikely(flags & INSN_EXCEPTION_RETURN) && !encoder->features.is_ete)
		etm_encode_exception_return(encoder);
}

void tracer_exception(struct tracer *tracer, enum etm_exception_type type, uint64_t return_address,
		      uint64_t time_ns)
{
	etm_encode_exception(&tracer->encoder, type, return_address);
	commit_all(tracer);
	count_and_stamp(tracer, true, time_ns);
}
