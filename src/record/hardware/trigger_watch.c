#include "record/hardware/trigger_watch.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/clock.h"

/* How long the threads have to take our last signals, before we leave. */
#define LEAVING_MS 5000
#define STATUS_BYTES 8192

struct watched_thread {
	pid_t pid, tid;
	trigger_points points;
};

struct raised_semaphore {
	pid_t pid;
	uint64_t address;
};

/* A number in /proc/TID/status; 0 if there is none. */
static uint64_t status_field(pid_t tid, const char *name, int base)
{
	char status[STATUS_BYTES];
	const char *at = sysfs_text(status, sizeof(status), "/proc/%d/status", tid) ?
				 strstr(status, name) :
				 NULL;

	return at ? strtoull(at + strlen(name), NULL, base) : 0;
}

static bool status_has_signal(pid_t tid, const char *name, int signal)
{
	return status_field(tid, name, 16) >> (signal - 1) & 1;
}

static struct watched_thread *find_thread(const struct trigger_watch *watch, pid_t tid)
{
	vec_for_each(thread, &watch->threads) {
		if (thread->tid == tid)
			return thread;
	}
	return NULL;
}

static bool is_armed(const struct trigger_watch *watch)
{
	return !watch->is_disarmed && snapshots_are_armed(watch->snapshots);
}

static bool has_semaphore(const trigger_points *points, uint64_t address)
{
	vec_for_each(point, points) {
		if (point->semaphore == address)
			return true;
	}
	return false;
}

/* Forgets those of the process that are not among @mapped, as their memory is gone. */
static void forget_semaphores(struct trigger_watch *watch, pid_t pid, const trigger_points *mapped)
{
	size_t kept = 0;

	vec_for_each(raised, &watch->semaphores) {
		if (raised->pid != pid || has_semaphore(mapped, raised->address))
			watch->semaphores.items[kept++] = *raised;
	}
	watch->semaphores.count = kept;
}

/* A forked process has its parent's raised already, and it is then ours to lower. */
static bool raise_semaphore(struct trigger_watch *watch, const struct watched_thread *thread,
			    uint64_t address, bool is_forked)
{
	vec_for_each(raised, &watch->semaphores) {
		if (raised->pid == thread->pid && raised->address == address)
			return true;
	}
	if (!vec_push(&watch->semaphores, (struct raised_semaphore){ thread->pid, address }))
		return false;
	if (!is_forked || !semaphore_add(thread->tid, address, 0))
		semaphore_add(thread->tid, address, 1);
	return true;
}

/* Gives all threads of @thread's process the breakpoints for what it now has mapped. */
static struct sl_error *arm_process(struct trigger_watch *watch,
				    const struct watched_thread *thread, bool is_forked)
{
	trigger_points wanted = { 0 };

	if (!is_armed(watch))
		return NULL;
	struct sl_error *error =
		trigger_points_find(&watch->snapshots->triggers, thread->tid, &wanted);

	vec_for_each(other, &watch->threads) {
		if (!error && other->pid == thread->pid)
			error = trigger_points_set(&other->points, other->tid, &wanted);
	}
	forget_semaphores(watch, thread->pid, &wanted);
	vec_for_each(point, &wanted) {
		if (!error && point->semaphore &&
		    !raise_semaphore(watch, thread, point->semaphore, is_forked))
			error = error_no_memory();
	}
	vec_deinit(&wanted);
	return error;
}

/* From here on the program runs at its own speed, however often it passes a trigger. */
static void disarm(struct trigger_watch *watch)
{
	watch->is_disarmed = true;
	vec_for_each(thread, &watch->threads)
		trigger_points_clear(&thread->points);
	vec_for_each(raised, &watch->semaphores)
		semaphore_add(raised->pid, raised->address, -1);
	vec_deinit(&watch->semaphores);
}

/* Each then stops as soon as it would run its own code again, until we see that stop. */
static void hold_threads(void *context)
{
	const struct trigger_watch *watch = context;

	vec_for_each(thread, &watch->threads)
		ptrace(PTRACE_INTERRUPT, thread->tid, 0L, 0L);
}

static void save_trace(struct trigger_watch *watch)
{
	collector_pause(watch->collector, hold_threads, watch);
	collector_save(watch->collector);
}

