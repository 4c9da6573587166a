/* What is behind the public handle of a recording. */
#ifndef API_RECORDING_H
#define API_RECORDING_H

#include "debug/debug.h"
#include "input/archive.h"
#include "run/run.h"

struct sl_recording {
	struct whereabouts where;
	struct recording recording;
	struct code_store *store;
	struct space *space;
	struct debug *debug;
	struct schedule schedule;
	struct tally stored;
	struct run_options run;
	struct sl_timing timing;
};

/* An error with the reason, if there is no trace to decode, nor the counts of one. */
struct sl_error *require_trace(const struct sl_recording *handle);

#endif
