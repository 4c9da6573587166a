/* What is behind the public handle of a recording. */
#ifndef API_RECORDING_H
#define API_RECORDING_H

#include "engine/run.h"
#include "formats/archive.h"
#include "sightline_calls.h"
#include "symbols/debug.h"

struct sl_recording {
	struct whereabouts where;
	struct recording recording;
	struct code_store *store;
	struct space *space;
	struct debug *debug;
	struct tally stored;
	struct run_options run;
	struct sync_index *index;
	atomic_bool cancelled;
	struct work_counts work;
	struct sl_timing timing;
	/* That of the run, or NULL; and its call. */
	struct narrowing *narrowing;
	struct sl_listed_call narrowed_to;
};

/* Fills in the recording and the store of @handle. */
typedef struct sl_error *(*input_reader)(struct sl_recording *handle, const void *input,
					 const struct sl_recording_options *options);

/* As sl_recording_open(), of whatever @read finds in @input. */
struct sl_error *recording_open(input_reader read, const void *input,
				const struct sl_recording_options *given,
				struct sl_recording **ret);

/* Takes over what @narrowing holds, unless it fails. NULL gives back the whole recording. */
struct sl_error *recording_set_narrowing(struct sl_recording *handle, struct narrowing *narrowing);
void recording_drop_narrowing(struct sl_recording *handle);

/* An error with the reason, if there is no trace to decode, nor the counts of one. */
struct sl_error *require_trace(const struct sl_recording *handle);

#endif