static void list_hits(struct trigger_watch *watch, struct watched_thread *thread, bool *is_listed)
{
	vec_for_each(point, &thread->points) {
		if (!point->trigger || !trigger_point_was_hit(point, true))
			continue;
		struct snapshot_entry entry = {
			.cause = SNAPSHOT_TRIGGER,
			.pid = thread->pid,
			.tid = thread->tid,
			.time_ns = watch->collector->latest_ns,
			.address = point->address,
			.name = point->trigger->text,
		};

		(*is_listed ? snapshots_add_reason : snapshots_add)(watch->snapshots, entry);
		*is_listed = true;
	}
}

/* Threads that have hit a trigger by now share this snapshot: it has their last trace too. */
static void take_triggered(struct trigger_watch *watch, struct watched_thread *first)
{
	bool is_listed = false;

	save_trace(watch);
	list_hits(watch, first, &is_listed);
	vec_for_each(thread, &watch->threads)
		list_hits(watch, thread, &is_listed);
	if (!is_armed(watch))
		disarm(watch);
	collector_resume(watch->collector);
}

/* Signals merge, so it is the counts that say which were hit. */
static struct sl_error *take_hits(struct trigger_watch *watch, struct watched_thread *thread)
{
	bool is_triggered = false, has_loaded = false;

	vec_for_each(point, &thread->points)
		*(point->trigger ? &is_triggered : &has_loaded) |=
			trigger_point_was_hit(point, !point->trigger);
	if (is_triggered)
		take_triggered(watch, thread);
	return has_loaded ? arm_process(watch, thread, false) : NULL;
}

static bool is_crash(const struct watched_thread *thread, const siginfo_t *info)
{
	int signal = info->si_signo;

	/* The kernel says so when a handler is entered during a step. It is no signal. */
	if (signal == SIGTRAP && info->si_code == SIGTRAP)
		return false;
	return (signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
		signal == SIGABRT || signal == SIGTRAP || signal == SIGSYS) &&
	       !status_has_signal(thread->tid, "\nSigCgt:", signal) &&
	       !status_has_signal(thread->tid, "\nSigIgn:", signal);
}

/* Clears @signal if it is ours. */
static struct sl_error *take_signal(struct trigger_watch *watch, struct watched_thread *thread,
				    int *signal)
{
	siginfo_t info;

	if (ptrace(PTRACE_GETSIGINFO, thread->tid, 0L, &info))
		return NULL;
	if (trigger_points_sent(&info)) {
		*signal = 0;
		return take_hits(watch, thread);
	}
	if (watch->is_leaving || watch->snapshots->crashed_pid == thread->pid ||
	    !is_crash(thread, &info))
		return NULL;
	save_trace(watch);
	snapshots_add(watch->snapshots,
		      (struct snapshot_entry){ .cause = SNAPSHOT_CRASH,
					       .pid = thread->pid,
					       .tid = thread->tid,
					       .signal = *signal,
					       .time_ns = watch->collector->latest_ns });
	collector_resume(watch->collector);
	return NULL;
}

static void remove_thread(struct trigger_watch *watch, pid_t tid)
{
	struct watched_thread *thread = find_thread(watch, tid);

	if (!thread)
		return;
	/* The first thread is the last to be reported. */
	if (thread->pid == tid)
		forget_semaphores(watch, tid, &(trigger_points){ 0 });
	trigger_points_clear(&thread->points);
	*thread = watch->threads.items[--watch->threads.count];
}

/* For the first stop of a new thread or process, which may come before its parent's. */
static struct sl_error *welcome(struct trigger_watch *watch, pid_t tid)
{
	struct watched_thread added = { .pid = (pid_t)status_field(tid, "\nTgid:", 10),
					.tid = tid };

	if (!vec_push(&watch->threads, added))
		return error_no_memory();
	struct watched_thread *thread = vec_last(&watch->threads);

	vec_for_each(other, &watch->threads) {
		if (other->pid == thread->pid && other->points.count)
			return trigger_points_set(&thread->points, tid, &other->points);
	}
	return arm_process(watch, thread, true);
}

static struct sl_error *after_exec(struct trigger_watch *watch, pid_t tid)
{
	unsigned long former_tid = (unsigned long)tid;

	/* The thread that execs takes the id of the first. */
	ptrace(PTRACE_GETEVENTMSG, tid, 0L, &former_tid);
	remove_thread(watch, (pid_t)former_tid);
	remove_thread(watch, tid);
	if (!vec_push(&watch->threads, (struct watched_thread){ .pid = tid, .tid = tid }))
		return error_no_memory();
	return arm_process(watch, vec_last(&watch->threads), false);
}

