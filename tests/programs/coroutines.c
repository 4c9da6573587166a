/* Three coroutines that yield at one place, from stacks that differ only further out. */
#include <ucontext.h>

#define APART __attribute__((noipa))
#define COUNT 3
#define TURNS 20

static ucontext_t scheduler, contexts[COUNT];
static char stacks[COUNT][1 << 16];
static volatile int current, sink;

APART static void leaf(void)
{
	sink++;
}

APART static void yield(void)
{
	swapcontext(&contexts[current], &scheduler);
	leaf();
	sink++;
}

APART static void receive(void)
{
	yield();
	sink++;
}

#define COROUTINE(name)                         \
	APART static void name(void)            \
	{                                       \
		for (int i = 0; i < TURNS; i++) \
			receive();              \
		sink++;                         \
	}                                       \
	APART static void start_##name(void)    \
	{                                       \
		name();                         \
		sink++;                         \
	}

COROUTINE(red)
COROUTINE(green)
COROUTINE(blue)

APART static void schedule(void)
{
	for (int turn = 0; turn < COUNT * (TURNS + 1); turn++) {
		current = turn % COUNT;
		swapcontext(&scheduler, &contexts[current]);
	}
}

APART static void prepare(int index, void (*start)(void))
{
	getcontext(&contexts[index]);
	contexts[index].uc_stack = (stack_t){ .ss_sp = stacks[index], .ss_size = sizeof(*stacks) };
	contexts[index].uc_link = &scheduler;
	makecontext(&contexts[index], start, 0);
}

int main(void)
{
	prepare(0, start_red);
	prepare(1, start_green);
	prepare(2, start_blue);
	schedule();
	leaf();
	return sink == 0;
}
