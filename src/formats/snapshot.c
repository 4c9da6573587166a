/*
 * snapshot.ini lists one file for each device, and names a metadata file. That
 * lists the buffers, which source fed which buffer, and which core each source traced.
 */
#include "formats/snapshot.h"

#include <strings.h>

#include "formats/capture.h"
#include "formats/memory_dumps.h"
#include "formats/registers.h"
#include "formats/tpiu.h"

/* Of devices, of buffers, and of the lines that link them. Each is looked up by name. */
#define LIST_MAX 1024
#define LIST_MAX_BYTES 16384
/* Each is looked for in the list of buffers. */
#define METADATA_SECTIONS_MAX 4096

struct device {
	const struct ini_section *sections;
	const char *name, *type;
	/* The buffers that it feeds, as a list; NULL if none is given. */
	const char *buffers;
	/* Its place among the cores, or ID_UNKNOWN if it is not one. */
	int32_t cpu;
	/* Its index in the recording's sources, once a buffer has needed it. */
	uint16_t source;
};

struct snapshot {
	struct recording *recording;
	/* For what is needed only while reading. */
	struct arena arena;
	VEC(struct device) devices;
	int32_t core_count;
	const char *metadata_path;
	const struct ini_section *source_buffers, *core_sources;
	VEC(const struct ini_section *) buffers;
};

static struct sl_error *read_file(struct snapshot *snapshot, const char *name,
				  const char **path_ret, const struct ini_section **ret)
{
	*ret = NULL;
	*path_ret = ini_file_path(snapshot->recording->vfs, snapshot->recording->folder, name,
				  &snapshot->arena);
	return *path_ret ? ini_read(snapshot->recording->vfs, *path_ret, &snapshot->arena, ret) :
			   error_no_memory();
}

static struct sl_error *need_section(const struct ini_section *first, const char *path,
				     const char *name, const struct ini_section **ret)
{
	*ret = ini_section(first, name);
	return *ret ? NULL : error_create(SL_ERROR_INPUT, "%s: needs a section [%s]", path, name);
}

static struct sl_error *check_limits(const struct ini_section *section)
{
	size_t count = 0;

	ini_for_each(entry, section) {
		if (++count > LIST_MAX || strlen(entry->value) > LIST_MAX_BYTES)
			return error_create(SL_ERROR_INPUT,
					    "%s: [%s] is past the limit of %d lines of %d bytes",
					    section->path, section->name, LIST_MAX, LIST_MAX_BYTES);
	}
	return NULL;
}

static struct device *find_device(const struct snapshot *snapshot, const char *name)
{
	vec_for_each(device, &snapshot->devices) {
		if (strcasecmp(device->name, name) == 0)
			return device;
	}
	return NULL;
}

/* Pid 0 would be the idle task. The pid after the last core's is for sources with no core. */
static int32_t pid_of_core(int32_t cpu)
{
	return cpu + 1;
}

static struct sl_error *add_core(struct snapshot *snapshot, struct device *core)
{
	int32_t pid = pid_of_core(snapshot->core_count);
	struct sl_error *error = memory_add_process(pid, core->name, snapshot->recording);

	core->cpu = snapshot->core_count++;
	return error ? error : memory_add_dumps(core->sections, pid, snapshot->recording);
}

static struct sl_error *add_device(struct snapshot *snapshot, const char *file)
{
	struct device device = { .cpu = ID_UNKNOWN, .source = SOURCE_UNKNOWN };
	const struct ini_section *about;
	const char *path, *class;
	struct sl_error *error = read_file(snapshot, file, &path, &device.sections);

	if (error || (error = need_section(device.sections, path, "device", &about)) ||
	    (error = ini_require(about, "name", &device.name)))
		return error;
	if (find_device(snapshot, device.name))
		return error_create(SL_ERROR_INPUT, "%s: another device is called %s; rename one",
				    path, device.name);
	device.buffers = ini_value(snapshot->source_buffers, device.name);
	device.type = ini_value(about, "type");
	if (!device.type)
		device.type = "";
	class = ini_value(about, "class");
	if (class && strcasecmp(class, "core") == 0)
		error = add_core(snapshot, &device);
	if (!error && !vec_push(&snapshot->devices, device))
		error = error_no_memory();
	return error;
}

