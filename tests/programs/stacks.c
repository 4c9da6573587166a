/* One way of entering and leaving functions for each argument. */
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noipa))
/* Work after a call keeps it from being a tail call. */
#define THEN_RETURN(call) ((call), sink++)

static volatile unsigned sink;
static jmp_buf way_out;
static sigjmp_buf way_out_of_handler;

APART void leaf(unsigned rounds)
{
	while (rounds--)
		sink++;
}

APART void pong(unsigned left);

APART void ping(unsigned left)
{
	if (left)
		pong(left - 1);
}

APART void pong(unsigned left)
{
	void (*volatile next)(unsigned) = ping;

	leaf(1);
	next(left);
}

APART void descend(unsigned depth)
{
	if (depth)
		THEN_RETURN(descend(depth - 1));
	else
		THEN_RETURN(leaf(3));
}

static int compare(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

APART void library(void)
{
	const char *words[] = { "d", "b", "e", "a", "c" };

	THEN_RETURN(qsort(words, 5, sizeof(*words), compare));
}

/* The jump is to the outermost of several frames of this function. */
APART void jumper(unsigned depth, int sets)
{
	if (sets && setjmp(way_out))
		THEN_RETURN(leaf(5));
	else if (depth)
		THEN_RETURN(jumper(depth - 1, 0));
	else if (sink < ~0U)
		longjmp(way_out, 1);
}

APART void handler(int number)
{
	THEN_RETURN(leaf(7));
	if (number == SIGSEGV)
		siglongjmp(way_out_of_handler, 1);
}

APART void crash(volatile int *nowhere)
{
	// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the test needs the signal.
	*nowhere = 1;
}

APART void signalled(void)
{
	signal(SIGUSR1, handler);
	signal(SIGSEGV, handler);
	raise(SIGUSR1);
	if (!sigsetjmp(way_out_of_handler, 1))
		crash(NULL);
	THEN_RETURN(leaf(2));
}

APART void *worker(void *depth)
{
	for (int i = 0; i < 20; i++) {
		descend((unsigned)(size_t)depth);
		sched_yield();
	}
	return NULL;
}

APART void threads(void)
{
	pthread_t ids[6];

	for (size_t i = 0; i < 6; i++)
		pthread_create(&ids[i], NULL, worker, (void *)(10 * i));
	for (size_t i = 0; i < 6; i++)
		pthread_join(ids[i], NULL);
}

/* The child's trace starts deep in a stack. */
APART void forks(void)
{
	if (fork())
		wait(NULL);
	THEN_RETURN(leaf(4));
}

static inline __attribute__((always_inline)) void inner(void)
{
	THEN_RETURN(leaf(6));
}

static inline __attribute__((always_inline)) void outer(void)
{
	sink += 3;
	inner();
}

struct account {
	char state;
	long balance;
};

volatile struct account account;

APART void spread(void)
{
	account.balance = 1;
	/* The note that <sys/sdt.h> would make for the probe stacks:spread. */
	asm volatile("1: nop\n.pushsection .note.stapsdt, \"\", %note\n.balign 4\n"
		     ".4byte 8, 3f - 2f, 3\n.asciz \"stapsdt\"\n2: .8byte 1b, 0, 0\n"
		     ".asciz \"stacks\", \"spread\", \"\"\n3: .balign 4\n.popsection");
	for (unsigned i = 1; i <= 100; i++)
		leaf(i == 40 ? 1000 : i % 10 + 1);
	outer();
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		if (!strcmp(argv[i], "tail"))
			ping(50);
		else if (!strcmp(argv[i], "recursion"))
			descend(30);
		else if (!strcmp(argv[i], "deep"))
			descend(5000);
		else if (!strcmp(argv[i], "library"))
			library();
		else if (!strcmp(argv[i], "longjmp"))
			jumper(4, 1);
		else if (!strcmp(argv[i], "signals"))
			signalled();
		else if (!strcmp(argv[i], "threads"))
			threads();
		else if (!strcmp(argv[i], "fork"))
			forks();
		else if (!strcmp(argv[i], "spread"))
			spread();
		else if (!strcmp(argv[i], "exec"))
			execl(argv[0], argv[0], "recursion", NULL);
	}
	return 0;
}
