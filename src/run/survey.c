#include "run/survey.h"

#include "base/error.h"
#include "run/survey_spans.h"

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

static int compare_entries(const void *left, const void *right)
{
	const struct schedule_entry *a = left, *b = right;

	if (a->fragment != b->fragment)
		return COMPARE(a->fragment, b->fragment);
	return a->source != b->source ? COMPARE(a->source, b->source) :
					COMPARE(a->position, b->position);
}

/*
 * Only a span that the survey could not follow needs an entry. In the others every
 * address has one code at most, which even an outdated view finds.
 */
static bool fill_schedule(const struct survey *survey, struct schedule *schedule)
{
	size_t next = 0;

	schedule->entries.count = 0;
	for (uint32_t i = 0; i < survey->spans.count; i++) {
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

static bool is_open(struct epochs epochs)
{
	return epochs.first != epochs.last;
}

static bool needs_trials(const struct survey *survey)
{
	vec_for_each(span, &survey->spans) {
		struct view view;

		if (!span->is_contested)
			continue;
		view = survey_view(survey, span);
		if (is_open(view.user) || is_open(view.jit) || is_open(view.kernel))
			return true;
	}
	return false;
}

static struct sl_error *run(struct survey *survey, struct run_options options,
			    struct schedule *schedule)
{
	struct sl_error *error;

	options.schedule = NULL;
	error = survey_collect(survey, &options);
	if (error || !survey->spans.count)
		return error;
	if (!survey_chain(survey) || !survey_spread(survey) || !survey_pair(survey) ||
	    !survey_spread(survey) || !fill_schedule(survey, schedule))
		return error_no_memory();
	if (!needs_trials(survey))
		return NULL;
	options.schedule = schedule;
	error = survey_try(survey, &options);
	return error || fill_schedule(survey, schedule) ? error : error_no_memory();
}

struct sl_error *survey_run(const struct run_options *options, struct schedule *ret)
{
	struct survey survey = { .recording = options->recording, .space = options->space };
	struct sl_error *error;

	*ret = (struct schedule){ 0 };
	if (!space_is_contested(options->space, options->recording))
		return NULL;
	error = run(&survey, *options, ret);
	vec_deinit(&survey.streams);
	vec_deinit(&survey.spans);
	vec_deinit(&survey.verdicts);
	free(survey.ranked);
	return error;
}
