#include "formats/perf/records.h"

#include <zstd.h>
#include <zstd_errors.h>

#define UNPACKED_RECORD_MAX_BYTES UINT16_MAX

/* All compressed records are one zstd stream, which is unpacked a buffer at a time. */
struct unpacker {
	ZSTD_DStream *stream;
	ZSTD_inBuffer input;
	/* The stream may hold more output even though it has taken all the input. */
	bool has_output;
	/* What is still to come of the last record's payload, and whether it is trace. */
	uint64_t payload_bytes;
	bool payload_is_trace;
	size_t start, end;
	uint8_t unpacked[4 * UNPACKED_RECORD_MAX_BYTES];
};

struct perf_records perf_records_of(const uint8_t *file, struct reader records)
{
	return (struct perf_records){ .file = file, .rest = records };
}

void perf_records_deinit(struct perf_records *walk)
{
	if (walk->unpacker)
		ZSTD_freeDStream(walk->unpacker->stream);
	free(walk->unpacker);
	walk->unpacker = NULL;
}

/* Steps over one record, but not its payload. */
static ALWAYS_INLINE enum records_end parse_record(struct reader *from, struct perf_record *ret)
{
	struct reader fields;

	ret->type = read_u32(from);
	ret->misc = read_u16(from);
	ret->size_bytes = read_u16(from);
	if (from->overrun)
		return RECORDS_CUT;
	if (ret->type >= RECORD_FIRST_SIMPLEPERF)
		ret->size_bytes |= (uint32_t)ret->misc << 16;
	if (!ret->type || (ret->type & ~(uint32_t)RECORD_FIRST_SIMPLEPERF) >= RECORD_TYPE_RANGE ||
	    ret->size_bytes < RECORD_HEADER_BYTES)
		return RECORDS_DAMAGED;
	fields = ret->body = read_part(from, ret->size_bytes - RECORD_HEADER_BYTES);
	if (from->overrun)
		return RECORDS_CUT;
	ret->payload = NULL;
	ret->payload_bytes = ret->type == RECORD_AUXTRACE     ? read_u64(&fields) :
			     ret->type == RECORD_TRACING_DATA ? read_u32(&fields) :
								0;
	return fields.overrun ? RECORDS_DAMAGED : RECORDS_COMPLETE;
}

static void start_unpacking(struct perf_records *walk, const struct perf_record *record)
{
	struct reader packed = record->body;

	if (record->type == RECORD_COMPRESSED2)
		packed = read_part(&packed, read_u64(&packed));
	if (packed.overrun) {
		walk->end = RECORDS_DAMAGED;
		return;
	}
	if (!walk->unpacker) {
		walk->unpacker = calloc(1, sizeof(*walk->unpacker));
		if (walk->unpacker)
			walk->unpacker->stream = ZSTD_createDStream();
	}
	if (!walk->unpacker || !walk->unpacker->stream)
		walk->error = error_no_memory();
	else
		walk->unpacker->input = (ZSTD_inBuffer){ packed.at, packed.left, 0 };
}

/* False if the compressed records so far hold no more. */
static bool unpack_more(struct perf_records *walk)
{
	struct unpacker *unpacker = walk->unpacker;
	ZSTD_outBuffer output = { unpacker->unpacked, sizeof(unpacker->unpacked),
				  unpacker->end - unpacker->start };
	size_t result;

	if (unpacker->input.pos == unpacker->input.size && !unpacker->has_output)
		return false;
	memmove(unpacker->unpacked, unpacker->unpacked + unpacker->start, output.pos);
	result = ZSTD_decompressStream(unpacker->stream, &output, &unpacker->input);
	unpacker->start = 0;
	unpacker->end = output.pos;
	unpacker->has_output = output.pos == output.size;
	if (!ZSTD_isError(result))
		return true;
	if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
		walk->error = error_no_memory();
	walk->end = RECORDS_DAMAGED;
	return false;
}

static void pass_payload(struct perf_records *walk)
{
	struct unpacker *unpacker = walk->unpacker;
	size_t size_bytes = MIN(unpacker->payload_bytes, unpacker->end - unpacker->start);

	if (size_bytes && unpacker->payload_is_trace && walk->take_payload)
		walk->error = walk->take_payload(walk->context,
						 unpacker->unpacked + unpacker->start, size_bytes);
	unpacker->start += size_bytes;
	unpacker->payload_bytes -= size_bytes;
}

