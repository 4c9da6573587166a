#include "formats/sink_dump.h"

#include <inttypes.h>
#include <stdio.h>

#include "formats/memory_dumps.h"
#include "formats/registers.h"
#include "formats/sink_probe.h"

#define SINK_DUMP_PID 1
#define TMC_STS_FULL 1
/* Room for ", 0x10" for every trace id. */
#define ID_LIST_BYTES (TRACE_ID_COUNT * 6)

/* A sink's own registers, for a copy of its memory. */
struct ring {
	bool is_given, has_wrapped;
	/* Where it would have written next. */
	uint64_t write_offset;
};

static struct sl_error *read_ring(const struct ini_section *registers, struct ring *ret)
{
	uint64_t pointer = 0, base = 0, status = TMC_STS_FULL;
	struct sl_error *error;

	if ((error = ini_number(registers, "RWP", &pointer)) ||
	    (error = ini_number(registers, "DBA", &base)) ||
	    (error = ini_number(registers, "STS", &status)))
		return error;
	*ret = (struct ring){ ini_value(registers, "RWP"), status & TMC_STS_FULL, pointer - base };
	if (!ret->is_given && (ini_value(registers, "DBA") || ini_value(registers, "STS")))
		return error_create(
			SL_ERROR_USAGE,
			"%s: a sink's DBA and STS say nothing without its RWP; add that",
			registers->path);
	return NULL;
}

/* Makes the file of @capture start with the oldest byte, and end with the newest. */
static struct sl_error *unroll(struct capture *capture, struct ring ring,
			       struct recording *recording)
{
	struct sl_error *error;

	if (!ring.is_given)
		return NULL;
	if (ring.write_offset > capture->file.size_bytes)
		return error_create(SL_ERROR_INPUT,
				    "%s: has %zu bytes, but RWP less DBA is 0x%" PRIx64
				    "; give both as the sink had them, and all of its memory",
				    capture->path, capture->file.size_bytes, ring.write_offset);
	if (!ring.has_wrapped) {
		capture->file.size_bytes = ring.write_offset;
		return NULL;
	}
	error = capture_rotate(capture, ring.write_offset, recording);
	return error ? error :
		       recording_add_fact(recording, "ring",
					  "wrapped; the oldest byte was at %" PRIu64,
					  ring.write_offset);
}

static struct sl_error *read_source(struct vfs *vfs, const char *argument, struct arena *arena,
				    struct trace_source *source, struct ring *ring)
{
	bool is_list = strchr(argument, '=') && !vfs_has(vfs, argument);
	const char *name = is_list ? "the register list" : argument, *type;
	const struct ini_section *first, *registers;
	struct sl_error *error = is_list ? ini_read_list(name, argument, arena, &first) :
					   ini_read(vfs, argument, arena, &first);

	if (error)
		return error;
	registers = is_list ? first : ini_section(first, "regs");
	type = ini_value(ini_section(first, "device"), "type");
	if (!type)
		source->protocol = protocol_of_registers(registers);
	else if (!protocol_of_type(type, &source->protocol))
		return error_create(SL_ERROR_INPUT,
				    "%s: describes a %.40s; give the file of an ETM, ETE or PTM",
				    name, type);
	error = registers_read(registers, name, REGISTERS_OF_SINK_DUMP, source);
	source->profile = profile_of_registers(source);
	if (ini_value(registers, "CORE"))
		core_type_apply(ini_value(registers, "CORE"), source);
	return error ? error : read_ring(registers, ring);
}

static struct sl_error *add_source(struct trace_source source, struct recording *recording)
{
	source.name = protocol_name(source.protocol);
	source.fixed_pid = SINK_DUMP_PID;
	source.cpu = ID_UNKNOWN;
	return vec_push(&recording->sources, source) ? NULL : error_no_memory();
}

/* The given trace id; without one, every id found is a unit with the same registers. */
static struct sl_error *add_sink(struct trace_source source, const bool found[TRACE_ID_COUNT],
				 struct recording *recording)
{
	struct trace_sink *sink = capture_add_sink(recording);
	uint8_t given = source.trace_id;
	struct sl_error *error = NULL;

	if (!sink)
		return error_no_memory();
	for (uint8_t id = 0; id < TRACE_ID_COUNT && !error; id++) {
		if (given ? id != given : !found[id])
			continue;
		sink->source_of_id[id] = (uint16_t)recording->sources.count;
		source.trace_id = id;
		error = add_source(source, recording);
	}
	return error;
}

static struct sl_error *add_framed(const struct capture *capture, struct trace_source source,
				   const bool found[TRACE_ID_COUNT], struct recording *recording)
{
	char ids[ID_LIST_BYTES] = "";
	struct sl_error *error;
	size_t used = 0;

	for (unsigned id = 0; id < TRACE_ID_COUNT; id++) {
		if (found[id])
			used += (size_t)snprintf(ids + used, sizeof(ids) - used, "%s0x%02x",
						 used ? ", " : "", id);
	}
	if (source.trace_id && !found[source.trace_id] &&
	    capture->file.size_bytes <= (size_t)SINK_PROBE_MAX_MIB << 20)
		return error_create(
			SL_ERROR_INPUT,
			"%s: has no synchronised trace under the trace id 0x%02x, only under %s; correct the id or leave it out",
			capture->path, source.trace_id, ids);
	error = add_sink(source, found, recording);
	if (error)
		return error;
	if (capture->layout == LAYOUT_TPIU)
		return recording_add_fact(recording, "framing",
					  "frames with TPIU syncs, trace id %s", ids);
	return recording_add_fact(recording, "framing", "frames from byte %zu, trace id %s",
				  capture->first_frame_offset, ids);
}

static struct sl_error *add_trace(struct capture *capture, struct trace_source source,
				  const char *framing, struct recording *recording)
{
	struct fragment model = { .cpu = ID_UNKNOWN, .pid = SINK_DUMP_PID, .tid = SINK_DUMP_PID };
	bool found[TRACE_ID_COUNT];
	struct sl_error *error;

	if (!capture->file.size_bytes)
		return error_create(SL_ERROR_INPUT, "%s: is empty; read the sink again",
				    capture->path);
	error = sink_probe(capture, &source, framing, recording, found);
	if (error)
		return error;
	if (capture->layout != LAYOUT_RAW)
		error = add_framed(capture, source, found, recording);
	else if (!(error = add_source(source, recording)))
		error = recording_add_fact(recording, "framing", "raw");
	return error ? error : capture_add(capture, &model, recording);
}

struct sl_error *sink_dump_open(const char *path, const struct input_options *options,
				struct recording *recording)
{
	const char *slash = strrchr(path, '/');
	struct trace_source source = { 0 };
	struct capture capture = { 0 };
	struct ring ring = { 0 };
	struct sl_error *error;

	recording->kind = RECORDING_SINK_DUMP;
	recording->path = capture.path = names_intern(&recording->names, path, SIZE_MAX);
	recording->folder =
		slash ? names_intern(&recording->names, path, (size_t)(slash - path) + 1) : ".";
	if (!recording->path || !recording->folder)
		return error_no_memory();
	if ((error = read_source(recording->vfs, options->registers, &recording->arena, &source,
				 &ring)) ||
	    (error = memory_add_process(SINK_DUMP_PID, "sink-dump", recording)) ||
	    (error = vfs_map(recording->vfs, path, &capture.file)) ||
	    (error = recording_keep_file(recording, capture.file)) ||
	    (error = unroll(&capture, ring, recording)))
		return error;
	return add_trace(&capture, source, options->framing, recording);
}
