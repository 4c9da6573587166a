/* What an SPE data source means, which is up to the core. */
#ifndef DECODE_SPE_SOURCES_H
#define DECODE_SPE_SOURCES_H

#include "recording/memory.h"

#define SPE_SOURCE_COUNT 32

/* An enum memory_level for each of the first SPE_SOURCE_COUNT values; NULL for an unknown core. */
const uint8_t *spe_sources_of(uint64_t midr);

#endif