/* Sets @ret to NULL for a unit that is not said to trace any core. */
static struct sl_error *find_core(const struct snapshot *snapshot, const struct device *unit,
				  const struct device **ret)
{
	const char *absent = NULL;

	ini_for_each(link, snapshot->core_sources) {
		if (strcasecmp(link->value, unit->name) != 0)
			continue;
		*ret = find_device(snapshot, link->key);
		if (*ret && (*ret)->cpu != ID_UNKNOWN)
			return NULL;
		absent = link->key;
	}
	*ret = NULL;
	if (!absent || !snapshot->core_count)
		return NULL;
	return error_create(
		SL_ERROR_INPUT,
		"%s: %.40s traces \"%.40s\", but no core in the device list has that name; correct [core_trace_sources]",
		snapshot->metadata_path, unit->name, absent);
}

static struct sl_error *add_source(struct snapshot *snapshot, struct device *unit,
				   enum trace_protocol protocol)
{
	struct recording *recording = snapshot->recording;
	const struct device *core;
	struct sl_error *error = find_core(snapshot, unit, &core);
	struct trace_source source = {
		.name = names_intern(&recording->names, unit->name, SIZE_MAX),
		.protocol = protocol,
		.cpu = core ? core->cpu : ID_UNKNOWN,
		.fixed_pid = pid_of_core(core ? core->cpu : snapshot->core_count),
	};

	if (!error)
		error = registers_read(ini_section(unit->sections, "regs"), unit->sections->path,
				       REGISTERS_OF_SNAPSHOT, &source);
	if (error)
		return error;
	if (core)
		core_type_apply(core->type, &source);
	unit->source = (uint16_t)recording->sources.count;
	return source.name && vec_push(&recording->sources, source) ? NULL : error_no_memory();
}

/* The trace id of an STM or ITM, whose control registers hold it in the same bits. */
static struct sl_error *software_trace_id(const struct device *unit, uint8_t *ret)
{
	const struct ini_section *registers = ini_section(unit->sections, "regs");
	uint64_t control = 0;
	struct sl_error *error = ini_number(
		registers, ini_value(registers, "STMTCSR") ? "STMTCSR" : "ITMTCR", &control);

	*ret = (uint8_t)bit_field(control, 22, 16);
	return error;
}

/* What @unit is to a buffer: a source, or SOURCE_IGNORED; and its trace id, or 0. */
static struct sl_error *identify(struct snapshot *snapshot, struct device *unit,
				 uint16_t *source_ret, uint8_t *id_ret)
{
	enum trace_protocol protocol;
	struct sl_error *error = NULL;

	*source_ret = SOURCE_IGNORED;
	*id_ret = 0;
	if (!protocol_of_type(unit->type, &protocol))
		return software_trace_id(unit, id_ret);
	if (unit->source == SOURCE_UNKNOWN)
		error = add_source(snapshot, unit, protocol);
	if (error)
		return error;
	*source_ret = unit->source;
	*id_ret = snapshot->recording->sources.items[unit->source].trace_id;
	return NULL;
}

static bool feeds(const struct snapshot *snapshot, const struct device *unit, const char *buffer)
{
	/* With one buffer, the links may be left out. */
	if (!snapshot->source_buffers)
		return unit->cpu == ID_UNKNOWN && snapshot->buffers.count == 1;
	return unit->buffers && ini_list_has(unit->buffers, buffer);
}

/* Makes @model's origin a sink that knows the sources of its buffer. */
static struct sl_error *connect_sink(struct snapshot *snapshot, struct fragment *model)
{
	struct trace_sink *sink = capture_add_sink(snapshot->recording);

	if (!sink)
		return error_no_memory();
	model->origin = (uint32_t)snapshot->recording->sinks.count - 1;
	vec_for_each(unit, &snapshot->devices) {
		struct sl_error *error;
		uint16_t source;
		uint8_t id;

		if (!feeds(snapshot, unit, model->buffer_name))
			continue;
		error = identify(snapshot, unit, &source, &id);
		if (error)
			return error;
		/* Id 0 is no trace: the unit was never set up. */
		if (!id)
			continue;
		if (sink->source_of_id[id] != SOURCE_UNKNOWN)
			return error_create(
				SL_ERROR_INPUT,
				"%s: another source of buffer %s has trace id 0x%02x; correct one of them",
				unit->sections->path, model->buffer_name, id);
		sink->source_of_id[id] = source;
	}
	return NULL;
}

/* Makes @model's origin the one source of its raw buffer, which may be SOURCE_IGNORED. */
static struct sl_error *connect_source(struct snapshot *snapshot, struct fragment *model)
{
	struct device *found = NULL;
	struct sl_error *error;
	size_t count = 0;
	uint16_t source;
	uint8_t id;

