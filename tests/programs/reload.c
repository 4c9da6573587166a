/*
 * reload HOW COUNT LIBRARY LIBRARY: loads the two libraries in turn, and calls each.
 *
 * HOW is one of:
 *   dlopen   in one thread
 *   spawn    each call is made by a new thread
 *   worker   one thread loads, and another calls
 *   mmap     the files are bare code, which is mapped over the last
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE_BYTES 4096

static long (*run)(long);
static long round_number;
static sem_t loaded, called;

static void *call(void *unused)
{
	run(3 + round_number % 7);
	return unused;
}

static void *work(void *unused)
{
	while (!sem_wait(&loaded) && run) {
		call(NULL);
		sem_post(&called);
	}
	return unused;
}

static int map_and_call(const char *path)
{
	int fd = open(path, O_RDONLY);

	run = mmap(run, PAGE_BYTES, PROT_READ | PROT_EXEC, MAP_PRIVATE | (run ? MAP_FIXED : 0), fd,
		   0);
	if (run == MAP_FAILED)
		return 1;
	call(NULL);
	return close(fd);
}

static int load_and_call(const char *how, const char *path)
{
	void *library = dlopen(path, RTLD_NOW);
	pthread_t thread;

	run = library ? dlsym(library, "run") : NULL;
	if (!run)
		return 1;
	if (!strcmp(how, "spawn")) {
		if (pthread_create(&thread, NULL, call, NULL) || pthread_join(thread, NULL))
			return 1;
	} else if (!strcmp(how, "worker")) {
		sem_post(&loaded);
		sem_wait(&called);
	} else {
		call(NULL);
	}
	return dlclose(library);
}

int main(int argc, char **argv)
{
	pthread_t worker = 0;

	if (argc != 5 || sem_init(&loaded, 0, 0) || sem_init(&called, 0, 0))
		return 2;
	if (!strcmp(argv[1], "worker") && pthread_create(&worker, NULL, work, NULL))
		return 1;
	for (; round_number < atol(argv[2]); round_number++) {
		const char *path = argv[3 + round_number % 2];

		if (strcmp(argv[1], "mmap") ? load_and_call(argv[1], path) : map_and_call(path))
			return 1;
	}
	run = NULL;
	return worker && (sem_post(&loaded) || pthread_join(worker, NULL));
}
