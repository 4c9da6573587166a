#include "output/view.h"

#include <sightline_names.h>
#include <sys/stat.h>
#include <unistd.h>

#include "output/escape.h"
#include "output/pager.h"
#include "output/progress.h"

enum color_choice {
	COLOR_AUTO,
	COLOR_ALWAYS,
	COLOR_NEVER,
};

/* clang-format off */
#define VIEW_FLAGS(formats) \
	{ 0, "format", formats, FLAG_CHOICE, offsetof(struct output_view, format), \
	  "how to print the rows; default text" }, \
	{ 0, "top", "N", FLAG_NUMBER, offsetof(struct output_view, top), \
	  "show only the first N rows" }, \
	{ 0, "full-names", NULL, FLAG_SWITCH, offsetof(struct output_view, full_names), \
	  "do not fold long template arguments in text" }, \
	{ 0, "color", "auto|always|never", FLAG_OPTIONAL_CHOICE, \
	  offsetof(struct output_view, color_choice), \
	  "auto, the default, colours a terminal unless NO_COLOR is set" }, \
	{ 0, "no-pager", NULL, FLAG_SWITCH, offsetof(struct output_view, no_pager), \
	  "do not page the output on a terminal" }, \
	{ 0 }
/* clang-format on */

const struct flag view_flags[] = { VIEW_FLAGS("text|json|csv") };
const struct flag listing_view_flags[] = { VIEW_FLAGS("text|json|csv|jsonl") };

/* NULL if it is unset or empty. */
static const char *variable(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

bool is_capable_terminal(int fd)
{
	const char *type = variable("TERM");

	return type && strcmp(type, "dumb") != 0 && isatty(fd);
}

static bool locale_is_utf8(void)
{
	static const char *const names[] = { "LC_ALL", "LC_CTYPE", "LANG" };

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		const char *locale = variable(names[i]);

		if (locale)
			return strcasestr(locale, "UTF-8") || strcasestr(locale, "UTF8");
	}
	return false;
}

/* The pager starts this late so that the progress bar and errors have the terminal until then. */
static void take_terminal(struct out *out)
{
	const struct output_view *view = (const struct output_view *)out;
	bool on_terminal = isatty(STDOUT_FILENO);
	struct stat target;

	/* A pipe may lead to the terminal too. */
	if (on_terminal || fstat(STDOUT_FILENO, &target) || S_ISFIFO(target.st_mode))
		progress_end();
	if (on_terminal && !view->no_pager)
		out->fd = pager_start();
}

void view_open(struct output_view *view)
{
	view->out = (struct out){ .fd = STDOUT_FILENO, .before_writing = take_terminal };
	view->json_lines = view->format == FORMAT_JSON_LINES;
	if (view->json_lines)
		view->format = FORMAT_JSON;
	if (view->color_choice == COLOR_AUTO)
		view->color = is_capable_terminal(STDOUT_FILENO) && !variable("NO_COLOR");
	else
		view->color = view->color_choice == COLOR_ALWAYS;
	view->graphics = is_capable_terminal(STDOUT_FILENO) && locale_is_utf8();
}

void view_member(struct output_view *view, const char *name)
{
	out_format(&view->out, "%c\n  \"%s\": ", view->begun ? ',' : '{', name);
	view->begun = true;
}

void view_title(struct output_view *view, const char *title)
{
	out_char(&view->out, '\n');
	style_text(view, &view->out, STYLE_HEADING, title);
	out_char(&view->out, '\n');
}

void view_complete(struct output_view *view)
{
	if (view_is_one_object(view))
		out_text(&view->out, "\n}\n");
}

enum status view_close(struct output_view *view)
{
	enum status paged, written;

	out_flush(&view->out);
	progress_end();
	paged = pager_wait();
	written = out_close(&view->out);
	return paged ? paged : written;
}

void style_begin(const struct output_view *view, struct out *out, enum style style)
{
	static const char *const sequences[] = {
		[STYLE_PLAIN] = "",	      [STYLE_HEADING] = "\033[1m",
		[STYLE_FAINT] = "\033[2m",    [STYLE_SYMBOL] = "\033[1m",
		[STYLE_PATH] = "\033[36m",    [STYLE_GOOD] = "\033[32m",
		[STYLE_WARNING] = "\033[33m", [STYLE_BAD] = "\033[31m",
	};

	if (view->color)
		out_text(out, sequences[style]);
}

void style_end(const struct output_view *view, struct out *out, enum style style)
{
	if (view->color && style != STYLE_PLAIN)
		out_text(out, "\033[m");
}

void view_name(const struct output_view *view, struct out *out, const char *text)
{
	char *folded;

	if (view->full_names || !strchr(text, '<')) {
		escape_terminal(out, text);
		return;
	}
	folded = resize(NULL, strlen(text) + 1, 1);
	sl_name_fold(text, folded);
	escape_terminal(out, folded);
	free(folded);
}

void style_text(const struct output_view *view, struct out *out, enum style style, const char *text)
{
	style_begin(view, out, style);
	if (style == STYLE_SYMBOL)
		view_name(view, out, text);
	else
		escape_terminal(out, text);
	style_end(view, out, style);
}

void view_note_hidden(struct output_view *view, size_t count, const char *advice)
{
	if (!count)
		return;
	style_begin(view, &view->out, STYLE_FAINT);
	out_text(&view->out, "  and ");
	out_grouped(&view->out, count);
	out_format(&view->out, " more%s", advice);
	style_end(view, &view->out, STYLE_FAINT);
	out_char(&view->out, '\n');
}
