#include "record/hardware/cpu_holds.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>

#include "os/clock.h"
#include "os/sysfs.h"

/* Nobody spins for longer. A thread arrives only after the kernel has copied a sink's trace. */
#define PATIENCE_MS 500

enum hold_state {
	HOLD_FREE,
	HOLD_ASKED,
	HOLD_TAKEN,
	HOLD_ENDED
};

struct holder {
	unsigned cpu;
	pthread_t thread;
	sem_t request;
	_Atomic enum hold_state state;
};

/* False if it is still in @state when our patience ends. */
static bool spin_while(const struct holder *holder, enum hold_state state)
{
	uint64_t end_ms = now_ms() + PATIENCE_MS;

	while (holder->state == state) {
		if (now_ms() > end_ms)
			return false;
	}
	return true;
}

static void *hold(void *context)
{
	struct holder *holder = context;

	while (holder->state != HOLD_ENDED) {
		enum hold_state asked = HOLD_ASKED;

		if (!sem_wait(&holder->request) &&
		    atomic_compare_exchange_strong(&holder->state, &asked, HOLD_TAKEN))
			spin_while(holder, HOLD_TAKEN);
	}
	return NULL;
}

static bool run_in_real_time(pthread_t thread)
{
	struct sched_param highest = { .sched_priority = sched_get_priority_max(SCHED_FIFO) };

	return !pthread_setschedparam(thread, SCHED_FIFO, &highest);
}

/* The thread takes none of the process's signals. */
static bool start_thread(struct holder *holder)
{
	cpu_set_t cpus[CPUS_MAX / CPU_SETSIZE] = { 0 };
	pthread_attr_t attributes;
	sigset_t all, before;

	if (pthread_attr_init(&attributes))
		return false;
	CPU_SET_S(holder->cpu, sizeof(cpus), cpus);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	bool started = !pthread_attr_setaffinity_np(&attributes, sizeof(cpus), cpus) &&
		       !pthread_create(&holder->thread, &attributes, hold, holder);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_attr_destroy(&attributes);
	return started;
}

static struct holder *holder_of(struct cpu_holds *holds, unsigned cpu)
{
	vec_for_each(item, &holds->holders) {
		if ((*item)->cpu == cpu)
			return *item;
	}
	struct holder *holder = vec_reserve(&holds->holders, 1) ? calloc(1, sizeof(*holder)) : NULL;

	if (!holder)
		return NULL;
	holder->cpu = cpu;
	if (sem_init(&holder->request, 0, 0) || !start_thread(holder)) {
		free(holder);
		return NULL;
	}
	run_in_real_time(holder->thread);
	holds->holders.items[holds->holders.count++] = holder;
	return holder;
}

void cpu_holds_begin(struct cpu_holds *holds)
{
	holds->is_raised =
		!pthread_getschedparam(pthread_self(), &holds->policy, &holds->priority) &&
		run_in_real_time(pthread_self());
}

bool cpu_holds_take(struct cpu_holds *holds, unsigned cpu)
{
	/* The caller holds its own. */
	if (sched_getcpu() == (int)cpu)
		return true;
	struct holder *holder = holder_of(holds, cpu);

	if (!holder)
		return false;
	holder->state = HOLD_ASKED;
	sem_post(&holder->request);
	return spin_while(holder, HOLD_ASKED);
}

void cpu_holds_end(struct cpu_holds *holds)
{
	vec_for_each(item, &holds->holders)
		(*item)->state = HOLD_FREE;
	if (holds->is_raised)
		pthread_setschedparam(pthread_self(), holds->policy, &holds->priority);
	holds->is_raised = false;
}

void cpu_holds_deinit(struct cpu_holds *holds)
{
	vec_for_each(item, &holds->holders) {
		struct holder *holder = *item;

		holder->state = HOLD_ENDED;
		sem_post(&holder->request);
		pthread_join(holder->thread, NULL);
		sem_destroy(&holder->request);
		free(holder);
	}
	vec_deinit(&holds->holders);
}
