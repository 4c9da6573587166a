#include "formats/perf/writer.h"

#include <sys/mman.h>

#include "formats/perf/format.h"

/* Records that perf itself makes. They have no trailer. */
enum {
	TOOL_FINISHED_ROUND = 68,
	TOOL_AUXTRACE_INFO = 70,
	TOOL_AUXTRACE = 71,
	TOOL_TIME_CONV = 79,
};

#define AUXTRACE_BYTES 48
/* Of a largest size, an eighth and at most this much is kept for the features yet to come. */
#define FEATURES_RESERVE_BYTES (64U << 10)
/* Trace is cut between frames. */
#define CUT_BYTES 16

struct file_section {
	uint64_t offset, size_bytes;
};

struct file_header {
	char magic[8];
	uint64_t header_bytes, attr_bytes;
	struct file_section attrs, data, unused;
	uint64_t features[4];
};

static const uint8_t zeros[64];

static void put(struct perf_writer *writer, byte_vec *to, const void *bytes, size_t size_bytes)
{
	if (!vec_reserve(to, size_bytes)) {
		writer->out_of_memory = true;
	} else if (size_bytes) {
		memcpy(to->items + to->count, bytes, size_bytes);
		to->count += size_bytes;
	}
}

static void add(struct perf_writer *writer, const void *bytes, size_t size_bytes)
{
	put(writer, &writer->record, bytes, size_bytes);
}

static void add_u64(struct perf_writer *writer, uint64_t value)
{
	add(writer, &value, sizeof(value));
}

static void add_pair(struct perf_writer *writer, uint32_t first, uint32_t second)
{
	add_u64(writer, (uint64_t)second << 32 | first);
}

static void add_trailer(struct perf_writer *writer, const struct record_origin *origin)
{
	if (writer->sample_type & PERF_SAMPLE_TID)
		add_pair(writer, origin->pid, origin->tid);
	if (writer->sample_type & PERF_SAMPLE_TIME)
		add_u64(writer, origin->time_ns);
	if (writer->sample_type & PERF_SAMPLE_ID)
		add_u64(writer, origin->event_id);
	if (writer->sample_type & PERF_SAMPLE_STREAM_ID)
		add_u64(writer, origin->event_id);
	if (writer->sample_type & PERF_SAMPLE_CPU)
		add_pair(writer, origin->cpu, 0);
	if (writer->sample_type & PERF_SAMPLE_IDENTIFIER)
		add_u64(writer, origin->event_id);
}

static uint64_t room_bytes(const struct perf_writer *writer)
{
	if (!writer->max_bytes)
		return UINT64_MAX;
	uint64_t taken_bytes =
		writer->output.size_bytes + MIN(writer->max_bytes / 8, FEATURES_RESERVE_BYTES);

	for (unsigned i = 0; i < WRITER_FEATURE_COUNT; i++)
		taken_bytes += writer->features[i].count;
	return writer->is_full ? 0 : writer->max_bytes - MIN(taken_bytes, writer->max_bytes);
}

static bool admits(struct perf_writer *writer, size_t size_bytes)
{
	writer->is_full = size_bytes > room_bytes(writer);
	return !writer->is_full;
}

/* Writes what was added as one record. @origin is NULL for a type with no trailer. */
static void emit(struct perf_writer *writer, uint32_t type, uint16_t misc,
		 const struct record_origin *origin)
{
	add(writer, zeros, -writer->record.count % 8);
	if (origin)
		add_trailer(writer, origin);
	struct perf_event_header header = { type, misc, sizeof(header) + writer->record.count };

	/* Without the first no trace can be read, and the second has been given its room. */
	if (type == TOOL_AUXTRACE_INFO || type == TOOL_AUXTRACE || admits(writer, header.size)) {
		output_write(&writer->output, &header, sizeof(header));
		output_write(&writer->output, writer->record.items, writer->record.count);
	}
	writer->record.count = 0;
}

void perf_feature_bytes(struct perf_writer *writer, enum writer_feature feature, const void *bytes,
			size_t size_bytes)
{
	put(writer, &writer->features[feature], bytes, size_bytes);
}

void perf_feature_u32(struct perf_writer *writer, enum writer_feature feature, uint32_t value)
{
	put(writer, &writer->features[feature], &value, sizeof(value));
}

void perf_feature_text(struct perf_writer *writer, enum writer_feature feature, const char *text)
{
	size_t length = strlen(text);
	size_t padding = sizeof(zeros) - length % sizeof(zeros);

	perf_feature_u32(writer, feature, length + padding);
	put(writer, &writer->features[feature], text, length);
	put(writer, &writer->features[feature], zeros, padding);
}

