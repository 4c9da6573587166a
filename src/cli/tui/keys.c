/* What each key does. */
#include "tui/session.h"
#include "tui/terminal.h"

#define SHIFT_COLUMNS 16

/* That of the line under the cursor, or else the screen's own. In code, always its own. */
static const struct function *function_in_hand(struct screen *screen)
{
	const struct line *line = page_selected(&screen->page);

	if (screen->kind == SCREEN_ANNOTATION || !line || !line->function)
		return screen->function;
	return line->function;
}

static void open_function(struct session *session, enum screen_kind kind,
			  const struct function *function)
{
	if (!function)
		return;
	if (session->profile.report->ledger->sampled)
		session_say(session,
			    "Calls and code need a trace, and this recording has samples.");
	else if (kind != SCREEN_CALLERS && function->is_marker)
		session_say(session, "%s stands between frames, and has no code.",
			    function->symbol);
	else if (kind != SCREEN_CALLERS && (!function->symbol || !function->dso))
		session_say(session, "This code has no symbol; i says what to do.");
	else if (kind != session_top(session)->kind || function != session_top(session)->function)
		session_push(session, kind,
			     kind == SCREEN_SLOW_CALLS ?
				     profile_whole(&session->profile, function) :
				     function);
}

/* Back on the list of functions, after a change of what it holds. */
static void list_again(struct session *session)
{
	while (session->screen_count > 1)
		session_pop(session);
	session_outdate(session);
}

static void enter(struct session *session)
{
	struct screen *screen = session_top(session);
	const struct line *line = page_selected(&screen->page);

	if (!line)
		return;
	if (screen->kind == SCREEN_THREADS && line->tid == SL_UNKNOWN) {
		session_say(session, "The trace does not tell which thread this was.");
	} else if (screen->kind == SCREEN_THREADS) {
		session->scope.tid = line->tid;
		session_pop(session);
		session_outdate(session);
	} else if (screen->kind == SCREEN_ANNOTATION) {
		open_function(session, line->function ? SCREEN_ANNOTATION : SCREEN_CALLERS,
			      line->function ? line->function : screen->function);
	} else if (screen->kind == SCREEN_CALLERS && line->style == STYLE_HEADING) {
		open_function(session, SCREEN_ANNOTATION, line->function);
	} else {
		open_function(session, SCREEN_CALLERS, function_in_hand(screen));
	}
}

static void toggle_thread(struct session *session)
{
	const struct function *function = function_in_hand(session_top(session));

	if (session->scope.tid != SL_UNKNOWN) {
		session->scope.tid = SL_UNKNOWN;
		session_outdate(session);
	} else if (session_top(session)->kind != SCREEN_THREADS) {
		session_push(session, SCREEN_THREADS, NULL);
		session_top(session)->selected = function;
	}
}

static void toggle_file(struct session *session)
{
	const struct function *function = function_in_hand(session_top(session));

	if (!session->scope.dso && (!function || !function->dso))
		return;
	session->scope.dso = session->scope.dso ? NULL : function->dso;
	list_again(session);
	if (function)
		session_top(session)->selected = function;
}

static void toggle_order(struct session *session)
{
	if (session->profile.report->ledger->sampled) {
		session_say(session, "Calls need a trace, and this recording has samples.");
		return;
	}
	session->scope.with_children = !session->scope.with_children;
	list_again(session);
	session_top(session)->selected = NULL;
}

static void drop_search(struct page *page)
{
	page->search[0] = '\0';
	page_search(page);
}

static void type(struct session *session, int key)
{
	struct page *page = &session_top(session)->page;
	size_t length = strlen(page->search);

	if (key == PRESSED_ENTER || key == PRESSED_ESCAPE) {
		session->typing = false;
		if (key == PRESSED_ESCAPE)
			drop_search(page);
		return;
	}
	if (key == PRESSED_BACKSPACE) {
		/* All bytes of the last character. */
		while (length && (page->search[--length] & 0xc0) == 0x80)
			;
	} else if (key >= ' ' && key < PRESSED_NOTHING && length < SEARCH_MAX_BYTES) {
		page->search[length++] = (char)key;
	} else {
		return;
	}
	page->search[length] = '\0';
	if (!page_search(page))
		session_say(session, "no match");
}

/* Each Esc undoes one thing. */
static void escape(struct session *session)
{
	struct page *page = &session_top(session)->page;

	if (page->title && *page->search) {
		drop_search(page);
	} else if (session->screen_count > 1) {
		session_pop(session);
	} else if (session->pass.kind) {
		pass_stop(&session->pass);
	} else if (session->scope.dso || session->scope.tid != SL_UNKNOWN) {
		(session->scope.dso ? toggle_file : toggle_thread)(session);
	} else {
		session_say(session, "q quits.");
	}
}

