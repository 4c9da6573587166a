/*
 * A question that is put to the library on a thread of its own, so that keys are answered
 * meanwhile. Until pass_finish(), nothing else may use the recording.
 */
#ifndef CLI_TUI_PASS_H
#define CLI_TUI_PASS_H

#include <pthread.h>
#include <stdatomic.h>

#include "tui/profile.h"

enum pass_kind {
	PASS_NONE,
	PASS_COUNT,
	PASS_CALLERS,
	PASS_SLOW_CALLS,
	/* It needs code and source, but no trace. */
	PASS_ANNOTATION,
};

/* Set the fields up to @tid, and zero the rest. */
struct pass {
	enum pass_kind kind;
	struct profile *profile;
	/* For slow calls and an annotation; @tid may be SL_UNKNOWN. */
	const struct function *function;
	int32_t tid;

	atomic_bool is_done;
	/* Of 1,000. */
	atomic_uint progress;
	bool is_stopping, has_thread;
	pthread_t thread;
	struct sl_filter *filter;
	/* The thread's, until it is done. */
	struct sl_error *error;
	struct answer answer;
};

void pass_start(struct pass *pass);
/* Fits struct progress_display, with the pass as its context. */
void pass_note_progress(void *context, uint64_t done_bytes, uint64_t total_bytes);
/* It may be called before the pass is started. */
void pass_stop(struct pass *pass);
/* Waits for it, and adds the answer to the profile. Its kind is then PASS_NONE. */
struct sl_error *pass_finish(struct pass *pass);

#endif
