// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * For tests only: a cs_etm PMU and an arm_spe_0 PMU with no hardware behind them.
 *
 * Writing "ADDRESS COUNT" to /proc/fake_etm plays what a trace unit would send if the
 * writer ran this loop COUNT times there, which is 2 * COUNT + 1 instructions:
 *
 *	1: subs x0, x0, #1; b.ne 1b; ret
 *
 * A COUNT of 0 plays any code up to its first branch. For SPE it plays COUNT loads by
 * the instruction at ADDRESS, from ADDRESS + 8 * i.
 *
 * Like an ETR, the sink hands its trace over when the event stops, and keeps the newest
 * if that does not fit. So that a test loses only what it means to, a write fails with
 * EAGAIN while the event is off, or if the trace would fit once the reader has caught up.
 */
#include <asm/arch_timer.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/proc_fs.h>
#include <linux/vmalloc.h>

#define SINK_BYTES (1 << 20)
#define COUNT_MAX 100000
#define FRAME_BYTES 16
#define FILTERS_MAX 8
#define SINK_ID 0x5eed
#define CONTEXT_ID BIT(14)
#define TIMESTAMP BIT(28)

struct buffer {
	u8 *bytes;
	size_t size;
	bool snapshot;
};

struct unit {
	struct perf_output_handle handle;
	/* NULL while no event runs. */
	struct buffer *buffer;
	u8 *sink;
	size_t used;
};

static DEFINE_PER_CPU(struct unit, units);
static struct pmu etm_pmu, spe_pmu;
static struct class *fake_class;

static void put(struct unit *unit, u64 value, int size)
{
	for (; size-- && unit->used < SINK_BYTES; value >>= 8)
		unit->sink[unit->used++] = value;
}

/* In a formatter frame, every other byte can name a source. Here all of those do. */
static void send_as(struct unit *unit, u8 id, u8 byte)
{
	put(unit, id << 1 | 1, 1);
	put(unit, byte, 1);
	if (unit->used % FRAME_BYTES == FRAME_BYTES - 2)
		put(unit, id << 1 | 1, 2);
}

static void send(struct unit *unit, u64 value, int size)
{
	for (; size--; value >>= 8)
		send_as(unit, 0x10 + 2 * smp_processor_id(), value);
}

static void send_timestamp(struct unit *unit)
{
	u64 time = __arch_counter_get_cntvct();
	int i;

	if (!(unit->handle.event->attr.config & TIMESTAMP))
		return;
	send(unit, 0x02, 1);
	for (i = 0; i < 8; i++, time >>= 7)
		send(unit, time | 0x80, 1);
	send(unit, time, 1);
}

static void play_loop(struct unit *unit, u64 address, unsigned int count)
{
	bool has_id = unit->handle.event->attr.config & CONTEXT_ID;
	size_t end;

	/* A-sync, Trace Info, Trace On, and a 64-bit address with its context. */
	send(unit, 0, 11);
	send(unit, 0x8504000180, 5);
	send(unit, address >> 2 & 0x7f, 1);
	send(unit, address >> 9 & 0x7f, 1);
	send(unit, address >> 16, 6);
	send(unit, has_id << 7 | 0x30 | address >> 63, 1);
	send(unit, current->pid, has_id ? 4 : 0);
	send_timestamp(unit);
	for (; count; count--)
		send(unit, count > 1 ? 0xf7 : 0xf6, 1);
	send(unit, 0xf7, 1);
	send_timestamp(unit);
	/* The rest of this frame and all of the next are padding. */
	for (end = round_up(unit->used, FRAME_BYTES) + FRAME_BYTES; unit->used < end;)
		send_as(unit, 0, 0);
}

static void play_loads(struct unit *unit, u64 address, unsigned int count)
{
	unsigned int i;

	for (i = 0; i < count; i++) {
		/* The PC, a load, "retired and in L1", the data address and a timestamp. */
		put(unit, 0xb0, 1);
		put(unit, address | BIT(63), 8);
		put(unit, 0x0049, 2);
		put(unit, 0x000652, 3);
		put(unit, 0xb2, 1);
		put(unit, address + 8 * i, 8);
		put(unit, 0x71, 1);
		put(unit, __arch_counter_get_cntvct(), 8);
	}
}

