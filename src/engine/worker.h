/* One thread's decoders. A worker turns a part of a fragment into tapes, a chunk at a time. */
#ifndef ENGINE_WORKER_H
#define ENGINE_WORKER_H

#include "decode/decoder.h"
#include "engine/demux.h"
#include "engine/run.h"
#include "engine/seam.h"

#define SOURCE_ALL UINT32_MAX

struct work {
	uint32_t fragment;
	/* One index into the recording's sources, SOURCE_UNKNOWN, or SOURCE_ALL. */
	uint32_t source;
	/* Offsets in the fragment. Where one is not an end of it, there is a seam. */
	size_t start, end;
};

static inline bool work_is_before(struct work a, struct work b)
{
	if (a.fragment != b.fragment)
		return a.fragment < b.fragment;
	return a.source != b.source ? a.source < b.source : a.start < b.start;
}

/* Of those that @options has chosen, or else of all fragments. */
static inline struct work run_work_at(const struct run_options *options, size_t index)
{
	if (options->chosen)
		return options->chosen[index];
	return (struct work){ .fragment = (uint32_t)index,
			      .source = SOURCE_ALL,
			      .end = options->recording->fragments.items[index].size_bytes };
}

/* One source's decoder. */
struct source_decoder {
	struct walker walker;
	struct decoder *backend;
	uint32_t source;
	/* It has had bytes in the current work; and its stream has not been ended since. */
	bool is_open, is_running;
	struct version_map_span version_map;
	struct gate gate;
	/* NULL unless the recording is narrowed. */
	struct trim *trim;
};

struct worker {
	const struct run_options *options;
	/* A mask of enum tape_economy, to be set before the first work. */
	unsigned economies;
	/* By source: what earlier parts have given of the work, to be left out. May be NULL. */
	const struct seam_chain *resume_after;
	/* If set before the first work, its decoders take part in that, and follow no code. */
	struct site_survey *survey;
	struct block_cache cache;
	size_t cache_limit_bytes;
	/* How often the block cache has been emptied. */
	uint64_t generation;
	struct demux demux;
	/* By source; NULL until needed. */
	struct source_decoder **decoders;

	struct work work;
	bool past_end, finished;
	/* The decoders of the current work. Each has the tape of the last chunk. */
	VEC(struct source_decoder *) open;
	/* The trace ids in force at the work's start and end, and whether a frame ends there. */
	uint8_t start_id, end_id;
	bool ends_on_frame;

	/* The worker adds only the gaps that are on no tape. */
	struct ledger ledger;
};

/* worker_deinit() is due even on failure. @workers is how many share the memory for caches. */
struct sl_error *worker_init(struct worker *worker, const struct run_options *options,
			     unsigned workers);
void worker_deinit(struct worker *worker);

/* Ends the streams of work that is left unfinished, so that other work can begin. */
void worker_abandon(struct worker *worker);
void worker_begin(struct worker *worker, struct work work);
/* Decodes a chunk, until @finished is set. */
struct sl_error *worker_advance(struct worker *worker);

static inline bool worker_cache_is_full(const struct worker *worker)
{
	return block_cache_size_bytes(&worker->cache) > worker->cache_limit_bytes;
}

/* Empties the block cache, which makes every index into its graph meaningless. */
struct sl_error *worker_empty_cache(struct worker *worker);

/* Whether libopencsd is to decode @source. Fails if the chosen decoder cannot. */
struct sl_error *worker_choose_decoder(const struct run_options *options,
				       const struct trace_source *source, bool *opencsd_ret);

#endif
