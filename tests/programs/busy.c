/*
 * Threads that keep a board's trace units busy.
 *
 * usage: busy THREADS ROUNDS [NAPS]
 *
 * Each thread calls first() and second() for so many rounds, and sleeps that often on the way.
 * With BUSY_WAITS set it prints its pid, and waits for SIGUSR1 before it starts any thread.
 */
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define THREADS_MAX 8
/* The board's log counts by the page. The padding after a function is never run. */
#define OWN_PAGE __attribute__((noinline, aligned(4096), section(".text.own_pages")))

static long rounds, naps;

OWN_PAGE static uint32_t first(uint32_t value)
{
	for (int i = 0; i < 6; i++) {
		if (value >> i & 1)
			__asm__ volatile("nop");
	}
	return value * 1664525 + 1013904223;
}

OWN_PAGE static uint32_t second(uint32_t value)
{
	if (value & 0x100)
		__asm__ volatile("nop");
#ifdef SLOW
	/* The board writes a file no faster than it traces. QEMU takes long over these. */
	__asm__ volatile("fmov v17.4s, 3.0; .rept 16; frsqrte v16.4s, v17.4s; .endr" ::
				 : "v16", "v17");
#endif
	return value ^ value >> 13;
}

OWN_PAGE static void *work(void *seed)
{
	uint32_t value = (uint32_t)(uintptr_t)seed;

	for (long part = 0; part <= naps; part++) {
		if (part)
			usleep(500);
		for (long i = 0; i < rounds / (naps + 1); i++)
			value = second(first(value));
	}
	__asm__ volatile("" : : "r"(value));
	return NULL;
}

static void wait_for_signal(void)
{
	sigset_t set;
	int number;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	sigprocmask(SIG_BLOCK, &set, NULL);
	printf("%d\n", getpid());
	fflush(stdout);
	sigwait(&set, &number);
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS_MAX];
	long count = argc > 2 ? strtol(argv[1], NULL, 0) : 0;

	if (count < 1 || count > THREADS_MAX)
		return 2;
	rounds = strtol(argv[2], NULL, 0);
	naps = argc > 3 ? strtol(argv[3], NULL, 0) : 0;
	if (getenv("BUSY_WAITS"))
		wait_for_signal();
	for (long i = 1; i < count; i++) {
		if (pthread_create(&threads[i], NULL, work, argv[0] + i))
			return 1;
	}
	work(NULL);
	for (long i = 1; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
