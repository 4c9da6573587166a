#include "analysis/listing/row_reader.h"

/* The paths of a large program are out of the cache, and so is a chunk that had to wait. */
#define PREFETCH_STEPS 8
#define PREFETCH_BYTES 1024

enum path_kind {
	PATH_UNSEEN,
	PATH_PLAIN,
	/* It has a range of several blocks, or is too long. */
	PATH_ODD,
};

/* What the trace units measure. The loop is compiled once for each. */
enum measure {
	MEASURES_NOTHING,
	MEASURES_TIME,
	MEASURES_CYCLES,
};

/* The state of a stream, while it is here. */
struct walk {
	struct pending_buffer *pending;
	struct stream_place place;
	struct sl_listing_row *row, *last_row;
	uint32_t context;
	/* The last range: as in struct listed_path, and the cycles since the last row. */
	uint64_t last, end, cycles;
	uint32_t origin;
	bool ends_taken;
	/* The clock's, which hold before this index. */
	const struct clock_window *window;
	struct clock_interval *interval;
	uint64_t reading_end, latest;
	/* The times that are all within the listing's spans, or all outside them. */
	struct span zone;
	uint64_t counted_cycles, unattributed_cycles;
};

void path_rows_deinit(struct path_rows *rows)
{
	vec_deinit(&rows->paths);
	vec_deinit(&rows->branches);
	vec_deinit(&rows->origins);
}

void path_rows_forget(struct path_rows *rows)
{
	rows->paths.count = rows->branches.count = 0;
}

static bool find_origin(struct row_reader *reader, const struct sl_location *location,
			uint32_t flags, uint32_t *ret)
{
	struct sl_event event = { .type = SL_EVENT_BRANCH,
				  .flags = flags,
				  .from = { 0, location } };

	return row_origin_of(&reader->mirror, &event, ret);
}

/* Adds a block to the end of @path, which it may find to be odd. */
static struct sl_error *add_block(struct row_reader *reader, struct listed_path *path,
				  uint32_t edge, uint64_t address)
{
	const struct block *block = &reader->table.blocks.items[EDGE_BLOCK(edge)];
	struct path_rows *rows = &reader->paths;
	const struct named_block *named;
	struct sl_error *error =
		ranges_name_block(&reader->events.ranges, EDGE_BLOCK(edge), block, &named);
	uint32_t *origin;

	if (error)
		return error;
	if (!vec_extend(&rows->origins, reader->table.blocks.count) ||
	    !vec_reserve(&rows->branches, 1))
		return error_no_memory();
	if (block->continues || (path->blocks && !path->ends_taken && path->end != address))
		path->kind = PATH_ODD;
	if (!path->blocks) {
		path->start = address;
		path->target = row_target_of(named->first);
	} else if (path->ends_taken) {
		rows->branches.items[rows->branches.count++] =
			(struct path_branch){ path->last,	  address,
					      path->origin,	  row_target_of(named->first),
					      path->instructions, path->blocks };
		path->branch_count++;
	}
	origin = &rows->origins.items[EDGE_BLOCK(edge)];
	path->ends_taken = EDGE_TAKEN(edge) && (named->flags & SL_FLAG_BRANCH);
	if (path->ends_taken && !*origin) {
		if (!find_origin(reader, named->last, named->flags | SL_FLAG_TAKEN, origin))
			return error_no_memory();
		++*origin;
	}
	path->origin = *origin - 1;
	path->last = address + named->last_offset;
	path->end = address + block->size_bytes;
	path->last_edge = edge;
	path->instructions += block->instructions;
	path->blocks++;
	return NULL;
}

static NOINLINE struct sl_error *list_path(struct row_reader *reader, const struct graph *graph,
					   struct step step)
{
	struct listed_path *path = &reader->paths.paths.items[step.path];
	struct path edges = graph->paths.items[step.path];
	struct sl_error *error = NULL;

