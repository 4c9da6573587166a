#include "emulate/exception.h"

#include "emulate/plugin/link.h"

enum etm_exception_type exception_type_of(uint64_t vector, uint32_t syndrome)
{
	static const enum etm_exception_type asynchronous[] = { 0, ETM_EXCEPTION_IRQ,
								ETM_EXCEPTION_FIQ,
								ETM_EXCEPTION_SYSTEM_ERROR };
	/* Most classes come in pairs: from a lower level, and from the same. */
	static const enum etm_exception_type classes[64] = {
		[CLASS_SVC] = ETM_EXCEPTION_CALL,
		[0x20 ... 0x21] = ETM_EXCEPTION_INSTRUCTION_FAULT,
		[0x22] = ETM_EXCEPTION_ALIGNMENT,
		[0x24 ... 0x26] = ETM_EXCEPTION_DATA_FAULT,
		[0x30 ... 0x33] = ETM_EXCEPTION_INSTRUCTION_DEBUG,
		[0x34 ... 0x35] = ETM_EXCEPTION_DATA_DEBUG,
	};
	enum etm_exception_type type = asynchronous[vector / VECTOR_BYTES % 4];

	if (!type)
		type = classes[SYNDROME_CLASS(syndrome)];
	return type ? type : ETM_EXCEPTION_TRAP;
}
