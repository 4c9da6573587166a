#include "formats/perf/features.h"

/* A u32 size, then that many bytes: text, a NUL and padding. */
static const char *read_sized_string(struct reader *body)
{
	struct reader part = read_part(body, read_u32(body));
	const char *text = part.left ? read_string(&part) : "";

	body->overrun |= part.overrun;
	return text;
}

static struct sl_error *read_text(uint64_t id, struct reader *body, struct recording *recording)
{
	static const char *const names[] = {
		[FEATURE_HOSTNAME] = "hostname",    [FEATURE_OSRELEASE] = "kernel",
		[FEATURE_VERSION] = "perf version", [FEATURE_ARCH] = "arch",
		[FEATURE_CPUDESC] = "cpu",	    [FEATURE_CPUID] = "cpu id",
	};
	const char *text = read_sized_string(body);
	struct sl_error *error;

	if (!*text)
		return NULL;
	error = recording_add_fact(recording, names[id], "%s", text);
	if (!error && id == FEATURE_ARCH)
		recording->arch = vec_last(&recording->facts)->value;
	if (id == FEATURE_CPUDESC && !strncmp(text, EMULATOR_CPUDESC, strlen(EMULATOR_CPUDESC)))
		recording->emulated = true;
	return error;
}

static struct sl_error *read_command_line(struct reader *body, struct recording *recording)
{
	/* Each word loses its size and gains at most a space. */
	char *line = calloc(body->left + 1, 1);
	struct sl_error *error = NULL;
	char *end = line;

	if (!line)
		return error_no_memory();
	recording->command.count = 0;
	for (uint32_t left = read_u32(body); left && !body->overrun && !error; left--) {
		const char *word =
			names_intern(&recording->names, read_sized_string(body), SIZE_MAX);

		if (end > line)
			*end++ = ' ';
		if (word && vec_push(&recording->command, word))
			end = stpcpy(end, word);
		else
			error = error_no_memory();
	}
	if (body->overrun)
		recording->command.count = 0;
	else if (*line && !error)
		error = recording_add_fact(recording, "command line", "%s", line);
	free(line);
	return error;
}

static struct sl_error *read_event_names(struct perf_features *features, struct reader *body,
					 struct recording *recording)
{
	char *list = calloc(body->left + 1, 1);
	uint32_t left = read_u32(body);
	uint32_t attr_bytes = read_u32(body);
	struct sl_error *error = NULL;
	char *end = list;

	if (!list)
		return error_no_memory();
	features->event_names.count = 0;
	for (; left && !body->overrun && !error; left--) {
		const char *name;
		uint64_t id_count;

		read_bytes(body, attr_bytes);
		id_count = read_u32(body);
		end = stpcpy(end, end > list ? ", " : "");
		name = read_sized_string(body);
		end = stpcpy(end, name);
		read_bytes(body, 8 * id_count);
		name = names_intern(&recording->names, name, SIZE_MAX);
		if (!name || !vec_push(&features->event_names, name))
			error = error_no_memory();
	}
	if (!error && *list && !body->overrun)
		error = recording_add_fact(recording, "events", "%s", list);
	free(list);
	return error;
}

static struct sl_error *read_cpu_count(struct reader *body, struct recording *recording)
{
	uint32_t online;

	read_bytes(body, 4); /* CPUs available */
	online = read_u32(body);
	return body->overrun ? NULL : recording_add_fact(recording, "cpus online", "%u", online);
}

static struct sl_error *read_meta_info(struct reader *body, struct recording *recording)
{
	struct sl_error *error = NULL;

	while (body->left && *body->at && !error) {
		const char *key = read_string(body);
		const char *value = read_string(body);

		if (*value)
			error = recording_add_fact(recording, key, "%s", value);
	}
	return error;
}

/* Recorders that give no size fill shorter ids, of 8 or 16 bytes, with zeros. */
static uint8_t unpadded_size(const struct build_id *id)
{
	if (load_u32(id->bytes + 16))
		return 20;
	if (load_u64(id->bytes + 8))
		return 16;
	return load_u64(id->bytes) ? 8 : 0;
}

