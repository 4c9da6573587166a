/*
 * For flight recordings. Each argument is a step:
 *
 *	before=N, after=N, wanted=N
 *			call that function N times; it is 2 instructions long
 *	late=N		the same for a function of libflight.so, which is loaded then
 *	noise=N		N calls through a pointer, which fill a buffer
 *	probe, guarded	pass sdt_flight:plain, or sdt_flight:guarded if it is enabled
 *	threads=N	N threads call before 10 times, meet, and each call wanted
 *	fork		a child takes the steps up to `crash` or the end
 *	crash, abort
 *	block		block every signal
 *	wait=FILE	say "waiting", and go on once that file has something in it
 *	semaphore	print that of sdt_flight:guarded
 */
#define _SDT_HAS_SEMAPHORES 1
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sdt.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define FUNCTION(name)                                                             \
	void name(void);                                                           \
	__asm__(".text; .global " #name "; .type " #name ", %function; " #name ":" \
		"nop; ret; .size " #name ", . - " #name)

#ifdef LIBRARY
FUNCTION(late);

__attribute__((section(".probes"))) volatile unsigned short flight_loaded_semaphore;

/* It runs before dlopen() returns. */
__attribute__((constructor)) static void announce(void)
{
	if (flight_loaded_semaphore)
		STAP_PROBE(flight, loaded);
}
#else
FUNCTION(before);
FUNCTION(after);
FUNCTION(wanted);
FUNCTION(noise);

__attribute__((section(".probes"))) volatile unsigned short flight_plain_semaphore,
	flight_guarded_semaphore;
static pthread_barrier_t barrier;

static void repeat(void (*volatile function)(void), long times)
{
	while (times--)
		function();
}

static void *meet(void *unused)
{
	repeat(before, 10);
	pthread_barrier_wait(&barrier);
	wanted();
	return unused;
}

static void run_threads(long count)
{
	pthread_t threads[count];

	pthread_barrier_init(&barrier, NULL, count);
	for (long i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, meet, NULL);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

static void wait_for(const char *path)
{
	struct stat status;

	puts("waiting");
	fflush(stdout);
	while (stat(path, &status) || !status.st_size)
		usleep(20000);
}

__attribute__((noipa)) static void crash(volatile int *nowhere)
{
	*nowhere = 1; /* NOLINT(clang-analyzer-core.NullDereference) */
}

static void take_step(const char *name, const char *value)
{
	long count = value ? atol(value) : 0;
	sigset_t all;

	sigfillset(&all);
	if (!strcmp(name, "late"))
		repeat(dlsym(dlopen("libflight.so", RTLD_NOW), name), count);
	else if (!strcmp(name, "probe"))
		STAP_PROBE(flight, plain);
	else if (!strcmp(name, "guarded") && flight_guarded_semaphore)
		STAP_PROBE(flight, guarded);
	else if (!strcmp(name, "semaphore"))
		printf("semaphore %d\n", flight_guarded_semaphore);
	else if (!strcmp(name, "threads") && count > 0)
		run_threads(count);
	else if (!strcmp(name, "crash"))
		crash(NULL);
	else if (!strcmp(name, "abort"))
		abort();
	else if (!strcmp(name, "block"))
		sigprocmask(SIG_BLOCK, &all, NULL);
	else if (!strcmp(name, "wait") && value)
		wait_for(value);
	else
		repeat(*name == 'b' ? before :
		       *name == 'a' ? after :
		       *name == 'w' ? wanted :
				      noise,
		       count);
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		char *value = argv[i], *name = strsep(&value, "=");

		if (strcmp(name, "fork") != 0) {
			take_step(name, value);
		} else if (fork()) {
			wait(NULL);
			while (i < argc && strcmp(argv[i], "crash") != 0)
				i++;
		}
	}
	return 0;
}
#endif
