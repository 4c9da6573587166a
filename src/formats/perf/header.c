#include "formats/perf/header.h"

#include <inttypes.h>

#include "formats/archive.h"

#define PIPE_HEADER_BYTES 16
#define FILE_HEADER_BYTES 104
#define SECTION_BYTES 16

static bool starts_with(struct mapped_file file, const char *magic, size_t size_bytes)
{
	return file.size_bytes >= size_bytes && !memcmp(file.bytes, magic, size_bytes);
}

static const char *why_not_perf_data(struct mapped_file file)
{
	static const char blank_header[FILE_HEADER_BYTES];

	if (!file.size_bytes)
		return "is empty: the recorder wrote nothing; record again, and read its messages";
	if (starts_with(file, "2ELIFREP", PERF_MAGIC_BYTES))
		return "was recorded on a big-endian machine; only little-endian recordings can be read";
	if (starts_with(file, "PERFFILE", PERF_MAGIC_BYTES))
		return "is in version 1 of the perf.data format; record again with a newer perf";
	if (starts_with(file, blank_header, sizeof(blank_header)))
		return "has zeros in place of a perf.data header, as when simpleperf is killed; record again, and stop the recorder with Ctrl-C";
	if (starts_with(file, ARCHIVE_MAGIC, strlen(ARCHIVE_MAGIC)))
		return "is an archive, which cannot be read from a pipe or as part of a directory; save it as a file, and pass that with -i";
	if (starts_with(file, "\177ELF", 4))
		return "is an ELF file, not a perf.data; pass the recording with -i, and programs with --code";
	if (starts_with(file, "\x1f\x8b", 2) || starts_with(file, "\x28\xb5\x2f\xfd", 4) ||
	    starts_with(file, "\3757zXZ", 5) || starts_with(file, "BZh", 3))
		return "is a compressed file, not a perf.data; unpack it first";
	return "is not a perf.data (it does not start with " PERF_MAGIC
	       "); for a bare dump of a trace sink, pass --registers";
}

static struct sl_error *cut_short(const char *name, struct mapped_file file, const char *part)
{
	return error_create(
		SL_ERROR_INPUT,
		"%s: is truncated: it ends after %zu bytes, inside its %s; copy or record it again",
		name, file.size_bytes, part);
}

static struct sl_error *bad_size(const char *name, const char *what, uint64_t size_bytes)
{
	return error_create(SL_ERROR_INPUT,
			    "%s: is damaged: its header gives %" PRIu64
			    " bytes as the size of %s; copy or record it again",
			    name, size_bytes, what);
}

/* Reads an {offset, size} pair from @from, and returns that part of @file. */
static struct reader read_section(struct reader *from, struct mapped_file file)
{
	struct reader whole = reader_of(file.bytes, file.size_bytes);
	uint64_t offset = read_u64(from);
	uint64_t size_bytes = read_u64(from);

	whole.overrun = from->overrun;
	read_bytes(&whole, offset);
	return read_part(&whole, size_bytes);
}

static struct sl_error *read_attrs(struct reader table, uint64_t entry_bytes,
				   struct mapped_file file, const char *name,
				   struct perf_attrs *attrs)
{
	size_t id_bytes = 0;

	if (entry_bytes < ATTR_MIN_BYTES + SECTION_BYTES || table.left % entry_bytes)
		return bad_size(name, "an event attribute", entry_bytes);
	while (table.left) {
		struct reader attr = read_part(&table, entry_bytes - SECTION_BYTES);
		struct reader ids = read_section(&table, file);
		struct sl_error *error;

		/* Lists that overlap would make the work grow with the square of the file. */
		id_bytes += ids.left;
		if (ids.overrun || id_bytes > file.size_bytes)
			return error_create(
				SL_ERROR_INPUT,
				"%s: is damaged or truncated: its lists of event ids do not fit in it; copy or record it again",
				name);
		error = perf_attrs_add(attrs, attr, ids);
		if (error)
			return error;
	}
	return NULL;
}

static void find_features(struct perf_header *header, const uint8_t *bitmap,
			  struct mapped_file file)
{
	uint64_t table_offset = header->data_offset + header->data_bytes;
	struct reader table = reader_of(file.bytes + table_offset, file.size_bytes - table_offset);

	for (unsigned id = 0; id < FEATURE_COUNT; id++)
		if (bitmap[id / 8] >> id % 8 & 1)
			header->features[id] = read_section(&table, file);
}

/* A size of 0 is true only if the table of features comes next; a record never reads as one. */
static bool is_unfinished(const struct perf_header *header, struct mapped_file file)
{
	struct reader next =
		reader_of(file.bytes + header->data_offset, file.size_bytes - header->data_offset);

	return !header->data_bytes && read_section(&next, file).overrun;
}

static struct sl_error *read_file_form(struct reader fields, struct mapped_file file,
				       const char *name, struct perf_attrs *attrs,
				       struct perf_header *header)
{
	uint64_t entry_bytes = read_u64(&fields);
	struct reader attr_table = read_section(&fields, file);
	const uint8_t *bitmap;
	uint64_t left_bytes;

	header->data_offset = read_u64(&fields);
	header->data_bytes = read_u64(&fields);
	read_bytes(&fields, SECTION_BYTES);
	bitmap = read_bytes(&fields, FEATURE_COUNT / 8);
	if (!bitmap)
		return cut_short(name, file, "header");
	if (attr_table.overrun || header->data_offset > file.size_bytes)
		return cut_short(name, file, "event attributes");
	left_bytes = file.size_bytes - header->data_offset;
	header->unfinished = is_unfinished(header, file);
	header->cut_bytes = header->data_bytes - MIN(header->data_bytes, left_bytes);
	if (header->unfinished || header->cut_bytes)
		header->data_bytes = left_bytes;
	else
		find_features(header, bitmap, file);
	return read_attrs(attr_table, entry_bytes, file, name, attrs);
}

struct sl_error *perf_header_read(struct mapped_file file, const char *name,
				  struct perf_attrs *attrs, struct perf_header *ret)
{
	struct reader fields = reader_of(file.bytes, file.size_bytes);
	uint64_t header_bytes;

	memset(ret, 0, sizeof(*ret));
	if (!file.size_bytes ||
	    !starts_with(file, PERF_MAGIC, MIN(file.size_bytes, PERF_MAGIC_BYTES)))
		return error_create(SL_ERROR_INPUT, "%s: %s", name, why_not_perf_data(file));
	read_bytes(&fields, PERF_MAGIC_BYTES);
	header_bytes = read_u64(&fields);
	if (fields.overrun)
		return cut_short(name, file, "header");
	if (header_bytes >= FILE_HEADER_BYTES)
		return read_file_form(fields, file, name, attrs, ret);
	if (header_bytes != PIPE_HEADER_BYTES)
		return bad_size(name, "the header", header_bytes);
	ret->is_pipe = true;
	ret->data_offset = PIPE_HEADER_BYTES;
	ret->data_bytes = fields.left;
	return NULL;
}
