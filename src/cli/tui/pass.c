#include "tui/pass.h"

#include <sightline_crash.h>
#include <sightline_names.h>
#include <signal.h>

#define LISTED_CALLS_MAX 1000

static struct sl_error *count(const struct profile *profile, struct answer *ret)
{
	static const enum sl_key keys[] = { SL_KEY_DSO, SL_KEY_SYMBOL, SL_KEY_TID, SL_KEY_PID,
					    SL_KEY_COMM };
	struct sl_report_options options = profile->options;
	struct job *job = profile->job;
	struct sl_error *error;

	options.keys = keys;
	options.key_count = COUNT_OF(keys);
	error = sl_report_create(job->recording, &options, &ret->report);
	if (!error)
		error = sl_report_advice(ret->report, &ret->advice);
	if (!error && !options.time)
		error = sl_crash_notice(job->recording, ret->report, 0, job->view.crash);
	return error;
}

static struct sl_error *follow_calls(const struct pass *pass, struct answer *ret)
{
	const struct profile *profile = pass->profile;
	struct sl_callers_options options = { .size = sizeof(options),
					      .keys = &(enum sl_key){ SL_KEY_TID },
					      .key_count = 1,
					      .filter = pass->filter,
					      .time = profile->options.time,
					      .irqs_off = profile->options.irqs_off,
					      .contexts = profile->options.contexts };

	return sl_callers_create(profile->job->recording, &options, &ret->callers);
}

static struct sl_error *list_calls(const struct pass *pass, struct answer *ret)
{
	const struct profile *profile = pass->profile;
	struct sl_call_list_options options = { .size = sizeof(options),
						.function = pass->function->symbol,
						.filter = pass->filter,
						.time = profile->options.time,
						.measure = profile->measure,
						.limit = LISTED_CALLS_MAX,
						.explains = true };

	return sl_call_list_create(profile->job->recording, &options, &ret->calls);
}

static struct sl_error *annotate(const struct pass *pass, struct answer *ret)
{
	const struct profile *profile = pass->profile;
	struct sl_row row = { .dso = pass->function->dso,
			      .symbol = pass->function->symbol,
			      .tid = pass->tid };
	struct sl_annotate_options options = { .size = sizeof(options),
					       .filter = profile->job->filter,
					       .regroup = profile->report,
					       .row = &row };

	return sl_annotation_create(profile->job->recording, &options, &ret->annotation);
}

static void *run(void *context)
{
	struct pass *pass = context;

	if (pass->kind == PASS_COUNT)
		pass->error = count(pass->profile, &pass->answer);
	else if (pass->kind == PASS_CALLERS)
		pass->error = follow_calls(pass, &pass->answer);
	else if (pass->kind == PASS_SLOW_CALLS)
		pass->error = list_calls(pass, &pass->answer);
	else
		pass->error = annotate(pass, &pass->answer);
	pass->is_done = true;
	return NULL;
}

/* A comma would part the path in two, so a wildcard stands for it. */
static struct sl_error *add_dso(struct sl_filter *filter, const char *dso)
{
	char *pattern = memcpy(resize(NULL, strlen(dso) + 1, 1), dso, strlen(dso) + 1);
	struct sl_error *error;

	for (char *comma = pattern; (comma = strchr(comma, ','));)
		*comma = '?';
	error = sl_filter_add(filter, SL_KEY_DSO, pattern);
	free(pattern);
	return error;
}

void pass_start(struct pass *pass)
{
	static const int faults[] = { SIGBUS, SIGSEGV, SIGFPE, SIGILL };
	bool is_of_calls = pass->kind == PASS_SLOW_CALLS;
	sigset_t blocked, before;

	pass->error = job_filter_threads(pass->profile->job, is_of_calls ? pass->tid : SL_UNKNOWN,
					 &pass->filter);
	if (!pass->error && is_of_calls)
		pass->error = add_dso(pass->filter, pass->function->dso);
	if (pass->error) {
		pass->is_done = true;
		return;
	}
	/* The handlers of ncurses are for the thread that draws. */
	sigfillset(&blocked);
	for (size_t i = 0; i < COUNT_OF(faults); i++)
		sigdelset(&blocked, faults[i]);
	pthread_sigmask(SIG_BLOCK, &blocked, &before);
	pass->has_thread = !pthread_create(&pass->thread, NULL, run, pass);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (!pass->has_thread)
		run(pass);
}

void pass_note_progress(void *context, uint64_t done_bytes, uint64_t total_bytes)
{
	struct pass *pass = context;

	pass->progress = done_bytes < total_bytes ?
				 (unsigned)(1000 * (double)done_bytes / (double)total_bytes) :
				 999;
}

void pass_stop(struct pass *pass)
{
	pass->is_stopping = true;
	sl_recording_cancel(pass->profile->job->recording, true);
}

struct sl_error *pass_finish(struct pass *pass)
{
	if (pass->has_thread)
		pthread_join(pass->thread, NULL);
	sl_recording_cancel(pass->profile->job->recording, false);
	sl_filter_destroy(pass->filter);
	pass->kind = PASS_NONE;
	if (pass->error)
		sl_report_destroy(pass->answer.report);
	else
		profile_add(pass->profile, &pass->answer, pass->function, pass->tid);
	return pass->error;
}
