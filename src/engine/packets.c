#include "engine/packets.h"

#include "decode/etm/etm.h"
#include "decode/ocsd/ocsd.h"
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

static struct sl_error *list_source(const struct run_options *options, struct reading *reading,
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
	while (!listing->stopped && reading_next(reading, reading->fragment->size_bytes)) {
		for (const struct piece *piece = reading->pieces;
		     piece < reading->pieces + reading->piece_count; piece++) {
			if (piece->source == index)
				lister->feed(lister, piece->bytes, piece->size_bytes);
		}
		if (reading->lost_after)
			lister->finish(lister);
	}
	lister->finish(lister);
	lister->destroy(lister);
	return NULL;
}

struct sl_error *run_visit_packets(const struct run_options *options,
				   const struct fragment *fragment, packet_visitor visit,
				   void *context)
{
	struct listing listing = { .visit = visit, .context = context };
	struct sl_error *error = NULL;
	struct source_list list;
	struct reading reading;

	if (!reading_init(&reading, options->recording, !(options->fast_paths_off & FAST_VECTOR)))
		return error_no_memory();
	reading_list_sources(&reading, fragment, &list);
	for (unsigned i = 0; i < list.count && list.sources[i] != SOURCE_UNKNOWN && !error; i++) {
		reading_start(&reading, fragment, 0);
		error = list_source(options, &reading, list.sources[i], &listing);
	}
	reading_deinit(&reading);
	return error;
}
