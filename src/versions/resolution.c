/* From evidence to schedules, and decoding by them. The method is in resolution.h. */
#include "versions/resolution.h"

#include "base/error.h"
#include "versions/spans.h"

/* Evidence that contradicts itself leaves what record order says. */
struct view survey_view(const struct survey *survey, const struct span *span)
{
	struct epochs whole = fragment_events(survey->streams.items[span->stream].fragment);
	struct view view = space_view(survey->space, span->history,
				      epochs_empty(span->events) ? whole : span->events);
	struct epochs jit = epochs_meet(view.jit, span->jit);

	if (!epochs_empty(jit))
		view.jit = jit;
	return view;
}

static bool add_entry(const struct survey *survey, const struct span *span, uint64_t position,
		      struct view view, struct schedule *schedule)
{
	const struct survey_stream *stream = &survey->streams.items[span->stream];
	struct schedule_entry entry = {
		.fragment = (uint32_t)(stream->fragment - survey->recording->fragments.items),
		.source = (uint32_t)(stream->source - survey->recording->sources.items),
		.position = position,
		.view = view,
	};
	const struct schedule_entry *last =
		schedule->entries.count ? vec_last(&schedule->entries) : NULL;

	entry.view.whole_events = fragment_events(stream->fragment);
	if (last && last->fragment == entry.fragment && last->source == entry.source) {
		if (!memcmp(&last->view, &entry.view, sizeof(entry.view)))
			return true;
	} else if (!stream->is_contested) {
		return true;
	}
	return vec_push(&schedule->entries, entry);
}

static size_t first_verdict(const struct survey *survey, uint32_t span)
{
	size_t low = 0, high = survey->verdicts.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (survey->verdicts.items[middle].span < span)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static int compare_entries(const void *left, const void *right)
{
	const struct schedule_entry *a = left, *b = right;

	return a->source != b->source ? COMPARE(a->source, b->source) :
					COMPARE(a->position, b->position);
}

/*
 * Only a span that the survey could not follow needs an entry. In the others every
 * address has one code at most, which even an outdated view finds.
 */
bool survey_fill_schedule(const struct survey *survey, const struct contest *contest)
{
	uint32_t first_span = survey->streams.items[contest->first_stream].first_span;
	uint32_t end_span = survey->streams.items[contest->end_stream - 1].end_span;
	struct schedule *schedule = contest->schedule;
	size_t next = first_verdict(survey, first_span);

	schedule->entries.count = 0;
	for (uint32_t i = first_span; i < end_span; i++) {
		const struct span *span = &survey->spans.items[i];
		const struct verdict *verdicts = survey->verdicts.items;
		size_t end = next;

		if (!span->has_doubt)
			continue;
		while (end < survey->verdicts.count && verdicts[end].span == i)
			end++;
		if ((next == end || verdicts[next].position > span->position) &&
		    !add_entry(survey, span, span->position, survey_view(survey, span), schedule))
			return false;
		for (; next < end; next++) {
			struct view view = survey_view(survey, span);

			*view_epochs(&view, verdicts[next].history) = verdicts[next].epochs;
			if (!add_entry(survey, span, verdicts[next].position, view, schedule))
				return false;
		}
	}
	vec_sort(&schedule->entries, compare_entries);
	return true;
}

void survey_clear(struct survey *survey)
{
	vec_deinit(&survey->streams);
	vec_deinit(&survey->spans);
	vec_deinit(&survey->verdicts);
	free(survey->ranked);
	*survey = (struct survey){ .recording = survey->recording,
				   .space = survey->space,
				   .index = survey->index };
}

bool survey_is_due(const struct worker *worker)
{
	vec_for_each(lane, &worker->open) {
		vec_for_each(mark, &(*lane)->walker.tape.marks) {
			if (mark->kind == MARK_GAP && mark->reason == GAP_AMBIGUOUS)
				return true;
		}
	}
	return false;
}

/* Makes the schedule, and brings the worker back to @offset under it. */
static struct sl_error *start_again(struct worker *worker, struct run_options *options,
				    struct scout **scout, size_t offset)
{
	struct sl_error *error = *scout ? NULL : scout_create(options, scout);
	struct work_counts *work;

	if (error)
		return error;
	work = &(*scout)->work;
	*work = (struct work_counts){ .decoded_bytes = worker->reading.offset,
				      .discarded_bytes = worker->reading.offset };
	error = survey_settle(*scout, worker->work.fragment, &options->schedule);
	work_counts_add(options->work, work);
	survey_abandon(worker);
	worker_begin(worker, worker->work);
	while (!error && worker->reading.offset < offset)
		error = worker_advance(worker);
	return error;
}

struct sl_error *survey_advance(struct worker *worker, struct run_options *options,
				struct scout **scout)
{
	size_t offset = worker->reading.offset;
	struct ledger kept = worker->ledger;
	struct sl_error *error;
	bool is_due;

	if (options->schedule)
		return worker_advance(worker);
	/* What the chunk adds to the ledger may have to be dropped with it. */
	worker->ledger = (struct ledger){ 0 };
	error = worker_advance(worker);
	is_due = !error && survey_is_due(worker);
	if (is_due)
		error = start_again(worker, options, scout, offset);
	else if (!error && !ledger_merge(&kept, &worker->ledger))
		error = error_no_memory();
	ledger_deinit(&worker->ledger);
	worker->ledger = kept;
	return is_due && !error ? worker_advance(worker) : error;
}
