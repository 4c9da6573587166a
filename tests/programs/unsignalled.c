/* Runs a command with SIGCHLD blocked. */
#include <signal.h>
#include <unistd.h>

int main(int count, char **arguments)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	if (count > 1 && !sigprocmask(SIG_BLOCK, &signals, NULL))
		execvp(arguments[1], arguments + 1);
	return 127;
}
