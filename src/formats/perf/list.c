#include "formats/perf/list.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "formats/perf/header.h"

enum field_style {
	FIELD_END,
	FIELD_HIDDEN,
	FIELD_UNSIGNED,
	FIELD_SIGNED,
	FIELD_HEX,
	FIELD_STRING,
	/* A size and 20 bytes where the record's misc says so, else a file's device and inode. */
	FIELD_BUILD_ID,
};

struct field {
	const char *name;
	enum field_style style;
	uint8_t size_bytes;
};

struct layout {
	uint32_t type;
	struct field fields[10];
};

/* clang-format off */
#define ID(name) { name, FIELD_SIGNED, 4 }
#define NUMBER(name, size_bytes) { name, FIELD_UNSIGNED, size_bytes }
#define HEX(name, size_bytes) { name, FIELD_HEX, size_bytes }
#define STRING(name) { name, FIELD_STRING, 0 }
#define HIDDEN(size_bytes) { NULL, FIELD_HIDDEN, size_bytes }
#define MAPPING ID("pid"), ID("tid"), HEX("start", 8), HEX("size", 8), HEX("offset", 8)
#define FAMILY ID("pid"), ID("parent_pid"), ID("tid"), ID("parent_tid")

static const struct layout layouts[] = {
	{ RECORD_MMAP, { MAPPING, STRING("name") } },
	{ RECORD_MMAP2, { MAPPING, { "build_id", FIELD_BUILD_ID, 24 }, HEX("prot", 4),
			  HEX("flags", 4), STRING("name") } },
	{ RECORD_LOST, { NUMBER("id", 8), NUMBER("lost", 8) } },
	{ RECORD_LOST_SAMPLES, { NUMBER("lost", 8) } },
	{ RECORD_COMM, { ID("pid"), ID("tid"), STRING("comm") } },
	{ RECORD_EXIT, { FAMILY } },
	{ RECORD_FORK, { FAMILY } },
	{ RECORD_AUX, { HEX("offset", 8), NUMBER("size", 8), HEX("flags", 8) } },
	{ RECORD_ITRACE_START, { ID("pid"), ID("tid") } },
	{ RECORD_KSYMBOL, { HEX("start", 8), HEX("size", 4), NUMBER("type", 2), HEX("flags", 2),
			    STRING("name") } },
	{ RECORD_TEXT_POKE, { HEX("address", 8), NUMBER("old_size", 2), NUMBER("new_size", 2) } },
	{ RECORD_HW_ID, { HEX("hw_id", 8) } },
	{ RECORD_ATTR, { NUMBER("type", 4), NUMBER("size", 4), HEX("config", 8), HIDDEN(8),
			 HEX("sample_type", 8) } },
	{ RECORD_BUILD_ID, { ID("pid"), HIDDEN(24), STRING("name") } },
	{ RECORD_AUXTRACE_INFO, { NUMBER("type", 4) } },
	{ RECORD_AUXTRACE, { NUMBER("size", 8), HEX("offset", 8), HIDDEN(8), NUMBER("index", 4),
			     ID("tid"), ID("cpu") } },
	{ RECORD_TIME_CONV, { NUMBER("shift", 8), NUMBER("mult", 8), NUMBER("zero", 8) } },
	{ RECORD_FEATURE, { NUMBER("feature", 8) } },
};
/* clang-format on */

struct listing {
	bool (*visit)(void *context, const struct input_record *record);
	void *context;
	bool stopped;
	struct perf_attrs attrs;
	struct perf_header header;
	/* Room for the longest string that a record can hold, and all its numbers. */
	char text[UINT16_MAX + 512];
	size_t length;
};

PRINTF_LIKE(2, 3) static void append(struct listing *listing, const char *format, ...)
{
	size_t room = sizeof(listing->text) - listing->length;
	va_list args;
	int length;

	va_start(args, format);
	length = vsnprintf(listing->text + listing->length, room, format, args);
	va_end(args);
	if (length > 0)
		listing->length += MIN((size_t)length, room - 1);
}

