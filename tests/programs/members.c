/*
 * Touches data whose names and counts the tests know. Every touch of the first
 * four kinds is the first in its page, so that it faults.
 */
#include <pthread.h>
#include <stdlib.h>

#define PAGE 4096
#define COUNT 16
#ifndef ROUNDS
#define ROUNDS 1000
#endif
#define APART __attribute__((noipa))

struct slot {
	char before[PAGE];
	struct {
		int misses, hits;
	} stats;
	char after[PAGE - 2 * sizeof(int)];
};

struct node {
	char before[2 * PAGE];
	long key;
	char between[2 * PAGE];
	long value;
	char after[2 * PAGE];
};

struct frame {
	char before[8 * PAGE];
	long deep;
	char after[32 * PAGE];
};

struct conn {
	char state;
	long sent;
	long received;
	unsigned ready : 1, closing : 3;
	struct {
		short low;
		int high;
	} limits;
	char name[40];
	long apart;
} __attribute__((aligned(64)));

struct cell {
	unsigned char dirty : 1, locked : 1;
	struct {
		union {
			long whole;
			double real;
		};
	} value;
};

/* Far larger than the page that .bss shares with the file. */
struct slot slots[COUNT];
struct conn conn;
long total;
#ifdef PINNED
#define TURNS 50
static pthread_barrier_t turn;
#endif

APART static void fill_slots(void)
{
	for (int i = 0; i < COUNT; i++)
		slots[i].stats.hits = i;
}

APART static void set_key(struct node *node, long key)
{
	node->key = key;
}

APART static long get_value(const struct node *node)
{
	return node->value;
}

APART static void fill_cell(struct cell *cell)
{
	cell->dirty = 1;
	cell->value.whole = 1;
}

APART static long use_frame(void)
{
	volatile struct frame frame;

	frame.deep = 1;
	return frame.deep;
}

APART static void count_sent(struct conn *to)
{
	to->sent++;
}

APART static void count_received(struct conn *from)
{
	from->received++;
}

/* Two threads share a line only if they are on two CPUs, which a real scheduler does not promise.
 */
static void move_to(int cpu)
{
#ifdef PINNED
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	sched_setaffinity(0, sizeof(set), &set);
#else
	(void)cpu;
#endif
}

/*
 * Nor does it promise that they run at once. In step, a sample of one follows a sample of the other
 * in every turn, and only one gap in 64 can be over 64 times the mean, whatever holds them up.
 */
static void keep_in_step(int round, int rounds)
{
#ifdef PINNED
	if (round % (rounds / TURNS) == 0)
		pthread_barrier_wait(&turn);
#else
	(void)round, (void)rounds;
#endif
}

static void *send_all(void *data)
{
	move_to(0);
	for (int i = 0; i < ROUNDS; i++) {
		keep_in_step(i, ROUNDS);
		count_sent(data);
	}
	return NULL;
}

static void *receive_all(void *data)
{
	move_to(1);
	for (int i = 0; i < 2 * ROUNDS; i++) {
		keep_in_step(i, 2 * ROUNDS);
		count_received(data);
	}
	return NULL;
}

int main(void)
{
	struct node *nodes = calloc(COUNT, sizeof(*nodes));
	pthread_t sender, receiver;

	if (!nodes)
		return 1;
	fill_slots();
	fill_cell(&(struct cell){ 0 });
	for (int i = 0; i < COUNT; i++) {
		set_key(&nodes[i], i);
		total += get_value(&nodes[i]);
	}
	free(nodes);
	total += use_frame();
#ifdef PINNED
	pthread_barrier_init(&turn, NULL, 2);
#endif
	if (pthread_create(&sender, NULL, send_all, &conn) ||
	    pthread_create(&receiver, NULL, receive_all, &conn))
		return 1;
	return pthread_join(sender, NULL) || pthread_join(receiver, NULL);
}
