/* One ELF file as the naming of data sees it. Addresses are those of link time. */
#ifndef DATATYPES_IMAGE_H
#define DATATYPES_IMAGE_H

#include "datatypes/access.h"
#include "datatypes/types.h"
#include "isa/operation.h"
#include "symbols/debug.h"
#include "symbols/demangle.h"
#include "symbols/relocate.h"

/* What all images of a namer share. */
struct workshop {
	struct pool pool;
	struct debug *debug;
	struct demangler demangler;
	struct x86_decoder *x86;
	/* The types that have named an access are by code and name. */
	struct memo places, named_types;
	uint32_t place_count;
};

enum got_kind {
	GOT_ADDRESS,
	/* A variable of another file. */
	GOT_EXTERN,
	/* The three ways to reach a thread-local variable; the value is its offset in the block. */
	GOT_THREAD_OFFSET,
	GOT_THREAD_DESCRIPTOR,
	GOT_THREAD_MODULE,
	GOT_OTHER,
};

struct got_entry {
	uint64_t address, value;
	const char *name;
	enum got_kind kind;
};

struct address_span {
	uint64_t start, size_bytes;
};

static inline bool span_has(struct address_span span, uint64_t address)
{
	return address - span.start < span.size_bytes;
}

struct image {
	struct workshop *shop;
	struct code *code;
	const struct elf_file *file;
	bool is_a64, is_x86, is_kernel, is_module;
	/* It is a kernel's Image, and has only text and BTF. */
	bool is_raw;
	/* Its addresses stand in its instructions as plain numbers. */
	bool is_fixed;
	extent_list text;
	struct address_span loaded, per_cpu, got_section;
	/* For an executable, whose thread-local block lies at a fixed distance from the pointer. */
	struct address_span thread_block;
	struct module_layout module;

	/* What follows is there after image_load(). */
	bool is_loaded;
	struct elf_file debug_file, btf_file;
	struct dwarf_file dwarf;
	Dwarf_CFI *unwinding;
	struct dwarf_index index;
	struct types types;
	struct name_table symbols, thread_symbols;
	VEC(struct got_entry) got;
	struct memo objects, callees, functions, layouts;
};

/* Reads only headers. NULL if @code has no ELF file. */
struct image *image_create(struct workshop *shop, struct code *code);
void image_load(struct image *image);
void image_deinit(struct image *image);

/* False where there are no instructions. */
bool image_address_of(const struct image *image, uint64_t offset, uint64_t *ret);
bool image_decode(const struct image *image, uint64_t address, struct operation *ret);
/* The function symbol around @address, with addresses for offsets. Its name may be NULL. */
struct symbol image_function_symbol(const struct image *image, uint64_t address);
/* How the call frame information finds the CFA at @address. False unless it is a sum. */
bool image_cfa(const struct image *image, uint64_t address, struct sum *ret);
/* False if @address is no slot of the global offset table. */
bool image_got_entry(const struct image *image, uint64_t address, struct got_entry *ret);

static inline unsigned image_stack_pointer(const struct image *image)
{
	return image->is_a64 ? A64_SP : X86_RSP;
}

#endif
