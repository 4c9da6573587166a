/*
 * What a profile file holds: counts by binary, with no process, address or time in
 * them, so that any two can be added. The file is
 *
 *	magic, u32 version, varint flags, varint count of binaries
 *	each binary: varint kind, varint map offset, u8 size and the bytes of its
 *	build-id, its name with a NUL; its entries; a zero byte
 *	u32 CRC-32 of all before it
 *
 * An entry is a byte for its type, the keys and the values of that type as varints,
 * and for some types a text with a NUL. Its first key counts from that of the entry
 * before, if that has the same type. Binaries and entries are sorted, so equal counts
 * give equal bytes. Varints are LEB128, and other integers little-endian.
 */
#ifndef FORMATS_PROFILE_FILE_H
#define FORMATS_PROFILE_FILE_H

#include "recording/recording.h"

/* Version 1 lacks the last value of a block. It is still written where there are no cycles. */
#define PROFILE_VERSION 2

/* The values of these three enums are stored. */
enum profile_flag {
	PROFILE_EMULATED = 1 << 0,
	/* Some of the recordings had no cycles, so none are kept. */
	PROFILE_NO_CYCLES = 1 << 1,
};

enum profile_kind {
	/* Not a binary: it has the entries that concern none. */
	PROFILE_WHOLE,
	PROFILE_FILE,
	PROFILE_VDSO,
	PROFILE_KERNEL,
	PROFILE_MODULE,
	/* Code with no file. A hash of its bytes is its build-id. */
	PROFILE_GENERATED,
	PROFILE_KINDS,
};

enum entry_type {
	/* Values: trace bytes, exceptions, cycles, unattributed cycles. */
	ENTRY_TOTALS = 1,
	/* Text: its reason. Values: count, bytes, branches, instructions. */
	ENTRY_GAP,
	/*
	 * Keys: offset, size. Text: its name, not demangled. With size 0, the distinct name of the
	 * function there (symbols/namesakes.h).
	 */
	ENTRY_SYMBOL,
	/*
	 * Keys: offset, size, instructions, shape (engine/stored_tally.c). Values: count, taken,
	 * cycles, untimed runs.
	 */
	ENTRY_BLOCK,
	/* An indirect branch. Keys: from and to, each its offset plus 1 or else 0. Values: count.
	 */
	ENTRY_JUMP,
	ENTRY_TYPES,
};

struct profile_binary {
	uint64_t kind;
	/* For a library in an APK, where it is; for the kernel, where its anchor is. */
	uint64_t map_offset;
	struct build_id build_id;
	/* Part of its identity only if it has no build-id. Otherwise the first by strcmp(). */
	const char *name;
};

struct profile_entry {
	uint32_t binary, type;
	uint64_t keys[4];
	const char *text;
	/* All before this is its identity. */
	uint64_t values[4];
};

/* All zeros is empty. */
struct profile_file {
	uint64_t flags;
	VEC(struct profile_binary) binaries;
	VEC(struct profile_entry) entries;
	struct map binary_index, entry_index;
	struct names names;
};

/* Its index; MAP_NONE when memory runs out. */
uint32_t profile_file_add_binary(struct profile_file *profile, struct profile_binary binary);
/* Adds its values to those of its like, stopping at UINT64_MAX. False when memory runs out. */
bool profile_file_add(struct profile_file *profile, struct profile_entry entry);
/* Adds a profile file. @name is for messages. */
struct sl_error *profile_file_read(struct profile_file *profile, const char *name,
				   struct mapped_file file);
/* Gives the file's bytes to @write. Only profile_file_deinit() may follow. */
void profile_file_write(struct profile_file *profile,
			void (*write)(void *context, const void *bytes, size_t size_bytes),
			void *context);
void profile_file_deinit(struct profile_file *profile);

#endif
