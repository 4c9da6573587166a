/* All that the terminal view knows of a recording, by function and by thread. */
#ifndef CLI_TUI_PROFILE_H
#define CLI_TUI_PROFILE_H

#include <sightline_annotate.h>
#include <sightline_calls.h>

#include "job.h"

/* One for each set of names, at one address for as long as the profile. Any may be NULL. */
struct function {
	const char *dso, *symbol;
	/* Of samples. */
	const char *event;
	/* Dense from 0. */
	size_t index;
	/* No code, but a name such as "[signal]". */
	bool is_marker;
	/* Whether the call stacks have it. */
	bool has_calls;
	/* Each is NULL until it has been asked for, and is of one thread or of SL_UNKNOWN for all.
	 */
	struct sl_call_list *calls;
	struct sl_annotation *annotation;
	int32_t calls_tid, annotation_tid;
};

/* Set the fields up to @clock, and zero the rest. */
struct profile {
	struct job *job;
	/* What the command line asks for, but for the keys. */
	struct sl_report_options options;
	enum sl_measure measure;
	enum sl_clock clock;

	/* Both keep threads apart. They are NULL until they have been made. */
	struct sl_report *report;
	struct sl_callers *callers;
	/* On code that has no symbol, or NULL. */
	const char *advice;
	/* Beside the rows of @report, and the functions of @callers. */
	struct function **of_rows, **of_callers;
	/* For tsearch(). */
	void *functions;
	/* Those of the report come first. */
	size_t function_count, reported_count;
};

/* What the lists are narrowed to. */
struct scope {
	/* SL_UNKNOWN and NULL for all. */
	int32_t tid;
	const char *dso;
	/* Whether functions are listed with all that they called. */
	bool with_children;
};

static inline bool scope_has_thread(const struct scope *scope, int32_t tid)
{
	return scope->tid == SL_UNKNOWN || scope->tid == tid;
}

/* What the library has made. The rest is NULL. */
struct answer {
	struct sl_report *report;
	const char *advice;
	struct sl_callers *callers;
	struct sl_call_list *calls;
	struct sl_annotation *annotation;
};

/* Takes @answer over. Calls and an annotation are of @function, in @tid. */
void profile_add(struct profile *profile, const struct answer *answer,
		 const struct function *function, int32_t tid);
void profile_deinit(struct profile *profile);

/* The function with the dso and event of @neighbour that is named @symbol, or NULL. */
const struct function *profile_find(const struct profile *profile, const struct function *neighbour,
				    const char *symbol);
/* What stands for @function in call stacks: f for f.cold, and otherwise itself. */
const struct function *profile_whole(const struct profile *profile,
				     const struct function *function);

#endif
