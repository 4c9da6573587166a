/*
 * Makes page faults and stores at known addresses. Each argument is a step:
 *
 *	touch, thread, child	touch the next 64 pages: here, in a new thread, in a new process
 *	wait			print the pid, and wait for a line
 *	waiting-thread		in a new thread, wait and then touch
 *	count=N			store to counter N times
 *	spin, nap		use 20 ms of CPU time; sleep for 30 ms
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PAGES 64
/* The largest page of any kernel. */
#define PAGE_BYTES 65536

volatile char pages[4][PAGES][PAGE_BYTES] __attribute__((aligned(PAGE_BYTES)));
volatile long counter;

static __attribute__((noinline)) void *touch_pages(void *index)
{
	for (int i = 0; i < PAGES; i++)
		pages[(long)index][i][0] = 1;
	return NULL;
}

static void wait_for_line(void)
{
	printf("%d\n", getpid());
	fflush(stdout);
	getchar();
}

static void *wait_and_touch(void *index)
{
	wait_for_line();
	return touch_pages(index);
}

static void in_thread(void *(*function)(void *), long index)
{
	pthread_t thread;

	pthread_create(&thread, NULL, function, (void *)index);
	pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
	long index = 0;

	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	for (int i = 1; i < argc; i++) {
		if (!strcmp(argv[i], "touch")) {
			touch_pages((void *)index++);
		} else if (!strcmp(argv[i], "thread")) {
			in_thread(touch_pages, index++);
		} else if (!strcmp(argv[i], "waiting-thread")) {
			in_thread(wait_and_touch, index++);
		} else if (!strcmp(argv[i], "child")) {
			if (!fork())
				_exit(touch_pages((void *)index) != NULL);
			wait(NULL);
			index++;
		} else if (!strcmp(argv[i], "wait")) {
			wait_for_line();
		} else if (!strcmp(argv[i], "nap")) {
			usleep(30000);
		} else if (!strcmp(argv[i], "spin")) {
			for (clock_t end = clock() + CLOCKS_PER_SEC / 50; clock() < end;)
				for (volatile int j = 0; j < 100000; j++)
					;
		} else {
			for (long n = atol(strchr(argv[i], '=') + 1); n; n--)
				counter = n;
		}
	}
	return 0;
}
