/* The stack of screens, and what each needs to be filled. */
#include <stdarg.h>
#include <stdio.h>

#include "output/escape.h"
#include "tui/session.h"

#define MESSAGE_MAX_BYTES 1024

void session_push(struct session *session, enum screen_kind kind, const struct function *function)
{
	if (session->screen_count == SCREENS_MAX) {
		page_empty(&session->screens[1].page);
		memmove(session->screens + 1, session->screens + 2,
			(--session->screen_count - 1) * sizeof(*session->screens));
	}
	session->screens[session->screen_count++] =
		(struct screen){ .kind = kind, .function = function };
}

void session_pop(struct session *session)
{
	page_empty(&session_top(session)->page);
	session->screen_count--;
	session->typing = false;
}

void session_outdate(struct session *session)
{
	for (size_t i = 0; i < session->screen_count; i++) {
		struct screen *screen = &session->screens[i];
		const struct line *line = page_selected(&screen->page);

		if (line && screen->kind == SCREEN_FUNCTIONS)
			screen->selected = line->function;
		page_empty(&screen->page);
	}
}

void session_say(struct session *session, const char *format, ...)
{
	char text[MESSAGE_MAX_BYTES];
	va_list args;

	va_start(args, format);
	(void)vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	session->message.used = 0;
	escape_terminal(&session->message, text);
}

enum pass_kind session_needs(struct session *session)
{
	const struct screen *screen = session_top(session);
	bool needs_callers = screen->kind == SCREEN_CALLERS ||
			     (screen->kind == SCREEN_FUNCTIONS && session->scope.with_children);

	if (!session->profile.report)
		return PASS_COUNT;
	if (needs_callers && !session->profile.callers)
		return PASS_CALLERS;
	if (screen->kind == SCREEN_SLOW_CALLS &&
	    (!screen->function->calls || screen->function->calls_tid != session->scope.tid))
		return PASS_SLOW_CALLS;
	if (screen->kind == SCREEN_ANNOTATION &&
	    (!screen->function->annotation ||
	     screen->function->annotation_tid != session->scope.tid))
		return PASS_ANNOTATION;
	return PASS_NONE;
}

static void fill(struct session *session, struct screen *screen)
{
	static void (*const show[])(struct page * page, const struct question *question) = {
		[SCREEN_FUNCTIONS] = show_functions,
		[SCREEN_THREADS] = show_threads,
		[SCREEN_CALLERS] = show_callers,
		[SCREEN_SLOW_CALLS] = show_slow_calls,
		[SCREEN_ANNOTATION] = show_annotation,
		[SCREEN_GAPS] = show_gaps,
		[SCREEN_HELP] = show_help,
	};
	struct out text = { .fd = OUT_MEMORY };
	struct question question = {
		.profile = &session->profile,
		.view = &session->profile.job->view,
		.scope = screen->kind == SCREEN_THREADS ? &(struct scope){ .tid = SL_UNKNOWN } :
							  &session->scope,
		.function = screen->function,
		.selected = screen->selected,
		.source_only = session->source_only,
		.text = &text,
	};

	show[screen->kind](&screen->page, &question);
	out_deinit(&text);
}

bool session_fill(struct session *session)
{
	if (!session_top(session)->page.title && !session_needs(session))
		fill(session, session_top(session));
	return session_top(session)->page.title;
}
