#include "replay/timeline.h"

#include "base/bisect.h"

#define WINDOW_ROWS ((uint64_t)1 << 16)
#define MAX_CHUNKS 256
#define MAX_CHECKPOINT_BYTES ((size_t)64 << 20)
/* So many instructions, 1 MiB of code, have bits of their own in a summary. */
#define ADDRESS_BITS ((size_t)1 << 18)
/* Besides those that are skimmed, of which a few hundred follow each at most. */
#define ROWS_PER_POLL 16384

/* In a later pass: blocks before the rows that are wanted, and those in which nothing matches. */
enum {
	STAMP_EARLY = 1,
	STAMP_DULL
};

struct summary {
	uint64_t addresses[ADDRESS_BITS / 64];
	/* By id: the threads that ran, and those that did after a gap. */
	struct small_set threads, holes;
	struct small_set placed;
};

static inline void add_bit(uint64_t *words, size_t count, uint64_t number)
{
	words[number / 64 % count] |= 1ULL << number % 64;
}

static bool has_bit(const uint64_t *words, size_t count, uint64_t number)
{
	return words[number / 64 % count] >> number % 64 & 1;
}

static inline void set_add(struct small_set *set, uint64_t number)
{
	add_bit(set->words, SMALL_SET_WORDS, number);
}

/* For 0, whether it has any. */
static bool set_has_thread(const struct small_set *set, uint32_t id)
{
	static const struct small_set empty;

	return id ? has_bit(set->words, SMALL_SET_WORDS, id) :
		    memcmp(set, &empty, sizeof(empty)) != 0;
}

static void chunk_deinit(struct chunk *chunk)
{
	checkpoint_deinit(&chunk->checkpoint);
	free(chunk->summary);
}

void timeline_deinit(struct timeline *timeline)
{
	vec_for_each(chunk, &timeline->chunks)
		chunk_deinit(chunk);
	vec_deinit(&timeline->chunks);
	for (size_t i = 0; i < ARRAY_SIZE(timeline->windows); i++) {
		vec_deinit(&timeline->windows[i].rows);
		vec_deinit(&timeline->windows[i].callers);
	}
	vec_deinit(&timeline->is_displaced);
	playback_deinit(&timeline->playback);
}

/* ---- The first pass ---- */

static void join_neighbours(struct timeline *timeline)
{
	struct chunk *chunks = timeline->chunks.items;
	size_t count = timeline->chunks.count;

	for (size_t i = 0; i < count; i += 2) {
		if (i + 1 < count) {
			uint64_t *to = (uint64_t *)chunks[i].summary;
			const uint64_t *from = (const uint64_t *)chunks[i + 1].summary;

			for (size_t word = 0; word < sizeof(struct summary) / sizeof(*to); word++)
				to[word] |= from[word];
			chunk_deinit(&chunks[i + 1]);
		}
		chunks[i / 2] = chunks[i];
	}
	timeline->chunks.count = (count + 1) / 2;
}

static bool is_crowded(const struct timeline *timeline)
{
	size_t size_bytes = 0;

	vec_for_each(chunk, &timeline->chunks)
		size_bytes += chunk->checkpoint.stacks.size_bytes;
	return timeline->chunks.count == MAX_CHUNKS ||
	       (timeline->chunks.count > 1 && size_bytes > MAX_CHECKPOINT_BYTES);
}

static bool add_chunk(struct timeline *timeline, uint64_t *chunk_rows)
{
	struct chunk *chunk;

	if (is_crowded(timeline)) {
		join_neighbours(timeline);
		*chunk_rows *= 2;
	}
	if (!vec_push(&timeline->chunks, (struct chunk){ 0 }))
		return false;
	chunk = vec_last(&timeline->chunks);
	chunk->summary = calloc(1, sizeof(*chunk->summary));
	return chunk->summary && playback_save(&timeline->playback, &chunk->checkpoint);
}

static inline void sum_up(struct playback *playback, const struct row *row, uint32_t stamp,
			  struct summary *summary)
{
	uint32_t id = playback->lives.items[row->life].id;

