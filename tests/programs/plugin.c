/* A library for reload.c. NAME names its function, and SHAPE chooses its control flow. */
#include <unistd.h>

static __attribute__((noinline)) long NAME(long count)
{
	volatile long sum = 0;

#if SHAPE
	if (count & 1)
		sum += count;
	if (count & 2)
		sum -= 2;
#endif
	for (long i = 0; i < count; i++)
		sum += i;
	return sum;
}

long run(long count)
{
	return NAME(count) + (getpid() < 0);
}
