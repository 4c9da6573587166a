#include "emulate/plugin/clocks.h"

#include <malloc.h>
#include <stdatomic.h>

#include "emulate/plugin/link.h"

/* How far a CPU may run ahead of the others before its turn ends. */
#define LEAD_NS 1000ULL

typedef int64_t clock_fn(void);

__attribute__((weak)) void *qemu_get_cpu(int index);
__attribute__((weak)) void *cpus_get_accel(void);
__attribute__((weak)) bool cpu_thread_is_idle(void *cpu);
__attribute__((weak)) void cpu_exit(void *cpu);
/* QEMU's own time is that of the instructions, which are counted raw, and all that it skipped. */
__attribute__((weak)) clock_fn icount_get, icount_get_raw;
__attribute__((weak)) int64_t icount_to_ns(int64_t instructions);

static struct cpu_clock {
	void *object;
	/* It leaves out what was skipped. */
	uint64_t busy_ns;
	bool is_idle, has_waited;
} cpus[LINK_CPUS];
static unsigned cpu_count, running_cpu;
/* When the running CPU is to be compared with the others again. */
static uint64_t review_ns;
/* The guest's time is the sum of these three. QEMU's main thread reads it too. */
static uint64_t start_ns;
static _Atomic uint64_t latest_ns, skipped_ns;
static uint64_t skipped_before_ns, skipped_seen_ns;

static uint64_t skipped_by_qemu(void)
{
	for (;;) {
		int64_t instructions = icount_get_raw(), time_ns = icount_get();

		if (instructions == icount_get_raw())
			return time_ns - icount_to_ns(instructions);
	}
}

static int64_t guest_time(void)
{
	uint64_t skipped = skipped_by_qemu() - skipped_before_ns, known = skipped_ns;

	while (known < skipped && !atomic_compare_exchange_weak(&skipped_ns, &known, skipped))
		continue;
	return (int64_t)(start_ns + latest_ns + skipped);
}

static unsigned replace_clock(clock_fn *old, clock_fn *new)
{
	clock_fn **slots = (clock_fn **)cpus_get_accel();
	unsigned replaced = 0;

	for (size_t i = 0; i < malloc_usable_size((void *)slots) / sizeof(*slots); i++) {
		if (slots[i] == old) {
			slots[i] = new;
			replaced++;
		}
	}
	return replaced;
}

bool clocks_are_possible(void)
{
	return qemu_get_cpu && cpus_get_accel && cpu_thread_is_idle && cpu_exit && icount_get &&
	       icount_get_raw && icount_to_ns;
}

bool clocks_start(void)
{
	while (cpu_count < LINK_CPUS && (cpus[cpu_count].object = qemu_get_cpu((int)cpu_count)))
		cpu_count++;
	skipped_before_ns = skipped_by_qemu();
	start_ns = icount_get();
	return replace_clock(icount_get, guest_time);
}

static NOINLINE uint64_t review(unsigned cpu)
{
	struct cpu_clock *running = &cpus[cpu];
	uint64_t skipped = skipped_ns, slowest_ns = UINT64_MAX;

	for (struct cpu_clock *clock = cpus; clock < cpus + cpu_count; clock++) {
		bool was_idle = clock->is_idle || skipped != skipped_seen_ns;

		/* QEMU also ends a turn at each YIELD, so a CPU that spins on one may fall behind.
		 */
		if (was_idle || clock->busy_ns + 4 * LEAD_NS < latest_ns) {
			clock->busy_ns = was_idle ? latest_ns : latest_ns - 4 * LEAD_NS;
			clock->has_waited = true;
		}
		clock->is_idle = clock != running && cpu_thread_is_idle(clock->object);
		if (clock != running && !clock->is_idle)
			slowest_ns = MIN(slowest_ns, clock->busy_ns);
	}
	running_cpu = cpu;
	skipped_seen_ns = skipped;
	review_ns = MIN(slowest_ns, running->busy_ns) + LEAD_NS;
	if (running->busy_ns >= review_ns)
		cpu_exit(running->object);
	bool has_waited = running->has_waited;

	running->has_waited = false;
	return has_waited ? running->busy_ns + skipped : 0;
}

uint64_t clocks_run(unsigned cpu, uint32_t cycles)
{
	struct cpu_clock *clock = &cpus[cpu];
	uint64_t resumed_ns = 0;

	if (unlikely(cpu != running_cpu || clock->busy_ns >= review_ns ||
		     skipped_ns != skipped_seen_ns))
		resumed_ns = review(cpu);
	clock->busy_ns += cycles;
	if (clock->busy_ns > latest_ns)
		atomic_store_explicit(&latest_ns, clock->busy_ns, memory_order_relaxed);
	return resumed_ns;
}
