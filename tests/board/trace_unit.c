#include "trace_unit.h"

#include "cpu_buffer.h"
#include "emulate/model.h"
#include "etr.h"
#include "qemu.h"
#include "resources.h"

#define ETM_ADDRESS 0x0b000000
#define TRFCR_EL1 SYSREG(3, 0, 1, 2, 1)
#define TRBLIMITR_EL1 SYSREG(3, 0, 9, 11, 0)
/* ID_AA64DFR0_EL1's TraceVer, TraceFilt and TraceBuffer. */
#define ETE_FEATURES (1ULL << 4 | 1ULL << 40 | 1ULL << 44)
/* As much trace as waits in the unit. */
#define FIFO_BYTES 256
/* A timestamp that is asked for on every cycle has room after an address, or so many waypoints. */
#define TIMESTAMP_ROOM_WAYPOINTS 3

enum {
	TRCPRGCTLR = 0x004,
	TRCSTATR = 0x00c,
	TRCCONFIGR = 0x010,
	TRCSYNCPR = 0x034,
	TRCCCCTLR = 0x038,
	TRCTRACEIDR = 0x040,
	TRCIDR0 = 0x1e0,
	TRCOSLAR = 0x300,
	TRCOSLSR = 0x304,
};

#define STATR_IDLE 3
#define OSLSR_LOCKED 2

struct trace_unit {
	bool is_on, traces_all, broadcasts;
	/* The decoder knows where the CPU is; or else, that trace has had no break. */
	bool is_placed, is_continuous;
	bool owes_timestamp;
	/* The levels that TRFCR_EL1 allows, a bit each. */
	uint64_t allowed_levels;
	/* The instructions traced since the last waypoint, and where they begin. */
	unsigned pending;
	uint64_t pending_address;
	unsigned waypoints_since_timestamp;
	uint64_t bytes_since_sync, sync_period_bytes;
	struct component component;
	struct cpu_buffer trbe;
	struct tracer tracer;
};

static struct trace_unit units[BOARD_CPUS_MAX];
static bool units_are_ete;

/* The time for which the tracer writes the guest's own counter. */
static uint64_t now_ns(const struct trace_unit *unit)
{
	const struct etm_features *features = &unit->tracer.encoder.features;

	return features->timestamps ?
		       MODEL_COUNTER_ZERO_NS + machine_counter() * model_tick_ns(features) :
		       0;
}

static void drain(struct trace_unit *unit)
{
	struct etm_encoder *encoder = &unit->tracer.encoder;
	size_t size_bytes = etm_encoder_take(encoder);

	unit->bytes_since_sync += size_bytes;
	if (units_are_ete)
		cpu_buffer_put(&unit->trbe, encoder->bytes, size_bytes);
	else if (size_bytes)
		etr_put(REGISTER(&unit->component, TRCTRACEIDR), encoder->bytes, size_bytes);
}

static void synchronise(struct trace_unit *unit)
{
	etm_encode_sync(&unit->tracer.encoder);
	unit->bytes_since_sync = 0;
	unit->is_placed = false;
}

static void break_trace(struct trace_unit *unit)
{
	unit->is_placed = unit->is_continuous = false;
	unit->pending = 0;
}

static void start(struct trace_unit *unit)
{
	const struct component *component = &unit->component;
	uint64_t config = REGISTER(component, TRCCONFIGR);
	unsigned sync_period = bit_field(REGISTER(component, TRCSYNCPR), 4, 0);

	unit->broadcasts = bit_field(config, 3, 3);
	struct etm_features features = {
		.is_ete = units_are_ete,
		.context_ids = bit_field(config, 6, 6),
		.timestamps = bit_field(config, 11, 11),
		.return_stack = bit_field(config, 12, 12) && !unit->broadcasts,
		.cycle_threshold = bit_field(config, 4, 4) ? REGISTER(component, TRCCCCTLR) : 0,
	};

	tracer_init(&unit->tracer, &features);
	unit->sync_period_bytes = sync_period ? 1ULL << sync_period : UINT64_MAX;
	unit->traces_all = resources_trace_all(component);
	unit->owes_timestamp = false;
	break_trace(unit);
	synchronise(unit);
}

static void set_enabled(struct trace_unit *unit, bool is_on)
{
	if (is_on && !unit->is_on) {
		start(unit);
	} else if (!is_on && unit->is_on) {
		tracer_flush(&unit->tracer, now_ns(unit));
		drain(unit);
	}
	unit->is_on = is_on;
	REGISTER(&unit->component, TRCSTATR) = is_on ? 0 : STATR_IDLE;
}

static uint64_t read_register(unsigned cpu, unsigned offset)
{
	return REGISTER(&units[cpu].component, offset);
}