/* Deals with what waitpid() said of @tid, and lets it go on. */
static struct sl_error *handle(struct trigger_watch *watch, pid_t tid, int status)
{
	int event = status >> 16, signal = event ? 0 : WSTOPSIG(status);
	struct sl_error *error = NULL;

	if (!WIFSTOPPED(status)) {
		if (tid == watch->waker.pid)
			watch->waker.pid = 0;
		if (tid == watch->child->pid) {
			watch->child->pid = 0;
			watch->child->wait_status = status;
		}
		remove_thread(watch, tid);
		return NULL;
	}
	struct watched_thread *thread = find_thread(watch, tid);

	if (event == PTRACE_EVENT_EXEC)
		error = after_exec(watch, tid);
	else if (!thread)
		error = welcome(watch, tid);
	else if (signal)
		error = take_signal(watch, thread, &signal);
	if (event == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP)
		ptrace(PTRACE_LISTEN, tid, 0L, 0L);
	else
		ptrace(trigger_points_are_stepping(tid) ? PTRACE_SINGLESTEP : PTRACE_CONT, tid, 0L,
		       (long)signal);
	return error;
}

/* Returns 0 or an errno. */
static int seize(struct trigger_watch *watch, pid_t pid, pid_t tid)
{
	const struct plan *plan = watch->collector->plan;
	long options = PTRACE_O_TRACEEXEC;

	if (plan->inherits || plan->cpu_wide)
		options |= PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE;
	if (!vec_reserve(&watch->threads, 1))
		return ENOMEM;
	if (ptrace(PTRACE_SEIZE, tid, 0L, options))
		return errno;
	watch->threads.items[watch->threads.count++] =
		(struct watched_thread){ .pid = pid, .tid = tid };
	return 0;
}

static struct sl_error *explain_refusal(pid_t pid, int errnum)
{
	return error_create(
		SL_ERROR_SYSTEM,
		"--trigger cannot follow process %d with ptrace (%s): a debugger may have it, or kernel.yama.ptrace_scope or a container forbid it; -S needs no ptrace",
		pid, strerror(errnum));
}

/* Those that were started since the targets were listed, by one that was not yet seized. */
static bool seize_latecomers(struct trigger_watch *watch, pid_t pid)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	name_list names = { 0 };
	bool fits = true;

	for (size_t before = 0; fits && before != watch->threads.count; names.count = 0) {
		before = watch->threads.count;
		fits = sysfs_list(&arena, &names, "/proc/%d/task", pid);
		vec_for_each(name, &names)
			fits = fits && seize(watch, pid, (pid_t)strtol(*name, NULL, 10)) != ENOMEM;
	}
	vec_deinit(&names);
	return fits;
}

/* @targets are all of one process. */
static struct sl_error *attach(struct trigger_watch *watch, const struct target *targets,
			       size_t count)
{
	size_t first = watch->threads.count;
	int errnum = 0;

	for (size_t i = 0; errnum != ENOMEM && i < count; i++)
		errnum = seize(watch, targets[i].pid, targets[i].tid);
	if (errnum == ENOMEM ||
	    (watch->collector->plan->inherits && !seize_latecomers(watch, targets->pid)))
		return error_no_memory();
	if (first == watch->threads.count)
		return explain_refusal(targets->pid, errnum);
	struct sl_error *error = arm_process(watch, &watch->threads.items[first], false);

	/* A library may have come before the hook was in place. */
	return error ? error : arm_process(watch, &watch->threads.items[first], false);
}

static struct sl_error *begin(struct trigger_watch *watch)
{
	static const char *const nothing[] = { "a process that waits", NULL };
	const struct plan *plan = watch->collector->plan;
	const struct target *targets = plan->targets.items;
	/* Before any breakpoint, which it would keep open. */
	struct sl_error *error = child_fork(&watch->waker, nothing, NULL);

	/* The other threads run on from a hit until we wake. Without the right, that is later. */
	pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){ 1 });
	if (!error && !plan->targets.count) {
		int errnum = seize(watch, watch->child->pid, watch->child->pid);

		watch->waits_for_child = !errnum;
		return errnum ? explain_refusal(watch->child->pid, errnum) : NULL;
	}
	for (size_t first = 0, end = 1; !error && end <= plan->targets.count; end++) {
		if (end < plan->targets.count && targets[end].pid == targets[first].pid)
			continue;
		error = attach(watch, targets + first, end - first);
		first = end;
	}
	if (error)
		return error;
	error = triggers_check(&watch->snapshots->triggers);
	plan_notice(plan, "%s%s",
		    error ? "so far, " : "waiting for a trigger; Ctrl-C ends the recording",
		    error ? sl_error_message(error) : "");
	sl_error_destroy(error);
	return NULL;
}

