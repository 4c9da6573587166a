/* The kernel image's files: the Image that is booted, and what that or a vmlinux says is patched.
 */
#ifndef CODE_IMAGE_H
#define CODE_IMAGE_H

#include "code/load.h"

/* From _text to _stext since Linux 5.10. kallsyms lists the first only with CONFIG_KALLSYMS_ALL. */
#define IMAGE_HEAD_BYTES 0x10000

/* Whether @file is an arm64 Image. */
bool image_has_magic(const struct mapped_file *file);

/*
 * If @path is an arm64 Image, maybe compressed, gives @code its text or says why not, and returns
 * true. The text is by file offset, with the addresses at which it ran.
 */
bool image_attempt(struct code *code, const char *path);

/* Gives @code its sites. Its text is still as the file has it, and ran @slide higher. */
void image_read_sites(struct code *code, uint64_t slide);

#endif
