#include "emulate/system/units.h"

/* A time after all that any CPU has done, and after all timestamps, which are rounded up. */
static uint64_t next_record_time(struct units *units)
{
	for (const struct unit *unit = units->cpus; unit < units->cpus + LINK_CPUS; unit++)
		units->record_ns = MAX(units->record_ns, unit->clock_ns);
	return units->record_ns += model_tick_ns(&units->model.features) + 1;
}

static struct record_origin trace_origin(struct units *units, const struct unit *unit)
{
	const struct task *task = &unit->task;

	return (struct record_origin){ task->pid, task->tid, (int32_t)task->cpu,
				       next_record_time(units), model_event_id(task->cpu, true) };
}

void units_init(struct units *units, const struct model *model, struct perf_writer *writer)
{
	*units = (struct units){ .model = *model, .writer = writer, .record_ns = MODEL_START_NS };
	units->traces[0] = model->traces_user && !model->spe_period;
	units->traces[1] = model->traces_kernel && !model->spe_period;
	for (int cpu = 0; cpu < (int)model->cpu_count; cpu++) {
		struct unit *unit = &units->cpus[cpu];

		unit->task.cpu = cpu;
		unit->clock_ns = MODEL_START_NS;
		unit->sink = (struct sink){
			.raw = model->features.is_ete || model->spe_period,
			.is_spe = model->spe_period,
			.overwrites = model->overwrites,
			.trace_id = model_trace_id(cpu),
			.peer = model->shares_sink ?
					&units->cpus[(cpu + 1) % model->cpu_count].sink :
					NULL,
			.capacity_bytes = model->buffer_bytes,
			.place = { .buffer_index = cpu, .cpu = cpu, .tid = ID_UNKNOWN },
		};
		tracer_init(&unit->tracer, &model->features);
		if (model->spe_period)
			continue;
		/* Without this a reader must allow for one sink that holds all CPUs' trace. */
		struct record_origin origin = trace_origin(units, unit);

		perf_write_trace_id(writer, &origin, model_trace_id(cpu),
				    model->shares_sink ? 1 : cpu + 1);
	}
	units_cut(units);
}

void units_use_filters(struct units *units, const struct filters *filters)
{
	bool waits_for_start = filters_wait_for_start(filters);

	units->is_filtered = true;
	for (unsigned cpu = 0; cpu < LINK_CPUS; cpu++)
		units->cpus[cpu].task.started = !waits_for_start;
}

void units_deinit(struct units *units)
{
	for (unsigned cpu = 0; cpu < LINK_CPUS; cpu++)
		sink_deinit(&units->cpus[cpu].sink);
}

struct record_origin units_origin(const struct units *units, int32_t pid, int32_t tid)
{
	return (struct record_origin){ pid, tid, 0, units->cut_ns, model_event_id(0, false) };
}

static void move_to_sink(struct units *units, struct unit *unit)
{
	size_t size_bytes = etm_encoder_take(&unit->tracer.encoder);

	if (!sink_add(&unit->sink, unit->tracer.encoder.bytes, size_bytes))
		units->out_of_memory = true;
}

static void end_record(struct units *units, struct unit *unit)
{
	struct record_origin origin = trace_origin(units, unit);

	if (!sink_end_record(&unit->sink, units->writer, &origin, &units->totals))
		units->out_of_memory = true;
}

void units_cut(struct units *units)
{
	struct unit *last = NULL;

	for (struct unit *unit = units->cpus; unit < units->cpus + LINK_CPUS; unit++) {
		if (!unit->has_record)
			continue;
		tracer_flush(&unit->tracer, unit->time_ns);
		move_to_sink(units, unit);
		if (!units->model.shares_sink)
			end_record(units, unit);
		unit->has_record = unit->is_placed = false;
		last = unit;
	}
	/* A shared sink is emptied by the last CPU to stop, into that CPU's buffer. */
	if (last && units->model.shares_sink)
		end_record(units, last);
	units->cut_ns = next_record_time(units);
	for (size_t i = 0; i < ARRAY_SIZE(units->departures); i++)
		units->departures[i].cpus = 0;
}

