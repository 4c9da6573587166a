/*
 * The state of the terminal view. A screen that needs a pass stays unfilled until that is done, and
 * the keys that are meant for it wait.
 */
#ifndef CLI_TUI_SESSION_H
#define CLI_TUI_SESSION_H

#include "tui/pages.h"
#include "tui/pass.h"

/* Beyond it the oldest screen but the first is forgotten. */
#define SCREENS_MAX 64
#define WAITING_KEYS_MAX 256

enum screen_kind {
	SCREEN_FUNCTIONS,
	SCREEN_THREADS,
	SCREEN_CALLERS,
	SCREEN_SLOW_CALLS,
	SCREEN_ANNOTATION,
	SCREEN_GAPS,
	SCREEN_HELP,
};

struct screen {
	enum screen_kind kind;
	/* As in struct question. */
	const struct function *function, *selected;
	struct page page;
};

struct session {
	struct profile profile;
	struct scope scope;
	bool source_only;
	/* The last is on show. With none left, the session ends. */
	struct screen screens[SCREENS_MAX];
	size_t screen_count;
	/* Whether keys go to the search. */
	bool typing;
	/* For the last row, until the next key; an OUT_MEMORY. */
	struct out message;

	struct pass pass;
	/* Whether the pass was begun for the screen on show. */
	bool is_awaited;
	int waiting_keys[WAITING_KEYS_MAX];
	size_t waiting_count;
};

static inline struct screen *session_top(struct session *session)
{
	return &session->screens[session->screen_count - 1];
}

/* In screens.c. */
void session_push(struct session *session, enum screen_kind kind, const struct function *function);
void session_pop(struct session *session);
/* The pages are to be filled again, as what they show has changed. */
void session_outdate(struct session *session);
FORMATS(2, 3) void session_say(struct session *session, const char *format, ...);
/* The pass that the screen on show needs before it can be filled. */
enum pass_kind session_needs(struct session *session);
/* Fills the screen on show, if it can be. Returns whether it is filled. */
bool session_fill(struct session *session);

/* In keys.c. The screen on show is filled, unless the key is one that session_is_urgent(). */
void session_press(struct session *session, int key);
bool session_is_urgent(const struct session *session, int key);

/* In draw.c. */
void session_draw(struct session *session);

#endif
