#include "record/probes/follower.h"

#include <errno.h>
#include <linux/kcmp.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/clock.h"
#include "record/probes/breakpoints.h"
#include "record/probes/semaphores.h"

/* How long threads have to stop, so that they can be let go. */
#define LEAVING_MS 1000
#define PENDING_SIGNALS_MAX 32

struct process {
	pid_t pid;
	/* The thread that its uprobes hang on. */
	pid_t anchor;
	unsigned threads;
	/* Until it execs it runs in its parent's memory, where the parent's uprobes see it. */
	bool borrows_memory;
	/* By the file's number: whether its uprobes are attached. They last through an exec. */
	VEC(bool) has_file;
	descriptor_list sites, hooks;
	struct breakpoints breakpoints;
};

struct task {
	pid_t tid;
	/* NULL once it has ended. */
	struct process *process;
	/* It will not stop again, so no uprobe may move to it. */
	bool is_exiting;
};

static struct task *task_of(const struct process_follower *follower, pid_t tid)
{
	uint32_t index = map_get(&follower->task_of_tid, (uint64_t)tid, 0);

	return index == MAP_NONE ? NULL : &follower->tasks.items[index];
}

static struct process *process_of(const struct process_follower *follower, pid_t tid)
{
	const struct task *task = task_of(follower, tid);

	return task ? task->process : NULL;
}

/* Makes a new process if @process is NULL. Returns the process, or NULL without memory. */
static struct process *add_task(struct process_follower *follower, struct process *process,
				pid_t pid, pid_t tid)
{
	uint32_t index = map_get(&follower->task_of_tid, (uint64_t)tid, 0);

	if (index == MAP_NONE) {
		index = (uint32_t)follower->tasks.count;
		if (!vec_push(&follower->tasks, (struct task){ .tid = tid }) ||
		    !map_put(&follower->task_of_tid, (uint64_t)tid, 0, index))
			return NULL;
	}
	if (!process) {
		process = calloc(1, sizeof(*process));
		if (!process)
			return NULL;
		*process = (struct process){ .pid = pid, .anchor = tid };
		follower->live_processes++;
	}
	follower->tasks.items[index] = (struct task){ .tid = tid, .process = process };
	follower->live_tasks++;
	process->threads++;
	return process;
}

static void remove_task(struct process_follower *follower, pid_t tid)
{
	struct process *process = process_of(follower, tid);

	if (!process)
		return;
	task_of(follower, tid)->process = NULL;
	follower->live_tasks--;
	if (--process->threads)
		return;
	follower->live_processes--;
	uprobes_detach_later(follower->uprobes, &process->sites);
	uprobes_detach_later(follower->uprobes, &process->hooks);
	breakpoints_deinit(&process->breakpoints);
	vec_deinit(&process->has_file);
	free(process);
}

struct sl_error *follower_consider_file(struct process_follower *follower, const char *path,
					const char *name, const struct probe_file **ret)
{
	struct sl_error *error = selection_file(follower->selection, path, name, ret);

	if (error || !*ret || (*ret)->number < follower->files_added)
		return error;
	follower->files_added++;
	pthread_mutex_lock(&follower->file->lock);
	hit_file_add_sites(follower->file, *ret);
	error = perf_writer_check(&follower->file->writer);
	pthread_mutex_unlock(&follower->file->lock);
	if (error || !follower->everywhere)
		return error;
	return uprobes_attach_sites(follower->uprobes, *ret, EVERY_PROCESS,
				    &follower->attached_everywhere);
}

static struct sl_error *add_load(struct process_follower *follower, struct process *process,
				 const struct probe_file *file, const struct maps_line *mapping)
{
	struct load load = { file, mapping->start, mapping->end, mapping->start - mapping->offset };

	if (!follower->uprobes)
		return vec_push(&process->breakpoints.loads, load) ? NULL : error_no_memory();
	if (!vec_extend(&process->has_file, file->number + 1) || !process->has_file.items)
		return error_no_memory();
	if (process->has_file.items[file->number])
		return NULL;
	process->has_file.items[file->number] = true;
	struct sl_error *error =
		uprobes_attach_hook(follower->uprobes, file, process->anchor, &process->hooks);

	if (error || follower->everywhere)
		return error;
	return uprobes_attach_sites(follower->uprobes, file, process->anchor, &process->sites);
}