/* The perf core has turned file offsets into addresses. hw.config is the start/stop state. */
static bool passes_filters(struct perf_event *event, u64 address)
{
	struct perf_addr_filter *filter;
	const struct perf_addr_filter_range *range = event->addr_filter_ranges;
	bool has_ranges = false, has_start = false, inside = false, stops = false;

	list_for_each_entry(filter, &perf_event_addr_filters(event)->list, entry)
	{
		if (filter->action == PERF_ADDR_FILTER_ACTION_FILTER) {
			has_ranges = true;
			inside |= address - range->start < range->size;
		} else if (filter->action == PERF_ADDR_FILTER_ACTION_START) {
			has_start = true;
			event->hw.config |= address == range->start;
		} else {
			stops |= address == range->start;
		}
		range++;
	}
	if (!has_start)
		return inside || !has_ranges;
	if (stops)
		event->hw.config = 0;
	return event->hw.config;
}

static void start(struct perf_event *event, int flags)
{
	struct unit *unit = this_cpu_ptr(&units);

	unit->used = 0;
	unit->buffer = perf_aux_output_begin(&unit->handle, event);
	event->hw.state = unit->buffer ? 0 : PERF_HES_STOPPED;
}

static void stop(struct perf_event *event, int flags)
{
	struct unit *unit = this_cpu_ptr(&units);
	struct perf_output_handle *handle = &unit->handle;
	struct buffer *buffer = unit->buffer;
	size_t size = unit->used, i;

	event->hw.state = PERF_HES_STOPPED;
	if (!buffer)
		return;
	if (!buffer->snapshot && size > handle->size) {
		size = round_down(handle->size, FRAME_BYTES);
		memset32((u32 *)(unit->sink + unit->used - size), 0x7fffffff, 4);
		perf_aux_output_flag(handle, PERF_AUX_FLAG_TRUNCATED);
	}
	for (i = 0; i < size; i++)
		buffer->bytes[(handle->head + i) % buffer->size] =
			unit->sink[unit->used - size + i];
	if (buffer->snapshot)
		handle->head += size;
	smp_wmb();
	unit->buffer = NULL;
	perf_aux_output_end(handle, size);
}

static int play(struct unit *unit, u64 address, unsigned int count)
{
	struct perf_event *event = unit->handle.event;
	size_t room;

	if (!unit->buffer)
		return -EAGAIN;
	/* Each play has an AUX record of its own, however the writer is scheduled. */
	if (unit->used) {
		stop(event, PERF_EF_UPDATE);
		start(event, 0);
		return -EAGAIN;
	}
	if (address >> 63 ? event->attr.exclude_kernel : event->attr.exclude_user)
		return 0;
	if (event->pmu == &spe_pmu)
		play_loads(unit, address, count);
	else if (passes_filters(event, address))
		play_loop(unit, address, count);
	room = unit->handle.size;
	if (unit->buffer->snapshot || unit->used <= room || room == unit->buffer->size - 1)
		return 0;
	unit->used = 0;
	return -EAGAIN;
}

static ssize_t write_request(struct file *file, const char __user *from, size_t size, loff_t *at)
{
	char text[64] = "";
	unsigned long flags;
	unsigned int count;
	u64 address;
	int error;

	if (size >= sizeof(text) || copy_from_user(text, from, size) ||
	    sscanf(text, "%llx %u", &address, &count) != 2 || count > COUNT_MAX)
		return -EINVAL;
	local_irq_save(flags);
	error = play(this_cpu_ptr(&units), address, count);
	local_irq_restore(flags);
	return error ? error : size;
}

static int add(struct perf_event *event, int flags)
{
	event->hw.state = PERF_HES_STOPPED;
	if (flags & PERF_EF_START)
		start(event, 0);
	return 0;
}

static int init_event(struct perf_event *event)
{
	return event->attr.type == event->pmu->type ? 0 : -ENOENT;
}

static void *set_up_buffer(struct perf_event *event, void **pages, int count, bool snapshot)
{
	struct buffer *buffer;
	struct page **list;
	int i;

	if (event->pmu == &etm_pmu && event->attr.config2 != SINK_ID)
		return NULL;
	buffer = kzalloc(sizeof(*buffer), GFP_KERNEL | __GFP_NOFAIL);
	list = kcalloc(count, sizeof(*list), GFP_KERNEL);
	for (i = 0; list && i < count; i++)
		list[i] = virt_to_page(pages[i]);
	*buffer = (struct buffer){ list ? vmap(list, count, VM_MAP, PAGE_KERNEL) : NULL,
				   count * PAGE_SIZE, snapshot };
	kfree(list);
	if (buffer->bytes)
		return buffer;
	kfree(buffer);
	return NULL;
}