	path->kind =
		edges.edge_count && edges.edge_count < READER_ROOM_ROWS ? PATH_PLAIN : PATH_ODD;
	path->first_branch = (uint32_t)reader->paths.branches.count;
	for (uint32_t i = 0; !error && path->kind == PATH_PLAIN && i < edges.edge_count; i++) {
		struct kept_block kept =
			block_table_keep(&reader->table, graph,
					 graph->edges.items[edges.first_edge + i], step.mapping);

		error = kept.edge ? add_block(reader, path, kept.edge,
					      kept.address - graph->biases.items[step.mapping]) :
				    error_no_memory();
	}
	return error;
}

/* The times around @time at which no span begins or ends. */
static struct span zone_around(const struct spans *spans, uint64_t time)
{
	struct span zone = { spans->count && time != TIME_UNKNOWN,
			     spans->count && time == TIME_UNKNOWN ? TIME_UNKNOWN : UINT64_MAX };

	for (const struct span *span = spans->list; span < spans->list + spans->count; span++) {
		if (span->start <= time)
			zone.start = MAX(zone.start, span->start);
		else
			zone.stop = MIN(zone.stop, span->start - 1);
		if (span->stop >= time)
			zone.stop = MIN(zone.stop, span->stop);
		else
			zone.start = MAX(zone.start, span->stop + 1);
	}
	return zone;
}

/* False where the clock knows no more, where time goes back, and at the edge of a span. */
static ALWAYS_INLINE bool read_clock(struct walk *walk, enum measure measure)
{
	struct stream_clock *clock = &walk->pending->clock;
	uint64_t index = stream_place_index(walk->place);
	struct clock_interval *interval;

	if (index >= clock->known_index)
		return false;
	walk->reading_end = clock->known_index;
	if (measure == MEASURES_CYCLES) {
		walk->window = stream_clock_window(clock, index);
		if (walk->window != &clock->open)
			walk->reading_end = MIN(walk->reading_end, walk->window->end_index);
	}
	if (measure == MEASURES_NOTHING || !clock->has_timestamps)
		return true;
	walk->interval = interval = stream_clock_interval(clock, index);
	walk->reading_end = MIN(walk->reading_end, interval->end_index);
	if (unlikely(interval->end_time < walk->latest || interval->end_time > walk->zone.stop ||
		     (interval->end_weight ? interval->time : interval->end_time) <
			     walk->zone.start))
		return false;
	walk->latest = interval->end_time;
	return true;
}

static ALWAYS_INLINE uint64_t weight_at(const struct walk *walk, uint32_t instructions,
					uint32_t blocks, enum measure measure)
{
	struct stream_place place = { walk->place.instructions + instructions,
				      walk->place.blocks + blocks, 0 };

	return measure == MEASURES_CYCLES ? clock_window_weight(walk->window, place) :
					    place.instructions;
}

static ALWAYS_INLINE uint64_t time_at(const struct walk *walk, uint64_t weight,
				      enum measure measure)
{
	if (measure == MEASURES_NOTHING)
		return TIME_UNKNOWN;
	/* In dense trace most rows are at a timestamp, and spare a division. */
	if (!walk->interval->rate &&
	    ((weight != walk->interval->weight) & (weight < walk->interval->end_weight) &
	     (walk->interval->time != walk->interval->end_time)))
		clock_interval_find_rate(walk->interval);
	return clock_interval_time(walk->interval, weight);
}

/* It has no branch on whether the last range's was taken. */
static ALWAYS_INLINE void take_step(struct walk *walk, const struct listed_path *path,
				    const struct path_branch *branch, uint64_t bias,
				    enum measure measure)
{
	uint64_t has_cycles = measure == MEASURES_CYCLES && walk->window->instructions ? ~0ULL : 0;
	uint64_t weight = weight_at(walk, 0, 0, measure);
	struct sl_listing_row *row = walk->row;

