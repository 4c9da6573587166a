/* libsightline: the SDT probes of a binary, and their hits in a recording. */
#ifndef SIGHTLINE_PROBES_H
#define SIGHTLINE_PROBES_H

#include "sightline.h"

#ifdef __cplusplus
extern "C" {
#endif

struct sl_probe_argument {
	/* As written in the note, such as "-4@[sp, 12]". */
	const char *spec;
	/* NULL if it can be fetched; otherwise why not. */
	const char *problem;
	uint8_t size_bytes;
	bool is_signed, is_float;
};

/* One place where a probe fires. */
struct sl_probe_site {
	const char *dso, *provider, *name;
	/* As linked. @semaphore is 0 if there is none. */
	uint64_t address, semaphore;
	/* The function, and "FILE:LINE"; NULL if unknown. */
	const char *symbol, *srcline;
	const struct sl_probe_argument *const *arguments;
	size_t argument_count;
	/* A line for the kernel's uprobe_events. */
	const char *definition;
};

struct sl_probes {
	/* By file, provider, name and address. */
	const struct sl_probe_site *const *sites;
	size_t site_count;
	/* Only its gaps count: notes that are damaged, and files that cannot be read. */
	const struct sl_ledger *ledger;
};

/* @path is an ELF file of any architecture. Having no probes is not an error. */
SL_API struct sl_error *sl_probes_of_file(const char *path, struct sl_probes **ret);
/* Those of a running program and of the libraries that it has loaded. */
SL_API struct sl_error *sl_probes_of_process(int32_t pid, struct sl_probes **ret);
SL_API void sl_probes_destroy(struct sl_probes *probes);

/* ---- Hits ---- */

#define SL_HIT_ARGUMENTS_MAX 12

enum sl_value_kind {
	SL_VALUE_UNAVAILABLE,
	SL_VALUE_UNSIGNED,
	/* @integer is to be read as an int64_t. */
	SL_VALUE_SIGNED,
	/* These two are in @real. */
	SL_VALUE_FLOAT,
	SL_VALUE_DOUBLE,
};

struct sl_value {
	enum sl_value_kind kind;
	/* The string that it points to was asked for. @string is NULL if that could not be read. */
	bool is_string;
	uint64_t integer;
	double real;
	const char *string;
};

struct sl_hit {
	/* "sdt_PROVIDER:NAME". */
	const char *event;
	/* NULL or SL_UNKNOWN if unknown. */
	const char *comm, *dso, *symbol;
	int32_t pid, tid, cpu;
	/* 0 if unknown. */
	uint64_t time_ns;
	uint64_t ip;
	/* arg1 first. In an instruction trace, all are unavailable. */
	const struct sl_value *const *arguments;
	size_t argument_count;
	/* How many hits it stands for. */
	uint64_t count;
};

struct sl_hits_options {
	size_t size;
	const struct sl_filter *filter;
	/* As in struct sl_report_options. */
	const char *time;
	/* Gets each hit in the order of time, and returns false to stop. @hit lasts until then. */
	bool (*visit)(void *context, const struct sl_hit *hit);
	void *context;
	/* Without @visit, hits are counted by probe, by these keys, and by these arguments. */
	const enum sl_key *keys;
	size_t key_count;
	/* Bit 0 is arg1. */
	uint32_t argument_mask;
};

struct sl_hits {
	/* The counts, largest first. In each, only what tells it apart is known. */
	const struct sl_hit *const *rows;
	size_t row_count;
	/* Of all that was gone through, whatever the filter. */
	const struct sl_ledger *ledger;
};

/* Whether probes are all that was recorded, by sl_record() or by perf. */
SL_API bool sl_recording_is_of_probes(const struct sl_recording *recording);
/* The hits that were recorded; or, in an instruction trace, the sites that were executed. */
SL_API struct sl_error *sl_hits_create(struct sl_recording *recording,
				       const struct sl_hits_options *options, struct sl_hits **ret);
SL_API void sl_hits_destroy(struct sl_hits *hits);

#ifdef __cplusplus
}
#endif

#endif
