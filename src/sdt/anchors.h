/*
 * On arm64, gcc reaches a file's variables through a label at the start of its .data, .bss
 * or .rodata: [x1, #:lo12:.LANCHOR0]. No such label is in the symbol table, but the code
 * before a probe, and the places where those blocks start, often leave one possibility.
 */
#ifndef SDT_ANCHORS_H
#define SDT_ANCHORS_H

#include "sdt/notes.h"

#define ANCHOR_PREFIX ".LANCHOR"

/* What the straight-line code around a site does with the register that holds the label's page. */
struct anchor_clues {
	/* 0 if unknown. */
	uint64_t page, address;
};

struct anchor_clues anchor_clues_at(const struct elf_file *file, const struct sdt_site *site,
				    unsigned base);

#endif
