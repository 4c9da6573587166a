/* The screen around the page: the ledger above it, and the keys or the progress below. */
#include "output/escape.h"
#include "output/ledger.h"
#include "tui/session.h"
#include "tui/terminal.h"

/* A lower terminal has no room for the recording's totals. */
#define TOTALS_ROWS_MIN 12
#define BAR_WIDTH 16

static void put_row(size_t row, enum style style, bool reversed, const char *text)
{
	terminal_put((struct field){ .row = row,
				     .width = terminal_columns(),
				     .style = style,
				     .reversed = reversed },
		     text);
}

/* The lines that head `report`. Returns how many rows they took. */
static size_t draw_ledger(const struct job *job, const struct sl_ledger *ledger)
{
	struct output_view plain = VIEW_DEFAULTS;
	size_t row = 0;
	char *rest;

	memcpy(plain.crash, job->view.crash, sizeof(plain.crash));
	ledger_write_heading(&plain, last_component(job->path), ledger);
	out_char(&plain.out, '\0');
	rest = plain.out.bytes;
	const char *totals = strsep(&rest, "\n");

	if (terminal_rows() >= TOTALS_ROWS_MIN)
		put_row(row++, STYLE_PLAIN, false, totals);
	while (rest && *rest) {
		const char *line = strsep(&rest, "\n");

		put_row(row++, strstr(line, "complete") == line ? STYLE_GOOD : STYLE_WARNING, false,
			line);
	}
	out_deinit(&plain.out);
	return row;
}

static void write_progress(const struct session *session, struct out *text)
{
	static const char *const tasks[] = { [PASS_COUNT] = "decoding",
					     [PASS_CALLERS] = "following calls",
					     [PASS_SLOW_CALLS] = "measuring calls" };
	const struct pass *pass = &session->pass;
	unsigned progress = pass->progress;

	if (pass->is_stopping || pass->kind == PASS_ANNOTATION) {
		out_text(text, pass->is_stopping ? "stopping" : "reading the code");
		return;
	}
	out_format(text, "%s %2u%% [", tasks[pass->kind], progress / 10);
	for (unsigned i = 0; i < BAR_WIDTH; i++)
		out_char(text, i < progress * BAR_WIDTH / 1000 ? '#' : '.');
	out_text(text, session->is_awaited || session->screen_count == 1 ? "] Esc stops" : "]");
}

static void write_footer(struct session *session, struct out *text)
{
	static const char *const hints[] = {
		[SCREEN_FUNCTIONS] =
			"? keys  q quit  Enter callers  a annotate  c slow calls  / search  t thread",
		[SCREEN_THREADS] = "? keys  q back  Enter only this thread",
		[SCREEN_CALLERS] = "? keys  q back  Enter follow  a annotate  c slow calls",
		[SCREEN_SLOW_CALLS] = "? keys  q back  Enter callers  a annotate",
		[SCREEN_ANNOTATION] = "? keys  q back  s source  Tab next hottest  Enter follow",
		[SCREEN_GAPS] = "? keys  q back",
		[SCREEN_HELP] = "q back",
	};
	const struct screen *screen = session_top(session);

	if (session->typing || *screen->page.search) {
		out_char(text, '/');
		escape_terminal(text, screen->page.search);
		out_text(text, session->typing ? "_  " : "  ");
	}
	if (session->message.used)
		out_bytes(text, session->message.bytes, session->message.used);
	else if (session->pass.kind)
		write_progress(session, text);
	else if (!session->typing)
		out_text(text, hints[screen->kind]);
}

void session_draw(struct session *session)
{
	const struct job *job = session->profile.job;
	struct page *page = &session_top(session)->page;
	size_t row = 0, last = terminal_rows() - 1;
	struct out text = { .fd = OUT_MEMORY };

	terminal_clear();
	if (session->profile.report)
		row = draw_ledger(job,
				  page->title ? page->ledger : session->profile.report->ledger);
	if (session->profile.advice && session->screen_count == 1 &&
	    terminal_rows() >= TOTALS_ROWS_MIN) {
		escape_terminal(&text, session->profile.advice);
		put_row(row++, STYLE_FAINT, false, out_take(&text));
	}
	if (!page->title) {
		put_row(row, STYLE_HEADING, true, "Reading the recording");
	} else {
		put_row(row++, STYLE_HEADING, true, page->title);
		if (page->summary)
			put_row(row++, STYLE_PLAIN, false, page->summary);
		if (!page->shown_count)
			put_row(row, STYLE_FAINT, false, "  There is nothing to list.");
		page_draw(page, &job->view, row, last > row ? last - row : 0);
	}
	write_footer(session, &text);
	put_row(last, session->message.used ? STYLE_WARNING : STYLE_PLAIN, false, out_take(&text));
	out_deinit(&text);
	terminal_show();
}
