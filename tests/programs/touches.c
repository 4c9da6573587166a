/*
 * Touches each thing once, on a page that is new, so that each touch is a page fault.
 * It prints the address of each, and what the source calls it.
 */
#include <stddef.h>
#include <stdio.h>
#include <sys/mman.h>

#define KEEP __attribute__((noinline))
#define PAGE 4096
#define APART(name) char name[PAGE]
#define EXPECT(name, address) printf("%s\t%zu\n", name, (size_t)(address))
/* Keeps a store, without giving the compiler a use for the address. */
#define BARRIER() __asm__ volatile("" ::: "memory")

struct counters {
	APART(gap);
	long hits;
	APART(more);
	int sizes[4];
	APART(last);
};

struct session {
	struct session *next;
	struct counters counters;
	APART(gap);
	unsigned ready : 1, closed : 1;
	APART(more);
	union {
		long number;
		double real;
	} value;
	APART(last);
	struct {
		short port;
	};
	APART(end);
};

struct watched {
	long before, target, after;
};

struct counters in_data = { .gap = { 1 } };
struct counters in_bss[40];
long matrix[8][PAGE];
const struct counters in_rodata[64] = { { .gap = { 1 } } };
struct watched watched;
/* A fixed address, which a watchpoint can be set on before the program starts. */
#define WATCHED_HEAP ((void *)0x10000000)

static void *fresh(void *address, size_t size)
{
	return mmap(address, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

KEEP static void touch_globals(int one)
{
	in_data.sizes[one + 1] = 1;
	in_bss[one + 29].hits = 1;
	matrix[one + 4][one + 99] = 1;
	BARRIER();
}

KEEP static long read_constant(int one)
{
	return in_rodata[one + 39].hits;
}

KEEP void touch_heap(struct session *session, int one);
void touch_heap(struct session *session, int one)
{
	session->counters.hits = 1;
	BARRIER();
	session->closed = 1;
	BARRIER();
	session->value.number = one;
	BARRIER();
	session->port = 1;
	BARRIER();
	session->next->next->counters.sizes[one + 2] = 1;
	BARRIER();
}

KEEP static void keep(struct counters *counters)
{
	__asm__ volatile("" : : "r"(counters) : "memory");
}

KEEP static void touch_stack(int one)
{
	struct counters local[40];

	local[one + 19].hits = 1;
	keep(local);
	EXPECT("stack", &local[20].hits);
}

KEEP void touch_watched(struct watched *on_heap);
void touch_watched(struct watched *on_heap)
{
	for (int i = 0; i < 3; i++) {
		watched.target = i;
		BARRIER();
		on_heap->target = i;
		BARRIER();
		on_heap->after = i;
		BARRIER();
	}
}

int main(int one, __attribute__((unused)) char **arguments)
{
	struct session *sessions = fresh(NULL, 3 * sizeof(*sessions));

	sessions[0].next = &sessions[1];
	sessions[1].next = &sessions[2];
	touch_globals(one);
	touch_heap(sessions, one);
	touch_stack(one);
	touch_watched(fresh(WATCHED_HEAP, PAGE));
	EXPECT("data", &in_data.sizes[2]);
	EXPECT("bss", &in_bss[30].hits);
	EXPECT("matrix", &matrix[5][100]);
	EXPECT("rodata", &in_rodata[40].hits);
	EXPECT("member", &sessions->counters.hits);
	EXPECT("bits", (char *)sessions + offsetof(struct session, more) - 1);
	EXPECT("union", &sessions->value);
	EXPECT("anonymous", &sessions->port);
	EXPECT("chain", &sessions[2].counters.sizes[3]);
	EXPECT("watched", &watched.target);
	return (int)read_constant(one);
}
