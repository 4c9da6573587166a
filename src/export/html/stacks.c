/* What `report -g --durations` gives: totals, calls, their durations, and the flame graph. */
#include "analysis/stacks/stack_report.h"
#include "export/html/page.h"
#include "symbols/forms.h"

/* Beyond this the rarest stacks are folded, and the tables take a pass of their own. */
#define MAX_NODES ((size_t)1 << 18)
/* About what one takes in all, for a run that has been given less memory. */
#define NODE_BYTES 256
/* More would only make the page slow: for all that ran, and for the other scopes together. */
#define MAX_FRAMES ((size_t)100000)
/* In each scope, for the functions with the largest totals; and of each, the innermost frames. */
#define MAX_SLOWEST_STACKS 300
#define MAX_SLOWEST_DEPTH 24
/* With fewer calls there is no typical one. */
#define OUTLIER_MIN_CALLS 5
/* To list the slowest takes memory for every call. */
#define OUTLIER_MAX_CALLS 1000000
/* To find its causes, a call is followed block by block. In instructions or cycles. */
#define OUTLIER_MAX_COST 4000000

/* The stacks for one kind of scope. */
struct stack_results {
	struct arena arena;
	/* They are the same unless the tree was folded. */
	struct sl_stacks sums, tree;
	bool is_folded;
};

size_t page_max_stacks(const struct page *page)
{
	size_t cache_bytes = page->job->run->cache_bytes;

	return cache_bytes ? MAX(cache_bytes / NODE_BYTES, 1) : MAX_NODES;
}

static void results_deinit(struct stack_results *results)
{
	arena_deinit(&results->arena);
}

static struct sl_error *make_results(const struct page *page, enum scope_kind kind,
				     struct stack_results *ret)
{
	const struct export_job *job = page->job;
	struct sl_stacks_options options = { .keys = (const enum sl_key[]){ SCOPE_KEY(kind) },
					     .key_count = kind != SCOPE_ALL,
					     .filter = job->options->filter,
					     .time = job->options->time,
					     .inlined = job->options->inlined,
					     .durations = SL_MEASURE_AUTO };
	struct stack_limit limit = { .max_nodes = page_max_stacks(page) };
	struct sl_error *error = stack_report_with(&ret->arena, job->run, job->debug, &options,
						   NULL, &limit, &ret->sums);

	ret->tree = ret->sums;
	ret->is_folded = limit.was_reached;
	if (error || !limit.was_reached)
		return error;
	options.functions_only = true;
	error = stack_report(&ret->arena, job->run, job->debug, &options, &ret->sums);
	options.functions_only = false;
	options.durations = SL_MEASURE_NONE;
	limit.folds = true;
	return error ? error :
		       stack_report_with(&ret->arena, job->run, job->debug, &options, NULL, &limit,
					 &ret->tree);
}

static bool is_shown(const struct scope *scope, const struct sl_stack_function *function)
{
	return function->chosen && scope_has(scope, function->comm, function->tid);
}

static void write_totals(struct page *page, const struct scope *scope, const struct sl_stacks *sums)
{
	struct json *json = &page->json;

	json_open(json, "totals", '[');
	for (size_t i = 0; i < sums->function_count; i++) {
		const struct sl_costs *costs = sums->functions[i]->costs;

		if (is_shown(scope, sums->functions[i]))
			JSON_NUMBERS(
				json, page_stack_function(page, sums->functions[i]), costs->calls,
				costs->instructions, costs->cycles,
				page_cost(page, costs->total_instructions, costs->total_cycles));
	}
	json_close(json, ']');
}

