/* pprof's profile.proto, in gzip. The fields of a message may come in any order, and here do. */
#include <zlib.h>

#include "export/frames.h"
#include "export/protobuf.h"

enum profile_field {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING_TABLE,
	PROFILE_COMMENT = 13,
};

enum nested_field {
	/* Of a mapping, a location and a function. */
	FIELD_ID = 1,
	VALUE_TYPE_TYPE = 1,
	VALUE_TYPE_UNIT = 2,
	SAMPLE_LOCATION_ID = 1,
	SAMPLE_VALUE = 2,
	SAMPLE_LABEL = 3,
	LABEL_KEY = 1,
	LABEL_STR = 2,
	MAPPING_FILENAME = 5,
	MAPPING_HAS_FUNCTIONS = 7,
	LOCATION_MAPPING_ID = 2,
	LOCATION_LINE = 4,
	LINE_FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
};

#define CHUNK_BYTES 65536
/* Asks zlib for a gzip header. */
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define ZLIB_MEMORY_LEVEL 8

struct writer {
	struct export_job *job;
	struct protobuf message;
	z_stream zip;
	struct names names;
	/* From a name to its place in the string table, and from that to the id of its mapping. */
	struct map strings, mappings;
};

static void compress_message(struct writer *writer, int flush)
{
	uint8_t chunk[CHUNK_BYTES];

	writer->zip.next_in = writer->message.bytes.items;
	writer->zip.avail_in = (uInt)writer->message.bytes.count;
	do {
		writer->zip.next_out = chunk;
		writer->zip.avail_out = sizeof(chunk);
		deflate(&writer->zip, flush);
		output_write(&writer->job->output, chunk, sizeof(chunk) - writer->zip.avail_out);
	} while (!writer->zip.avail_out);
	writer->message.bytes.count = 0;
}

/* It may add a field to the profile, so no nested message may be open. */
static uint32_t string_for(struct writer *writer, const char *text)
{
	const char *name = text ? names_intern(&writer->names, text, SIZE_MAX) : NULL;
	uint32_t index = map_get(&writer->strings, (uintptr_t)name, 0);

	if (index != MAP_NONE)
		return index;
	index = (uint32_t)writer->strings.count;
	if (name && map_put(&writer->strings, (uintptr_t)name, 0, index))
		protobuf_text(&writer->message, PROFILE_STRING_TABLE, name);
	else
		writer->message.failed = true;
	return index;
}

/* A message of two numbers. */
static void add_pair(struct protobuf *message, unsigned field, unsigned first_field, uint64_t first,
		     unsigned second_field, uint64_t second)
{
	size_t start = protobuf_begin(message, field);

	protobuf_number(message, first_field, first);
	protobuf_number(message, second_field, second);
	protobuf_end(message, start);
}

static void add_sample_type(struct writer *writer, const char *name)
{
	uint32_t type = string_for(writer, name), unit = string_for(writer, "count");

	add_pair(&writer->message, PROFILE_SAMPLE_TYPE, VALUE_TYPE_TYPE, type, VALUE_TYPE_UNIT,
		 unit);
}

static uint32_t mapping_for(struct writer *writer, const char *dso)
{
	struct protobuf *message = &writer->message;
	uint32_t name = string_for(writer, dso), id = map_get(&writer->mappings, name, 0);
	size_t start;

	if (id != MAP_NONE)
		return id;
	id = (uint32_t)writer->mappings.count + 1;
	message->failed |= !map_put(&writer->mappings, name, 0, id);
	start = protobuf_begin(message, PROFILE_MAPPING);
	protobuf_number(message, FIELD_ID, id);
	protobuf_number(message, MAPPING_FILENAME, name);
	protobuf_number(message, MAPPING_HAS_FUNCTIONS, true);
	protobuf_end(message, start);
	return id;
}

