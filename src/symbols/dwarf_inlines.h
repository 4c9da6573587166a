/* Which functions were inlined at each address of one compilation unit. */
#ifndef SYMBOLS_DWARF_INLINES_H
#define SYMBOLS_DWARF_INLINES_H

#include <elfutils/libdw.h>

#include "base/vec.h"
#include "symbols/debug.h"

struct inlined_scope {
	struct inlined_call call;
	/* An index, plus 1; 0 for a real function. */
	uint32_t outer;
	/* How many inlined calls lead to it. */
	uint32_t depth;
};

/* Addresses up to @end, from the piece before, are in this scope (plus 1), or in none (0). */
struct inlined_piece {
	uint64_t end;
	uint32_t scope;
};

/* All zeros is not loaded. */
struct dwarf_inlines {
	bool loaded;
	VEC(struct inlined_scope) scopes;
	VEC(struct inlined_piece) pieces;
};

/* Ranges that start below @lowest are of discarded code. False when memory runs out. */
bool dwarf_inlines_load(struct dwarf_inlines *inlines, Dwarf_Die *unit, uint64_t lowest);
/* Sets the calls of @ret, whose names may be mangled, and may lower its end. */
void dwarf_inlines_find(const struct dwarf_inlines *inlines, uint64_t address,
			struct inline_chain *ret);
void dwarf_inlines_deinit(struct dwarf_inlines *inlines);

#endif
