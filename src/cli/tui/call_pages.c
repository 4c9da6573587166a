/* The pages about a function's calls: who made them, what they called, and which were slow. */
#include <inttypes.h>

#include "tui/pages.h"

enum edge_field {
	EDGE_SHARE,
	EDGE_COST,
	EDGE_CALLS,
	EDGE_LINE,
	EDGE_DSO,
	EDGE_RELATION,
	EDGE_NAME,
	EDGE_FIELDS,
};

static const struct page_column edge_columns[EDGE_FIELDS] = {
	[EDGE_SHARE] = { { .heading = "share", .unknown = "-" }, 0 },
	[EDGE_COST] = { { .heading = "instructions" }, 3 },
	[EDGE_CALLS] = { { .heading = "calls" }, 1 },
	[EDGE_LINE] = { { .style = STYLE_FAINT, .unknown = "" }, 2 },
	[EDGE_DSO] = { { .heading = "dso", .style = STYLE_PATH, .unknown = "" }, 4 },
	[EDGE_RELATION] = { { .heading = "", .style = STYLE_FAINT }, 0 },
	[EDGE_NAME] = { { .heading = "symbol", .style = STYLE_SYMBOL }, 0 },
};

/* The edges to or from one function, in all threads. */
struct relative {
	const struct function *function;
	uint64_t calls, cost;
	/* The line of its largest edge that has the most, and whether there are others. */
	const char *srcline;
	bool has_more_lines;
};

static int compare_relatives(const void *left, const void *right)
{
	const struct relative *a = left, *b = right;

	if (a->cost != b->cost)
		return a->cost < b->cost ? 1 : -1;
	return a->function->index > b->function->index ? 1 : -1;
}

static void add_relative(struct page *page, const struct question *question,
			 const struct relative *relative, const char *relation)
{
	struct line *line = page_add(page);

	line->function = relative->function;
	line->cells[EDGE_SHARE] =
		cell_share(CELL_SHARE, page->ledger, relative->cost, relative->cost);
	line->cells[EDGE_COST] = cell_count(relative->cost);
	line->cells[EDGE_CALLS] = cell_count(relative->calls);
	if (relative->srcline) {
		page->columns[EDGE_LINE].column.heading = "called at";
		out_format(question->text, "%s%s", last_component(relative->srcline),
			   relative->has_more_lines ? ",..." : "");
		line->cells[EDGE_LINE] = cell_text(page_keep(page, question->text));
	}
	line->cells[EDGE_DSO] = cell_text(last_component(relative->function->dso));
	line->cells[EDGE_RELATION] = cell_text(relation);
	line->cells[EDGE_NAME] = cell_text(relative->function->symbol);
}

static void add_edge(struct relative *relative, const struct sl_ledger *ledger,
		     const struct sl_call_edge *edge)
{
	relative->calls += edge->calls;
	relative->cost += cost_of(ledger, edge->instructions, edge->cycles);
	for (size_t i = 0; i < edge->site_count; i++) {
		const char *srcline = edge->sites[i]->srcline;

		if (!relative->srcline)
			relative->srcline = srcline;
		else if (srcline && strcmp(srcline, relative->srcline) != 0)
			relative->has_more_lines = true;
	}
}

static void add_relatives(struct page *page, const struct question *question,
			  const struct function *function, bool callers)
{
	const struct profile *profile = question->profile;
	struct relative *relatives = resize(NULL, profile->function_count, sizeof(*relatives));
	size_t count = 0;

	memset(relatives, 0, profile->function_count * sizeof(*relatives));
	for (size_t i = 0; i < profile->callers->edge_count; i++) {
		const struct sl_call_edge *edge = profile->callers->edges[i];
		const struct sl_stack_function *near = callers ? edge->callee : edge->caller;
		const struct sl_stack_function *far = callers ? edge->caller : edge->callee;

		if (!edge->caller || profile->of_callers[near->index] != function ||
		    !scope_has_thread(question->scope, near->tid))
			continue;
		const struct function *other = profile->of_callers[far->index];

		relatives[other->index].function = other;
		add_edge(&relatives[other->index], page->ledger, edge);
	}
	for (size_t i = 0; i < profile->function_count; i++)
		if (relatives[i].function)
			relatives[count++] = relatives[i];
	qsort(relatives, count, sizeof(*relatives), compare_relatives);
	for (size_t i = 0; i < count; i++)
		add_relative(page, question, &relatives[i], callers ? "caller" : "callee");
	free(relatives);
}