static void append_field(struct listing *listing, const struct field *field,
			 struct perf_record *record)
{
	const uint8_t *bytes = read_bytes(&record->body, field->size_bytes);
	uint64_t value = 0;

	if (!bytes || record->body.overrun)
		return;
	memcpy(&value, bytes, MIN(field->size_bytes, sizeof(value)));
	if (field->style == FIELD_UNSIGNED) {
		append(listing, " %s=%" PRIu64, field->name, value);
	} else if (field->style == FIELD_SIGNED) {
		append(listing, " %s=%d", field->name, (int32_t)value);
	} else if (field->style == FIELD_HEX) {
		append(listing, " %s=0x%" PRIx64, field->name, value);
	} else if (field->style == FIELD_STRING) {
		append(listing, " %s=%s", field->name, read_string(&record->body));
	} else if (field->style == FIELD_BUILD_ID && record->misc & MISC_MMAP_BUILD_ID) {
		append(listing, " %s=", field->name);
		for (int i = 0; i < MIN(bytes[0], field->size_bytes - 4); i++)
			append(listing, "%02x", bytes[4 + i]);
	}
}

static const struct field *fields_of(uint32_t type)
{
	static const struct field none = { NULL, FIELD_END, 0 };

	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
		if (layouts[i].type == type)
			return layouts[i].fields;
	return &none;
}

static const char *describe(struct listing *listing, struct perf_record record)
{
	struct sample_id id = perf_attrs_take_trailer(&listing->attrs, &record);
	const struct field *field = fields_of(record.type);

	listing->length = 0;
	if (id.has_time)
		append(listing, " time_ns=%" PRIu64, id.time_ns);
	if (id.cpu != ID_UNKNOWN)
		append(listing, " cpu=%d", id.cpu);
	/* A record that starts with a task of its own says more with that. */
	if (id.tid != ID_UNKNOWN && field->style != FIELD_SIGNED)
		append(listing, " pid=%d tid=%d", id.pid, id.tid);
	if (record.misc)
		append(listing, " misc=0x%x", record.misc);
	if (record.unpacked)
		append(listing, " compressed=1");
	for (; field->style != FIELD_END; field++)
		append_field(listing, field, &record);
	if (record.body.overrun)
		append(listing, " damaged=1");
	return listing->length ? listing->text + 1 : "";
}

static struct sl_error *list_records(struct listing *listing, struct mapped_file file,
				     uint64_t offset, uint64_t size_bytes)
{
	struct sl_error *error = NULL;
	struct perf_records walk;
	struct perf_record record;

	if (!size_bytes)
		return NULL;
	walk = perf_records_of(file.bytes, reader_of(file.bytes + offset, size_bytes));
	while (!error && !listing->stopped && perf_records_next(&walk, &record)) {
		struct input_record shown = { .file_offset = record.file_offset,
					      .size_bytes =
						      record.size_bytes + record.payload_bytes,
					      .type = perf_record_name(record.type),
					      .text = describe(listing, record) };

		listing->stopped = !listing->visit(listing->context, &shown);
		error = perf_attrs_update(&listing->attrs, &record);
	}
	perf_records_deinit(&walk);
	return error ? error : walk.error;
}

struct sl_error *perf_list_records(const struct recording *recording,
				   bool (*visit)(void *context, const struct input_record *record),
				   void *context)
{
	const struct mapped_file *files = recording->files.items;
	struct listing *listing = calloc(1, sizeof(*listing));
	struct sl_error *error;

	if (!listing)
		return error_no_memory();
	listing->visit = visit;
	listing->context = context;
	error = perf_header_read(files[0], recording->path, &listing->attrs, &listing->header);
	if (!error)
		error = list_records(listing, files[0], listing->header.data_offset,
				     listing->header.data_bytes);
	for (size_t i = 1; i < recording->record_files && !error; i++)
		error = list_records(listing, files[i], 0, files[i].size_bytes);
	perf_attrs_deinit(&listing->attrs);
	free(listing);
	return error;
}
