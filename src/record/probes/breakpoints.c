#include "record/probes/breakpoints.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <unistd.h>

#include "os/clock.h"

/* Room for the general registers of either architecture, which start as in struct pt_regs. */
#define REGISTER_WORDS 34
#define X86_64_FS_BASE 21
/* Of the fields of /proc/PID/stat after the name. */
#define STAT_CPU_FIELD 37

/* brk #0, and int3. After an int3 the thread has moved past it. */
#define TRAP (HOST_ARCH == SDT_ARCH_ARM64 ? 0xd4200000 : 0xcc)
#define TRAP_BYTES (HOST_ARCH == SDT_ARCH_ARM64 ? 4 : 1)
#define TRAP_ADVANCE_BYTES (HOST_ARCH == SDT_ARCH_ARM64 ? 0 : 1)

struct sl_error *breakpoints_open(struct breakpoints *breakpoints, pid_t pid)
{
	char path[32];

	breakpoints_deinit(breakpoints);
	(void)snprintf(path, sizeof(path), "/proc/%d/mem", pid);
	int fd = open(path, O_RDWR | O_CLOEXEC);

	if (fd < 0 && errno != ESRCH && errno != ENOENT)
		return error_system(errno, "cannot set breakpoints in process %d without root",
				    pid);
	breakpoints->memory_fd = MAX(fd, 0);
	return NULL;
}

void breakpoints_deinit(struct breakpoints *breakpoints)
{
	if (breakpoints->memory_fd)
		close(breakpoints->memory_fd);
	breakpoints->memory_fd = 0;
	vec_deinit(&breakpoints->loads);
}

static bool peek(int fd, uint64_t address, void *ret, size_t size_bytes)
{
	return pread(fd, ret, size_bytes, (off_t)address) == (ssize_t)size_bytes;
}

static bool poke(int fd, uint64_t address, const void *bytes, size_t size_bytes)
{
	return pwrite(fd, bytes, size_bytes, (off_t)address) == (ssize_t)size_bytes;
}

static bool load_has(const struct load *load, uint64_t offset)
{
	return offset + load->bias - load->start < load->end - load->start;
}

/* Returns whether that changed anything. */
static bool set_trap(int memory_fd, const struct load *load, uint64_t offset, bool on)
{
	uint32_t original = 0, present = 0, trap = TRAP;

	return load_has(load, offset) && peek(load->file->fd, offset, &original, TRAP_BYTES) &&
	       peek(memory_fd, offset + load->bias, &present, TRAP_BYTES) &&
	       present == (on ? original : trap) &&
	       poke(memory_fd, offset + load->bias, on ? &trap : &original, TRAP_BYTES);
}

static void count_semaphore(int memory_fd, uint64_t address, int change)
{
	uint16_t count;

	if (!peek(memory_fd, address, &count, sizeof(count)))
		return;
	count = (uint16_t)(count + change);
	poke(memory_fd, address, &count, sizeof(count));
}

void breakpoints_set(const struct breakpoints *breakpoints, bool on)
{
	int fd = breakpoints->memory_fd;

	for (size_t i = 0; fd && i < breakpoints->loads.count; i++) {
		const struct load *load = &breakpoints->loads.items[i];

		if (load->file->hook_offset)
			set_trap(fd, load, load->file->hook_offset, on);
		vec_for_each(item, &load->file->sites) {
			const struct probe_site *site = *item;
			uint64_t slide = site->offset + load->bias - site->address;

			if (set_trap(fd, load, site->offset, on) && site->semaphore)
				count_semaphore(fd, site->semaphore + slide, on ? 1 : -1);
		}
	}
}

static void describe_thread(struct hit *hit)
{
	char text[1024];
	bool known = sysfs_text(text, sizeof(text), "/proc/%d/task/%d/stat", hit->pid, hit->tid);
	const char *name = known ? strchr(text, '(') : NULL, *at = name ? strrchr(name, ')') : NULL;

	if (at)
		memcpy(hit->comm, name + 1, MIN((size_t)(at - name - 1), HIT_COMM_BYTES - 1));
	for (unsigned field = 0; at && field < STAT_CPU_FIELD; field++)
		at = strchr(at + 1, ' ');
	hit->cpu = at ? (uint32_t)strtoul(at, NULL, 10) : (uint32_t)ID_UNKNOWN;
}

