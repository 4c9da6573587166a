#include "emulate/user/session.h"

#include <sys/wait.h>

#include "emulate/user/emulator.h"
#include "emulate/user/guest.h"
#include "os/child.h"
#include "os/clock.h"
#include "record/common/outcome.h"

#define IDLE_MS 2
#define REAP_EVERY_MS 10

struct session {
	const struct sl_record_options *options;
	struct filters filters;
	struct snapshots snapshots;
	struct emulator emulator;
	struct perf_writer writer;
	struct execution_log log;
	struct machine machine;
	struct guest guest;
};

static struct sl_error *read_filters(struct session *session)
{
	const struct sl_record_options *options = session->options;
	struct filters *filters = &session->filters;
	struct sl_error *error =
		options->filter ? filters_parse(options->filter, NULL, filters) : NULL;

	for (unsigned i = 0; !error && i < filters->count; i++) {
		if (!filters->items[i].path)
			return error_create(
				SL_ERROR_USAGE,
				"a filter with no file is for the kernel, and an emulated program has none; add '@ FILE'");
	}
	session->machine.waits_for_start = filters_wait_for_start(filters);
	session->machine.filtered = filters->count;
	return error ? error :
		       filters_check(filters, MODEL_COMPARATOR_PAIRS,
				     options->scope == SL_RECORD_CPU_WIDE);
}

static struct sl_error *set_up(struct session *session)
{
	const struct sl_record_options *options = session->options;
	struct model model;
	struct sl_error *error = model_from_options(options, &model);

	if (error)
		return error;
	machine_init(&session->machine, &model, &session->writer);
	error = read_filters(session);
	if (!error)
		error = snapshots_init(options, &session->writer, &session->snapshots);
	if (!error)
		error = emulator_init(&session->emulator, options->command[0], options->sysroot);
	if (!error)
		error = model_open_file(&model, options->output, session->emulator.name,
					options->command, &session->writer);
	session->writer.max_bytes = options->max_size_bytes;
	if (!error && options->log)
		error = execution_log_open(&session->log, options->log, options->log_order);
	session->emulator.wants_accesses = model.spe_period;
	vec_for_each(trigger, &session->snapshots.triggers.list)
		session->emulator.raises_semaphores |= trigger->provider != NULL;
	if (!error)
		error = emulator_start(&session->emulator, options->command);
	session->guest = (struct guest){
		.channel = session->emulator.channel,
		.machine = &session->machine,
		.log = options->log ? &session->log : NULL,
		.context = { &session->machine, &session->filters, !options->no_capture, 0,
			     &session->snapshots },
		.program_pid = session->emulator.pid,
	};
	return error;
}

static struct sl_error *check(const struct session *session)
{
	if (session->guest.out_of_memory || session->machine.out_of_memory)
		return error_no_memory();
	struct sl_error *error = output_check(&session->log.output);

	return error ? error : perf_writer_check(&session->writer);
}

static void take_snapshot(struct session *session, struct snapshot_entry entry)
{
	entry.time_ns = machine_take_snapshot(&session->machine);
	snapshots_add(&session->snapshots, entry);
}

static struct sl_error *follow(struct session *session)
{
	struct emulator *emulator = &session->emulator;
	struct stop_request stop = { 0 };
	uint64_t reap_ms = 0;
	struct sl_error *error = NULL;

	while (!error && !emulator_has_ended(emulator)) {
		uint32_t doorbell = emulator->channel->doorbell;
		uint64_t time_ms = now_ms();
		int signal = outcome_stop_signal(session->options, &session->writer);
		/* First, so that all that ran before the request is read. */
		bool is_requested = snapshots_take_request(&session->snapshots);

		stop_then_kill(&stop, emulator->pid, signal);
		if (time_ms >= reap_ms) {
			guest_reap(&session->guest);
			reap_ms = time_ms + REAP_EVERY_MS;
		} else {
			guest_read(&session->guest);
		}
		if (is_requested)
			take_snapshot(session,
				      (struct snapshot_entry){ .cause = SNAPSHOT_REQUEST });
		/* Reading right behind a writer would only fight it for the cache line. */
		channel_wait(&emulator->channel->doorbell, doorbell, IDLE_MS);
		error = check(session);
	}
	return error;
}

static struct sl_error *finish(struct session *session, struct sl_record_result *result)
{
	const struct emulator *emulator = &session->emulator;
	int status = emulator->wait_status;

	result->unfinished_processes = guest_stop(&session->guest);
	result->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	struct snapshot_entry last = { .pid = session->guest.program_pid,
				       .tid = session->guest.dying_tid,
				       .signal = result->signal };

	if (session->guest.started && snapshots_want_last(&session->snapshots, &last))
		take_snapshot(session, last);
	machine_drain(&session->machine);
	result->trace_bytes = session->machine.totals.kept_bytes;
	result->samples = session->machine.samples;
	result->lost_bytes = session->machine.totals.lost_bytes;
	result->untraced_threads = emulator->channel->untraced_threads;
	machine_note_untraced(&session->machine, result->untraced_threads +
							 result->unfinished_processes +
							 emulator->channel->unreachable_programs);
	result->untraced_programs =
		emulator->channel->foreign_programs + emulator->channel->unreachable_programs;
	result->exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
	outcome_settle(&session->writer, (struct omissions){ 0 }, result);
	if (!session->guest.started)
		return error_create(
			SL_ERROR_SYSTEM,
			"%s ended before it ran %s, so nothing was recorded; see any message of its own above",
			emulator->path, emulator->program);
	struct sl_error *error = check(session);

	if (!error)
		error = snapshots_finish(&session->snapshots, result);
	if (!error)
		error = perf_writer_finish(&session->writer);
	if (!error && session->guest.log)
		error = execution_log_finish(&session->log);
	return error;
}

struct sl_error *emulate_program(const struct sl_record_options *options,
				 struct sl_record_result *ret)
{
	struct session *session = calloc(1, sizeof(*session));

	if (!session)
		return error_no_memory();
	session->options = options;
	session->emulator.channel_fd = session->emulator.plugin_fd = -1;
	struct sl_error *error = set_up(session);

	if (!error)
		error = follow(session);
	if (!error)
		error = finish(session, ret);
	emulator_deinit(&session->emulator);
	guest_deinit(&session->guest);
	machine_deinit(&session->machine);
	execution_log_deinit(&session->log);
	perf_writer_deinit(&session->writer);
	filters_deinit(&session->filters);
	snapshots_deinit(&session->snapshots);
	free(session);
	return error;
}
