/*
 * Two threads share the work. One starts and follows the processes, and blocks in
 * waitpid(). The caller's empties the ring and passes on a stop signal.
 */
#include "record/probes/session.h"

#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/child.h"
#include "os/clock.h"
#include "record/common/outcome.h"
#include "record/hardware/descriptors.h"
#include "record/hardware/host.h"
#include "record/probes/follower.h"
#include "record/probes/semaphores.h"

#define TICK_US 10000
/* How long a program has to end by itself after a stop signal. */
/* When a probe that has not been found by then is worth a notice. */
#define PATIENCE_MS 1000
#define LAST_DRAINS 10

struct session {
	const struct sl_record_options *options;
	struct plan plan;
	struct uprobes uprobes;
	struct hit_file file;
	atomic_bool done;

	/* Guards the rest. The following thread holds it except while it waits. */
	pthread_mutex_t lock;
	struct selection selection;
	struct process_follower follower;
	/* The recording ends when it does. Without a command, it is a child that only waits. */
	struct child child;
	uint64_t unfinished_processes;
	struct sl_error *error;
};

bool names_probes(const char *events)
{
	for (const char *at = events; at; at = strchr(at, ',')) {
		at += strspn(at, ", ");
		if (!strncmp(at, SDT_GROUP_PREFIX, strlen(SDT_GROUP_PREFIX)))
			return true;
	}
	return false;
}

static struct sl_error *consider_path(struct session *session, const char *path)
{
	const struct probe_file *file;
	char absolute[PATH_MAX];

	if (!realpath(path, absolute))
		return NULL;
	return follower_consider_file(&session->follower, absolute, absolute, &file);
}

static struct sl_error *consider_folder(struct session *session, struct text folder)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	name_list names = { 0 };
	struct sl_error *error = NULL;

	if (!sysfs_list(&arena, &names, "%.*s", (int)folder.length, folder.start))
		error = error_no_memory();
	for (size_t i = 0; !error && i < names.count; i++) {
		const char *path = arena_format(&arena, "%.*s/%s", (int)folder.length, folder.start,
						names.items[i]);

		error = path ? consider_path(session, path) : error_no_memory();
	}
	vec_deinit(&names);
	return error;
}

/* A uprobe is put in a file, so for -a we must find the files before their programs start. */
static struct sl_error *search_machine(struct session *session)
{
	name_list names = { 0 };
	struct sl_error *error = consider_folder(session, (struct text){ ".", 1 });

	for (const char *at = getenv("PATH"); !error && at && *at; at += strspn(at, ":")) {
		struct text folder = { at, strcspn(at, ":") };

		error = consider_folder(session, folder);
		at += folder.length;
	}
	if (!error && !sysfs_list(&session->plan.arena, &names, "/proc"))
		error = error_no_memory();
	for (size_t i = 0; !error && i < names.count; i++) {
		pid_t pid = (pid_t)strtol(names.items[i], NULL, 10);

		error = pid > 0 ? follower_consider_process(&session->follower, pid) : NULL;
	}
	vec_deinit(&names);
	return error;
}

static struct sl_error *find_files(struct session *session)
{
	struct sl_error *error = NULL;
	bool all_named = true;

	vec_for_each(pattern, &session->selection.patterns) {
		all_named &= pattern->path != NULL;
		if (!error && pattern->path)
			error = consider_path(session, pattern->path);
	}
	if (!error && !all_named && session->plan.cpu_wide)
		return search_machine(session);
	return !error && all_named ? selection_check(&session->selection) : error;
}

static struct sl_error *start(struct session *session)
{
	static const char *const nothing[] = { "a process that waits", NULL };
	const struct plan *plan = &session->plan;
	const char *const *command = session->options->command;
	struct sl_error *error = child_fork(&session->child, command ? command : nothing, NULL);

