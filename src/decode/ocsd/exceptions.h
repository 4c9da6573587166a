/* ETMv3 and PTM number exceptions otherwise than ETMv4, whose numbers the tape uses. */
#ifndef DECODE_OCSD_EXCEPTIONS_H
#define DECODE_OCSD_EXCEPTIONS_H

#include "recording/recording.h"

uint16_t exception_number_from_etm3(enum core_profile profile, uint32_t number);

#endif