void perf_feature_command(struct perf_writer *writer, const char *const *command)
{
	uint32_t count = 0;

	while (command[count])
		count++;
	perf_feature_u32(writer, WRITER_CMDLINE, count);
	for (uint32_t i = 0; i < count; i++)
		perf_feature_text(writer, WRITER_CMDLINE, command[i]);
}

void perf_feature_build_id(struct perf_writer *writer, const char *name, const struct build_id *id,
			   bool is_kernel)
{
	byte_vec *section = &writer->features[WRITER_BUILD_ID];
	size_t length = strlen(name), padding = sizeof(zeros) - length % sizeof(zeros);
	struct {
		struct perf_event_header header;
		int32_t pid;
		uint8_t id[20], id_bytes, reserved[3];
	} entry = {
		.header.misc = MISC_BUILD_ID_SIZE |
			       (is_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER),
		.header.size = sizeof(entry) + length + padding,
		/* The host, not a guest. */
		.pid = -1,
		.id_bytes = id->size_bytes,
	};

	if (!id->size_bytes)
		return;
	memcpy(entry.id, id->bytes, id->size_bytes);
	put(writer, section, &entry, sizeof(entry));
	put(writer, section, name, length);
	put(writer, section, zeros, padding);
}

static void describe_events(struct perf_writer *writer, const struct writer_event *events,
			    size_t count)
{
	byte_vec *section = &writer->features[WRITER_EVENT_DESC];

	perf_feature_u32(writer, WRITER_EVENT_DESC, count);
	perf_feature_u32(writer, WRITER_EVENT_DESC, sizeof(events->attr));
	for (const struct writer_event *event = events; event < events + count; event++) {
		put(writer, section, event->attr, sizeof(event->attr));
		perf_feature_u32(writer, WRITER_EVENT_DESC, event->id_count);
		perf_feature_text(writer, WRITER_EVENT_DESC, event->name);
		put(writer, section, event->ids, event->id_count * sizeof(uint64_t));
	}
}

static void write_attrs(struct perf_writer *writer, const struct writer_event *events, size_t count)
{
	struct output *output = &writer->output;
	struct file_section ids = { output->size_bytes, 0 };

	for (size_t i = 0; i < count; i++)
		output_write(output, events[i].ids, events[i].id_count * sizeof(uint64_t));
	writer->attrs_offset = output->size_bytes;
	for (size_t i = 0; i < count; i++) {
		ids.offset += ids.size_bytes;
		ids.size_bytes = events[i].id_count * sizeof(uint64_t);
		output_write(output, events[i].attr, sizeof(events[i].attr));
		output_write(output, &ids, sizeof(ids));
	}
	writer->attrs_bytes = output->size_bytes - writer->attrs_offset;
}

struct sl_error *perf_writer_open_unlisted(struct perf_writer *writer, const char *path,
					   uint64_t sample_type)
{
	struct file_header header = { 0 };

	*writer = (struct perf_writer){ .sample_type = sample_type, .data_offset = sizeof(header) };
	struct sl_error *error = output_open(&writer->output, path);

	if (!error)
		output_write(&writer->output, &header, sizeof(header));
	return error;
}

void perf_writer_begin(struct perf_writer *writer, const struct writer_event *events,
		       size_t event_count)
{
	writer->sample_type =
		load_u64(events->attr + offsetof(struct perf_event_attr, sample_type));
	output_write(&writer->output, &(struct file_header){ 0 }, sizeof(struct file_header));
	write_attrs(writer, events, event_count);
	writer->data_offset = writer->output.size_bytes;
	describe_events(writer, events, event_count);
}

struct sl_error *perf_writer_open(struct perf_writer *writer, const char *path,
				  const struct writer_event *events, size_t event_count)
{
	*writer = (struct perf_writer){ 0 };
	struct sl_error *error = output_open(&writer->output, path);

	if (error)
		return error;
	perf_writer_begin(writer, events, event_count);
	return perf_writer_check(writer);
}

struct sl_error *perf_writer_check(const struct perf_writer *writer)
{
	return writer->out_of_memory ? error_no_memory() : output_check(&writer->output);
}

/* Sets their bits in @present. */
static void write_features(struct perf_writer *writer, uint64_t *present)
{
	struct file_section section = { writer->output.size_bytes, 0 };

	for (unsigned i = 0; i < WRITER_FEATURE_COUNT; i++) {
		unsigned bit = i >= WRITER_OMISSIONS ? FEATURE_OMISSIONS + i - WRITER_OMISSIONS : i;

		if (writer->features[i].count) {
			present[bit / 64] |= 1ULL << bit % 64;
			section.offset += sizeof(section);
		}
	}
	for (unsigned i = 0; i < WRITER_FEATURE_COUNT; i++) {
		section.offset += section.size_bytes;
		section.size_bytes = writer->features[i].count;
		if (section.size_bytes)
			output_write(&writer->output, &section, sizeof(section));
	}
	for (unsigned i = 0; i < WRITER_FEATURE_COUNT; i++)
		output_write(&writer->output, writer->features[i].items, writer->features[i].count);
}

