#include "record/hardware/session.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/wait.h>

#include "os/child.h"
#include "os/clock.h"
#include "record/common/outcome.h"
#include "record/hardware/collector.h"
#include "record/hardware/host.h"
#include "record/hardware/kernel.h"
#include "record/hardware/running.h"
#include "record/hardware/trigger_watch.h"

/* The kernel wakes us when a ring is half full. This often, we look anyway. */
#define TICK_MS 20
/* Looking at a JIT's code takes at most one part in this many of our time. */
#define CAPTURE_PAUSE_FACTOR 10
/* Trace is on another clock than a jitdump's usual one. This asks a JIT for the counter. */
#define JIT_CLOCK "JITDUMP_USE_ARCH_TIMESTAMP=1"

struct session {
	const struct sl_record_options *options;
	struct sl_record_result *result;
	struct plan plan;
	struct child child;
	struct descriptors descriptors;
	struct perf_writer writer;
	struct binaries binaries;
	struct collector collector;
	struct kernel kernel;
	VEC(struct pollfd) polled;
	/* The trailer of the records that we make. */
	struct record_origin origin;
	/* The file's size after the latest round. */
	uint64_t round_end;
	struct snapshots snapshots;
	/* Its lock guards the whole session. */
	struct trigger_watch watch;
	uint64_t next_capture_ms;
};

static void serve_rings(struct session *session)
{
	struct collector *collector = &session->collector;

	collector_serve(collector);
	if (!snapshots_take_request(&session->snapshots))
		return;
	collector_pause(collector, NULL, NULL);
	collector_save(collector);
	collector_resume(collector);
	snapshots_add(&session->snapshots,
		      (struct snapshot_entry){ .cause = SNAPSHOT_REQUEST,
					       .time_ns = collector->latest_ns });
}

static struct sl_error *capture_code(struct session *session)
{
	uint64_t start_ms = now_ms();
	struct sl_error *error;

	if (!code_watch_applies(&session->plan) || start_ms < session->next_capture_ms)
		return NULL;
	error = code_watch_look(&session->binaries.watch, session->origin, &session->writer);
	session->next_capture_ms = start_ms + (now_ms() - start_ms) * CAPTURE_PAUSE_FACTOR;
	return error;
}

static struct sl_error *tick(struct session *session)
{
	collector_retry(&session->collector);
	struct sl_error *error = capture_code(session);

	if (error)
		return error;
	if (session->writer.output.size_bytes != session->round_end)
		perf_write_round(&session->writer);
	session->round_end = session->writer.output.size_bytes;
	return perf_writer_check(&session->writer);
}

/* Each ring has a side-band event for each thread, which hangs up when that has ended. */
static bool list_polled(struct session *session)
{
	bool fits = !session->child.pid ||
		    vec_push(&session->polled, (struct pollfd){ session->child.pidfd, POLLIN, 0 });

	vec_for_each(ring, &session->kernel.modules.watch.rings)
		fits = fits && vec_push(&session->polled, (struct pollfd){ ring->fd, POLLIN, 0 });
	vec_for_each(item, &session->descriptors.list) {
		if (!item->event->kind)
			fits = fits &&
			       vec_push(&session->polled, (struct pollfd){ item->fd, POLLIN, 0 });
	}
	return fits;
}

static struct sl_error *wait_for_work(struct session *session)
{
	int patience_ms = collector_patience_ms(&session->collector, TICK_MS);
	size_t kept = 0;

	trigger_watch_unlock(&session->watch);
	int errnum =
		poll(session->polled.items, session->polled.count, patience_ms) < 0 ? errno : 0;

	trigger_watch_lock(&session->watch);
	if (errnum)
		return errnum == EINTR ? NULL : error_system(errnum, "cannot wait for events");
	vec_for_each(item, &session->polled) {
		if (!(item->revents & (POLLHUP | POLLERR)))
			session->polled.items[kept++] = *item;
	}
	session->polled.count = kept;
	return NULL;
}

/* The watch on modules never hangs up. */
static bool has_targets(const struct session *session)
{
	return session->polled.count > session->kernel.modules.watch.rings.count;
}

static bool goes_on(struct session *session)
{
	if (session->watch.error)
		return false;
	if (!session->child.name)
		return has_targets(session);
	return session->watch.waits_for_child ? session->child.pid :
						!child_has_ended(&session->child);
}

static struct sl_error *follow(struct session *session)
{
	struct child *child = &session->child;
	struct stop_request stop = { 0 };
	uint64_t tick_ms = 0;
	struct sl_error *error = list_polled(session) ? NULL : error_no_memory();