static void write_durations(struct page *page, const struct scope *scope,
			    const struct sl_stacks *sums)
{
	struct json *json = &page->json;
	size_t count = 0;

	json_open(json, "durations", '[');
	for (size_t i = 0; i < sums->function_count; i++) {
		const struct sl_durations *of = sums->functions[i]->durations;

		if (!of || !is_shown(scope, sums->functions[i]))
			continue;
		const struct sl_frame *frame =
			count++ < MAX_SLOWEST_STACKS ? of->slowest_frame : NULL;

		json_open(json, NULL, '[');
		JSON_NUMBERS(json, page_stack_function(page, sums->functions[i]), of->count,
			     of->min, of->median, of->p90, of->p99, of->max,
			     (uint32_t)(of->slowest_tid + 1), frame ? frame->depth : 0);
		for (size_t left = MAX_SLOWEST_DEPTH; frame && (frame = frame->caller) && left;
		     left--)
			json_number(json, NULL, page_stack_function(page, frame->function));
		json_close(json, ']');
	}
	json_close(json, ']');
}

static uint64_t total_of(const struct page *page, const struct sl_frame *frame)
{
	return page_cost(page, frame->costs->total_instructions, frame->costs->total_cycles);
}

/* The least power of two that no more than @most frames reach. */
static uint64_t least_total(const struct page *page, const struct scope *scope,
			    const struct sl_stacks *tree, size_t most)
{
	size_t by_bits[65] = { 0 }, count = 0;
	unsigned bits = 64;

	for (size_t i = 0; i < tree->frame_count; i++) {
		const struct sl_frame *frame = tree->frames[i];
		uint64_t total = total_of(page, frame);

		if (scope_has(scope, frame->function->comm, frame->function->tid))
			by_bits[total ? 64 - __builtin_clzll(total) : 0]++;
	}
	while (bits > 1 && (count += by_bits[bits]) + by_bits[bits - 1] <= most)
		bits--;
	return 1ULL << (bits - 1);
}

/* What a frame's total has beyond itself and the frames that are written is folded. */
static void write_frames(struct page *page, const struct scope *scope,
			 const struct stack_results *results, bool under_commands)
{
	const struct sl_stacks *tree = &results->tree;
	uint64_t least = least_total(
		page, scope, tree,
		scope->kind == SCOPE_ALL ? MAX_FRAMES : MAX_FRAMES / (page->scopes.count - 1));
	struct json *json = &page->json;

	json_open(json, "frames", '[');
	for (size_t i = 0; i < tree->frame_count; i++) {
		const struct sl_frame *frame = tree->frames[i];
		const struct sl_stack_function *function = frame->function;
		uint64_t total = total_of(page, frame);

		if (total < (frame->depth ? least : 1) ||
		    !scope_has(scope, function->comm, function->tid))
			continue;
		if (under_commands && !frame->depth)
			JSON_NUMBERS(json, page_function(page, NULL, function->comm, FRAME_COMMAND),
				     0, total, 0, 0);
		JSON_NUMBERS(json, page_stack_function(page, function),
			     frame->depth + under_commands, total,
			     page_cost(page, frame->costs->instructions, frame->costs->cycles),
			     frame->costs->calls);
	}
	json_close(json, ']');
	json_number(json, "isFolded", results->is_folded);
}

/* Looking for regions takes a slow pass, which a trace of user code alone is spared. */
static bool shows_kernel(const struct sl_stacks *stacks)
{
	for (size_t i = 0; i < stacks->function_count; i++) {
		const struct sl_stack_function *function = stacks->functions[i];

		if (function->dso ?
			    strstr(function->dso, "[kernel") != NULL :
			    !function->symbol || (strcmp(function->symbol, "[signal]") != 0 &&
						  strcmp(function->symbol, "[folded]") != 0))
			return true;
	}
	return false;
}

static bool has_listing(const struct sl_stack_function *function)
{
	return function->chosen && function->symbol && function->kind == SL_FRAME_FUNCTION;
}

