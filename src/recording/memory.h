/* What became of a memory access, in the same terms for every PMU. */
#ifndef RECORDING_MEMORY_H
#define RECORDING_MEMORY_H

#include "base/util.h"

/* Where the data came from. */
enum memory_level {
	LEVEL_UNKNOWN,
	LEVEL_L1,
	LEVEL_FILL_BUFFER,
	LEVEL_L2,
	/* Also Arm's system cache. */
	LEVEL_L3,
	LEVEL_L4,
	LEVEL_ANY_CACHE,
	LEVEL_PEER_CORE,
	LEVEL_LOCAL_CLUSTER,
	LEVEL_PEER_CLUSTER,
	LEVEL_RAM,
	LEVEL_REMOTE,
	LEVEL_REMOTE_CACHE,
	LEVEL_REMOTE_RAM,
	LEVEL_PERSISTENT,
	LEVEL_CXL,
	LEVEL_IO,
	LEVEL_UNCACHED,
	/* Where only the last level that missed is known. */
	LEVEL_L1_MISS,
	LEVEL_L2_MISS,
	LEVEL_L3_MISS,
	/* Plus an SPE data source whose meaning on its core we do not know. */
	LEVEL_RAW,
};

#define LEVEL_NAME_BYTES 24

/* All zeros says nothing. */
struct memory_outcome {
	/* An enum memory_level. */
	uint32_t level;
	/* An atomic operation does both. */
	bool reads, writes;
	bool l1_miss, tlb_miss;
	/* Whether @l1_miss and @tlb_miss were measured. */
	bool has_l1, has_tlb;
};

/* From a union perf_mem_data_src, as PEBS and IBS fill it. */
struct memory_outcome memory_outcome_of(uint64_t data_source);
/* "load", "store", "atomic" or NULL. */
const char *memory_operation_name(bool reads, bool writes);
/* "hit", "miss" or NULL. */
const char *memory_tlb_name(const struct memory_outcome *memory);
/* Users' scripts rely on these names. NULL for LEVEL_UNKNOWN; @room is used for a raw one. */
const char *memory_level_name(uint32_t level, char room[static LEVEL_NAME_BYTES]);

#endif