	trigger_watch_lock(&session->watch);
	while (!error && goes_on(session)) {
		uint64_t time_ms = now_ms();
		int signal = outcome_stop_signal(session->options, &session->writer);

		if (signal && !child->name)
			break;
		stop_then_kill(&stop, child->pid, signal);
		error = wait_for_work(session);
		serve_rings(session);
		if (!error)
			error = kernel_look(&session->kernel, session->collector.latest_ns);
		if (!error && time_ms >= tick_ms) {
			error = tick(session);
			tick_ms = time_ms + TICK_MS;
		}
	}
	trigger_watch_unlock(&session->watch);
	return error ? error : trigger_watch_stop(&session->watch);
}

static struct sl_error *open_file(struct session *session)
{
	const struct plan *plan = &session->plan;
	struct writer_event *events = calloc(plan->events.count, sizeof(*events));

	if (!events)
		return error_no_memory();
	for (size_t i = 0; i < plan->events.count; i++) {
		const struct live_event *event = plan->events.items[i];
		union event_attr attr = event->attr;

		attr.fields.size = WRITER_ATTR_BYTES;
		memcpy(events[i].attr, &attr, WRITER_ATTR_BYTES);
		events[i].name = event->name;
		events[i].ids = event->ids.items;
		events[i].id_count = event->ids.count;
		session->origin.event_id = event->ids.items[0];
	}
	struct sl_error *error = perf_writer_open(&session->writer, session->options->output,
						  events, plan->events.count);

	session->writer.max_bytes = session->options->max_size_bytes;
	free(events);
	return error;
}

static void describe_clock(struct session *session)
{
	vec_for_each(ring, &session->descriptors.rings) {
		if (!ring->control)
			continue;
		struct clock_conversion clock = ring_clock(ring);

		if (clock.valid)
			perf_write_clock(&session->writer, &clock);
		return;
	}
}

static struct sl_error *describe(struct session *session)
{
	struct plan *plan = &session->plan;
	struct sl_error *error = host_describe(plan, &session->writer);

	describe_clock(session);
	vec_for_each(item, &plan->events) {
		if (!error && (*item)->kind && (*item)->kind->begin)
			error = (*item)->kind->begin(plan, *item, &session->writer);
	}
	if (!error && plan->has_kernel)
		error = kernel_begin(&session->kernel, plan, session->origin, &session->writer);
	return error;
}

static struct sl_error *start(struct session *session)
{
	struct plan *plan = &session->plan;
	const char *const *command = session->options->command;
	struct sl_error *error = command ? child_fork(&session->child, command,
						      plan->wants_code ? JIT_CLOCK : NULL) :
					   NULL;

	if (!error)
		error = descriptors_open(&session->descriptors, plan, session->child.pid);
	if (!error)
		error = collector_begin(&session->collector, session->child.pid);
	if (!error)
		error = open_file(session);
	if (!error)
		error = describe(session);
	if (!error && (plan->cpu_wide || plan->targets.count)) {
		/* First the side band, so that no mapping falls between it and /proc. */
		descriptors_switch(&session->descriptors, true, true);
		error = running_describe(plan, session->origin, &session->binaries,
					 &session->writer);
		descriptors_switch(&session->descriptors, false, true);
	}
	if (!error)
		error = perf_writer_check(&session->writer);
	if (!error && session->options->triggers)
		error = trigger_watch_start(&session->watch);
	return !error && command ? child_release(&session->child) : error;
}

/* The driver has one answer for an event that cannot start: an empty, truncated record. */
static struct sl_error *check_traced(const struct session *session)
{
	if (!session->collector.failed_starts || session->result->trace_bytes ||
	    session->result->samples)
		return NULL;
	return error_create(
		SL_ERROR_SYSTEM,
		"the kernel could not start the trace, so nothing was recorded: another recorder or a debugger may hold the sink or a trace unit; see `sightline doctor` and `dmesg`");
}

static void note_omissions(struct session *session)
{
	struct sl_record_result *result = session->result;
	const struct plan *plan = &session->plan;
	struct omissions omissions = { 0 };

	/* Targets that were there before us are meant to outlive the recording. */
	if (plan->inherits && !plan->targets.count && !result->lost_records)
		result->unfinished_processes = MAX(session->collector.descendants, 0);
	omissions.counts[OMITTED_SURVIVORS] = result->unfinished_processes;
	/* With -t, no others were asked for. */
	omissions.counts[OMITTED_THREADS] = session->options->tids ? 0 : result->untraced_threads;
	omissions.counts[OMITTED_TURNS] = session->collector.untraced_turns;
	omissions.counts[OMITTED_AT_SNAPSHOTS] = session->collector.late_holds;
	outcome_settle(&session->writer, omissions, result);
}

