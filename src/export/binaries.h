/* What the formats that are made from per-binary profiles share. */
#ifndef EXPORT_BINARIES_H
#define EXPORT_BINARIES_H

#include "analysis/filter.h"
#include "analysis/flat/binary_profiles.h"
#include "export/export.h"

#define BINARY_PROFILES_FILTER_KEYS (KEYS_OF_THREAD | KEY_BIT(SL_KEY_CPU) | KEY_BIT(SL_KEY_DSO))

/*
 * Takes the job's per-binary profiles, and sets its ledger. The caller deinitialises both even on
 * failure.
 */
struct sl_error *export_binary_profiles(struct export_job *job, unsigned splits,
					struct tally *tally, struct binary_profiles *ret);
/* Writes a name for a format that has no escapes: '?' replaces control characters and @banned. */
void export_plain(struct output *output, const char *text, const char *banned);

/* Whether its ELF file is at hand, so that it has link-time addresses. If not, notes why. */
struct sl_error *export_check_linked(struct export_job *job, const struct binary *binary,
				     bool *ret);
/* 0 if @offset is elsewhere. */
uint64_t binary_address(const struct binary *binary, uint64_t offset);

/* @binary has its instructions and all its jumps. */
typedef struct sl_error *(*binary_writer)(struct export_job *job, const struct binary *binary,
					  struct output *output);

/* Writes the program's profile to the job's output, and each other binary's beside it. They come
 * from a trace or from sampled branches. */
struct sl_error *export_each_binary(struct export_job *job, binary_writer write);
/* Warns if no instruction of @binary that ran has a source line. */
struct sl_error *export_check_lines(struct export_job *job, const struct binary *binary);

#endif
