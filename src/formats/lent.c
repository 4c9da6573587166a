#include "formats/lent.h"

#include "formats/memory_dumps.h"
#include "formats/registers.h"
#include "recording/frames.h"

#define MAX_UNITS (TRACE_ID_RESERVED - 1)

static struct sl_error *add_unit(const char *list, struct recording *recording)
{
	int32_t index = (int32_t)recording->sources.count;
	struct trace_source source = { .name = arena_format(&recording->arena, "unit %d", index),
				       .cpu = index,
				       .fixed_pid = index + 1 };
	const struct ini_section *registers;
	struct sl_error *error;

	if (!source.name)
		return error_no_memory();
	error = ini_read_list(source.name, list ? list : "", &recording->arena, &registers);
	if (error)
		return error;
	source.protocol = protocol_of_registers(registers);
	error = registers_read(registers, source.name, REGISTERS_OF_SINK_DUMP, &source);
	if (error)
		return error;
	source.profile = profile_of_registers(&source);
	if (!vec_push(&recording->sources, source))
		return error_no_memory();
	return memory_add_process(source.fixed_pid, source.name, recording);
}

struct sl_error *lent_open(const char *const *units, size_t count, struct recording *recording)
{
	struct sl_error *error = NULL;

	recording->kind = RECORDING_SINK_DUMP;
	recording->path = "the trace in memory";
	if (!units || !count || count > MAX_UNITS)
		return error_create(SL_ERROR_USAGE, "give the registers of 1 to %d trace units",
				    MAX_UNITS);
	for (size_t i = 0; i < count && !error; i++)
		error = add_unit(units[i], recording);
	return error;
}

struct sl_error *lent_add_dump(const struct map_event *map, struct recording *recording)
{
	vec_for_each(source, &recording->sources) {
		int32_t pid = source->fixed_pid;

		if (!vec_push(&recording->events,
			      (struct event){ EVENT_MAP, pid, pid, ID_UNKNOWN, .map = *map }))
			return error_no_memory();
	}
	return NULL;
}

static struct sl_error *add_sink(struct recording *recording)
{
	struct trace_sink *sink = capture_add_sink(recording);

	if (!sink)
		return error_no_memory();
	vec_for_each(source, &recording->sources) {
		uint8_t id = source->trace_id;

		if (id == TRACE_ID_PADDING || id >= TRACE_ID_RESERVED ||
		    sink->source_of_id[id] != SOURCE_UNKNOWN)
			return error_create(
				SL_ERROR_INPUT,
				"%s: in frames it needs a trace id of its own from 0x01 to 0x6f; give its %s",
				source->name,
				source->protocol < PROTOCOL_ETMV4 ? "ETMTRACEIDR" : "TRCTRACEIDR");
		sink->source_of_id[id] = (uint16_t)source->cpu;
	}
	return NULL;
}

struct sl_error *lent_add_trace(struct mapped_file trace, enum capture_layout layout,
				struct recording *recording)
{
	struct capture capture = { .path = recording->path, .file = trace, .layout = layout };
	struct fragment model = { .cpu = ID_UNKNOWN, .pid = ID_UNKNOWN, .tid = ID_UNKNOWN };
	struct sl_error *error = NULL;

	if (layout != LAYOUT_RAW) {
		error = add_sink(recording);
	} else if (recording->sources.count == 1) {
		model.cpu = recording->sources.items[0].cpu;
		model.pid = model.tid = recording->sources.items[0].fixed_pid;
	} else {
		error = error_create(SL_ERROR_USAGE, "raw trace is of one unit, not of %zu",
				     recording->sources.count);
	}
	if (!error && trace.size_bytes)
		error = capture_add(&capture, &model, recording);
	if (!recording->fragments.count)
		recording->no_trace_message =
			trace.size_bytes ?
				"the trace in memory has no whole frame; check its framing" :
				"the trace in memory is empty";
	return error;
}
