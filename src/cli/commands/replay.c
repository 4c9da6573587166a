#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sightline_replay.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "job.h"
#include "output/escape.h"
#include "output/progress.h"

#define SOCKET_NAME "socket"
#define COMMAND_BYTES 128
/* How often we look whether gdb has ended without connecting. */
#define WAIT_MS 100

struct settings {
	uint64_t pid;
	const char *gdb;
	bool stdio;
	struct words arguments;
	/* gdb's exit status. */
	int status;
};

#define AT(field) offsetof(struct settings, field)

static const struct flag flags[] = {
	{ 0, "pid", "N", FLAG_NUMBER, AT(pid),
	  "the process to show; default the one that crashed, or ran last" },
	{ 0, "gdb", "PROGRAM", FLAG_TEXT, AT(gdb), "default gdb-multiarch, or else gdb" },
	{ 0, "stdio", NULL, FLAG_SWITCH, AT(stdio),
	  "start no gdb, and speak its remote protocol on standard input and output" },
	{ 0 },
};

/* What a signal has to end, so that we get to remove our folder. */
static struct sl_recording *volatile served;
static volatile sig_atomic_t gdb_pid, ending_signal;

static void end_session(int number)
{
	int errnum = errno;

	ending_signal = number;
	sl_recording_cancel(served, true);
	if (gdb_pid)
		kill(gdb_pid, SIGTERM);
	else
		close(STDIN_FILENO);
	errno = errnum;
}

/* Ctrl-C reaches gdb too, which passes it on. Unlike ignoring it, this is not inherited. */
static void leave_to_gdb(int number)
{
	(void)number;
}

static void set_handlers(void (*for_endings)(int), void (*for_keys)(int))
{
	static const int numbers[] = { SIGTERM, SIGHUP, SIGINT, SIGQUIT };

	for (size_t i = 0; i < COUNT_OF(numbers); i++) {
		struct sigaction action = { .sa_handler = i < 2 ? for_endings : for_keys }, old;

		if (!sigaction(numbers[i], NULL, &old) && old.sa_handler != SIG_IGN)
			sigaction(numbers[i], &action, NULL);
	}
}

/*
 * gdb inherits the folder as a descriptor, so its commands hold no text that would need quoting.
 * Returns 0 or an error number.
 */
static int start_gdb(const struct settings *settings, const char *folder)
{
	char search[COMMAND_BYTES], debug[COMMAND_BYTES], target[COMMAND_BYTES];
	const char *own[] = {
		settings->gdb ? settings->gdb : "gdb-multiarch", "-q",
		/* These would show zeros, or errors, for values that a trace does not have. */
		"-iex", "set print finish off", "-iex", "set print frame-arguments presence",
		/* A search may take long, and the files are all here. */
		"-iex", "set remotetimeout 1000000", "-iex", "set sysroot", "-iex", search, "-iex",
		debug, "-ex", target,
		/* Otherwise gdb does not say which thread is to step backwards. */
		"-ex", "set scheduler-locking step"
	};
	size_t count = settings->arguments.count;
	const char **words = resize(NULL, COUNT_OF(own) + count + 1, sizeof(*words));
	pid_t pid = 0;
	int errnum;

	(void)snprintf(search, sizeof(search), "set solib-search-path %s", folder);
	(void)snprintf(debug, sizeof(debug), "set debug-file-directory %s:/usr/lib/debug", folder);
	(void)snprintf(target, sizeof(target), "target remote %s/" SOCKET_NAME, folder);
	memcpy(words, own, sizeof(own));
	for (size_t i = 0; i <= count; i++)
		words[COUNT_OF(own) + i] = i < count ? settings->arguments.items[i] : NULL;
	errnum = posix_spawnp(&pid, words[0], NULL, NULL, (char **)words, environ);
	if (errnum == ENOENT && !settings->gdb) {
		words[0] = "gdb";
		errnum = posix_spawnp(&pid, words[0], NULL, NULL, (char **)words, environ);
	}
	gdb_pid = errnum ? 0 : pid;
	free(words);
	return errnum;
}

/* Serves gdb each time that it connects, until it ends. */
static struct sl_error *serve_gdb(struct settings *settings, struct sl_replay *replay, int listener)
{
	struct sl_error *error = NULL;
	bool has_served = false;
	int wait_status = 0;
	pid_t ended;

