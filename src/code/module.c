#include "code/module.h"

/* The address of a section whose place is not known. */
#define UNPLACED (1ULL << 48)
/* No kernel's PLT entry is larger, or its PLT more strictly aligned. */
#define PLT_ENTRY_MAX_BYTES 20
#define PLT_ALIGN_MAX_BYTES 256
#define TRAMPOLINE_MAX_ENTRIES 2

typedef VEC(uint64_t) offset_list;

/* The loader resizes these, and makes them executable whatever the file says. */
#define PLT_NAME ".plt"
#define TRAMPOLINE_NAME ".text.ftrace_trampoline"

/* The least and the most that the next free offset can be. */
struct layout {
	uint64_t least, most;
};

static uint64_t aligned(uint64_t value, uint64_t alignment)
{
	return alignment ? (value + alignment - 1) / alignment * alignment : value;
}

static bool is_code(const GElf_Shdr *header)
{
	return (header->sh_flags & SHF_EXECINSTR) && (header->sh_flags & SHF_ALLOC);
}

/* The relocations in @section if they are for code, whose header goes to @target_ret. */
static Elf_Data *code_relocations(const struct elf_file *file, Elf_Scn *section,
				  GElf_Shdr *target_ret)
{
	GElf_Shdr header;

	if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
	    !gelf_getshdr(elf_getscn(file->elf, header.sh_info), target_ret) ||
	    !is_code(target_ret))
		return NULL;
	return elf_getdata(section, NULL);
}

/* The loader makes at most one PLT entry for each relocation, and one more. */
static uint64_t plt_max_bytes(const struct elf_file *file)
{
	uint64_t entries = 1;
	GElf_Shdr target;

	for (Elf_Scn *at = NULL; (at = elf_nextscn(file->elf, at));) {
		const Elf_Data *relocations = code_relocations(file, at, &target);

		entries += relocations ? relocations->d_size / sizeof(Elf64_Rela) : 0;
	}
	return entries * PLT_ENTRY_MAX_BYTES;
}

/* Sections follow each other in the file's order, but some have a size that only the loader knows.
 */
static uint64_t place_section(struct layout *layout, const char *name, const GElf_Shdr *header,
			      uint64_t plt_bytes)
{
	bool is_plt = strcmp(name, PLT_NAME) == 0;
	uint64_t address = aligned(layout->least, header->sh_addralign);
	uint64_t latest = aligned(layout->most, header->sh_addralign);

	if (is_plt || strcmp(name, TRAMPOLINE_NAME) == 0) {
		layout->least += is_plt;
		layout->most = aligned(layout->most, PLT_ALIGN_MAX_BYTES) +
			       (is_plt ? plt_bytes :
					 (uint64_t)TRAMPOLINE_MAX_ENTRIES * PLT_ENTRY_MAX_BYTES);
		return UNPLACED;
	}
	if (!is_code(header) || strncmp(name, ".init", 5) == 0)
		return UNPLACED;
	layout->most = latest + header->sh_size;
	/* A kernel that cannot unload modules leaves these out. */
	if (strncmp(name, ".exit", 5) == 0)
		return UNPLACED;
	layout->least = address + header->sh_size;
	return address == latest && address < UNPLACED ? address : UNPLACED;
}

static enum text_status place_sections(const struct elf_file *file, extent_list *placed)
{
	uint64_t plt_bytes = plt_max_bytes(file);
	struct layout layout = { 0 };
	GElf_Shdr header;

	for (Elf_Scn *at = NULL; (at = elf_nextscn(file->elf, at));) {
		struct extent extent;

		if (!gelf_getshdr(at, &header))
			continue;
		header.sh_addr = place_section(&layout, elf_file_section_name(file, &header),
					       &header, plt_bytes);
		gelf_update_shdr(at, &header);
		if (header.sh_addr == UNPLACED || header.sh_type == SHT_NOBITS || !header.sh_size)
			continue;
		extent = (struct extent){ elf_file_contents(file, &header), header.sh_addr,
					  header.sh_addr + header.sh_size, header.sh_addr };
		if (!extent.bytes)
			return TEXT_TRUNCATED;
		if (!vec_push(placed, extent))
			return TEXT_NO_MEMORY;
	}
	extents_normalise(placed);
	return placed->count ? TEXT_PRESENT : TEXT_ABSENT;
}

