#include "decode/spe/sources.h"

static const uint8_t arm[SPE_SOURCE_COUNT] = {
	[0] = LEVEL_L1,	       [8] = LEVEL_L2,
	[9] = LEVEL_PEER_CORE, [10] = LEVEL_LOCAL_CLUSTER,
	[11] = LEVEL_L3,       [12] = LEVEL_PEER_CLUSTER,
	[13] = LEVEL_REMOTE,   [14] = LEVEL_RAM,
};

static const uint8_t ampere_one[SPE_SOURCE_COUNT] = {
	[0] = LEVEL_PEER_CORE, [3] = LEVEL_L3, [5] = LEVEL_REMOTE_CACHE,
	[7] = LEVEL_RAM,       [8] = LEVEL_L1, [9] = LEVEL_L2,
};

/* Each cache has two values: the odd one says that the line was modified. */
static const uint8_t hisilicon[SPE_SOURCE_COUNT] = {
	[0] = LEVEL_PEER_CORE,	  [1] = LEVEL_PEER_CORE,    [2] = LEVEL_L3,
	[3] = LEVEL_L3,		  [4] = LEVEL_PEER_CLUSTER, [5] = LEVEL_PEER_CLUSTER,
	[6] = LEVEL_REMOTE_CACHE, [7] = LEVEL_REMOTE_CACHE, [8] = LEVEL_RAM,
	[9] = LEVEL_REMOTE_RAM,	  [16] = LEVEL_L2,	    [17] = LEVEL_L2,
	[18] = LEVEL_L1,
};

const uint8_t *spe_sources_of(uint64_t midr)
{
	/* The implementer, then the part number. */
	switch (bit_field(midr, 31, 24) << 12 | bit_field(midr, 15, 4)) {
	case 0x41d0c: /* Neoverse N1 */
	case 0x41d40: /* Neoverse V1 */
	case 0x41d44: /* Cortex-X1 */
	case 0x41d49: /* Neoverse N2 */
	case 0x41d4b: /* Cortex-A78C */
	case 0x41d4c: /* Cortex-X1C */
	case 0x41d4d: /* Cortex-A715 */
	case 0x41d4e: /* Cortex-X3 */
	case 0x41d4f: /* Neoverse V2 */
	case 0x41d81: /* Cortex-A720 */
	case 0x41d82: /* Cortex-X4 */
	case 0x41d84: /* Neoverse V3 */
	case 0x41d85: /* Cortex-X925 */
	case 0x41d87: /* Cortex-A725 */
	case 0x41d89: /* Cortex-A720AE */
	case 0x4e010: /* NVIDIA Olympus */
		return arm;
	case 0xc0ac3: /* AmpereOne */
	case 0xc0ac4: /* AmpereOne, second part */
		return ampere_one;
	case 0x48d06: /* HiSilicon HIP12 */
		return hisilicon;
	default:
		return NULL;
	}
}
