/*
 * Types for a kernel or a module that has BTF and no DWARF. The BTF is restated as DWARF, so that
 * all the rest of naming is the same.
 */
#ifndef DATATYPES_BTF_TYPES_H
#define DATATYPES_BTF_TYPES_H

#include "datatypes/image.h"

/* Whether @code is a kernel Image, which is no ELF file, with BTF in it. */
bool btf_is_in_raw_image(struct code *code);
/* Gives an ELF file that holds only DWARF, or leaves @ret closed if there is no BTF. */
void btf_describe(struct image *image, struct elf_file *ret);

#endif
