#include "record/hardware/coresight.h"

#include <limits.h>
#include <stdio.h>

#define PMU SYSFS_PMUS "/cs_etm"
#define PM_SAVE_SELF_HOSTED 2
#define DEVARCH_ETE 0x5a13
/* Non-secure non-invasive debug, in TRCAUTHSTATUS: implemented, but disabled. */
#define AUTH_DISABLED 2
/* A fixed id is 0x10 + 2 * CPU, and those from 0x70 on are reserved. */
#define FIXED_ID_CPUS 48

struct stop {
	const char *name, *path;
};

typedef VEC(struct stop) stop_list;

/* Names are "tmc_etr0", or before Linux 5.3 "20070000.etr". */
static enum sink_kind kind_of_sink(const char *name)
{
	if (strstr(name, "trbe"))
		return SINK_TRBE;
	if (strstr(name, "etr"))
		return SINK_ETR;
	return strstr(name, "tpiu") || strstr(name, "dummy") ? SINK_PORT : SINK_SRAM;
}

static uint64_t sram_bytes(const char *root, const char *name)
{
	uint64_t size = 0;

	/* A TMC and an ETB count 32-bit words. */
	if (sysfs_number(&size, "%s" SYSFS_CORESIGHT "/%s/mgmt/rsz", root, name) ||
	    sysfs_number(&size, "%s" SYSFS_CORESIGHT "/%s/mgmt/rdp", root, name))
		return 4 * size;
	sysfs_number(&size, "%s" SYSFS_CORESIGHT "/%s/mgmt/buf_size", root, name);
	return size;
}

static bool read_sinks(struct coresight *coresight, const char *root)
{
	name_list names = { 0 };
	bool fits = sysfs_list(&coresight->arena, &names, "%s" PMU "/sinks", root);

	vec_for_each(name, &names) {
		struct coresight_sink sink = { .name = *name, .kind = kind_of_sink(*name) };
		uint64_t id;

		if (!sysfs_number(&id, "%s" PMU "/sinks/%s", root, *name))
			continue;
		sink.id = id;
		if (sink.kind == SINK_SRAM)
			sink.size_bytes = sram_bytes(root, *name);
		fits = fits && vec_push(&coresight->sinks, sink);
	}
	vec_deinit(&names);
	return fits;
}

static uint32_t read_register(const char *folder, const char *name)
{
	uint64_t value = 0;

	sysfs_number(&value, "%s/%s", folder, name);
	return value;
}

static void read_etm4(struct coresight_unit *unit, const char *folder)
{
	unit->idr0 = read_register(folder, "trcidr/trcidr0");
	unit->idr1 = read_register(folder, "trcidr/trcidr1");
	unit->idr2 = read_register(folder, "trcidr/trcidr2");
	unit->idr4 = read_register(folder, "trcidr/trcidr4");
	unit->idr8 = read_register(folder, "trcidr/trcidr8");
	unit->authstatus = read_register(folder, "mgmt/trcauthstatus");
	unit->devarch = read_register(folder, "mgmt/trcdevarch");
	sysfs_number(&unit->timestamp_source, "%s/ts_source", folder);

	unit->protocol =
		bit_field(unit->devarch, 15, 0) == DEVARCH_ETE ? PROTOCOL_ETE : PROTOCOL_ETMV4;
	unit->allowed_by_firmware = bit_field(unit->authstatus, 3, 2) != AUTH_DISABLED;
	unit->has_branch_broadcast = bit_field(unit->idr0, 5, 5);
	unit->has_cycle_counts = bit_field(unit->idr0, 7, 7);
	unit->has_return_stack = bit_field(unit->idr0, 9, 9);
	/* The driver paces timestamps with one of the unit's counters. */
	unit->has_timestamps = bit_field(unit->idr0, 28, 24) &&
			       bit_field(read_register(folder, "trcidr/trcidr5"), 30, 28);
	unit->has_context_ids = bit_field(unit->idr2, 9, 5) == 4;
	unit->has_el2_context_ids =
		bit_field(unit->idr2, 30, 29) && bit_field(unit->idr2, 14, 10) >= 4;
	unit->comparator_pairs = bit_field(unit->idr4, 3, 0);
}

