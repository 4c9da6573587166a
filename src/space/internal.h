/* What a space consists of. */
#ifndef SPACE_INTERNAL_H
#define SPACE_INTERNAL_H

#include "space/history.h"
#include "space/lives.h"

struct space {
	VEC(struct history) histories;
	/* From a pid to its history. */
	struct map by_pid;
	struct lives lives;
};

#endif
