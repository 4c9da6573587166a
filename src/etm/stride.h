/* Adding to the flow's table of strides what the fast loop did not find in it. */
#ifndef ETM_STRIDE_H
#define ETM_STRIDE_H

#include "flow/flow.h"

/* A stride is up to this many atom packets in a row. Its name is their bytes. */
#define STRIDE_PACKETS 4

struct stride_slot stride_learn(struct flow *flow, uint32_t block, uint32_t headers);

#endif
