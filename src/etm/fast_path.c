#include "etm/fast_path.h"

#include "etm/address_forms.h"
#include "etm/etm.h"
#include "etm/fields.h"

struct fast_path *fast_path_create(struct stream *stream, struct elements *elements,
				   unsigned allowed)
{
	struct fast_path *fast = malloc(sizeof(*fast));

	if (!fast)
		return NULL;
	*fast = (struct fast_path){ stream, elements, .may_batch = allowed & ETM_FAST_BATCHES };
	scanner_init(&fast->scanner, &stream->config, allowed & ETM_FAST_VECTOR);
	return fast;
}

size_t fast_path_take_timing(struct fast_path *fast, const uint8_t *at, uint64_t position,
			     size_t steps)
{
	struct packet_history *history = &fast->stream->history;
	struct walker *walker = fast->elements->walker;
	struct reader in = reader_of(at + 1, PACKET_MAX_BYTES);
	struct mark *mark;

	if (unlikely(!vec_reserve(&walker->tape.marks, 1))) {
		walker->flow->failed = true;
		return 0;
	}
	/* Written in place: there may be one for every few atoms. */
	mark = &walker->tape.marks.items[walker->tape.marks.count];
	mark->at = (uint32_t)steps;
	mark->position = position;
	if (is_timestamp_header(*at)) {
		mark->kind = MARK_TIMESTAMP;
		mark->value = history->timestamp = read_timestamp(&in, *at, history->timestamp);
		walker->tape.marks.count += elements_show_timestamps(fast->elements);
	} else {
		read_cycle_commits(&in, *at, &fast->stream->config);
		mark->kind = MARK_CYCLES;
		mark->cycles.count = read_cycles(&in, *at, history->cycle_threshold);
		mark->cycles.threshold = history->cycle_threshold;
		walker->tape.marks.count++;
	}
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
		return elements_idle(elements);
	return elements->saw_commit && !elements->needs_address &&
	       stream->config.max_speculation <= RUN_MAX_SPECULATIVE;
}

const uint8_t *fast_path_run(struct fast_path *fast)
{
	const struct etm_config *config = &fast->stream->config;
	bool needs_batches = config->max_speculation || config->has_return_stack;

	if (!is_ready(fast) || (needs_batches && !fast->may_batch))
		return fast->stream->at;
	return needs_batches || (fast->is_dense && fast->may_batch) ? batch_run(fast) :
								      direct_run(fast);
}