/* Returns whether @key is one that moves. */
static bool move(struct page *page, int key)
{
	switch (key) {
	case PRESSED_UP:
	case PRESSED_DOWN:
		page_move(page, key == PRESSED_UP ? -1 : 1);
		return true;
	case PRESSED_PAGE_UP:
	case PRESSED_PAGE_DOWN:
		page_turn(page, key == PRESSED_PAGE_UP ? -1 : 1);
		return true;
	case PRESSED_HOME:
	case PRESSED_END:
		page_move(page, (key == PRESSED_HOME ? -1 : 1) * (ptrdiff_t)page->shown_count);
		return true;
	case PRESSED_RIGHT:
		page->shift += SHIFT_COLUMNS;
		return true;
	case PRESSED_LEFT:
		if (!page->shift)
			return false;
		page->shift -= SHIFT_COLUMNS;
		return true;
	default:
		return false;
	}
}

static int without_synonyms(int key)
{
	static const int synonyms[][2] = {
		{ 'k', PRESSED_UP },   { 'j', PRESSED_DOWN }, { ' ', PRESSED_PAGE_DOWN },
		{ 'g', PRESSED_HOME }, { 'G', PRESSED_END },  { '?', PRESSED_HELP },
		{ 'h', PRESSED_HELP },
	};

	for (size_t i = 0; i < COUNT_OF(synonyms); i++)
		if (synonyms[i][0] == key)
			return synonyms[i][1];
	return key;
}

static void open_text(struct session *session, enum screen_kind kind)
{
	if (session_top(session)->kind != kind)
		session_push(session, kind, NULL);
}

/* Prose is wrapped to the screen's width. */
static void follow_resize(struct session *session)
{
	for (size_t i = 0; i < session->screen_count; i++)
		if (session->screens[i].page.manner == MANNER_TEXT)
			page_empty(&session->screens[i].page);
}

static void command(struct session *session, int key)
{
	struct screen *screen = session_top(session);

	switch (key) {
	case PRESSED_ENTER:
		enter(session);
		break;
	case 'a':
		open_function(session, SCREEN_ANNOTATION, function_in_hand(screen));
		break;
	case 'c':
		open_function(session, SCREEN_SLOW_CALLS, function_in_hand(screen));
		break;
	case '/':
		drop_search(&screen->page);
		session->typing = true;
		break;
	case 'n':
	case 'N':
		if (*screen->page.search && !page_find(&screen->page, key == 'n' ? 1 : -1))
			session_say(session, "no match");
		break;
	case 't':
		toggle_thread(session);
		break;
	case 'd':
		toggle_file(session);
		break;
	case 'o':
		toggle_order(session);
		break;
	case 'f':
		session->profile.job->view.full_names = !session->profile.job->view.full_names;
		session_outdate(session);
		break;
	case 's':
		session->source_only ^= screen->kind == SCREEN_ANNOTATION;
		if (screen->kind == SCREEN_ANNOTATION)
			session_outdate(session);
		break;
	case 'H':
	case '\t':
	case PRESSED_BACK_TAB:
		page_follow_heat(&screen->page, (key == '\t') - (key == PRESSED_BACK_TAB));
		break;
	case 'i':
		open_text(session, SCREEN_GAPS);
		break;
	case PRESSED_HELP:
		open_text(session, SCREEN_HELP);
		break;
	case PRESSED_ESCAPE:
		escape(session);
		break;
	case PRESSED_LEFT:
	case 'q':
		if (key == 'q' || session->screen_count > 1)
			session_pop(session);
		break;
	default:
		session_say(session, "? lists the keys.");
	}
}

bool session_is_urgent(const struct session *session, int key)
{
	bool is_typed = session->typing;

	/* It may be a letter of a search that is itself waiting. */
	for (size_t i = 0; i < session->waiting_count; i++)
		is_typed = session->waiting_keys[i] == '/' ||
			   (is_typed && session->waiting_keys[i] != PRESSED_ENTER);
	return key == PRESSED_HANGUP || key == PRESSED_ESCAPE ||
	       (!is_typed && (key == 'q' || key == 'Q'));
}

void session_press(struct session *session, int key)
{
	if (key == PRESSED_RESIZE) {
		follow_resize(session);
		return;
	}
	session->message.used = 0;
	if (key == PRESSED_HANGUP || (key == 'Q' && !session->typing)) {
		while (session->screen_count)
			session_pop(session);
		return;
	}
	if (!session->typing)
		key = without_synonyms(key);
	if (!move(&session_top(session)->page, key))
		(session->typing ? type : command)(session, key);
}