	set_add(&summary->threads, id);
	if (unlikely(row->hole.reason))
		set_add(&summary->holes, id);
	if (likely(*playback->stamp == stamp))
		return;
	*playback->stamp = stamp;
	set_add(&summary->placed, row->placed);
	for (uint32_t i = 0; i < row->instructions; i++)
		add_bit(summary->addresses, ADDRESS_BITS / 64,
			row->address / INSTRUCTION_BYTES + i);
}

struct sl_error *timeline_index(struct timeline *timeline, struct ledger *ret)
{
	struct playback *playback = &timeline->playback;
	uint64_t chunk_rows = WINDOW_ROWS, end_row = chunk_rows;
	struct sl_error *error;
	const struct row *row;
	uint32_t stamp = 1;

	*ret = (struct ledger){ 0 };
	if (!add_chunk(timeline, &chunk_rows))
		return error_no_memory();
	error = playback_start(playback, &timeline->chunks.items->checkpoint, NULL);
	while (!error && !(error = playback_next(playback, &row)) && row) {
		sum_up(playback, row, stamp, vec_last(&timeline->chunks)->summary);
		playback_skim(playback, stamp, end_row);
		if (playback->next_row < end_row)
			continue;
		if (!add_chunk(timeline, &chunk_rows))
			return error_no_memory();
		end_row += chunk_rows;
		stamp++;
	}
	if (!error)
		error = timed_reader_ledger(playback->reader, ret);
	vec_for_each(life, &playback->lives) {
		life->last_hole = life->hole;
		life->has_left_root = false;
	}
	timeline->row_count = playback->next_row;
	playback->is_first_pass = false;
	playback_stop(playback);
	return error;
}

/* ---- Playing again ---- */

static size_t chunk_of(const struct timeline *timeline, uint64_t row)
{
	return vec_first_above(&timeline->chunks, checkpoint.row, row) - 1;
}

static uint64_t chunk_start(const struct timeline *timeline, size_t index)
{
	return index < timeline->chunks.count ? timeline->chunks.items[index].checkpoint.row :
						timeline->row_count;
}

static struct sl_error *next_row(struct timeline *timeline, const struct row **ret)
{
	struct playback *playback = &timeline->playback;
	struct sl_error *error = playback_next(playback, ret);

	if (!error && !*ret)
		return error_create(SL_ERROR_INPUT,
				    "%s: the trace ends sooner than it did; has the file changed?",
				    playback->handle->recording.path);
	if (error || !timeline->is_interrupted || ++timeline->unpolled_rows < ROWS_PER_POLL)
		return error;
	timeline->unpolled_rows = 0;
	return timeline->is_interrupted(timeline->context) ?
		       error_create(SL_ERROR_CANCELLED, "interrupted") :
		       NULL;
}

/* Begins a pass whose next row is @first, and that is good up to @end. */
static struct sl_error *play_from(struct timeline *timeline, uint64_t first, uint64_t end)
{
	const struct chunk *chunks = timeline->chunks.items;
	size_t after = chunk_of(timeline, end - 1) + 1;
	struct sl_error *error =
		playback_start(&timeline->playback, &chunks[chunk_of(timeline, first)].checkpoint,
			       after < timeline->chunks.count ? &chunks[after].checkpoint : NULL);
	const struct row *row;

	while (!error && timeline->playback.next_row < first &&
	       !(error = next_row(timeline, &row))) {
		*timeline->playback.stamp = STAMP_EARLY;
		playback_skim(&timeline->playback, STAMP_EARLY, first);
	}
	return error;
}

static struct sl_error *fill_window(struct timeline *timeline, struct row_window *window,
				    uint64_t first)
{
	uint64_t end = MIN(first + WINDOW_ROWS, timeline->row_count);
	struct sl_error *error = play_from(timeline, first, end);

	window->first_row = first;
	window->rows.count = window->callers.count = 0;
	if (!error && !(vec_reserve(&window->rows, end - first) && vec_extend(&window->callers, 1)))
		error = error_no_memory();
	playback_keep_callers(&timeline->playback, &window->callers);
	while (!error && timeline->playback.next_row < end) {
		const struct row *row;

		error = next_row(timeline, &row);
		if (!error)
			window->rows.items[window->rows.count++] = *row;
	}
	playback_stop(&timeline->playback);
	return error;
}

