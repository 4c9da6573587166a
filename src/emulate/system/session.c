#include "emulate/system/session.h"

#include "emulate/system/linux.h"
#include "emulate/system/qemu.h"
#include "record/common/outcome.h"

/* A kernel that says nothing for this long while it boots is taken to have hung. */
#define BOOT_PATIENCE_SECONDS 180
#define MARK_MAX_BYTES 32
/* The most that one TEXT_POKE record holds. */
#define VDSO_MAX_BYTES (15 * LINK_PAGE_BYTES)
/* The shell's status for a command that a signal ended is this plus the signal. */
#define STATUS_SIGNALLED 128
#define STATUS_NOT_FOUND 127

/* In the order in which the start-up script reaches them. */
enum stage {
	STAGE_BOOTING,
	STAGE_WATCHING,
	STAGE_RECORDING,
	STAGE_ENDED,
	STAGE_FINISHED,
};

struct session {
	const struct sl_record_options *options;
	enum stage stage;
	/* The file that the guest is sending, or NULL. */
	byte_vec *incoming;
	int status;
	struct qemu qemu;
	struct perf_writer writer;
	struct execution_log log;
	struct snapshots snapshots;
	struct units units;
	struct guest_text text;
	struct blocks blocks;
	struct linux_kernel kernel;
	struct remote remote;
};

static struct sl_error *set_up(struct session *session)
{
	const struct sl_record_options *options = session->options;
	struct model model;
	struct sl_error *error = model_from_options(options, &model);

	if (!error)
		error = snapshots_init(options, &session->writer, &session->snapshots);
	if (!error)
		error = model_open_file(&model, options->output, session->qemu.emulator.name,
					options->command, &session->writer);
	if (error)
		return error;
	units_init(&session->units, &model, &session->writer);
	session->text.units = &session->units;
	session->text.snapshots = &session->snapshots;
	session->kernel.remote = &session->remote;
	session->kernel.blocks = &session->blocks;
	session->kernel.filter = options->filter;
	session->kernel.root = &session->qemu.root;
	if (!blocks_init(&session->blocks, &session->text, options->log ? &session->log : NULL))
		return error_no_memory();
	if (options->log)
		error = execution_log_open(&session->log, options->log, options->log_order);
	session->log.is_system = true;
	if (!error)
		error = qemu_start(&session->qemu, options, model.cpu_count);
	session->writer.max_bytes = options->max_size_bytes;
	session->remote.fd = session->qemu.link_fd;
	session->remote.stop_signal = options->stop_signal;
	session->remote.patience_seconds = BOOT_PATIENCE_SECONDS;
	return error;
}

static struct sl_error *begin_watching(struct session *session)
{
	byte_vec *vdso = &session->kernel.files[LINUX_VDSO];

	if (vdso->count > VDSO_MAX_BYTES)
		vdso->count = 0;
	session->stage = STAGE_WATCHING;
	remote_request(&session->remote, REQUEST_ACCESSES, session->units.model.spe_period);
	remote_request(&session->remote,
		       session->options->log ? REQUEST_BLOCKS_WITH_MASKS : REQUEST_BLOCKS, 0);
	return linux_attach(&session->kernel, session->qemu.image_path);
}

static struct sl_error *take_mark(struct session *session, const char *mark)
{
	static const char *const files[LINUX_FILE_COUNT] = { "kallsyms\n", "btf\n", "notes\n",
							     "vdso\n" };

	session->incoming = NULL;
	if (session->stage == STAGE_BOOTING) {
		for (unsigned i = 0; i < LINUX_FILE_COUNT; i++) {
			if (!strcmp(mark, files[i]))
				session->incoming = &session->kernel.files[i];
		}
		return strcmp(mark, "watch\n") ? NULL : begin_watching(session);
	}
	/* The command may write anything. */
	if (session->blocks.cpu->unit->task.tid != 1)
		return NULL;
	session->stage++;
	session->blocks.is_recording = session->stage == STAGE_RECORDING;
	session->remote.patience_seconds = 0;
	if (session->stage == STAGE_ENDED)
		session->status = (int)strtol(mark + strlen("end"), NULL, 10);
	return NULL;
}

static struct sl_error *take_write(struct session *session, const struct link_note *note)
{
	char start[MARK_MAX_BYTES] = "";
	byte_vec *file = session->incoming;

	remote_read(&session->remote, note->address, start, MIN(note->count, sizeof(start) - 1));
	if (!strncmp(start, LINK_MARK, strlen(LINK_MARK)))
		return take_mark(session, start + strlen(LINK_MARK));
	if (!file)
		return NULL;
	if (!vec_reserve(file, note->count))
		return error_no_memory();
	remote_read(&session->remote, note->address, file->items + file->count, note->count);
	file->count += note->count;
	return NULL;
}

static struct sl_error *take_note(struct session *session)
{
	uint64_t arguments[LINK_ARGUMENTS];
	struct link_note note;
	const void *payload = remote_note(&session->remote, &note);
	struct sl_error *error;

