#include "qemu.h"

#include <fcntl.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#define PAGE_BYTES 4096
#define CLOCK_VIRTUAL 1
#define COUNTER_TICK_NS 16
#define SHARED_INTERRUPTS 256
#define SYSREG_KEY (1 << 28 | 0x13 << 16)
#define ID_AA64DFR0_EL1 SYSREG(3, 0, 0, 5, 0)
/* The sixteen AArch32 registers come before X0. */
#define X0_OFFSET_BYTES 64

/* These four have the layout of QEMU 7.2. */
struct notifier {
	void (*notify)(struct notifier *notifier, void *data);
	void *links[2];
};

struct access_sizes {
	unsigned min_bytes, max_bytes;
	bool unaligned;
};

struct region_operations {
	uint64_t (*read)(void *page, uint64_t offset, unsigned size_bytes);
	void (*write)(void *page, uint64_t offset, uint64_t value, unsigned size_bytes);
	void *with_attributes[2];
	int endianness;
	struct {
		struct access_sizes sizes;
		void *accepts;
	} valid;
	struct access_sizes implemented;
};

struct sysreg_info {
	const char *name;
	uint8_t coprocessor, crn, crm, op0, op1, op2;
	int state, type, access, security;
	const void *device;
	uint64_t reset_value;
	ptrdiff_t field_offset, bank_offsets[2];
	void *check_access;
	uint64_t (*read)(void *state, const struct sysreg_info *info);
	void (*write)(void *state, const struct sysreg_info *info, uint64_t value);
	void *unused[8];
};

unsigned g_direct_hash(const void *key);
void qemu_add_machine_init_done_notifier(struct notifier *notifier);
void *qemu_get_cpu(int index);
int aarch64_cpu_gdb_write_register(void *cpu, const void *value, int number);
struct sysreg_info *get_arm_cp_reginfo(void *table, uint32_t key);
void define_one_arm_cp_reg_with_opaque(void *cpu, const struct sysreg_info *info,
				       const void *device);
void *get_system_memory(void);
void memory_region_init_io(void *region, void *owner, const struct region_operations *operations,
			   void *page, const char *name, uint64_t size_bytes);
void memory_region_add_subregion(void *parent, uint64_t address, void *region);
void cpu_physical_memory_rw(uint64_t address, const void *bytes, uint64_t size_bytes, bool writes);
int cpu_memory_rw_debug(void *cpu, uint64_t address, const void *bytes, size_t size_bytes,
			bool writes);
int64_t qemu_clock_get_ns(int clock);
bool qemu_mutex_iothread_locked(void);
void qemu_mutex_lock_iothread_impl(const char *file, int line);
void qemu_mutex_unlock_iothread(void);
void *object_resolve_path_type(const char *path, const char *type, bool *is_ambiguous);
void *qdev_get_gpio_in(void *device, int number);
void qemu_set_irq(void *line, int level);
void tb_flush(void *cpu);

struct page {
	const struct device *device;
	unsigned number;
	/* More than QEMU's object needs. */
	uint64_t region[PAGE_BYTES / sizeof(uint64_t)];
};

static struct {
	void *object, *sysregs;
	uint8_t *state;
} cpus[BOARD_CPUS_MAX];
static unsigned cpu_count;
static void *interrupt_controller;
static void (*when_ready)(unsigned cpu_count);

void board_fail(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fputs("board: ", stderr);
	vfprintf(stderr, format, arguments);
	fputc('\n', stderr);
	va_end(arguments);
	_exit(1);
}

void *board_allocate(size_t size_bytes)
{
	void *memory = calloc(1, size_bytes);

	if (!memory)
		board_fail("out of memory");
	return memory;
}

/* The layout of a CPU's object differs from build to build, so its parts are searched for. */
static uint8_t *find_state(void *object)
{
	const uint64_t sign = 0x7369676e2d696e21, zero = 0;

	aarch64_cpu_gdb_write_register(object, &sign, 0);
	uint8_t *x0 = memmem(object, malloc_usable_size(object), &sign, sizeof(sign));

	aarch64_cpu_gdb_write_register(object, &zero, 0);
	return x0 ? x0 - X0_OFFSET_BYTES : NULL;
}

/* It is the first hash table with numbers for keys. Reading through /proc cannot fault. */
static void *find_sysregs(void *object, uint8_t *state)
{
	const uint8_t *end = (uint8_t *)object + malloc_usable_size(object);
	unsigned (*hash)(const void *key) = g_direct_hash;
	int fd = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
	void *table = NULL;

	for (void **word = (void **)state; fd >= 0 && !table && (uint8_t *)word < end; word++) {
		uint8_t start[80];

		if (*word && pread(fd, start, sizeof(start), (off_t)*word) == sizeof(start) &&
		    memmem(start, sizeof(start), (const void *)&hash, sizeof(hash)))
			table = *word;
	}
	if (fd >= 0)
		close(fd);
	return table;
}

static struct sysreg_info *info_of(unsigned cpu, unsigned sysreg)
{
	return get_arm_cp_reginfo(cpus[cpu].sysregs, SYSREG_KEY | sysreg);
}