	vec_for_each(unit, &snapshot->devices) {
		if (feeds(snapshot, unit, model->buffer_name)) {
			found = unit;
			count++;
		}
	}
	if (count != 1)
		return error_create(
			SL_ERROR_INPUT,
			"%s: buffer %s is source_data, so [source_buffers] must give it one source, not %zu",
			snapshot->metadata_path, model->buffer_name, count);
	error = identify(snapshot, found, &source, &id);
	model->origin = source;
	if (!error && source != SOURCE_IGNORED) {
		model->cpu = snapshot->recording->sources.items[source].cpu;
		model->pid = model->tid = snapshot->recording->sources.items[source].fixed_pid;
	}
	return error;
}

static struct sl_error *read_layout(const struct ini_section *buffer, enum capture_layout *ret)
{
	const char *format = ini_value(buffer, "format");

	*ret = LAYOUT_FRAMES;
	if (!format || strcasecmp(format, "coresight") == 0)
		return NULL;
	*ret = LAYOUT_RAW;
	if (strcasecmp(format, "source_data") == 0)
		return NULL;
	*ret = LAYOUT_DSTREAM;
	if (strcasecmp(format, "dstream_coresight") == 0)
		return NULL;
	return error_create(
		SL_ERROR_UNSUPPORTED,
		"%s: [%s] has the format \"%.40s\"; the known ones are coresight, source_data and dstream_coresight",
		buffer->path, buffer->name, format);
}

/* Leaves the file empty, and adds a gap, if it is absent: the other buffers may be there. */
static struct sl_error *map_buffer(const struct ini_section *buffer, struct recording *recording,
				   struct capture *capture)
{
	const char *file;
	struct sl_error *error = ini_require(buffer, "file", &file);

	if (error)
		return error;
	capture->path = ini_file_path(recording->vfs, recording->folder, file, &recording->arena);
	if (!capture->path)
		return error_no_memory();
	if (!vfs_has(recording->vfs, capture->path))
		return recording_add_gap(recording, GAP_TRACE_MISSING, 1, 0,
					 "%s: this trace buffer is absent; copy the whole snapshot",
					 capture->path);
	error = vfs_map(recording->vfs, capture->path, &capture->file);
	return error ? error : recording_keep_file(recording, capture->file);
}

/* The format "coresight" is also written for what a trace port sent. */
static void look_for_syncs(struct capture *capture)
{
	const struct mapped_file *file = &capture->file;

	if (tpiu_has_syncs(file->bytes, file->size_bytes))
		capture->layout = LAYOUT_TPIU;
	else
		capture->first_frame_offset =
			tpiu_leading_sync_bytes(file->bytes, file->size_bytes) % FRAME_BYTES;
}

static struct sl_error *add_buffer(struct snapshot *snapshot, const struct ini_section *buffer)
{
	struct fragment model = { .cpu = ID_UNKNOWN, .pid = ID_UNKNOWN, .tid = ID_UNKNOWN };
	struct recording *recording = snapshot->recording;
	struct capture capture = { 0 };
	struct sl_error *error;

	model.buffer_name = names_intern(&recording->names, ini_value(buffer, "name"), SIZE_MAX);
	error = model.buffer_name ? read_layout(buffer, &capture.layout) : error_no_memory();
	if (error)
		return error;
	error = capture.layout == LAYOUT_RAW ? connect_source(snapshot, &model) :
					       connect_sink(snapshot, &model);
	if (error || model.origin == SOURCE_IGNORED)
		return error;
	error = map_buffer(buffer, recording, &capture);
	if (error || !capture.file.size_bytes)
		return error;
	if (capture.layout == LAYOUT_FRAMES)
		look_for_syncs(&capture);
	return capture_add(&capture, &model, recording);
}

/* The names of the buffers, with commas. NULL when memory runs out. */
static const char *buffer_names(struct snapshot *snapshot)
{
	size_t size_bytes = 1;
	char *names, *end;

	vec_for_each(buffer, &snapshot->buffers)
		size_bytes += strlen(ini_value(*buffer, "name")) + 2;
	names = end = arena_alloc(&snapshot->arena, size_bytes);
	if (!names)
		return NULL;
	vec_for_each(buffer, &snapshot->buffers)
		end = stpcpy(stpcpy(end, end == names ? "" : ", "), ini_value(*buffer, "name"));
	return names;
}

