/* From the registers of a trace unit, as text, to a trace source. */
#ifndef FORMATS_REGISTERS_H
#define FORMATS_REGISTERS_H

#include "formats/ini.h"
#include "recording/recording.h"

/* False if a device of @type, such as "ETM4.2" or "STM", gives no instruction trace. */
bool protocol_of_type(const char *type, enum trace_protocol *ret);
/* The protocol that a unit with these registers speaks. */
enum trace_protocol protocol_of_registers(const struct ini_section *registers);

enum register_rule {
	/* A snapshot's: the trace id is needed, and TRCIDR1 and TRCIDR8 have defaults. */
	REGISTERS_OF_SNAPSHOT,
	/* Only the trace id may be absent, and is then 0. */
	REGISTERS_OF_SINK_DUMP,
};

/*
 * Sets the registers, trace id and architecture version of @source, whose
 * protocol is set. @registers may be NULL. An error names @path and all that is missing.
 */
struct sl_error *registers_read(const struct ini_section *registers, const char *path,
				enum register_rule rule, struct trace_source *source);
/* For a unit whose registers have been read, and whose core is not described. */
enum core_profile profile_of_registers(const struct trace_source *source);
/* After registers_read(): what a core's type, such as "Cortex-M55" or "ARMv8-R", tells. */
void core_type_apply(const char *type, struct trace_source *source);

#endif
