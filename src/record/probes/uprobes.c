#include "record/probes/uprobes.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/running_btf.h"

#define DEFAULT_RING_BYTES (32U << 20)
#define LINK_SITES_MAX 128
#define FIRST_PID_NAMESPACE_INODE 0xeffffffcU

/* What BPF_LINK_CREATE takes for ATTACH_TYPE_UPROBES. */
struct link_request {
	uint32_t program_fd, unused, attach_type, flags;
	uint64_t path, offsets, semaphore_offsets, cookies;
	uint32_t count, uprobe_flags;
	int32_t pid;
};

/* Takes over @fd, which may be minus an errno, and returns the same. */
static int own(struct uprobes *uprobes, int fd)
{
	if (fd < 0 || vec_push(&uprobes->owned, fd))
		return fd;
	close(fd);
	return -ENOMEM;
}

static int create_map(struct uprobes *uprobes, enum bpf_map_type type, size_t entries)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.map_type = type;
	attr.max_entries = (uint32_t)entries;
	if (type == BPF_MAP_TYPE_ARRAY) {
		attr.key_size = sizeof(uint32_t);
		attr.value_size = sizeof(uint64_t);
	}
	return own(uprobes, bpf_command(BPF_MAP_CREATE, &attr));
}

static int open_ring(struct uprobes *uprobes, uint64_t wanted_bytes)
{
	struct bpf_setting *setting = &uprobes->setting;
	size_t page_bytes = (size_t)getpagesize();

	for (uprobes->ring_bytes = page_bytes; uprobes->ring_bytes < MIN(wanted_bytes, 1U << 30);)
		uprobes->ring_bytes *= 2;
	setting->lost_fd = create_map(uprobes, BPF_MAP_TYPE_ARRAY, 1);
	if (setting->lost_fd < 0)
		return -setting->lost_fd;
	setting->ring_fd = create_map(uprobes, BPF_MAP_TYPE_RINGBUF, uprobes->ring_bytes);
	if (setting->ring_fd < 0)
		return -setting->ring_fd;
	void *pages =
		mmap(NULL, page_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, setting->ring_fd, 0);

	if (pages == MAP_FAILED)
		return errno;
	uprobes->consumed = pages;
	pages = mmap(NULL, page_bytes + 2 * uprobes->ring_bytes, PROT_READ, MAP_SHARED,
		     setting->ring_fd, (off_t)page_bytes);
	if (pages == MAP_FAILED)
		return errno;
	uprobes->produced = pages;
	return 0;
}