static struct sl_error *add_buffers(struct snapshot *snapshot, const char *chosen)
{
	const char *names = buffer_names(snapshot);
	bool found = false;

	if (!names)
		return error_no_memory();
	vec_for_each(buffer, &snapshot->buffers) {
		struct sl_error *error;

		if (chosen && strcasecmp(chosen, ini_value(*buffer, "name")) != 0)
			continue;
		found = true;
		error = add_buffer(snapshot, *buffer);
		if (error)
			return error;
	}
	if (!found)
		return error_create(SL_ERROR_USAGE, "%s: has no buffer called %s; choose from %s",
				    snapshot->recording->folder, chosen, names);
	return recording_add_fact(snapshot->recording, "buffers", "%s", names);
}

static struct sl_error *list_buffers(struct snapshot *snapshot, const struct ini_section *first,
				     const char *listed)
{
	size_t sections = 0;

	for (const struct ini_section *at = first; at; at = at->next) {
		struct sl_error *error;
		const char *name;

		if (++sections > METADATA_SECTIONS_MAX)
			return error_create(SL_ERROR_INPUT, "%s: is past the limit of %d sections",
					    at->path, METADATA_SECTIONS_MAX);
		if (!ini_list_has(listed, at->name))
			continue;
		error = ini_require(at, "name", &name);
		if (error)
			return error;
		if (snapshot->buffers.count == LIST_MAX)
			return error_create(SL_ERROR_INPUT, "%s: is past the limit of %d buffers",
					    at->path, LIST_MAX);
		if (!vec_push(&snapshot->buffers, at))
			return error_no_memory();
	}
	if (snapshot->buffers.count)
		return NULL;
	return error_create(SL_ERROR_INPUT, "%s: needs a section for each of the buffers %.80s",
			    snapshot->metadata_path, listed);
}

static struct sl_error *read_metadata(struct snapshot *snapshot, const char *file)
{
	const struct ini_section *first, *list;
	struct sl_error *error = read_file(snapshot, file, &snapshot->metadata_path, &first);
	const char *listed;

	snapshot->source_buffers = ini_section(first, "source_buffers");
	snapshot->core_sources = ini_section(first, "core_trace_sources");
	if (error ||
	    (error = need_section(first, snapshot->metadata_path, "trace_buffers", &list)) ||
	    (error = ini_require(list, "buffers", &listed)) || (error = check_limits(list)) ||
	    (error = check_limits(snapshot->source_buffers)) ||
	    (error = check_limits(snapshot->core_sources)))
		return error;
	return list_buffers(snapshot, first, listed);
}

static struct sl_error *read_snapshot(struct snapshot *snapshot, const char *chosen_buffer)
{
	const struct ini_section *first, *devices, *trace;
	const char *path, *metadata;
	struct sl_error *error = read_file(snapshot, "snapshot.ini", &path, &first);

	if (error || (error = need_section(first, path, "device_list", &devices)) ||
	    (error = check_limits(devices)) ||
	    (error = need_section(first, path, "trace", &trace)) ||
	    (error = ini_require(trace, "metadata", &metadata)) ||
	    (error = read_metadata(snapshot, metadata)))
		return error;
	ini_for_each(entry, devices) {
		error = add_device(snapshot, entry->value);
		if (error)
			return error;
	}
	return add_buffers(snapshot, chosen_buffer);
}

struct sl_error *snapshot_open(const char *folder, const struct input_options *options,
			       struct recording *recording)
{
	struct snapshot snapshot = { .recording = recording };
	struct sl_error *error;

	recording->kind = RECORDING_SNAPSHOT;
	recording->path = recording->folder = names_intern(&recording->names, folder, SIZE_MAX);
	error = recording->path ? read_snapshot(&snapshot, options->buffer) : error_no_memory();
	vec_deinit(&snapshot.devices);
	vec_deinit(&snapshot.buffers);
	arena_deinit(&snapshot.arena);
	if (error || recording->fragments.count)
		return error;
	if (recording->gaps.count)
		recording->no_trace_message = recording->gaps.items[0].message;
	else
		recording->no_trace_message = arena_format(
			&recording->arena,
			"%s: no instruction trace is in %s%s; capture again with the trace unit and its sink enabled",
			folder, options->buffer ? "buffer " : "its buffers",
			options->buffer ? options->buffer : "");
	return recording->no_trace_message ? NULL : error_no_memory();
}
