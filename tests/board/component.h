/* The registers that every CoreSight component has. Any other reads back what was written. */
#ifndef BOARD_COMPONENT_H
#define BOARD_COMPONENT_H

#include "base/util.h"

enum {
	CLAIMSET = 0xfa0,
	CLAIMCLR = 0xfa4,
	AUTHSTATUS = 0xfb8,
	DEVARCH = 0xfbc,
	DEVID = 0xfc8,
	DEVTYPE = 0xfcc,
	PIDR0 = 0xfe0,
	CIDR0 = 0xff0,
};

struct component {
	uint64_t registers[1024];
};

#define REGISTER(component, offset) ((component)->registers[(offset) / 4])

static inline void component_init(struct component *component, uint32_t peripheral_id)
{
	for (unsigned i = 0; i < 4; i++) {
		REGISTER(component, PIDR0 + 4 * i) = peripheral_id >> 8 * i & 0xff;
		REGISTER(component, CIDR0 + 4 * i) = 0xb105900d >> 8 * i & 0xff;
	}
	REGISTER(component, CLAIMSET) = 0xf;
}

static inline void component_write(struct component *component, unsigned offset, uint64_t value)
{
	if (offset == CLAIMSET)
		REGISTER(component, CLAIMCLR) |= value;
	else if (offset == CLAIMCLR)
		REGISTER(component, CLAIMCLR) &= ~value;
	else
		REGISTER(component, offset) = value;
}

#endif