void show_callers(struct page *page, const struct question *question)
{
	const struct profile *profile = question->profile;
	const struct function *function = profile_whole(profile, question->function);
	struct relative total = { .function = function }, self = total;
	size_t selected;

	page->ledger = profile->callers->ledger;
	page_entitle(page, question, "Callers and callees of");
	page_set_columns(page, edge_columns, EDGE_FIELDS);
	if (page->ledger->has_cycles)
		page->columns[EDGE_COST].column.heading = "cycles";
	for (size_t i = 0; i < profile->callers->function_count; i++) {
		const struct sl_costs *costs = profile->callers->functions[i]->costs;

		if (profile->of_callers[i] != function ||
		    !scope_has_thread(question->scope, profile->callers->functions[i]->tid))
			continue;
		total.calls += costs->calls;
		total.cost += cost_of(page->ledger, costs->total_instructions, costs->total_cycles);
		self.cost += cost_of(page->ledger, costs->instructions, costs->cycles);
	}
	add_relatives(page, question, function, true);
	selected = page->line_count;
	add_relative(page, question, &total, "total");
	add_relative(page, question, &self, "self");
	page->lines[selected].style = page->lines[selected + 1].style = STYLE_HEADING;
	page->lines[selected + 1].cells[EDGE_CALLS].kind = CELL_ABSENT;
	add_relatives(page, question, function, false);
	page_finish(page, question->view, selected);
}

/* A function, and the line of a branch. */
#define CAUSE_WIDTH 52

enum call_field {
	CALL_NUMBER,
	CALL_TID,
	CALL_CYCLES,
	CALL_INSTRUCTIONS,
	CALL_DURATION,
	CALL_TIME,
	CALL_CAUSE,
	CALL_FIELDS,
};

static const struct page_column call_columns[CALL_FIELDS] = {
	[CALL_NUMBER] = { { .heading = "call" }, 0 },
	[CALL_TID] = { { .heading = "tid", .unknown = "-" }, 1 },
	[CALL_CYCLES] = { { .heading = "cycles" }, 2 },
	[CALL_INSTRUCTIONS] = { { .heading = "instructions" }, 2 },
	[CALL_DURATION] = { { .heading = "ns", .unknown = "-" }, 3 },
	[CALL_TIME] = { { .heading = "began at", .unknown = "-" }, 4 },
	[CALL_CAUSE] = { { .heading = "did more of", .style = STYLE_SYMBOL }, 0 },
};

static void add_call(struct page *page, const struct question *question,
		     const struct sl_listed_call *call, enum sl_clock clock)
{
	const struct sl_cause *cause = call->cause;
	struct line *line = page_add(page);
	struct out *text = question->text;

	line->cells[CALL_NUMBER] = cell_id((int64_t)call->number);
	line->cells[CALL_TID] = cell_id(call->tid);
	line->cells[CALL_CYCLES] = cell_count(call->cycles);
	line->cells[CALL_INSTRUCTIONS] = cell_count(call->instructions);
	line->cells[CALL_DURATION] = call->time ? cell_count(call->duration) : cell_unknown();
	line->cells[CALL_TIME] = cell_unknown();
	if (call->time) {
		(clock == SL_CLOCK_PERF ? out_seconds : out_decimal)(text, call->time);
		line->cells[CALL_TIME] = cell_text(page_keep(page, text));
	}
	if (cause) {
		out_text(text, or_unknown(cause->symbol));
		line->function = profile_find(
			question->profile, &(struct function){ .dso = cause->dso }, cause->symbol);
	}
	if (cause && cause->parting && cause->parting->srcline)
		out_format(text, ", after the branch at %s",
			   last_component(cause->parting->srcline));
	if (!call->is_whole)
		out_format(text, "%s(its end was not seen)", cause ? " " : "");
	line->cells[CALL_CAUSE] = cell_text(page_keep(page, text));
}

static const char *summary_of(struct page *page, struct out *text, const struct sl_call_list *list,
			      const char *unit)
{
	const uint64_t figures[] = { list->median, list->p99, list->max };
	static const char *const names[] = { "; median ", ", p99 ", ", max " };

	out_grouped(text, list->total_count);
	out_text(text, list->total_count == 1 ? " call" : " calls");
	for (size_t i = 0; list->whole_count && i < COUNT_OF(figures); i++) {
		out_text(text, names[i]);
		out_grouped(text, figures[i]);
	}
	if (list->whole_count)
		out_format(text, " %s", unit);
	if (list->unseen_count)
		out_format(text, "; %" PRIu64 " more began unseen", list->unseen_count);
	return page_keep(page, text);
}

void show_slow_calls(struct page *page, const struct question *question)
{
	const struct sl_call_list *list = question->function->calls;
	enum sl_clock clock = question->profile->clock;
	enum call_field measure = list->measure == SL_MEASURE_TIME   ? CALL_DURATION :
				  list->measure == SL_MEASURE_CYCLES ? CALL_CYCLES :
								       CALL_INSTRUCTIONS;

	page->ledger = list->ledger;
	page_entitle(page, question, "Slowest calls of");
	page_set_columns(page, call_columns, CALL_FIELDS);
	page->last_width_min = CAUSE_WIDTH;
	if (!page->ledger->has_cycles)
		page->columns[CALL_CYCLES].column.heading = NULL;
	if (clock == SL_CLOCK_TICKS)
		page->columns[CALL_DURATION].column.heading = "ticks";
	if (clock == SL_CLOCK_NONE)
		page->columns[CALL_DURATION].column.heading =
			page->columns[CALL_TIME].column.heading = NULL;
	page->columns[measure].rank = 0;
	page->summary =
		summary_of(page, question->text, list, page->columns[measure].column.heading);
	for (size_t i = 0; i < list->call_count; i++)
		add_call(page, question, list->calls[i], clock);
	page_finish(page, question->view, 0);
}
