#include "engine/worker.h"

#include "base/bisect.h"
#include "decode/etm/etm.h"
#include "decode/ocsd/ocsd.h"
#include "decode/site_survey.h"
#include "engine/trim.h"

/* For all workers together, unless there are so many that each would have too little. */
#define CACHE_BYTES ((size_t)96 << 20)
#define MIN_CACHE_BYTES ((size_t)24 << 20)
/* Past its end a worker takes small chunks, so as to stop soon after the seam. */
#define SEAM_CHUNK_BYTES ((size_t)2 << 10)

static bool init_cache(struct worker *worker)
{
	return block_cache_init(&worker->cache, worker->options->space,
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
	worker->decoders =
		calloc(options->recording->sources.count + 1, sizeof(struct source_decoder *));
	if (!worker->decoders || !init_cache(worker) ||
	    !demux_init(&worker->demux, options->recording,
			!(options->fast_paths_off & FAST_VECTOR)))
		return error_no_memory();
	return NULL;
}

static void source_decoder_destroy(struct source_decoder *decoder)
{
	if (!decoder)
		return;
	if (decoder->backend)
		decoder->backend->destroy(decoder->backend);
	walker_deinit(&decoder->walker);
	trim_destroy(decoder->trim);
	free(decoder);
}

static void report_work(const struct worker *worker)
{
	const struct block_cache_counts *counts = &worker->cache.counts;

	work_counts_add(worker->options->work,
			&(struct work_counts){ .slow_packets = counts->slow_packets,
					       .path_misses = counts->path_misses,
					       .blocks_made = counts->blocks_made,
					       .scanned_bytes = counts->scanned_bytes,
					       .paths_made = counts->paths_made,
					       .space_searches = counts->space_searches,
					       .cache_resets = worker->generation,
					       .demuxed_bytes = worker->demux.read_bytes });
}

void worker_deinit(struct worker *worker)
{
	if (!worker->options)
		return;
	report_work(worker);
	for (size_t i = 0; worker->decoders && i < worker->options->recording->sources.count; i++)
		source_decoder_destroy(worker->decoders[i]);
	free(worker->decoders);
	vec_deinit(&worker->open);
	demux_deinit(&worker->demux);
	block_cache_deinit(&worker->cache);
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

static struct sl_error *source_decoder_create(struct worker *worker, uint32_t index)
{
	const struct trace_source *source = &worker->options->recording->sources.items[index];
	bool opencsd;
	struct sl_error *error = worker_choose_decoder(worker->options, source, &opencsd);
	struct source_decoder *decoder;

	if (error)
		return error;
	decoder = calloc(1, sizeof(*decoder));
	if (!decoder)
		return error_no_memory();
	decoder->source = index;
	walker_init(&decoder->walker, &worker->cache, source);
	decoder->walker.follows_mismatch = follows_mismatch(worker->options);
	decoder->walker.economies = worker->economies;
	if (worker->survey && !site_survey_enlist(worker->survey, &decoder->walker)) {
		source_decoder_destroy(decoder);
		return error_no_memory();
	}
	error = opencsd ? ocsd_decoder_create(source, &decoder->walker, &decoder->backend) :
			  etm_decoder_create(source, &decoder->walker,
					     etm_fast_paths(worker->options), &decoder->backend);
	if (error)
		source_decoder_destroy(decoder);
	else
		worker->decoders[index] = decoder;
	return error;
}

/* Shows on a tape a loss that the ledger counts once for the whole fragment. */
static void show_loss(struct source_decoder *decoder, enum gap_reason reason)
{
	if (reason)
		walker_mark(
			&decoder->walker,
			(struct mark){ .kind = MARK_GAP, .reason = reason, .gap.repeated = true });
}

static uint64_t first_position(const struct worker *worker, uint32_t source)
{
	const struct run_options *options = worker->options;
	struct work work = { worker->work.fragment, source, worker->work.start, 0 };
	size_t found = bisect(at, options->chosen_count, work_is_before(options->chosen[at], work));

	return worker->work.start && options->chosen_positions && found < options->chosen_count ?
		       options->chosen_positions[found] :
		       0;
}

static struct sl_error *open_source_decoder(struct worker *worker, uint32_t index)
{
	struct sl_error *error =
		worker->decoders[index] ? NULL : source_decoder_create(worker, index);
	struct source_decoder *decoder = worker->decoders[index];

	if (error)
		return error;
	if (!vec_push(&worker->open, decoder))
		return error_no_memory();
	decoder->is_open = true;
	decoder->backend->position = first_position(worker, index);
	decoder->walker.is_adrift = worker->work.start && !decoder->backend->position;
	decoder->version_map = version_map_find(worker->options->version_map, worker->work.fragment,
						index, index + 1);
	decoder->gate =
		(struct gate){ .entry.exists = worker->work.start,
			       .exit.exists = worker->past_end,
			       .counts_cycles = source_counts_cycles(decoder->walker.tape.source) };
	if (worker->resume_after && worker->resume_after[index].is_begun)
		decoder->gate.entry = seam_chain_entry(&worker->resume_after[index]);
	walker_begin(&decoder->walker, worker->demux.fragment);
	show_loss(decoder, worker->demux.fragment->lost_before);
	return NULL;
}

static void clear_tapes(struct worker *worker)
{
	vec_for_each(decoder, &worker->open)
		(*decoder)->walker.tape.steps.count = (*decoder)->walker.tape.marks.count = 0;
}

void worker_begin(struct worker *worker, struct work work)
{
	clear_tapes(worker);
	while (worker->open.count)
		worker->open.items[--worker->open.count]->is_open = false;
	worker->work = work;
	worker->past_end = worker->finished = false;
	demux_start(&worker->demux, &worker->options->recording->fragments.items[work.fragment],
		    work.start);
	worker->start_id = worker->demux.frames->id;
}

static void feed_source_decoder(struct source_decoder *decoder, const uint8_t *bytes,
				size_t size_bytes)
{
	struct version_map_span *version_map = &decoder->version_map;
	struct decoder *backend = decoder->backend;
	uint64_t end = backend->position + size_bytes;

	decoder->is_running = true;
	for (; version_map->next != version_map->end && version_map->next->position < end;
	     version_map->next++) {
		if (version_map->next->position > backend->position) {
			size_t part = version_map->next->position - backend->position;

			backend->feed(backend, bytes, part);
			bytes += part;
		}
		walker_narrow(&decoder->walker, &version_map->next->view);
	}
	backend->feed(backend, bytes, end - backend->position);
}

static struct sl_error *count_unknown(struct worker *worker, const struct source_chunk *chunk)
{
	struct ledger_gap gap = { .reason = chunk->reason,
				  .size_bytes = chunk->size_bytes,
				  .first_fragment = worker->demux.fragment };

	return worker->past_end || ledger_add_gap(&worker->ledger, &gap) ? NULL : error_no_memory();
}

static struct sl_error *take_chunk(struct worker *worker, const struct source_chunk *chunk)
{
	struct source_decoder *decoder;

	if (worker->work.source != SOURCE_ALL && worker->work.source != chunk->source)
		return NULL;
	if (chunk->source == SOURCE_UNKNOWN)
		return count_unknown(worker, chunk);
	decoder = worker->decoders[chunk->source];
	if (!decoder || !decoder->is_open) {
		/* A source that first shows up after a cut begins in the fragment's first part. */
		struct sl_error *error;

		if (worker->past_end && worker->work.start)
			return NULL;
		error = open_source_decoder(worker, chunk->source);
		if (error)
			return error;
		decoder = worker->decoders[chunk->source];
	}
	if (!gate_is_shut(&decoder->gate))
		feed_source_decoder(decoder, chunk->bytes, chunk->size_bytes);
	return NULL;
}

static void end_stream(struct source_decoder *decoder)
{
	if (decoder->is_running)
		decoder->backend->finish(decoder->backend);
	decoder->is_running = false;
}

void worker_abandon(struct worker *worker)
{
	vec_for_each(decoder, &worker->open)
		end_stream(*decoder);
}

static void take_barrier(struct worker *worker)
{
	vec_for_each(decoder, &worker->open) {
		if (!(*decoder)->is_running || gate_is_shut(&(*decoder)->gate))
			continue;
		end_stream(*decoder);
		walker_lose(&(*decoder)->walker, GAP_BUFFER_WRAPPED, 0);
	}
}

static void cross_end(struct worker *worker)
{
	worker->past_end = true;
	worker->end_id = worker->demux.frames->id;
	worker->ends_on_frame = worker->demux.offset == worker->work.end;
	vec_for_each(decoder, &worker->open) {
		(*decoder)->gate.exit.exists = true;
		(*decoder)->gate.exit.cut_position = (*decoder)->backend->position;
	}
}

static size_t count_sources(const struct worker *worker)
{
	const struct fragment *fragment = worker->demux.fragment;
	const struct trace_sink *sink;
	size_t count = 0;

	if (fragment->framing == FRAMING_RAW)
		return 1;
	sink = &worker->options->recording->sinks.items[fragment->origin];
	for (unsigned id = 0; id < TRACE_ID_COUNT; id++)
		count += sink->source_of_id[id] < SOURCE_IGNORED;
	return count;
}

/* Past the end of its part, a worker goes on for the decoders that have not reached their seams. */
static bool needs_more(const struct worker *worker)
{
	vec_for_each(decoder, &worker->open) {
		if (!gate_is_shut(&(*decoder)->gate))
			return true;
	}
	return !worker->work.start &&
	       worker->open.count < (worker->work.source == SOURCE_ALL ? count_sources(worker) : 1);
}

static void finish_work(struct worker *worker)
{
	worker->finished = true;
	vec_for_each(decoder, &worker->open) {
		end_stream(*decoder);
		show_loss(*decoder, worker->demux.fragment->lost_after);
	}
}

static struct sl_error *decode_chunk(struct worker *worker)
{
	struct demux *demux = &worker->demux;
	size_t size_bytes = demux->fragment->size_bytes;
	bool more = !worker->past_end && demux_next(demux, worker->work.end);

	if (!more && !worker->past_end && worker->work.end < size_bytes)
		cross_end(worker);
	if (worker->past_end)
		more = needs_more(worker) &&
		       demux_next(demux, MIN(size_bytes, demux->offset + SEAM_CHUNK_BYTES));
	if (!more) {
		finish_work(worker);
		return NULL;
	}
	for (unsigned i = 0; i < demux->chunk_count; i++) {
		struct sl_error *error = take_chunk(worker, &demux->chunks[i]);

		if (error)
			return error;
	}
	if (demux->lost_after)
		take_barrier(worker);
	return NULL;
}

struct sl_error *worker_advance(struct worker *worker)
{
	struct sl_error *error;

	clear_tapes(worker);
	error = run_check_cancelled(worker->options->cancelled);
	if (!error)
		error = decode_chunk(worker);
	if (!error && worker->cache.failed)
		error = error_no_memory();
	vec_for_each(decoder, &worker->open)
		gate_trim(&(*decoder)->gate, &(*decoder)->walker.tape);
	return error;
}

struct sl_error *worker_empty_cache(struct worker *worker)
{
	struct block_cache_counts counts = worker->cache.counts;
	bool ok;

	for (size_t i = 0; i < worker->options->recording->sources.count; i++) {
		if (worker->decoders[i])
			walker_leave_block(&worker->decoders[i]->walker);
	}
	block_cache_deinit(&worker->cache);
	worker->generation++;
	ok = init_cache(worker);
	worker->cache.counts = counts;
	return ok ? NULL : error_no_memory();
}
