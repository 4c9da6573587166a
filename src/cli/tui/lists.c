/* The pages that list functions and threads. */
#include "tui/pages.h"

enum list_field {
	LIST_SHARE,
	LIST_BAR,
	LIST_SELF,
	LIST_CYCLES,
	LIST_COUNT,
	LIST_IPC,
	LIST_UNTIMED,
	LIST_CALLS,
	LIST_WHERE,
	LIST_NAME,
	LIST_FIELDS,
};

static const struct page_column list_columns[LIST_FIELDS] = {
	[LIST_SHARE] = { { .heading = "share", .unknown = "-" }, 0 },
	[LIST_BAR] = { { .heading = "", .unknown = "" }, 7 },
	[LIST_SELF] = { { .unknown = "-" }, 1 },
	[LIST_CYCLES] = { { .heading = "cycles" }, 3 },
	[LIST_COUNT] = { { .heading = "instructions" }, 4 },
	[LIST_IPC] = { { .heading = "IPC", .unknown = "-" }, 6 },
	[LIST_UNTIMED] = { { .unknown = "-" }, 5 },
	[LIST_CALLS] = { { .unknown = "-" }, 5 },
	[LIST_WHERE] = { { .heading = "dso", .style = STYLE_PATH }, 2 },
	[LIST_NAME] = { { .heading = "symbol", .style = STYLE_SYMBOL }, 0 },
};

/* Of one function, or one thread. */
struct sum {
	const struct function *function;
	/* Its largest row; NULL in a list with children. */
	const struct sl_row *row;
	uint64_t instructions, untimed, cycles, samples, period, calls, self;
	/* Of a thread: what it ran of the question's function. */
	uint64_t part;
	/* Events stay in the report's order, and so do equal sums. */
	size_t event, order;
};

