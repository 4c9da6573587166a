/* Sections that are compressed with zstd, which libelf unpacks only since 0.189. */
#ifndef SYMBOLS_ZSTD_SECTIONS_H
#define SYMBOLS_ZSTD_SECTIONS_H

#include "code/elf.h"

bool zstd_sections_exist(const struct elf_file *file);
/* A copy of @file with them unpacked. @ret is closed if one is damaged, or they are over 4 GiB. */
void zstd_sections_unpack(const struct elf_file *file, struct elf_file *ret);

#endif
