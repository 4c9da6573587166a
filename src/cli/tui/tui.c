/* The main loop, and the passes through the trace. */
#include "tui/tui.h"

#include "output/progress.h"
#include "tui/session.h"
#include "tui/terminal.h"

/* During a pass: how often to look whether it is done, and to draw its progress. */
#define POLL_INTERVAL_MS 5
#define DRAW_INTERVAL_MS 100
/* ncurses misses a resize that comes just before it waits, until the wait ends. */
#define IDLE_INTERVAL_MS 250
/* Most annotations are there sooner, and then nothing flickers. */
#define ANNOTATION_GRACE_MS 60

const char *tui_open(const struct job *job)
{
	progress_end();
	return terminal_open(job->view.color);
}

/* Gives the screens the keys that have waited, for as long as they are filled. */
static void press_waiting_keys(struct session *session)
{
	size_t done = 0;

	while (session->screen_count && session_fill(session) && done < session->waiting_count)
		session_press(session, session->waiting_keys[done++]);
	session->waiting_count -= done;
	memmove(session->waiting_keys, session->waiting_keys + done,
		session->waiting_count * sizeof(*session->waiting_keys));
}

static void take_key(struct session *session, int key)
{
	if (key == PRESSED_RESIZE) {
		session_press(session, key);
	} else if (session_is_urgent(session, key)) {
		session->waiting_count = 0;
		session_press(session, key);
	} else if (key != PRESSED_NOTHING && session->waiting_count < WAITING_KEYS_MAX) {
		session->waiting_keys[session->waiting_count++] = key;
	}
	press_waiting_keys(session);
}

/* A pass is dropped with the screen that waits for it. */
static bool is_pass_wanted(struct session *session)
{
	return session->screen_count &&
	       (!session->is_awaited || session_needs(session) == session->pass.kind);
}

/* Takes the keys that were typed, or one within @wait_ms. Returns whether there was any. */
static bool take_keys(struct session *session, int wait_ms)
{
	bool has_any = false;
	int key;

	while (session->screen_count &&
	       (key = terminal_key(has_any ? 0 : wait_ms)) != PRESSED_NOTHING) {
		take_key(session, key);
		if (session->pass.kind && !is_pass_wanted(session))
			pass_stop(&session->pass);
		has_any = true;
		/* The next keys are taken once that pass has begun. */
		if (!session->pass.kind && session->screen_count && session_needs(session))
			break;
	}
	return has_any;
}

static struct sl_error *run_pass(struct session *session, enum pass_kind kind, bool is_awaited)
{
	struct pass *pass = &session->pass;
	uint64_t draw_ms = progress_now_ms() + ANNOTATION_GRACE_MS;

	*pass = (struct pass){ .kind = kind,
			       .profile = &session->profile,
			       .function = session_top(session)->function,
			       .tid = session->scope.tid };
	session->is_awaited = is_awaited;
	if (kind != PASS_ANNOTATION)
		session_draw(session);
	take_keys(session, 0);
	pass_start(pass);
	while (!pass->is_done && session->screen_count) {
		if ((take_keys(session, POLL_INTERVAL_MS) || progress_now_ms() >= draw_ms) &&
		    session->screen_count) {
			draw_ms = progress_now_ms() + DRAW_INTERVAL_MS;
			session_draw(session);
		}
	}
	return pass_finish(pass);
}

/* A later pass that fails or is stopped takes with it only the screen that needs it. */
static void try_pass(struct session *session, enum pass_kind kind, bool is_awaited)
{
	struct sl_error *error = run_pass(session, kind, is_awaited);
	bool is_stopped = error && sl_error_kind(error) == SL_ERROR_CANCELLED;
	/* The screen may have been left, and another opened that needs such a pass of its own. */
	bool is_left = is_stopped && session->screen_count > 1;

	if (error && !is_left && session->screen_count && session_needs(session) == kind) {
		session->waiting_count = 0;
		if (session->screen_count > 1)
			session_pop(session);
		else
			session->scope.with_children = false;
	}
	if (error)
		session_say(session, "%s", is_stopped ? "Stopped." : sl_error_message(error));
	sl_error_destroy(error);
}

static void browse(struct session *session)
{
	press_waiting_keys(session);
	/* The functions can be looked through meanwhile. */
	if (session->screen_count && !session->profile.report->ledger->sampled)
		try_pass(session, PASS_CALLERS, false);
	for (press_waiting_keys(session); session->screen_count; press_waiting_keys(session)) {
		if (session_needs(session)) {
			try_pass(session, session_needs(session), true);
		} else {
			session_draw(session);
			while (!take_keys(session, IDLE_INTERVAL_MS))
				;
		}
	}
}

struct sl_error *tui_run(struct job *job, const struct tui_settings *settings)
{
	struct session *session = resize(NULL, 1, sizeof(*session));
	struct profile *profile = &session->profile;
	struct sl_error *error;

	*session =
		(struct session){ .profile = { .job = job,
					       .options = *settings->options,
					       .measure = settings->measure,
					       .clock =
						       sl_recording_timing(job->recording)->clock },
				  .scope.tid = SL_UNKNOWN,
				  .message.fd = OUT_MEMORY };
	progress_divert(
		(struct progress_display){ pass_note_progress, terminal_close, &session->pass });
	session_push(session, SCREEN_FUNCTIONS, NULL);
	error = run_pass(session, PASS_COUNT, true);
	if (!error) {
		session->scope.with_children =
			settings->with_children && !profile->report->ledger->sampled;
		browse(session);
	}
	while (session->screen_count)
		session_pop(session);
	progress_end();
	if (!error)
		job_conclude(job,
			     settings->with_children && profile->callers ?
				     profile->callers->ledger :
				     profile->report->ledger,
			     SHOWN_NOTHING);
	profile_deinit(profile);
	out_deinit(&session->message);
	free(session);
	return error;
}
