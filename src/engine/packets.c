#include "engine/packets.h"

#include "decode/etm/etm.h"
#include "decode/ocsd/ocsd.h"
#include "engine/stream_table.h"
#include "engine/worker.h"

struct listing {
	packet_visitor visit;
	void *context;
	bool stopped;
};

static bool pass_on(void *context, const struct listed_packet *packet)
{
	struct listing *listing = context;

	listing->stopped = listing->stopped || !listing->visit(listing->context, packet);
	return !listing->stopped;
}

static struct sl_error *list_source(const struct run_options *options, struct demux *demux,
				    uint32_t index, struct listing *listing)
{
	const struct trace_source *source = &options->recording->sources.items[index];
	struct decoder *lister;
	bool opencsd;
	struct sl_error *error = worker_choose_decoder(options, source, &opencsd);

	if (!error)
		error = (opencsd ? ocsd_lister_create : etm_lister_create)(source, pass_on, listing,
									   &lister);
	if (error)
		return error;
	while (!listing->stopped && !(error = run_check_cancelled(options->cancelled)) &&
	       demux_next(demux, demux->fragment->size_bytes)) {
		for (const struct source_chunk *chunk = demux->chunks;
		     chunk < demux->chunks + demux->chunk_count; chunk++) {
			if (chunk->source == index)
				lister->feed(lister, chunk->bytes, chunk->size_bytes);
		}
		if (demux->lost_after)
			lister->finish(lister);
	}
	lister->finish(lister);
	lister->destroy(lister);
	return error;
}

struct sl_error *run_visit_packets(const struct run_options *options,
				   const struct fragment *fragment, packet_visitor visit,
				   void *context)
{
	struct listing listing = { .visit = visit, .context = context };
	struct sl_error *error = NULL;
	struct work work = { .fragment = (uint32_t)(fragment - options->recording->fragments.items),
			     .source = SOURCE_ALL,
			     .end = fragment->size_bytes };
	CLEANUP(stream_table_deinit) struct stream_table table = { 0 };
	CLEANUP(demux_deinit) struct demux demux = { 0 };

	if (!demux_init(&demux, options->recording, !(options->fast_paths_off & FAST_VECTOR)) ||
	    !stream_table_add(&table, &demux, work))
		return error_no_memory();
	for (size_t i = 0; i < table.streams.count && !error && !listing.stopped; i++) {
		const struct stream_entry *stream = &table.streams.items[i];

		if (stream->work.source == SOURCE_UNKNOWN)
			break;
		if (!stream_table_begin(&table, &demux, i))
			return error_no_memory();
		demux.sorted = stream->sorted;
		demux_start(&demux, fragment, 0);
		error = list_source(options, &demux, stream->work.source, &listing);
		stream_table_end(&table, i);
	}
	return error;
}
