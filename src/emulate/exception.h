/* What a trace unit calls the exception that a whole guest's CPU took. */
#ifndef EMULATE_EXCEPTION_H
#define EMULATE_EXCEPTION_H

#include "emulate/etm_encoder.h"

enum etm_exception_type exception_type_of(uint64_t vector, uint32_t syndrome);

/* QEMU takes all other kinds between blocks, even where they return into the last one. */
static inline bool exception_is_by_instruction(enum etm_exception_type type)
{
	return type == ETM_EXCEPTION_DATA_FAULT || type == ETM_EXCEPTION_TRAP ||
	       type == ETM_EXCEPTION_DATA_DEBUG;
}

#endif
