#include "engine/worker.h"

#include "decode/etm/etm.h"
#include "decode/ocsd/ocsd.h"

/* For all workers together, unless there are so many that each would have too little. */
#define CACHE_BYTES ((size_t)96 << 20)
#define MIN_CACHE_BYTES ((size_t)24 << 20)
/* Past its end a worker takes small chunks, so as to stop soon after the seam. */
#define SEAM_CHUNK_BYTES ((size_t)2 << 10)

static bool init_flow(struct worker *worker)
{
	return flow_init(&worker->flow, worker->options->space,
			 !(worker->options->fast_paths_off & FAST_LINKS));
}

struct sl_error *worker_init(struct worker *worker, const struct run_options *options,
			     unsigned workers)
{
	*worker = (struct worker){ .options = options,
				   .cache_limit_bytes =
					   options->cache_bytes ?
						   options->cache_bytes :
						   MAX(CACHE_BYTES / workers, MIN_CACHE_BYTES),
				   .finished = true };
	worker->lanes = calloc(options->recording->sources.count + 1, sizeof(struct lane *));
	if (!worker->lanes || !init_flow(worker) ||
	    !reading_init(&worker->reading, options->recording,
			  !(options->fast_paths_off & FAST_VECTOR)))
		return error_no_memory();
	return NULL;
}

static void lane_destroy(struct lane *lane)
{
	if (!lane)
		return;
	if (lane->decoder)
		lane->decoder->destroy(lane->decoder);
	walker_deinit(&lane->walker);
	free(lane);
}

static void report_work(const struct worker *worker)
{
	const struct flow_counts *counts = &worker->flow.counts;

	work_counts_add(worker->options->work,
			&(struct work_counts){ .slow_packets = counts->slow_packets,
					       .path_misses = counts->path_misses,
					       .paths_made = counts->paths_made,
					       .space_searches = counts->space_searches,
					       .cache_resets = worker->generation });
}

void worker_deinit(struct worker *worker)
{
	if (!worker->options)
		return;
	report_work(worker);
	for (size_t i = 0; worker->lanes && i < worker->options->recording->sources.count; i++)
		lane_destroy(worker->lanes[i]);
	free(worker->lanes);
	vec_deinit(&worker->open);
	reading_deinit(&worker->reading);
	flow_deinit(&worker->flow);
	ledger_deinit(&worker->ledger);
}

struct sl_error *worker_choose_decoder(const struct run_options *options,
				       const struct trace_source *source, bool *opencsd_ret)
{
	bool is_native = source->protocol >= PROTOCOL_ETMV4;

	*opencsd_ret = options->decoder == DECODER_OPENCSD || !is_native;
	if (options->decoder == DECODER_NATIVE && !is_native)
		return error_create(
			SL_ERROR_UNSUPPORTED,
			"%s: the native decoder reads ETMv4 and ETE, and this is %s; leave out --decoder, or pass --decoder opencsd",
			options->recording->path, protocol_name(source->protocol));
	return NULL;
}

static bool follows_mismatch(const struct run_options *options)
{
	if (options->on_mismatch == MISMATCH_AUTO)
		return options->recording->kind == RECORDING_SNAPSHOT;
	return options->on_mismatch == MISMATCH_FOLLOW;
}

static unsigned etm_fast_paths(const struct run_options *options)
{
	unsigned off = options->fast_paths_off;

	return (off & (FAST_PATHS | FAST_LINKS) ? 0 : ETM_FAST_PATHS) |
	       (off & FAST_BATCHES ? 0 : ETM_FAST_BATCHES) |
	       (off & FAST_VECTOR ? 0 : ETM_FAST_VECTOR) |
	       (off & FAST_AVX512 ? 0 : ETM_FAST_AVX512);
}

static struct sl_error *lane_create(struct worker *worker, uint32_t index)
{
	const struct trace_source *source = &worker->options->recording->sources.items[index];
	bool opencsd;
	struct sl_error *error = worker_choose_decoder(worker->options, source, &opencsd);
	struct lane *lane;

