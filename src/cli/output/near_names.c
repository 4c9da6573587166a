#include "output/near_names.h"

#include <limits.h>
#include <sightline_names.h>

#include "options/suggest.h"
#include "output/escape.h"

#define SHOWN_MAX 3
/* Each takes a look at every function. */
#define MISSES_MAX 8
#define CONTAINED_BYTES_MIN 4
#define FAR UINT_MAX

struct near_name {
	const char *name;
	unsigned distance;
};

static unsigned distance_of(const char *wanted, const char *candidate)
{
	struct suggestion suggestion = { .typed = wanted };

	suggestion_offer(&suggestion, candidate);
	return suggestion.best ? suggestion.distance : FAR;
}

/* Writes @name without its template arguments, and without all from its parameters on. */
static void write_bare(struct out *out, const char *name)
{
	size_t depth = 0;

	for (const char *at = name; *at && (depth || *at != '(' || at == name || at[-1] == ':');
	     at++) {
		depth += *at == '<';
		if (!depth && *at != ' ')
			out_char(out, *at);
		depth -= depth && *at == '>';
	}
}

/* A slip of the keys counts for less than a part that was left out. */
static unsigned nearness(const char *wanted, const char *bare)
{
	const char *colon = strrchr(bare, ':');
	unsigned whole = distance_of(wanted, bare),
		 last = colon ? distance_of(wanted, colon + 1) : FAR;

	if (whole != FAR || last != FAR)
		return whole < last ? whole : last;
	return strlen(wanted) >= CONTAINED_BYTES_MIN && strcasestr(bare, wanted) ?
		       (unsigned)strlen(bare) :
		       FAR;
}

/* @nearest stays in order, which does not depend on that of the offers. */
static void offer(struct near_name *nearest, struct near_name offered)
{
	for (size_t i = 0; i < SHOWN_MAX && offered.name; i++) {
		struct near_name held = nearest[i];
		int order = held.name ? strcmp(offered.name, held.name) : -1;

		if (!order)
			return;
		if (!held.name || offered.distance < held.distance ||
		    (offered.distance == held.distance && order < 0)) {
			nearest[i] = offered;
			offered = held;
		}
	}
}

static void note_miss(struct job *job, const char *wanted)
{
	struct out typed = { .fd = OUT_MEMORY }, scratch = typed;
	struct near_name nearest[SHOWN_MAX] = { 0 };
	const char *name, *bare;

	write_bare(&typed, wanted);
	bare = out_take(&typed);
	for (size_t i = 0; (name = sl_recording_function(job->recording, i)); i++) {
		write_bare(&scratch, name);
		struct near_name offered = { name, nearness(bare, out_take(&scratch)) };

		if (offered.distance != FAR)
			offer(nearest, offered);
	}
	out_deinit(&typed);
	out_deinit(&scratch);
	if (!nearest[0].name)
		return;
	out_text(&job->notes, "sightline: '");
	escape_terminal(&job->notes, wanted);
	out_text(&job->notes, "' matches no function here; did you mean '");
	for (size_t i = 0; i < SHOWN_MAX && nearest[i].name; i++) {
		if (i)
			out_text(&job->notes,
				 i + 1 < SHOWN_MAX && nearest[i + 1].name ? "', '" : "' or '");
		view_name(&job->view, &job->notes, nearest[i].name);
	}
	out_text(&job->notes, "'?\n");
}

/* In a diff, a function may have run in the earlier recording alone. */
static bool is_missed_earlier(const struct job *job, const char *wanted)
{
	const char *missed;

	for (size_t index = 0;
	     job->earlier && (missed = sl_filter_miss(job->filter, job->earlier, &index));)
		if (missed == wanted)
			return true;
	return !job->earlier;
}

void near_names_note(struct job *job)
{
	const char *wanted;

	for (size_t index = 0; job->filter && index < MISSES_MAX &&
			       (wanted = sl_filter_miss(job->filter, job->recording, &index));)
		if (is_missed_earlier(job, wanted))
			note_miss(job, wanted);
}

struct sl_error *near_names_note_one(struct job *job, const char *function)
{
	struct sl_filter *filter;
	struct sl_error *error = sl_filter_create(&filter);

	if (error)
		return error;
	error = sl_filter_add(filter, SL_KEY_SYMBOL, function);
	if (!error && sl_filter_miss(filter, job->recording, &(size_t){ 0 }))
		note_miss(job, function);
	sl_filter_destroy(filter);
	return error;
}
