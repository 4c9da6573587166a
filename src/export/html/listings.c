/* What `annotate` gives for the hottest functions: source lines and instructions. */
#include <inttypes.h>

#include "export/html/page.h"
#include "sightline_annotate.h"

#define MAX_FUNCTIONS 100
#define MAX_FUNCTIONS_IN_SCOPE 25
/* For all that ran, and for the other scopes together. */
#define MAX_ROWS ((size_t)120000)
/* Of each kind in one function. A longer one shows its hottest, and some rows around each. */
#define MAX_FUNCTION_ROWS ((size_t)2000)
/* There, a row needs at least one part in so many of the cost of all. */
#define LEAST_PART 10000
#define CONTEXT_ROWS ((size_t)6)

struct row {
	uint64_t instructions, cycles, cost;
	size_t index;
	bool is_kept;
};

/* The lines of a function, or its instructions. */
struct listing {
	const struct sl_function *function;
	bool is_source;
	size_t count;
	uint64_t cost;
	struct row *rows;
};

static int compare_costs(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return a->cost != b->cost ? COMPARE(b->cost, a->cost) : COMPARE(a->index, b->index);
}

static bool keep_hottest(struct listing *listing, size_t most)
{
	struct row *hottest = calloc(listing->count, sizeof(*hottest));
	size_t kept = 0;

	if (!hottest)
		return false;
	memcpy(hottest, listing->rows, listing->count * sizeof(*hottest));
	qsort(hottest, listing->count, sizeof(*hottest), compare_costs);
	for (size_t i = 0;
	     i < listing->count && hottest[i].cost > listing->cost / LEAST_PART && kept < most;
	     i++) {
		size_t middle = hottest[i].index;

		for (size_t at = middle - MIN(middle, CONTEXT_ROWS);
		     at < MIN(listing->count, middle + CONTEXT_ROWS + 1); at++) {
			kept += !listing->rows[at].is_kept;
			listing->rows[at].is_kept = true;
		}
	}
	free(hottest);
	return true;
}

static bool choose_rows(const struct page *page, struct listing *listing, size_t most)
{
	listing->rows = calloc(listing->count + 1, sizeof(*listing->rows));
	if (!listing->rows)
		return false;
	for (size_t i = 0; i < listing->count; i++) {
		const struct sl_function *function = listing->function;
		struct row *row = &listing->rows[i];

		row->instructions = listing->is_source ? function->lines[i]->instructions :
							 function->instructions[i]->executions;
		row->cycles = listing->is_source ? function->lines[i]->cycles :
						   function->instructions[i]->cycles;
		row->cost = page_cost(page, row->instructions, row->cycles);
		listing->cost += row->cost;
		row->index = i;
		row->is_kept = listing->count <= most;
	}
	return listing->count <= most || keep_hottest(listing, most);
}

static void write_line(struct page *page, const struct sl_source_line *line)
{
	json_number(&page->json, NULL, page_text(page, line->file));
	JSON_NUMBERS(&page->json, line->number, page_text(page, line->text), line->has_code,
		     line->executions, line->instructions, line->cycles);
}

static void write_instruction(struct page *page, const struct sl_function *function, size_t index)
{
	const struct sl_instruction *instruction = function->instructions[index];
	const struct sl_source_line *line = instruction->line;
	const char *target = instruction->target;
	struct json *json = &page->json;

	JSON_NUMBERS(json, instruction->address - function->instructions[0]->address,
		     page_text(page, instruction->text));
	json_number(json, NULL,
		    target ? page_function(page, function->dso, target, SL_FRAME_FUNCTION) + 1 : 0);
	JSON_NUMBERS(json, line ? page_text(page, line->file) : 0, line ? line->number : 0,
		     instruction->executions, instruction->cycles);
	if (instruction->conditional)
		json_number(json, NULL, instruction->taken);
}

/* Writes the sums of the rows from @at on that are not kept, and returns where they end. */
static size_t write_left_out(struct json *json, const struct listing *listing, size_t at)
{
	uint64_t instructions = 0, cycles = 0;
	size_t end = at;

	for (; end < listing->count && !listing->rows[end].is_kept; end++) {
		instructions += listing->rows[end].instructions;
		cycles += listing->rows[end].cycles;
	}
	json_open(json, NULL, '{');
	json_number(json, "leftOut", end - at);
	json_number(json, "instructions", instructions);
	json_number(json, "cycles", cycles);
	json_close(json, '}');
	return end;
}

