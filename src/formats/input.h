/* Opening a recording of any kind. */
#ifndef FORMATS_INPUT_H
#define FORMATS_INPUT_H

#include "recording/recording.h"

struct input_options {
	/* One buffer of a snapshot directory; NULL for all. */
	const char *buffer;
	/*
	 * Makes the input a bare sink dump: a device .ini file, or a list such as
	 * "TRCCONFIGR=0x1,TRCIDR0=0x28000ea1".
	 */
	const char *registers;
	/* The code of a sink dump or a snapshot: "FILE" at its link address, or "FILE@ADDRESS". */
	const char *const *elves;
	size_t elf_count;
	/* As in struct sl_capture_options. */
	const char *console_log, *framing;
};

/*
 * Reads @path ("-" is standard input) into the empty @ret, which the caller
 * deinitialises even on failure. Damage that leaves something to read is a gap.
 */
struct sl_error *input_open(const char *path, const struct input_options *options,
			    struct recording *ret);

/* Maps the ELF files of @options, bar kernel modules, for each trace unit of a dump. */
struct sl_error *input_add_programs(const struct input_options *options,
				    struct recording *recording);

struct input_record {
	uint64_t file_offset;
	uint64_t size_bytes;
	const char *type;
	/* Its fields, as "name=value ...". */
	const char *text;
};

/* Shows a perf.data's records to @visit in file order, until it returns false. */
struct sl_error *
input_visit_records(const struct recording *recording,
		    bool (*visit)(void *context, const struct input_record *record), void *context);

#endif
