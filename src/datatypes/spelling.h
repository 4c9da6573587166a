#ifndef DATATYPES_SPELLING_H
#define DATATYPES_SPELLING_H

#include "datatypes/dwarf_index.h"

/* A type as a C cast would have it: "struct conn *[8]". Never NULL. */
const char *spell_type(const struct dwarf_index *index, Dwarf_Die *type);

/* The number of elements in one dimension of an array; 0 if it is not a constant. */
uint64_t subrange_count(Dwarf_Die *subrange);

#endif
