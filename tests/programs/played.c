/*
 * Runs loops, and has tests/modules/fake_etm.c play their trace. Each argument is a step:
 *
 *	FUNCTION=COUNT[xTIMES]	first, second, third (in ./libplayed.so) or anonymous
 *	0xADDRESS=COUNT		any other code
 *	cpu=N			move to that CPU
 *	fork			a child takes the remaining steps
 *	snapshot		signal the parent, which must be on this CPU, and let it finish
 *	sleep			for long enough that the recorder looks at our code
 *	await			print "ready", and wait for SIGUSR1
 */
#include <dlfcn.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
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

static void play(void *code, long count)
{
	char request[64];
	int fd = open("/proc/fake_etm", O_WRONLY), tries = 0;
	int length = sprintf(request, "%lx %ld", (unsigned long)code, count);

	while (write(fd, request, length) < 0) {
		if (errno != EAGAIN || ++tries == 5000)
			err(1, "cannot play %s", request);
		usleep(1000);
	}
	close(fd);
}

static void run(const char *name, const char *amount)
{
	void (*function)(long count) = !strcmp(name, "first") ? first : second;
	long count, times = 1;

	sscanf(amount, "%ldx%ld", &count, &times);
	if (!strcmp(name, "third"))
		function = dlsym(dlopen("./libplayed.so", RTLD_NOW), name);
	if (!strcmp(name, "anonymous")) {
		char *copy = mmap(NULL, 12, PROT_READ | PROT_WRITE | PROT_EXEC,
				  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		function = memcpy(copy, function, 12);
		__builtin___clear_cache(copy, copy + 12);
	}
	while (times--) {
		if (name[0] != '0')
			function(count);
		play(name[0] == '0' ? (void *)strtoul(name, NULL, 16) : function, count);
	}
}

static void move_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "cannot move to CPU %d", cpu);
}

static void await(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	sigprocmask(SIG_BLOCK, &set, NULL);
	puts("ready");
	fflush(stdout);
	sigwaitinfo(&set, NULL);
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
			for (int nap = 0; nap < 50; nap++)
				usleep(20000);
		} else if (!strcmp(name, "await")) {
			await();
		} else {
			run(name, value);
		}
	}
	return 0;
}
#endif
