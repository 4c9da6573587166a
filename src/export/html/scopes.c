/* The commands and threads that the reader can choose: the busiest of each. */
#include "export/html/page.h"

static const size_t most_scopes[SCOPE_KINDS] = { [SCOPE_COMMAND] = 8, [SCOPE_THREAD] = 24 };

struct candidates {
	VEC(struct scope) list;
	struct map index;
	/* Something ran that belongs to none of them. */
	bool has_unknown;
};

/* Rows come largest first, so a thread's first has the name under which it ran most. */
static bool add_row(struct page *page, struct candidates *candidates, enum scope_kind kind,
		    const struct sl_row *row)
{
	uint32_t comm = page_text(page, row->comm), index;
	uint64_t key = kind == SCOPE_COMMAND ? comm : (uint32_t)row->tid;

	if (kind == SCOPE_COMMAND ? !comm : row->tid == SL_UNKNOWN) {
		candidates->has_unknown = true;
		return true;
	}
	index = map_get(&candidates->index, key, 0);
	if (index >= candidates->list.count) {
		index = (uint32_t)candidates->list.count;
		if (!map_put(&candidates->index, key, 0, index) ||
		    !vec_push(
			    &candidates->list,
			    (struct scope){ .kind = kind,
					    .comm = page_text_at(page, comm),
					    .tid = kind == SCOPE_THREAD ? row->tid : SL_UNKNOWN }))
			return false;
	}
	candidates->list.items[index].cost +=
		row->samples ? row->samples : page_cost(page, row->instructions, row->cycles);
	return true;
}

static int compare_scopes(const void *left, const void *right)
{
	const struct scope *a = left, *b = right;

	if (a->cost != b->cost)
		return COMPARE(b->cost, a->cost);
	return a->kind == SCOPE_COMMAND ? strcmp(a->comm, b->comm) : COMPARE(a->tid, b->tid);
}

static bool keep_busiest(struct page *page, struct candidates *candidates, enum scope_kind kind)
{
	vec_sort(&candidates->list, compare_scopes);
	vec_for_each(scope, &candidates->list) {
		if (page->scope_counts[kind] == most_scopes[kind])
			break;
		if (!vec_push(&page->scopes, *scope))
			return false;
		page->scope_counts[kind]++;
		vec_last(&page->scopes)->filter = filter_narrow(
			page->job->options->filter, SCOPE_KEY(kind), scope->comm, scope->tid);
		if (!vec_last(&page->scopes)->filter)
			return false;
	}
	json_number(&page->json, kind == SCOPE_COMMAND ? "otherCommands" : "otherThreads",
		    candidates->list.count - page->scope_counts[kind]);
	return true;
}

static bool add_scopes(struct page *page, const struct sl_report *report, enum scope_kind kind)
{
	struct candidates candidates = { 0 };
	bool ok = true;

	for (size_t i = 0; ok && i < report->row_count; i++)
		ok = add_row(page, &candidates, kind, report->rows[i]);
	if (ok && candidates.list.count + candidates.has_unknown > 1)
		ok = keep_busiest(page, &candidates, kind);
	vec_deinit(&candidates.list);
	map_deinit(&candidates.index);
	return ok;
}

/* In one process, names are only those of threads. */
static bool has_several_processes(const struct sl_report *report)
{
	for (size_t i = 1; i < report->row_count; i++)
		if (report->rows[i]->pid != report->rows[0]->pid)
			return true;
	return false;
}

struct sl_error *html_scopes(struct page *page, const struct sl_report *report)
{
	struct json *json = &page->json;

	page->scope_counts[SCOPE_ALL] = 1;
	if (!vec_push(&page->scopes, (struct scope){ .kind = SCOPE_ALL, .tid = SL_UNKNOWN }) ||
	    (has_several_processes(report) && !add_scopes(page, report, SCOPE_COMMAND)) ||
	    !add_scopes(page, report, SCOPE_THREAD))
		return error_no_memory();
	json_open(json, "scopes", '[');
	vec_for_each(scope, &page->scopes) {
		json_open(json, NULL, '{');
		json_text(json, "comm", scope->comm);
		if (scope->kind == SCOPE_THREAD)
			json_number(json, "tid", (uint32_t)scope->tid);
		json_number(json, "cost", scope->cost);
		json_close(json, '}');
	}
	json_close(json, ']');
	return NULL;
}
