/*
 * An ELF file that tells gdb what the recorded files do not: names of code that has no file, and
 * how to unwind code that has no call frame information. It has no instructions.
 */
#ifndef REPLAY_SYMBOL_FILE_H
#define REPLAY_SYMBOL_FILE_H

#include "base/vec.h"

/*
 * The one frame that it gives to all such code. The return address is so far from both ends that no
 * variable can seem to lie there.
 */
#define PLAIN_FRAME_BYTES (1 << 24)
#define PLAIN_LINK_OFFSET (-(1 << 23))

typedef VEC(uint8_t) byte_list;

enum stretch_kind {
	/* A function, with a name. */
	STRETCH_NAMED,
	/* Code that has the plain frame; code that has no caller. */
	STRETCH_FRAMED,
	STRETCH_OUTERMOST,
};

struct stretch {
	uint64_t start, end;
	const char *name;
	enum stretch_kind kind;
	/* Nearby names share a section only if this is equal. */
	uint32_t group;
};

typedef VEC(struct stretch) stretch_list;

/*
 * Reorders @stretches, which may overlap and repeat, and have a name among them. gdb ends a
 * backtrace at the function that starts at @entry. False when memory runs out; the caller
 * deinitialises @ret either way.
 */
bool symbol_file_make(stretch_list *stretches, uint64_t entry, byte_list *ret);

/* Appends @text, with \xNN for all but printable ASCII. False when memory runs out. */
bool append_printable(byte_list *list, const char *text);

#endif
