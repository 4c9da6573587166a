#include "record/hardware/module_watch.h"

#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/reader.h"
#include "os/tracefs.h"

#define RING_BYTES (64U << 10)
/* Where a hit has the place of the module's name: after the common fields, and a load's taints. */
#define UNLOAD_NAME_AT 8
#define LOAD_NAME_AT 12

/* Returns the descriptor, or -1. */
static int open_tracepoint(struct module_watch *watch, uint64_t id, unsigned cpu)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.size = sizeof(attr),
		.config = id,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_RAW,
		.wakeup_events = 1,
	};
	int fd = vec_reserve(&watch->fds, 1) ? (int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1,
							    PERF_FLAG_FD_CLOEXEC) :
					       -1;

	if (fd >= 0)
		watch->fds.items[watch->fds.count++] = fd;
	return fd;
}

static bool watch_cpu(struct module_watch *watch, uint64_t unload_id, unsigned cpu)
{
	struct live_ring ring = { .fd = open_tracepoint(watch, watch->load_id, cpu) };
	int unload_fd = open_tracepoint(watch, unload_id, cpu);

	return ring.fd >= 0 && unload_fd >= 0 && vec_push(&watch->rings, ring) &&
	       !ring_map(vec_last(&watch->rings), RING_BYTES, 0, false) &&
	       !ioctl(unload_fd, PERF_EVENT_IOC_SET_OUTPUT, ring.fd);
}

void module_watch_open(struct module_watch *watch, const struct cpu_set *online)
{
	CLEANUP(tracefs_close) struct tracefs tracefs = { 0 };
	uint64_t unload_id = 0;
	bool works = tracefs_open(&tracefs, "") &&
		     sysfs_number(&watch->load_id, "%s/module/module_load/id", tracefs.events) &&
		     sysfs_number(&unload_id, "%s/module/module_free/id", tracefs.events);

	for_each_cpu(cpu, online)
		works = works && watch_cpu(watch, unload_id, cpu);
	if (!works)
		module_watch_deinit(watch);
}

static void take_hit(void *context, const struct perf_event_header *record)
{
	struct module_watch *watch = context;
	struct reader body = reader_of(record + 1, record->size - sizeof(*record));
	struct module_news news = { .time_ns = read_u64(&body) };
	struct reader raw = read_part(&body, read_u32(&body)), fields = raw;

	if (record->type != PERF_RECORD_SAMPLE)
		return;
	news.is_load = read_u16(&fields) == watch->load_id;
	read_bytes(&fields, (news.is_load ? LOAD_NAME_AT : UNLOAD_NAME_AT) - sizeof(uint16_t));
	read_bytes(&raw, read_u16(&fields));
	(void)snprintf(news.name, sizeof(news.name), "%s", read_string(&raw));
	watch->out_of_memory |= !vec_push(&watch->news, news);
}

static int compare_news(const void *left, const void *right)
{
	const struct module_news *a = left, *b = right;

	return COMPARE(a->time_ns, b->time_ns);
}

void module_watch_read(struct module_watch *watch)
{
	vec_for_each(ring, &watch->rings)
		ring_read_records(ring, take_hit, watch);
	vec_sort(&watch->news, compare_news);
}

void module_watch_deinit(struct module_watch *watch)
{
	vec_for_each(ring, &watch->rings)
		ring_unmap(ring);
	vec_for_each(fd, &watch->fds)
		close(*fd);
	vec_deinit(&watch->rings);
	vec_deinit(&watch->fds);
	vec_deinit(&watch->news);
	*watch = (struct module_watch){ 0 };
}
