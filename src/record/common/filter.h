/*
 * Address filters in perf's syntax, with names resolved:
 *
 *	filter|start|stop WHERE [/ SIZE-OR-LAST-FUNCTION] [@FILE], ...
 *
 * WHERE is a number, a function (NAME, NAME #N for the Nth of that name, NAME #g
 * for the global one) or * for the whole file. FILE may be a loaded kernel
 * module: its .ko, or [NAME].
 */
#ifndef RECORD_COMMON_FILTER_H
#define RECORD_COMMON_FILTER_H

#include "base/error.h"

/* The kernel's limit for a CoreSight event. */
#define FILTERS_MAX 8

/* The start of a filter that matches nothing. */
#define FILTER_NOWHERE UINT64_MAX

enum filter_kind {
	FILTER_RANGE,
	FILTER_START,
	FILTER_STOP,
};

struct filter {
	enum filter_kind kind;
	/* An offset in the file, or without one a kernel address. Only a range has a size. */
	uint64_t start, size_bytes;
	/* Absolute, with no symbolic links; or NULL. */
	char *path;
};

/* All zeros is no filter: everything is traced. */
struct filters {
	struct filter items[FILTERS_MAX];
	unsigned count;
};

/*
 * @kallsyms is the text that names the kernel's functions, or NULL if there is no kernel.
 * Deinitialise @ret even after a failure.
 */
struct sl_error *filters_parse(const char *text, const char *kallsyms, struct filters *ret);
/*
 * The same while modules may yet be loaded: a filter on the kernel that cannot be resolved matches
 * nothing, and @absent_ret, which the caller destroys, says why.
 */
struct sl_error *filters_parse_so_far(const char *text, const char *kallsyms,
				      struct sl_error **absent_ret, struct filters *ret);
/* Refuses what the kernel would, or a trace unit with @comparator_pairs. */
struct sl_error *filters_check(const struct filters *filters, unsigned comparator_pairs,
			       bool cpu_wide);
/* Whether nothing is traced until a start filter is passed. */
bool filters_wait_for_start(const struct filters *filters);
void filters_deinit(struct filters *filters);

#endif