/* Returns how many rows it wrote. */
static size_t write_rows(struct page *page, const struct sl_function *function, bool is_source,
			 size_t most)
{
	struct listing listing = { .function = function,
				   .is_source = is_source,
				   .count = is_source ? function->line_count :
							function->instruction_count };
	struct json *json = &page->json;
	bool ok = choose_rows(page, &listing, most);
	size_t written = 0;

	json_open(json, is_source ? "lines" : "code", '[');
	for (size_t at = 0; ok && at < listing.count; written++) {
		if (!listing.rows[at].is_kept) {
			at = write_left_out(json, &listing, at);
			continue;
		}
		json_open(json, NULL, '[');
		if (is_source)
			write_line(page, function->lines[at++]);
		else
			write_instruction(page, function, at++);
		json_close(json, ']');
	}
	json_close(json, ']');
	page->failed |= !ok;
	free(listing.rows);
	return written;
}

static size_t write_function(struct page *page, const struct sl_function *function,
			     size_t most_rows)
{
	struct json *json = &page->json;
	char base[24];
	size_t written;

	/* As text, since JavaScript's numbers have 53 bits. */
	(void)snprintf(base, sizeof(base), "0x%" PRIx64,
		       function->instruction_count ? function->instructions[0]->address : 0);
	json_open(json, NULL, '{');
	json_number(json, "function",
		    page_function(page, function->dso, function->symbol, SL_FRAME_FUNCTION));
	json_text(json, "base", base);
	written = write_rows(page, function, true, most_rows);
	written += write_rows(page, function, false, most_rows);
	json_close(json, '}');
	return written;
}

static bool is_listed(const struct sl_annotation *hottest, const struct sl_row *row)
{
	for (size_t i = 0; i < hottest->function_count; i++)
		if (!strcmp(hottest->functions[i]->symbol, row->symbol) &&
		    !strcmp(hottest->functions[i]->dso, row->dso))
			return true;
	return false;
}

/* Those that run little themselves. Adds their rows to @written. */
static struct sl_error *write_widest(struct page *page, struct sl_annotate_options options,
				     const struct sl_annotation *hottest, size_t *written)
{
	for (size_t i = 0; i < page->widest_count && *written < MAX_ROWS; i++) {
		const struct page_function *function = &page->functions.items[page->widest[i]];
		struct sl_row row = { .dso = page_text_at(page, function->dso),
				      .symbol = page_text_at(page, function->symbol),
				      .tid = SL_UNKNOWN };
		struct sl_annotation *annotation;
		struct sl_error *error;

		if (!row.dso || !row.symbol || is_listed(hottest, &row))
			continue;
		options.row = &row;
		error = sl_annotation_create(page->job->recording, &options, &annotation);
		if (error)
			return error;
		if (annotation->function_count)
			*written +=
				write_function(page, annotation->functions[0], MAX_FUNCTION_ROWS);
		sl_annotation_destroy(annotation);
	}
	return NULL;
}

static struct sl_error *write_scope(struct page *page, const struct scope *scope)
{
	bool is_all = scope->kind == SCOPE_ALL;
	struct sl_annotate_options options = {
		.size = sizeof(options),
		.regroup = page->report,
		.filter = scope_filter(page, scope),
		.max_functions = is_all ? MAX_FUNCTIONS : MAX_FUNCTIONS_IN_SCOPE,
	};
	size_t most_rows = is_all ? MAX_ROWS : MAX_ROWS / (page->scopes.count - 1), written = 0;
	struct sl_annotation *annotation;
	struct sl_error *error = sl_annotation_create(page->job->recording, &options, &annotation);

	if (error)
		return error;
	json_open(&page->json, NULL, '[');
	for (size_t i = 0; i < annotation->function_count && written < most_rows; i++)
		written += write_function(page, annotation->functions[i],
					  MIN(MAX_FUNCTION_ROWS, most_rows / 4));
	if (is_all)
		error = write_widest(page, options, annotation, &written);
	json_close(&page->json, ']');
	sl_annotation_destroy(annotation);
	return error;
}

struct sl_error *html_listings(struct page *page)
{
	struct sl_error *error = NULL;

	json_open(&page->json, "listings", '[');
	for (size_t i = 0; !error && i < page->scopes.count; i++)
		error = write_scope(page, &page->scopes.items[i]);
	json_close(&page->json, ']');
	return error ? page_excuse(page, "noListings", error) : NULL;
}