static bool window_holds(const struct row_window *window, uint64_t row)
{
	return row - window->first_row < window->rows.count;
}

/* Puts the window that holds @row first; or if none does, the one to fill again. */
static bool find_window(struct timeline *timeline, uint64_t row)
{
	struct row_window *windows = timeline->windows, first = windows[0];

	if (!window_holds(&first, row)) {
		windows[0] = windows[1];
		windows[1] = first;
	}
	return window_holds(windows, row);
}

static struct sl_error *load_window(struct timeline *timeline, uint64_t row)
{
	return find_window(timeline, row) ?
		       NULL :
		       fill_window(timeline, timeline->windows, row - row % WINDOW_ROWS);
}

struct sl_error *timeline_row(struct timeline *timeline, uint64_t moment, struct row *ret)
{
	struct sl_error *error = load_window(timeline, MOMENT_ROW(moment));

	if (!error)
		*ret = timeline->windows->rows
			       .items[MOMENT_ROW(moment) - timeline->windows->first_row];
	return error;
}

/* ---- Searching ---- */

struct search {
	const struct query *query;
	struct small_set displaced;
	uint64_t start, end;
	bool backwards, trusts_summaries;
	uint64_t found;
};

static size_t first_breakpoint(const struct query *query, uint64_t address)
{
	return bisect(at, query->breakpoint_count, query->breakpoints[at] < address);
}

static bool instruction_matches(const struct timeline *timeline, const struct query *query,
				const struct row *row, uint32_t index)
{
	uint64_t address = row_address(row, index);
	size_t at = first_breakpoint(query, address);

	return (at < query->breakpoint_count && query->breakpoints[at] == address) ||
	       (query->wants_holes && !index && row->hole.reason) ||
	       (query->wants_displaced && timeline_is_displaced(timeline, row->placed)) ||
	       (row->level < query->below_level &&
		(address < query->range_start || address >= query->range_end));
}

/* By its code alone. */
static inline bool block_may_match(const struct timeline *timeline, const struct query *query,
				   const struct row *row)
{
	size_t at = first_breakpoint(query, row->address);

	return (at < query->breakpoint_count &&
		query->breakpoints[at] - row->address <
			(uint64_t)row->instructions * INSTRUCTION_BYTES) ||
	       timeline_is_displaced(timeline, row->placed);
}

static inline bool is_of_thread(const struct timeline *timeline, const struct query *query,
				const struct row *row)
{
	return !query->thread_id ||
	       timeline->playback.lives.items[row->life].id == query->thread_id;
}

static inline bool row_may_match(const struct timeline *timeline, const struct query *query,
				 const struct row *row)
{
	return is_of_thread(timeline, query, row) &&
	       timeline_shows(timeline, &timeline->playback.lives.items[row->life], row->address) &&
	       (row->level < query->below_level || row->hole.reason ||
		block_may_match(timeline, query, row));
}

/* Whether the row has a match, which then replaces what was found. */
static inline bool search_row(const struct timeline *timeline, struct search *search,
			      const struct row *row, uint64_t number)
{
	uint64_t first, end;

	if (!row_may_match(timeline, search->query, row))
		return false;
	first = MAX(search->start, MOMENT(number, 0));
	end = MIN(search->end, MOMENT(number, row->instructions));
	for (uint64_t i = 0; first + i < end; i++) {
		uint64_t moment = search->backwards ? end - 1 - i : first + i;

		if (instruction_matches(timeline, search->query, row, MOMENT_INDEX(moment))) {
			search->found = moment;
			return true;
		}
	}
	return false;
}

static bool chunk_may_match(const struct search *search, const struct summary *summary)
{
	const struct query *query = search->query;

	if (!search->trusts_summaries)
		return true;
	if (!set_has_thread(&summary->threads, query->thread_id))
		return false;
	for (size_t i = 0; i < query->breakpoint_count; i++)
		if (has_bit(summary->addresses, ADDRESS_BITS / 64,
			    query->breakpoints[i] / INSTRUCTION_BYTES))
			return true;
	for (size_t i = 0; i < SMALL_SET_WORDS; i++)
		if (summary->placed.words[i] & search->displaced.words[i])
			return true;
	return query->below_level ||
	       (query->wants_holes && set_has_thread(&summary->holes, query->thread_id));
}

