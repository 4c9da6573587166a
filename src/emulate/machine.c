#include "emulate/machine.h"

#include "emulate/plugin/sampling.h"

/* Modelled time in the kernel. No cycle count includes it. */
#define EXCEPTION_NS 500
#define RECORD_NS 100

static struct sink new_sink(const struct machine *machine, uint32_t index, int32_t cpu, int32_t tid)
{
	return (struct sink){
		.raw = machine->model.features.is_ete || machine->model.spe_period,
		.is_spe = machine->model.spe_period,
		.has_no_rounds = model_has_record_times(&machine->model),
		.overwrites = machine->model.overwrites,
		.capacity_bytes = machine->model.buffer_bytes,
		.place = { .buffer_index = index, .cpu = cpu, .tid = tid },
	};
}

void machine_init(struct machine *machine, const struct model *model, struct perf_writer *writer)
{
	*machine =
		(struct machine){ .model = *model, .writer = writer, .exited_ns = MODEL_START_NS };
	for (int cpu = 0; cpu < MODEL_CPUS; cpu++) {
		machine->cores[cpu].own_sink = new_sink(machine, cpu, cpu, ID_UNKNOWN);
		if (model->shares_sink)
			machine->cores[cpu].own_sink.peer =
				&machine->cores[(cpu + 1) % MODEL_CPUS].own_sink;
		tracer_init(&machine->cores[cpu].tracer, &model->features);
	}
}

void machine_drain(struct machine *machine)
{
	for (unsigned cpu = 0; cpu < MODEL_CPUS; cpu++)
		sink_drain(&machine->cores[cpu].own_sink, machine->writer);
}

void machine_deinit(struct machine *machine)
{
	for (unsigned cpu = 0; cpu < MODEL_CPUS; cpu++)
		sink_deinit(&machine->cores[cpu].own_sink);
	vec_for_each(sink, &machine->orphans)
		sink_deinit(sink);
	vec_deinit(&machine->orphans);
}

static struct record_origin origin_at(const struct task *task, uint64_t time_ns, bool is_trace)
{
	return (struct record_origin){ task->pid, task->tid, (int32_t)task->cpu, time_ns,
				       model_event_id(task->cpu, is_trace) };
}

static struct record_origin origin_now(struct task *task, bool is_trace)
{
	task->time_ns += RECORD_NS;
	return origin_at(task, task->time_ns, is_trace);
}

void machine_note_untraced(struct machine *machine, uint64_t threads)
{
	while (threads--) {
		struct record_origin nobody = { ID_UNKNOWN, ID_UNKNOWN, ID_UNKNOWN,
						machine->exited_ns += RECORD_NS,
						model_event_id(0, true) };

		perf_write_itrace_start(machine->writer, &nobody);
	}
}

struct record_origin machine_origin(struct task *task)
{
	return origin_now(task, false);
}

/* In CPU-wide trace an AUX record holds any process, so all of them count. */
static bool is_concerned(const struct machine *machine, const struct task *task, int32_t pid)
{
	return task->pid == pid || machine->model.scope == SL_RECORD_CPU_WIDE;
}

/* Brings the clocks of the process's tasks to one new time, and returns it. */
static uint64_t gather(struct machine *machine, int32_t pid)
{
	uint64_t time_ns = machine->exited_ns;

	for (const struct task *task = machine->tasks; task; task = task->next) {
		if (is_concerned(machine, task, pid))
			time_ns = MAX(time_ns, task->time_ns);
	}
	time_ns += RECORD_NS;
	for (struct task *task = machine->tasks; task; task = task->next) {
		if (is_concerned(machine, task, pid))
			task->time_ns = time_ns;
	}
	return time_ns;
}

struct record_origin machine_code_origin(struct machine *machine, const struct task *task)
{
	return origin_at(task, gather(machine, task->pid), false);
}

static struct etm_context context_of(const struct task *task, uint8_t exception_level)
{
	return (struct etm_context){ (uint32_t)task->tid, exception_level };
}

void machine_exception(struct machine *machine, struct task *task, enum etm_exception_type type)
{
	struct core *core = &machine->cores[task->cpu];

	if (core->task == task && core->tracing) {
		tracer_exception(&core->tracer, type, task->address, core->time_ns);
		core->mid_range = false;
		etm_encode_context(&core->tracer.encoder, context_of(task, 1));
		core->tracing = false;
	}
	task->time_ns += EXCEPTION_NS;
}

static void move_to_sink(struct machine *machine, struct core *core)
{
	size_t size_bytes = etm_encoder_take(&core->tracer.encoder);

	if (!sink_add(core->sink, core->tracer.encoder.bytes, size_bytes))
		machine->out_of_memory = true;
}

static void stop_trace(struct machine *machine, struct core *core)
{
	machine_exception(machine, core->task, ETM_EXCEPTION_IRQ);
	tracer_flush(&core->tracer, core->time_ns);
	move_to_sink(machine, core);
	core->sink = NULL;
	core->task = NULL;
}

