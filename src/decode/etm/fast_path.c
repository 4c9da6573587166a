#include "decode/etm/fast_path.h"

#include "decode/etm/etm.h"
#include "decode/etm/resolve.h"

/* Handing over to the walker costs about what a fast path saves on so many bytes. */
#define HAND_OVER_BYTES 8
#define CREDIT_MAX_BYTES 2048
#define PAUSE_FACTOR 16

struct fast_path *fast_path_create(struct stream *stream, struct elements *elements,
				   unsigned allowed)
{
	struct fast_path *fast = malloc(sizeof(*fast));

	if (!fast)
		return NULL;
	*fast = (struct fast_path){ stream, elements, elements->walker,
				    .may_batch = allowed & ETM_FAST_BATCHES,
				    .credit_bytes = CREDIT_MAX_BYTES };
	scanner_init(&fast->scanner, &stream->config,
		     !(allowed & ETM_FAST_VECTOR) ? SCANNER_PORTABLE :
		     allowed & ETM_FAST_AVX512	  ? SCANNER_WIDE_VECTOR :
						    SCANNER_VECTOR);
	return fast;
}

size_t fast_path_take_timestamp(struct fast_path *fast, const uint8_t *at, uint64_t position,
				size_t steps)
{
	struct mark *mark = fast_path_next_mark(fast->walker, position, steps);
	struct packet_history *history = &fast->stream->history;
	struct reader in = reader_of(at + 1, PACKET_MAX_BYTES);

	if (!mark)
		return 0;
	mark->kind = MARK_TIMESTAMP;
	mark->value = history->timestamp = read_timestamp(&in, *at, history->timestamp);
	fast->walker->tape.marks.count += elements_take_timestamp(fast->elements, !(at[1] & 0x80));
	return (size_t)(in.at - at);
}

static bool is_ready(const struct fast_path *fast)
{
	const struct stream *stream = fast->stream;
	const struct elements *elements = fast->elements;

	if (stream->end - stream->at <= ADDRESS_MAX_BYTES || stream->history.is_32_bit ||
	    stream->history.thumb_bits || !scanner_knows(&fast->scanner, *stream->at))
		return false;
	if (!stream->config.max_speculation)
		return elements_idle(elements) ||
		       (*stream->at >= FIRST_ATOM_HEADER && !elements->needs_address);
	return elements->saw_commit && !elements->needs_address &&
	       stream->config.max_speculation <= RESOLVE_MAX_SPECULATIVE;
}

/* Where a scan costs little, it also pays by fetching ahead what a cycle count would wait for. */
static bool wants_batches(const struct fast_path *fast)
{
	return fast->may_batch &&
	       (fast->is_dense || (fast->scanner.kind == SCANNER_WIDE_VECTOR &&
				   fast->stream->history.cycle_threshold &&
				   path_cache_is_large(&fast->walker->cache->path_cache)));
}

/* Where the walker is needed at every turn, as in wrong code, going there and back only costs. */
static void keep_account(struct fast_path *fast, size_t taken_bytes, uint64_t hand_overs)
{
	path_cache_note_trace(&fast->walker->cache->path_cache, taken_bytes);
	fast->credit_bytes += (int64_t)taken_bytes - (int64_t)hand_overs * HAND_OVER_BYTES;
	fast->credit_bytes = MIN(fast->credit_bytes, CREDIT_MAX_BYTES);
	if (fast->credit_bytes >= 0)
		return;
	fast->paused_bytes = (size_t)(CREDIT_MAX_BYTES - fast->credit_bytes * PAUSE_FACTOR);
	fast->credit_bytes = CREDIT_MAX_BYTES / PAUSE_FACTOR;
}

static const uint8_t *sit_out(struct fast_path *fast)
{
	size_t size_bytes = MIN(fast->paused_bytes, (size_t)(fast->stream->end - fast->stream->at));

	fast->paused_bytes -= size_bytes;
	return fast->stream->at + size_bytes;
}

const uint8_t *fast_path_run(struct fast_path *fast)
{
	const struct etm_config *config = &fast->stream->config;
	const uint64_t *slow_packets = &fast->walker->cache->counts.slow_packets;
	bool needs_batches = config->max_speculation || config->has_return_stack;
	const uint8_t *start = fast->stream->at, *next;
	uint64_t slow_before = *slow_packets;

	if (fast->paused_bytes)
		return sit_out(fast);
	if (!is_ready(fast) || (needs_batches && !fast->may_batch))
		return start;
	/* The atoms that come next would commit it all. */
	if (!config->max_speculation)
		elements_apply_all(fast->elements);
	if (fast->walker->surveyed && !needs_batches)
		return survey_run(fast);
	next = needs_batches || wants_batches(fast) ? batch_run(fast) : direct_run(fast);
	keep_account(fast, (size_t)(fast->stream->at - start), 1 + *slow_packets - slow_before);
	return next;
}
