/* Threads that wander through ever new stacks. usage: wander THREADS ROUNDS */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#define APART __attribute__((noipa))
#define DEPTH 24
#define MAX_THREADS 8

static __thread volatile unsigned long sink;
static __thread unsigned long seed = 1;
static long rounds;

static inline int toss(void)
{
	seed = seed * 6364136223846793005UL + 1442695040888963407UL;
	return seed >> 63;
}

static void left(int depth), right(int depth);

APART static void passes_on(int depth)
{
	(toss() ? left : right)(depth);
}

APART static void left(int depth)
{
	if (depth)
		(toss() ? passes_on : right)(depth - 1);
	sink++;
}

APART static void right(int depth)
{
	if (depth)
		(toss() ? left : right)(depth - 1);
	sink++;
}

/* Its outer frames are seen only long after any loss in the innermost. */
APART static void stay(int depth)
{
	if (depth)
		stay(depth - 1);
	for (long i = 0; i < (depth ? 1 : rounds); i++) {
		left(DEPTH);
		if (i % 256 == 255)
			getppid();
	}
}

APART static void *run(void *start)
{
	seed += (unsigned long)start;
	stay(2);
	left(1);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[MAX_THREADS];
	long count = argc == 3 ? atol(argv[1]) : 0;

	if (count < 1 || count > MAX_THREADS)
		return 2;
	rounds = atol(argv[2]);
	for (long i = 1; i < count; i++)
		pthread_create(&threads[i], NULL, run, (void *)i);
	run(NULL);
	for (long i = 1; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
