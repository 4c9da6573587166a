/* An ELF file in memory: its identity and where its instructions are. */
#ifndef CODE_ELF_H
#define CODE_ELF_H

#include <gelf.h>

#include "recording/recording.h"

/* Executable bytes: those at offsets [start, end) were linked for @address onwards. */
struct extent {
	const uint8_t *bytes;
	uint64_t start, end;
	uint64_t address;
};

/* In the order of their offsets, and none overlaps another. */
typedef VEC(struct extent) extent_list;

/* All zeros is a closed file. */
struct elf_file {
	struct mapped_file mapping;
	/* The part of @mapping that is ELF: all of it, except in an archive. */
	const uint8_t *bytes;
	size_t size_bytes;
	Elf *elf;
	GElf_Ehdr header;
	struct build_id build_id;
};

/* Takes @mapping over. False, with @mapping still the caller's, if that part of it is not ELF. */
bool elf_file_init(struct elf_file *file, struct mapped_file mapping, size_t offset,
		   size_t size_bytes);
/* False if there is no ELF file to be read at @path. */
bool elf_file_fetch(struct elf_file *file, struct vfs *vfs, const char *path);
/* The same for a file of this machine, which is no part of a recording. */
bool elf_file_open(struct elf_file *file, const char *path);
void elf_file_deinit(struct elf_file *file);

/* Changes stay in this process. False when memory runs out. */
bool elf_file_make_writable(const struct elf_file *file);

/* Empty if it has none. */
const char *elf_file_section_name(const struct elf_file *file, const GElf_Shdr *header);
/* The first section of that name that has contents, or NULL. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header_ret);
/* The first section of that type, or NULL. */
Elf_Scn *elf_file_section_of_type(const struct elf_file *file, uint32_t type,
				  GElf_Shdr *header_ret);
/* The contents as they are in the file; NULL if they lie beyond its end. */
const uint8_t *elf_file_contents(const struct elf_file *file, const GElf_Shdr *header);
bool elf_file_has_lines(const struct elf_file *file);
/* The link-time address of a symbol in .symtab. */
bool elf_file_find_symbol(const struct elf_file *file, const char *name, uint64_t *ret);

enum text_status {
	TEXT_PRESENT,
	/* A separate debug file, or one that holds only data. */
	TEXT_ABSENT,
	TEXT_TRUNCATED,
	TEXT_NO_MEMORY,
};

/* Replaces the items of @extents with the file's executable parts, by file offset. */
enum text_status elf_file_text(const struct elf_file *file, extent_list *extents);

/* Replaces the items of @to. False when memory runs out. */
bool extents_copy(extent_list *to, const extent_list *from);
/* Sorts, drops what overlaps, and joins what is contiguous. */
void extents_normalise(extent_list *extents);
/* The first extent that ends after @offset, or NULL. It may also start after it. */
const struct extent *extents_find(const extent_list *extents, uint64_t offset);

#define BUILD_ID_TEXT_BYTES 41

/* Old recorders pad a short id with zeros, so padding makes no difference. */
bool build_id_equal(const struct build_id *a, const struct build_id *b);
struct build_id build_id_of(const void *bytes, size_t size_bytes);
/* Returns @text, filled with lower-case hex. */
const char *build_id_text(const struct build_id *id, char text[BUILD_ID_TEXT_BYTES]);

#endif