struct sl_error *perf_writer_finish_listing(struct perf_writer *writer,
					    const struct writer_event *events, size_t event_count)
{
	struct file_header header = {
		.magic = { 'P', 'E', 'R', 'F', 'I', 'L', 'E', '2' },
		.header_bytes = sizeof(header),
		.attr_bytes = WRITER_ATTR_BYTES + sizeof(struct file_section),
		.data = { writer->data_offset, writer->output.size_bytes - writer->data_offset },
	};

	if (event_count)
		describe_events(writer, events, event_count);
	write_features(writer, header.features);
	if (event_count)
		write_attrs(writer, events, event_count);
	header.attrs = (struct file_section){ writer->attrs_offset, writer->attrs_bytes };
	output_rewrite_start(&writer->output, &header, sizeof(header));
	return perf_writer_check(writer);
}

struct sl_error *perf_writer_finish(struct perf_writer *writer)
{
	struct sl_error *error = perf_writer_end(writer);

	return error ? error : output_commit(&writer->output, true);
}

struct sl_error *perf_writer_end(struct perf_writer *writer)
{
	return perf_writer_finish_listing(writer, NULL, 0);
}

void perf_writer_deinit(struct perf_writer *writer)
{
	output_deinit(&writer->output);
	for (unsigned i = 0; i < WRITER_FEATURE_COUNT; i++)
		vec_deinit(&writer->features[i]);
	vec_deinit(&writer->record);
}

bool perf_write_record(struct perf_writer *writer, const struct perf_event_header *record)
{
	if (admits(writer, record->size))
		output_write(&writer->output, record, record->size);
	return !writer->is_full;
}

void perf_write_lost(struct perf_writer *writer, const struct record_origin *origin, uint64_t count)
{
	add_u64(writer, origin->event_id);
	add_u64(writer, count);
	emit(writer, PERF_RECORD_LOST, 0, origin);
}

/* Whose address space a record is about. */
static uint16_t mode_of(const struct record_origin *origin)
{
	return origin->pid == ID_UNKNOWN ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
}

void perf_write_lost_samples(struct perf_writer *writer, const struct record_origin *origin,
			     uint64_t count)
{
	add_u64(writer, count);
	emit(writer, PERF_RECORD_LOST_SAMPLES, 0, origin);
}

void perf_write_comm(struct perf_writer *writer, const struct record_origin *origin,
		     const char *comm, bool is_exec)
{
	add_pair(writer, origin->pid, origin->tid);
	add(writer, comm, strlen(comm) + 1);
	emit(writer, PERF_RECORD_COMM, is_exec ? PERF_RECORD_MISC_COMM_EXEC : 0, origin);
}

void perf_write_task(struct perf_writer *writer, const struct record_origin *origin, uint32_t type,
		     const int32_t ids[static 4])
{
	add(writer, ids, 4 * sizeof(*ids));
	add_u64(writer, origin->time_ns);
	emit(writer, type, 0, origin);
}

void perf_write_mapping(struct perf_writer *writer, const struct record_origin *origin,
			const struct writer_mapping *mapping)
{
	const struct build_id *id = &mapping->build_id;
	uint8_t identity[24] = { id->size_bytes };
	uint16_t misc = mode_of(origin);

	misc |= id->size_bytes ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0;
	misc |= mapping->prot & PROT_EXEC ? 0 : PERF_RECORD_MISC_MMAP_DATA;
	if (id->size_bytes)
		memcpy(identity + 4, id->bytes, id->size_bytes);
	else
		memcpy(identity + 8, &mapping->inode, sizeof(mapping->inode));
	add_pair(writer, origin->pid, origin->tid);
	add_u64(writer, mapping->start);
	add_u64(writer, mapping->size_bytes);
	add_u64(writer, mapping->offset);
	add(writer, identity, sizeof(identity));
	add_pair(writer, mapping->prot, mapping->flags);
	add(writer, mapping->path, strlen(mapping->path) + 1);
	emit(writer, PERF_RECORD_MMAP2, misc, origin);
}

void perf_write_kernel_mapping(struct perf_writer *writer, const struct record_origin *origin,
			       const struct writer_mapping *mapping)
{
	add_pair(writer, ID_UNKNOWN, 0);
	add_u64(writer, mapping->start);
	add_u64(writer, mapping->size_bytes);
	add_u64(writer, mapping->offset);
	add(writer, mapping->path, strlen(mapping->path) + 1);
	emit(writer, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, origin);
}

