#include "check.h"

#include <inttypes.h>
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/map.h"
#include "base/vec.h"

enum outcome {
	PASSED,
	FAILED,
	SKIPPED,
};

struct test {
	const char *name;
	void (*body)(void);
};

static VEC(struct test) tests;
static jmp_buf test_end;
static const char *skip_reason;

void check_register(const char *name, void (*body)(void))
{
	if (!vec_push(&tests, (struct test){ name, body }))
		abort();
}

void check_fail(const char *file, int line, const char *format, ...)
{
	va_list args;

	printf("# %s:%d: ", file, line);
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	printf("\n");
	longjmp(test_end, FAILED);
}

void check_skip(const char *reason)
{
	skip_reason = reason;
	longjmp(test_end, SKIPPED);
}

void check_equal(const char *file, int line, const char *what, uint64_t got, uint64_t wanted)
{
	if (got != wanted)
		check_fail(file, line,
			   "%s is %" PRId64 " (%#" PRIx64 "), not %" PRId64 " (%#" PRIx64 ")", what,
			   got, got, wanted, wanted);
}

void check_text(const char *file, int line, const char *what, const char *got, const char *wanted)
{
	if (!got || strcmp(got, wanted) != 0)
		check_fail(file, line, "%s is \"%s\", not \"%s\"", what, got ? got : "(null)",
			   wanted);
}

void check_ok(const char *file, int line, struct sl_error *error)
{
	if (error)
		check_fail(file, line, "%s", sl_error_message(error));
}

const char *check_corpus(const char *name)
{
	const char *corpus = getenv("SIGHTLINE_CORPUS");
	static char path[PATH_MAX];

	(void)snprintf(path, sizeof(path), "%s/%s", corpus ? corpus : "../shared/corpus", name);
	if (access(path, R_OK) != 0)
		check_skip("the corpus is absent");
	return path;
}

uint64_t check_random(uint64_t *state)
{
	return hash_pair(++*state, 1);
}

static bool run_test(const struct test *test, size_t number)
{
	switch (setjmp(test_end)) {
	case PASSED:
		test->body();
		printf("ok %zu - %s\n", number, test->name);
		return true;
	case SKIPPED:
		printf("ok %zu - %s # SKIP %s\n", number, test->name, skip_reason);
		return true;
	default:
		printf("not ok %zu - %s\n", number, test->name);
		return false;
	}
}

int main(void)
{
	bool passed = true;

	(void)setvbuf(stdout, NULL, _IOLBF, 0);
	printf("1..%zu\n", tests.count);
	for (size_t i = 0; i < tests.count; i++)
		passed &= run_test(&tests.items[i], i + 1);
	vec_deinit(&tests);
	return !passed;
}