static bool next_unpacked(struct perf_records *walk, struct perf_record *ret)
{
	struct unpacker *unpacker = walk->unpacker;

	do {
		struct reader ready;
		enum records_end end;

		pass_payload(walk);
		if (walk->error)
			return false;
		ready = reader_of(unpacker->unpacked + unpacker->start,
				  unpacker->end - unpacker->start);
		end = parse_record(&ready, ret);
		if (end == RECORDS_DAMAGED || ret->size_bytes > UNPACKED_RECORD_MAX_BYTES) {
			walk->end = RECORDS_DAMAGED;
			return false;
		}
		if (end == RECORDS_COMPLETE) {
			unpacker->start += ret->size_bytes;
			unpacker->payload_bytes = ret->payload_bytes;
			unpacker->payload_is_trace = ret->type == RECORD_AUXTRACE;
			ret->unpacked = true;
			ret->file_offset = walk->end_offset;
			return true;
		}
	} while (unpack_more(walk));
	return false;
}

bool perf_records_next(struct perf_records *walk, struct perf_record *ret)
{
	const struct unpacker *unpacker = walk->unpacker;

	if (unpacker && !walk->end && !walk->error && next_unpacked(walk, ret))
		return true;
	if (walk->end || walk->error)
		return false;
	if (!walk->rest.left) {
		if (unpacker && (unpacker->start < unpacker->end || unpacker->payload_bytes))
			walk->end = RECORDS_CUT;
		return false;
	}
	ret->unpacked = false;
	ret->file_offset = walk->end_offset = (uint64_t)(walk->rest.at - walk->file);
	walk->end = parse_record(&walk->rest, ret);
	if (walk->end)
		return false;
	if (ret->payload_bytes > walk->rest.left) {
		ret->payload_bytes = walk->rest.left;
		walk->end = RECORDS_CUT;
	}
	ret->payload = read_bytes(&walk->rest, ret->payload_bytes);
	if (ret->type == RECORD_COMPRESSED || ret->type == RECORD_COMPRESSED2)
		start_unpacking(walk, ret);
	return true;
}

const char *perf_record_name(uint32_t type)
{
	/* clang-format off */
	static const char *const kernel[] = {
		"UNKNOWN", "MMAP", "LOST", "COMM", "EXIT", "THROTTLE", "UNTHROTTLE", "FORK", "READ",
		"SAMPLE", "MMAP2", "AUX", "ITRACE_START", "LOST_SAMPLES", "SWITCH",
		"SWITCH_CPU_WIDE", "NAMESPACES", "KSYMBOL", "BPF_EVENT", "CGROUP", "TEXT_POKE",
		"AUX_OUTPUT_HW_ID", "CALLCHAIN_DEFERRED",
	};
	static const char *const tool[] = {
		"ATTR", "EVENT_TYPE", "TRACING_DATA", "BUILD_ID", "FINISHED_ROUND", "ID_INDEX",
		"AUXTRACE_INFO", "AUXTRACE", "AUXTRACE_ERROR", "THREAD_MAP", "CPU_MAP",
		"STAT_CONFIG", "STAT", "STAT_ROUND", "EVENT_UPDATE", "TIME_CONV", "FEATURE",
		"COMPRESSED", "FINISHED_INIT", "COMPRESSED2", "BPF_METADATA", "SCHEDSTAT_CPU",
		"SCHEDSTAT_DOMAIN",
	};
	static const char *const simpleperf[] = {
		"UNKNOWN", "KERNEL_SYMBOL", "DSO", "SYMBOL", "SPLIT", "SPLIT_END", "EVENT_ID",
		"CALLCHAIN", "UNWINDING_RESULT", "SIMPLEPERF_TRACING_DATA", "DEBUG",
	};
	/* clang-format on */

	if (type < ARRAY_SIZE(kernel))
		return kernel[type];
	if (type - RECORD_FIRST_TOOL < ARRAY_SIZE(tool))
		return tool[type - RECORD_FIRST_TOOL];
	if (type - RECORD_FIRST_SIMPLEPERF < ARRAY_SIZE(simpleperf))
		return simpleperf[type - RECORD_FIRST_SIMPLEPERF];
	return "UNKNOWN";
}