	__builtin_prefetch((char *)row + PREFETCH_BYTES, 1);
	*row = (struct sl_listing_row){ walk->last,
					path->start + bias,
					time_at(walk, weight, measure),
					(uint32_t)walk->cycles,
					walk->context,
					walk->origin,
					path->target };
	row += walk->ends_taken;
	walk->cycles &= (uint64_t)walk->ends_taken - 1;
	for (const struct path_branch *end = branch + path->branch_count; branch < end; branch++) {
		uint64_t next = weight_at(walk, branch->instructions, branch->blocks, measure);

		*row++ = (struct sl_listing_row){ branch->from + bias,
						  branch->to + bias,
						  time_at(walk, next, measure),
						  (uint32_t)(walk->cycles +
							     ((next - weight) & has_cycles)),
						  walk->context,
						  branch->origin,
						  branch->target };
		walk->cycles = 0;
		weight = next;
	}
	walk->cycles +=
		(weight_at(walk, path->instructions, path->blocks, measure) - weight) & has_cycles;
	walk->row = row;
	walk->place.instructions += path->instructions;
	walk->place.blocks += path->blocks;
	walk->last = path->last + bias;
	walk->end = path->end + bias;
	walk->origin = path->origin;
	walk->ends_taken = path->ends_taken;
}

/* False unless it is one that gives no row, and parts no ranges. */
static ALWAYS_INLINE bool take_mark(struct walk *walk, const struct mark *mark,
				    enum measure measure)
{
	if (measure == MEASURES_CYCLES && mark->kind == MARK_CYCLES) {
		walk->counted_cycles += mark->cycles.count;
		walk->unattributed_cycles += walk->window->instructions ? 0 : mark->cycles.count;
	} else if (mark->kind != MARK_TIMESTAMP) {
		return false;
	}
	walk->place.marks++;
	return true;
}

static ALWAYS_INLINE struct sl_error *follow(struct row_reader *reader, struct walk *state,
					     enum measure measure)
{
	struct walk walk = *state;
	struct pending_buffer *pending = walk.pending;
	const struct step *steps = pending->steps.items;
	const struct mark *mark = pending->marks.items + pending->next_mark;
	const struct mark *marks_end = pending->marks.items + pending->marks.count;
	const uint64_t *biases = pending->graph->biases.items;
	const struct listed_path *paths = reader->paths.paths.items;
	size_t kept = pending->kept.count, next = pending->next - kept;
	size_t last_step = pending->steps.count - 1;
	struct sl_error *error = NULL;

	while (stream_place_index(walk.place) < walk.reading_end || read_clock(&walk, measure)) {
		size_t end = mark < marks_end ? mark->at - kept : pending->steps.count;

		if (measure == MEASURES_CYCLES &&
		    unlikely(walk.cycles + walk.window->cycles >= UINT32_MAX))
			break;
		for (; next < end && walk.row <= walk.last_row; next++) {
			const struct listed_path *path = &paths[steps[next].path];
			uint64_t bias = biases[steps[next].mapping];

			__builtin_prefetch(
				&paths[steps[MIN(next + PREFETCH_STEPS, last_step)].path]);
			if (unlikely(path->kind != PATH_PLAIN) &&
			    (path->kind == PATH_ODD ||
			     (error = list_path(reader, pending->graph, steps[next])) ||
			     path->kind == PATH_ODD))
				break;
			if (unlikely(!(walk.ends_taken | (walk.end == path->start + bias))))
				break;
			take_step(&walk, path, reader->paths.branches.items + path->first_branch,
				  bias, measure);
		}
		if (next < end)
			break;
		if (stream_place_index(walk.place) >= walk.reading_end)
			continue;
		if (!take_mark(&walk, mark, measure))
			break;
		mark++;
	}
	pending->next = next + kept;
	pending->next_mark = (size_t)(mark - pending->marks.items);
	*state = walk;
	return error;
}

static NOINLINE struct sl_error *follow_plain(struct row_reader *reader, struct walk *walk)
{
	return follow(reader, walk, MEASURES_NOTHING);
}

static NOINLINE struct sl_error *follow_time(struct row_reader *reader, struct walk *walk)
{
	return follow(reader, walk, MEASURES_TIME);
}

