/* The fast loop for a trace unit that has the return stack on. */
#ifndef ETM_LEAP_H
#define ETM_LEAP_H

#include "etm/stream.h"
#include "flow/walker.h"

/* Has the contract of sprint(). */
void leap(struct stream *stream, struct walker *walker);

#endif