uint64_t units_take_snapshot(struct units *units)
{
	units_cut(units);
	for (unsigned cpu = 0; cpu < LINK_CPUS; cpu++)
		sink_save(&units->cpus[cpu].sink, units->writer, &units->totals);
	return units->cut_ns;
}

static struct etm_context context_of(const struct unit *unit)
{
	return (struct etm_context){ (uint32_t)unit->task.tid, unit->exception_level };
}

static bool is_traced(const struct units *units, const struct unit *unit)
{
	return units->traces[unit->exception_level] && !unit->is_left_out;
}

static void begin_record(struct units *units, struct unit *unit)
{
	struct record_origin origin = trace_origin(units, unit);

	perf_write_itrace_start(units->writer, &origin);
	unit->has_record = true;
	unit->clock_ns = origin.time_ns;
}

/* Sends whatever must precede the CPU's next waypoint or exception. */
static NOINLINE void prepare(struct units *units, struct unit *unit)
{
	struct etm_encoder *encoder = &unit->tracer.encoder;

	if (unit->has_record && etm_sync_due(encoder)) {
		move_to_sink(units, unit);
		unit->is_placed = false;
		if (sink_at_watermark(&unit->sink))
			units_cut(units);
		else
			etm_encode_sync(encoder);
	} else if (unit->is_placed) {
		/* Time has passed with nothing traced: mark both ends of the pause. */
		tracer_mark_time(&unit->tracer, unit->time_ns);
	}
	if (!unit->has_record) {
		begin_record(units, unit);
		etm_encode_sync(encoder);
	}
	if (unit->has_jumped)
		etm_encode_trace_on(encoder, unit->reported, context_of(unit));
	else if (!unit->is_placed)
		etm_encode_position(encoder, unit->reported, context_of(unit));
	unit->is_placed = true;
	unit->has_jumped = false;
	unit->time_ns = unit->clock_ns;
	tracer_mark_time(&unit->tracer, unit->time_ns);
}

static ALWAYS_INLINE void make_ready(struct units *units, struct unit *unit)
{
	if (unlikely(!unit->is_placed || unit->time_ns != unit->clock_ns ||
		     etm_sync_due(&unit->tracer.encoder)))
		prepare(units, unit);
}

void unit_jump(struct unit *unit, uint64_t address)
{
	unit->reported = unit->reached = address;
	unit->exception_level = address >> 63;
	unit->is_placed = false;
	unit->has_jumped = true;
}

/* After an exception or a return from one, which has been traced if its own level is. */
static void change_level(struct units *units, struct unit *unit, uint64_t address)
{
	bool was_traced = is_traced(units, unit);

	unit_jump(unit, address);
	if (!was_traced)
		return;
	if (is_traced(units, unit)) {
		etm_encode_position(&unit->tracer.encoder, address, context_of(unit));
		unit->is_placed = true;
		unit->has_jumped = false;
	} else {
		etm_encode_context(&unit->tracer.encoder, context_of(unit));
	}
	tracer_mark_time(&unit->tracer, unit->time_ns);
}

static ALWAYS_INLINE void execute(struct units *units, struct unit *unit,
				  const struct stretch *stretch, uint64_t next_address)
{
	if (likely(is_traced(units, unit))) {
		make_ready(units, unit);
		unit->time_ns += stretch->cycles;
		unit->tracer.cycles += stretch->cycles;
		if (stretch->last.kind != INSN_PLAIN && stretch->last.kind != INSN_UNDEFINED) {
			tracer_waypoint(&unit->tracer, stretch, next_address, unit->time_ns);
			unit->reported = next_address;
		}
	}
	unit->clock_ns += stretch->cycles;
	unit->reached = next_address;
	if (unlikely(stretch->last.flags & INSN_EXCEPTION_RETURN))
		change_level(units, unit, next_address);
}

