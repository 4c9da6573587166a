/*
 * Three coroutines that yield at one place, from stacks that differ only further out.
 * With TWINS, two of them do not differ. With FCONTEXT, they switch as Boost.Context does.
 */
#include <ucontext.h>

#define APART __attribute__((noipa))
#define COUNT 3
#define TURNS 20
#ifndef TWINS
#define TWINS 0
#endif

static ucontext_t scheduler, contexts[COUNT];
static _Alignas(16) char stacks[COUNT][1 << 16];
static volatile int current, sink;

#ifdef FCONTEXT
void jump_fcontext(unsigned long long *from, unsigned long long *to);

/* Of the registers that a callee has to keep, these functions use only some. */
__asm__(".type jump_fcontext, %function; jump_fcontext: mov x2, sp\n"
	"	stp x2, x30, [x0]; stp x19, x20, [x0, #16]; stp x21, x22, [x0, #32]\n"
	"	stp x23, x24, [x0, #48]; stp x25, x29, [x0, #64]\n"
	"	ldp x2, x30, [x1]; ldp x19, x20, [x1, #16]; ldp x21, x22, [x1, #32]\n"
	"	ldp x23, x24, [x1, #48]; ldp x25, x29, [x1, #64]\n"
	"	mov sp, x2; ret; .size jump_fcontext, . - jump_fcontext");

#define swapcontext(from, to) jump_fcontext((from)->uc_mcontext.regs, (to)->uc_mcontext.regs)
#define FINISH() swapcontext(&contexts[current], &scheduler)
#else
#define FINISH()
#endif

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
		FINISH();                       \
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
#ifdef FCONTEXT
	contexts[index].uc_mcontext.regs[0] = (unsigned long)stacks[index] + sizeof(*stacks);
	contexts[index].uc_mcontext.regs[1] = (unsigned long)start;
#else
	getcontext(&contexts[index]);
	contexts[index].uc_stack = (stack_t){ .ss_sp = stacks[index], .ss_size = sizeof(*stacks) };
	contexts[index].uc_link = &scheduler;
	makecontext(&contexts[index], start, 0);
#endif
}

int main(void)
{
	prepare(0, start_red);
	prepare(1, TWINS ? start_red : start_green);
	prepare(2, start_blue);
	schedule();
	leaf();
	return sink == 0;
}
