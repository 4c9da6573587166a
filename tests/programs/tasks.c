/* Threads, fork, posix_spawn, exec and timer signals, all at once. */
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noipa))
/* More than there are modelled CPUs. */
#define THREADS 6

static _Atomic unsigned ticks;

static NOINLINE unsigned step(unsigned n)
{
	return n % 2 ? 3 * n + 1 : n / 2;
}

static NOINLINE unsigned collatz(unsigned limit)
{
	unsigned (*volatile next)(unsigned) = step;
	unsigned steps = 0;

	for (unsigned start = 1; start < limit; start++) {
		for (unsigned n = start; n != 1; n = next(n))
			steps++;
	}
	return steps;
}

static void on_tick(int number)
{
	ticks += number == SIGALRM;
}

static void *worker(void *unused)
{
	prctl(PR_SET_NAME, "worker");
	collatz(100);
	return unused;
}

static int run_threads(void)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++) {
		if (pthread_create(&threads[i], NULL, worker, NULL))
			return 1;
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}

/* Each signal lands after whichever branch was last. */
static void run_until_interrupted(void)
{
	struct itimerval often = { { 0, 300 }, { 0, 300 } }, never = { 0 };

	signal(SIGALRM, on_tick);
	setitimer(ITIMER_REAL, &often, NULL);
	while (ticks < 20)
		collatz(10);
	setitimer(ITIMER_REAL, &never, NULL);
}

static int succeeded(pid_t child)
{
	int status;

	return waitpid(child, &status, 0) == child && !status;
}

int main(int argc, char **argv)
{
	char *again[] = { argv[0], "again", NULL };
	struct timespec now;
	pid_t spawned;

	if (argc > 1)
		return collatz(50) == 0;
	pid_t forked = fork();

	if (!forked)
		_exit(run_threads());
	pid_t replaced = fork();

	if (!replaced)
		_exit(execv(argv[0], again));
	if (posix_spawn(&spawned, argv[0], NULL, NULL, again, environ) || run_threads())
		return 1;
	run_until_interrupted();
	clock_gettime(CLOCK_MONOTONIC, &now);
	return !(succeeded(forked) && succeeded(replaced) && succeeded(spawned));
}
