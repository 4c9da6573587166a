/* The fast loop of the native decoder. */
#ifndef ETM_SPRINT_H
#define ETM_SPRINT_H

#include "etm/stream.h"
#include "flow/walker.h"

/*
 * Decodes the common packets of A64 trace for as long as nothing unusual comes,
 * and leaves the stream and the walker just as taking them one by one would.
 * The stream is between packets, and nothing is or can be speculative.
 */
void sprint(struct stream *stream, struct walker *walker);

#endif
