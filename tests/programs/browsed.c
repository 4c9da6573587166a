/* Two threads with known calls, of which one is slow. */
#include <pthread.h>

#define KEEP __attribute__((noipa))

static volatile long total;

static KEEP void crunch(long rounds)
{
	for (long i = 0; i < rounds; i++)
		total += i;
}

static KEEP void rare(void)
{
	crunch(3000);
	total++;
}

static KEEP void serve(int request)
{
	if (request == 37)
		rare();
	crunch(500);
	total++;
}

static KEEP void *assist(void *unused)
{
	pthread_setname_np(pthread_self(), "assistant");
	for (int i = 0; i < 7; i++)
		crunch(1000);
	return unused;
}

int main(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, assist, NULL) || pthread_join(thread, NULL))
		return 1;
	for (int request = 1; request <= 100; request++)
		serve(request);
	return 0;
}
