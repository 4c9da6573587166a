#include "output/pager.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

/* The shell's statuses for a program that it cannot run, and cannot find. */
#define SHELL_CANNOT_RUN 126
#define SHELL_NOT_FOUND 127

static volatile sig_atomic_t pager_pid, pager_fd;

static const char *chosen_pager(void)
{
	const char *command = getenv("SIGHTLINE_PAGER");

	return command ? command : getenv("PAGER");
}

/* The pager's wait status; 0 if there is none. Safe in a signal handler. */
static int reap(void)
{
	pid_t pid = pager_pid;
	int status = 0;

	if (!pid)
		return 0;
	close(pager_fd);
	pager_fd = -1;
	while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
		continue;
	pager_pid = 0;
	return status;
}

/* The pager outlives Ctrl-C, and the shell must not take the terminal from under it. */
static void reap_and_die(int number)
{
	(void)reap();
	(void)raise(number);
}

static int spawn(const char *command, int input_fd, pid_t *ret)
{
	char *direct[] = { (char *)command, NULL };
	char *by_shell[] = { "/bin/sh", "-c", (char *)command, NULL };
	char **argv = strpbrk(command, "|&;<>()$`\\\"' \t\n*?[#~=%") ? by_shell : direct;
	posix_spawn_file_actions_t actions;
	int errnum = posix_spawn_file_actions_init(&actions);

	if (errnum)
		return errnum;
	errnum = posix_spawn_file_actions_adddup2(&actions, input_fd, STDIN_FILENO);
	if (!errnum)
		errnum = posix_spawnp(ret, argv[0], &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	return errnum;
}

int pager_start(void)
{
	struct sigaction action = { .sa_handler = reap_and_die, .sa_flags = SA_RESETHAND };
	const char *command = chosen_pager();
	int ends[2], errnum;
	pid_t pid = 0;

	if (command && (!*command || strcmp(command, "cat") == 0))
		return STDOUT_FILENO;
	/* Quit if it fits on one screen, show colours, and leave the text on the screen. */
	if (setenv("LESS", "FRX", 0) || setenv("LV", "-c", 0) || pipe2(ends, O_CLOEXEC))
		return STDOUT_FILENO;
	errnum = spawn(command ? command : "less", ends[0], &pid);
	close(ends[0]);
	if (errnum) {
		close(ends[1]);
		if (command)
			complain(STATUS_DONE, "cannot run the pager '%s': %s", command,
				 strerror(errnum));
		return STDOUT_FILENO;
	}
	pager_fd = ends[1];
	pager_pid = pid;
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGQUIT, &action, NULL);
	return ends[1];
}

enum status pager_wait(void)
{
	int status = reap();

	if (WIFEXITED(status) &&
	    (WEXITSTATUS(status) == SHELL_CANNOT_RUN || WEXITSTATUS(status) == SHELL_NOT_FOUND))
		return complain(
			STATUS_FAILED,
			"the pager could not be run; mend SIGHTLINE_PAGER or PAGER, or pass --no-pager");
	return STATUS_DONE;
}
