#include "record/hardware/trigger_points.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "os/proc_maps.h"
#include "record/hardware/descriptors.h"

#ifdef __aarch64__
#define IS_ARM64 true
#else
#define IS_ARM64 false
#endif
/* Among the general registers of arm64. */
#define PSTATE_WORD 33
#define PSTATE_SOFTWARE_STEP (1U << 21)

static bool add_points(const struct trigger_file *file, const struct maps_line *mapping,
		       trigger_points *points)
{
	uint64_t bias = mapping->start - mapping->offset, end = mapping->end - bias;
	bool fits = true;

	if (file->hook_offset && file->hook_offset >= mapping->offset && file->hook_offset < end)
		fits = vec_push(points,
				(struct trigger_point){ .address = file->hook_offset + bias });
	vec_for_each(site, &file->sites) {
		struct trigger_point point = { .address = site->offset + bias,
					       .trigger = site->trigger };

		if (site->semaphore_distance)
			point.semaphore = point.address + site->semaphore_distance;
		if (site->offset >= mapping->offset && site->offset < end)
			fits = fits && vec_push(points, point);
	}
	return fits;
}

struct sl_error *trigger_points_find(struct triggers *triggers, pid_t tid, trigger_points *ret)
{
	CLEANUP(process_maps_deinit) struct process_maps maps = { 0 };
	int errnum = process_maps_read(tid, &maps);

	if (errnum == ENOMEM || errnum == EMFILE)
		return error_system(errnum, "cannot read the mappings of process %d", tid);
	vec_for_each(mapping, &maps.list) {
		if (!mapping->executable || mapping->path[0] != '/')
			continue;
		const char *path = process_maps_reach(&maps, mapping);
		const struct trigger_file *file =
			path ? triggers_in_file(triggers, path, mapping->path) : NULL;

		if (!file || !add_points(file, mapping, ret))
			return error_no_memory();
	}
	return NULL;
}

/* Returns 0 or an errno. */
static int open_point(struct trigger_point *point, pid_t tid)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_BREAKPOINT,
		.size = sizeof(attr),
		.sample_period = 1,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.bp_type = HW_BREAKPOINT_X,
		.bp_addr = point->address,
		.bp_len = IS_ARM64 ? HW_BREAKPOINT_LEN_4 : sizeof(long),
	};
	int fd;

	do
		fd = (int)syscall(SYS_perf_event_open, &attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
	while (fd < 0 && errno == EMFILE && raise_descriptor_limit(RLIM_INFINITY));
	if (fd < 0)
		return errno;
	if (fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){ F_OWNER_TID, tid }) ||
	    fcntl(fd, F_SETSIG, SIGSTOP) || fcntl(fd, F_SETFL, O_ASYNC) ||
	    ioctl(fd, PERF_EVENT_IOC_ENABLE, 0)) {
		int errnum = errno;

		close(fd);
		return errnum;
	}
	point->fd = fd;
	point->hits = 0;
	return 0;
}

static bool has_point(const trigger_points *points, const struct trigger_point *wanted)
{
	vec_for_each(point, points) {
		if (point->address == wanted->address && point->trigger == wanted->trigger)
			return true;
	}
	return false;
}

static struct sl_error *explain_refusal(int errnum, pid_t tid, size_t set, size_t wanted)
{
	if (errnum == ENOSPC)
		return error_create(
			SL_ERROR_UNSUPPORTED,
			"the triggers and the loader need %zu hardware breakpoints in thread %d, which has room for %zu; name fewer, or choose among namesakes with FUNCTION@FILE or 0xOFFSET@FILE",
			wanted, tid, set);
	return error_system(errnum, "cannot set a hardware breakpoint in thread %d", tid);
}

struct sl_error *trigger_points_set(trigger_points *points, pid_t tid, const trigger_points *wanted)
{
	size_t kept = 0;

	vec_for_each(point, points) {
		if (has_point(wanted, point))
			points->items[kept++] = *point;
		else
			close(point->fd);
	}
	points->count = kept;
	if (!vec_reserve(points, wanted->count))
		return error_no_memory();
	vec_for_each(item, wanted) {
		struct trigger_point point = *item;

		if (has_point(points, &point))
			continue;
		int errnum = open_point(&point, tid);

		/* A thread may end at any time. */
		if (errnum)
			return errnum == ESRCH ?
				       NULL :
				       explain_refusal(errnum, tid, points->count, wanted->count);
		points->items[points->count++] = point;
	}
	return NULL;
}

bool trigger_point_was_hit(struct trigger_point *point, bool takes)
{
	uint64_t hits;

	if (read(point->fd, &hits, sizeof(hits)) != sizeof(hits) || hits == point->hits)
		return false;
	if (takes)
		point->hits = hits;
	return true;
}

void trigger_points_clear(trigger_points *points)
{
	vec_for_each(point, points)
		close(point->fd);
	vec_deinit(points);
}

bool trigger_points_sent(const siginfo_t *info)
{
	return info->si_signo == SIGSTOP && info->si_code == POLL_IN;
}

/*
 * On arm64 the kernel turns a thread's breakpoints off for one step, and on again when that step
 * traps. PTRACE_CONT would cancel the step, and leave them off for good.
 */
bool trigger_points_are_stepping(pid_t tid)
{
	uint64_t registers[PSTATE_WORD + 1] = { 0 };
	struct iovec vector = { registers, sizeof(registers) };

	return IS_ARM64 && !ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &vector) &&
	       registers[PSTATE_WORD] & PSTATE_SOFTWARE_STEP;
}