static struct sl_error *take_rest(struct session *session)
{
	struct collector *collector = &session->collector;
	/* Beside other targets, the command only sets the duration. */
	struct snapshot_entry last = {
		.pid = collector->program_pid,
		.signal = session->plan.targets.count ? 0 : session->result->signal,
	};
	bool is_snapshot = snapshots_want_last(&session->snapshots, &last);
	struct sl_error *error = collector_end(
		collector, is_snapshot || !session->options->snapshot, session->origin);

	last.time_ns = collector->latest_ns;
	if (is_snapshot)
		snapshots_add(&session->snapshots, last);
	return error ? error : snapshots_finish(&session->snapshots, session->result);
}

static struct sl_error *finish(struct session *session)
{
	struct plan *plan = &session->plan;
	int status = session->child.wait_status;

	session->result->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	session->result->exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
	struct sl_error *error = take_rest(session);

	if (!error)
		error = check_traced(session);
	vec_for_each(item, &plan->events) {
		if (!error && (*item)->kind && (*item)->kind->end)
			error = (*item)->kind->end(plan, *item, &session->writer);
	}
	if (!error)
		error = kernel_end(&session->kernel, plan, &session->binaries,
				   session->collector.latest_ns);
	if (!error)
		error = binaries_finish(&session->binaries, plan, &session->writer);
	if (error)
		return error;
	note_omissions(session);
	/* With the events still open, as opening them patched the kernel's text. */
	return session->kernel.kcore.is_open ? kernel_finish_recording(&session->kernel) :
					       perf_writer_finish(&session->writer);
}

static struct sl_error *show_plan(struct plan *plan)
{
	struct buffer_sizes sizes = descriptors_buffer_sizes(plan);

	vec_for_each(item, &plan->events) {
		const struct live_event *event = *item;
		const char *cpus = cpu_set_text(&event->cpus, &plan->arena);
		const uint64_t *words = event->attr.words;

		if (!cpus)
			return error_no_memory();
		if (!event->kind)
			continue;
		plan_notice(plan,
			    "event %s: CPUs %s, type %u, config %#" PRIx64 " %#" PRIx64 " %#" PRIx64
			    " %#" PRIx64,
			    event->name, cpus, event->attr.fields.type, words[1], words[7],
			    words[8], words[16]);
		if (event->attr.aux.action)
			plan_notice(plan, "aux-action: %s",
				    aux_action_name(event->attr.aux.action));
		if (event->filter)
			plan_notice(plan, "filter: %s", event->filter);
	}
	vec_for_each(etr, &plan->etrs)
		plan_notice(plan, "%s is emptied as it fills", etr->name);
	plan_notice(plan, "buffers: %" PRIu64 "K for records, %" PRIu64 "K for trace",
		    sizes.records_bytes >> 10, sizes.trace_bytes >> 10);
	return NULL;
}

static struct sl_error *run(struct session *session)
{
	struct sl_error *error = plan_make(session->options, &session->plan);

	if (!error)
		error = snapshots_init(session->options, &session->writer, &session->snapshots);
	if (!error && session->options->dry_run)
		return show_plan(&session->plan);
	if (!error)
		error = start(session);
	if (!error)
		error = follow(session);
	return error ? error : finish(session);
}

struct sl_error *record_live(const struct sl_record_options *options, struct sl_record_result *ret)
{
	struct session session = { .options = options, .result = ret };

	session.collector = (struct collector){ .plan = &session.plan,
						.descriptors = &session.descriptors,
						.writer = &session.writer,
						.binaries = &session.binaries,
						.result = ret };
	session.watch = (struct trigger_watch){ .collector = &session.collector,
						.snapshots = &session.snapshots,
						.child = &session.child };
	struct sl_error *error = run(&session);

	sl_error_destroy(trigger_watch_stop(&session.watch));
	snapshots_deinit(&session.snapshots);
	collector_deinit(&session.collector);
	descriptors_deinit(&session.descriptors);
	child_deinit(&session.child);
	kernel_deinit(&session.kernel);
	binaries_deinit(&session.binaries);
	perf_writer_deinit(&session.writer);
	plan_deinit(&session.plan);
	vec_deinit(&session.polled);
	return error;
}
