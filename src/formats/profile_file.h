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

#define SUMMARY_VERSION 1

/* The values of these three enums are stored. */
enum summary_flag {
	SUMMARY_EMULATED = 1 << 0,
	/* Some of the recordings had no cycles, so none are kept. */
	SUMMARY_NO_CYCLES = 1 << 1,
};

enum summary_kind {
	/* Not a binary: it has the entries that concern none. */
	SUMMARY_WHOLE,
	SUMMARY_FILE,
	SUMMARY_VDSO,
	SUMMARY_KERNEL,
	SUMMARY_MODULE,
	/* Code with no file. A hash of its bytes is its build-id. */
	SUMMARY_GENERATED,
	SUMMARY_KINDS,
};

enum entry_type {
	/* Values: trace bytes, exceptions, cycles, unattributed cycles. */
	ENTRY_TOTALS = 1,
	/* Text: its reason. Values: count, bytes, branches, instructions. */
	ENTRY_GAP,
	/* Keys: offset, size. Text: its name, not demangled. */
	ENTRY_SYMBOL,
	/*
	 * Keys: offset, size, instructions, shape (engine/stored_tally.c). Values: count, taken,
	 * cycles.
	 */
	ENTRY_BLOCK,
	/* An indirect branch. Keys: from and to, each its offset plus 1 or else 0. Values: count.
	 */
	ENTRY_JUMP,
	ENTRY_TYPES,
};

struct summary_binary {
	uint64_t kind;
	/* For a library in an APK, where it is; for the kernel, where its anchor is. */
	uint64_t map_offset;
	struct build_id build_id;
	/* Part of its identity only if it has no build-id. Otherwise the first by strcmp(). */
	const char *name;
};

struct summary_entry {
	uint32_t binary, type;
	uint64_t keys[4];
	const char *text;
	/* All before this is its identity. */
	uint64_t values[4];
};

/* All zeros is empty. */
struct summary {
	uint64_t flags;
	VEC(struct summary_binary) binaries;
	VEC(struct summary_entry) entries;
	struct map binary_index, entry_index;
	struct names names;
};

/* Its index; MAP_NONE when memory runs out. */
uint32_t summary_add_binary(struct summary *summary, struct summary_binary binary);
/* Adds its values to those of its like, stopping at UINT64_MAX. False when memory runs out. */
bool summary_add(struct summary *summary, struct summary_entry entry);
/* Adds a profile file. @name is for messages. */
struct sl_error *summary_read(struct summary *summary, const char *name, struct mapped_file file);
/* Gives the file's bytes to @write. Only summary_deinit() may follow. */
void summary_write(struct summary *summary,
		   void (*write)(void *context, const void *bytes, size_t size_bytes),
		   void *context);
void summary_deinit(struct summary *summary);

#endif
