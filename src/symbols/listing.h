/*
 * Names from text files, by run-time address. Each function fills and finishes an
 * empty table, which stays empty if there is no file. The names go in @arena.
 */
#ifndef SYMBOLS_LISTING_H
#define SYMBOLS_LISTING_H

#include "code/store.h"
#include "symbols/table.h"

/* perf-PID.map. An address that the file gives several names has one that says so. */
struct sl_error *listing_load_perf_map(struct code_store *store, int32_t pid,
				       struct name_table *table, struct arena *arena);

/*
 * A copy of /proc/kallsyms. Its addresses are @slide_ret less than the recording's,
 * which is not 0 if it is from another boot.
 */
struct sl_error *listing_load_kallsyms(struct code_store *store, struct name_table *table,
				       struct arena *arena, uint64_t *slide_ret);
/* The same from its text, as the kernel wrote it. False when memory runs out. */
bool listing_parse_kallsyms(const char *text, size_t size_bytes, struct name_table *table,
			    struct arena *arena);

struct kernel_variable {
	/* kallsyms has no sizes: it ends where the next symbol starts. */
	uint64_t start, end;
	/* @module is NULL in the kernel image. */
	const char *name, *module;
	/* The next symbol is not of the same module, so @end says little. */
	bool is_last;
};

typedef VEC(struct kernel_variable) kernel_variable_list;

/* The variables in the same file, by address; none if it is from another boot. */
struct sl_error *listing_load_kernel_variables(struct code_store *store, kernel_variable_list *list,
					       struct names *names);

#endif
