/*
 * SDT notes and their operands. The input is a byte for the architecture, and the contents
 * of .note.stapsdt. The ELF file around them is sound, because libelf is not ours to fuzz.
 * An input is also read as a list of operands by itself.
 */
#include "fuzz.h"
#include "sdt/definition.h"

#define BASE_ADDRESS 0x1000
#define NAMES "\0.note.stapsdt\0.stapsdt.base\0counter\0local"
#define NAME_NOTES 1
#define NAME_BASE 15
#define NAME_COUNTER 29
#define NAME_LOCAL 37

struct head {
	Elf64_Ehdr header;
	Elf64_Phdr segments[2];
	Elf64_Shdr sections[5];
	Elf64_Sym symbols[3];
	char names[64];
};

static struct head head_for(uint16_t machine, size_t notes_bytes)
{
	return (struct head){
		.header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
					 ELFDATA2LSB, EV_CURRENT },
			    .e_type = ET_DYN,
			    .e_machine = machine,
			    .e_version = EV_CURRENT,
			    .e_phoff = offsetof(struct head, segments),
			    .e_shoff = offsetof(struct head, sections),
			    .e_ehsize = sizeof(Elf64_Ehdr),
			    .e_phentsize = sizeof(Elf64_Phdr),
			    .e_phnum = 2,
			    .e_shentsize = sizeof(Elf64_Shdr),
			    .e_shnum = 5,
			    .e_shstrndx = 1 },
		/* The notes are also the code, so the input can choose what precedes a probe. */
		.segments = { { .p_type = PT_LOAD,
				.p_flags = PF_R | PF_W | PF_X,
				.p_offset = sizeof(struct head),
				.p_vaddr = BASE_ADDRESS,
				.p_filesz = notes_bytes,
				.p_memsz = notes_bytes },
			      { .p_type = PT_TLS, .p_memsz = 64, .p_align = 16 } },
		.sections = { [1] = { .sh_type = SHT_STRTAB,
				      .sh_offset = offsetof(struct head, names),
				      .sh_size = sizeof(NAMES) },
			      { .sh_name = NAME_NOTES,
				.sh_type = SHT_NOTE,
				.sh_offset = sizeof(struct head),
				.sh_size = notes_bytes },
			      { .sh_name = NAME_BASE,
				.sh_type = SHT_PROGBITS,
				.sh_addr = BASE_ADDRESS,
				.sh_size = 1 },
			      { .sh_type = SHT_SYMTAB,
				.sh_offset = offsetof(struct head, symbols),
				.sh_size = 3 * sizeof(Elf64_Sym),
				.sh_entsize = sizeof(Elf64_Sym),
				.sh_link = 1 } },
		.symbols = { [1] = { NAME_COUNTER, ELF64_ST_INFO(STB_GLOBAL, STT_OBJECT), 0, 3,
				     BASE_ADDRESS + 16, 8 },
			     { NAME_LOCAL, ELF64_ST_INFO(STB_GLOBAL, STT_TLS), 0, 3, 8, 8 } },
		.names = NAMES,
	};
}

static void check_operand(enum sdt_arch arch, const struct sdt_operand *operand)
{
	static const uint64_t arm64[SDT_ARM64_PC + 1], x86_64[SDT_X86_64_SP + 1];
	char name[8];

	REQUIRE(operand->spec.length && !memchr(operand->spec.start, 0, operand->spec.length));
	if (operand->problem)
		return;
	REQUIRE(!operand->malformed && arch != SDT_ARCH_OTHER);
	REQUIRE(operand->size_bytes <= 8 && __builtin_popcount(operand->size_bytes) == 1);
	REQUIRE_EQUAL(sdt_operand_sum(operand, arch == SDT_ARCH_ARM64 ? arm64 : x86_64, 0, 0),
		      operand->displacement);
	REQUIRE(operand->base == SDT_NO_REGISTER || sdt_register_name(arch, operand->base, name));
	REQUIRE(operand->index == SDT_NO_REGISTER || sdt_register_name(arch, operand->index, name));
}

static void check_notes(uint16_t machine, struct reader input)
{
	struct head head = head_for(machine, input.left);
	struct elf_file file = { 0 };
	struct mapped_file mapping;
	struct sdt_notes notes;
	uint8_t *bytes = file_allocate(sizeof(head) + input.left, &mapping);

	REQUIRE(bytes);
	memcpy(mempcpy(bytes, &head, sizeof(head)), input.at, input.left);
	REQUIRE(elf_file_init(&file, mapping, 0, mapping.size_bytes));
	REQUIRE(sdt_notes_read(&file, &notes) && !notes.damaged == !notes.damage);
	vec_for_each(site, &notes.sites) {
		const char *line = sdt_definition(notes.arch, site, "/probed", 0, &notes.arena);

		REQUIRE(site->offset < file.size_bytes && site->semaphore_offset < file.size_bytes);
		/* A second line would be a second command to the kernel. */
		REQUIRE(line && !strchr(line, '\n'));
		for (unsigned i = 0; i < site->operand_count; i++)
			check_operand(notes.arch, &site->operands[i]);
	}
	sdt_notes_deinit(&notes);
	elf_file_deinit(&file);
}

static void check_arguments(enum sdt_arch arch, struct reader input)
{
	char *text = strndup((const char *)input.at, input.left);
	struct sdt_arguments arguments;

	REQUIRE(text);
	sdt_parse_arguments(arch, text, &arguments);
	REQUIRE(arguments.count <= SDT_ARGUMENTS_MAX && (!arguments.unread || *arguments.unread));
	for (unsigned i = 0; i < arguments.count; i++)
		check_operand(arch, &arguments.list[i]);
	free(text);
}

void fuzz_sdt(struct reader input)
{
	static const uint16_t machines[] = { [SDT_ARCH_OTHER] = EM_RISCV,
					     [SDT_ARCH_ARM64] = EM_AARCH64,
					     [SDT_ARCH_X86_64] = EM_X86_64 };
	enum sdt_arch arch = read_u8(&input) % ARRAY_SIZE(machines);

	check_arguments(arch, input);
	check_notes(machines[arch], input);
}