static bool names_kernel_image(const char *name)
{
	const char *base = strrchr(name, '/');

	return !strcmp(name, "[kernel.kallsyms]") ||
	       !strncmp(base ? base + 1 : name, "vmlinux", strlen("vmlinux"));
}

struct sl_error *perf_features_read_build_id(struct perf_features *features, uint16_t misc,
					     struct reader *body, struct recording *recording)
{
	unsigned mode = misc & MISC_CPUMODE;
	struct build_id id = { 0 };
	const uint8_t *bytes;
	const char *name;

	read_bytes(body, 4); /* pid */
	bytes = read_bytes(body, sizeof(id.bytes) + 4);
	name = read_string(body);
	if (!bytes || body->overrun || mode == MISC_GUEST_KERNEL || mode == MISC_GUEST_USER)
		return NULL;
	memcpy(id.bytes, bytes, sizeof(id.bytes));
	id.size_bytes = misc & MISC_BUILD_ID_SIZE ? MIN(bytes[sizeof(id.bytes)], sizeof(id.bytes)) :
						    unpadded_size(&id);
	if (mode == MISC_KERNEL && names_kernel_image(name))
		features->kernel_id = id;
	name = names_intern(&recording->names, name, SIZE_MAX);
	if (!name || !vec_push(&features->ids, id) ||
	    !map_put(&features->id_of_name, (uintptr_t)name, 0, (uint32_t)features->ids.count - 1))
		return error_no_memory();
	return NULL;
}

static struct sl_error *read_build_ids(struct perf_features *features, struct reader *body,
				       struct recording *recording)
{
	struct sl_error *error = NULL;

	while (body->left >= RECORD_HEADER_BYTES && !error) {
		struct reader entry;
		uint16_t misc;

		read_bytes(body, 4); /* type */
		misc = read_u16(body);
		entry = read_part(body, (uint64_t)read_u16(body) - RECORD_HEADER_BYTES);
		error = perf_features_read_build_id(features, misc, &entry, recording);
		body->overrun |= entry.overrun;
	}
	return error;
}

struct sl_error *perf_features_read(struct perf_features *features, uint64_t id,
				    struct reader *body, struct recording *recording)
{
	if (!body->left)
		return NULL;
	switch (id) {
	case FEATURE_TRACING_DATA:
		recording->tracing_data = *body;
		return NULL;
	case FEATURE_BUILD_ID:
		return read_build_ids(features, body, recording);
	case FEATURE_HOSTNAME:
	case FEATURE_OSRELEASE:
	case FEATURE_VERSION:
	case FEATURE_ARCH:
	case FEATURE_CPUDESC:
	case FEATURE_CPUID:
		return read_text(id, body, recording);
	case FEATURE_NRCPUS:
		return read_cpu_count(body, recording);
	case FEATURE_CMDLINE:
		return read_command_line(body, recording);
	case FEATURE_EVENT_DESC:
		return read_event_names(features, body, recording);
	case FEATURE_META_INFO:
		return read_meta_info(body, recording);
	case FEATURE_DIR_FORMAT:
		features->has_parts = read_u64(body);
		return NULL;
	case FEATURE_ETM_BRANCH_LIST:
		features->has_branch_list = true;
		return NULL;
	default:
		return NULL;
	}
}

bool perf_feature_bears_on_results(uint64_t id)
{
	switch (id) {
	case FEATURE_HOSTNAME:
	case FEATURE_VERSION:
	case FEATURE_NRCPUS:
	case FEATURE_CMDLINE:
	case FEATURE_META_INFO:
		return false;
	default:
		return true;
	}
}

void perf_features_identify_maps(const struct perf_features *features, struct recording *recording)
{
	vec_for_each(event, &recording->events) {
		struct map_event *map = &event->map;
		uint32_t index;

		if (event->kind != EVENT_MAP || map->build_id.size_bytes)
			continue;
		index = map_get(&features->id_of_name, (uintptr_t)map->name, 0);
		if (map->kind == MAP_KIND_KERNEL)
			map->build_id = features->kernel_id;
		else if (index != MAP_NONE)
			map->build_id = features->ids.items[index];
	}
}

void perf_features_deinit(struct perf_features *features)
{
	vec_deinit(&features->ids);
	vec_deinit(&features->event_names);
	map_deinit(&features->id_of_name);
}
