/* What the fuzz targets share. docs/testing.md describes them. */
#ifndef FUZZ_H
#define FUZZ_H

#include "base/reader.h"
#include "base/vec.h"
#include "sightline.h"

/* Ends the program as a crash does, so that the fuzzer keeps the input. */
PRINTF_LIKE(1, 2) _Noreturn void fuzz_fail(const char *format, ...);
#define REQUIRE(condition) \
	((condition) ? (void)0 : fuzz_fail("%s:%d: %s", __FILE__, __LINE__, #condition))
#define REQUIRE_EQUAL(a, b) require_equal(__FILE__, __LINE__, #a " == " #b, a, b)
void require_equal(const char *file, int line, const char *claim, uint64_t a, uint64_t b);
/* True if there is no error. Bad input may be refused, but not for want of memory. */
bool accepted(struct sl_error *error);
void require_ok(struct sl_error *error);

typedef VEC(uint8_t) byte_list;

void append(byte_list *list, const void *bytes, size_t size_bytes);
/* The low @size_bytes of @value. */
void append_uint(byte_list *list, uint64_t value, size_t size_bytes);
byte_list fuzz_read_file(const char *path);

/* Takes --target=NAME and --stages=FOLDER. Only a @thorough run asks every question. */
void fuzz_start(int argc, char **argv, bool thorough);
void fuzz_one(const uint8_t *bytes, size_t size_bytes);

/* Of what the library has mapped and not unmapped. */
size_t fuzz_mapped_bytes(void);

/* Opens the archive with these bytes. NULL if it is refused. */
struct sl_recording *open_archive(struct reader archive);
/* Opens the files of the stage and of @input, whose first is called @name. NULL if refused. */
struct sl_recording *open_bundle(const char *name, struct reader input);
void bundle_set_stage(struct reader stage);

/* Reports on @recording, which may be NULL, checks that the answers agree, and closes it. */
void question(struct sl_recording *recording);
/* Which of the questions the next recordings get. */
void choose_questions(uint64_t mask);

void fuzz_archive(struct reader input);
void fuzz_differential(struct reader input);
void fuzz_etm(struct reader input);
void fuzz_frames(struct reader input);
void fuzz_jitdump(struct reader input);
void fuzz_console_log(struct reader input);
void fuzz_kallsyms(struct reader input);
void fuzz_perf(struct reader input);
void fuzz_perf_map(struct reader input);
void fuzz_profile(struct reader input);
void fuzz_sdt(struct reader input);
void fuzz_snapshot(struct reader input);
void fuzz_spe(struct reader input);

#endif