static uint64_t first_row_of(const struct search *search)
{
	return MOMENT_ROW(search->start);
}

static uint64_t end_row_of(const struct search *search)
{
	return MOMENT_ROW(search->end - 1) + 1;
}

/* Rules out the rows from @first up to @end, which are at the search's near end. */
static void pass_over(struct search *search, uint64_t first, uint64_t end)
{
	if (search->backwards)
		search->end = MOMENT(first, 0);
	else
		search->start = MOMENT(end, 0);
}

static void search_window(const struct timeline *timeline, struct search *search)
{
	const struct row_window *window = timeline->windows;
	uint64_t first = MAX(first_row_of(search), window->first_row);
	uint64_t end = MIN(end_row_of(search), window->first_row + window->rows.count);

	for (uint64_t i = 0; first + i < end; i++) {
		uint64_t number = search->backwards ? end - 1 - i : first + i;

		if (search_row(timeline, search, &window->rows.items[number - window->first_row],
			       number))
			return;
	}
	pass_over(search, first, end);
}

/* Plays up to @most chunks, from @index on in the search's direction, while they may match. */
static struct sl_error *search_chunks(struct timeline *timeline, struct search *search,
				      size_t index, size_t most)
{
	/* Such a pass reads from the recording's start anyway. */
	bool takes_all = !sync_index_is_selective(timeline->playback.positions.index);
	struct playback *playback = &timeline->playback;
	size_t low = index, high = index + 1;
	const struct row *row;
	struct sl_error *error;
	uint64_t first, end;

	while (takes_all || high - low < most) {
		size_t next = search->backwards ? low - 1 : high;

		if (next >= timeline->chunks.count ||
		    !(takes_all || chunk_may_match(search, timeline->chunks.items[next].summary)))
			break;
		search->backwards ? low-- : high++;
	}
	first = MAX(first_row_of(search), chunk_start(timeline, low));
	end = MIN(end_row_of(search), chunk_start(timeline, high));
	error = play_from(timeline, first, end);
	while (!error && playback->next_row < end && !(error = next_row(timeline, &row))) {
		if (search_row(timeline, search, row, playback->next_row - 1) && !search->backwards)
			break;
		if (!block_may_match(timeline, search->query, row))
			*playback->stamp = STAMP_DULL;
		/* A level is not the block's, so a step must see each row of its thread. */
		if (!search->query->below_level || !is_of_thread(timeline, search->query, row))
			playback_skim(playback, STAMP_DULL, end);
	}
	playback_stop(playback);
	pass_over(search, first, end);
	return error;
}

struct sl_error *timeline_find(struct timeline *timeline, const struct query *query, uint64_t start,
			       uint64_t end, bool backwards, uint64_t *ret)
{
	struct search search = { .query = query,
				 .start = start,
				 .end = MIN(end, MOMENT(timeline->row_count, 0)),
				 .backwards = backwards,
				 .trusts_summaries = playback_has_fast_paths(&timeline->playback),
				 .found = NO_MOMENT };
	struct sl_error *error = NULL;
	/* Most searches end nearby, so the first to be played is kept as a window. */
	size_t most_chunks = 0;

	for (size_t i = 0; query->wants_displaced && i < timeline->is_displaced.count; i++)
		if (timeline->is_displaced.items[i])
			set_add(&search.displaced, i);
	while (!error && search.found == NO_MOMENT && search.start < search.end) {
		uint64_t row = backwards ? end_row_of(&search) - 1 : first_row_of(&search);
		size_t index = chunk_of(timeline, row);

		if (!chunk_may_match(&search, timeline->chunks.items[index].summary)) {
			pass_over(&search, chunk_start(timeline, index),
				  chunk_start(timeline, index + 1));
		} else if (find_window(timeline, row)) {
			search_window(timeline, &search);
		} else {
			error = most_chunks ? search_chunks(timeline, &search, index, most_chunks) :
					      load_window(timeline, row);
			most_chunks = MIN(2 * most_chunks + 1, MAX_CHUNKS);
		}
	}
	*ret = search.found;
	return error;
}