	if (error)
		return error;
	lane = calloc(1, sizeof(*lane));
	if (!lane)
		return error_no_memory();
	lane->source = index;
	walker_init(&lane->walker, &worker->flow, source);
	lane->walker.follows_mismatch = follows_mismatch(worker->options);
	lane->walker.economies = worker->economies;
	error = opencsd ? ocsd_decoder_create(source, &lane->walker, &lane->decoder) :
			  etm_decoder_create(source, &lane->walker, etm_fast_paths(worker->options),
					     &lane->decoder);
	if (error)
		lane_destroy(lane);
	else
		worker->lanes[index] = lane;
	return error;
}

/* Shows on a tape a loss that the ledger counts once for the whole fragment. */
static void show_loss(struct lane *lane, enum gap_reason reason)
{
	if (reason)
		walker_mark(
			&lane->walker,
			(struct mark){ .kind = MARK_GAP, .reason = reason, .gap.repeated = true });
}

static struct sl_error *open_lane(struct worker *worker, uint32_t index)
{
	struct sl_error *error = worker->lanes[index] ? NULL : lane_create(worker, index);
	struct lane *lane = worker->lanes[index];

	if (error)
		return error;
	if (!vec_push(&worker->open, lane))
		return error_no_memory();
	lane->is_open = true;
	lane->decoder->position = 0;
	lane->schedule =
		schedule_find(worker->options->schedule, worker->work.fragment, index, index + 1);
	lane->gate =
		(struct gate){ .entry.exists = worker->work.start,
			       .exit.exists = worker->past_end,
			       .counts_cycles = source_counts_cycles(lane->walker.tape.source) };
	walker_begin(&lane->walker, worker->reading.fragment);
	show_loss(lane, worker->reading.fragment->lost_before);
	return NULL;
}

static void clear_tapes(struct worker *worker)
{
	vec_for_each(lane, &worker->open)
		(*lane)->walker.tape.steps.count = (*lane)->walker.tape.marks.count = 0;
}

void worker_begin(struct worker *worker, struct work work)
{
	clear_tapes(worker);
	while (worker->open.count)
		worker->open.items[--worker->open.count]->is_open = false;
	worker->work = work;
	worker->past_end = worker->finished = false;
	reading_start(&worker->reading, &worker->options->recording->fragments.items[work.fragment],
		      work.start);
	worker->start_id = worker->reading.frames->id;
}

static void feed_lane(struct lane *lane, const uint8_t *bytes, size_t size_bytes)
{
	struct schedule_span *schedule = &lane->schedule;
	struct decoder *decoder = lane->decoder;
	uint64_t end = decoder->position + size_bytes;

	lane->is_running = true;
	for (; schedule->next != schedule->end && schedule->next->position < end;
	     schedule->next++) {
		if (schedule->next->position > decoder->position) {
			size_t part = schedule->next->position - decoder->position;

			decoder->feed(decoder, bytes, part);
			bytes += part;
		}
		walker_narrow(&lane->walker, &schedule->next->view);
	}
	decoder->feed(decoder, bytes, end - decoder->position);
}

static struct sl_error *count_unknown(struct worker *worker, const struct piece *piece)
{
	struct ledger_gap gap = { .reason = piece->reason,
				  .size_bytes = piece->size_bytes,
				  .first_fragment = worker->reading.fragment };

	return worker->past_end || ledger_add_gap(&worker->ledger, &gap) ? NULL : error_no_memory();
}

static struct sl_error *take_piece(struct worker *worker, const struct piece *piece)
{
	struct lane *lane;

