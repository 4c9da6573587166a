/*
 * Fires life:step(who, count) from threads, children and libraries, behind a semaphore.
 * Built with -DLIBRARY=N, it is a library whose function fires life:library(N).
 */
#define _SDT_HAS_SEMAPHORES 1
#include <dlfcn.h>
#include <linux/securebits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/sdt.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SEMAPHORE(name)                    \
	__attribute__((section(".probes"), \
		       visibility("hidden"))) volatile unsigned short life_##name##_semaphore

#ifdef LIBRARY

SEMAPHORE(library);

/* It runs before dlopen() returns, so a recorder that comes late misses it. */
__attribute__((constructor)) static void announce(void)
{
	if (life_library_semaphore)
		STAP_PROBE1(life, library, LIBRARY);
}

#else

SEMAPHORE(step);
SEMAPHORE(text);

enum {
	MAIN,
	THREAD,
	CHILD,
	EXECED,
	ORPHAN
};

static void steps(long who, long count)
{
	for (long i = 0; i < count; i++)
		if (life_step_semaphore)
			STAP_PROBE2(life, step, who, i);
}

/* Prints how many nanoseconds they took. */
static void timed_steps(long count)
{
	struct timespec start, end;

	clock_gettime(CLOCK_MONOTONIC, &start);
	steps(MAIN, count);
	clock_gettime(CLOCK_MONOTONIC, &end);
	printf("%ld\n", (end.tv_sec - start.tv_sec) * 1000000000L + end.tv_nsec - start.tv_nsec);
}

static void *in_thread(void *path)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	if (path && !dlopen(path, RTLD_NOW))
		exit(2);
	steps(THREAD, 100);
	return NULL;
}

static void *after_main(void *main_thread)
{
	pthread_join(*(pthread_t *)main_thread, NULL);
	steps(ORPHAN, 7);
	return NULL;
}

static int family(char *self, char *library)
{
	static pthread_t threads[3];
	int status = 0;

	steps(MAIN, 3);
	pthread_create(&threads[0], NULL, in_thread, library);
	pthread_create(&threads[1], NULL, in_thread, NULL);
	pthread_join(threads[0], NULL);
	pthread_join(threads[1], NULL);
	if (!fork()) {
		steps(CHILD, 5);
		execl(self, self, "execed", NULL);
		_exit(2);
	}
	if (wait(&status) < 0 || status)
		return 2;
	threads[2] = pthread_self();
	pthread_create(&threads[0], NULL, after_main, &threads[2]);
	pthread_exit(NULL);
}

static void *do_nothing(void *unused)
{
	return unused;
}

/* Each thread leaves as soon as it has started the next, just after another has ended. */
static void *relay(void *previous)
{
	static pthread_t runner;
	static int legs;
	pthread_t next, bystander;

	if (previous)
		pthread_join(*(pthread_t *)previous, NULL);
	steps(ORPHAN, 1);
	if (++legs == 6)
		exit(0);
	runner = pthread_self();
	pthread_create(&next, NULL, relay, &runner);
	if (legs % 2) {
		pthread_create(&bystander, NULL, do_nothing, NULL);
		pthread_join(bystander, NULL);
	}
	pthread_exit(NULL);
}

/* Its text is in a page that nothing has touched. */
static const char far[3 * 65536] = { [100000] = 'f', 'a', 'r' };

static void texts(void)
{
	const char *volatile list[] = { "say \"hi\"\n\033[2J", far + 100000, NULL, NULL };
	char longer[1000] = "";

	list[3] = memset(longer, 'x', sizeof(longer) - 1);
	for (int i = 0; i < 4; i++)
		STAP_PROBE2(life, text, i, list[i]);
}

/* For each line, says what the semaphore is, after taking a step or loading a library. */
static void serve(char *library)
{
	char line[16];

	while (printf("%d\n", life_step_semaphore) > 0 && !fflush(stdout) &&
	       fgets(line, sizeof(line), stdin)) {
		if (line[0] == 'l')
			in_thread(library);
		else
			steps(MAIN, 1);
	}
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	if (!strcmp(mode, "family"))
		return family(argv[0], argv[2]);
	if (!strcmp(mode, "relay")) {
		/* Where it is allowed, a thread then leaves before the next has had the CPU. */
		sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 });
		relay(NULL);
	}
	if (!strcmp(mode, "execed"))
		steps(EXECED, 2);
	if (!strcmp(mode, "loop"))
		timed_steps(strtol(argv[2], NULL, 10));
	if (!strcmp(mode, "texts"))
		texts();
	if (!strcmp(mode, "serve") || (!strcmp(mode, "daemon") && !fork()))
		serve(argv[2]);
	if (!strcmp(mode, "unprivileged")) {
		prctl(PR_SET_SECUREBITS, SECBIT_NOROOT);
		return execvp(argv[2], argv + 2);
	}
	return 0;
}

#endif
