/* What `report --callers` gives for every function, and `calls` for a few. */
#include "analysis/calls/callers.h"
#include "export/html/page.h"

/* Of each edge, the costliest. */
#define MAX_SITES 6
#define MAX_LISTED_CALLS 20
#define MAX_CAUSES 8

static void write_edge(struct page *page, const struct sl_call_edge *edge)
{
	struct json *json = &page->json;

	json_open(json, NULL, '[');
	json_number(json, NULL, page_stack_function(page, edge->caller));
	JSON_NUMBERS(json, page_stack_function(page, edge->callee), edge->calls,
		     page_cost(page, edge->instructions, edge->cycles), edge->site_count);
	for (size_t i = 0; i < MIN(edge->site_count, MAX_SITES); i++)
		JSON_NUMBERS(json, page_text(page, edge->sites[i]->srcline), edge->sites[i]->calls);
	json_close(json, ']');
}

static void write_edges(struct page *page, const struct scope *scope,
			const struct sl_callers *callers, bool is_folded)
{
	struct json *json = &page->json;

	json_open(json, NULL, '{');
	json_number(json, "isFolded", is_folded);
	json_open(json, "edges", '[');
	for (size_t i = 0; i < callers->edge_count; i++) {
		const struct sl_call_edge *edge = callers->edges[i];

		if (edge->caller && scope_has(scope, edge->callee->comm, edge->callee->tid))
			write_edge(page, edge);
	}
	json_close(json, ']');
	json_close(json, '}');
}

static struct sl_error *write_kind(struct page *page, enum scope_kind kind)
{
	const struct export_job *job = page->job;
	struct sl_stacks_options options = { .keys = (const enum sl_key[]){ SCOPE_KEY(kind) },
					     .key_count = kind != SCOPE_ALL,
					     .filter = job->options->filter,
					     .time = job->options->time };
	/* Each call site takes a node too. */
	struct stack_limit limit = { .max_nodes = 2 * page_max_stacks(page) };
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	struct sl_callers callers = { 0 };
	struct sl_error *error =
		callers_find(&arena, job->run, job->debug, &options, NULL, &limit, &callers);

	limit.folds = limit.was_reached;
	if (!error && limit.folds)
		error = callers_find(&arena, job->run, job->debug, &options, NULL, &limit,
				     &callers);
	vec_for_each(scope, &page->scopes)
		if (!error && scope->kind == kind)
			write_edges(page, scope, &callers, limit.folds);
	return error;
}

struct sl_error *html_callers(struct page *page)
{
	struct sl_error *error = NULL;

	json_open(&page->json, "callers", '[');
	for (unsigned kind = 0; !error && kind < SCOPE_KINDS; kind++)
		error = page->scope_counts[kind] ? write_kind(page, kind) : NULL;
	json_close(&page->json, ']');
	return error;
}

static void write_function(struct page *page, const char *name, const char *dso, const char *symbol)
{
	json_number(&page->json, name,
		    page_function(page, dso, symbol,
				  dso || !symbol ? SL_FRAME_FUNCTION : SL_FRAME_MARKER));
}

static void write_call(struct page *page, const struct sl_listed_call *call)
{
	struct json *json = &page->json;

	json_open(json, NULL, '{');
	json_number(json, "number", call->number);
	if (call->tid != SL_UNKNOWN)
		json_number(json, "tid", (uint32_t)call->tid);
	json_number(json, "isWhole", call->is_whole);
	json_number(json, "instructions", call->instructions);
	json_number(json, "cycles", call->cycles);
	if (call->cause)
		write_function(page, "cause", call->cause->dso, call->cause->symbol);
	json_close(json, '}');
}

static void write_cause(struct page *page, const struct sl_cause *cause)
{
	const struct sl_parting *parting = cause->parting;
	struct json *json = &page->json;

	json_open(json, NULL, '{');
	write_function(page, "function", cause->dso, cause->symbol);
	json_number(json, "extra", cause->extra);
	json_text(json, "srcline", cause->srcline);
	if (cause->within)
		write_function(page, "within", cause->within->dso, cause->within->symbol);
	if (parting) {
		json_open(json, "parting", '{');
		write_function(page, "function", parting->dso, parting->symbol);
		json_number(json, "offset", parting->symbol_offset);
		json_text(json, "srcline", parting->srcline);
		json_number(json, "taken", parting->taken);
		json_number(json, "slowCount", parting->slow_count);
		json_number(json, "typicalCount", parting->typical_count);
		json_close(json, '}');
	}
	json_close(json, '}');
}

static void write_list(struct page *page, const struct sl_call_list *list)
{
	struct json *json = &page->json;

	json_number(json, "totalCount", list->total_count);
	json_number(json, "slowCount", list->slow_count);
	json_number(json, "typicalCount", list->typical_count);
	json_number(json, "causeCount", list->cause_count);
	json_open(json, "calls", '[');
	for (size_t i = 0; i < list->call_count; i++)
		write_call(page, list->calls[i]);
	json_close(json, ']');
	json_open(json, "bins", '[');
	for (size_t i = 0; i < list->bin_count; i++)
		JSON_NUMBERS(json, list->bins[i]->min, list->bins[i]->max, list->bins[i]->count);
	json_close(json, ']');
	json_open(json, "causes", '[');
	for (size_t i = 0; i < MIN(list->cause_count, MAX_CAUSES); i++)
		write_cause(page, list->causes[i]);
	json_close(json, ']');
}

static struct sl_error *explain(struct page *page, uint32_t index)
{
	const struct page_function *function = &page->functions.items[index];
	const char *dso = page_text_at(page, function->dso);
	struct sl_filter *filter =
		filter_narrow(page->job->options->filter, SL_KEY_DSO, dso ? dso : "[unknown]", 0);
	struct sl_call_list_options options = { .size = sizeof(options),
						.function = page_text_at(page, function->symbol),
						.filter = filter,
						.time = page->job->options->time,
						.limit = MAX_LISTED_CALLS,
						.explains = true };
	struct sl_call_list *list = NULL;
	struct sl_error *error =
		filter ? sl_call_list_create(page->job->recording, &options, &list) :
			 error_no_memory();

	json_open(&page->json, NULL, '{');
	json_number(&page->json, "function", index);
	if (error)
		error = page_excuse(page, "noList", error);
	else
		write_list(page, list);
	json_close(&page->json, '}');
	sl_call_list_destroy(list);
	sl_filter_destroy(filter);
	return error;
}

struct sl_error *html_call_lists(struct page *page)
{
	struct sl_error *error = NULL;

	json_open(&page->json, "callLists", '[');
	for (size_t i = 0; !error && i < PAGE_MAX_OUTLIERS && page->outliers[i].excess; i++)
		error = explain(page, page->outliers[i].function);
	json_close(&page->json, ']');
	return error;
}
