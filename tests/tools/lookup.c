/*
 * Prints all that the code and debug layers say about one map, for the tests that
 * compare them with binutils. The arguments are KEY=VALUE; fields are split by tabs.
 */
#include <inttypes.h>
#include <stdio.h>

#include "code/jit.h"
#include "symbols/debug.h"

#define PID 4242

static void must(struct sl_error *error)
{
	if (!error)
		return;
	(void)fprintf(stderr, "%s\n", sl_error_message(error));
	sl_error_destroy(error);
	_Exit(1);
}

static const char *argument(char **arguments, const char *key)
{
	size_t length = strlen(key);

	for (; *arguments; arguments++)
		if (strncmp(*arguments, key, length) == 0 && (*arguments)[length] == '=')
			return *arguments + length + 1;
	return NULL;
}

static uint64_t number(char **arguments, const char *key)
{
	const char *text = argument(arguments, key);

	return text ? strtoull(text, NULL, 0) : 0;
}

static struct map_event map_of(char **arguments)
{
	static const char *const kinds[] = {
		[MAP_KIND_FILE] = "file",      [MAP_KIND_VDSO] = "vdso",
		[MAP_KIND_ANONYMOUS] = "anon", [MAP_KIND_KERNEL] = "kernel",
		[MAP_KIND_MODULE] = "module",  [MAP_KIND_KSYMBOL] = "ksymbol",
		[MAP_KIND_DUMP] = "dump",      [MAP_KIND_BYTES] = "bytes",
	};
	const char *kind = argument(arguments, "kind"), *id = argument(arguments, "build_id");
	struct map_event map = {
		.start = number(arguments, "start"),
		.size_bytes = number(arguments, "size"),
		.offset = number(arguments, "offset"),
		.name = argument(arguments, "name"),
		.path = argument(arguments, "name"),
		.bytes = (const uint8_t *)argument(arguments, "bytes"),
	};

	for (size_t i = 0; kind && i < ARRAY_SIZE(kinds); i++)
		if (strcmp(kind, kinds[i]) == 0)
			map.kind = (enum map_kind)i;
	for (; id && id[0] && id[1] && map.build_id.size_bytes < sizeof(map.build_id.bytes);
	     id += 2)
		map.build_id.bytes[map.build_id.size_bytes++] =
			(uint8_t)strtoul((char[]){ id[0], id[1], '\0' }, NULL, 16);
	return map;
}

static void print_problem(enum gap_reason gap, const char *problem)
{
	static const char *const reasons[GAP_REASON_COUNT] = {

		[GAP_MISSING_CODE] = "missing",	    [GAP_WRONG_CODE] = "wrong",
		[GAP_ANONYMOUS_CODE] = "anonymous", [GAP_FILE_TRUNCATED] = "truncated",
		[GAP_FILE_DAMAGED] = "damaged",
	};

	if (problem)
		printf("problem\t%s\t%s\n", reasons[gap] ? reasons[gap] : "other", problem);
}

static void print_spans(struct code *code, uint64_t end)
{
	struct code_span span;

	for (uint64_t at = 0; at < end && (!code_problem(code) || code_found_path(code)); at++) {
		if (code_span_at(code, at, &span) != GAP_NONE)
			continue;
		printf("span\t%" PRIu64 "\t%" PRIu64 "\t", span.start, span.end);
		for (uint64_t i = 0; i < MIN(span.end - span.start, 16); i++)
			printf("%02x", span.bytes[i]);
		printf("\n");
		at = span.end - 1;
	}
}

/* An answer that does not hold the offset asked for ends the program. */
static void print_names(struct debug *debug, struct code *code, uint64_t start, uint64_t end)
{
	struct source_line line;
	struct symbol symbol;

	for (uint64_t at = start; at < end; at = symbol.end) {
		must(debug_symbol(debug, code, at, &symbol));
		if (symbol.start > at || symbol.end <= at)
			abort();
		if (symbol.name)
			printf("symbol\t%" PRIu64 "\t%" PRIu64 "\t%s\n", at, symbol.end,
			       symbol.name);
	}
	for (uint64_t at = start; at < end; at = line.end) {
		must(debug_line(debug, code, at, &line));
		if (line.start > at || line.end <= at)
			abort();
		if (line.file)
			printf("line\t%" PRIu64 "\t%" PRIu64 "\t%s:%u\n", at, line.end, line.file,
			       line.line);
	}
}

static void print_jit_dump(struct code_store *store, struct debug *debug,
			   const struct map_event *map)
{
	const struct jit_dump *dump;

	must(jit_dump_get(store, map, &dump));
	print_problem(dump->gap, dump->problem);
	vec_for_each(load, &dump->loads) {
		printf("load\t%" PRIu64 "\t%" PRIu64 "\t%u\n", load->address,
		       load->address + load->size_bytes, code_index(load->code));
		print_spans(load->code, load->size_bytes);
		print_names(debug, load->code, 0, UINT64_MAX);
	}
}

static void print_map(struct code_store *store, struct debug *debug, const struct map_event *map)
{
	struct code_span span;
	struct code *code;
	uint64_t offset;

	must(code_store_get(store, map, PID, &offset, &code));
	print_problem(code_span_at(code, offset, &span), code_problem(code));
	if (code_found_path(code))
		printf("found\t%s\n", code_found_path(code));
	print_spans(code, offset + map->size_bytes);
	print_names(debug, code, offset, offset + map->size_bytes);
}

int main(UNUSED int count, char **arguments)
{
	const char *path = argument(arguments, "code");
	struct recording recording = { .arch = argument(arguments, "arch"),
				       .folder = argument(arguments, "folder") };
	struct code_options options = {
		.symfs = argument(arguments, "symfs"),
		.vmlinux = argument(arguments, "vmlinux"),
		.kallsyms = argument(arguments, "kallsyms"),
		.paths = &path,
		.path_count = path != NULL,
	};
	struct map_event map = map_of(arguments);
	struct code_store *store;
	struct debug *debug;

	must(code_store_create(&recording, &options, &store));
	must(debug_create(store, &debug));
	if (jit_is_dump(&map))
		print_jit_dump(store, debug, &map);
	else
		print_map(store, debug, &map);
	debug_destroy(debug);
	code_store_destroy(store);
	return 0;
}
