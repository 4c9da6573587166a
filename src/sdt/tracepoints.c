#include "sdt/tracepoints.h"

#include <stdio.h>

#include "sdt/hit_fields.h"

#define MAGIC "\027\010Dtracing"
#define LINE_BYTES 512

_Static_assert(SDT_ARGUMENTS_MAX == SL_HIT_ARGUMENTS_MAX, "the limit is public");

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static unsigned long number_after(const char *line, const char *label)
{
	const char *at = strstr(line, label);

	return at ? strtoul(at + strlen(label), NULL, 10) : 0;
}

static void add_argument(struct tracepoint *tracepoint, const char *type, const char *name,
			 struct raw_field field)
{
	char *suffix;
	unsigned long index = strtoul(name + strlen("arg"), &suffix, 10) - 1;

	if (index >= SDT_ARGUMENTS_MAX || (*suffix && strcmp(suffix, SDT_FIELD_STRING_SUFFIX) != 0))
		return;
	if (!strcmp(type, "float") && field.size_bytes == sizeof(float))
		field.kind = SL_VALUE_FLOAT;
	else if (!strcmp(type, "double") && field.size_bytes == sizeof(double))
		field.kind = SL_VALUE_DOUBLE;
	(starts_with(type, "__data_loc") ? tracepoint->strings : tracepoint->values)[index] = field;
	tracepoint->argument_count = MAX(tracepoint->argument_count, (unsigned)index + 1);
}

/* From "TYPE NAME; offset:N; size:N; signed:N;". False if a newer recorder wrote it. */
static bool add_field(struct tracepoint *tracepoint, char *line)
{
	unsigned long offset = number_after(line, "offset:"),
		      size_bytes = number_after(line, "size:");
	struct raw_field field = { (uint16_t)offset, (uint8_t)size_bytes,
				   number_after(line, "signed:") ? SL_VALUE_SIGNED :
								   SL_VALUE_UNSIGNED };

	*strchrnul(line, ';') = '\0';
	char *name = strrchr(line, ' ');

	if (!name || offset > UINT16_MAX || size_bytes > sizeof(uint64_t))
		return true;
	*name++ = '\0';
	if (!strcmp(name, "__probe_ip"))
		tracepoint->ip = field;
	else if (!strcmp(name, SDT_FIELD_UNAVAILABLE))
		tracepoint->unavailable = field;
	else if (starts_with(name, "arg"))
		add_argument(tracepoint, line, name, field);
	else
		return !starts_with(name, SDT_FIELD_VERSIONED);
	return true;
}

static struct sl_error *read_format(const struct recording *recording, const char *group,
				    struct reader format, struct tracepoints *tracepoints)
{
	struct tracepoint tracepoint = { 0 };
	char line[LINE_BYTES], name[2 * LINE_BYTES] = "";
	struct lines lines;
	struct text text;
	uint64_t id = 0;
	struct sl_error *error = lines_init(&lines, recording->path, format.at, format.left);

	while (!error && lines_next(&lines, &text)) {
		(void)snprintf(line, sizeof(line), "%.*s", (int)MIN(text.length, LINE_BYTES),
			       text.start);
		if (starts_with(line, "name: "))
			(void)snprintf(name, sizeof(name), "%.*s:%s", LINE_BYTES, group,
				       line + strlen("name: "));
		else if (starts_with(line, "ID:"))
			id = number_after(line, "ID:");
		else if (starts_with(line, "field:") &&
			 !add_field(&tracepoint, line + strlen("field:")))
			error = error_create(
				SL_ERROR_UNSUPPORTED,
				"%s: a newer sightline recorded these probes; read them with that one",
				recording->path);
	}
	if (error)
		return error;
	tracepoint.name = names_intern(&tracepoints->names, name, sizeof(name));
	if (!tracepoint.name ||
	    !map_put(&tracepoints->index_of_id, id, 0, (uint32_t)tracepoints->list.count) ||
	    !vec_push(&tracepoints->list, tracepoint))
		return error_no_memory();
	return NULL;
}

static struct sl_error *read_group(const struct recording *recording, const char *group,
				   struct reader *data, struct tracepoints *tracepoints)
{
	struct sl_error *error = NULL;

