/* The page of a function's instructions and source lines. */
#include <inttypes.h>

#include "output/escape.h"
#include "tui/pages.h"

enum code_field {
	CODE_SHARE,
	CODE_EXECUTIONS,
	CODE_CYCLES,
	CODE_TAKEN,
	CODE_PLACE,
	CODE_TEXT,
	CODE_FIELDS,
};

static const struct page_column code_columns[CODE_FIELDS] = {
	[CODE_SHARE] = { { .heading = "share", .unknown = "" }, 0 },
	[CODE_EXECUTIONS] = { { .heading = "executions" }, 1 },
	[CODE_CYCLES] = { { .heading = "cycles" }, 4 },
	[CODE_TAKEN] = { { .heading = "taken", .unknown = "" }, 2 },
	[CODE_PLACE] = { { .heading = "address", .style = STYLE_FAINT }, 3 },
	[CODE_TEXT] = { { .heading = "instruction" }, 0 },
};

struct listing {
	struct page *page;
	const struct question *question;
	/* What shares are of. */
	uint64_t cost;
	/* Of the last source line. */
	const char *file;
};

static struct cell keep(struct listing *listing, enum cell_kind kind)
{
	return (struct cell){ .kind = kind,
			      .text = page_keep(listing->page, listing->question->text) };
}

static void add_counts(struct listing *listing, struct line *line, uint64_t executions,
		       uint64_t instructions, uint64_t cycles)
{
	line->heat = cost_of(listing->page->ledger, instructions, cycles);
	if (executions)
		line->cells[CODE_SHARE] = cell_quotient(CELL_SHARE, line->heat, listing->cost);
	else
		line->style = STYLE_FAINT;
	line->cells[CODE_EXECUTIONS] = cell_count(executions);
	line->cells[CODE_CYCLES] = cell_count(cycles);
}

static struct line *add_source(struct listing *listing, const struct sl_source_line *source)
{
	struct out *text = listing->question->text;
	struct line *line;

	if (listing->file != source->file) {
		out_format(text, "%s%s", source->file,
			   source->text ? "" : " (not found; pass its folder with --code)");
		line = page_add(listing->page);
		line->cells[CODE_TEXT] = keep(listing, CELL_TEXT);
		line->style = STYLE_PATH;
	}
	listing->file = source->file;
	line = page_add(listing->page);
	line->cells[CODE_PLACE] = cell_id(source->number);
	expand_tabs(text, source->text ? source->text : "");
	line->cells[CODE_TEXT] = keep(listing, CELL_TEXT);
	return line;
}

static void add_instruction(struct listing *listing, const struct sl_instruction *instruction)
{
	const struct question *question = listing->question;
	struct line *line = page_add(listing->page);

	add_counts(listing, line, instruction->executions, instruction->executions,
		   instruction->cycles);
	if (instruction->conditional)
		line->cells[CODE_TAKEN] =
			cell_quotient(CELL_SHARE, instruction->taken, instruction->executions);
	out_format(question->text, "%" PRIx64, instruction->address);
	line->cells[CODE_PLACE] = keep(listing, CELL_LITERAL);
	out_text(question->text, or_unknown(instruction->text));
	if (instruction->target) {
		out_text(question->text, " <");
		view_name(question->view, question->text, instruction->target);
		out_char(question->text, '>');
		line->function =
			profile_find(question->profile, question->function, instruction->target);
	}
	line->cells[CODE_TEXT] = keep(listing, CELL_TEXT);
}

static void add_function(struct listing *listing, const struct sl_function *function)
{
	const struct sl_source_line *shown = NULL;

	if (listing->question->source_only && function->line_count) {
		listing->page->columns[CODE_TAKEN].column.heading = NULL;
		listing->page->columns[CODE_PLACE].column.heading = "line";
		listing->page->columns[CODE_TEXT].column.heading = "source";
		for (size_t i = 0; i < function->line_count; i++) {
			const struct sl_source_line *source = function->lines[i];
			struct line *line = add_source(listing, source);

			if (source->has_code)
				add_counts(listing, line, source->executions, source->instructions,
					   source->cycles);
		}
		return;
	}
	for (size_t i = 0; i < function->instruction_count; i++) {
		const struct sl_instruction *instruction = function->instructions[i];

		if (instruction->line && instruction->line != shown)
			add_source(listing, shown = instruction->line)->style = STYLE_GOOD;
		add_instruction(listing, instruction);
	}
}

/* Returns what the lines' shares are of. */
static uint64_t summarise(struct page *page, struct out *text,
			  const struct sl_annotation *annotation)
{
	uint64_t instructions = 0, cycles = 0;
	bool has_lines = false;

	for (size_t i = 0; i < annotation->function_count; i++) {
		instructions += annotation->functions[i]->executed_instructions;
		cycles += annotation->functions[i]->cycles;
		has_lines |= annotation->functions[i]->line_count;
	}
	out_grouped(text, instructions);
	out_text(text, instructions == 1 ? " instruction" : " instructions");
	if (page->ledger->has_cycles) {
		out_text(text, ", ");
		out_grouped(text, cycles);
		out_text(text, " cycles");
	}
	out_text(text, has_lines || !instructions ? "" : " (no line information)");
	page->summary = page_keep(page, text);
	return cost_of(page->ledger, instructions, cycles);
}

void show_annotation(struct page *page, const struct question *question)
{
	const struct sl_annotation *annotation = question->function->annotation;
	struct listing listing = { .page = page, .question = question };

	page->manner = MANNER_LISTING;
	page->ledger = question->profile->report->ledger;
	page_entitle(page, question, "Code of");
	page_set_columns(page, code_columns, CODE_FIELDS);
	if (!page->ledger->has_cycles)
		page->columns[CODE_CYCLES].column.heading = NULL;
	listing.cost = summarise(page, question->text, annotation);
	for (size_t i = 0; i < annotation->function_count; i++)
		add_function(&listing, annotation->functions[i]);
	page_finish(page, question->view, 0);
	page_follow_heat(page, 0);
}
