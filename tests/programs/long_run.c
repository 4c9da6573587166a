/*
 * Makes much trace quickly: threads that sort, and now and then enter the kernel.
 *
 * usage: long_run THREADS ROUNDS    thread N runs N times ROUNDS, so that they end one by one
 */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#define THREADS_MAX 8
#define NUMBERS 64

static int compare(const void *left, const void *right)
{
	return *(const int *)left - *(const int *)right;
}

static void *run(void *argument)
{
	long rounds = *(const long *)argument;
	uint32_t seed = (uint32_t)rounds;
	int numbers[NUMBERS];

	for (long round = 0; round < rounds; round++) {
		for (int i = 0; i < NUMBERS; i++) {
			seed = seed * 1664525 + 1013904223;
			numbers[i] = (int)(seed >> 16);
		}
		qsort(numbers, NUMBERS, sizeof(int), compare);
		if (numbers[0] % 4 == 0)
			getppid();
	}
	return NULL;
}

int main(int argc, char **argv)
{
	long count = argc == 3 ? strtol(argv[1], NULL, 10) : 0, rounds[THREADS_MAX];
	pthread_t threads[THREADS_MAX];

	if (count < 1 || count > THREADS_MAX)
		return 2;
	for (long i = 0; i < count; i++) {
		rounds[i] = (i + 1) * strtol(argv[2], NULL, 10);
		if (pthread_create(&threads[i], NULL, run, &rounds[i]))
			return 1;
	}
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