static bool read_text(int memory_fd, uint64_t address, char *ret)
{
	ssize_t size_bytes = pread(memory_fd, ret, HIT_STRING_BYTES, (off_t)address);

	return size_bytes == HIT_STRING_BYTES ||
	       (size_bytes > 0 && memchr(ret, 0, (size_t)size_bytes));
}

static void fetch_arguments(int memory_fd, const struct probe_site *site, const uint64_t *registers,
			    struct hit *hit)
{
	for (unsigned i = 0; i < site->operand_count; i++) {
		const struct sdt_operand *operand = &site->operands[i];
		uint64_t sum =
			sdt_operand_sum(operand, registers, hit->ip, registers[X86_64_FS_BASE]);

		hit->values[i] = operand->in_memory ? 0 : sum;
		if (operand->problem ||
		    (operand->in_memory &&
		     !peek(memory_fd, sum, &hit->values[i], operand->size_bytes)))
			hit->unavailable |= 1U << i;
		else if (site->strings >> i & 1 &&
			 !read_text(memory_fd, hit->values[i],
				    (char *)hit + hit_string_offset(site, i)))
			hit->unavailable |= 1U << (SDT_UNAVAILABLE_STRINGS_AT + i);
	}
}

static void record_hit(int memory_fd, const struct probe_site *site, const uint64_t *registers,
		       const struct hit *head, struct hit_file *file)
{
	uint64_t words[HIT_MAX_BYTES / sizeof(uint64_t)];
	struct hit *hit = memcpy(words, head, sizeof(*head));

	hit->time_ns = now_ns();
	hit->site = site->number;
	describe_thread(hit);
	fetch_arguments(memory_fd, site, registers, hit);
	pthread_mutex_lock(&file->lock);
	hit_file_add(file, hit);
	pthread_mutex_unlock(&file->lock);
}

/* The hook does nothing but return, so the trap can stay where it is. */
static void return_from_hook(int memory_fd, uint64_t *registers)
{
	if (HOST_ARCH == SDT_ARCH_ARM64) {
		registers[HOST_IP] = registers[SDT_ARM64_LR];
		return;
	}
	peek(memory_fd, registers[SDT_X86_64_SP], &registers[HOST_IP], sizeof(uint64_t));
	registers[SDT_X86_64_SP] += sizeof(uint64_t);
}

static int compare_offset(const void *key, const void *item)
{
	return COMPARE(*(const uint64_t *)key, (*(const struct probe_site *const *)item)->offset);
}

static const struct probe_site *site_at(const struct probe_file *file, uint64_t offset)
{
	const struct probe_site *const *found =
		file->sites.count ? bsearch(&offset, file->sites.items, file->sites.count,
					    sizeof(void *), compare_offset) :
				    NULL;

	return found ? *found : NULL;
}

enum trap breakpoints_take(const struct breakpoints *breakpoints, pid_t pid, pid_t tid,
			   struct hit_file *file)
{
	uint64_t registers[REGISTER_WORDS];
	struct iovec vector = { registers, sizeof(registers) };

	if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &vector))
		return TRAP_NOT_OURS;
	struct hit head = { .ip = registers[HOST_IP] - TRAP_ADVANCE_BYTES, .pid = pid, .tid = tid };

	vec_for_each(load, &breakpoints->loads) {
		uint64_t offset = head.ip - load->bias;
		const struct probe_site *site = site_at(load->file, offset);

		if (!load_has(load, offset) || (!site && offset != load->file->hook_offset))
			continue;
		if (site) {
			record_hit(breakpoints->memory_fd, site, registers, &head, file);
			registers[HOST_IP] = head.ip + site->nop_bytes;
		} else {
			return_from_hook(breakpoints->memory_fd, registers);
		}
		ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, &vector);
		return site ? TRAP_HIT : TRAP_HOOK;
	}
	return TRAP_NOT_OURS;
}