	for (uint32_t left = read_u32(data); left && !error && !data->overrun; left--) {
		struct reader format = read_part(data, read_u64(data));

		if (format.left && starts_with(group, SDT_GROUP_PREFIX))
			error = read_format(recording, group, format, tracepoints);
	}
	return error;
}

struct sl_error *tracepoints_read(const struct recording *recording, struct tracepoints *ret)
{
	struct reader data = recording->tracing_data;
	bool has_magic = starts_with(read_string(&data), MAGIC);

	*ret = (struct tracepoints){ 0 };
	read_bytes(&data, 6); /* byte order, size of a long, size of a page */
	for (unsigned header = 0; header < 2; header++) {
		read_string(&data);
		read_bytes(&data, read_u64(&data));
	}
	/* ftrace's own events come first, in a group with no name. */
	struct sl_error *error = read_group(recording, "", &data, ret);

	for (uint32_t left = read_u32(&data); left && !error && !data.overrun; left--)
		error = read_group(recording, read_string(&data), &data, ret);
	if (error || (has_magic && !data.overrun))
		return error;
	return error_create(
		SL_ERROR_INPUT,
		"%s: is truncated or damaged: the section that describes its probes cannot be read; copy or record it again",
		recording->path);
}

void tracepoints_deinit(struct tracepoints *tracepoints)
{
	vec_deinit(&tracepoints->list);
	map_deinit(&tracepoints->index_of_id);
	names_deinit(&tracepoints->names);
}

const struct tracepoint *tracepoint_of(const struct tracepoints *tracepoints,
				       const struct sampled_event *event)
{
	uint32_t index = map_get(&tracepoints->index_of_id, event->config, 0);

	return event->type == PERF_TYPE_TRACEPOINT && index != MAP_NONE ?
		       &tracepoints->list.items[index] :
		       NULL;
}

static uint64_t read_field(struct reader *raw, struct raw_field field)
{
	struct reader rest = *raw;

	if (!field.size_bytes)
		return 0;
	read_bytes(&rest, field.offset);
	uint64_t value = read_uint(&rest, field.size_bytes);

	raw->overrun |= rest.overrun;
	return sdt_extend(value, 8U * field.size_bytes, field.kind == SL_VALUE_SIGNED);
}

static struct sl_value read_value(struct reader *raw, struct raw_field field)
{
	struct sl_value value = { .kind = field.size_bytes ? field.kind : SL_VALUE_UNAVAILABLE,
				  .integer = read_field(raw, field) };
	float narrow;

	memcpy(&narrow, &value.integer, sizeof(narrow));
	if (value.kind == SL_VALUE_FLOAT)
		value.real = narrow;
	else if (value.kind == SL_VALUE_DOUBLE)
		memcpy(&value.real, &value.integer, sizeof(value.real));
	return value;
}

/* @place has the length in its high half and the offset in its low half. */
static const char *string_at(struct reader raw, uint64_t place)
{
	read_bytes(&raw, place & UINT16_MAX);
	struct reader bytes = read_part(&raw, place >> 16 & UINT16_MAX);
	const char *text = read_string(&bytes);

	return bytes.overrun ? NULL : text;
}

bool tracepoint_decode(const struct tracepoint *tracepoint, struct reader raw, uint64_t *ip,
		       struct sl_value values[static SDT_ARGUMENTS_MAX])
{
	uint64_t unavailable = read_field(&raw, tracepoint->unavailable);

	if (tracepoint->ip.size_bytes)
		*ip = read_field(&raw, tracepoint->ip);
	for (unsigned i = 0; i < tracepoint->argument_count; i++) {
		values[i] = unavailable >> i & 1 ? (struct sl_value){ 0 } :
						   read_value(&raw, tracepoint->values[i]);
		values[i].is_string = tracepoint->strings[i].size_bytes;
		if (values[i].is_string && !(unavailable >> (SDT_UNAVAILABLE_STRINGS_AT + i) & 1))
			values[i].string = string_at(raw, read_field(&raw, tracepoint->strings[i]));
	}
	return !raw.overrun;
}
