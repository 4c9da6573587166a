/* Prints, as JSON, what the input layer makes of a recording: opened PATH */
#include <inttypes.h>
#include <stdio.h>

#include "formats/input.h"

static void print_text(const char *text)
{
	putchar('"');
	for (const unsigned char *at = (const unsigned char *)text; *at; at++)
		printf(*at < ' ' || *at > '~' || *at == '"' || *at == '\\' ? "\\u%04x" : "%c", *at);
	putchar('"');
}

static void print_hex(const char *key, const uint8_t *bytes, size_t size_bytes)
{
	printf(",\"%s\":\"", key);
	for (size_t i = 0; i < size_bytes; i++)
		printf("%02x", bytes[i]);
	putchar('"');
}

static const char *reason_name(enum gap_reason reason)
{
	static const char *const names[GAP_REASON_COUNT] = {
		[GAP_NONE] = "",
		[GAP_FILE_TRUNCATED] = "truncated",
		[GAP_FILE_DAMAGED] = "damaged",
		[GAP_FILE_UNFINISHED] = "unfinished",
		[GAP_RECORDS_LOST] = "lost",
		[GAP_TRACE_MISSING] = "missing",
		[GAP_BUFFER_WRAPPED] = "wrapped",
		[GAP_AUX_TRUNCATED] = "no room",
		[GAP_UNKNOWN_SOURCE] = "unknown source",
		[GAP_UNTRACED] = "untraced",
		[GAP_NO_SYNC] = "no sync",
	};

	return names[reason] ? names[reason] : "other";
}

static void print_fragment(const struct recording *recording, const struct fragment *fragment)
{
	bool is_raw = fragment->framing == FRAMING_RAW;
	const char *comma = "";

	printf("{\"raw\":%s,\"cpu\":%d,\"pid\":%d,\"tid\":%d,\"events\":[%u,%u],\"lost\":[\"%s\",\"%s\"]",
	       is_raw ? "true" : "false", fragment->cpu, fragment->pid, fragment->tid,
	       fragment->first_event, fragment->end_event, reason_name(fragment->lost_before),
	       reason_name(fragment->lost_after));
	print_hex("bytes", fragment->bytes, fragment->size_bytes);
	if (is_raw) {
		printf(",\"source\":%u}", fragment->origin);
		return;
	}
	printf(",\"source_of_id\":{");
	for (unsigned id = 0; id < TRACE_ID_COUNT; id++) {
		unsigned source = recording->sinks.items[fragment->origin].source_of_id[id];

		if (source == SOURCE_UNKNOWN)
			continue;
		printf("%s\"%#x\":%u", comma, id, source);
		comma = ",";
	}
	printf("}}");
}

static void print_event(UNUSED const struct recording *recording, const struct event *event)
{
	static const char *const kinds[] = {
		[EVENT_UNMAP] = "unmap", [EVENT_SYMBOL] = "symbol", [EVENT_COMM] = "comm",
		[EVENT_EXEC] = "exec",	 [EVENT_FORK] = "fork",	    [EVENT_EXIT] = "exit",
	};
	static const char *const maps[] = { "file",   "vdso",	 "anonymous", "kernel",
					    "module", "ksymbol", "dump",      "bytes" };
	const struct map_event *map = &event->map;

	printf("{\"kind\":\"%s\",\"pid\":%d,\"tid\":%d,\"name\":",
	       event->kind == EVENT_MAP ? maps[map->kind] : kinds[event->kind], event->pid,
	       event->tid);
	if (event->kind == EVENT_MAP || event->kind == EVENT_UNMAP) {
		print_text(map->name);
		printf(",\"start\":%" PRIu64 ",\"executable\":%d", map->start, map->executable);
		print_hex("build_id", map->build_id.bytes, map->build_id.size_bytes);
		print_hex("bytes", map->bytes, map->bytes ? map->size_bytes : 0);
	} else {
		print_text(event->kind == EVENT_COMM || event->kind == EVENT_EXEC ? event->comm :
										    "");
	}
	putchar('}');
}

static void print_source(UNUSED const struct recording *recording,
			 const struct trace_source *source)
{
	printf("{\"protocol\":\"%s\",\"cpu\":%d,\"trace_id\":%u,\"virtual\":%d,\"cycles\":%d}",
	       protocol_name(source->protocol), source->cpu, source->trace_id,
	       source->virtual_timestamps, source_counts_cycles(source));
}

static void print_gap(UNUSED const struct recording *recording, const struct input_gap *gap)
{
	printf("[\"%s\",%" PRIu64 ",%" PRIu64 "]", reason_name(gap->reason), gap->count,
	       gap->size_bytes);
}

static void print_fact(UNUSED const struct recording *recording, const struct fact *fact)
{
	putchar('[');
	print_text(fact->name);
	putchar(',');
	print_text(fact->value);
	putchar(']');
}

static void print_count(UNUSED const struct recording *recording, const struct record_count *count)
{
	printf("[\"%s\",%" PRIu64 "]", count->name, count->count);
}

#define PRINT_LIST(recording, member, print)                                        \
	do {                                                                        \
		printf("],\"" #member "\":[");                                      \
		vec_for_each(item, &(recording)->member) {                          \
			fputs(item > (recording)->member.items ? "," : "", stdout); \
			print(recording, item);                                     \
		}                                                                   \
	} while (0)

static bool count_record(void *context, UNUSED const struct input_record *record)
{
	++*(uint64_t *)context;
	return true;
}

static void print_recording(const struct recording *recording, uint64_t visited)
{
	printf("{\"records\":%" PRIu64 ",\"visited\":%" PRIu64 ",\"samples\":%" PRIu64
	       ",\"emulated\":%d,\"folder\":",
	       recording->records, visited, recording->samples, recording->emulated);
	print_text(recording->folder);
	printf(",\"no_trace\":");
	print_text(recording->no_trace_message ? recording->no_trace_message : "");
	printf(",\"ns_at_1000_ticks\":[");
	if (recording->clock.valid)
		printf("%" PRIu64, clock_to_ns(&recording->clock, 1000));
	PRINT_LIST(recording, sources, print_source);
	PRINT_LIST(recording, fragments, print_fragment);
	PRINT_LIST(recording, events, print_event);
	PRINT_LIST(recording, gaps, print_gap);
	PRINT_LIST(recording, facts, print_fact);
	PRINT_LIST(recording, record_counts, print_count);
	printf("]}\n");
}

int main(int argc, char **argv)
{
	struct input_options options = { 0 };
	struct recording recording = { 0 };
	struct sl_error *error;
	uint64_t visited = 0;

	if (argc != 2)
		return 2;
	error = input_open(argv[1], &options, &recording);
	if (!error)
		error = input_visit_records(&recording, count_record, &visited);
	if (error)
		fprintf(stderr, "%s\n", sl_error_message(error));
	else
		print_recording(&recording, visited);
	recording_deinit(&recording);
	if (!error)
		return 0;
	sl_error_destroy(error);
	return 1;
}
