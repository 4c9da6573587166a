/* DWARF location expressions, reduced to the forms that need no memory to be read. */
#ifndef DATATYPES_LOCATION_H
#define DATATYPES_LOCATION_H

#include "symbols/dwarf_file.h"

/* What a location is relative to, if not a general register, which has its own number. */
enum {
	BASE_NONE = 64,
	BASE_CFA,
	BASE_FRAME,
	BASE_THREAD,
};

/* Part of a variable lies at base + offset; or if it @is_value, it equals that sum. */
struct dwarf_location {
	uint64_t offset;
	/* Which part. The size is 0 for the whole. */
	uint64_t piece_offset_bytes, piece_bytes;
	uint8_t base;
	bool is_value;
};

struct location_reader {
	/* May be NULL for an expression that no attribute holds. */
	Dwarf_Attribute *attribute;
	Dwarf_Op *ops;
	size_t count;
	uint64_t piece_offset_bytes;
};

/* As dwarf_attr(), for an attribute that is a location. libdw can then read Go's too. */
bool location_attribute(Dwarf_Die *die, unsigned name, Dwarf_Attribute *ret);

/* The next piece that has such a form. False at the end. */
bool location_next(struct location_reader *reader, struct dwarf_location *ret);

#endif