/* Whether the slowest call is nearly all of what stands out in an outlier that called it. */
static bool is_explained(struct page *page, const struct sl_durations *durations)
{
	uint64_t excess = durations->max - durations->median;

	for (const struct sl_frame *frame = durations->slowest_frame; frame;
	     frame = frame->caller) {
		uint32_t function = page_stack_function(page, frame->function);

		for (size_t i = 0; i < PAGE_MAX_OUTLIERS && page->outliers[i].excess; i++)
			if (page->outliers[i].function == function &&
			    excess >= page->outliers[i].excess / 10 * 9)
				return true;
	}
	return false;
}

static void find_widest(struct page *page, const struct sl_stacks *sums)
{
	for (size_t i = 0; i < sums->function_count && page->widest_count < PAGE_MAX_WIDEST; i++)
		if (has_listing(sums->functions[i]))
			page->widest[page->widest_count++] =
				page_stack_function(page, sums->functions[i]);
}

static void find_outliers(struct page *page, const struct sl_stacks *sums)
{
	for (size_t i = 0; i < sums->function_count; i++) {
		const struct sl_stack_function *function = sums->functions[i];
		const struct sl_durations *of = function->durations;
		size_t at = PAGE_MAX_OUTLIERS;

		if (!has_listing(function) || symbol_is_plt_entry(function->symbol) || !of ||
		    of->count < OUTLIER_MIN_CALLS || of->count > OUTLIER_MAX_CALLS ||
		    of->max > OUTLIER_MAX_COST || of->max / 2 < of->median ||
		    is_explained(page, of))
			continue;
		for (; at && page->outliers[at - 1].excess < of->max - of->median; at--)
			if (at < PAGE_MAX_OUTLIERS)
				page->outliers[at] = page->outliers[at - 1];
		if (at < PAGE_MAX_OUTLIERS)
			page->outliers[at] = (struct outlier){ page_stack_function(page, function),
							       of->max - of->median };
	}
}

/* Where there are several commands, the flame graph of all is made of theirs. */
static struct sl_error *write_kind(struct page *page, enum scope_kind kind)
{
	CLEANUP(results_deinit) struct stack_results results = { 0 };
	struct sl_error *error = make_results(page, kind, &results);
	struct json *json = &page->json;

	if (error)
		return error;
	vec_for_each(scope, &page->scopes) {
		bool is_own = scope->kind == kind, is_all = scope->kind == SCOPE_ALL;

		if (!is_own && !(is_all && kind == SCOPE_COMMAND))
			continue;
		json_open(json, NULL, '{');
		json_number(json, "scope", (uint64_t)(scope - page->scopes.items));
		if (is_own) {
			json_number(json, "measure", results.sums.measure);
			write_totals(page, scope, &results.sums);
			write_durations(page, scope, &results.sums);
		}
		if (kind != SCOPE_ALL || !page->scope_counts[SCOPE_COMMAND])
			write_frames(page, scope, &results, !is_own);
		json_close(json, '}');
	}
	if (kind != SCOPE_ALL)
		return NULL;
	page->shows_kernel = shows_kernel(&results.sums) || shows_kernel(&results.tree);
	find_widest(page, &results.sums);
	find_outliers(page, &results.sums);
	if (page->failed)
		return error_no_memory();
	if (results.is_folded)
		error = export_note(
			page->job,
			"there are over %zu distinct stacks, so the flame graph shows the rarest as [folded]",
			page_max_stacks(page));
	return error ? error : export_keep_ledger(page->job, results.sums.ledger);
}

struct sl_error *html_stacks(struct page *page)
{
	struct sl_error *error = NULL;

	json_number(&page->json, "inlined", page->job->options->inlined);
	json_number(&page->json, "outlierMinCalls", OUTLIER_MIN_CALLS);
	json_open(&page->json, "stacks", '[');
	for (unsigned kind = 0; !error && kind < SCOPE_KINDS; kind++)
		error = page->scope_counts[kind] ? write_kind(page, kind) : NULL;
	json_close(&page->json, ']');
	return error;
}
