#include "engine/pending_buffer.h"

/* Few enough that their moments are still in the cache when the caller reads them. */
#define STEPS_AT_ONCE 128

/* What is read in one order: all the recording, or one source's track. */
struct strand {
	struct tape_reader reader;
	struct backlog backlog;
	/* NULL between streams. */
	const struct fragment *fragment;
	const struct trace_source *source;
	/* The first moment that the caller has not had. */
	size_t next;
	/* The stream: none of it has been given; all of it is in the backlog. */
	bool starts, ends;
	/* The reader's tape is the stream's last. */
	bool has_last_tape;
	/* Its place in the merge. */
	uint64_t time;
};

struct replay {
	struct playback *playback;
	enum trace_clock clock;
	bool merges, has_begun;
	uint64_t generation;
	struct block_table table;
	struct strand *strands;
	size_t strand_count;
	/* A heap of those that have more to give, the earliest first. */
	struct strand **waiting;
	size_t waiting_count;
	struct passage passage;
};

static enum trace_clock judge_clock(const struct recording *recording, const char **why_ret)
{
	bool has_timestamps = false, all_virtual = true;

	vec_for_each(source, &recording->sources) {
		has_timestamps |= source_has_timestamps(source);
		all_virtual &= !source_has_timestamps(source) || source->virtual_timestamps;
	}
	if (!has_timestamps) {
		*why_ret = "the trace has no timestamps; record with -e cs_etm/timestamp/";
		return TRACE_CLOCK_NONE;
	}
	if (recording->kind != RECORDING_PERF)
		*why_ret = "only a perf.data says how trace timestamps convert to time";
	else if (!all_virtual)
		*why_ret =
			"the recording does not say that the trace's timestamps come from the virtual counter; that takes a core with FEAT_TRF, and a perf that records ts_source";
	else if (!recording->clock.valid)
		*why_ret =
			"the recording has no usable TIME_CONV record to convert the trace's timestamps with";
	else
		*why_ret = NULL;
	return *why_ret ? TRACE_CLOCK_TICKS : TRACE_CLOCK_PERF;
}

enum trace_clock trace_clock_of(const struct recording *recording, const char **why_ret)
{
	const char *why;

	return judge_clock(recording, why_ret ? why_ret : &why);
}

static struct sl_error *make_strands(struct replay *replay, const struct recording *recording)
{
	size_t count = 1;
	struct sl_error *error = replay->merges ? playback_split(replay->playback, &count) : NULL;

	if (error)
		return error;
	replay->strands = calloc(count + 1, sizeof(struct strand));
	replay->waiting = calloc(count + 1, sizeof(struct strand *));
	if (!replay->strands || !replay->waiting)
		return error_no_memory();
	replay->strand_count = count;
	for (struct strand *strand = replay->strands; strand < replay->strands + count; strand++) {
		strand->backlog.table = &replay->table;
		if (replay->clock == TRACE_CLOCK_PERF)
			strand->backlog.conversion = &recording->clock;
	}
	return NULL;
}

struct sl_error *replay_create(const struct run_options *options, enum replay_order order,
			       struct replay **ret)
{
	struct replay *replay = calloc(1, sizeof(*replay));
	struct sl_error *error;

	if (!replay)
		return error_no_memory();
	replay->clock = trace_clock_of(options->recording, NULL);
	replay->merges = order == REPLAY_BY_TIME && replay->clock != TRACE_CLOCK_NONE &&
			 options->recording->sources.count > 1;
	error = playback_create(options, &replay->playback);
	if (!error)
		error = make_strands(replay, options->recording);
	if (error)
		replay_destroy(replay);
	else
		*ret = replay;
	return error;
}

void replay_destroy(struct replay *replay)
{
	if (!replay)
		return;
	for (size_t i = 0; i < replay->strand_count; i++)
		backlog_deinit(&replay->strands[i].backlog);
	free(replay->strands);
	free(replay->waiting);
	block_table_deinit(&replay->table);
	playback_destroy(replay->playback);
	free(replay);
}

/* A new generation would leave the tapes that other strands hold without meaning. */
static bool take_all_tapes(struct replay *replay)
{
	for (size_t i = 0; i < replay->strand_count; i++) {
		struct strand *strand = &replay->strands[i];

		if (!tape_reader_is_done(&strand->reader) &&
		    !backlog_take(&strand->backlog, &strand->reader, SIZE_MAX))
			return false;
	}
	return true;
}

static struct sl_error *fetch_tape(struct replay *replay, struct strand *strand)
{
	const struct tape *tape;
	struct sl_error *error;

	if (playback_is_full(replay->playback) && !take_all_tapes(replay))
		return error_no_memory();
	error = replay->merges ? playback_next_of(replay->playback,
						  (size_t)(strand - replay->strands), &tape) :
				 playback_next(replay->playback, &tape);
	if (error)
		return error;
	if (replay->generation != playback_generation(replay->playback))
		replay->table.of_graph.count = 0;
	replay->generation = playback_generation(replay->playback);
	strand->reader = (struct tape_reader){ .tape = tape };
	strand->has_last_tape = playback_ends_stream(replay->playback);
	if (tape && !strand->fragment) {
		backlog_begin(&strand->backlog, tape->source);
		strand->source = tape->source;
		strand->fragment = tape->fragment;
		strand->starts = true;
	}
	return NULL;
}

