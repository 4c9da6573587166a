#include "recording/memory.h"

#include <linux/perf_event.h>
#include <stdio.h>

/* The numbered levels, which newer kernels prefer to the bits. */
static enum memory_level level_by_number(union perf_mem_data_src source)
{
	static const uint8_t levels[16] = {
		[1] = LEVEL_L1,		  [2] = LEVEL_L2,	   [3] = LEVEL_L3,
		[4] = LEVEL_L4,		  [5] = LEVEL_FILL_BUFFER, [8] = LEVEL_UNCACHED,
		[9] = LEVEL_CXL,	  [10] = LEVEL_IO,	   [11] = LEVEL_ANY_CACHE,
		[12] = LEVEL_FILL_BUFFER, [13] = LEVEL_RAM,	   [14] = LEVEL_PERSISTENT,
	};
	enum memory_level level = levels[source.mem_lvl_num];

	if (source.mem_remote && level == LEVEL_RAM)
		return LEVEL_REMOTE_RAM;
	if (source.mem_remote && level && level <= LEVEL_ANY_CACHE)
		return LEVEL_REMOTE_CACHE;
	return level;
}

/* Where several bits are set, the farthest counts. */
static enum memory_level level_by_bits(union perf_mem_data_src source)
{
	static const uint8_t levels[] = { LEVEL_L1,	    LEVEL_FILL_BUFFER,	LEVEL_L2,
					  LEVEL_L3,	    LEVEL_RAM,		LEVEL_REMOTE_RAM,
					  LEVEL_REMOTE_RAM, LEVEL_REMOTE_CACHE, LEVEL_REMOTE_CACHE,
					  LEVEL_IO,	    LEVEL_UNCACHED };
	unsigned bits = source.mem_lvl / PERF_MEM_LVL_L1;

	return bits ? levels[31 - __builtin_clz(bits)] : LEVEL_UNKNOWN;
}

static enum memory_level level_of(union perf_mem_data_src source)
{
	enum memory_level level = level_by_number(source);

	if (!level)
		level = level_by_bits(source);
	if ((source.mem_lvl & (PERF_MEM_LVL_MISS | PERF_MEM_LVL_HIT)) != PERF_MEM_LVL_MISS)
		return level;
	switch (level) {
	case LEVEL_L1:
		return LEVEL_L1_MISS;
	case LEVEL_L2:
		return LEVEL_L2_MISS;
	case LEVEL_L3:
		return LEVEL_L3_MISS;
	default:
		return level;
	}
}

struct memory_outcome memory_outcome_of(uint64_t data_source)
{
	union perf_mem_data_src source = { .val = data_source };
	enum memory_level level = level_of(source);

	return (struct memory_outcome){
		.level = level,
		.reads = source.mem_op & PERF_MEM_OP_LOAD,
		.writes = source.mem_op & PERF_MEM_OP_STORE,
		.has_l1 = level,
		.l1_miss = level > LEVEL_L1,
		.has_tlb = source.mem_dtlb & (PERF_MEM_TLB_HIT | PERF_MEM_TLB_MISS),
		.tlb_miss = source.mem_dtlb & PERF_MEM_TLB_MISS,
	};
}

const char *memory_operation_name(bool reads, bool writes)
{
	static const char *const names[] = { NULL, "load", "store", "atomic" };

	return names[reads + 2 * writes];
}

const char *memory_tlb_name(const struct memory_outcome *memory)
{
	if (!memory->has_tlb)
		return NULL;
	return memory->tlb_miss ? "miss" : "hit";
}

const char *memory_level_name(uint32_t level, char room[static LEVEL_NAME_BYTES])
{
	static const char *const names[LEVEL_RAW] = {
		[LEVEL_L1] = "L1",
		[LEVEL_FILL_BUFFER] = "fill buffer",
		[LEVEL_L2] = "L2",
		[LEVEL_L3] = "L3",
		[LEVEL_L4] = "L4",
		[LEVEL_ANY_CACHE] = "cache",
		[LEVEL_PEER_CORE] = "peer core",
		[LEVEL_LOCAL_CLUSTER] = "local cluster",
		[LEVEL_PEER_CLUSTER] = "peer cluster",
		[LEVEL_RAM] = "RAM",
		[LEVEL_REMOTE] = "remote",
		[LEVEL_REMOTE_CACHE] = "remote cache",
		[LEVEL_REMOTE_RAM] = "remote RAM",
		[LEVEL_PERSISTENT] = "persistent memory",
		[LEVEL_CXL] = "CXL",
		[LEVEL_IO] = "I/O",
		[LEVEL_UNCACHED] = "uncached",
		[LEVEL_L1_MISS] = "L1 miss",
		[LEVEL_L2_MISS] = "L2 miss",
		[LEVEL_L3_MISS] = "L3 miss",
	};

	if (level < LEVEL_RAW)
		return names[level];
	(void)snprintf(room, LEVEL_NAME_BYTES, "source 0x%x", level - LEVEL_RAW);
	return room;
}
