/* Writes one unit of DWARF for C, into an ELF file in memory. */
#ifndef DATATYPES_DWARF_WRITER_H
#define DATATYPES_DWARF_WRITER_H

#include "base/map.h"
#include "symbols/dwarf_file.h"

/* An attribute is left out if it is 0, NULL or empty. */
struct dwarf_entry {
	uint16_t tag;
	bool has_children, is_declaration;
	const char *name;
	/* The number by which others refer to it, and that of its own type. */
	uint32_t id, type_id;
	uint64_t size_bytes, count, offset_bytes, bit_offset, bit_count;
	uint64_t start, length_bytes;
	/* One more than the number of the register that holds it. */
	uint8_t in_register;
};

typedef VEC(uint8_t) dwarf_bytes;

struct type_reference {
	uint32_t at, type_id;
};

/* All zeros is an empty one. */
struct dwarf_writer {
	dwarf_bytes info, abbreviations;
	struct map code_of_shape, offset_of_id;
	uint32_t code_count;
	VEC(struct type_reference) references;
	bool out_of_memory;
};

void dwarf_write_entry(struct dwarf_writer *writer, struct dwarf_entry entry);
void dwarf_end_children(struct dwarf_writer *writer);
/* Deinitialises @writer. False when memory runs out. */
bool dwarf_writer_finish(struct dwarf_writer *writer, struct elf_file *ret);

#endif
