/* The files whose code is mapped nearest to an address, and whose data may lie there. */
#ifndef SPACE_NEIGHBOURS_H
#define SPACE_NEIGHBOURS_H

#include "space/space.h"

struct neighbours {
	/* At or below the address, and above it. A @code is NULL where there is none. */
	struct placement sides[2];
	/* The answer is the same from @first to @last. */
	uint64_t first, last;
};

struct neighbours space_neighbours(const struct space *space, const struct view *view,
				   uint64_t address);

#endif
