/* The code of a snapshot or a sink dump: files at fixed addresses, in a made-up process. */
#ifndef FORMATS_MEMORY_DUMPS_H
#define FORMATS_MEMORY_DUMPS_H

#include "formats/ini.h"
#include "recording/recording.h"

/* Starts the process @pid, whose one thread is called @name. */
struct sl_error *memory_add_process(int32_t pid, const char *name, struct recording *recording);

/* Maps the [dump...] sections of a core's device file, which starts at @first. */
struct sl_error *memory_add_dumps(const struct ini_section *first, int32_t pid,
				  struct recording *recording);

/*
 * Maps the executable segments of "FILE" at their link addresses, or of
 * "FILE@ADDRESS" as if loaded there. With an address, FILE may also be a raw image.
 */
struct sl_error *memory_add_program(const char *argument, int32_t pid, struct recording *recording);
/* The same in the process of each trace unit. */
struct sl_error *memory_add_to_all(const char *argument, struct recording *recording);

/* Gives the length of FILE in such an argument. False if it has no address. */
bool memory_split_address(const char *argument, size_t *length_ret, uint64_t *address_ret);
/* Whether FILE is a kernel module, which is not for these functions to map. */
bool memory_is_module(const char *argument);

#endif
