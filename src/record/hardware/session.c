#include "record/hardware/session.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/wait.h>

#include "os/child.h"
#include "os/clock.h"
#include "record/hardware/descriptors.h"
#include "record/hardware/host.h"
#include "record/hardware/kernel.h"
#include "record/hardware/running.h"

/* The kernel wakes us when a ring is half full. This often, we look anyway. */
#define TICK_MS 20
/* How long a program has to end by itself after a stop signal. */
#define GRACE_MS 1000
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
	struct kernel kernel;
	VEC(struct pollfd) polled;
	/* The trailer of the records that we make. */
	struct record_origin origin;
	/* The time of the latest record, and the file's size after the latest round. */
	uint64_t latest_ns, round_end;
	/* The kernel may have disabled a trace event for want of room. */
	bool trace_stalled;
	sig_atomic_t snapshots_served;
	uint64_t next_capture_ms;
};

static uint64_t time_of(const struct session *session, const struct perf_event_header *record)
{
	const uint64_t *words = (const void *)record;
	bool has_cpu = session->writer.sample_type & PERF_SAMPLE_CPU;

	/* A sample starts with the id, ip, tid and time; any other ends with time, cpu and id. */
	if (session->plan.timeless)
		return 0;
	return words[record->type == PERF_RECORD_SAMPLE ? 4 : record->size / 8 - 2 - has_cpu];
}

static void take_record(void *context, const struct perf_event_header *record)
{
	struct session *session = context;
	struct sl_record_result *result = session->result;
	const uint64_t *body = (const void *)(record + 1);

	perf_write_record(&session->writer, record);
	session->latest_ns = MAX(session->latest_ns, time_of(session, record));
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		result->samples++;
		break;
	case PERF_RECORD_LOST:
		result->lost_records += body[1];
		break;
	case PERF_RECORD_FORK:
		result->untraced_threads += !session->plan.cpu_wide && !session->plan.inherits;
		/* The first word has the pid and its parent's, which are equal for a thread. */
		if ((pid_t)body[0] != (pid_t)(body[0] >> 32))
			code_watch_note_process(&session->binaries.watch, (pid_t)body[0],
						(pid_t)(body[0] >> 32), time_of(session, record));
		break;
	case PERF_RECORD_MMAP2:
		binaries_note_record(&session->binaries, record, time_of(session, record));
		break;
	case PERF_RECORD_COMM:
		if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
			code_watch_note_process(&session->binaries.watch, (pid_t)body[0],
						ID_UNKNOWN, 0);
		break;
	case PERF_RECORD_AUX:
		result->trace_losses +=
			!!(body[2] & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL |
				      PERF_AUX_FLAG_COLLISION));
		session->trace_stalled |= !!(body[2] & PERF_AUX_FLAG_TRUNCATED);
		break;
	default:
		break;
	}
}

/* Returns whether there was trace. */
static bool drain(struct session *session, bool with_trace)
{
	uint64_t trace_bytes = 0;

	vec_for_each(ring, &session->descriptors.rings) {
		if (!ring->control)
			continue;
		ring_read_records(ring, take_record, session);
		if (with_trace)
			trace_bytes += ring_copy_trace(ring, &session->writer);
	}
	session->result->trace_bytes += trace_bytes;
	return trace_bytes;
}

/* Stopping the events is what makes a sink hand over its trace. */
static void take_snapshot(struct session *session)
{
	descriptors_switch_trace(&session->descriptors, false);
	drain(session, true);
	descriptors_switch_trace(&session->descriptors, true);
}