static void read_etm3(struct coresight_unit *unit, const char *folder)
{
	uint32_t ccr = read_register(folder, "mgmt/etmccr");

	unit->etmccer = read_register(folder, "mgmt/etmccer");
	unit->etmidr = read_register(folder, "mgmt/etmidr");
	unit->protocol = bit_field(unit->etmidr, 9, 8) == 3 ? PROTOCOL_PTM : PROTOCOL_ETMV3;
	unit->allowed_by_firmware = true;
	unit->has_cycle_counts = true;
	/* No context ids: this driver fails an event that asks for them. */
	unit->has_timestamps = bit_field(unit->etmccer, 22, 22);
	unit->has_return_stack = bit_field(unit->etmccer, 23, 23);
	unit->comparator_pairs = bit_field(ccr, 3, 0);
}

static bool add_stop(struct coresight *coresight, stop_list *stops, const char *from,
		     const char *name)
{
	vec_for_each(stop, stops) {
		if (!strcmp(stop->name, name))
			return true;
	}
	const char *path = arena_format(&coresight->arena, "%s > %s", from, name);

	return path && vec_push(stops, (struct stop){ name, path });
}

static bool add_next_stops(struct coresight *coresight, const char *root, stop_list *stops,
			   struct stop from)
{
	name_list ports = { 0 };
	bool fits = sysfs_list(&coresight->arena, &ports, "%s" SYSFS_CORESIGHT "/%s/connections",
			       root, from.name);

	vec_for_each(port, &ports) {
		if (strncmp(*port, "out:", 4) != 0)
			continue;
		const char *name = sysfs_link_name(&coresight->arena,
						   "%s" SYSFS_CORESIGHT "/%s/connections/%s", root,
						   from.name, *port);

		fits = fits && (!name || add_stop(coresight, stops, from.path, name));
	}
	vec_deinit(&ports);
	return fits;
}

/* Lists all that is downstream of @unit, nearest first. */
static bool walk(struct coresight *coresight, const char *root, const struct coresight_unit *unit,
		 stop_list *stops)
{
	bool fits = vec_push(stops, (struct stop){ unit->name, unit->name });
	char own[32];

	/* A TRBE has no connections: it is named after its CPU. */
	snprintf(own, sizeof(own), "trbe%u", unit->cpu);
	vec_for_each(sink, &coresight->sinks) {
		/* Connections came with Linux 5.8. */
		bool unknown =
			sink->kind != SINK_TRBE &&
			!sysfs_exists("%s" SYSFS_CORESIGHT "/%s/connections", root, sink->name);

		if (unknown || !strcmp(sink->name, own))
			fits = fits && add_stop(coresight, stops, unit->name, sink->name);
	}
	for (size_t i = 0; fits && i < stops->count; i++)
		fits = add_next_stops(coresight, root, stops, stops->items[i]);
	return fits;
}

static bool find_routes(struct coresight *coresight, const char *root, struct coresight_unit *unit)
{
	stop_list stops = { 0 };
	bool fits = walk(coresight, root, unit, &stops);

	vec_for_each(stop, &stops) {
		vec_for_each(sink, &coresight->sinks) {
			if (fits && !strcmp(sink->name, stop->name))
				fits = vec_push(&unit->routes,
						(struct coresight_route){ sink, stop->path });
		}
	}
	vec_deinit(&stops);
	vec_for_each(route, &unit->routes) {
		if (route->sink->kind > (unit->best ? unit->best->sink->kind : SINK_PORT))
			unit->best = route;
	}
	return fits;
}

static bool read_unit(struct coresight *coresight, const char *root, unsigned cpu)
{
	struct coresight_unit unit = { .cpu = cpu, .timestamp_source = UINT64_MAX };
	char folder[PATH_MAX];

	snprintf(folder, sizeof(folder), "%s" PMU "/cpu%u", root, cpu);
	unit.name = sysfs_link_name(&coresight->arena, "%s", folder);
	if (!unit.name)
		return true;
	unit.is_held = read_register(folder, "enable_source");
	if (sysfs_exists("%s/trcidr", folder))
		read_etm4(&unit, folder);
	else
		read_etm3(&unit, folder);
	return vec_push(&coresight->units, unit) &&
	       find_routes(coresight, root, vec_last(&coresight->units));
}

static bool is_switched_on(const char *root, const char *device, const char *file)
{
	uint64_t value = 0;

	sysfs_number(&value, "%s" SYSFS_CORESIGHT "/%s/%s", root, device, file);
	return value;
}