static int compare_numbers(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int compare_sums(const void *left, const void *right)
{
	const struct sum *a = left, *b = right;
	int order = compare_numbers(a->event, b->event);

	order = order ? order : compare_numbers(b->period, a->period);
	order = order ? order : compare_numbers(b->cycles, a->cycles);
	order = order ? order : compare_numbers(b->instructions, a->instructions);
	return order ? order : compare_numbers(a->order, b->order);
}

static void add_row(struct sum *sum, const struct sl_row *row)
{
	sum->instructions += row->instructions;
	sum->untimed += row->untimed_instructions;
	sum->cycles += row->cycles;
	sum->samples += row->samples;
	sum->period += row->period;
	if (!sum->row)
		sum->row = row;
}

static void lay_out(struct page *page, const struct question *question, const char *title,
		    const struct sl_ledger *ledger)
{
	page->ledger = ledger;
	page_entitle(page, question, title);
	page_set_columns(page, list_columns, LIST_FIELDS);
	if (!question->view->graphics)
		page->columns[LIST_BAR].column.heading = NULL;
	if (!ledger->has_cycles)
		page->columns[LIST_CYCLES].column.heading = page->columns[LIST_IPC].column.heading =
			NULL;
	if (ledger->sampled)
		page->columns[LIST_COUNT].column.heading = "samples";
}

static struct line *add_sum(struct page *page, const struct sum *sum)
{
	const struct sl_ledger *ledger = page->ledger;
	struct line *line = page_add(page);
	struct cell share = ledger->sampled ?
				    cell_quotient(CELL_SHARE, sum->period, sum->row->event_period) :
				    cell_share(CELL_SHARE, ledger, sum->instructions, sum->cycles);

	line->cells[LIST_SHARE] = line->cells[LIST_BAR] = share;
	if (share.kind == CELL_SHARE)
		line->cells[LIST_BAR].kind = CELL_BAR;
	line->cells[LIST_CYCLES] = cell_count(sum->cycles);
	line->cells[LIST_COUNT] = cell_count(ledger->sampled ? sum->samples : sum->instructions);
	line->cells[LIST_IPC] =
		cell_quotient(CELL_RATIO, sum->instructions - sum->untimed, sum->cycles);
	line->cells[LIST_UNTIMED] = cell_quotient(CELL_SHARE, sum->untimed, sum->instructions);
	if (ledger->has_cycles && sum->untimed > sum->instructions / 100)
		page->columns[LIST_UNTIMED].column.heading = "untimed";
	return line;
}

static void sum_rows(const struct question *question, struct sum *sums)
{
	const struct sl_report *report = question->profile->report;

	for (size_t i = 0, event = 0; i < report->row_count; i++) {
		const struct function *function = question->profile->of_rows[i];
		struct sum *sum = &sums[function->index];

		event += i && report->rows[i]->event != report->rows[i - 1]->event;
		if (!scope_has_thread(question->scope, report->rows[i]->tid))
			continue;
		sum->function = function;
		sum->event = event;
		add_row(sum, report->rows[i]);
	}
}

/* The filters on code have not been applied to the stacks, so only the report's functions count. */
static void sum_with_children(const struct question *question, struct sum *sums)
{
	const struct profile *profile = question->profile;
	const struct sl_callers *callers = profile->callers;

	for (size_t i = 0; i < callers->function_count; i++) {
		const struct sl_costs *costs = callers->functions[i]->costs;
		const struct function *function = profile->of_callers[i];
		struct sum *sum = &sums[function->index];

		if (!scope_has_thread(question->scope, callers->functions[i]->tid) ||
		    (function->index >= profile->reported_count && job_filters_code(profile->job)))
			continue;
		sum->function = function;
		sum->instructions += costs->total_instructions;
		sum->cycles += costs->total_cycles;
		sum->calls += costs->calls;
		sum->self += cost_of(callers->ledger, costs->instructions, costs->cycles);
	}
}

/* Leaves those in the scope's file, in order, and returns how many they are. */
static size_t order_functions(const struct question *question, struct sum *sums)
{
	const char *dso = question->scope->dso;
	size_t count = 0;

	for (size_t i = 0; i < question->profile->function_count; i++) {
		const struct function *function = sums[i].function;

		sums[i].order = i;
		if (function && (!dso || (function->dso && !strcmp(function->dso, dso))))
			sums[count++] = sums[i];
	}
	qsort(sums, count, sizeof(*sums), compare_sums);
	return count;
}

void show_functions(struct page *page, const struct question *question)
{
	const struct profile *profile = question->profile;
	bool with_children = question->scope->with_children;
	struct sum *sums = resize(NULL, profile->function_count, sizeof(*sums));
	size_t count, selected = 0;

	memset(sums, 0, profile->function_count * sizeof(*sums));
	(with_children ? sum_with_children : sum_rows)(question, sums);
	count = order_functions(question, sums);
	lay_out(page, question,
		with_children ? "Functions, with all that they called" : "Functions",
		with_children ? profile->callers->ledger : profile->report->ledger);
	if (with_children) {
		page->columns[LIST_SHARE].column.heading = "total";
		page->columns[LIST_SELF].column.heading = "self";
		page->columns[LIST_CALLS].column.heading = "calls";
		page->columns[LIST_IPC].column.heading = NULL;
	} else if (count && sums[0].event != sums[count - 1].event) {
		page->columns[LIST_SELF].column.heading = "event";
	}
	for (size_t i = 0; i < count; i++) {
		const struct function *function = sums[i].function;
		struct line *line = add_sum(page, &sums[i]);

		line->function = function;
		line->cells[LIST_SELF] = with_children ? cell_share(CELL_SHARE, page->ledger,
								    sums[i].self, sums[i].self) :
							 cell_text(function->event);
		line->cells[LIST_CALLS] = cell_count(sums[i].calls);
		line->cells[LIST_WHERE] =
			cell_text(function->is_marker ? "" : last_component(function->dso));
		line->cells[LIST_NAME] = cell_text(function->symbol);
		selected = function == question->selected ? i : selected;
	}
	free(sums);
	page_finish(page, question->view, selected);
}

static int compare_threads(const void *left, const void *right)
{
	const struct sum *a = left, *b = right;

	return a->row->tid != b->row->tid ? (a->row->tid > b->row->tid ? 1 : -1) :
					    compare_numbers(a->order, b->order);
}

/* Of samples, those of one event. Returns how many threads there are. */
static size_t sum_threads(const struct question *question, struct sum *sums)
{
	const struct sl_report *report = question->profile->report;
	size_t count = 0, merged = 0;

	for (size_t i = 0; i < report->row_count; i++)
		if (question->profile->of_rows[i]->event ==
		    (question->selected ? question->selected->event : report->rows[0]->event))
			sums[count++] = (struct sum){ .function = question->profile->of_rows[i],
						      .row = report->rows[i],
						      .order = i };
	qsort(sums, count, sizeof(*sums), compare_threads);
	for (size_t i = 0; i < count; i++) {
		struct sum part = sums[i];

		if (!merged || sums[merged - 1].row->tid != part.row->tid)
			sums[merged++] = part;
		add_row(&sums[merged - 1], part.row);
		if (part.function == question->selected)
			sums[merged - 1].part +=
				part.row->period +
				cost_of(report->ledger, part.row->instructions, part.row->cycles);
	}
	qsort(sums, merged, sizeof(*sums), compare_sums);
	return merged;
}

void show_threads(struct page *page, const struct question *question)
{
	const struct sl_report *report = question->profile->report;
	struct sum *sums = resize(NULL, report->row_count, sizeof(*sums));
	size_t count = sum_threads(question, sums), selected = 0;

	lay_out(page, question, "Threads", report->ledger);
	page->columns[LIST_CALLS].column.heading = "pid";
	page->columns[LIST_WHERE] = (struct page_column){ { .heading = "tid" }, 0 };
	page->columns[LIST_NAME].column = (struct column){ .heading = "comm" };
	for (size_t i = 0; i < count; i++) {
		struct line *line = add_sum(page, &sums[i]);

		line->tid = sums[i].row->tid;
		line->cells[LIST_CALLS] = cell_id(sums[i].row->pid);
		line->cells[LIST_WHERE] = cell_id(line->tid);
		line->cells[LIST_NAME] = cell_text(sums[i].row->comm);
		selected = sums[i].part > sums[selected].part ? i : selected;
	}
	free(sums);
	page_finish(page, question->view, selected);
}
