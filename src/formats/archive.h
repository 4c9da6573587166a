/*
 * Reading an archive: a recording, the files that it needs, and the options that
 * found them. Its integers are little-endian.
 *
 *	magic, u32 version
 *	entries: u8 kind, text with a NUL; after a file's path, one zstd frame
 *	u8 ARCHIVE_END, u32 CRC-32 of the kinds and texts before it
 *
 * Files come in strcmp() order. A path is only a key: nothing is ever extracted.
 */
#ifndef FORMATS_ARCHIVE_H
#define FORMATS_ARCHIVE_H

#include "recording/vfs.h"

#define ARCHIVE_MAGIC "SIGHTARC"
#define ARCHIVE_VERSION 2
/* Of one kind. Each --code path is compared with every file. */
#define ARCHIVE_OPTIONS_MAX 1024

/* The values are stored. */
enum archive_entry {
	ARCHIVE_END,
	ARCHIVE_FILE,
	/* The rest are options. */
	ARCHIVE_INPUT,
	ARCHIVE_BUFFER,
	ARCHIVE_REGISTERS,
	ARCHIVE_SYMFS,
	ARCHIVE_VMLINUX,
	ARCHIVE_KALLSYMS,
	ARCHIVE_PERF_CACHE,
	/* These two may be repeated. */
	ARCHIVE_ELF,
	ARCHIVE_CODE,
	/* Since version 2. An archive without them is written as version 1. */
	ARCHIVE_CONSOLE_LOG,
	ARCHIVE_FRAMING,
	ARCHIVE_ENTRY_KINDS,
};

/* The options that say where a recording's files are, by their kind. All zeros is none. */
struct whereabouts {
	VEC(const char *) texts[ARCHIVE_ENTRY_KINDS];
	struct arena arena;
};

/* Adds a copy of @text, unless that is NULL. False when memory runs out. */
bool whereabouts_add(struct whereabouts *where, enum archive_entry kind, const char *text);
/* The last that was added, or NULL. */
const char *whereabouts_get(const struct whereabouts *where, enum archive_entry kind);
void whereabouts_deinit(struct whereabouts *where);

/* If @path is an archive, seals @vfs with its files and adds its options to @where. */
struct sl_error *archive_open(const char *path, struct vfs *vfs, struct whereabouts *where);

#endif