static void on_ready(UNUSED struct notifier *notifier, UNUSED void *data)
{
	for (; cpu_count < BOARD_CPUS_MAX && qemu_get_cpu((int)cpu_count); cpu_count++) {
		void *object = qemu_get_cpu((int)cpu_count);
		uint8_t *state = find_state(object);

		cpus[cpu_count].object = object;
		cpus[cpu_count].state = state;
		cpus[cpu_count].sysregs = state ? find_sysregs(object, state) : NULL;
		if (!cpus[cpu_count].sysregs || !info_of(cpu_count, ID_AA64DFR0_EL1) ||
		    strcmp(info_of(cpu_count, ID_AA64DFR0_EL1)->name, "ID_AA64DFR0_EL1") != 0)
			board_fail(
				"cannot find this QEMU's registers; the board needs Debian 12's");
	}
	interrupt_controller = object_resolve_path_type("", "arm_gic", NULL);
	if (!interrupt_controller)
		board_fail("the machine has no GICv2");
	when_ready(cpu_count);
}

void machine_when_ready(void (*add_devices)(unsigned cpu_count))
{
	static struct notifier notifier = { .notify = on_ready };

	when_ready = add_devices;
	qemu_add_machine_init_done_notifier(&notifier);
}

static uint64_t read_page(void *data, uint64_t offset, UNUSED unsigned size_bytes)
{
	const struct page *page = data;

	return page->device->read(page->number, offset);
}

static void write_page(void *data, uint64_t offset, uint64_t value, UNUSED unsigned size_bytes)
{
	const struct page *page = data;

	page->device->write(page->number, offset, value);
}

void machine_add_page(uint64_t address, const struct device *device, unsigned number)
{
	static const struct region_operations operations = {
		.read = read_page,
		.write = write_page,
		.valid.sizes = { 4, 8, false },
		.implemented = { 4, 8, false },
	};
	struct page *page = board_allocate(sizeof(*page));

	page->device = device;
	page->number = number;
	memory_region_init_io(page->region, NULL, &operations, page, "board", PAGE_BYTES);
	memory_region_add_subregion(get_system_memory(), address, page->region);
}

/* The CPUs share translated code, which holds the description of whichever came first. */
static unsigned cpu_of(const void *state)
{
	unsigned cpu = 0;

	while (cpus[cpu].state != state)
		cpu++;
	return cpu;
}

static uint64_t read_sysreg(void *state, const struct sysreg_info *info)
{
	const struct device *device = info->device;

	return device->read(cpu_of(state),
			    SYSREG(info->op0, info->op1, info->crn, info->crm, info->op2));
}

static void write_sysreg(void *state, const struct sysreg_info *info, uint64_t value)
{
	const struct device *device = info->device;

	device->write(cpu_of(state), SYSREG(info->op0, info->op1, info->crn, info->crm, info->op2),
		      value);
}

void machine_add_sysreg(unsigned sysreg, const struct device *device)
{
	enum {
		AARCH64 = 1,
		OVERRIDES = 0x80,
		NOT_MIGRATED = 0x400,
		FROM_EL1 = 0xfc,
	};
	const struct sysreg_info info = {
		.name = "BOARD",
		.op0 = bit_field(sysreg, 15, 14),
		.op1 = bit_field(sysreg, 13, 11),
		.crn = bit_field(sysreg, 10, 7),
		.crm = bit_field(sysreg, 6, 3),
		.op2 = bit_field(sysreg, 2, 0),
		.state = AARCH64,
		.type = OVERRIDES | NOT_MIGRATED,
		.access = FROM_EL1,
		.read = read_sysreg,
		.write = write_sysreg,
	};

	for (unsigned cpu = 0; cpu < cpu_count; cpu++)
		define_one_arm_cp_reg_with_opaque(cpus[cpu].object, &info, device);
}

void machine_add_debug_features(uint64_t bits)
{
	for (unsigned cpu = 0; cpu < cpu_count; cpu++)
		info_of(cpu, ID_AA64DFR0_EL1)->reset_value |= bits;
}

const uint64_t *machine_sysreg(unsigned cpu, unsigned sysreg)
{
	const struct sysreg_info *info = info_of(cpu, sysreg);

	if (!info || !info->field_offset)
		board_fail("this QEMU does not keep the system register %#x", sysreg);
	return (const uint64_t *)(cpus[cpu].state + info->field_offset);
}

uint64_t machine_x(unsigned cpu, unsigned number)
{
	return load_u64(cpus[cpu].state + X0_OFFSET_BYTES + number * sizeof(uint64_t));
}

uint64_t machine_counter(void)
{
	return (uint64_t)qemu_clock_get_ns(CLOCK_VIRTUAL) / COUNTER_TICK_NS;
}

bool machine_lock(void)
{
	if (qemu_mutex_iothread_locked())
		return true;
	qemu_mutex_lock_iothread_impl(__FILE__, __LINE__);
	return false;
}

void machine_unlock(bool was_locked)
{
	if (!was_locked)
		qemu_mutex_unlock_iothread();
}

void machine_set_ppi(unsigned cpu, unsigned ppi, bool level)
{
	bool was_locked = machine_lock();
	int line = (int)(SHARED_INTERRUPTS + 32 * cpu + 16 + ppi);

	qemu_set_irq(qdev_get_gpio_in(interrupt_controller, line), level);
	machine_unlock(was_locked);
}

void machine_write_physical(uint64_t address, const void *bytes, size_t size_bytes)
{
	cpu_physical_memory_rw(address, bytes, size_bytes, true);
}

void machine_write_virtual(unsigned cpu, uint64_t address, const void *bytes, size_t size_bytes)
{
	if (cpu_memory_rw_debug(cpus[cpu].object, address, bytes, size_bytes, true))
		board_fail("CPU %u's buffer at %#llx is not mapped", cpu,
			   (unsigned long long)address);
}

void machine_forget_blocks(unsigned cpu)
{
	tb_flush(cpus[cpu].object);
}