	if (worker->work.source != SOURCE_ALL && worker->work.source != piece->source)
		return NULL;
	if (piece->source == SOURCE_UNKNOWN)
		return count_unknown(worker, piece);
	lane = worker->lanes[piece->source];
	if (!lane || !lane->is_open) {
		/* A source that first shows up after a cut begins in the fragment's first part. */
		struct sl_error *error;

		if (worker->past_end && worker->work.start)
			return NULL;
		error = open_lane(worker, piece->source);
		if (error)
			return error;
		lane = worker->lanes[piece->source];
	}
	if (!gate_is_shut(&lane->gate))
		feed_lane(lane, piece->bytes, piece->size_bytes);
	return NULL;
}

static void end_stream(struct lane *lane)
{
	if (lane->is_running)
		lane->decoder->finish(lane->decoder);
	lane->is_running = false;
}

static void take_barrier(struct worker *worker)
{
	vec_for_each(lane, &worker->open) {
		if (!(*lane)->is_running || gate_is_shut(&(*lane)->gate))
			continue;
		end_stream(*lane);
		walker_lose(&(*lane)->walker, GAP_BUFFER_WRAPPED, 0);
	}
}

static void cross_end(struct worker *worker)
{
	worker->past_end = true;
	worker->end_id = worker->reading.frames->id;
	worker->ends_on_frame = worker->reading.offset == worker->work.end;
	vec_for_each(lane, &worker->open) {
		(*lane)->gate.exit.exists = true;
		(*lane)->gate.exit.cut_position = (*lane)->decoder->position;
	}
}

static size_t count_sources(const struct worker *worker)
{
	const struct fragment *fragment = worker->reading.fragment;
	const struct trace_sink *sink;
	size_t count = 0;

	if (fragment->framing == FRAMING_RAW)
		return 1;
	sink = &worker->options->recording->sinks.items[fragment->origin];
	for (unsigned id = 0; id < TRACE_ID_COUNT; id++)
		count += sink->source_of_id[id] < SOURCE_IGNORED;
	return count;
}

/* Past the end of its part, a worker goes on for the lanes that have not reached their seams. */
static bool needs_more(const struct worker *worker)
{
	vec_for_each(lane, &worker->open) {
		if (!gate_is_shut(&(*lane)->gate))
			return true;
	}
	return !worker->work.start && worker->open.count < count_sources(worker);
}

static void finish_work(struct worker *worker)
{
	worker->finished = true;
	vec_for_each(lane, &worker->open) {
		end_stream(*lane);
		show_loss(*lane, worker->reading.fragment->lost_after);
	}
}

static struct sl_error *decode_chunk(struct worker *worker)
{
	struct reading *reading = &worker->reading;
	size_t size_bytes = reading->fragment->size_bytes;
	bool more = !worker->past_end && reading_next(reading, worker->work.end);

	if (!more && !worker->past_end && worker->work.end < size_bytes)
		cross_end(worker);
	if (worker->past_end)
		more = needs_more(worker) &&
		       reading_next(reading, MIN(size_bytes, reading->offset + SEAM_CHUNK_BYTES));
	if (!more) {
		finish_work(worker);
		return NULL;
	}
	for (unsigned i = 0; i < reading->piece_count; i++) {
		struct sl_error *error = take_piece(worker, &reading->pieces[i]);

		if (error)
			return error;
	}
	if (reading->lost_after)
		take_barrier(worker);
	return NULL;
}

struct sl_error *worker_advance(struct worker *worker)
{
	struct sl_error *error;

	clear_tapes(worker);
	error = decode_chunk(worker);
	if (!error && worker->flow.failed)
		error = error_no_memory();
	vec_for_each(lane, &worker->open)
		gate_trim(&(*lane)->gate, &(*lane)->walker.tape);
	return error;
}

struct sl_error *worker_empty_cache(struct worker *worker)
{
	struct flow_counts counts = worker->flow.counts;
	bool ok;

	for (size_t i = 0; i < worker->options->recording->sources.count; i++) {
		if (worker->lanes[i])
			walker_leave_block(&worker->lanes[i]->walker);
	}
	flow_deinit(&worker->flow);
	worker->generation++;
	ok = init_flow(worker);
	worker->flow.counts = counts;
	return ok ? NULL : error_no_memory();
}