	while (!(ended = waitpid(gdb_pid, &wait_status, has_served ? 0 : WNOHANG)) ||
	       (ended < 0 && errno == EINTR)) {
		struct pollfd waiting = { .fd = listener, .events = POLLIN };
		int fd = !has_served && poll(&waiting, 1, WAIT_MS) > 0 ?
				 accept4(listener, NULL, NULL, SOCK_CLOEXEC) :
				 -1;

		if (fd < 0)
			continue;
		error = sl_replay_serve(replay, fd, fd);
		has_served = true;
		close(fd);
		shutdown(listener, SHUT_RDWR);
	}
	gdb_pid = 0;
	settings->status = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : STATUS_FAILED;
	return error;
}

static struct sl_error *run_gdb(struct settings *settings, struct sl_replay *replay)
{
	int folder_fd = open(replay->folder, O_RDONLY | O_DIRECTORY);
	int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), errnum;
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	struct sl_error *error = NULL;
	char folder[32];

	(void)snprintf(folder, sizeof(folder), "/proc/self/fd/%d", folder_fd);
	(void)snprintf(address.sun_path, sizeof(address.sun_path), "%s/" SOCKET_NAME, folder);
	if (folder_fd < 0 || listener < 0 ||
	    bind(listener, (struct sockaddr *)&address, sizeof(address)) || listen(listener, 1))
		settings->status = complain(STATUS_FAILED, "cannot make a socket in %s: %s",
					    replay->folder, strerror(errno));
	else if ((errnum = start_gdb(settings, folder)))
		settings->status =
			complain(STATUS_FAILED,
				 "cannot run %s: %s; install gdb-multiarch, or pass --gdb PROGRAM",
				 settings->gdb ? settings->gdb : "gdb", strerror(errnum));
	else
		error = serve_gdb(settings, replay, listener);
	if (listener >= 0)
		close(listener);
	if (folder_fd >= 0) {
		unlinkat(folder_fd, SOCKET_NAME, 0);
		close(folder_fd);
	}
	return error;
}

static void introduce(struct job *job, const struct sl_replay *replay)
{
	job_conclude(job, replay->ledger, SHOWN_NOTHING);
	out_text(&job->notes, "sightline: ");
	if (replay->pid != SL_UNKNOWN)
		out_format(&job->notes, "process %d, ", replay->pid);
	out_text(&job->notes, replay->crash ? "at the crash: " : "at the end of the trace");
	escape_terminal(&job->notes, replay->crash ? replay->crash : "");
	out_char(&job->notes, '\n');
	progress_end();
	job->notes.fd = STDERR_FILENO;
	out_flush(&job->notes);
}

static struct sl_error *work(struct job *job, void *context)
{
	struct settings *settings = context;
	struct sl_replay_options options = { .size = sizeof(options),
					     .pid = (int32_t)settings->pid };
	struct sl_replay *replay;
	struct sl_error *error;

	if (job->view.format != FORMAT_TEXT) {
		settings->status = complain(STATUS_USAGE, "replay has no --format");
		return NULL;
	}
	error = sl_replay_create(job->recording, &options, &replay);
	if (error)
		return error;
	served = job->recording;
	set_handlers(end_session, settings->stdio ? end_session : leave_to_gdb);
	introduce(job, replay);
	error = settings->stdio ? sl_replay_serve(replay, STDIN_FILENO, STDOUT_FILENO) :
				  run_gdb(settings, replay);
	sl_replay_destroy(replay);
	set_handlers(SIG_DFL, SIG_DFL);
	if (ending_signal)
		(void)raise(ending_signal);
	return error;
}

static enum status prepare(void *context)
{
	const struct settings *settings = context;

	if (settings->pid > INT32_MAX)
		return complain(STATUS_USAGE, "--pid takes the number of a process");
	if (settings->stdio && (settings->gdb || settings->arguments.count))
		return complain(STATUS_USAGE, "--stdio starts no gdb, so it takes nothing for one");
	return STATUS_DONE;
}

static enum status run(const struct command *command, char **arguments)
{
	struct settings settings = { 0 };
	enum status status = job_run(command, arguments,
				     &(struct job_plan){ .flags = flags,
							 .settings = &settings,
							 .operands = &settings.arguments,
							 .prepare = prepare,
							 .work = work });

	free(settings.arguments.items);
	return settings.status == STATUS_USAGE ? STATUS_USAGE :
	       settings.status		       ? STATUS_FAILED :
						 status;
}

const struct command replay_command = {
	.name = "replay",
	.summary = "step through it in gdb, forwards and backwards",
	.operands = "[-- GDB-ARGUMENT...]",
	.examples = "  sightline replay\n"
		    "  sightline replay -- -batch -ex 'break parse' -ex reverse-continue -ex bt\n"
		    "  gdb-multiarch -ex 'target remote | sightline replay --stdio'\n",
	.run = run,
};