static NOINLINE void execute_filtered(struct units *units, struct unit *unit,
				      const struct stretch *stretch, uint64_t next_address)
{
	bool is_mid_range = is_traced(units, unit) && unit->reported != unit->reached;
	unsigned first = stretch_first_traced(stretch, is_mid_range, &unit->task.started);
	struct stretch part = first < stretch->count ? stretch_rest(stretch, first) : *stretch;

	if (first || unit->is_left_out)
		unit_jump(unit, part.address);
	unit->is_left_out = first >= stretch->count;
	unit->clock_ns += stretch->cycles - part.cycles;
	execute(units, unit, &part, next_address);
}

void unit_execute(struct units *units, struct unit *unit, const struct stretch *stretch,
		  uint64_t next_address)
{
	if (unlikely(units->is_filtered))
		execute_filtered(units, unit, stretch, next_address);
	else
		execute(units, unit, stretch, next_address);
}

void unit_access(struct units *units, struct unit *unit, const struct data_access *access)
{
	uint8_t record[SPE_RECORD_MAX_BYTES];

	if (sink_at_watermark(&unit->sink))
		units_cut(units);
	if (!unit->has_record)
		begin_record(units, unit);
	size_t size_bytes =
		spe_encode(access, unit->task.tid, unit->clock_ns - MODEL_COUNTER_ZERO_NS, record);

	if (!sink_add(&unit->sink, record, size_bytes))
		units->out_of_memory = true;
	units->samples++;
}

static void trace_exception(struct units *units, struct unit *unit, enum etm_exception_type type)
{
	if (!is_traced(units, unit))
		return;
	make_ready(units, unit);
	tracer_exception(&unit->tracer, type, unit->reached, unit->time_ns);
}

void unit_exception(struct units *units, struct unit *unit, enum etm_exception_type type,
		    uint64_t vector)
{
	trace_exception(units, unit, type);
	change_level(units, unit, vector);
}

void unit_wake(struct unit *unit, uint64_t guest_ns)
{
	unit->clock_ns = MAX(unit->clock_ns, MODEL_START_NS + guest_ns);
}

static struct departure *departure_of(struct units *units, int32_t tid)
{
	return &units->departures[(uint32_t)tid % ARRAY_SIZE(units->departures)];
}

static void take_arrival(struct units *units, struct unit *unit, const struct departure *departure)
{
	if (departure->cpus & ~(1U << unit->task.cpu) && !units->model.features.timestamps &&
	    !units->model.spe_period)
		units_cut(units);
	unit->clock_ns = MAX(unit->clock_ns, departure->time_ns);
}

/* The new context is sent with the position. */
void unit_switch(struct units *units, struct unit *unit, int32_t pid, int32_t tid)
{
	struct departure *left = departure_of(units, unit->task.tid);

	/* The clocks differ a little, but no task may be on two CPUs at once. Each has a tid 0. */
	if (unit->task.tid) {
		left->time_ns =
			MAX(left->time_ns, unit->clock_ns + model_tick_ns(&units->model.features));
		left->cpus |= 1U << unit->task.cpu;
	}
	if (tid && tid != unit->task.tid)
		take_arrival(units, unit, departure_of(units, tid));
	if (unit->task.tid != tid)
		unit->is_placed = false;
	unit->task.pid = pid;
	unit->task.tid = tid;
}

void units_finish(struct units *units)
{
	for (struct unit *unit = units->cpus; unit < units->cpus + LINK_CPUS; unit++) {
		if (unit->reported != unit->reached)
			trace_exception(units, unit, ETM_EXCEPTION_HALT);
	}
	units_cut(units);
	for (unsigned cpu = 0; cpu < LINK_CPUS; cpu++)
		sink_drain(&units->cpus[cpu].sink, units->writer);
}