	/* Not before the fork: the program is to have the limit that we were given. */
	raise_descriptor_limit(RLIM_INFINITY);
	if (!error)
		error = find_files(session);
	if (!error && plan->cpu_wide && session->selection.has_shadowed_site) {
		plan_notice(
			plan,
			"the kernel cannot raise some of these probes' semaphores, as is usual with lld, so they do not fire in a process that starts later, unless it is named after --");
		error = semaphores_set_everywhere(&session->selection, true);
	}
	vec_for_each(target, &plan->targets) {
		if (!error && (target == plan->targets.items || target->pid != target[-1].pid))
			error = follower_attach(&session->follower, target->pid);
	}
	if (!error && command && !plan->targets.count)
		error = follower_adopt(&session->follower, session->child.pid);
	else if (!error)
		error = selection_check(&session->selection);
	if (!error && command)
		return child_start(&session->child);
	if (!error)
		plan_notice(plan, "recording at %u probe site%s; Ctrl-C ends it",
			    session->selection.site_count,
			    session->selection.site_count == 1 ? "" : "s");
	return error;
}

static struct sl_error *follow(struct session *session)
{
	struct child *child = &session->child;
	bool ends_with_targets = session->plan.targets.count && !session->options->command;
	struct sl_error *error = NULL;

	while (!error && child->pid && (!ends_with_targets || session->follower.live_tasks)) {
		siginfo_t info;
		int status;

		/* Nothing is reaped without the lock, so the other thread never signals a stale id.
		 */
		pthread_mutex_unlock(&session->lock);
		int errnum = waitid(P_ALL, 0, &info, WEXITED | WNOWAIT | __WALL | __WNOTHREAD) ?
				     errno :
				     0;

		pthread_mutex_lock(&session->lock);
		if (errnum && errnum != EINTR)
			return error_system(errnum, "cannot wait for the program");
		if (errnum || waitpid(info.si_pid, &status, WNOHANG | __WALL) <= 0)
			continue;
		if (info.si_pid == child->pid && !WIFSTOPPED(status)) {
			child->pid = 0;
			child->wait_status = status;
		}
		error = follower_handle(&session->follower, info.si_pid, status);
	}
	return error || !session->options->command ? error : child_check_started(child);
}

/* A followed child stops once more on its way out, and must be helped along. */
static void end_child(struct session *session)
{
	struct child *child = &session->child;
	int status;

	if (child->pid)
		kill(child->pid, SIGKILL);
	while (child->pid) {
		pid_t tid = TEMP_FAILURE_RETRY(waitpid(-1, &status, __WALL | __WNOTHREAD));

		if (tid < 0 || (tid == child->pid && !WIFSTOPPED(status)))
			child->pid = 0;
		if (tid > 0)
			sl_error_destroy(follower_handle(&session->follower, tid, status));
	}
}

static void *start_and_follow(void *context)
{
	struct session *session = context;

	pthread_mutex_lock(&session->lock);
	session->error = start(session);
	if (!session->error)
		session->error = follow(session);
	end_child(session);
	if (!session->plan.targets.count)
		session->unfinished_processes = session->follower.live_processes;
	follower_deinit(&session->follower);
	pthread_mutex_unlock(&session->lock);
	session->done = true;
	return NULL;
}

/* These two do nothing if the other thread is busy: the ring must not wait for it. */
static void stop_child(struct session *session, struct stop_request *stop, int signal)
{
	if (pthread_mutex_trylock(&session->lock))
		return;
	stop_then_kill(stop, session->child.pid, session->options->command ? signal : SIGKILL);
	pthread_mutex_unlock(&session->lock);
}

static bool mention_unmatched(struct session *session)
{
	if (pthread_mutex_trylock(&session->lock))
		return false;
	struct sl_error *error = session->child.pid ? selection_check(&session->selection) : NULL;

	if (error)
		plan_notice(&session->plan, "so far, %s", sl_error_message(error));
	sl_error_destroy(error);
	pthread_mutex_unlock(&session->lock);
	return true;
}

static int find_stop_signal(struct session *session)
{
	const struct perf_writer *writer = &session->file.writer;

	pthread_mutex_lock(&session->file.lock);
	int signal = writer->out_of_memory || writer->output.errnum ?
			     SIGTERM :
			     outcome_stop_signal(session->options, writer);

	pthread_mutex_unlock(&session->file.lock);
	return signal;
}

