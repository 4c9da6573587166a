/*
 * Names PLT entries. Their size and order differ between linkers and options, so
 * each is decoded to the GOT slot that it jumps through, whose relocation has the name.
 */
#include "base/reader.h"
#include "symbols/symtab.h"

#define A64_BTI_C 0xd503245f
#define A64_NOP 0xd503201f
#define A64_BR_X17 0xd61f0220
#define A64_AUTIA1716 0xd503219f
#define A64_AUTIB1716 0xd50321df
#define T32_BX_PC 0x4778
#define X86_ENDBR64 0xfa1e0ff3
#define X86_BND 0xf2
#define X86_JMP_RIP_RELATIVE 0x25ff

struct stub {
	uint64_t start, size_bytes, slot;
};

struct plt {
	const struct elf_file *file;
	const struct name_table *symbols;
	struct name_table *table;
	struct arena *arena;
	VEC(struct stub) stubs;
	struct map stub_of_slot;
};

/* [bti c]; adrp x16; ldr x17, [x16, #]; add x16; [autia1716]; br x17; [nop] */
static bool decode_a64(struct reader *code, struct stub *stub)
{
	uint32_t adrp = read_u32(code), load, word;
	uint64_t address = stub->start, pages;

	if (adrp == A64_BTI_C) {
		adrp = read_u32(code);
		address += 4;
	}
	load = read_u32(code);
	read_u32(code);
	word = read_u32(code);
	if (word == A64_AUTIA1716 || word == A64_AUTIB1716)
		word = read_u32(code);
	if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211 ||
	    word != A64_BR_X17)
		return false;
	while (code->left >= 4 && load_u32(code->at) == A64_NOP)
		read_u32(code);
	pages = (uint64_t)bit_field(adrp, 23, 5) << 2 | bit_field(adrp, 30, 29);
	pages = (pages ^ 0x100000) - 0x100000;
	stub->slot = (((address >> 12) + pages) << 12) + (uint64_t)bit_field(load, 21, 10) * 8;
	return true;
}

static uint32_t a32_immediate(uint32_t word)
{
	uint32_t value = word & 0xff, rotation = 2 * bit_field(word, 11, 8);

	return value >> rotation | value << (-rotation & 31);
}

/* [bx pc; nop]; add ip, pc, #; add ip, ip, # (once or twice); ldr pc, [ip, #]! */
static bool decode_a32(struct reader *code, struct stub *stub)
{
	uint32_t word = read_u32(code), slot = (uint32_t)stub->start + 8;

	if ((word & 0xffff) == T32_BX_PC) {
		word = read_u32(code);
		slot += 4;
	}
	/* lld's far form: ldr ip, [pc, #4]; add ip, ip, pc; ldr pc, [ip]; the distance. */
	if (word == 0xe59fc004 && read_u64(code) == 0xe59cf000e08cc00f) {
		stub->slot = slot + 4 + read_u32(code);
		return true;
	}
	if ((word & 0xfffff000) != 0xe28fc000)
		return false;
	do {
		slot += a32_immediate(word);
		word = read_u32(code);
	} while ((word & 0xfffff000) == 0xe28cc000);
	stub->slot = slot + (word & 0xfff);
	return (word & 0xfffff000) == 0xe5bcf000;
}

/* [endbr64]; [bnd] jmp *slot(%rip); then padding, or a push and a jump for lazy binding. */
static bool decode_x86_64(struct reader *code, struct stub *stub)
{
	size_t left = code->left, used;
	int32_t distance;
	bool is_lazy;

	if (code->left >= 4 && load_u32(code->at) == X86_ENDBR64)
		read_u32(code);
	if (code->left && *code->at == X86_BND)
		read_u8(code);
	if (read_u16(code) != X86_JMP_RIP_RELATIVE)
		return false;
	distance = (int32_t)read_u32(code);
	used = left - code->left;
	stub->slot = stub->start + used + (uint64_t)(int64_t)distance;
	is_lazy = code->left && *code->at == 0x68;
	read_bytes(code, (used > 8 || is_lazy ? 16 : 8) - used);
	return true;
}

static bool decode(unsigned machine, struct reader *code, struct stub *stub)
{
	return (machine == EM_AARCH64 && decode_a64(code, stub)) ||
	       (machine == EM_ARM && decode_a32(code, stub)) ||
	       (machine == EM_X86_64 && decode_x86_64(code, stub));
}

