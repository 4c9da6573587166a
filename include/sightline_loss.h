/* libsightline: who lost trace, where and when, and how to record it all. */
#ifndef SIGHTLINE_LOSS_H
#define SIGHTLINE_LOSS_H

#include "sightline.h"

#ifdef __cplusplus
extern "C" {
#endif

/* What one CPU or one thread kept and lost. */
struct sl_account {
	/* A CPU has only @cpu, and a thread only the others. Any may be unknown. */
	int32_t cpu, pid, tid;
	const char *comm;
	uint64_t instructions, losses;
	/* Trace that is in the file but could not be read, or could not be followed. */
	uint64_t skipped_bytes, skipped_branches;
	/* Those of its losses, such as "buffer_wrapped, no_sync"; may be empty. */
	const char *reasons;
};

/* One break in one trace unit's flow. */
struct sl_break {
	const char *reason;
	int32_t cpu, tid;
	/* As in struct sl_item. */
	uint64_t file_offset, position;
	/* It began no earlier and ended no later than these, on perf's clock; 0 if unknown. */
	uint64_t earliest_ns, latest_ns;
	/* The last instruction decoded before it, and the first after it, in its fragment. */
	struct sl_point before, after;
	/* The code that could not be followed, or NULL. */
	const char *dso;
};

/* All the times that tracing paused for one reason, because it was set to. That is no loss. */
struct sl_pause {
	const char *message;
	uint64_t count;
	const struct sl_break *first;
};

/* Something to try. */
struct sl_remedy {
	/* A stable name, such as "larger_buffer". */
	const char *name;
	const char *message;
	/* What to change in the command, quoted for a POSIX shell. */
	const char *options;
	/* The whole command, or NULL if the recording does not tell the rest of it. */
	const char *command;
};

struct sl_losses {
	/* CPUs by number; threads by most losses, then most instructions. */
	const struct sl_account *const *cpus, *const *threads;
	size_t cpu_count, thread_count;
	/* In the order of the file: the first 1,000 for each reason, of @total_breaks. */
	const struct sl_break *const *breaks;
	size_t break_count;
	uint64_t total_breaks;
	const struct sl_pause *const *pauses;
	size_t pause_count;
	/* The most promising first. */
	const struct sl_remedy *const *remedies;
	size_t remedy_count;
};

/* Decodes the trace in order. With no trace, every list is empty. */
SL_API struct sl_error *sl_losses_create(struct sl_recording *recording, struct sl_losses **ret);
SL_API void sl_losses_destroy(struct sl_losses *losses);

#ifdef __cplusplus
}
#endif

#endif