static void write_register(unsigned cpu, unsigned offset, uint64_t value)
{
	struct component *component = &units[cpu].component;

	component_write(component, offset, value);
	if (offset == TRCPRGCTLR)
		set_enabled(&units[cpu], value & 1);
	else if (offset == TRCOSLAR)
		REGISTER(component, TRCOSLSR) = (REGISTER(component, TRCOSLSR) & ~OSLSR_LOCKED) |
						(value & 1) * OSLSR_LOCKED;
}

static unsigned offset_of(unsigned sysreg)
{
	return (bit_field(sysreg, 9, 7) << 7 | bit_field(sysreg, 2, 0) << 4 |
		bit_field(sysreg, 6, 3))
	       << 2;
}

static uint64_t read_ete(unsigned cpu, unsigned sysreg)
{
	return sysreg == TRFCR_EL1 ? units[cpu].allowed_levels :
				     read_register(cpu, offset_of(sysreg));
}

static void write_ete(unsigned cpu, unsigned sysreg, uint64_t value)
{
	if (sysreg == TRFCR_EL1)
		units[cpu].allowed_levels = value;
	else
		write_register(cpu, offset_of(sysreg), value);
}

/* The driver's TSB CSYNC does nothing in QEMU, so the access that follows it drains the unit. */
static uint64_t read_trbe(unsigned cpu, unsigned sysreg)
{
	if (units[cpu].is_on)
		drain(&units[cpu]);
	return cpu_buffer_read(&units[cpu].trbe, sysreg - TRBLIMITR_EL1);
}

static void write_trbe(unsigned cpu, unsigned sysreg, uint64_t value)
{
	struct trace_unit *unit = &units[cpu];

	if (unit->is_on)
		drain(unit);
	bool was_collecting = cpu_buffer_is_collecting(&unit->trbe);

	cpu_buffer_write(&unit->trbe, sysreg - TRBLIMITR_EL1, value);
	if (unit->is_on && !was_collecting && cpu_buffer_is_collecting(&unit->trbe)) {
		break_trace(unit);
		synchronise(unit);
	}
}

static void describe(struct component *component)
{
	/*
	 * TRCIDR0 to 5: 64-bit timestamps, a return stack, broadcast and cycle counts; the version;
	 * 32-bit context ids, and for ETE a waypoint at WFI and WFE; the levels; four pairs of
	 * address comparators; two counters.
	 */
	static const uint32_t ids[2][6] = {
		{ 0x28000ea1, 0x4100f402, 0x10000488, 0x0d7b0004, 0x11170004, 0x28c7081e },
		{ 0x28000ea1, 0x4100fff0, 0xd0001088, 0x0d7b0004, 0x11170004, 0x28c7081e },
	};

	component_init(component, 0x000bb95e);
	for (unsigned i = 0; i < ARRAY_SIZE(ids[0]); i++)
		REGISTER(component, TRCIDR0 + 4 * i) = ids[units_are_ete][i];
	REGISTER(component, DEVARCH) = units_are_ete ? 0x47705a13 : 0x47704a13;
	REGISTER(component, DEVTYPE) = 0x13;
	REGISTER(component, AUTHSTATUS) = 0xcc;
	REGISTER(component, TRCOSLSR) = units_are_ete ? 0x10 : 0x08 | OSLSR_LOCKED;
	REGISTER(component, TRCSTATR) = STATR_IDLE;
}

void trace_units_add(unsigned cpu_count, bool is_ete)
{
	static const struct device etm = { read_register, write_register };
	static const struct device ete = { read_ete, write_ete }, trbe = { read_trbe, write_trbe };

	units_are_ete = is_ete;
	for (unsigned cpu = 0; cpu < cpu_count; cpu++) {
		describe(&units[cpu].component);
		cpu_buffer_init(&units[cpu].trbe, cpu, true);
		if (is_ete)
			continue;
		units[cpu].allowed_levels = 3;
		machine_add_page(ETM_ADDRESS + 0x1000 * cpu, &etm, cpu);
	}
	if (!is_ete) {
		etr_add();
		return;
	}
	machine_add_debug_features(ETE_FEATURES);
	machine_add_sysreg(TRFCR_EL1, &ete);
	for (unsigned sysreg = SYSREG(2, 1, 0, 0, 0); sysreg < SYSREG(2, 1, 8, 0, 0); sysreg++)
		machine_add_sysreg(sysreg, &ete);
	for (unsigned op2 = 0; op2 < 8; op2++)
		machine_add_sysreg(TRBLIMITR_EL1 + op2, &trbe);
}

static bool is_allowed(const struct trace_unit *unit, unsigned level)
{
	return unit->allowed_levels >> level & 1;
}

