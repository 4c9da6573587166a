#include "record/hardware/descriptors.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* PERF_FORMAT_LOST. */
#define FORMAT_LOST (1U << 4)
/* For the output, and for the binaries that are held open. */
#define SPARE_DESCRIPTORS 600
#define SIDE_BAND_BYTES (512U << 10)
#define SAMPLES_BYTES (8U << 20)
/* Default sizes shrink, down to SMALL_BYTES, to stay within this on a machine of many CPUs. */
#define TOTAL_BYTES (256U << 20)
/* For trace it is a part of the memory, if that is more: an ETR is only as large as one buffer. */
#define TRACE_ONE_IN 32
#define SMALL_BYTES (64U << 10)

static size_t count_rings(const struct plan *plan)
{
	return plan->per_thread ? MAX(plan->targets.count, 1) : cpu_set_count(&plan->online);
}

static uint64_t trace_budget_bytes(const struct plan *plan)
{
	static const char label[] = "MemTotal:";
	char text[64];

	/* A copy of a machine's /sys may come without it. */
	if (!sysfs_text(text, sizeof(text), "%s/proc/meminfo", plan->root) ||
	    strncmp(text, label, strlen(label)) != 0)
		return UINT64_MAX;
	return MAX(TOTAL_BYTES, (strtoull(text + strlen(label), NULL, 10) << 10) / TRACE_ONE_IN);
}

static uint64_t choose_size(uint64_t wanted_bytes, uint64_t default_bytes, uint64_t most_bytes)
{
	uint64_t size_bytes = getpagesize();

	while (size_bytes < (wanted_bytes ? wanted_bytes : default_bytes))
		size_bytes *= 2;
	while (!wanted_bytes && size_bytes > SMALL_BYTES && size_bytes > most_bytes)
		size_bytes /= 2;
	return size_bytes;
}

struct buffer_sizes descriptors_buffer_sizes(const struct plan *plan)
{
	const struct sl_record_options *options = plan->options;
	size_t rings = count_rings(plan);
	size_t traced = plan->per_thread ? rings : cpu_set_count(&plan->cpus);
	bool has_samples = false;

	vec_for_each(event, &plan->events)
		has_samples |= (*event)->kind && !(*event)->has_aux;
	return (struct buffer_sizes){
		choose_size(options->ring_bytes, has_samples ? SAMPLES_BYTES : SIDE_BAND_BYTES,
			    TOTAL_BYTES / rings),
		plan->has_aux ? choose_size(options->buffer_bytes, plan->aux_bytes,
					    trace_budget_bytes(plan) / traced) :
				0,
	};
}

static struct sl_error *explain_denial(const struct plan *plan, const struct live_event *event)
{
	int needed = plan->cpu_wide ? 0 : event->attr.fields.exclude_kernel ? 2 : 1;
	uint64_t level = 0;

	sysfs_number(&level, "/proc/sys/kernel/perf_event_paranoid");
	if ((int)level > needed)
		return error_create(
			SL_ERROR_SYSTEM,
			"no permission to record %s%s: kernel.perf_event_paranoid is %d; run as root, or `sysctl kernel.perf_event_paranoid=%d`",
			event->name, plan->cpu_wide ? " CPU-wide" : "", (int)level, needed);
	return error_create(
		SL_ERROR_SYSTEM, "no permission to record %s; %s", event->name,
		plan->targets.count ?
			"run as root, or as the owner of the process" :
			"run as root or with CAP_PERFMON, and in a container allow perf_event_open");
}

static struct sl_error *explain(const struct plan *plan, const struct live_event *event, int errnum)
{
	const char *advice =
		event->kind && event->kind->advise ? event->kind->advise(errnum) : NULL;

	if (!advice && (errnum == EACCES || errnum == EPERM))
		return explain_denial(plan, event);
	if (event->attr.aux.action && (errnum == EINVAL || errnum == EOPNOTSUPP))
		advice = "aux-action needs Linux 6.16 or later, and a trace unit that can pause";
	else if (errnum == EMFILE)
		advice =
			"each event needs a descriptor for each CPU and thread; raise `ulimit -Hn`";
	else if (errnum == ENOSYS)
		advice = "this kernel or emulator has no perf events";
	else if (errnum == EBUSY && !advice)
		advice = "another recorder is using it";
	return error_create(SL_ERROR_SYSTEM, "the kernel refused %s (%s); %s", event->name,
			    strerror(errnum), advice ? advice : "see `sightline doctor`");
}

