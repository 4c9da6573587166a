/* Waits of each kind, and work that goes on beside them. */
#include <poll.h>
#include <pthread.h>
#include <stddef.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

KEEP void work(void)
{
	for (volatile int i = 0; i < 100000; i++)
		continue;
}

KEEP int sleep_50_ms(void)
{
	return usleep(50000) + 1;
}

KEEP int poll_30_ms(void)
{
	return poll(NULL, 0, 30) + 1;
}

KEEP int join(pthread_t thread)
{
	return pthread_join(thread, NULL) + 1;
}

static void *sleeper(void *unused)
{
	sleep_50_ms();
	return unused;
}

static void *worker(void *unused)
{
	for (int i = 0; i < 5; i++)
		work();
	return unused;
}

int main(void)
{
	pthread_t threads[2];

	if (!poll_30_ms() || pthread_create(&threads[0], NULL, sleeper, NULL) ||
	    pthread_create(&threads[1], NULL, worker, NULL))
		return 1;
	worker(NULL);
	return !join(threads[1]) || !join(threads[0]);
}