/* A shared sink is emptied by the last CPU to stop, so the others stop first. */
static void end_record(struct machine *machine, struct core *core)
{
	struct sink *sink = core->sink;
	struct task *task = core->task;

	if (!sink)
		return;
	for (struct core *other = machine->cores; other < machine->cores + MODEL_CPUS; other++) {
		if (machine->model.shares_sink && other != core && other->task)
			stop_trace(machine, other);
	}
	stop_trace(machine, core);
	if (machine->model.shares_sink)
		gather(machine, task->pid);
	struct record_origin origin = origin_now(task, true);

	core->free_ns = task->time_ns;
	if (!sink_end_record(sink, machine->writer, &origin, &machine->totals))
		machine->out_of_memory = true;
}

static void begin_record(struct machine *machine, struct core *core, struct task *task)
{
	task->time_ns = MAX(task->time_ns, core->free_ns);
	struct record_origin origin = origin_now(task, true);

	perf_write_itrace_start(machine->writer, &origin);
	core->task = task;
	core->sink = machine->model.scope == SL_RECORD_PER_THREAD ? &task->sink : &core->own_sink;
	core->sink->trace_id = model_trace_id(task->cpu);
	core->tracer.cycles = 0;
	if (!machine->model.spe_period)
		etm_encode_sync(&core->tracer.encoder);
}

void machine_deschedule(struct machine *machine, struct task *task)
{
	if (machine->cores[task->cpu].task == task)
		end_record(machine, &machine->cores[task->cpu]);
}

void machine_wake(struct machine *machine, struct task *task, uint64_t time_ns)
{
	if (time_ns <= task->time_ns)
		return;
	/* Otherwise a task that comes to this CPU meanwhile would wait as well. */
	if (machine->cores[task->cpu].task_count > 1)
		machine_deschedule(machine, task);
	task->time_ns = MAX(task->time_ns, time_ns);
}

void machine_end_records(struct machine *machine, int32_t pid)
{
	for (struct core *core = machine->cores; core < machine->cores + MODEL_CPUS; core++) {
		if (core->task && is_concerned(machine, core->task, pid))
			end_record(machine, core);
	}
}

uint64_t machine_take_snapshot(struct machine *machine)
{
	uint64_t time_ns = machine->exited_ns;

	for (struct core *core = machine->cores; core < machine->cores + MODEL_CPUS; core++)
		end_record(machine, core);
	for (struct core *core = machine->cores; core < machine->cores + MODEL_CPUS; core++)
		sink_save(&core->own_sink, machine->writer, &machine->totals);
	vec_for_each(sink, &machine->orphans) {
		sink_save(sink, machine->writer, &machine->totals);
		sink_deinit(sink);
	}
	machine->orphans.count = 0;
	for (struct task *task = machine->tasks; task; task = task->next) {
		sink_save(&task->sink, machine->writer, &machine->totals);
		time_ns = MAX(time_ns, task->time_ns);
	}
	/* All wait for it, so that snapshots do not overlap in time. */
	for (struct task *task = machine->tasks; task; task = task->next)
		task->time_ns = time_ns;
	return time_ns;
}

static void place_task(struct machine *machine, struct task *task, unsigned cpu)
{
	task->cpu = cpu;
	task->slice_left_ns =
		machine->model.time_slice_ns ? machine->model.time_slice_ns : UINT64_MAX;
	machine->cores[cpu].task_count++;
}

void machine_add_task(struct machine *machine, struct task *task, int32_t pid, int32_t tid,
		      const struct task *creator)
{
	/* For SPE, threads take CPUs in turn, so that who shares a line does not depend on timing.
	 */
	unsigned idlest = machine->model.spe_period ? machine->thread_buffers % MODEL_CPUS : 0;

	for (unsigned cpu = 0; cpu < MODEL_CPUS; cpu++) {
		if (machine->cores[cpu].task_count < machine->cores[idlest].task_count)
			idlest = cpu;
	}
	*task = (struct task){
		.pid = pid,
		.tid = tid,
		.time_ns = creator ? creator->time_ns : machine->exited_ns,
		.next = machine->tasks,
		.started = !machine->waits_for_start,
		.sink = new_sink(machine, machine->thread_buffers++, ID_UNKNOWN, tid),
	};
	machine->tasks = task;
	place_task(machine, task, idlest);
}

void machine_remove_task(struct machine *machine, struct task *task)
{
	struct task **link = &machine->tasks;

	machine_deschedule(machine, task);
	while (*link != task)
		link = &(*link)->next;
	*link = task->next;
	/* There is time for the record of its exit. */
	machine->exited_ns = MAX(machine->exited_ns, task->time_ns + RECORD_NS);
	machine->cores[task->cpu].task_count--;
	sink_drain(&task->sink, machine->writer);
	vec_deinit(&task->sink.open);
	if (task->sink.closed.count && vec_push(&machine->orphans, task->sink))
		task->sink = (struct sink){ 0 };
	machine->out_of_memory |= task->sink.closed.count != 0;
	sink_deinit(&task->sink);
}

/* Puts the task on its CPU, with an AUX record open. */
static struct core *schedule(struct machine *machine, struct task *task)
{
	if (!task->slice_left_ns) {
		machine_deschedule(machine, task);
		machine->cores[task->cpu].task_count--;
		place_task(machine, task, (task->cpu + 1) % MODEL_CPUS);
	}
	struct core *core = &machine->cores[task->cpu];

