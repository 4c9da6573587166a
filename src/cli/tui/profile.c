#include "tui/profile.h"

#include <search.h>

#include "output/messages.h"

static int compare_names(const char *a, const char *b)
{
	if (a == b)
		return 0;
	return a && b ? strcmp(a, b) : !a - !b;
}

static int compare_functions(const void *left, const void *right)
{
	const struct function *a = left, *b = right;
	int order = compare_names(a->symbol, b->symbol);

	order = order ? order : compare_names(a->dso, b->dso);
	return order ? order : compare_names(a->event, b->event);
}

static struct function *find(const struct profile *profile, const struct function *names)
{
	struct function *const *found = tfind(names, &profile->functions, compare_functions);

	return found ? *found : NULL;
}

static struct function *intern(struct profile *profile, struct function names)
{
	struct function *function = find(profile, &names);

	if (function)
		return function;
	function = resize(NULL, 1, sizeof(*function));
	*function = names;
	function->index = profile->function_count++;
	if (!tsearch(function, &profile->functions, compare_functions))
		out_of_memory();
	return function;
}

static void add_report(struct profile *profile, struct sl_report *report)
{
	profile->report = report;
	profile->of_rows = (struct function **)resize(NULL, report->row_count, sizeof(void *));
	for (size_t i = 0; i < report->row_count; i++) {
		const struct sl_row *row = report->rows[i];

		profile->of_rows[i] = intern(profile, (struct function){ .dso = row->dso,
									 .symbol = row->symbol,
									 .event = row->event });
	}
	profile->reported_count = profile->function_count;
}

static void add_callers(struct profile *profile, struct sl_callers *callers)
{
	profile->callers = callers;
	profile->of_callers =
		(struct function **)resize(NULL, callers->function_count, sizeof(void *));
	for (size_t i = 0; i < callers->function_count; i++) {
		const struct sl_stack_function *of_stacks = callers->functions[i];
		struct function *function =
			intern(profile, (struct function){ .dso = of_stacks->dso,
							   .symbol = of_stacks->symbol,
							   .is_marker = of_stacks->kind ==
									SL_FRAME_MARKER });

		function->has_calls = true;
		profile->of_callers[i] = function;
	}
}

void profile_add(struct profile *profile, const struct answer *answer,
		 const struct function *function, int32_t tid)
{
	struct function *own = function ? find(profile, function) : NULL;

	if (answer->report) {
		add_report(profile, answer->report);
		profile->advice = answer->advice;
	}
	if (answer->callers)
		add_callers(profile, answer->callers);
	if (own && answer->calls) {
		sl_call_list_destroy(own->calls);
		own->calls = answer->calls;
		own->calls_tid = tid;
	}
	if (own && answer->annotation) {
		sl_annotation_destroy(own->annotation);
		own->annotation = answer->annotation;
		own->annotation_tid = tid;
	}
}

static void destroy_function(void *function)
{
	sl_call_list_destroy(((struct function *)function)->calls);
	sl_annotation_destroy(((struct function *)function)->annotation);
	free(function);
}

void profile_deinit(struct profile *profile)
{
	tdestroy(profile->functions, destroy_function);
	free((void *)profile->of_rows);
	free((void *)profile->of_callers);
	sl_callers_destroy(profile->callers);
	sl_report_destroy(profile->report);
}

const struct function *profile_find(const struct profile *profile, const struct function *neighbour,
				    const char *symbol)
{
	return find(profile, &(struct function){ .dso = neighbour->dso,
						 .symbol = symbol,
						 .event = neighbour->event });
}

const struct function *profile_whole(const struct profile *profile, const struct function *function)
{
	const char *cold = function->symbol ? strstr(function->symbol, ".cold") : NULL;
	struct out name = { .fd = OUT_MEMORY };
	const struct function *whole;

	if (!cold || function->has_calls)
		return function;
	out_bytes(&name, function->symbol, (size_t)(cold - function->symbol));
	whole = profile_find(profile, function, out_take(&name));
	out_deinit(&name);
	return whole ? whole : function;
}
