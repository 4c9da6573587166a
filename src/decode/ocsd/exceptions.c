#include "decode/ocsd/exceptions.h"

enum {
	ETM4_RESET = 0,
	ETM4_DEBUG_HALT = 1,
	ETM4_CALL = 2,
	ETM4_TRAP = 3,
	ETM4_SYSTEM_ERROR = 4,
	ETM4_INSTRUCTION_FAULT = 11,
	ETM4_DATA_FAULT = 12,
	ETM4_IRQ = 14,
	ETM4_FIQ = 15,
};

static uint16_t from_application_profile(uint32_t number)
{
	switch (number) {
	case 1:
		return ETM4_DEBUG_HALT;
	case 2: /* SMC */
	case 10: /* SVC */
		return ETM4_CALL;
	case 4:
		return ETM4_SYSTEM_ERROR;
	case 8:
		return ETM4_RESET;
	case 11:
		return ETM4_INSTRUCTION_FAULT;
	case 12:
		return ETM4_DATA_FAULT;
	case 14:
		return ETM4_IRQ;
	case 15:
		return ETM4_FIQ;
	default: /* Undefined instruction, entry to Hyp mode, a ThumbEE check, "generic". */
		return ETM4_TRAP;
	}
}

/* ETMv4 uses the vector numbers up to IRQ7, and 0x200 + N for each later IRQ N. */
static uint16_t from_m_profile(uint32_t number)
{
	static const uint8_t vectors[24] = {
		[1] = 17, [2] = 18,  [3] = 19,	[4] = 20, [5] = 21,  [6] = 22,
		[7] = 23, [8] = 16,  [9] = 6,	[10] = 2, [11] = 11, [12] = 12,
		[13] = 4, [14] = 14, [15] = 15, [17] = 1, [19] = 3,  [21] = 5,
	};

	return number < ARRAY_SIZE(vectors) ? vectors[number] : (uint16_t)(0x200 + number - 16);
}

uint16_t exception_number_from_etm3(enum core_profile profile, uint32_t number)
{
	return profile == PROFILE_M ? from_m_profile(number) : from_application_profile(number);
}
