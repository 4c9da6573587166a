/* The programs, libraries, kernel and modules that ran, as gdb is told of them. */
#ifndef REPLAY_IMAGES_H
#define REPLAY_IMAGES_H

#include "replay/timeline.h"
#include "symbols/cfi.h"

/*
 * Frames that stand for no code, such as "[syscall]", are functions at these addresses, which no
 * arm64 machine has. MARKER_NONE is for the callers that are not known. After the markers comes the
 * code by which gdb knows a signal frame.
 */
#define MARKERS_START 0x0057ab0000000000ULL
#define MARKER_BYTES 16
#define MARKER_ADDRESS(marker) (MARKERS_START + (uint64_t)(marker)*MARKER_BYTES)
#define SIGNAL_RETURN_ADDRESS MARKER_ADDRESS(MARKER_COUNT)
#define MARKERS_END MARKER_ADDRESS(MARKER_COUNT + 1)

struct image {
	struct code *code;
	/* Its code's addresses; one minus its offset; and one minus the address in its file. */
	uint64_t start, end, bias, slide;
	uint64_t first_row, last_row;
	bool is_kernel;
	/* It is a library to gdb, which JIT code is not. */
	bool is_library;
	/* Another library had some of its addresses at another time. Only one is listed at once. */
	bool has_rivals, is_listed;
	/* NULL if it has no ELF file. */
	const struct elf_file *elf;
	/* For gdb: that file, and a symbol file of its own. Each may be NULL. */
	const char *path, *symbols_path;
	/* NULL unless gdb reads the file's own call frame information. */
	struct cfi *cfi;
	struct elf_file debug_file;
	const char *debug_path;
};

/* All zeros is an empty one. */
struct images {
	struct timeline *timeline;
	/* By address. */
	VEC(struct image) list;
	/* Beside the placed code: an index, or MAP_NONE. */
	VEC(uint32_t) of_placed;
	/* The libraries that are listed, by address. */
	VEC(struct image *) listed;
	/* gdb's executable, or NULL; and its dynamic linker, or NULL. */
	const struct image *program, *interpreter;
	/* From an address to what images_rule() has found. */
	struct map rule_index;
	VEC(struct cfi_rule) rules;
	struct arena arena;
};

/* Of rivals, those are listed that were there at @row. */
struct sl_error *images_init(struct images *images, struct timeline *timeline, uint64_t row);
void images_deinit(struct images *images);

/* Lists the library of some placed code, in place of its rivals. */
void images_list(struct images *images, uint32_t placed);

/* Copies code or constants, as the thread of @row saw them. Returns how many bytes it has. */
size_t images_read(const struct images *images, const struct row *row, uint64_t address,
		   uint8_t *bytes, size_t size_bytes);
bool images_have_instruction(const struct images *images, const struct row *row, uint64_t address);
/*
 * How gdb unwinds from a pc, or from a return address minus 1. It lasts until the next call. NULL
 * when memory runs out.
 */
const struct cfi_rule *images_rule(struct images *images, const struct row *row, uint64_t address);

/* The first program header of a type. */
bool image_segment(const struct image *image, uint32_t type, GElf_Phdr *ret);
/* The file name of its dynamic linker, or NULL. */
const char *image_interpreter_name(const struct image *image);

#endif