static NOINLINE struct sl_error *follow_cycles(struct row_reader *reader, struct walk *walk)
{
	return follow(reader, walk, MEASURES_CYCLES);
}

static void count_walk(struct ledger *ledger, const struct walk *walk)
{
	ledger->instructions += walk->place.instructions - walk->pending->given.instructions;
	ledger->branches += walk->place.blocks - walk->pending->given.blocks;
	ledger->cycles += walk->counted_cycles;
	ledger->unattributed_cycles += walk->unattributed_cycles;
}

/* Leaves the events, the counts and the input as if all had gone through timed blocks. */
static struct sl_error *end_walk(struct row_reader *reader, struct row_input *input,
				 const struct walk *walk, uint64_t time)
{
	struct pending_buffer *pending = &input->pending;
	const struct spans *spans = reader->events.spans;
	bool has_moved = walk->place.blocks != pending->given.blocks;
	struct timed_block last;
	struct sl_error *error;

	count_walk(&reader->counts.all, walk);
	if (spans_hold(spans, time))
		count_walk(&reader->counts.within, walk);
	else if (time == TIME_UNKNOWN && spans->count)
		reader->counts.untimed_instructions +=
			walk->place.instructions - pending->given.instructions;
	reader->has_left_spans |= spans->count && !spans_hold(spans, time);
	pending->given = walk->place;
	input->latest = walk->latest;
	if (!has_moved)
		return NULL;
	last = (struct timed_block){
		.edge = reader->paths.paths
				.items[pending->steps.items[pending->next - pending->kept.count - 1]
					       .path]
				.last_edge
	};
	last.address = walk->end - reader->table.blocks.items[EDGE_BLOCK(last.edge)].size_bytes;
	error = row_reader_begin_batch(reader, input, NULL, 0);
	if (!error)
		branches_pass_block(events_branches(&reader->events), &reader->events.ranges, &last,
				    walk->cycles);
	return error;
}

struct sl_error *path_rows_add(struct row_reader *reader, struct row_input *input,
			       struct chunk *chunk)
{
	struct pending_buffer *pending = &input->pending;
	struct stream_clock *clock = &pending->clock;
	struct sl_error *error = row_reader_begin_batch(reader, input, NULL, 0);
	struct clock_interval timeless = { .end_time = TIME_UNKNOWN };
	const struct branches *branches;
	struct walk walk;
	uint64_t time;

	if (error)
		return error;
	branches = events_branches(&reader->events);
	if (!branches_follow_on(branches, &reader->events.ranges) ||
	    pending->next < pending->kept.count || branches->cycles >= UINT32_MAX ||
	    (pending->next_mark < pending->marks.count &&
	     pending->marks.items[pending->next_mark].at < pending->kept.count))
		return NULL;
	time = stream_clock_read(clock, stream_place_index(pending->given)).interval->end_time;
	walk = (struct walk){ .pending = pending,
			      .place = pending->given,
			      .row = chunk->rows + chunk->count,
			      .last_row = chunk->rows + CHUNK_ROWS - READER_ROOM_ROWS,
			      .context = branches->last.context->index,
			      .last = branches->last.to.address,
			      .end = branches->last.end,
			      .cycles = branches->cycles,
			      .ends_taken = range_has_branched(&branches->last),
			      .window = &clock->open,
			      .interval = &timeless,
			      .latest = input->latest,
			      .zone = zone_around(reader->events.spans, time) };
	if (!vec_extend(&reader->paths.paths, pending->graph->paths.count) ||
	    (walk.ends_taken && !find_origin(reader, branches->last.to.location,
					     branches->last.flags & ~SL_FLAG_BREAK, &walk.origin)))
		return error_no_memory();
	error = (clock->counts_cycles  ? follow_cycles :
		 clock->has_timestamps ? follow_time :
					 follow_plain)(reader, &walk);
	chunk->count = (uint32_t)(walk.row - chunk->rows);
	return error ? error : end_walk(reader, input, &walk, time);
}