/* Returns the descriptor, or minus an errno. */
static int open_uprobe(union event_attr *attr, const char *path, pid_t tid)
{
	attr->fields.size = sizeof(*attr);
	attr->fields.uprobe_path = (uintptr_t)path;
	/* The program runs on whichever CPU the hit is, so one event serves them all. */
	long fd = syscall(SYS_perf_event_open, attr, tid,
			  tid == EVERY_PROCESS ? sched_getcpu() : -1, -1, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : (int)fd;
}

/* Returns the descriptor, or minus an errno. A @pid of 0 is every process. */
static int open_link(int program_fd, const char *path, const struct probe_site *const *sites,
		     size_t count, pid_t pid)
{
	uint64_t offsets[LINK_SITES_MAX], semaphore_offsets[LINK_SITES_MAX],
		cookies[LINK_SITES_MAX];
	union {
		union bpf_attr attr;
		struct link_request link;
	} request;

	for (size_t i = 0; i < count; i++) {
		offsets[i] = sites[i]->offset;
		semaphore_offsets[i] = sites[i]->is_shadowed ? 0 : sites[i]->semaphore_offset;
		cookies[i] = sites[i]->number;
	}
	memset(&request, 0, sizeof(request));
	request.link.program_fd = (uint32_t)program_fd;
	request.link.attach_type = ATTACH_TYPE_UPROBES;
	request.link.path = (uintptr_t)path;
	request.link.offsets = (uintptr_t)offsets;
	request.link.semaphore_offsets = (uintptr_t)semaphore_offsets;
	request.link.cookies = (uintptr_t)cookies;
	request.link.count = (uint32_t)count;
	request.link.pid = pid;
	return bpf_command(BPF_LINK_CREATE, &request.attr);
}

/*
 * A kernel that has links gets as far as refusing the folder. The first such kernels
 * saw only one thread of a process; the fix for that also refuses a negative pid.
 */
static bool links_work(int program_fd, const struct probe_site *const *site)
{
	return program_fd >= 0 && open_link(program_fd, "/", site, 1, 0) == -EBADF &&
	       open_link(program_fd, "/", site, 1, -1) == -EINVAL;
}

/* The kernel looks at our privileges before it looks for the file. */
static int check_privilege(const struct uprobes *uprobes)
{
	union event_attr attr = { .fields.type = uprobes->pmu.type };
	int errnum = -open_uprobe(&attr, "/dev/null/none", 0);

	return errnum == ENOTDIR ? 0 : errnum;
}

static int load_first_programs(struct uprobes *uprobes)
{
	struct bpf_setting *setting = &uprobes->setting;
	const struct probe_site *blank = &(struct probe_site){ 0 };
	struct stat status;

	if (!stat("/proc/self/ns/pid", &status) && status.st_ino != FIRST_PID_NAMESPACE_INODE) {
		setting->namespace_device = status.st_dev;
		setting->namespace_inode = status.st_ino;
	}
	setting->may_sleep = true;
	setting->may_sleep = own(uprobes, bpf_load_catcher(setting, BY_EVENT, &blank, 1)) >= 0;
	for (enum attachment by = 0; by < ATTACHMENT_COUNT; by++)
		uprobes->stoppers[by] = own(uprobes, bpf_load_stopper(by));
	uprobes->has_links = links_work(uprobes->stoppers[BY_LINK], &blank);
	return MAX(-uprobes->stoppers[BY_EVENT], 0);
}

/* A negative descriptor ends it. */
static void *close_those_sent(void *context)
{
	const struct uprobes *uprobes = context;
	int fd;

	while (TEMP_FAILURE_RETRY(read(uprobes->closer_pipe[0], &fd, sizeof(fd))) > 0 && fd >= 0)
		close(fd);
	return NULL;
}

static int start_closers(struct uprobes *uprobes)
{
	int *ends = uprobes->closer_pipe;

	if (!vec_reserve(&uprobes->owned, 2))
		return ENOMEM;
	if (pipe2(ends, O_CLOEXEC))
		return errno;
	own(uprobes, ends[0]);
	own(uprobes, ends[1]);
	while (uprobes->closer_count < CLOSERS_MAX &&
	       !pthread_create(&uprobes->closers[uprobes->closer_count], NULL, close_those_sent,
			       uprobes))
		uprobes->closer_count++;
	return uprobes->closer_count ? 0 : EAGAIN;
}

int uprobes_open(struct uprobes *uprobes, uint64_t ring_bytes)
{
	int errnum = pmu_find("", "uprobe", &uprobes->pmu) ? check_privilege(uprobes) : ENOSYS;

	if (!errnum)
		errnum = open_ring(uprobes, ring_bytes ? ring_bytes : DEFAULT_RING_BYTES);
	if (!errnum)
		errnum = load_first_programs(uprobes);
	return errnum ? errnum : start_closers(uprobes);
}

static void send_to_closer(const struct uprobes *uprobes, int fd)
{
	if (TEMP_FAILURE_RETRY(write(uprobes->closer_pipe[1], &fd, sizeof(fd))) < 0)
		close(fd);
}

void uprobes_deinit(struct uprobes *uprobes)
{
	size_t page_bytes = (size_t)getpagesize();

	for (unsigned i = 0; i < uprobes->closer_count; i++)
		send_to_closer(uprobes, -1);
	for (unsigned i = 0; i < uprobes->closer_count; i++)
		pthread_join(uprobes->closers[i], NULL);
	if (uprobes->consumed)
		munmap(uprobes->consumed, page_bytes);
	if (uprobes->produced)
		munmap((void *)uprobes->produced, page_bytes + 2 * uprobes->ring_bytes);
	uprobes_detach(&uprobes->owned);
	for (enum attachment by = 0; by < ATTACHMENT_COUNT; by++)
		vec_deinit(&uprobes->catchers[by]);
	*uprobes = (struct uprobes){ 0 };
}

/* Sites of one file that one descriptor will hold. */
struct batch {
	const struct probe_site *const *sites;
	size_t count;
	enum attachment by;
	int program_fd;
};

static struct sl_error *explain_refusal(const struct probe_file *file, int errnum)
{
	const char *advice =
		errnum == EMFILE ? "; name fewer probes, use -a, or raise `ulimit -Hn`" :
		errnum == EINVAL ? "; another tracer may have it, with another semaphore" :
				   "";

	return error_create(SL_ERROR_SYSTEM, "the kernel refused a uprobe in %s (%s)%s", file->path,
			    strerror(errnum), advice);
}

static struct sl_error *attach(const struct uprobes *uprobes, const struct batch *batch, pid_t tid,
			       descriptor_list *attached)
{
	const struct probe_site *first = batch->sites[0];
	union event_attr attr = { .fields = { .type = uprobes->pmu.type,
					      .probe_offset = first->offset } };
	struct sl_error *error = vec_reserve(attached, 1) ? NULL : error_no_memory();
	char path[32];

	if (!error && batch->by == BY_EVENT && first->semaphore && !first->is_shadowed)
		error = pmu_set(&uprobes->pmu, &attr, "ref_ctr_offset", first->semaphore_offset);
	if (error)
		return error;
	(void)snprintf(path, sizeof(path), "/proc/self/fd/%d", first->file->fd);
	int fd = batch->by == BY_EVENT ? open_uprobe(&attr, path, tid) :
					 open_link(batch->program_fd, path, batch->sites,
						   batch->count, MAX(tid, 0));

	/* A process may end at any time. */
	if (fd < 0)
		return fd == -ESRCH ? NULL : explain_refusal(first->file, -fd);
	attached->items[attached->count++] = fd;
	if (batch->by == BY_EVENT && ioctl(fd, PERF_EVENT_IOC_SET_BPF, batch->program_fd))
		return explain_refusal(first->file, errno);
	return NULL;
}

static bool uses_thread_pointer(const struct batch *batch)
{
	for (size_t i = 0; i < batch->count; i++)
		for (unsigned j = 0; j < batch->sites[i]->operand_count; j++)
			if (batch->sites[i]->operands[j].adds_thread_pointer)
				return true;
	return false;
}

static struct sl_error *load_catcher(struct uprobes *uprobes, struct batch *batch)
{
	struct bpf_setting *setting = &uprobes->setting;
	descriptor_list *catchers = &uprobes->catchers[batch->by];
	const struct probe_site *first = batch->sites[0];

	if (!vec_extend(catchers, first->number + 1))
		return error_no_memory();
	batch->program_fd = catchers->items[first->number];
	if (batch->program_fd)
		return NULL;
	if (!setting->thread_pointer_offset && uses_thread_pointer(batch))
		setting->thread_pointer_offset = btf_thread_pointer_offset();
	batch->program_fd =
		own(uprobes, bpf_load_catcher(setting, batch->by, batch->sites, batch->count));
	if (batch->program_fd < 0)
		return error_system(-batch->program_fd,
				    "the kernel refused the BPF program for sdt_%s:%s",
				    first->provider, first->name);
	catchers->items[first->number] = batch->program_fd;
	return NULL;
}

/* A link can hang only on the first thread of a process, whose id is that of its group. */
static enum attachment choose_attachment(const struct uprobes *uprobes, pid_t tid)
{
	return uprobes->has_links && (tid == EVERY_PROCESS || !syscall(SYS_tgkill, tid, tid, 0)) ?
		       BY_LINK :
		       BY_EVENT;
}

struct sl_error *uprobes_attach_sites(struct uprobes *uprobes, const struct probe_file *file,
				      pid_t tid, descriptor_list *attached)
{
	struct batch batch = { .by = choose_attachment(uprobes, tid) };
	struct sl_error *error = NULL;

	for (size_t i = 0; !error && i < file->sites.count; i += batch.count) {
		batch.sites = file->sites.items + i;
		batch.count = batch.by == BY_EVENT ? 1 : MIN(file->sites.count - i, LINK_SITES_MAX);
		error = load_catcher(uprobes, &batch);
		if (!error)
			error = attach(uprobes, &batch, tid, attached);
	}
	return error;
}

struct sl_error *uprobes_attach_hook(struct uprobes *uprobes, const struct probe_file *file,
				     pid_t tid, descriptor_list *attached)
{
	const struct probe_site *hook =
		&(struct probe_site){ .file = file, .offset = file->hook_offset };
	enum attachment by = choose_attachment(uprobes, tid);

	if (!file->hook_offset)
		return NULL;
	return attach(uprobes, &(struct batch){ &hook, 1, by, uprobes->stoppers[by] }, tid,
		      attached);
}

void uprobes_detach(descriptor_list *attached)
{
	vec_for_each(fd, attached)
		close(*fd);
	vec_deinit(attached);
}

void uprobes_detach_later(struct uprobes *uprobes, descriptor_list *attached)
{
	vec_for_each(fd, attached)
		send_to_closer(uprobes, *fd);
	vec_deinit(attached);
}

static void count_lost(struct uprobes *uprobes, struct hit_file *file)
{
	uint32_t key = 0;
	uint64_t lost = 0;
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.map_fd = (uint32_t)uprobes->setting.lost_fd;
	attr.key = (uintptr_t)&key;
	attr.value = (uintptr_t)&lost;
	if (bpf_command(BPF_MAP_LOOKUP_ELEM, &attr) || lost == uprobes->lost)
		return;
	hit_file_add_lost(file, lost - uprobes->lost);
	uprobes->lost = lost;
}

bool uprobes_drain(struct uprobes *uprobes, struct hit_file *file)
{
	const uint8_t *ring = (const uint8_t *)uprobes->produced + getpagesize();
	uint64_t at = *uprobes->consumed,
		 end = __atomic_load_n(uprobes->produced, __ATOMIC_ACQUIRE);

	pthread_mutex_lock(&file->lock);
	while (at < end) {
		const uint8_t *entry = ring + (at & (uprobes->ring_bytes - 1));
		uint32_t size_bytes = __atomic_load_n((const uint32_t *)entry, __ATOMIC_ACQUIRE);

		if (size_bytes & BPF_RINGBUF_BUSY_BIT)
			break;
		hit_file_add(file, (const void *)(entry + BPF_RINGBUF_HDR_SZ));
		at += BPF_RINGBUF_HDR_SZ + size_bytes;
	}
	__atomic_store_n(uprobes->consumed, at, __ATOMIC_RELEASE);
	count_lost(uprobes, file);
	pthread_mutex_unlock(&file->lock);
	return at == end;
}