/* Gives up the newest feature that we can do without. False if none is left. */
static bool ask_for_less(struct perf_event_attr *attr)
{
	if (attr->read_format & FORMAT_LOST)
		attr->read_format &= ~FORMAT_LOST;
	else if (attr->build_id)
		attr->build_id = 0;
	else if (attr->ksymbol)
		attr->ksymbol = 0;
	else
		return false;
	return true;
}

bool raise_descriptor_limit(rlim_t needed)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) || limit.rlim_cur >= MIN(needed, limit.rlim_max))
		return false;
	limit.rlim_cur = limit.rlim_max;
	return !setrlimit(RLIMIT_NOFILE, &limit);
}

/* Returns the descriptor, or minus an errno. */
static int open_event(struct live_event *event, pid_t tid, int cpu, int leader_fd)
{
	for (;;) {
		int fd = syscall(SYS_perf_event_open, &event->attr, tid, cpu, leader_fd,
				 PERF_FLAG_FD_CLOEXEC);
		int errnum = errno;

		if (fd >= 0)
			return fd;
		if (!(errnum == EINVAL && !event->ids.count && ask_for_less(&event->attr.fields)) &&
		    !(errnum == EMFILE && raise_descriptor_limit(RLIM_INFINITY)))
			return -errnum;
	}
}

/* An event that pauses or resumes trace is in a group with what it acts on. -1 for any other. */
static int find_leader(const struct descriptors *descriptors, const struct live_event *event,
		       const struct live_ring *ring, pid_t tid)
{
	if (!plan_acts_on_trace(event))
		return -1;
	vec_for_each(item, &descriptors->list) {
		if (item->event->has_aux && item->ring == ring && item->tid == tid)
			return item->fd;
	}
	return -1;
}

static struct sl_error *add_descriptor(struct descriptors *descriptors, const struct plan *plan,
				       struct live_event *event, struct live_ring *ring, pid_t tid)
{
	int leader_fd = find_leader(descriptors, event, ring, tid);

	/* Nothing is traced here. */
	if (plan_acts_on_trace(event) && leader_fd < 0)
		return NULL;
	int fd = open_event(event, tid, ring->cpu, leader_fd);
	uint64_t id = 0;

	/* A thread may end at any time. */
	if (fd < 0)
		return fd == -ESRCH ? NULL : explain(plan, event, -fd);
	if (!vec_push(&descriptors->list, (struct descriptor){ fd, event, ring, tid })) {
		close(fd);
		return error_no_memory();
	}
	/* Only an event that writes trace can map a buffer for it. */
	if (ring->fd < 0 || (event->has_aux && !ring->has_aux)) {
		ring->fd = fd;
		ring->has_aux = event->has_aux;
	}
	if (ioctl(fd, PERF_EVENT_IOC_ID, &id))
		return error_system(errno, "cannot identify %s", event->name);
	if (event->filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, event->filter))
		return error_system(errno, "the kernel refused the filter '%s'", event->filter);
	return vec_push(&event->ids, id) ? NULL : error_no_memory();
}

static struct sl_error *open_on_ring(struct descriptors *descriptors, const struct plan *plan,
				     struct live_event *event, struct live_ring *ring, pid_t child)
{
	struct sl_error *error = NULL;

	if (plan->per_thread)
		return add_descriptor(descriptors, plan, event, ring, ring->tid);
	if (!cpu_set_has(&event->cpus, ring->cpu))
		return NULL;
	if (!plan->targets.count)
		return add_descriptor(descriptors, plan, event, ring, plan->cpu_wide ? -1 : child);
	for (size_t i = 0; !error && i < plan->targets.count; i++)
		error = add_descriptor(descriptors, plan, event, ring, plan->targets.items[i].tid);
	return error;
}

static bool list_rings(struct descriptors *descriptors, const struct plan *plan, pid_t child)
{
	size_t count = count_rings(plan);
	struct live_ring ring = { .fd = -1, .cpu = ID_UNKNOWN, .tid = ID_UNKNOWN };

	for (; ring.index < count; ring.index++) {
		if (!plan->per_thread)
			ring.cpu = cpu_set_next(&plan->online, ring.cpu + 1);
		else
			ring.tid =
				plan->targets.count ? plan->targets.items[ring.index].tid : child;
		if (!vec_push(&descriptors->rings, ring))
			return false;
	}
	return true;
}

