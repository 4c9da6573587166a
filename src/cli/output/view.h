/* A command's standard output: its format, its colours and its pager. */
#ifndef CLI_OUTPUT_VIEW_H
#define CLI_OUTPUT_VIEW_H

#include <sightline_crash.h>

#include "options/flags.h"
#include "output/out.h"

enum format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_CSV,
	/* Only until the view is opened: it then has FORMAT_JSON, and @json_lines. */
	FORMAT_JSON_LINES,
};

enum style {
	STYLE_PLAIN,
	STYLE_HEADING,
	STYLE_FAINT,
	STYLE_SYMBOL,
	STYLE_PATH,
	STYLE_GOOD,
	STYLE_WARNING,
	STYLE_BAD,
};

/* Start from VIEW_DEFAULTS, parse view_flags into it, and open it. */
struct output_view {
	struct out out;
	/* An enum format. */
	unsigned format;
	unsigned color_choice;
	bool no_pager, full_names;
	/* The most rows to show. */
	uint64_t top;

	/* Each row is a line by itself, and there is nothing else. */
	bool json_lines;
	bool color;
	/* Whether bars may be drawn with block characters. */
	bool graphics;
	/* Whether the JSON object or the CSV header has begun. */
	bool begun;
	/* What the heading is to say of a crash; may be empty. */
	char crash[SL_CRASH_NOTICE_BYTES];
};

#define VIEW_DEFAULTS ((struct output_view){ .out.fd = OUT_MEMORY, .top = UINT64_MAX })

/* The latter has --format jsonl too. */
extern const struct flag view_flags[], listing_view_flags[];

/* Whether @fd is a terminal that understands escape sequences. */
bool is_capable_terminal(int fd);

void view_open(struct output_view *view);
/* Writes the name of the next member of the JSON object. */
void view_member(struct output_view *view, const char *name);
/* Begins a section of text. */
void view_title(struct output_view *view, const char *title);
/* Ends the JSON object. After a failure it is left open, so that it cannot pass for whole. */
void view_complete(struct output_view *view);
/* Waits for the pager, and fails if output was lost. */
enum status view_close(struct output_view *view);

/* These write to @out, which need not be the view's own, if the view has colour. */
void style_begin(const struct output_view *view, struct out *out, enum style style);
void style_end(const struct output_view *view, struct out *out, enum style style);
/* @text in @style, escaped for a terminal. In STYLE_SYMBOL, it is written as by view_name(). */
void style_text(const struct output_view *view, struct out *out, enum style style,
		const char *text);

/* Text with names of functions in it: escaped for a terminal, and folded unless --full-names. */
void view_name(const struct output_view *view, struct out *out, const char *text);

/* Under a text table: that @count rows are left out, if any are, and then @advice. */
void view_note_hidden(struct output_view *view, size_t count, const char *advice);

static inline bool view_is_one_object(const struct output_view *view)
{
	return view->format == FORMAT_JSON && !view->json_lines;
}

/* How many of @count rows to show. */
static inline size_t view_rows(const struct output_view *view, size_t count)
{
	return count < view->top ? count : (size_t)view->top;
}

static inline const char *last_component(const char *path)
{
	const char *slash = path ? strrchr(path, '/') : NULL;

	return slash && slash[1] ? slash + 1 : path;
}

/* What text output shows for a name that may be NULL. */
static inline const char *or_unknown(const char *name)
{
	return name ? name : "[unknown]";
}

#endif
