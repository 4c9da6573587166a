#include "code/kpti.h"

#include "code/store.h"

#define NAME "[kpti_trampoline]"
#define PAGE_BYTES 4096
/* It has a table of vectors for each Spectre mitigation, of which only EL0's half is filled. */
#define TABLE_BYTES 0x800
#define EL0_VECTORS 0x400
/* The way back to user space follows the tables. */
#define EXIT_BYTES 0x100
/* In the image's own way back, the alias is loaded within so many instructions of its start. */
#define LOAD_DISTANCE 8

#define REGISTER_MASK 0x1fU
#define IMMEDIATE_MASK (0xffffU << 5)
#define MSR_TPIDRRO_EL0_X30 0xd51bd07eU
#define MSR_FAR_EL1 0xd5186000U
#define MSR_VBAR_EL1 0xd518c000U
#define MOVN_LSL_32 0x92c00000U
#define MOVK_LSL_16 0xf2a00000U
#define MOVK 0xf2800000U

static bool is_table(const uint8_t *bytes)
{
	return load_u32(bytes + EL0_VECTORS) == MSR_TPIDRRO_EL0_X30 && !bytes[0] &&
	       !memcmp(bytes, bytes + 1, EL0_VECTORS - 1);
}

struct reader kpti_find_trampoline(const uint8_t *bytes, size_t size_bytes, uint64_t address)
{
	for (size_t start = -address % PAGE_BYTES; start < size_bytes; start += PAGE_BYTES) {
		size_t end = start;

		while (size_bytes - end >= TABLE_BYTES + EXIT_BYTES && is_table(bytes + end))
			end += TABLE_BYTES;
		if (end > start)
			return reader_of(bytes + start, end + EXIT_BYTES - start);
	}
	return (struct reader){ 0 };
}

static bool is_move(const uint8_t *at, uint32_t opcode)
{
	return (load_u32(at) & ~(IMMEDIATE_MASK | REGISTER_MASK)) == opcode;
}

static uint64_t immediate(const uint8_t *at)
{
	return bit_field(load_u32(at), 20, 5);
}

/* What the three instructions at @at load, if that is an address in the kernel; else 0. */
static uint64_t loaded_address(const uint8_t *at)
{
	if (!is_move(at, MOVN_LSL_32) || !is_move(at + 4, MOVK_LSL_16) || !is_move(at + 8, MOVK))
		return 0;
	return ~(immediate(at) << 32 | UINT32_MAX) | immediate(at + 4) << 16 | immediate(at + 8);
}

/*
 * The way back to user space parks a register in FAR_EL1, and loads the alias. Newer kernels load
 * that of the trampoline's exit, @tables_bytes further on, and then set the vectors. 0 if not
 * found.
 */
static uint64_t find_alias(const struct extent *text, uint64_t tables_bytes)
{
	const size_t window_bytes = (size_t)4 * (LOAD_DISTANCE + 4);

	for (size_t i = -text->address % 4; i + window_bytes <= text->end - text->start; i += 4) {
		const uint8_t *start = text->bytes + i;

		if ((load_u32(start) & ~REGISTER_MASK) != MSR_FAR_EL1)
			continue;
		for (const uint8_t *at = start; at <= start + 4L * LOAD_DISTANCE; at += 4) {
			uint64_t alias = loaded_address(at);

			if (alias && (load_u32(at + 12) & ~REGISTER_MASK) == MSR_VBAR_EL1)
				alias -= tables_bytes;
			if (alias && alias % PAGE_BYTES == 0)
				return alias;
		}
	}
	return 0;
}

/* Leaves @ret alone unless @text has both. False when memory runs out. */
static bool search_text(struct code_store *store, const extent_list *text, struct map_event *ret)
{
	struct reader found = { 0 };

	for (size_t i = 0; i < text->count && !found.left; i++)
		found = kpti_find_trampoline(text->items[i].bytes,
					     text->items[i].end - text->items[i].start,
					     text->items[i].address);
	for (size_t i = 0; i < text->count && found.left && !ret->start; i++)
		ret->start = find_alias(&text->items[i], found.left - EXIT_BYTES);
	if (!ret->start)
		return true;
	ret->size_bytes = found.left;
	ret->bytes = arena_copy(&store->code_arena, found.at, found.left);
	return ret->bytes;
}

/* @path is an ELF file, or a kernel's Image. */
static bool search_file(struct code_store *store, const char *path, const struct build_id *id,
			struct map_event *ret)
{
	struct vfs *vfs = store->recording->vfs;
	struct mapped_file mapping;
	extent_list text = { 0 };
	struct elf_file file;
	bool fits = true;

	if (!path || !vfs_has_file(vfs, path))
		return true;
	sl_error_destroy(vfs_peek(vfs, path, &mapping));
	if (!elf_file_init(&file, mapping, 0, mapping.size_bytes)) {
		struct extent all = { .bytes = mapping.bytes, .end = mapping.size_bytes };

		fits = search_text(store, &(extent_list){ .items = &all, .count = 1 }, ret);
		file_unmap(&mapping);
	} else {
		if (!id->size_bytes || !file.build_id.size_bytes ||
		    build_id_equal(id, &file.build_id))
			fits = elf_file_text(&file, &text) != TEXT_NO_MEMORY &&
			       search_text(store, &text, ret);
		vec_deinit(&text);
		elf_file_deinit(&file);
	}
	if (ret->start)
		vfs_use(vfs, path, true);
	return fits;
}

struct sl_error *kpti_make_events(struct code_store *store, const struct event *image,
				  const struct event **ret)
{
	struct map_event map = { .kind = MAP_KIND_BYTES, .executable = true, .name = NAME };
	struct build_id id = build_id_of(image->map.build_id.bytes, image->map.build_id.size_bytes);
	struct event events[KPTI_EVENTS] = { *image, *image };

	*ret = NULL;
	if (!store->recording->fragments.count || store->recording->emulated)
		return NULL;
	if (!search_file(store, store->kcore_path, &(struct build_id){ 0 }, &map) ||
	    (!map.start && !search_file(store, store->vmlinux, &id, &map)))
		return error_no_memory();
	if (!map.start)
		return NULL;
	/* As for a BPF program: one event gives the name, and the next the bytes. */
	events[0].map = events[1].map = map;
	events[0].map.kind = MAP_KIND_KSYMBOL;
	*ret = arena_copy(&store->code_arena, events, sizeof(events));
	return *ret ? NULL : error_no_memory();
}