/* A function and its one location have the same id. */
static void add_function(struct writer *writer, const struct sl_stack_function *function)
{
	struct protobuf *message = &writer->message;
	uint32_t name = string_for(
		writer, frame_label(writer->job->arena, function->dso, function->symbol));
	uint32_t mapping = mapping_for(writer, function->dso ? function->dso : ""),
		 id = function->index + 1;
	size_t location, line;

	add_pair(message, PROFILE_FUNCTION, FIELD_ID, id, FUNCTION_NAME, name);
	location = protobuf_begin(message, PROFILE_LOCATION);
	protobuf_number(message, FIELD_ID, id);
	protobuf_number(message, LOCATION_MAPPING_ID, mapping);
	line = protobuf_begin(message, LOCATION_LINE);
	protobuf_number(message, LINE_FUNCTION_ID, id);
	protobuf_end(message, line);
	protobuf_end(message, location);
}

static void add_sample(struct writer *writer, const struct sl_frame *frame, bool has_cycles)
{
	struct protobuf *message = &writer->message;
	const char *comm = frame->function->comm;
	uint32_t key = string_for(writer, "comm"), value = string_for(writer, comm ? comm : "");
	size_t sample = protobuf_begin(message, PROFILE_SAMPLE);
	size_t list = protobuf_begin(message, SAMPLE_LOCATION_ID);

	for (const struct sl_frame *at = frame; at; at = at->caller)
		protobuf_varint(message, at->function->index + 1);
	protobuf_end(message, list);
	if (!writer->job->run->stored)
		protobuf_number(message, SAMPLE_VALUE, frame->costs->calls);
	protobuf_number(message, SAMPLE_VALUE, frame->costs->instructions);
	if (has_cycles)
		protobuf_number(message, SAMPLE_VALUE, frame->costs->cycles);
	if (comm)
		add_pair(message, SAMPLE_LABEL, LABEL_KEY, key, LABEL_STR, value);
	protobuf_end(message, sample);
}

static void add_comment(struct writer *writer, const char *text)
{
	protobuf_number(&writer->message, PROFILE_COMMENT, string_for(writer, text));
}

/* pprof shows the last type unless it is told otherwise. */
static void write_profile(struct writer *writer, const struct sl_stacks *stacks)
{
	const struct sl_ledger *ledger = stacks->ledger;

	string_for(writer, "");
	if (!writer->job->run->stored)
		add_sample_type(writer, "calls");
	add_sample_type(writer, "instructions");
	if (ledger->cycles)
		add_sample_type(writer, "cycles");
	if (ledger->emulated)
		add_comment(writer, "emulated, not from hardware; any cycles are modelled");
	if (ledger->gap_count)
		add_comment(writer, "the trace has gaps; `sightline info` lists them");
	for (size_t i = 0; i < stacks->function_count; i++)
		add_function(writer, stacks->functions[i]);
	for (size_t i = 0; i < stacks->frame_count; i++) {
		add_sample(writer, stacks->frames[i], ledger->cycles);
		if (writer->message.bytes.count >= CHUNK_BYTES)
			compress_message(writer, Z_NO_FLUSH);
	}
	compress_message(writer, Z_FINISH);
}

static struct sl_error *write_pprof(struct export_job *job)
{
	struct writer writer = { .job = job };
	struct sl_stacks stacks;
	struct sl_error *error = export_stacks(job, &stacks);

	if (error)
		return error;
	if (deflateInit2(&writer.zip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, ZLIB_MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		return error_no_memory();
	write_profile(&writer, &stacks);
	deflateEnd(&writer.zip);
	vec_deinit(&writer.message.bytes);
	names_deinit(&writer.names);
	map_deinit(&writer.strings);
	map_deinit(&writer.mappings);
	return writer.message.failed ? error_no_memory() : NULL;
}

const struct export_format pprof_format = {
	.about = { "pprof", "stacks with calls, instructions and cycles, for pprof",
		   "sightline.pb.gz" },
	.filter_keys = KEYS_OF_STACKS,
	.takes_time = true,
	.write = write_pprof,
};