/* Maps all or none. Returns 0 or an errno. */
static int map_all(struct descriptors *descriptors, struct buffer_sizes sizes, bool overwrite)
{
	int errnum = 0;

	vec_for_each(ring, &descriptors->rings) {
		if (!errnum && ring->fd >= 0)
			errnum = ring_map(ring, sizes.records_bytes, sizes.trace_bytes, overwrite);
	}
	vec_for_each(ring, &descriptors->rings) {
		if (errnum)
			ring_unmap(ring);
	}
	return errnum;
}

/* Halves the larger of the sizes that were not asked for. */
static bool shrink(struct buffer_sizes *sizes, const struct sl_record_options *options)
{
	uint64_t records_bytes = options->ring_bytes ? 0 : sizes->records_bytes;
	uint64_t trace_bytes = options->buffer_bytes ? 0 : sizes->trace_bytes;

	if (MAX(records_bytes, trace_bytes) <= SMALL_BYTES)
		return false;
	*(trace_bytes > records_bytes ? &sizes->trace_bytes : &sizes->records_bytes) /= 2;
	return true;
}

static struct sl_error *map_rings(struct descriptors *descriptors, const struct plan *plan)
{
	static const char more[] =
		"run as root, or raise `ulimit -l` or kernel.perf_event_mlock_kb";
	struct buffer_sizes wanted = descriptors_buffer_sizes(plan), sizes = wanted;
	int errnum;

	do
		errnum = map_all(descriptors, sizes, plan->options->snapshot);
	while ((errnum == EPERM || errnum == ENOMEM) && shrink(&sizes, plan->options));
	if (errnum == EPERM)
		return error_create(
			SL_ERROR_SYSTEM,
			"the buffers exceed the limit on locked memory; ask for less with -m, %s",
			more);
	/* The CoreSight driver has this one answer for whatever goes wrong. */
	if (errnum == ENOMEM && plan->wants_code)
		return error_create(
			SL_ERROR_SYSTEM,
			"the kernel could not set up the trace buffer: it is too large, or a CPU cannot use the sink; try a smaller -m,SIZE, and see `sightline doctor`");
	if (errnum)
		return error_system(errnum, "cannot map the buffers (see -m)");
	if (sizes.trace_bytes < wanted.trace_bytes)
		plan_notice(plan, "trace buffers are only %" PRIu64 "K; for more, %s",
			    sizes.trace_bytes >> 10, more);
	return NULL;
}

struct sl_error *descriptors_open(struct descriptors *descriptors, struct plan *plan, pid_t child)
{
	struct sl_error *error = list_rings(descriptors, plan, child) ? NULL : error_no_memory();

	vec_for_each(item, &plan->events) {
		struct live_event *event = *item;

		event->attr.fields.read_format |= FORMAT_LOST;
		for (size_t i = 0; !error && i < descriptors->rings.count; i++)
			error = open_on_ring(descriptors, plan, event, &descriptors->rings.items[i],
					     child);
		if (!error && !event->ids.count)
			error = error_create(SL_ERROR_SYSTEM, "the process to record has ended");
	}
	raise_descriptor_limit(descriptors->list.count + SPARE_DESCRIPTORS);
	if (!error)
		error = map_rings(descriptors, plan);
	vec_for_each(item, &descriptors->list) {
		if (!error && item->fd != item->ring->fd &&
		    ioctl(item->fd, PERF_EVENT_IOC_SET_OUTPUT, item->ring->fd))
			error = error_system(errno, "cannot give %s a buffer", item->event->name);
	}
	return error;
}

static void switch_one(const struct descriptor *descriptor, bool on)
{
	ioctl(descriptor->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void descriptors_switch(const struct descriptors *descriptors, bool side_band, bool on)
{
	vec_for_each(item, &descriptors->list) {
		if (!item->event->kind == side_band)
			switch_one(item, on);
	}
}

void descriptors_switch_trace(const struct descriptors *descriptors, const struct live_ring *ring,
			      bool on)
{
	vec_for_each(item, &descriptors->list) {
		if (item->event->has_aux && (!ring || item->ring == ring))
			switch_one(item, on);
	}
}

uint64_t descriptors_count_lost(const struct descriptors *descriptors)
{
	uint64_t total = 0;

	vec_for_each(item, &descriptors->list) {
		struct {
			uint64_t value, id, lost;
		} counts;

		if (read(item->fd, &counts, sizeof(counts)) == sizeof(counts))
			total += counts.lost;
	}
	return total;
}

void descriptors_deinit(struct descriptors *descriptors)
{
	vec_for_each(ring, &descriptors->rings)
		ring_unmap(ring);
	vec_for_each(item, &descriptors->list)
		close(item->fd);
	vec_deinit(&descriptors->rings);
	vec_deinit(&descriptors->list);
}
