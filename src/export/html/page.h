/*
 * The parts of the HTML report. Each writes members of the one JSON object that the scripts in
 * export/page draw, and data.js there reads them. A part is made by the code behind a command.
 */
#ifndef EXPORT_HTML_PAGE_H
#define EXPORT_HTML_PAGE_H

#include "export/frames.h"
#include "export/json.h"

/* What the reader can choose to see: all that ran, one command, or one thread. */
enum scope_kind {
	SCOPE_ALL,
	SCOPE_COMMAND,
	SCOPE_THREAD,
	SCOPE_KINDS,
};

struct scope {
	enum scope_kind kind;
	/* For a thread, the name under which it ran most. */
	const char *comm;
	int32_t tid;
	uint64_t cost;
	/* The job's, narrowed to it; NULL for SCOPE_ALL. */
	struct sl_filter *filter;
};

/* Beside the kinds that are not SCOPE_ALL: the key that tells their scopes apart. */
#define SCOPE_KEY(kind) ((kind) == SCOPE_COMMAND ? SL_KEY_COMM : SL_KEY_TID)

struct page_function {
	/* Indexes of texts. */
	uint32_t dso, symbol;
	uint32_t kind;
};

/* The kind of a frame that is a command's name, after those of enum sl_frame_kind. */
#define FRAME_COMMAND (SL_FRAME_MARKER + 1)
/* Each takes a pass over the recording. */
#define PAGE_MAX_OUTLIERS 4
#define PAGE_MAX_WIDEST 40

/* Zero all but the first two. A part with a member for each scope writes an array beside them. */
struct page {
	struct export_job *job;
	struct json json;

	/* In the order of their kinds; the first is SCOPE_ALL. */
	VEC(struct scope) scopes;
	size_t scope_counts[SCOPE_KINDS];
	/* By thread, for its tally; NULL for hits of probes. */
	struct sl_report *report;
	/* Text 0 is NULL, and the others are those of @names, from 1. */
	struct names names;
	struct map text_index;
	VEC(struct page_function) functions;
	struct map function_index;
	bool shows_kernel;
	/* The functions with the largest totals, which the flame graph invites a reader to choose.
	 */
	uint32_t widest[PAGE_MAX_WIDEST];
	size_t widest_count;
	/* The functions whose slowest call stands out most, and by how much. */
	struct outlier {
		uint32_t function;
		uint64_t excess;
	} outliers[PAGE_MAX_OUTLIERS];
	/* Memory has run out in one of the functions that cannot say so. */
	bool failed;
};

/* ---- tables.c: what the parts refer to by index ---- */

uint32_t page_text(struct page *page, const char *text);
uint32_t page_function(struct page *page, const char *dso, const char *symbol, uint32_t kind);
/* Nothing may be added after. */
void page_write_tables(struct page *page);

static inline const char *page_text_at(const struct page *page, uint32_t index)
{
	return index ? page->names.texts.items[index - 1] : NULL;
}

static inline uint32_t page_stack_function(struct page *page,
					   const struct sl_stack_function *function)
{
	return page_function(page, function->dso, function->symbol, function->kind);
}

/* ---- page.c ---- */

/* What this recording or this build cannot give leaves its reason as @name, and is no failure. */
struct sl_error *page_excuse(struct page *page, const char *name, struct sl_error *error);
void page_write_ledger(struct page *page, const char *name, const struct sl_ledger *ledger);

/* The one of the two by which the page ranks things. The job's result has its ledger. */
static inline uint64_t page_cost(const struct page *page, uint64_t instructions, uint64_t cycles)
{
	return page->job->result->ledger->cycles ? cycles : instructions;
}

/* ---- scopes.c ---- */

/* @report is by comm, pid and tid. */
struct sl_error *html_scopes(struct page *page, const struct sl_report *report);

static inline bool scope_has(const struct scope *scope, const char *comm, int32_t tid)
{
	if (scope->kind == SCOPE_COMMAND)
		return comm && !strcmp(comm, scope->comm);
	return scope->kind == SCOPE_ALL || tid == scope->tid;
}

static inline const struct sl_filter *scope_filter(const struct page *page,
						   const struct scope *scope)
{
	return scope->filter ? scope->filter : page->job->options->filter;
}

/* ---- The other parts ---- */

/* Comes first: it chooses the scopes, and gives the job's result a ledger. */
struct sl_error *html_flat(struct page *page);
struct sl_error *html_stacks(struct page *page);
/* How many distinct stacks are kept before the rarest are folded. */
size_t page_max_stacks(const struct page *page);
struct sl_error *html_callers(struct page *page);
/* Of the outliers that html_stacks() has found. */
struct sl_error *html_call_lists(struct page *page);
struct sl_error *html_listings(struct page *page);
struct sl_error *html_irqs(struct page *page);
struct sl_error *html_layouts(struct page *page);
struct sl_error *html_changes(struct page *page);

#endif
