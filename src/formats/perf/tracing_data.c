#include "formats/perf/tracing_data.h"

#include <unistd.h>

static void put(struct perf_writer *writer, const void *bytes, size_t size_bytes)
{
	perf_feature_bytes(writer, WRITER_TRACING_DATA, bytes, size_bytes);
}

static void put_sized(struct perf_writer *writer, const char *text, uint64_t size_bytes)
{
	put(writer, &size_bytes, sizeof(size_bytes));
	put(writer, text, size_bytes);
}

void tracing_data_begin(struct perf_writer *writer, size_t tracepoint_count)
{
	/* The magic, the version, the byte order and the size of a long. */
	static const char start[] = "\027\010Dtracing0.6\0\0\010";
	static const char page[] = "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
				   "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
				   "\tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;\n";

	put(writer, start, sizeof(start) - 1);
	perf_feature_u32(writer, WRITER_TRACING_DATA, (uint32_t)getpagesize());
	/* These describe ftrace's own ring, which no sample came through. perf wants the first. */
	put(writer, "header_page", sizeof("header_page"));
	put_sized(writer, page, sizeof(page) - 1);
	put(writer, "header_event", sizeof("header_event"));
	put_sized(writer, "", 0);
	perf_feature_u32(writer, WRITER_TRACING_DATA, 0);
	perf_feature_u32(writer, WRITER_TRACING_DATA, (uint32_t)tracepoint_count);
}

/* Each is a group of one, which spares sorting them. */
void tracing_data_add(struct perf_writer *writer, const char *prefix, const char *group,
		      const char *format, size_t format_bytes)
{
	put(writer, prefix, strlen(prefix));
	put(writer, group, strlen(group) + 1);
	perf_feature_u32(writer, WRITER_TRACING_DATA, 1);
	put_sized(writer, format, format_bytes);
}

void tracing_data_end(struct perf_writer *writer)
{
	/* No kernel symbols, printk formats or command names. */
	perf_feature_u32(writer, WRITER_TRACING_DATA, 0);
	perf_feature_u32(writer, WRITER_TRACING_DATA, 0);
	put_sized(writer, "", 0);
}