/* Puts probes in all that thread @tid has mapped. @process is NULL if it is not followed. */
static struct sl_error *scan(struct process_follower *follower, struct process *process, pid_t tid)
{
	CLEANUP(process_maps_deinit) struct process_maps maps = { 0 };
	int errnum = process_maps_read(tid, &maps);
	struct sl_error *error = NULL;

	if (errnum == ENOMEM || errnum == EMFILE)
		return error_system(errnum, "cannot read the mappings of process %d", tid);
	if (errnum || (follower->uprobes && process && process->borrows_memory))
		return NULL;
	/* It may have been forked before its parent's semaphores were lowered. */
	if (follower->uprobes && process && follower->leaving)
		return semaphores_set(follower->selection, tid, false);
	if (process)
		process->breakpoints.loads.count = 0;
	for (size_t i = 0; !error && i < maps.list.count; i++) {
		const struct maps_line *mapping = &maps.list.items[i];
		const struct probe_file *file = NULL;

		if (!mapping->executable)
			continue;
		const char *path = process_maps_reach(&maps, mapping);

		error = path ? follower_consider_file(follower, path, mapping->path, &file) :
			       error_no_memory();
		if (!error && file && process)
			error = add_load(follower, process, file, mapping);
	}
	if (process)
		breakpoints_set(&process->breakpoints, !follower->leaving);
	return error || !process || !follower->uprobes ?
		       error :
		       semaphores_set(follower->selection, tid, true);
}

struct sl_error *follower_consider_process(struct process_follower *follower, pid_t pid)
{
	return scan(follower, NULL, pid);
}

static int seize(const struct process_follower *follower, pid_t tid)
{
	/* If we are killed, a program full of traps is better ended than left to crash. */
	long options = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE |
		       PTRACE_O_TRACEEXEC |
		       (follower->uprobes ? PTRACE_O_TRACEEXIT : PTRACE_O_EXITKILL);

	return ptrace(PTRACE_SEIZE, tid, 0L, options) ? errno : 0;
}

static struct sl_error *explain_refusal(pid_t pid, int errnum)
{
	return error_create(
		SL_ERROR_SYSTEM,
		"cannot follow process %d with ptrace (%s): a debugger may have it, or kernel.yama.ptrace_scope or a container forbid it; as root, -a needs no ptrace",
		pid, strerror(errnum));
}

struct sl_error *follower_adopt(struct process_follower *follower, pid_t pid)
{
	int errnum = seize(follower, pid);

	if (errnum)
		return follower->everywhere ? NULL : explain_refusal(pid, errnum);
	return add_task(follower, NULL, pid, pid) ? NULL : error_no_memory();
}

struct sl_error *follower_attach(struct process_follower *follower, pid_t pid)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	struct process *process = NULL;
	name_list threads = { 0 };
	int errnum = ESRCH;
	bool fits = true;

	/* A thread that is not yet seized may start another. */
	for (size_t before = SIZE_MAX; fits && before != follower->live_tasks; threads.count = 0) {
		before = follower->live_tasks;
		fits = sysfs_list(&arena, &threads, "/proc/%d/task", pid);
		for (size_t i = 0; fits && i < threads.count; i++) {
			pid_t tid = (pid_t)strtol(threads.items[i], NULL, 10);

			errnum = seize(follower, tid);
			if (errnum)
				continue;
			process = add_task(follower, process, pid, tid);
			fits = process;
		}
	}
	vec_deinit(&threads);
	if (!fits || !process)
		return fits ? explain_refusal(pid, errnum) : error_no_memory();
	struct sl_error *error = scan(follower, process, process->anchor);

	/* A library may have come before the hook was in place. */
	return error ? error : scan(follower, process, process->anchor);
}

