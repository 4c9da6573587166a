/* What strains a recorder. The first argument chooses, and the second says how many. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define STACK_BYTES (256 * 1024)

static pthread_barrier_t all_started;
static _Atomic int handled;

static void *meet(void *unused)
{
	pthread_barrier_wait(&all_started);
	return unused;
}

/* Leaves them all running. */
static int start_threads(int count, void *(*work)(void *), void *argument)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	pthread_barrier_init(&all_started, NULL, count + 1);
	for (int i = 0; i < count; i++) {
		if (pthread_create(&thread, &attributes, work, argument))
			return 1;
	}
	meet(NULL);
	return 0;
}

static int fork_in_turn(int count)
{
	for (int i = 0; i < count; i++) {
		if (!fork())
			_exit(0);
		if (wait(NULL) < 0)
			return 1;
	}
	return 0;
}

static void *spin(void *unused)
{
	for (meet(NULL); handled >= 0;)
		continue;
	return unused;
}

static void *replace_program(void *path)
{
	meet(NULL);
	execl(path, path, "forks", "1", NULL);
	abort();
}

static void count_signal(int number)
{
	handled += number != 0;
}

/* Each round delivers two signals at once, one on top of the other. */
static int raise_pairs(int count)
{
	sigset_t both;

	sigemptyset(&both);
	sigaddset(&both, SIGUSR1);
	sigaddset(&both, SIGUSR2);
	signal(SIGUSR1, count_signal);
	signal(SIGUSR2, count_signal);
	for (int i = 0; i < count; i++) {
		sigprocmask(SIG_BLOCK, &both, NULL);
		raise(SIGUSR1);
		raise(SIGUSR2);
		sigprocmask(SIG_UNBLOCK, &both, NULL);
	}
	return handled != 2 * count;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	int count = (int)strtol(argv[2], NULL, 10);

	if (!strcmp(argv[1], "threads"))
		return start_threads(count, meet, NULL);
	if (!strcmp(argv[1], "spinners"))
		return start_threads(count, spin, NULL);
	if (!strcmp(argv[1], "forks"))
		return fork_in_turn(count);
	if (!strcmp(argv[1], "signals"))
		return raise_pairs(count);
	if (!strcmp(argv[1], "exec"))
		return start_threads(count, replace_program, argv[0]) || pause();
	if (!strcmp(argv[1], "orphan"))
		return fork() ? 0 : (int)sleep(count);
	return system(argv[1]) != 0;
}