	if (core->task && core->task != task && machine->model.scope == SL_RECORD_CPU_WIDE) {
		machine_exception(machine, core->task, ETM_EXCEPTION_IRQ);
		/* The task that leaves may go on elsewhere before this one starts. */
		tracer_mark_time(&core->tracer, core->time_ns);
		task->time_ns = MAX(task->time_ns, core->task->time_ns);
		core->task = task;
	}
	if (core->task && (core->task != task || sink_at_watermark(core->sink)))
		end_record(machine, core);
	if (!core->task)
		begin_record(machine, core, task);
	return core;
}

/* Sends whatever must precede the instruction at @address. */
static NOINLINE struct core *prepare(struct machine *machine, struct task *task, uint64_t address)
{
	struct core *core = schedule(machine, task);
	struct etm_encoder *encoder = &core->tracer.encoder;

	if (!core->mid_range && etm_sync_due(encoder)) {
		move_to_sink(machine, core);
		if (sink_at_watermark(core->sink)) {
			core = schedule(machine, task);
		} else {
			etm_encode_sync(encoder);
			if (core->tracing)
				etm_encode_position(encoder, address, context_of(task, 0));
		}
	} else if (core->tracing && core->time_ns == task->time_ns) {
		return core;
	} else if (core->tracing && !core->mid_range) {
		/* It has waited for a change of code: mark both ends of the pause. */
		tracer_mark_time(&core->tracer, core->time_ns);
	}
	if (!core->tracing)
		etm_encode_trace_on(encoder, address, context_of(task, 0));
	core->tracing = true;
	core->tracer.wants_timestamp = encoder->features.timestamps;
	return core;
}

void machine_fault(struct machine *machine, struct task *task, enum etm_exception_type type,
		   uint64_t address)
{
	struct core *core = &machine->cores[task->cpu];

	if (!machine->filtered && !machine->model.spe_period &&
	    (core->task != task || !core->tracing)) {
		core = prepare(machine, task, address);
		core->time_ns = task->time_ns;
		task->address = address;
	}
	machine_exception(machine, task, type);
}

static ALWAYS_INLINE void pass_time(struct task *task, uint32_t cycles)
{
	task->time_ns += cycles;
	task->slice_left_ns -= MIN(task->slice_left_ns, cycles);
}

static ALWAYS_INLINE void trace(struct machine *machine, struct task *task,
				const struct stretch *stretch, uint64_t next_address)
{
	struct core *core = &machine->cores[task->cpu];

	if (unlikely(core->task != task || !core->tracing || core->time_ns != task->time_ns ||
		     !task->slice_left_ns || etm_sync_due(&core->tracer.encoder)))
		core = prepare(machine, task, stretch->address);
	pass_time(task, stretch->cycles);
	core->time_ns = task->time_ns;
	core->tracer.cycles += stretch->cycles;
	task->address = next_address;
	core->mid_range = stretch->last.kind == INSN_PLAIN || stretch->last.kind == INSN_UNDEFINED;
	if (!core->mid_range)
		tracer_waypoint(&core->tracer, stretch, next_address, core->time_ns);
}

static NOINLINE void trace_filtered(struct machine *machine, struct task *task,
				    const struct stretch *stretch, uint64_t next_address)
{
	struct core *core = &machine->cores[task->cpu];
	bool on_cpu = core->task == task;
	unsigned first = stretch_first_traced(stretch, on_cpu && core->mid_range, &task->started);

	if (first && on_cpu)
		core->tracing = false;
	if (first >= stretch->count) {
		pass_time(task, stretch->cycles);
		return;
	}
	struct stretch part = stretch_rest(stretch, first);

	pass_time(task, stretch->cycles - part.cycles);
	trace(machine, task, &part, next_address);
}

void machine_execute(struct machine *machine, struct task *task, const struct stretch *stretch,
		     uint64_t next_address)
{
	if (unlikely(machine->filtered))
		trace_filtered(machine, task, stretch, next_address);
	else if (unlikely(machine->model.spe_period))
		pass_time(task, stretch->cycles);
	else
		trace(machine, task, stretch, next_address);
}

void machine_access(struct machine *machine, struct task *task, const struct data_access *access)
{
	uint8_t record[SPE_RECORD_MAX_BYTES];

	if (machine->accesses_to_skip) {
		machine->accesses_to_skip--;
		return;
	}
	machine->accesses_to_skip = sampling_skip(machine->samples, machine->model.spe_period);
	struct core *core = schedule(machine, task);
	/* perf 6.1 fails on a context in a thread's own buffer, which needs none. */
	int32_t tid = machine->model.scope == SL_RECORD_PER_THREAD ? ID_UNKNOWN : task->tid;
	size_t size_bytes = spe_encode(access, tid, task->time_ns - MODEL_COUNTER_ZERO_NS, record);

	if (!sink_add(core->sink, record, size_bytes))
		machine->out_of_memory = true;
	machine->samples++;
}