static bool find_stubs(struct plt *plt, const char *section_name)
{
	const uint8_t *bytes;
	GElf_Shdr header;

	if (!elf_file_section(plt->file, section_name, &header))
		return true;
	bytes = elf_file_contents(plt->file, &header);
	for (uint64_t at = 0; bytes && at < header.sh_size;) {
		struct reader code = reader_of(bytes + at, header.sh_size - at);
		struct stub stub = { .start = header.sh_addr + at };

		if (!decode(plt->file->header.e_machine, &code, &stub) || code.overrun) {
			at += 4;
			continue;
		}
		stub.size_bytes = header.sh_size - at - code.left;
		at += stub.size_bytes;
		if (!map_put(&plt->stub_of_slot, stub.slot, 0, (uint32_t)plt->stubs.count) ||
		    !vec_push(&plt->stubs, stub))
			return false;
	}
	return table_add(plt->table, header.sh_addr, header.sh_size, section_name, NAME_SIZED);
}

/* A REL relocation keeps its addend in the slot. */
static uint32_t word_at(const struct elf_file *file, uint64_t address)
{
	struct reader reader = reader_of(file->bytes, file->size_bytes);
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz) {
			read_bytes(&reader, segment.p_offset + (address - segment.p_vaddr));
			return read_u32(&reader);
		}
	}
	return 0;
}

static bool read_relocation(Elf_Data *data, int index, GElf_Rela *ret)
{
	GElf_Rel short_form;

	if (data->d_type == ELF_T_RELA)
		return gelf_getrela(data, index, ret) != NULL;
	if (!gelf_getrel(data, index, &short_form))
		return false;
	*ret = (GElf_Rela){ .r_offset = short_form.r_offset, .r_info = short_form.r_info };
	return true;
}

/* A relocation without a symbol is IRELATIVE: it gives the address of the resolver. */
static const char *target_name(const struct plt *plt, const struct symtab *symtab,
			       const GElf_Rela *relocation)
{
	uint64_t resolver = (uint64_t)relocation->r_addend;
	struct table_answer answer;
	GElf_Sym symbol;

	if (GELF_R_SYM(relocation->r_info))
		return gelf_getsym(symtab->symbols, (int)GELF_R_SYM(relocation->r_info), &symbol) ?
			       symtab_name(symtab, &symbol) :
			       NULL;
	if (plt->file->header.e_machine == EM_ARM)
		resolver = word_at(plt->file, relocation->r_offset) & ~1U;
	answer = table_find(plt->symbols, resolver);
	return answer.start == resolver ? answer.name : NULL;
}

static bool name_stubs(struct plt *plt, Elf_Scn *section, const GElf_Shdr *header)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Rela relocation;
	struct symtab symtab;

	/* A static program's relocations need no symbols. */
	symtab_init(&symtab, plt->file, elf_getscn(plt->file->elf, header->sh_link));
	for (int i = 0; data && read_relocation(data, i, &relocation); i++) {
		uint32_t at = map_get(&plt->stub_of_slot, relocation.r_offset, 0);
		const char *name =
			at < plt->stubs.count ? target_name(plt, &symtab, &relocation) : NULL;

		if (!name)
			continue;
		name = arena_format(plt->arena, "%s@plt", name);
		if (!name ||
		    !table_add(plt->table, plt->stubs.items[at].start,
			       plt->stubs.items[at].size_bytes, name, NAME_SIZED | NAME_TYPED))
			return false;
	}
	return true;
}

bool plt_load(struct name_table *table, const struct elf_file *file,
	      const struct name_table *symbols, struct arena *arena)
{
	static const char *const sections[] = { ".plt", ".iplt", ".plt.got", ".plt.sec" };
	struct plt plt = { .file = file, .symbols = symbols, .table = table, .arena = arena };
	GElf_Shdr header;
	bool ok = true;

	for (size_t i = 0; ok && i < ARRAY_SIZE(sections); i++)
		ok = find_stubs(&plt, sections[i]);
	for (Elf_Scn *at = NULL; ok && plt.stubs.count && (at = elf_nextscn(file->elf, at));)
		if (gelf_getshdr(at, &header) && (header.sh_flags & SHF_ALLOC) &&
		    (header.sh_type == SHT_RELA || header.sh_type == SHT_REL))
			ok = name_stubs(&plt, at, &header);
	vec_deinit(&plt.stubs);
	map_deinit(&plt.stub_of_slot);
	return ok && table_finish(table);
}
