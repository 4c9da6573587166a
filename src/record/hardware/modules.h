/*
 * Each load of a module: its place, its time, its build-id, its text and its names.
 *
 * kcore_dir has no times, so it can hold only a module that had its name and its addresses to
 * itself. One that comes or goes while we record is therefore also put in the file's records,
 * as the system emulator puts it: a mapping, its text as pokes, and a KSYMBOL for each function.
 */
#ifndef RECORD_HARDWARE_MODULES_H
#define RECORD_HARDWARE_MODULES_H

#include "record/hardware/module_symbols.h"
#include "record/hardware/module_watch.h"
#include "record/hardware/plan.h"

struct module {
	const char *name;
	struct build_id id;
	uint64_t size_bytes;
	struct kcore_text text;
	module_symbol_list symbols;
	/* From when the file has it mapped, and whether it still does. */
	uint64_t loaded_ns;
	bool is_mapped;
	/* It was there at the start: the first kallsyms has its names, and the file no text yet. */
	bool was_there;
	/* Another build had its name, or some of its addresses, at another time. */
	bool has_rival;
	/* An earlier item is the same build at the same place. */
	bool is_repeat;
};

/* Set the first five, and the rest to zeros. */
struct modules {
	const struct plan *plan;
	struct perf_writer *writer;
	/* The trailer of the records. */
	struct record_origin origin;
	const struct kcore *kcore;
	const char_vec *first_kallsyms;

	VEC(struct module) loads;
	struct module_watch watch;
	struct module_layout layout;
	/* /proc/modules at the last look. Without the watch: a time no later than that look. */
	char_vec listing;
	uint64_t looked_ns, uevent_count;
	struct names names;
};

/* These three give false when memory runs out. */
bool modules_begin(struct modules *modules);
/* Notes loads and unloads. @latest_ns is the time of the latest record of the recording. */
bool modules_look(struct modules *modules, uint64_t latest_ns);
/* Makes @kallsyms, which is @first_kallsyms, list just the modules that have no rival. */
bool modules_end(struct modules *modules, char_vec *kallsyms);
void modules_deinit(struct modules *modules);

#endif
