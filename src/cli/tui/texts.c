/* The pages that are prose, and the titles of all. */
#include <inttypes.h>

#include "output/escape.h"
#include "output/ledger.h"
#include "tui/pages.h"
#include "tui/terminal.h"

#define KEY_COLUMNS 14

static const char *const keys[][2] = {
	{ "Enter", "callers and callees; in code, follow a call" },
	{ "a", "annotate: the function's source and instructions" },
	{ "c", "the function's slowest calls" },
	{ "/", "search; Enter keeps it, Esc drops it" },
	{ "t", "choose one thread; again for all" },
	{ "d", "only the function's file; again for all" },
	{ "o", "order by a function's own cost, or with all that it called" },
	{ "f", "full names, or folded template arguments" },
	{ "i", "what is missing from the recording, and what to do" },
	{ "? h F1", "these keys" },
	{ "Esc", "stop decoding, drop a search, or go back" },
	{ "q", "go back, or from the first page quit" },
	{ "Q Ctrl-C", "quit" },
	{ "Up Down k j", "a line" },
	{ "PgUp PgDn", "a screen; Space too" },
	{ "Home End g G", "the first and the last line" },
	{ "Left Right", "scroll long names" },
	{ "s", "in code: source lines alone, or with instructions" },
	{ "H", "in code: the hottest line" },
	{ "Tab Shift-Tab", "in code: the next colder and hotter line" },
	{ "n N", "in code: the next and the last match" },
};

void page_entitle(struct page *page, const struct question *question, const char *text)
{
	const struct function *function = question->function;
	const struct scope *scope = question->scope;
	const char *dso = function ? function->dso : scope->dso;

	if (scope->tid != SL_UNKNOWN)
		out_format(question->text, "[thread %" PRId32 "] ", scope->tid);
	out_text(question->text, text);
	if (function) {
		out_char(question->text, ' ');
		view_name(question->view, question->text, or_unknown(function->symbol));
	}
	if (dso) {
		out_text(question->text, " in ");
		escape_terminal(question->text, last_component(dso));
	}
	page->title = page_keep(page, question->text);
}

static void begin_text(struct page *page, const struct question *question, const char *title)
{
	page->manner = MANNER_TEXT;
	page->title = title;
	page->ledger = question->profile->report->ledger;
	page_set_columns(page, &(struct page_column){ { .heading = "" }, 0 }, 1);
}

void show_help(struct page *page, const struct question *question)
{
	size_t width = terminal_columns();

	begin_text(page, question, "Keys");
	for (size_t i = 0; i < COUNT_OF(keys); i++) {
		out_format(question->text, "%-*s %s", KEY_COLUMNS, keys[i][0], keys[i][1]);
		page_add_text(page, out_take(question->text), width, STYLE_PLAIN);
	}
	page_finish(page, question->view, 0);
}

void show_gaps(struct page *page, const struct question *question)
{
	const struct profile *profile = question->profile;
	struct output_view plain = VIEW_DEFAULTS;

	begin_text(page, question, "What is missing");
	/* It has the report's gaps, and those of stacks. */
	if (profile->callers)
		page->ledger = profile->callers->ledger;
	ledger_write_heading(&plain, profile->job->path, page->ledger);
	ledger_write_gaps(&plain, page->ledger);
	if (profile->advice) {
		out_char(&plain.out, '\n');
		escape_terminal(&plain.out, profile->advice);
		out_char(&plain.out, '\n');
	}
	ledger_write_cycle_advice(&plain, profile->job->recording, page->ledger);
	page_add_text(page, out_take(&plain.out), terminal_columns(), STYLE_PLAIN);
	out_deinit(&plain.out);
	page_finish(page, question->view, 0);
}
