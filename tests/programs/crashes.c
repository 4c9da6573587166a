/* The argument names a way to crash, or not to. Tests find lines by their comments. */
#include <assert.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SEPARATE __attribute__((noipa))
/* Keeps a call from being a tail call. */
#define KEEP() __asm__ volatile("" ::: "memory")

static int *volatile nowhere;
static void (*volatile callback)(void);
static volatile long counter;
static const char *how;
static sigjmp_buf escape;
static sem_t started;

static int is(const char *name)
{
	return strcmp(how, name) == 0;
}

SEPARATE static void step(void)
{
	counter++; /* step */
}

static inline __attribute__((always_inline)) void poke(int *where)
{
	*where = 1; /* poke */
}

SEPARATE static void store(void)
{
	for (int i = 0; i < 5; i++)
		step(); /* steps */
	poke(nowhere); /* store */
	KEEP();
}

SEPARATE static void relay(void)
{
	step();
}

SEPARATE static void hand_over(void)
{
	relay();
	store(); /* hand over */
}

SEPARATE static void fill(volatile char *bytes, int count)
{
	while (count--)
		*bytes++ = 0x40; /* fill */
}

/* Its buffer lies below the frame record of its caller. */
SEPARATE static void overrun(void)
{
	char bytes[16];

	fill(bytes, 64);
	KEEP();
}

SEPARATE static void victim(void)
{
	overrun();
	KEEP();
} /* victim */

SEPARATE __attribute__((stack_protect)) static void guarded(void)
{
	char bytes[16];

	fill(bytes, 24);
	KEEP();
}

SEPARATE static void dispatch(void)
{
	callback(); /* dispatch */
	KEEP();
}

SEPARATE static void give_up(void)
{
	step();
	assert(!is("assert")); /* assert */
	abort(); /* abort */
}

SEPARATE static void recurse(long depth)
{
	volatile char bytes[200];

	bytes[0] = 1;
	if (depth)
		recurse(depth + bytes[0]); /* recurse */
	KEEP();
}

static void *overflow(void *unused)
{
	recurse(1);
	return unused;
}

SEPARATE static void *spin(void *unused)
{
	sem_post(&started);
	for (;;)
		counter++; /* spin */
	return unused;
}

static void on_fault(int number)
{
	for (int i = 0; i < 20000; i++)
		step();
	if (is("handler_jumps"))
		siglongjmp(escape, 1);
	if (is("handler_exits"))
		_exit(1);
	if (is("handler_aborts"))
		abort();
	signal(number, SIG_DFL);
	if (is("handler_raises"))
		raise(number);
}

SEPARATE static void *work(void *unused)
{
	if (!sigsetjmp(escape, 1))
		store(); /* work */
	return unused;
}

/* Some MB of trace. */
static void *toil(void *unused)
{
	for (int i = 0; i < 1000000; i++)
		step();
	return unused;
}

SEPARATE static void in_thread(void *(*function)(void *))
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 256 << 10);
	pthread_create(&thread, &attributes, function, NULL);
	if (function == spin)
		sem_wait(&started);
	else
		pthread_join(thread, NULL); /* join */
	KEEP();
}

SEPARATE static void crash(void)
{
	if (strncmp(how, "handler", 7) == 0) {
		signal(SIGSEGV, on_fault);
		in_thread(work);
	}
	if (strncmp(how, "crowd", 5) == 0)
		for (int i = 0; i < 2; i++)
			in_thread(spin);
	if (is("after_sleep"))
		in_thread(toil);
	if (is("child") && fork()) {
		wait(NULL);
		return;
	}
	if (is("wild") || is("misaligned"))
		callback = (void (*)(void))(is("wild") ? 0x4141414140 : 0x4141414141);
	if (is("null") || is("crowd") || is("child") || is("after_sleep"))
		store(); /* crash */
	else if (is("tail"))
		hand_over();
	else if (is("smash"))
		victim(); /* smash */
	else if (is("canary"))
		guarded();
	else if (is("wild") || is("misaligned") || is("null_call"))
		dispatch();
	else if (is("abort") || is("assert"))
		give_up();
	else if (is("overflow"))
		in_thread(overflow);
	else if (is("trap"))
		__builtin_trap();
	else if (is("raise"))
		raise(SIGFPE);
	else if (is("crowd_killed"))
		raise(SIGKILL);
	KEEP();
}

int main(int argc, char **argv)
{
	how = argc > 1 ? argv[1] : "";
	sem_init(&started, 0, 0);
	crash(); /* main */
	KEEP();
	return 0;
}