static void collect(struct session *session)
{
	uint64_t mention_ms = now_ms() + PATIENCE_MS;
	struct stop_request stop = { 0 };

	while (!session->done) {
		int signal = find_stop_signal(session);

		if (signal)
			stop_child(session, &stop, signal);
		if (now_ms() >= mention_ms && mention_unmatched(session))
			mention_ms = UINT64_MAX;
		usleep(TICK_US);
		if (session->follower.uprobes)
			uprobes_drain(&session->uprobes, &session->file);
	}
	for (unsigned i = 0; session->follower.uprobes && i < LAST_DRAINS &&
			     !uprobes_drain(&session->uprobes, &session->file);
	     i++)
		usleep(TICK_US);
}

static struct sl_error *choose_method(struct session *session)
{
	const struct plan *plan = &session->plan;
	int errnum = uprobes_open(&session->uprobes, session->options->ring_bytes);
	const char *need =
		errnum == EPERM || errnum == EACCES ?
			"root, or CAP_SYS_ADMIN" :
			"Linux 5.8 or later with CONFIG_UPROBE_EVENTS and CONFIG_BPF_EVENTS";

	if (!errnum) {
		session->follower.uprobes = &session->uprobes;
		return NULL;
	}
	if (errnum == ENOMEM)
		return error_system(errnum, "cannot make the ring for hits (see -m)");
	if (plan->cpu_wide || plan->targets.count)
		return error_create(
			SL_ERROR_SYSTEM,
			"-p and -a use uprobes, which need %s (%s); a program named after -- can be recorded without",
			need, strerror(errnum));
	plan_notice(plan, "using breakpoints, which are slower than uprobes; those need %s", need);
	return NULL;
}

static struct sl_error *prepare(struct session *session)
{
	const struct sl_record_options *options = session->options;

	if (HOST_ARCH == SDT_ARCH_OTHER)
		return error_create(SL_ERROR_UNSUPPORTED,
				    "probes can be recorded only on arm64 and x86_64");
	if (options->filter || options->tids || options->cpus || options->period > 1 ||
	    options->frequency_hz || options->data_addresses || options->user_registers ||
	    options->snapshot || options->dry_run)
		return error_create(
			SL_ERROR_USAGE,
			"--filter, -t, -C, -c, -F, -d, --user-regs, --snapshot and --dry-run do not work with probes");
	elf_version(EV_CURRENT);
	struct sl_error *error = plan_choose_scope(options, &session->plan);

	if (!error)
		error = selection_parse(&session->selection, options->event);
	if (!error)
		error = hit_file_open(&session->file, options->output);
	session->file.writer.max_bytes = options->max_size_bytes;
	if (!error)
		error = host_describe(&session->plan, &session->file.writer);
	return error ? error : choose_method(session);
}

static struct sl_error *run(struct session *session, struct sl_record_result *ret)
{
	struct sl_error *error = prepare(session);
	pthread_t thread;

	if (error)
		return error;
	session->follower.everywhere = session->plan.cpu_wide;
	int errnum = pthread_create(&thread, NULL, start_and_follow, session);

	if (errnum)
		return error_system(errnum, "cannot start a thread");
	collect(session);
	pthread_join(thread, NULL);
	if (session->error)
		return session->error;
	int status = session->options->command ? session->child.wait_status : 0;

	ret->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	ret->exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
	ret->samples = session->file.hits;
	ret->lost_records = session->file.lost;
	ret->unfinished_processes = session->unfinished_processes;
	outcome_settle(&session->file.writer,
		       (struct omissions){ { [OMITTED_SURVIVORS] = ret->unfinished_processes } },
		       ret);
	error = selection_check(&session->selection);
	if (error && !session->file.sites.count)
		return error;
	/* What the other events caught is worth keeping. */
	if (error)
		plan_notice(&session->plan, "%s", sl_error_message(error));
	sl_error_destroy(error);
	return hit_file_finish(&session->file);
}

struct sl_error *record_probes(const struct sl_record_options *options,
			       struct sl_record_result *ret)
{
	struct session session = {
		.options = options,
		.file.lock = PTHREAD_MUTEX_INITIALIZER,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.selection.plan = &session.plan,
		.follower = { .selection = &session.selection, .file = &session.file },
	};
	struct sl_error *error = run(&session, ret);

	child_deinit(&session.child);
	uprobes_deinit(&session.uprobes);
	hit_file_deinit(&session.file);
	selection_deinit(&session.selection);
	plan_deinit(&session.plan);
	return error;
}