static bool traces_level(const struct trace_unit *unit, unsigned level)
{
	return is_allowed(unit, level) && resources_trace_level(&unit->component, level);
}

/* Sends what must precede a waypoint or an exception, and returns the instructions before it. */
static unsigned prepare(struct trace_unit *unit, struct etm_context context)
{
	struct etm_encoder *encoder = &unit->tracer.encoder;
	unsigned count = unit->pending;

	if (encoder->size_bytes >= FIFO_BYTES) {
		drain(unit);
		if (unit->bytes_since_sync >= unit->sync_period_bytes)
			synchronise(unit);
	}
	if (!unit->is_placed) {
		if (unit->is_continuous)
			etm_encode_position(encoder, unit->pending_address, context);
		else
			etm_encode_trace_on(encoder, unit->pending_address, context);
		if (!encoder->timestamp)
			tracer_mark_time(&unit->tracer, now_ns(unit));
	}
	unit->is_placed = unit->is_continuous = true;
	unit->pending = 0;
	return count;
}

static void trace_waypoint(struct trace_unit *unit, const struct stretch *stretch,
			   uint64_t next_address)
{
	struct tracer *tracer = &unit->tracer;
	struct stretch broadcast;

	if (unit->broadcasts && stretch->last.kind == INSN_DIRECT &&
	    (next_address != stretch->address + 4ULL * stretch->count ||
	     !(stretch->last.flags & INSN_CONDITIONAL))) {
		broadcast = *stretch;
		broadcast.last = (struct insn){ .kind = INSN_INDIRECT };
		stretch = &broadcast;
	}
	/* The packets that follow a return from an exception come first. */
	if (unit->owes_timestamp && !(stretch->last.flags & INSN_EXCEPTION_RETURN) &&
	    (stretch->last.kind == INSN_INDIRECT ||
	     ++unit->waypoints_since_timestamp >= TIMESTAMP_ROOM_WAYPOINTS)) {
		unit->owes_timestamp = false;
		unit->waypoints_since_timestamp = 0;
		tracer->wants_timestamp = true;
	}
	tracer_waypoint(tracer, stretch, next_address, tracer->wants_timestamp ? now_ns(unit) : 0);
}

static NOINLINE unsigned trace_stretch(struct trace_unit *unit, const struct stretch *stretch,
				       uint64_t next_address, struct etm_context context)
{
	unsigned level = context.exception_level, first = NOWHERE;

	unit->owes_timestamp |= resources_count(&unit->component, stretch->cycles);
	if (unit->traces_all)
		first = traces_level(unit, level) ? 0 : NOWHERE;
	else if (is_allowed(unit, level))
		first = resources_first_traced(&unit->component, stretch, level);
	/* Once an instruction is traced, so are all up to the next waypoint. */
	if (unit->pending) {
		first = 0;
	} else if (first) {
		break_trace(unit);
		if (first == NOWHERE)
			return 0;
	}
	if (!unit->pending)
		unit->pending_address = stretch->address + 4ULL * first;
	unit->pending += stretch->count - first;
	unit->tracer.cycles += stretch->cycles;
	if (stretch->last.kind == INSN_PLAIN || stretch->last.kind == INSN_UNDEFINED)
		return 0;
	unsigned count = prepare(unit, context);

	trace_waypoint(unit, stretch, next_address);
	return count;
}

unsigned trace_unit_execute(unsigned cpu, const struct stretch *stretch, uint64_t next_address,
			    struct etm_context context)
{
	return units[cpu].is_on ? trace_stretch(&units[cpu], stretch, next_address, context) : 0;
}

unsigned trace_unit_exception(unsigned cpu, enum etm_exception_type type, uint64_t return_address,
			      struct etm_context context)
{
	struct trace_unit *unit = &units[cpu];

	if (!unit->is_on || !(unit->pending || unit->is_continuous ||
			      (unit->traces_all && traces_level(unit, context.exception_level))))
		return 0;
	if (!unit->pending)
		unit->pending_address = return_address;
	unsigned count = prepare(unit, context);

	tracer_exception(&unit->tracer, type, return_address, 0);
	return count;
}

void trace_unit_enter(unsigned cpu, uint64_t address, struct etm_context context)
{
	struct trace_unit *unit = &units[cpu];

	if (!unit->is_on || !unit->is_continuous)
		return;
	if (traces_level(unit, context.exception_level)) {
		etm_encode_position(&unit->tracer.encoder, address, context);
		unit->is_placed = true;
	} else {
		if (is_allowed(unit, context.exception_level))
			etm_encode_context(&unit->tracer.encoder, context);
		break_trace(unit);
	}
	tracer_mark_time(&unit->tracer, now_ns(unit));
}

void trace_unit_jump(unsigned cpu)
{
	break_trace(&units[cpu]);
}