/* The bits of an instruction that hold a branch's distance in words; 0 for other relocations. */
static uint32_t branch_field(uint64_t type)
{
	switch (type) {
	case R_AARCH64_JUMP26:
	case R_AARCH64_CALL26:
		return 0x03ffffff;
	case R_AARCH64_CONDBR19:
		return 0x00ffffe0;
	case R_AARCH64_TSTBR14:
		return 0x0007ffe0;
	default:
		return 0;
	}
}

/* False if the place of the target is not known. */
static bool relocate_branch(const struct elf_file *file, Elf_Data *symbols,
			    const GElf_Rela *relocation, const GElf_Shdr *section)
{
	uint8_t *bytes = (uint8_t *)file->bytes + section->sh_offset + relocation->r_offset;
	uint32_t field = branch_field(GELF_R_TYPE(relocation->r_info)), word;
	uint64_t distance;
	GElf_Shdr target;
	GElf_Sym symbol;

	if (!gelf_getsym(symbols, (int)GELF_R_SYM(relocation->r_info), &symbol) ||
	    !gelf_getshdr(elf_getscn(file->elf, symbol.st_shndx), &target) || !is_code(&target) ||
	    target.sh_addr == UNPLACED)
		return false;
	distance = target.sh_addr + symbol.st_value + (uint64_t)relocation->r_addend -
		   (section->sh_addr + relocation->r_offset);
	word = (load_u32(bytes) & ~field) |
	       ((uint32_t)(distance >> 2 << __builtin_ctz(field)) & field);
	memcpy(bytes, &word, sizeof(word));
	return true;
}

static bool relocate(const struct elf_file *file, offset_list *unresolved)
{
	GElf_Shdr section;
	Elf_Data *symbols = elf_getdata(elf_file_section_of_type(file, SHT_SYMTAB, &section), NULL);
	GElf_Rela relocation;

	for (Elf_Scn *at = NULL; (at = elf_nextscn(file->elf, at));) {
		Elf_Data *relocations = code_relocations(file, at, &section);

		if (!relocations || section.sh_addr == UNPLACED || section.sh_size < 4 ||
		    !elf_file_contents(file, &section))
			continue;
		for (int i = 0; gelf_getrela(relocations, i, &relocation); i++)
			if (branch_field(GELF_R_TYPE(relocation.r_info)) &&
			    relocation.r_offset <= section.sh_size - 4 &&
			    !relocate_branch(file, symbols, &relocation, &section) &&
			    !vec_push(unresolved, section.sh_addr + relocation.r_offset))
				return false;
	}
	return true;
}

static int compare_offsets(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static bool leave_out(const extent_list *placed, const offset_list *holes, extent_list *text)
{
	size_t next = 0;

	vec_for_each(whole, placed) {
		for (uint64_t at = whole->start; at < whole->end;) {
			bool has_hole = next < holes->count && holes->items[next] < whole->end;
			uint64_t end = has_hole ? holes->items[next++] : whole->end;

			if (at < end &&
			    !vec_push(text, (struct extent){ whole->bytes + (at - whole->start), at,
							     end, at }))
				return false;
			at = MAX(at, end + 4);
		}
	}
	return true;
}

enum text_status module_link(struct elf_file *file, extent_list *placed, extent_list *text)
{
	offset_list unresolved = { 0 };
	enum text_status status;

	if (!elf_file_make_writable(file))
		return TEXT_NO_MEMORY;
	status = place_sections(file, placed);
	if (status == TEXT_PRESENT && !relocate(file, &unresolved))
		status = TEXT_NO_MEMORY;
	vec_sort(&unresolved, compare_offsets);
	if (status == TEXT_PRESENT && !leave_out(placed, &unresolved, text))
		status = TEXT_NO_MEMORY;
	vec_deinit(&unresolved);
	if (status != TEXT_PRESENT)
		placed->count = text->count = 0;
	return status;
}
