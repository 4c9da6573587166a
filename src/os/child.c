#include "os/child.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/clock.h"

#define GRACE_MS 1000

#define CANNOT_EXEC 127

/* NULL when memory runs out. */
static char **environment_with(const char *setting)
{
	size_t count = 0;

	for (; environ && environ[count]; count++) {
		if (setting && !strncmp(environ[count], setting, strcspn(setting, "=") + 1))
			setting = NULL;
	}
	char **copy = (char **)calloc(count + 2, sizeof(*copy));

	if (!copy)
		return NULL;
	for (size_t i = 0; i < count; i++)
		copy[i] = environ[i];
	copy[count] = (char *)setting;
	return copy;
}

static _Noreturn void wait_and_exec(int socket, const char *const *command, char **environment)
{
	char go;

	/* If the recorder gives up or dies first, the program never runs. */
	if (TEMP_FAILURE_RETRY(read(socket, &go, 1)) == 1) {
		execvpe(command[0], (char *const *)command, environment);
		int errnum = errno;

		send(socket, &errnum, sizeof(errnum), MSG_NOSIGNAL);
	}
	_exit(CANNOT_EXEC);
}

struct sl_error *child_fork(struct child *child, const char *const *command, const char *setting)
{
	int sockets[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
		return error_system(errno, "cannot start %s", command[0]);
	char **environment = environment_with(setting);
	pid_t pid = environment ? fork() : -1;
	int errnum = errno;

	close(sockets[!pid ? 0 : 1]);
	if (!pid)
		wait_and_exec(sockets[1], command, environment);
	free((void *)environment);
	if (pid < 0) {
		close(sockets[0]);
		return error_system(errnum, "cannot start %s", command[0]);
	}
	*child = (struct child){
		.name = command[0],
		.pid = pid,
		.socket = sockets[0],
		.pidfd = syscall(SYS_pidfd_open, pid, 0),
	};
	return NULL;
}

struct sl_error *child_start(struct child *child)
{
	if (send(child->socket, "", 1, MSG_NOSIGNAL) != 1)
		return error_system(errno, "cannot run %s", child->name);
	return NULL;
}

struct sl_error *child_check_started(struct child *child)
{
	int errnum = 0;

	TEMP_FAILURE_RETRY(read(child->socket, &errnum, sizeof(errnum)));
	return errnum ? error_system(errnum, "cannot run %s", child->name) : NULL;
}

struct sl_error *child_release(struct child *child)
{
	struct sl_error *error = child_start(child);

	return error ? error : child_check_started(child);
}

bool child_has_ended(struct child *child)
{
	/* A failure means that someone else has waited for it. */
	if (child->pid && waitpid(child->pid, &child->wait_status, WNOHANG))
		child->pid = 0;
	return !child->pid;
}

void child_deinit(struct child *child)
{
	if (child->pid) {
		kill(child->pid, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(child->pid, NULL, 0));
	}
	if (child->name) {
		close(child->socket);
		if (child->pidfd >= 0)
			close(child->pidfd);
	}
	*child = (struct child){ 0 };
}

void stop_then_kill(struct stop_request *request, pid_t pid, int signal)
{
	if (!pid)
		return;
	if (!request->kill_ms && signal) {
		kill(pid, signal);
		request->kill_ms = now_ms() + GRACE_MS;
	} else if (request->kill_ms && now_ms() >= request->kill_ms) {
		kill(pid, SIGKILL);
	}
}
