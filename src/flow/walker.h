/*
 * A walker follows one source through the code and writes its tape. The native
 * decoder gives it atoms and addresses; libopencsd gives it finished ranges.
 * When memory runs out the calls do nothing, and the flow remembers the failure.
 */
#ifndef FLOW_WALKER_H
#define FLOW_WALKER_H

#include "space/space.h"
#include "tape/tape.h"

struct walker;

/* Sets where the packet now being decoded starts; marks carry it. */
void walker_set_position(struct walker *walker, uint64_t position);
/* Writes @mark, filling in its @at and @position. */
void walker_mark(struct walker *walker, struct mark mark);
/* Changes the context and writes its mark. The thread, and ids that are not given, are filled in.
 */
void walker_context(struct walker *walker, struct context context);
/* Trace was lost or is unusable, so the address is no longer known. */
void walker_lose(struct walker *walker, enum gap_reason reason, uint64_t size_bytes);

/* Copies up to @size_bytes of the code at @address, and returns how many there were. */
size_t walker_read(struct walker *walker, uint64_t address, void *buffer, size_t size_bytes);
/* Writes a gap for @address, with the reason why walker_read() has nothing there. */
void walker_no_code(struct walker *walker, uint64_t address, enum isa isa);
/* Writes a range that another decoder followed. @last describes its last instruction. */
void walker_range(struct walker *walker, uint64_t start, uint64_t end, enum isa isa,
		  uint32_t instructions, struct insn last, bool taken);

#endif