/* Of the sinks that @source reaches, it took the nearest that enable_sink had chosen. */
static bool note_holder(struct coresight *coresight, const char *root, const char *source)
{
	stop_list stops = { 0 };
	bool fits = walk(coresight, root,
			 &(struct coresight_unit){ .name = source, .cpu = CPUS_MAX }, &stops);
	struct coresight_sink *held = NULL;

	vec_for_each(stop, &stops) {
		vec_for_each(sink, &coresight->sinks) {
			if (!held && !strcmp(sink->name, stop->name) &&
			    is_switched_on(root, sink->name, "enable_sink"))
				held = sink;
		}
	}
	if (held)
		held->holder = source;
	vec_deinit(&stops);
	return fits;
}

/* Any source will do, such as an STM. */
static bool read_holders(struct coresight *coresight, const char *root)
{
	name_list names = { 0 };
	bool fits = sysfs_list(&coresight->arena, &names, "%s" SYSFS_CORESIGHT, root);

	vec_for_each(name, &names) {
		if (fits && is_switched_on(root, *name, "enable_source"))
			fits = note_holder(coresight, root, *name);
	}
	vec_deinit(&names);
	return fits;
}

static bool has_fixed_ids(const char *root)
{
	char release[128];

	return sysfs_text(release, sizeof(release), "%s/proc/sys/kernel/osrelease", root) &&
	       strverscmp(release, "6.3") < 0;
}

static bool add_idle_state(struct coresight *coresight, const char *name, uint64_t latency_us)
{
	vec_for_each(state, &coresight->deep_idle_states) {
		if (!strcmp(state->name, name)) {
			state->latency_us = MIN(state->latency_us, latency_us);
			return true;
		}
	}
	struct idle_state state = { arena_format(&coresight->arena, "%s", name), latency_us };

	return state.name && vec_push(&coresight->deep_idle_states, state);
}

static bool read_idle_states(struct coresight *coresight, const char *root, unsigned cpu)
{
	for (unsigned i = 1;; i++) {
		char folder[PATH_MAX], name[64];
		uint64_t disabled = 0, latency_us = 0;

		snprintf(folder, sizeof(folder), "%s" SYSFS_CPUS "/cpu%u/cpuidle/state%u", root,
			 cpu, i);
		if (!sysfs_text(name, sizeof(name), "%s/name", folder))
			return true;
		sysfs_number(&disabled, "%s/disable", folder);
		sysfs_number(&latency_us, "%s/latency", folder);
		if (!disabled && !add_idle_state(coresight, name, latency_us))
			return false;
	}
}

struct sl_error *coresight_read(const char *root, struct coresight *ret)
{
	uint64_t save_mode = 0;

	*ret = (struct coresight){ .has_pmu = sysfs_exists("%s" PMU "/type", root) };
	sysfs_cpus(&ret->online, "%s" SYSFS_CPUS "/online", root);
	sysfs_number(&save_mode, "%s/sys/module/coresight_etm4x/parameters/pm_save_enable", root);
	ret->saves_state = save_mode == PM_SAVE_SELF_HOSTED;
	ret->has_fixed_ids = has_fixed_ids(root);
	if (!read_sinks(ret, root) || !read_holders(ret, root))
		return error_no_memory();
	for_each_cpu(cpu, &ret->online) {
		if (!read_unit(ret, root, cpu) || !read_idle_states(ret, root, cpu))
			return error_no_memory();
	}
	return NULL;
}

void coresight_deinit(struct coresight *coresight)
{
	vec_for_each(unit, &coresight->units)
		vec_deinit(&unit->routes);
	vec_deinit(&coresight->units);
	vec_deinit(&coresight->sinks);
	vec_deinit(&coresight->deep_idle_states);
	arena_deinit(&coresight->arena);
}

const struct coresight_route *coresight_route_to(const struct coresight_unit *unit,
						 const char *name)
{
	vec_for_each(route, &unit->routes) {
		if (!strcmp(route->sink->name, name))
			return route;
	}
	return NULL;
}

const char *coresight_holder(const struct coresight_unit *unit, const struct coresight_sink *sink)
{
	return unit->is_held ? unit->name : sink->holder;
}

bool coresight_id_is_bad(const struct coresight *coresight, const struct coresight_unit *unit,
			 const struct coresight_sink *sink)
{
	/* A TRBE writes no ids. */
	return coresight->has_fixed_ids && unit->cpu >= FIXED_ID_CPUS && sink->kind != SINK_TRBE;
}

bool coresight_idle_is_unsafe(const struct coresight *coresight, const struct coresight_sink *sink)
{
	/* A TRBE is part of its core, and the ETMv4 driver's saving does not cover it. */
	return coresight->deep_idle_states.count &&
	       (!coresight->saves_state || sink->kind == SINK_TRBE);
}