	if (!payload)
		return NULL;
	if (note.kind == NOTE_WRITE) {
		error = take_write(session, &note);
	} else if (note.kind == NOTE_WATCHED) {
		memcpy(arguments, payload, sizeof(arguments));
		error = linux_stopped(&session->kernel, note.address, arguments) ?
				NULL :
				error_no_memory();
	} else {
		blocks_note(&session->blocks, &note, payload);
		return NULL;
	}
	if (!error && session->stage != STAGE_FINISHED)
		remote_request(&session->remote, REQUEST_RESUME, 0);
	return error;
}

static struct sl_error *check(const struct session *session)
{
	if (session->blocks.out_of_memory || session->units.out_of_memory)
		return error_no_memory();
	struct sl_error *error = output_check(&session->log.output);

	return error ? error : perf_writer_check(&session->writer);
}

static void take_snapshot(struct session *session, struct snapshot_entry entry)
{
	entry.time_ns = units_take_snapshot(&session->units);
	snapshots_add(&session->snapshots, entry);
}

static struct sl_error *follow(struct session *session)
{
	struct remote *remote = &session->remote;
	struct sl_error *error = NULL;

	while (!error && session->stage != STAGE_FINISHED && !session->writer.is_full &&
	       remote_wait(remote, 1)) {
		const uint32_t *words = remote->words + remote->next_word;

		if (*words >= NOTE_FIRST)
			error = take_note(session);
		else
			remote->next_word += blocks_run(&session->blocks, words,
							remote->end_bytes / 4 - remote->next_word);
		if (session->stage == STAGE_RECORDING &&
		    snapshots_take_request(&session->snapshots))
			take_snapshot(session,
				      (struct snapshot_entry){ .cause = SNAPSHOT_REQUEST });
		if (!error)
			error = check(session);
	}
	return error;
}

static struct sl_error *finish(struct session *session, struct sl_record_result *result)
{
	const struct sl_record_options *options = session->options;
	bool was_interrupted = outcome_stop_signal(options, &session->writer);

	if (session->stage < STAGE_RECORDING && session->writer.is_full)
		return error_create(SL_ERROR_USAGE,
				    "describing the guest takes more than --max-size; raise it");
	if (session->stage < STAGE_RECORDING && was_interrupted)
		return error_create(SL_ERROR_SYSTEM,
				    "interrupted while the guest booted, so nothing was recorded");
	if (session->stage < STAGE_RECORDING)
		return error_create(
			SL_ERROR_SYSTEM,
			"the guest did not get as far as running %s; see any message above. The kernel %s must boot on QEMU's virt machine, with an initramfs and a PL011 console",
			options->command[0], session->qemu.image_path);
	if (session->stage == STAGE_RECORDING && !was_interrupted && options->notice)
		options->notice(
			options->notice_context,
			"the guest crashed or powered off before the command ended; what ran until then is recorded");
	if (session->status == STATUS_NOT_FOUND && options->notice)
		options->notice(
			options->notice_context,
			"the guest has only busybox's commands, and in /root the files given with --copy FILE");
	if (session->kernel.filter_problem && options->notice)
		options->notice(options->notice_context,
				sl_error_message(session->kernel.filter_problem));
	units_finish(&session->units);
	if (session->status > STATUS_SIGNALLED && session->status < STATUS_SIGNALLED + NSIG)
		result->signal = session->status - STATUS_SIGNALLED;
	else
		result->exit_status = session->status;
	struct snapshot_entry last = { .signal = result->signal };

	/* A guest that stopped before its command did has most likely panicked. */
	if (snapshots_want_last(&session->snapshots, &last) ||
	    (options->snapshot && session->stage == STAGE_RECORDING && !was_interrupted))
		take_snapshot(session, last);
	result->samples = session->units.samples;
	result->trace_bytes = session->units.totals.kept_bytes;
	result->lost_bytes = session->units.totals.lost_bytes;
	outcome_settle(&session->writer, (struct omissions){ 0 }, result);
	struct sl_error *error = check(session);

	if (!error)
		error = snapshots_finish(&session->snapshots, result);
	if (!error)
		error = perf_writer_finish(&session->writer);
	return error || !options->log ? error : execution_log_finish(&session->log);
}

struct sl_error *emulate_system(const struct sl_record_options *options,
				struct sl_record_result *ret)
{
	if (options->scope == SL_RECORD_PER_THREAD || options->time_slice_ns || options->no_capture)
		return error_create(
			SL_ERROR_USAGE,
			"--per-thread, --time-slice and --no-capture do not work with --emulate=system");
	struct session *session = calloc(1, sizeof(*session));

	if (!session)
		return error_no_memory();
	session->options = options;
	struct sl_error *error = qemu_init(&session->qemu, options);

	if (!error)
		error = set_up(session);
	if (!error)
		error = follow(session);
	qemu_deinit(&session->qemu);
	if (!error)
		error = finish(session, ret);
	linux_deinit(&session->kernel);
	blocks_deinit(&session->blocks);
	text_deinit(&session->text);
	units_deinit(&session->units);
	snapshots_deinit(&session->snapshots);
	execution_log_deinit(&session->log);
	perf_writer_deinit(&session->writer);
	free(session);
	return error;
}
