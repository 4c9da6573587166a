#include "symbols/relocate.h"

/* Distances from the module's start, all within reach of a branch. */
#define DATA_DISTANCE (32U << 20)
#define OUTSIDE_DISTANCE (120U << 20)
/* Between sections, so that an address just past one is in no other. */
#define GAP_BYTES 4096

static uint64_t name_key(const struct elf_file *file, const GElf_Shdr *header)
{
	const char *name = elf_file_section_name(file, header);

	return hash_text(name);
}

static bool is_placed(const struct module_layout *layout, const GElf_Shdr *header)
{
	return (header->sh_flags & SHF_EXECINSTR) &&
	       header->sh_addr - layout->start < DATA_DISTANCE;
}

bool module_lay_out(const struct code *code, struct module_layout *ret)
{
	const struct elf_file *file = &code->file->elf;
	uint64_t next = DATA_DISTANCE;
	GElf_Shdr header;

	ret->start = ret->end = code->address;
	for (Elf_Scn *at = NULL; (at = elf_nextscn(file->elf, at));) {
		if (!gelf_getshdr(at, &header) || !(header.sh_flags & SHF_ALLOC) ||
		    header.sh_size >= OUTSIDE_DISTANCE - MIN(next, OUTSIDE_DISTANCE))
			continue;
		if (!map_put(&ret->sections, name_key(file, &header), 0,
			     is_placed(ret, &header) ? header.sh_addr - ret->start : next))
			return false;
		if (!is_placed(ret, &header))
			next += (header.sh_size / GAP_BYTES + 2) * GAP_BYTES;
	}
	ret->end += next;
	return true;
}

uint64_t module_section_address(const struct module_layout *layout, const struct elf_file *file,
				size_t section)
{
	uint32_t distance = MAP_NONE;
	GElf_Shdr header;

	if (gelf_getshdr(elf_getscn(file->elf, section), &header))
		distance = map_get(&layout->sections, name_key(file, &header), 0);
	return distance == MAP_NONE ? 0 : layout->start + distance;
}

static uint32_t with_field(uint32_t word, unsigned low, unsigned width, uint64_t value)
{
	uint32_t mask = ((1U << width) - 1) << low;

	return (word & ~mask) | ((uint32_t)value << low & mask);
}

static uint32_t relocate_a64(uint32_t word, uint64_t type, uint64_t value, uint64_t place)
{
	uint64_t pages = (value >> 12) - (place >> 12);

	switch (type) {
	case R_AARCH64_ABS32:
		return (uint32_t)value;
	case R_AARCH64_ADR_PREL_PG_HI21:
	case R_AARCH64_ADR_PREL_PG_HI21_NC:
		return with_field(with_field(word, 29, 2, pages), 5, 19, pages >> 2);
	case R_AARCH64_ADD_ABS_LO12_NC:
	case R_AARCH64_LDST8_ABS_LO12_NC:
		return with_field(word, 10, 12, value);
	case R_AARCH64_LDST16_ABS_LO12_NC:
	case R_AARCH64_LDST32_ABS_LO12_NC:
	case R_AARCH64_LDST64_ABS_LO12_NC:
		return with_field(word, 10, 12, (value & 0xfff) >> (word >> 30));
	case R_AARCH64_LDST128_ABS_LO12_NC:
		return with_field(word, 10, 12, (value & 0xfff) >> 4);
	case R_AARCH64_JUMP26:
	case R_AARCH64_CALL26:
		return with_field(word, 0, 26, (value - place) >> 2);
	default:
		return word;
	}
}

static uint32_t relocate_x86(uint32_t word, uint64_t type, uint64_t value, uint64_t place)
{
	if (type == R_X86_64_PC32 || type == R_X86_64_PLT32)
		return (uint32_t)(value - place);
	return type == R_X86_64_32 || type == R_X86_64_32S ? (uint32_t)value : word;
}

static void apply(const struct module_layout *layout, const struct elf_file *file,
		  Elf_Data *relocations, uint8_t *bytes, size_t size_bytes, uint64_t address)
{
	GElf_Shdr header;
	Elf_Data *symbols = elf_getdata(elf_file_section_of_type(file, SHT_SYMTAB, &header), NULL);
	bool is_a64 = file->header.e_machine == EM_AARCH64;
	GElf_Rela entry;
	GElf_Sym symbol;

	for (int i = 0; bytes && gelf_getrela(relocations, i, &entry); i++) {
		uint64_t type = GELF_R_TYPE(entry.r_info), value = layout->start + OUTSIDE_DISTANCE;
		size_t width = type == (is_a64 ? R_AARCH64_ABS64 : R_X86_64_64) ? 8 : 4;

		if (entry.r_offset > size_bytes || size_bytes - entry.r_offset < width ||
		    !gelf_getsym(symbols, (int)GELF_R_SYM(entry.r_info), &symbol))
			continue;
		if (symbol.st_shndx != SHN_UNDEF)
			value = module_section_address(layout, file, symbol.st_shndx) +
				symbol.st_value + (uint64_t)entry.r_addend;
		if (width == 4)
			value = (is_a64 ? relocate_a64 :
					  relocate_x86)(load_u32(bytes + entry.r_offset), type,
							value, address + entry.r_offset);
		memcpy(bytes + entry.r_offset, &value, width);
	}
}

/* The section that @relocations are for; NULL if that is no section of relocations. */
static Elf_Scn *target_of(const struct elf_file *file, Elf_Scn *relocations, GElf_Shdr *header_ret)
{
	Elf_Scn *target;

	if (!gelf_getshdr(relocations, header_ret) || header_ret->sh_type != SHT_RELA)
		return NULL;
	target = elf_getscn(file->elf, header_ret->sh_info);
	return gelf_getshdr(target, header_ret) ? target : NULL;
}

void module_relocate_text(struct pool *pool, const struct module_layout *layout,
			  const struct elf_file *file, extent_list *text)
{
	GElf_Shdr header;

	vec_for_each(extent, text) {
		extent->bytes = pool_copy(pool, extent->bytes, extent->end - extent->start);
		if (!extent->bytes) {
			text->count = 0;
			return;
		}
	}
	for (Elf_Scn *at = NULL; (at = elf_nextscn(file->elf, at));) {
		if (!target_of(file, at, &header) || !is_placed(layout, &header))
			continue;
		uint64_t offset = header.sh_addr - layout->start;
		const struct extent *extent = extents_find(text, offset);

		if (extent && extent->start <= offset && header.sh_size <= extent->end - offset)
			apply(layout, file, elf_getdata(at, NULL),
			      (uint8_t *)extent->bytes + (offset - extent->start), header.sh_size,
			      header.sh_addr);
	}
}

void module_relocate_dwarf(const struct module_layout *layout, const struct elf_file *file)
{
	GElf_Shdr header;

	if (!file->elf || !elf_file_make_writable(file))
		return;
	for (Elf_Scn *at = NULL; (at = elf_nextscn(file->elf, at));) {
		Elf_Scn *target = target_of(file, at, &header);
		Elf_Data *data;

		if (!target || strncmp(elf_file_section_name(file, &header), ".debug_", 7) != 0 ||
		    ((header.sh_flags & SHF_COMPRESSED) && elf_compress(target, 0, 0) < 0))
			continue;
		data = elf_getdata(target, NULL);
		if (data)
			apply(layout, file, elf_getdata(at, NULL), data->d_buf, data->d_size, 0);
	}
}
