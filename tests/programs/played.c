/*
 * Runs loops of COUNT rounds, which take 2 * COUNT + 1 instructions. Each argument is a step:
 *
 *	FUNCTION=COUNT[xTIMES]	first, second, third (in libplayed.so) or anonymous
 *	cpu=N			move to that CPU
 *	fork			a child takes the remaining steps
 *	snapshot		signal the parent, which must be on this CPU, and let it finish
 *	stop_parent, continue_parent
 *	sleep=MILLISECONDS
 */
#include <dlfcn.h>
#include <err.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOOP(name)                                                                 \
	void name(long count);                                                     \
	__asm__(".text; .global " #name "; .type " #name ", %function; " #name ":" \
		"1: subs x0, x0, #1; b.ne 1b; ret; .size " #name ", . - " #name)

#ifdef LIBRARY
LOOP(third);
#else
LOOP(first);
LOOP(second);

static void run(const char *name, const char *amount)
{
	void (*function)(long count) = !strcmp(name, "first") ? first : second;
	long count, times = 1;

	sscanf(amount, "%ldx%ld", &count, &times);
	if (!strcmp(name, "third"))
		function = dlsym(dlopen("libplayed.so", RTLD_NOW), name);
	if (!strcmp(name, "anonymous")) {
		char *copy = mmap(NULL, 12, PROT_READ | PROT_WRITE | PROT_EXEC,
				  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		function = memcpy(copy, function, 12);
		__builtin___clear_cache(copy, copy + 12);
	}
	while (times--)
		function(count);
}

static void move_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "cannot move to CPU %d", cpu);
}

int main(int argc, char **argv)
{
	for (int i = 1, status; i < argc; i++) {
		char *value = argv[i], *name = strsep(&value, "=");

		if (!strcmp(name, "cpu")) {
			move_to(atoi(value));
		} else if (!strcmp(name, "fork")) {
			if (fork())
				return wait(&status) < 0 || status;
		} else if (!strcmp(name, "snapshot")) {
			sched_setscheduler(getppid(), SCHED_FIFO, &(struct sched_param){ 1 });
			kill(getppid(), SIGUSR2);
			usleep(100000);
		} else if (!strcmp(name, "sleep")) {
			for (int nap = 0; nap < atoi(value); nap += 20)
				usleep(20000);
		} else if (!strcmp(name, "stop_parent")) {
			kill(getppid(), SIGSTOP);
			usleep(100000);
		} else if (!strcmp(name, "continue_parent")) {
			kill(getppid(), SIGCONT);
		} else {
			run(name, value);
		}
	}
	return 0;
}
#endif
