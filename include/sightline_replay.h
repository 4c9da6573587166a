/* libsightline: a recording as a target for gdb, which runs it forwards and backwards. */
#ifndef SIGHTLINE_REPLAY_H
#define SIGHTLINE_REPLAY_H

#include "sightline.h"

#ifdef __cplusplus
extern "C" {
#endif

struct sl_replay_options {
	size_t size;
	/*
	 * The process whose own code is shown; of others, only what the kernel did for them is. 0
	 * for the first that crashed, or else the last that ran.
	 */
	int32_t pid;
};

struct sl_replay {
	/*
	 * A private folder under $TMPDIR, which lasts as long as the replay. It has files that gdb
	 * will ask for, and belongs in gdb's solib-search-path and debug-file-directory.
	 */
	const char *folder;
	/* The process that is shown, or SL_UNKNOWN. */
	int32_t pid;
	/* For people: the crash that it opens at. NULL if it opens at the end. */
	const char *crash;
	const struct sl_ledger *ledger;
};

/*
 * Goes through all the trace once. Fails with SL_ERROR_INPUT, and the reason, if the recording has
 * no A64 instruction to show.
 */
SL_API struct sl_error *sl_replay_create(struct sl_recording *recording,
					 const struct sl_replay_options *options,
					 struct sl_replay **ret);
/*
 * Speaks gdb's remote protocol until gdb detaches or hangs up. The descriptors may be the same,
 * and stay the caller's, who also sees to it that SIGPIPE is harmless.
 */
SL_API struct sl_error *sl_replay_serve(struct sl_replay *replay, int input_fd, int output_fd);
SL_API void sl_replay_destroy(struct sl_replay *replay);

#ifdef __cplusplus
}
#endif

#endif
