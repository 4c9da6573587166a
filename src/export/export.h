/* What the writers of all formats share. export.c has the table of them. */
#ifndef EXPORT_EXPORT_H
#define EXPORT_EXPORT_H

#include "engine/run.h"
#include "os/output.h"
#include "sightline_export.h"
#include "symbols/debug.h"

/* Where export_note() gathers the lines of a result's note. */
struct note_text {
	char *text;
	size_t used_bytes, capacity_bytes;
};

struct export_job {
	const struct sl_export_options *options;
	/* For a writer that is made of public results. */
	struct sl_recording *recording;
	const struct run_options *run;
	struct code_store *store;
	struct debug *debug;
	/* Lasts as long as the result. */
	struct arena *arena;

	/* A writer need not check its writes to it. It can seek, even for standard output. */
	struct output output;
	/* The writer sets its ledger, and may add to its note. */
	struct sl_export *result;
	struct note_text notes;
};

struct export_format {
	struct sl_export_format about;
	/* The KEY_BITs of the filters that it applies, and whether it applies a span of time. */
	unsigned filter_keys;
	bool takes_time;
	/* Otherwise a recording without trace is refused before @write is called. */
	bool takes_samples;
	struct sl_error *(*write)(struct export_job *job);
};

extern const struct export_format profile_format;
extern const struct export_format autofdo_format, bolt_format, gcc_format, lcov_format, llvm_format,
	perf_format;
extern const struct export_format callgrind_format;
extern const struct export_format folded_format;
extern const struct export_format html_format;
extern const struct export_format perfetto_format;
extern const struct export_format pprof_format;

/* Adds a line to the note of the job's result. */
PRINTF_LIKE(2, 3)
struct sl_error *export_note(struct export_job *job, const char *format, ...);

/*
 * Whether a terminal could act on the character that starts @text: a control, a line separator, a
 * mark that reorders text, or a stray byte that it may take for a control. Also gives its length.
 */
bool export_is_control(const char *text, size_t *length_ret);

/* Finds the format that @options name, and checks them against it. */
struct sl_error *export_choose(const struct sl_export_options *options,
			       const struct export_format **ret);
/* All of @job but its output is filled in. */
struct sl_error *export_write(struct export_job *job, const struct export_format *format);

#endif
