/* From evidence to version maps, and decoding by them. The method is in resolution.h. */
#include "versions/resolution.h"

#include "base/bisect.h"
#include "base/error.h"
#include "versions/spans.h"

/* Evidence that contradicts itself leaves what record order says. */
struct view resolution_view(const struct version_resolution *resolution, const struct span *span)
{
	struct epochs whole = fragment_events(resolution->streams.items[span->stream].fragment);
	struct view view = space_view(resolution->space, span->history,
				      epochs_empty(span->events) ? whole : span->events);
	struct epochs jit = epochs_meet(view.jit, span->jit);

	if (!epochs_empty(jit))
		view.jit = jit;
	return view;
}

static bool add_entry(const struct version_resolution *resolution, const struct span *span,
		      uint64_t position, struct view view, struct version_map *version_map)
{
	const struct resolution_stream *stream = &resolution->streams.items[span->stream];
	struct version_map_entry entry = {
		.fragment = (uint32_t)(stream->fragment - resolution->recording->fragments.items),
		.source = (uint32_t)(stream->source - resolution->recording->sources.items),
		.position = position,
		.view = view,
	};
	const struct version_map_entry *last =
		version_map->entries.count ? vec_last(&version_map->entries) : NULL;

	entry.view.whole_events = fragment_events(stream->fragment);
	if (last && last->fragment == entry.fragment && last->source == entry.source) {
		if (!memcmp(&last->view, &entry.view, sizeof(entry.view)))
			return true;
	} else if (!stream->is_contested) {
		return true;
	}
	return vec_push(&version_map->entries, entry);
}

static size_t first_result(const struct version_resolution *resolution, uint32_t span)
{
	return bisect(at, resolution->results.count, resolution->results.items[at].span < span);
}

static int compare_entries(const void *left, const void *right)
{
	const struct version_map_entry *a = left, *b = right;

	return a->source != b->source ? COMPARE(a->source, b->source) :
					COMPARE(a->position, b->position);
}

/*
 * Only a span that the resolution could not follow needs an entry. In the others every
 * address has one code at most, which even an outdated view finds.
 */
bool resolution_fill_version_map(const struct version_resolution *resolution,
				 const struct contest *contest)
{
	uint32_t first_span = resolution->streams.items[contest->first_stream].first_span;
	uint32_t end_span = resolution->streams.items[contest->end_stream - 1].end_span;
	struct version_map *version_map = contest->version_map;
	size_t next = first_result(resolution, first_span);

	version_map->entries.count = 0;
	for (uint32_t i = first_span; i < end_span; i++) {
		const struct span *span = &resolution->spans.items[i];
		const struct trial_result *results = resolution->results.items;
		size_t end = next;

		if (!span->has_doubt)
			continue;
		while (end < resolution->results.count && results[end].span == i)
			end++;
		if ((next == end || results[next].position > span->position) &&
		    !add_entry(resolution, span, span->position, resolution_view(resolution, span),
			       version_map))
			return false;
		for (; next < end; next++) {
			struct view view = resolution_view(resolution, span);

			*view_epochs(&view, results[next].history) = results[next].epochs;
			if (!add_entry(resolution, span, results[next].position, view, version_map))
				return false;
		}
	}
	vec_sort(&version_map->entries, compare_entries);
	return true;
}

void resolution_clear(struct version_resolution *resolution)
{
	vec_deinit(&resolution->streams);
	vec_deinit(&resolution->spans);
	vec_deinit(&resolution->results);
	free(resolution->ranked);
	*resolution = (struct version_resolution){ .recording = resolution->recording,
						   .space = resolution->space,
						   .index = resolution->index };
}

bool resolution_is_due(const struct worker *worker)
{
	vec_for_each(decoder, &worker->open) {
		vec_for_each(mark, &(*decoder)->walker.tape.marks) {
			if (mark->kind == MARK_GAP && mark_is_contested(mark))
				return true;
		}
	}
	return false;
}

/* Makes the version map, and brings the worker back to @offset under it. */
static struct sl_error *start_again(struct worker *worker, struct run_options *options,
				    struct scout **scout, size_t offset)
{
	struct sl_error *error = *scout ? NULL : scout_create(options, scout);
	struct work_counts *work;

	if (error)
		return error;
	work = &(*scout)->work;
	*work = (struct work_counts){ .decoded_bytes = worker->demux.offset,
				      .discarded_bytes = worker->demux.offset };
	error = resolution_settle(*scout, worker->work.fragment, &options->version_map);
	work_counts_add(options->work, work);
	worker_abandon(worker);
	worker_begin(worker, worker->work);
	while (!error && worker->demux.offset < offset)
		error = worker_advance(worker);
	return error;
}

struct sl_error *resolution_advance(struct worker *worker, struct run_options *options,
				    struct scout **scout)
{
	size_t offset = worker->demux.offset;
	struct ledger kept = worker->ledger;
	struct sl_error *error;
	bool is_due;

	if (options->version_map)
		return worker_advance(worker);
	/* What the chunk adds to the ledger may have to be dropped with it. */
	worker->ledger = (struct ledger){ 0 };
	error = worker_advance(worker);
	is_due = !error && resolution_is_due(worker);
	if (is_due)
		error = start_again(worker, options, scout, offset);
	else if (!error && !ledger_merge(&kept, &worker->ledger))
		error = error_no_memory();
	ledger_deinit(&worker->ledger);
	worker->ledger = kept;
	return is_due && !error ? worker_advance(worker) : error;
}