/* Sees to it that the strand has a moment or an end to give. At its own end it has no stream. */
static struct sl_error *refill(struct replay *replay, struct strand *strand)
{
	backlog_drop_ready(&strand->backlog);
	strand->next = 0;
	while (!strand->backlog.ready && !strand->ends) {
		if (!tape_reader_is_done(&strand->reader)) {
			if (!backlog_take(&strand->backlog, &strand->reader, STEPS_AT_ONCE))
				return error_no_memory();
		} else if (strand->fragment && strand->has_last_tape) {
			backlog_end(&strand->backlog);
			strand->ends = true;
		} else {
			struct sl_error *error = fetch_tape(replay, strand);

			if (error || !strand->reader.tape)
				return error;
		}
	}
	return NULL;
}

/* A stream with no timestamp goes where its fragment was closed, or else after the last. */
static void place_strand(const struct replay *replay, struct strand *strand)
{
	const struct backlog *backlog = &strand->backlog;

	if (strand->next == backlog->ready)
		return;
	if (backlog->moments.items[strand->next].time != TIME_UNKNOWN)
		strand->time = backlog->moments.items[strand->next].time;
	else if (replay->clock == TRACE_CLOCK_PERF && strand->starts && strand->ends)
		strand->time = MAX(strand->time, strand->fragment->time_ns);
}

static bool goes_before(const struct strand *a, const struct strand *b)
{
	if (a->time != b->time)
		return a->time < b->time;
	return a->fragment != b->fragment ? a->fragment < b->fragment : a->source < b->source;
}

/* NULL if the strand at @index has none below it in the heap. */
static struct strand **earliest_below(const struct replay *replay, size_t index)
{
	size_t child = 2 * index + 1;

	if (child + 1 < replay->waiting_count &&
	    goes_before(replay->waiting[child + 1], replay->waiting[child]))
		child++;
	return child < replay->waiting_count ? &replay->waiting[child] : NULL;
}

static void sink(struct replay *replay, size_t index)
{
	struct strand *strand = replay->waiting[index], **below;

	while ((below = earliest_below(replay, index)) && goes_before(*below, strand)) {
		replay->waiting[index] = *below;
		index = (size_t)(below - replay->waiting);
	}
	replay->waiting[index] = strand;
}

static struct sl_error *begin(struct replay *replay)
{
	replay->has_begun = true;
	for (size_t i = 0; i < replay->strand_count; i++) {
		struct strand *strand = &replay->strands[i];
		struct sl_error *error = refill(replay, strand);

		if (error)
			return error;
		if (!strand->fragment)
			continue;
		place_strand(replay, strand);
		replay->waiting[replay->waiting_count++] = strand;
	}
	for (size_t i = replay->waiting_count; i--;)
		sink(replay, i);
	return NULL;
}

/* Moves the first strand on, now that the caller is done with its passage. */
static struct sl_error *move_on(struct replay *replay)
{
	struct strand *strand = replay->waiting[0];
	struct sl_error *error = NULL;

	strand->starts = false;
	strand->next += replay->passage.count;
	if (replay->passage.count)
		strand->time =
			MAX(strand->time, replay->passage.moments[replay->passage.count - 1].time);
	if (replay->passage.ends) {
		strand->fragment = NULL;
		strand->ends = false;
	}
	if (strand->next == strand->backlog.ready)
		error = refill(replay, strand);
	if (error)
		return error;
	if (strand->fragment)
		place_strand(replay, strand);
	else
		replay->waiting[0] = replay->waiting[--replay->waiting_count];
	sink(replay, 0);
	return NULL;
}

/* Where the first strand has to give way to another. */
static size_t end_of_turn(const struct replay *replay)
{
	const struct strand *strand = replay->waiting[0];
	struct strand **rival = earliest_below(replay, 0);
	size_t end = strand->next + 1, ready = strand->backlog.ready;

	if (!rival || end >= ready)
		return ready;
	while (end < ready && strand->backlog.moments.items[end].time <= (*rival)->time)
		end++;
	return end;
}

struct sl_error *replay_next(struct replay *replay, const struct passage **ret)
{
	struct sl_error *error = NULL;
	const struct strand *strand;
	size_t end;

	*ret = NULL;
	if (!replay->has_begun)
		error = begin(replay);
	else if (replay->waiting_count)
		error = move_on(replay);
	if (error || !replay->waiting_count)
		return error;
	strand = replay->waiting[0];
	end = end_of_turn(replay);
	replay->passage = (struct passage){
		.source = strand->source,
		.fragment = strand->fragment,
		.starts = strand->starts,
		.ends = strand->ends && end == strand->backlog.ready,
		.moments = strand->backlog.moments.items + strand->next,
		.count = end - strand->next,
		.marks = strand->backlog.marks.items,
		.blocks = replay->table.blocks.items,
		.block_count = replay->table.blocks.count,
	};
	*ret = &replay->passage;
	return NULL;
}

struct sl_error *replay_ledger(const struct replay *replay, struct ledger *ret)
{
	if (!ledger_copy(playback_ledger(replay->playback), ret))
		return error_no_memory();
	for (size_t i = 0; i < replay->strand_count; i++)
		ret->unattributed_cycles += replay->strands[i].backlog.unattributed_cycles;
	return NULL;
}
