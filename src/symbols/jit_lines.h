/* Source lines from a jitdump's DEBUG_INFO record. */
#ifndef SYMBOLS_JIT_LINES_H
#define SYMBOLS_JIT_LINES_H

#include "code/store.h"
#include "symbols/debug.h"

/* Rows by offset, covering all of the code. All zeros has not been loaded. */
typedef VEC(struct source_line) jit_lines;

/* False when memory runs out. File names go in @names. */
bool jit_lines_load(jit_lines *lines, const struct code *code, struct names *names);
/* @offset lies in the code. */
struct source_line jit_lines_find(const jit_lines *lines, uint64_t offset);

#endif
