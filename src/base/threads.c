#include "base/threads.h"

#include <assert.h>
#include <pthread.h>
#include <sched.h>

#include "base/util.h"

struct job {
	void (*work)(void *context, unsigned index);
	void *context;
	pthread_t thread;
	unsigned index;
	bool started;
};

unsigned threads_available(void)
{
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus) < 0)
		return 1;
	return (unsigned)MIN(CPU_COUNT(&cpus), THREADS_MAX);
}

static void *run_job(void *argument)
{
	struct job *job = argument;

	job->work(job->context, job->index);
	return NULL;
}

void threads_run(unsigned count, void (*work)(void *context, unsigned index), void *context)
{
	struct job jobs[THREADS_MAX];

	assert(count <= THREADS_MAX);
	for (unsigned i = 0; i < count; i++) {
		jobs[i] = (struct job){ .work = work, .context = context, .index = i };
		jobs[i].started = i && !pthread_create(&jobs[i].thread, NULL, run_job, &jobs[i]);
	}
	for (unsigned i = 0; i < count; i++) {
		if (jobs[i].started)
			pthread_join(jobs[i].thread, NULL);
		else
			run_job(&jobs[i]);
	}
}