static void serve_rings(struct session *session)
{
	const volatile sig_atomic_t *requests = session->options->snapshot_requests;

	if (drain(session, !session->options->snapshot)) {
		/* Only now is there room. The kernel disables a little later, so a tick repeats
		 * this. */
		descriptors_switch_trace(&session->descriptors, true);
		session->trace_stalled = true;
	}
	if (session->options->snapshot && requests && *requests != session->snapshots_served) {
		session->snapshots_served = *requests;
		take_snapshot(session);
	}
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
	/* Not at once: an event that cannot start would fail again as fast as we enable it. */
	if (session->trace_stalled)
		descriptors_switch_trace(&session->descriptors, true);
	session->trace_stalled = false;
	struct sl_error *error = kernel_look(&session->kernel, session->latest_ns);

	if (!error)
		error = capture_code(session);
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

	vec_for_each(item, &session->descriptors.list) {
		if (!item->event->kind)
			fits = fits &&
			       vec_push(&session->polled, (struct pollfd){ item->fd, POLLIN, 0 });
	}
	return fits;
}

static struct sl_error *wait_for_work(struct session *session)
{
	size_t kept = 0;

	if (poll(session->polled.items, session->polled.count, TICK_MS) < 0)
		return errno == EINTR ? NULL : error_system(errno, "cannot wait for events");
	vec_for_each(item, &session->polled) {
		if (!(item->revents & (POLLHUP | POLLERR)))
			session->polled.items[kept++] = *item;
	}
	session->polled.count = kept;
	return NULL;
}

static struct sl_error *follow(struct session *session)
{
	const volatile sig_atomic_t *stop_signal = session->options->stop_signal;
	struct child *child = &session->child;
	uint64_t tick_ms = 0, kill_ms = 0;
	struct sl_error *error = list_polled(session) ? NULL : error_no_memory();

	while (!error && (child->name ? !child_has_ended(child) : session->polled.count > 0)) {
		uint64_t time_ms = now_ms();

		if (!kill_ms && stop_signal && *stop_signal) {
			if (!child->name)
				break;
			kill(child->pid, *stop_signal);
			kill_ms = time_ms + GRACE_MS;
		} else if (kill_ms && time_ms >= kill_ms) {
			kill(child->pid, SIGKILL);
		}
		error = wait_for_work(session);
		serve_rings(session);
		if (!error && time_ms >= tick_ms) {
			error = tick(session);
			tick_ms = time_ms + TICK_MS;
		}
	}
	return error;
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
	return !error && command ? child_release(&session->child) : error;
}

/* The kernel reports a loss in the next record that fits, and there may have been none. */
static void add_last_loss(struct session *session)
{
	uint64_t lost = descriptors_count_lost(&session->descriptors);
	struct record_origin origin = session->origin;

	if (lost <= session->result->lost_records)
		return;
	origin.time_ns = session->latest_ns;
	perf_write_lost(&session->writer, &origin, lost - session->result->lost_records);
	session->result->lost_records = lost;
}

static struct sl_error *finish(struct session *session)
{
	struct plan *plan = &session->plan;
	int status = session->child.wait_status;
	struct sl_error *error = NULL;

	session->result->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	session->result->exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
	descriptors_switch(&session->descriptors, false, false);
	descriptors_switch(&session->descriptors, true, false);
	drain(session, true);
	add_last_loss(session);
	vec_for_each(item, &plan->events) {
		if (!error && (*item)->kind && (*item)->kind->end)
			error = (*item)->kind->end(plan, *item, &session->writer);
	}
	if (!error)
		error = kernel_end(&session->kernel, plan, &session->binaries, session->latest_ns);
	if (!error)
		error = binaries_finish(&session->binaries, plan, &session->writer);
	if (error)
		return error;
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
		if (event->filter)
			plan_notice(plan, "filter: %s", event->filter);
	}
	plan_notice(plan, "buffers: %" PRIu64 "K for records, %" PRIu64 "K for trace",
		    sizes.records_bytes >> 10, sizes.trace_bytes >> 10);
	return NULL;
}

static struct sl_error *run(struct session *session)
{
	struct sl_error *error = plan_make(session->options, &session->plan);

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
	struct sl_error *error = run(&session);

	descriptors_deinit(&session.descriptors);
	child_deinit(&session.child);
	kernel_deinit(&session.kernel);
	binaries_deinit(&session.binaries);
	perf_writer_deinit(&session.writer);
	plan_deinit(&session.plan);
	vec_deinit(&session.polled);
	return error;
}