static pid_t status_field(const char *status, const char *name)
{
	const char *at = strstr(status, name);

	return at ? (pid_t)strtol(at + strlen(name), NULL, 10) : 0;
}

static struct process *find_process(const struct process_follower *follower, pid_t pid)
{
	struct process *process = process_of(follower, pid);

	/* Its first thread may have ended before we came. */
	for (size_t i = 0; !process && i < follower->tasks.count; i++)
		if (follower->tasks.items[i].process &&
		    follower->tasks.items[i].process->pid == pid)
			process = follower->tasks.items[i].process;
	return process;
}

/* For a new thread or process, at its first stop or its parent's, whichever comes first. */
static struct sl_error *welcome(struct process_follower *follower, pid_t tid)
{
	char status[1024] = "";

	sysfs_text(status, sizeof(status), "/proc/%d/status", tid);
	pid_t pid = status_field(status, "\nTgid:");
	struct process *known = pid == tid ? NULL : find_process(follower, pid);
	struct process *process = add_task(follower, known, pid, tid);

	if (!process || known)
		return process ? NULL : error_no_memory();
	process->borrows_memory =
		!syscall(SYS_kcmp, tid, status_field(status, "\nPPid:"), KCMP_VM, 0L, 0L);
	struct sl_error *error =
		follower->uprobes ? NULL : breakpoints_open(&process->breakpoints, tid);

	return error ? error : scan(follower, process, tid);
}

/* The child's own stop waits until it is given a CPU, and its parent may have ended by then. */
static struct sl_error *after_clone(struct process_follower *follower, pid_t parent)
{
	unsigned long child;
	siginfo_t info;

	/* The last fails if it has been and gone already. */
	if (ptrace(PTRACE_GETEVENTMSG, parent, 0L, &child) || process_of(follower, (pid_t)child) ||
	    waitid(P_PID, (id_t)child, &info, WEXITED | WNOHANG | WNOWAIT | __WALL))
		return NULL;
	return welcome(follower, (pid_t)child);
}

static struct sl_error *move_anchor(struct process_follower *follower, struct process *process,
				    pid_t tid)
{
	uprobes_detach(&process->sites);
	uprobes_detach(&process->hooks);
	process->has_file.count = 0;
	process->anchor = tid;
	return scan(follower, process, tid);
}

static struct sl_error *after_exec(struct process_follower *follower, struct process *process,
				   pid_t tid)
{
	unsigned long former_tid = (unsigned long)tid;

	/* The thread that execs takes the id of the first. */
	ptrace(PTRACE_GETEVENTMSG, tid, 0L, &former_tid);
	if ((pid_t)former_tid != tid)
		remove_task(follower, (pid_t)former_tid);
	task_of(follower, tid)->is_exiting = false;
	process->borrows_memory = false;
	struct sl_error *error =
		follower->uprobes ? NULL : breakpoints_open(&process->breakpoints, tid);

	if (error || (pid_t)former_tid != process->anchor)
		return error ? error : move_anchor(follower, process, tid);
	process->anchor = tid;
	return scan(follower, process, tid);
}

/* If the anchor leaves alone, the other threads wait while their uprobes move to one of them. */
static struct sl_error *before_exit(struct process_follower *follower, struct process *process,
				    pid_t tid)
{
	char call[256];
	pid_t heir = 0;

	task_of(follower, tid)->is_exiting = true;
	if (tid != process->anchor || process->threads == 1 ||
	    !sysfs_text(call, sizeof(call), "/proc/%d/syscall", tid) ||
	    strtol(call, NULL, 10) != SYS_exit)
		return NULL;
	vec_for_each(task, &follower->tasks) {
		if (task->process == process && !task->is_exiting && task->tid != process->pid &&
		    !ptrace(PTRACE_INTERRUPT, task->tid, 0L, 0L))
			heir = task->tid;
	}
	return heir ? move_anchor(follower, process, heir) : NULL;
}