/* A library may bring more sites than there are breakpoints. What has been caught is kept. */
static struct sl_error *excuse(struct trigger_watch *watch, struct sl_error *error)
{
	if (!error || !watch->snapshots->count || sl_error_kind(error) != SL_ERROR_UNSUPPORTED)
		return error;
	plan_notice(watch->collector->plan, "the triggers are off from here on: %s",
		    sl_error_message(error));
	sl_error_destroy(error);
	disarm(watch);
	return NULL;
}

static struct sl_error *follow(struct trigger_watch *watch)
{
	struct sl_error *error = NULL;

	while (!error && !watch->is_leaving) {
		siginfo_t info;
		int status;

		/* Nothing is reaped without the lock, so the other thread signals no stale id. */
		pthread_mutex_unlock(&watch->lock);
		int errnum = waitid(P_ALL, 0, &info, WEXITED | WNOWAIT | __WALL | __WNOTHREAD) ?
				     errno :
				     0;

		pthread_mutex_lock(&watch->lock);

		if (errnum && errnum != EINTR)
			return error_system(errnum, "cannot wait for the program");
		if (!errnum && waitpid(info.si_pid, &status, WNOHANG | __WALL) > 0)
			error = excuse(watch, handle(watch, info.si_pid, status));
	}
	return error;
}

/* A SIGSTOP of ours that we did not take would stop the whole program. */
static void leave(struct trigger_watch *watch)
{
	uint64_t deadline_ms = now_ms() + LEAVING_MS;
	int status;

	watch->is_leaving = true;
	disarm(watch);
	for (bool is_pending = true; is_pending && now_ms() < deadline_ms;) {
		is_pending = false;
		vec_for_each(thread, &watch->threads)
			is_pending |= status_has_signal(thread->tid, "\nSigPnd:", SIGSTOP);
		for (pid_t tid; now_ms() < deadline_ms &&
				(tid = waitpid(-1, &status, WNOHANG | __WALL | __WNOTHREAD)) > 0;)
			sl_error_destroy(handle(watch, tid, status));
		if (is_pending)
			usleep(1000);
	}
	child_deinit(&watch->waker);
	vec_deinit(&watch->threads);
}

static void *begin_and_follow(void *context)
{
	struct trigger_watch *watch = context;

	pthread_mutex_lock(&watch->lock);
	watch->error = begin(watch);
	sem_post(&watch->ready);
	if (!watch->error)
		watch->error = follow(watch);
	leave(watch);
	pthread_mutex_unlock(&watch->lock);
	return NULL;
}

/* The thread takes none of the process's signals, and nor does the waker, which it forks. */
static int start_thread(struct trigger_watch *watch)
{
	pthread_mutexattr_t attributes;
	sigset_t all, before;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
	int errnum = pthread_mutex_init(&watch->lock, &attributes);

	pthread_mutexattr_destroy(&attributes);
	if (errnum)
		return errnum;
	sem_init(&watch->ready, 0, 0);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	errnum = pthread_create(&watch->thread, NULL, begin_and_follow, watch);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return errnum;
}

struct sl_error *trigger_watch_start(struct trigger_watch *watch)
{
	int errnum = start_thread(watch);

	if (errnum)
		return error_system(errnum, "cannot start a thread");
	watch->is_started = true;
	TEMP_FAILURE_RETRY(sem_wait(&watch->ready));
	trigger_watch_lock(watch);
	bool has_failed = watch->error;

	trigger_watch_unlock(watch);
	return has_failed ? trigger_watch_stop(watch) : NULL;
}

void trigger_watch_lock(struct trigger_watch *watch)
{
	if (watch->is_started)
		pthread_mutex_lock(&watch->lock);
}

void trigger_watch_unlock(struct trigger_watch *watch)
{
	if (watch->is_started)
		pthread_mutex_unlock(&watch->lock);
}

struct sl_error *trigger_watch_stop(struct trigger_watch *watch)
{
	if (!watch->is_started)
		return NULL;
	trigger_watch_lock(watch);
	watch->is_leaving = true;
	if (watch->waker.pid)
		kill(watch->waker.pid, SIGKILL);
	trigger_watch_unlock(watch);
	pthread_join(watch->thread, NULL);
	pthread_mutex_destroy(&watch->lock);
	sem_destroy(&watch->ready);
	watch->is_started = false;
	return watch->error;
}
