/* Lines that threads share in each way, and a struct whose hot members are scattered. */
#include <pthread.h>

#define ROUNDS 3000
#define LINE __attribute__((aligned(64)))

struct {
	volatile long counter, config;
} LINE beside;

struct {
	volatile long first, second;
} LINE in_turn;

struct {
	volatile long count, sum;
} LINE common;

struct client {
	char state;
	long cold[9];
	int fd;
	unsigned ready : 1, closing : 3;
	char name[70];
	struct {
		short unused, count;
	} replies;
	long rare;
	char buffer[200];
	void *next;
	char flag;
	char tail[];
};

volatile struct client client LINE;

static void *read_config(void *sum)
{
	for (int i = 0; i < ROUNDS; i++)
		sum = (char *)sum + beside.config;
	return sum;
}

static void *write_second(void *unused)
{
	for (int i = 0; i < ROUNDS; i++)
		in_turn.second++;
	return unused;
}

static void *write_common(void *unused)
{
	for (int i = 0; i < ROUNDS; i++) {
		common.count++;
		common.sum += i;
	}
	return unused;
}

int main(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, read_config, NULL);
	for (int i = 0; i < ROUNDS; i++)
		beside.counter++;
	pthread_join(thread, NULL);

	for (int i = 0; i < ROUNDS; i++)
		in_turn.first++;
	pthread_create(&thread, NULL, write_second, NULL);
	pthread_join(thread, NULL);

	pthread_create(&thread, NULL, write_common, NULL);
	write_common(NULL);
	pthread_join(thread, NULL);

	client.rare = 1;
	for (int i = 0; i < 200; i++) {
		client.state = 1;
		client.fd++;
		client.replies.count = 1;
		client.buffer[i] = 1;
		client.next = NULL;
	}
	return 0;
}