static void free_buffer(void *buffer)
{
	vunmap(((struct buffer *)buffer)->bytes);
	kfree(buffer);
}

static int accept_filters(struct list_head *filters)
{
	return 0;
}

static void do_nothing(struct perf_event *event)
{
}

struct text_file {
	struct device_attribute attribute;
	const char *text;
};

static ssize_t show(struct device *device, struct device_attribute *attribute, char *page)
{
	return sysfs_emit(page, "%s\n", container_of(attribute, struct text_file, attribute)->text);
}

#define TEXT(name, text) \
	(&(struct text_file){ __ATTR(name, 0444, show, NULL), text }.attribute.attr)
#define FOLDER(title, ...)                         \
	(&(struct attribute_group){ .name = title, \
				    .attrs = (struct attribute *[]){ __VA_ARGS__, NULL } })

static const struct attribute_group *etm_folders[] = {
	FOLDER("format", TEXT(cycacc, "config:12"), TEXT(contextid, "config:14"),
	       TEXT(contextid1, "config:14"), TEXT(contextid2, "config:15"),
	       TEXT(timestamp, "config:28"), TEXT(retstack, "config:29"),
	       TEXT(sinkid, "config2:0-31")),
	FOLDER("sinks", TEXT(tmc_etr0, __stringify(SINK_ID))),
	NULL,
};

static const struct attribute_group *spe_folders[] = {
	FOLDER("format", TEXT(ts_enable, "config:0"), TEXT(load_filter, "config:33"),
	       TEXT(store_filter, "config:34")),
	FOLDER("caps", TEXT(min_interval, "1024")),
	NULL,
};

/* A Cortex-A53's ETMv4.0. */
static const struct attribute_group *unit_folders[] = {
	FOLDER("trcidr", TEXT(trcidr0, "0x28000ea1"), TEXT(trcidr1, "0x4100f403"),
	       TEXT(trcidr2, "0x488"), TEXT(trcidr4, "0x11170004"), TEXT(trcidr5, "0x28c7081e"),
	       TEXT(trcidr8, "0x0")),
	FOLDER("mgmt", TEXT(trcauthstatus, "0xcc")),
	FOLDER(NULL, TEXT(ts_source, "1")),
	NULL,
};

static int register_pmu(struct pmu *pmu, const char *name, const struct attribute_group **folders,
			unsigned int filter_count)
{
	*pmu = (struct pmu){
		.module = THIS_MODULE,
		.capabilities = PERF_PMU_CAP_EXCLUSIVE | PERF_PMU_CAP_ITRACE,
		.attr_groups = folders,
		.task_ctx_nr = perf_sw_context,
		.event_init = init_event,
		.add = add,
		.del = stop,
		.start = start,
		.stop = stop,
		.read = do_nothing,
		.setup_aux = set_up_buffer,
		.free_aux = free_buffer,
		.nr_addr_filters = filter_count,
		.addr_filters_validate = accept_filters,
		.addr_filters_sync = do_nothing,
	};
	return perf_pmu_register(pmu, name, -1);
}

static int add_unit(int cpu)
{
	struct device *device =
		device_create_with_groups(fake_class, NULL, 0, NULL, unit_folders, "etm%d", cpu);
	char name[16];

	per_cpu(units, cpu).sink = vmalloc(SINK_BYTES);
	if (IS_ERR(device) || !per_cpu(units, cpu).sink)
		return -ENOMEM;
	snprintf(name, sizeof(name), "cpu%d", cpu);
	return sysfs_create_link(&etm_pmu.dev->kobj, &device->kobj, name);
}

/* It is never unloaded, and a failure ends the guest. */
static int __init fake_etm_init(void)
{
	static const struct proc_ops requests = { .proc_write = write_request };
	int cpu;

	fake_class = class_create(THIS_MODULE, "fake_etm");
	BUG_ON(IS_ERR(fake_class));
	BUG_ON(register_pmu(&etm_pmu, "cs_etm", etm_folders, FILTERS_MAX));
	BUG_ON(register_pmu(&spe_pmu, "arm_spe_0", spe_folders, 0));
	for_each_online_cpu(cpu) BUG_ON(add_unit(cpu));
	BUG_ON(!proc_create("fake_etm", 0222, NULL, &requests));
	return 0;
}

module_init(fake_etm_init);
/* The kernel lets only a GPL-compatible module register a PMU. */
MODULE_LICENSE("Dual MIT/GPL");