void perf_write_kernel_unmapping(struct perf_writer *writer, const struct record_origin *origin,
				 uint64_t start, uint32_t size_bytes, const char *name)
{
	add_u64(writer, start);
	add_pair(writer, size_bytes,
		 PERF_RECORD_KSYMBOL_TYPE_OOL | PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER << 16);
	add(writer, name, strlen(name) + 1);
	emit(writer, PERF_RECORD_KSYMBOL, 0, origin);
}

void perf_write_poke(struct perf_writer *writer, const struct record_origin *origin,
		     uint64_t address, const void *bytes, uint16_t size_bytes)
{
	uint16_t sizes[] = { 0, size_bytes };

	add_u64(writer, address);
	add(writer, sizes, sizeof(sizes));
	add(writer, bytes, size_bytes);
	emit(writer, PERF_RECORD_TEXT_POKE, mode_of(origin), origin);
}

void perf_write_ksymbol(struct perf_writer *writer, const struct record_origin *origin,
			uint16_t type, uint64_t address, uint32_t size_bytes, const char *name)
{
	add_u64(writer, address);
	add_pair(writer, size_bytes, type);
	add(writer, name, strlen(name) + 1);
	emit(writer, PERF_RECORD_KSYMBOL, 0, origin);
}

void perf_write_trace_id(struct perf_writer *writer, const struct record_origin *origin,
			 uint8_t trace_id, uint32_t sink_id)
{
	/* Minor version 1 has the sink. */
	add_u64(writer, 1ULL << 56 | (uint64_t)sink_id << 8 | trace_id);
	emit(writer, PERF_RECORD_AUX_OUTPUT_HW_ID, 0, origin);
}

void perf_write_itrace_start(struct perf_writer *writer, const struct record_origin *origin)
{
	add_pair(writer, origin->pid, origin->tid);
	emit(writer, PERF_RECORD_ITRACE_START, 0, origin);
}

void perf_write_aux(struct perf_writer *writer, const struct record_origin *origin, uint64_t offset,
		    uint64_t size_bytes, uint64_t flags)
{
	add_u64(writer, offset);
	add_u64(writer, size_bytes);
	add_u64(writer, flags);
	emit(writer, PERF_RECORD_AUX, 0, origin);
}

/* The index is a count, and then where each AUXTRACE record lies. */
static void index_trace(struct perf_writer *writer)
{
	byte_vec *index = &writer->features[WRITER_AUXTRACE];
	struct file_section entry = { writer->output.size_bytes, AUXTRACE_BYTES };

	if (!index->count)
		put(writer, index, zeros, sizeof(uint64_t));
	put(writer, index, &entry, sizeof(entry));
	uint64_t count = index->count / sizeof(entry);

	if (index->count)
		memcpy(index->items, &count, sizeof(count));
}

void perf_write_trace(struct perf_writer *writer, const struct writer_trace *trace)
{
	size_t size_bytes = trace->size_bytes + trace->wrapped_bytes;
	uint64_t room = room_bytes(writer);

	if (!admits(writer, AUXTRACE_BYTES + size_bytes)) {
		size_bytes = (room - MIN(room, AUXTRACE_BYTES)) / CUT_BYTES * CUT_BYTES;
		if (!size_bytes)
			return;
	}
	size_t first_bytes = MIN(size_bytes, trace->size_bytes), padding = -size_bytes % 8;

	writer->trace_bytes += size_bytes;
	index_trace(writer);
	add_u64(writer, size_bytes + padding);
	add_u64(writer, trace->offset);
	/* The reference, which has only to be unique. */
	add_u64(writer, writer->output.size_bytes);
	add_pair(writer, trace->buffer_index, trace->tid);
	add_pair(writer, trace->cpu, 0);
	emit(writer, TOOL_AUXTRACE, 0, NULL);
	output_write(&writer->output, trace->bytes, first_bytes);
	output_write(&writer->output, trace->wrapped, size_bytes - first_bytes);
	output_write(&writer->output, zeros, padding);
}

void perf_write_trace_info(struct perf_writer *writer, uint32_t type, const uint64_t *words,
			   size_t word_count)
{
	add_pair(writer, type, 0);
	add(writer, words, word_count * sizeof(*words));
	emit(writer, TOOL_AUXTRACE_INFO, 0, NULL);
}

void perf_write_clock(struct perf_writer *writer, const struct clock_conversion *clock)
{
	uint8_t capabilities[] = { clock->valid, clock->is_short };

	add_u64(writer, clock->shift);
	add_u64(writer, clock->mult);
	add_u64(writer, clock->zero);
	add_u64(writer, clock->cycles);
	add_u64(writer, clock->mask);
	add(writer, capabilities, sizeof(capabilities));
	emit(writer, TOOL_TIME_CONV, 0, NULL);
}

void perf_write_round(struct perf_writer *writer)
{
	emit(writer, TOOL_FINISHED_ROUND, 0, NULL);
}
