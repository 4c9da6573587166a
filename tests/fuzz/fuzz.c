/* Choosing a target, and running one input under the checks that all targets have. */
#include "fuzz.h"

#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/time.h>

#include "base/map.h"

/* Of CPU time, so that a busy machine finds no hangs. */
#define HANG_SECONDS 10

static const struct target {
	const char *name;
	void (*run)(struct reader input);
} targets[] = {
	{ "archive", fuzz_archive },
	{ "console_log", fuzz_console_log },
	{ "differential", fuzz_differential },
	{ "etm", fuzz_etm },
	{ "frames", fuzz_frames },
	{ "jitdump", fuzz_jitdump },
	{ "kallsyms", fuzz_kallsyms },
	{ "perf", fuzz_perf },
	{ "perf_map", fuzz_perf_map },
	{ "profile", fuzz_profile },
	{ "sdt", fuzz_sdt },
	{ "snapshot", fuzz_snapshot },
	{ "spe", fuzz_spe },
};

static const struct target *target;
static byte_list stage;
static bool is_thorough;

void fuzz_fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	(void)fputs("FAILED: ", stderr);
	(void)vfprintf(stderr, format, args);
	(void)fputc('\n', stderr);
	va_end(args);
	abort();
}

void require_equal(const char *file, int line, const char *claim, uint64_t a, uint64_t b)
{
	if (a != b)
		fuzz_fail("%s:%d: %s, but they are %#" PRIx64 " and %#" PRIx64, file, line, claim,
			  a, b);
}

bool accepted(struct sl_error *error)
{
	if (!error)
		return true;
	REQUIRE(sl_error_kind(error) != SL_ERROR_MEMORY && strlen(sl_error_message(error)) > 0);
	sl_error_destroy(error);
	return false;
}

void require_ok(struct sl_error *error)
{
	if (error)
		fuzz_fail("%s", sl_error_message(error));
}

void append(byte_list *list, const void *bytes, size_t size_bytes)
{
	if (!size_bytes)
		return;
	REQUIRE(vec_reserve(list, size_bytes));
	memcpy(list->items + list->count, bytes, size_bytes);
	list->count += size_bytes;
}

void append_uint(byte_list *list, uint64_t value, size_t size_bytes)
{
	append(list, &value, size_bytes);
}

byte_list fuzz_read_file(const char *path)
{
	FILE *file = fopen(path, "rb");
	byte_list contents = { 0 };
	uint8_t chunk[4096];

	if (!file)
		fuzz_fail("%s: cannot be read", path);
	for (size_t count; (count = fread(chunk, 1, sizeof(chunk), file));)
		append(&contents, chunk, count);
	(void)fclose(file);
	return contents;
}

static const char *option(int argc, char **argv, const char *prefix)
{
	for (int i = 1; i < argc; i++)
		if (!strncmp(argv[i], prefix, strlen(prefix)))
			return argv[i] + strlen(prefix);
	fuzz_fail("%s is missing; see docs/testing.md", prefix);
}

static void stop_hang(UNUSED int number)
{
	abort();
}

void fuzz_start(int argc, char **argv, bool thorough)
{
	const char *name = option(argc, argv, "--target=");
	char path[PATH_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(targets); i++)
		if (!strcmp(targets[i].name, name))
			target = &targets[i];
	if (!target)
		fuzz_fail("there is no target %s", name);
	(void)snprintf(path, sizeof(path), "%s/%s.stage", option(argc, argv, "--stages="), name);
	stage = fuzz_read_file(path);
	bundle_set_stage(reader_of(stage.items, stage.count));
	is_thorough = thorough;
	/* Exports go to standard output. */
	REQUIRE(freopen("/dev/null", "w", stdout));
	REQUIRE(signal(SIGPROF, stop_hang) != SIG_ERR);
}

void fuzz_one(const uint8_t *bytes, size_t size_bytes)
{
	size_t mapped_bytes = fuzz_mapped_bytes();
	uint64_t hash = size_bytes ? hash_bytes(bytes, size_bytes) : 0;

	/* One question in eight, so that more of the time goes to the parsers. */
	choose_questions(is_thorough ? UINT64_MAX : hash & hash_pair(hash, 1) & hash_pair(hash, 2));
	setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_sec = HANG_SECONDS }, NULL);
	target->run(reader_of(bytes, size_bytes));
	setitimer(ITIMER_PROF, &(struct itimerval){ 0 }, NULL);
	REQUIRE_EQUAL(fuzz_mapped_bytes(), mapped_bytes);
}
