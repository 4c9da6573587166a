/* The harness for C tests. Each TEST registers itself; check.c runs them and prints TAP. */
#ifndef TESTS_CHECK_H
#define TESTS_CHECK_H

#include "base/error.h"

void check_register(const char *name, void (*body)(void));
/* These end the running test. */
__attribute__((noreturn))
PRINTF_LIKE(3, 4) void check_fail(const char *file, int line, const char *format, ...);
__attribute__((noreturn)) void check_skip(const char *reason);

void check_equal(const char *file, int line, const char *what, uint64_t got, uint64_t wanted);
void check_text(const char *file, int line, const char *what, const char *got, const char *wanted);
void check_ok(const char *file, int line, struct sl_error *error);

/* The path of a file under the corpus, valid until the next call. Skips the test without it. */
const char *check_corpus(const char *name);
/* Seeded, so that a property test is the same on every run. */
uint64_t check_random(uint64_t *state);

#define TEST(name)                                                     \
	static void name(void);                                        \
	__attribute__((constructor)) static void register_##name(void) \
	{                                                              \
		check_register(#name, name);                           \
	}                                                              \
	static void name(void)

#define CHECK(condition) ((condition) ? (void)0 : check_fail(__FILE__, __LINE__, "%s", #condition))
#define CHECK_EQUAL(got, wanted) \
	check_equal(__FILE__, __LINE__, #got, (uint64_t)(got), (uint64_t)(wanted))
#define CHECK_TEXT(got, wanted) check_text(__FILE__, __LINE__, #got, got, wanted)
#define CHECK_OK(call) check_ok(__FILE__, __LINE__, call)

#endif
