#include "sdt/notes.h"

#include <inttypes.h>

#include "base/reader.h"
#include "sdt/symbols.h"

#define NOTE_OWNER "stapsdt"
#define NOTE_TYPE 3

struct note_reader {
	const struct elf_file *file;
	struct sdt_notes *notes;
	/* Where .stapsdt.base is now; 0 if it is gone. */
	uint64_t base;
	/* Of the note being read. */
	uint64_t file_offset;
};

/* The file offset of a link-time address, in a segment that has all of @flags, such as PF_X. */
static bool sdt_file_offset(const struct elf_file *file, uint64_t address, uint32_t flags,
			    uint64_t *ret)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		uint64_t distance = address - segment.p_vaddr;

		*ret = segment.p_offset + distance;
		if (segment.p_type == PT_LOAD && (segment.p_flags & flags) == flags &&
		    distance < segment.p_filesz)
			return *ret < file->size_bytes;
	}
	return false;
}

uint8_t sdt_nop_bytes(enum sdt_arch arch, const uint8_t *bytes, size_t size_bytes)
{
	static const struct {
		enum sdt_arch arch;
		uint8_t size_bytes, bytes[5];
	} nops[] = {
		{ SDT_ARCH_ARM64, 4, { 0x1f, 0x20, 0x03, 0xd5 } },
		{ SDT_ARCH_X86_64, 1, { 0x90 } },
		{ SDT_ARCH_X86_64, 5, { 0x0f, 0x1f, 0x44, 0x00, 0x00 } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(nops); i++)
		if (nops[i].arch == arch && nops[i].size_bytes <= size_bytes &&
		    !memcmp(bytes, nops[i].bytes, nops[i].size_bytes))
			return nops[i].size_bytes;
	return 0;
}

static bool add_damage(struct note_reader *reader, const char *what)
{
	struct sdt_notes *notes = reader->notes;

	if (!notes->damaged++)
		notes->damage = arena_format(&notes->arena, "the SDT note at byte %" PRIu64 " %s",
					     reader->file_offset, what);
	return notes->damage;
}

static bool add_site(struct sdt_notes *notes, struct sdt_site site, const char *text)
{
	struct sdt_arguments arguments;

	sdt_parse_arguments(notes->arch, text, &arguments);
	site.operand_count = arguments.count;
	site.unread = arguments.unread;
	site.operands =
		arena_copy(&notes->arena, arguments.list, arguments.count * sizeof(*site.operands));
	return site.operands && vec_push(&notes->sites, site);
}

static bool read_site(struct note_reader *reader, struct reader body)
{
	size_t word_bytes = reader->file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	struct sdt_site site = { .address = read_uint(&body, word_bytes) };
	uint64_t linked_base = read_uint(&body, word_bytes);
	/* A prelinker moves the sections, and leaves the notes as they were. */
	uint64_t moved = reader->base && linked_base ? reader->base - linked_base : 0;

	site.semaphore = read_uint(&body, word_bytes);
	site.provider = read_string(&body);
	site.name = read_string(&body);
	const char *arguments = read_string(&body);

	if (body.overrun || !*site.provider || !*site.name)
		return add_damage(reader, "lacks its provider, name or arguments");
	/* The linker dropped the function, and kept its note. */
	if (!site.address)
		return true;
	site.address += moved;
	if (!sdt_file_offset(reader->file, site.address, PF_X, &site.offset))
		return add_damage(reader, "puts its probe outside the code");
	site.semaphore += site.semaphore ? moved : 0;
	if (site.semaphore &&
	    !sdt_file_offset(reader->file, site.semaphore, PF_W, &site.semaphore_offset))
		return add_damage(reader, "puts its semaphore outside the file's writable data");
	return add_site(reader->notes, site, arguments);
}

static struct reader read_padded(struct reader *section, uint32_t size_bytes)
{
	struct reader part = read_part(section, size_bytes);

	read_bytes(section, MIN(-size_bytes % 4, section->left));
	return part;
}

static bool read_section(struct note_reader *reader, const GElf_Shdr *header)
{
	const uint8_t *bytes = elf_file_contents(reader->file, header);
	struct reader section = reader_of(bytes, header->sh_size);

	reader->file_offset = header->sh_offset;
	if (!bytes)
		return add_damage(reader, "lies beyond the end of the file");
	while (section.left) {
		reader->file_offset = (uint64_t)(section.at - reader->file->bytes);
		uint32_t owner_bytes = read_u32(&section), body_bytes = read_u32(&section);
		uint32_t type = read_u32(&section);
		struct reader owner = read_padded(&section, owner_bytes);
		struct reader body = read_padded(&section, body_bytes);

		if (section.overrun)
			return add_damage(reader, "runs past its section, and hides any after it");
		bool is_probe = type == NOTE_TYPE && !strcmp(read_string(&owner), NOTE_OWNER);

		if (!(is_probe ? read_site(reader, body) :
				 add_damage(reader, "has an unknown owner or type")))
			return false;
	}
	return true;
}

static int compare_sites(const void *left, const void *right)
{
	const struct sdt_site *a = left, *b = right;

	return a->address != b->address ? COMPARE(a->address, b->address) :
					  COMPARE(a->name, b->name);
}

static enum sdt_arch arch_of(const GElf_Ehdr *header)
{
	if (header->e_ident[EI_CLASS] != ELFCLASS64)
		return SDT_ARCH_OTHER;
	if (header->e_machine == EM_AARCH64)
		return SDT_ARCH_ARM64;
	return header->e_machine == EM_X86_64 ? SDT_ARCH_X86_64 : SDT_ARCH_OTHER;
}

bool sdt_notes_read(const struct elf_file *file, struct sdt_notes *ret)
{
	struct note_reader reader = { file, ret, 0, 0 };
	GElf_Shdr header;

	*ret = (struct sdt_notes){ .arch = arch_of(&file->header) };
	if (elf_file_section(file, ".stapsdt.base", &header))
		reader.base = header.sh_addr;
	if (!elf_file_section(file, ".note.stapsdt", &header))
		return true;
	if (!read_section(&reader, &header))
		return false;
	vec_sort(&ret->sites, compare_sites);
	return sdt_resolve_symbols(file, ret);
}

void sdt_notes_deinit(struct sdt_notes *notes)
{
	vec_deinit(&notes->sites);
	arena_deinit(&notes->arena);
}
