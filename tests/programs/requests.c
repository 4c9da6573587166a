/*
 * A server in which one request in 10,000 takes a rare path. Threads take turns at the requests.
 * It prints the numbers, from 1, of those that did.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sdt.h>
#include <unistd.h>

#define APART __attribute__((noipa))
#define SLOTS 64
#define RARE_PERIOD 10000
#define RARE_REQUEST 7321
#define LONG_REQUEST 40

static unsigned table[SLOTS], requests, next_request;
static volatile unsigned sink;
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static int waits;

APART static unsigned mix(unsigned value)
{
	return (value ^ value >> 15) * 0x2c1b3c6dU;
}

APART static unsigned parse(unsigned request)
{
	unsigned key = request;

	for (unsigned i = 0; i < 2 + request % 5; i++)
		key = mix(key);
	return key;
}

APART static void rehash(void)
{
	for (unsigned i = 0; i < 8 * SLOTS; i++)
		table[i % SLOTS] = mix(table[i % SLOTS] + i);
}

APART static void grow_table(void)
{
	rehash();
	sink++;
}

APART static unsigned look_up(unsigned request, unsigned key)
{
	if (request % RARE_PERIOD == RARE_REQUEST) /* The rare branch. */
		grow_table();
	return table[key % SLOTS]++;
}

APART static void reply(unsigned request, unsigned value)
{
	sink = mix(value);
	if (waits || request % 16 == 0)
		sink = (unsigned)write(-1, &value, sizeof(value));
}

/* It ends in a tail call. */
APART static void handle(unsigned request)
{
	reply(request, look_up(request, parse(request)));
}

APART static void checksum(unsigned length)
{
	for (unsigned i = 0; i < length; i++) /* The long loop. */
		sink += i;
}

APART static unsigned descend(unsigned depth) // NOLINT(misc-no-recursion)
{
	return depth ? mix(descend(depth - 1)) + 1 : 0;
}

static void *serve(void *unused)
{
	for (;;) {
		unsigned request;

		pthread_mutex_lock(&turn);
		request = ++next_request;
		if (request <= requests) {
			DTRACE_PROBE(server, start);
			sink = request;
			handle(request);
			sink = request;
			DTRACE_PROBE(server, done);
		}
		pthread_mutex_unlock(&turn);
		if (request > requests)
			return unused;
		if (request % RARE_PERIOD == RARE_REQUEST)
			printf("%u\n", request);
	}
}

/* usage: requests COUNT [THREADS]; with threads, each request makes a system call */
int main(int argc, char **argv)
{
	pthread_t threads[8];
	unsigned count = argc > 2 ? (unsigned)strtoul(argv[2], NULL, 10) % 8 : 0;

	requests = argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : RARE_PERIOD;
	waits = count > 0;
	for (unsigned i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, serve, NULL);
	serve(NULL);
	for (unsigned i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	for (unsigned i = 1; i <= 100; i++)
		checksum(i == LONG_REQUEST ? 500 : 10 + i % 3);
	return descend(5) == 1;
}