/* Clears @signal if it is ours. */
static struct sl_error *take_signal(struct process_follower *follower, struct process *process,
				    pid_t tid, int *signal)
{
	enum trap trap = TRAP_NOT_OURS;
	siginfo_t info;

	if (!follower->uprobes && *signal == SIGTRAP)
		trap = breakpoints_take(&process->breakpoints, process->pid, tid, follower->file);
	else if (follower->uprobes && *signal == SIGSTOP &&
		 !ptrace(PTRACE_GETSIGINFO, tid, 0L, &info) && info.si_code == SI_KERNEL)
		trap = TRAP_HOOK;
	if (trap != TRAP_NOT_OURS)
		*signal = 0;
	return trap == TRAP_HOOK ? scan(follower, process, tid) : NULL;
}

static bool has_pending_trap(pid_t tid)
{
	struct __ptrace_peeksiginfo_args request = { .nr = PENDING_SIGNALS_MAX };
	siginfo_t pending[PENDING_SIGNALS_MAX];

	for (long i = ptrace(PTRACE_PEEKSIGINFO, tid, &request, pending); i > 0; i--)
		if (pending[i - 1].si_signo == SIGTRAP)
			return true;
	return false;
}

static void resume(struct process_follower *follower, pid_t tid, int status, long signal)
{
	bool in_group_stop = status >> 16 == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP;

	if (!follower->leaving) {
		ptrace(in_group_stop ? PTRACE_LISTEN : PTRACE_CONT, tid, 0L, signal);
	} else if (!follower->uprobes && has_pending_trap(tid)) {
		ptrace(PTRACE_CONT, tid, 0L, signal);
	} else {
		ptrace(PTRACE_DETACH, tid, 0L, signal);
		remove_task(follower, tid);
	}
}

struct sl_error *follower_handle(struct process_follower *follower, pid_t tid, int status)
{
	int event = status >> 16, signal = event ? 0 : WSTOPSIG(status);

	if (!WIFSTOPPED(status)) {
		remove_task(follower, tid);
		return NULL;
	}
	struct sl_error *error = process_of(follower, tid) ? NULL : welcome(follower, tid);
	struct process *process = process_of(follower, tid);

	if (!error && event == PTRACE_EVENT_EXEC)
		error = after_exec(follower, process, tid);
	else if (!error && (event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_CLONE))
		error = after_clone(follower, tid);
	else if (!error && event == PTRACE_EVENT_EXIT)
		error = before_exit(follower, process, tid);
	else if (!error && signal)
		error = take_signal(follower, process, tid, &signal);
	resume(follower, tid, status, signal);
	return error;
}

/* Once no trap or hook can fire again, takes the signals of those that have. */
static void leave(struct process_follower *follower)
{
	uint64_t deadline_ms = now_ms() + LEAVING_MS;
	int status;

	follower->leaving = true;
	vec_for_each(task, &follower->tasks) {
		if (!task->process)
			continue;
		uprobes_detach(&task->process->hooks);
		breakpoints_set(&task->process->breakpoints, false);
		if (!follower->uprobes)
			ptrace(PTRACE_INTERRUPT, task->tid, 0L, 0L);
		else if (task->tid == task->process->anchor)
			sl_error_destroy(semaphores_set(follower->selection, task->tid, false));
	}
	for (;;) {
		pid_t tid = waitpid(-1, &status, WNOHANG | __WALL | __WNOTHREAD);

		if (tid > 0)
			sl_error_destroy(follower_handle(follower, tid, status));
		else if (tid < 0 || follower->uprobes || now_ms() > deadline_ms)
			return;
		else
			usleep(1000);
	}
}

void follower_deinit(struct process_follower *follower)
{
	leave(follower);
	if (follower->everywhere)
		sl_error_destroy(semaphores_set_everywhere(follower->selection, false));
	vec_for_each(task, &follower->tasks)
		remove_task(follower, task->tid);
	uprobes_detach_later(follower->uprobes, &follower->attached_everywhere);
	vec_deinit(&follower->tasks);
	map_deinit(&follower->task_of_tid);
}
