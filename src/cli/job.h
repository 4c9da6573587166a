/* What the commands that read a recording share: their flags, their start and their end. */
#ifndef CLI_JOB_H
#define CLI_JOB_H

#include "output/view.h"

/* Of the keys that a filter takes. */
#define KEY_COUNT (SL_KEY_SRCLINE + 1)

/* For a command's table of flags; @offset is that of a const char *. */
#define TIME_FLAG(offset)                                                               \
	{                                                                               \
		0, "time", "START,STOP", FLAG_TEXT, offset,                             \
			"only this span, in seconds; or a part, as in 10%/2 or 20%-30%" \
	}

struct job {
	const char *path;
	struct sl_recording *recording;
	/* The first of two; NULL unless the command takes two. */
	const char *earlier_path;
	struct sl_recording *earlier;
	/* The --call that each is narrowed to, or NULL. */
	const char *call, *earlier_call;
	/* NULL unless the command takes filters. */
	struct sl_filter *filter;
	/* What it was made from, by enum sl_key. */
	const struct words *filter_words;
	struct output_view view;
	/* Whether a gap must end in failure, so that the whole recording has to be decoded. */
	bool strict;
	/* As in struct sl_recording_options. */
	unsigned threads;
	/* For standard error, once the output and its pager are done. */
	struct out notes;
	bool has_gaps, has_grown;
	/* Whether the filter has symbols. */
	bool names_functions;
	/* Set by a command whose notes say why it has no answer. */
	bool failed;
};

struct job_plan {
	/* The command's own flags, which may be NULL, and their target. */
	const struct flag *flags;
	void *settings;
	/* A command that takes filters takes --call too. */
	bool takes_filters, takes_call;
	/* Its result is one table, which --format jsonl can write. */
	bool has_json_lines;
	/* Its operands are as the values of --symbols. */
	bool takes_functions;
	/* Or they are two recordings, in place of -i. */
	bool takes_two_recordings;
	/* Or they go here, if that is not NULL. */
	struct words *operands;
	/* Where one of its flags puts the first of two recordings. May be NULL. */
	const char *const *earlier_path;
	/* Looks at @settings before the recording is opened. May be NULL. */
	enum status (*prepare)(void *settings);
	/* Writes to the job's view, and unless it fails ends with job_conclude(). */
	struct sl_error *(*work)(struct job *job, void *settings);
};

/* Does all of a command, and returns its exit status. */
enum status job_run(const struct command *command, char **arguments, const struct job_plan *plan);

/* How much of the ledger a command's text output has shown by itself. */
enum ledger_shown {
	SHOWN_NOTHING,
	SHOWN_HEADING,
	SHOWN_ALL,
};

/* Ends the output, and gives the rest of @ledger in the way that suits the format. */
void job_conclude(struct job *job, const struct sl_ledger *ledger, enum ledger_shown shown);
/* The same for two recordings. */
void job_conclude_both(struct job *job, const struct sl_ledger *before,
		       const struct sl_ledger *after, enum ledger_shown shown);

/*
 * Another filter, with only the job's threads and CPUs; and only @tid, if that is known. Destroy it
 * even after an error.
 */
struct sl_error *job_filter_threads(const struct job *job, int32_t tid, struct sl_filter **ret);
/* Whether the job's filter names files, functions or lines. */
bool job_filters_code(const struct job *job);

/* Says that the command has written a file. */
void job_note_written(struct job *job, const char *path, uint64_t size_bytes);
/* A line for each path, after @words. */
void job_note_paths(struct job *job, const char *words, const char *const *paths, size_t count);

/* Whether the output's reader has gone, and nothing else calls for more decoding. */
bool job_abandoned(const struct job *job);

#endif
