#include "replay/symbol_file.h"

#include <elf.h>
#include <stdio.h>

/* The farthest that a name joins the section before it: in a group, and of group 0. */
#define GROUP_REACH_BYTES ((uint64_t)1 << 32)
#define LOOSE_REACH_BYTES 4096
#define MAX_SECTIONS 60000

enum {
	SECTION_STRINGS = 1,
	SECTION_SYMBOLS,
	SECTION_FRAMES,
	FIRST_TEXT_SECTION,
};

/* From DWARF's call frame instructions. */
#define CFA_UNDEFINED 0x07
#define CFA_DEF_CFA 0x0c
#define CFA_OFFSET 0x80
#define LEB128_4(n) \
	(0x80 + (n) % 0x80), (0x80 + ((n) >> 7) % 0x80), (0x80 + ((n) >> 14) % 0x80), ((n) >> 21)

static const uint8_t common_entry[24] = {
	/* The length and the id; version 1, and no augmentation. */
	20, 0, 0, 0, 0xff, 0xff, 0xff, 0xff, 1, 0,
	/* Code in units of 4, data of -8, and x30 has the return address. */
	4, 0x78, 30,
	/* The rule. */
	CFA_DEF_CFA, 31, LEB128_4(PLAIN_FRAME_BYTES), CFA_OFFSET | 30,
	LEB128_4(-PLAIN_LINK_OFFSET / 8)
};

struct frame_entry {
	uint32_t length, common_offset;
	uint64_t start, size_bytes;
	uint8_t instructions[8];
};

struct writer {
	VEC(Elf64_Shdr) sections;
	VEC(Elf64_Sym) symbols;
	VEC(struct frame_entry) frames;
	byte_list strings;
	uint32_t text_name, last_group;
};

bool append_printable(byte_list *list, const char *text)
{
	for (const uint8_t *at = (const uint8_t *)text; *at; at++) {
		char escaped[5];

		(void)snprintf(escaped, sizeof(escaped), *at < ' ' || *at > '~' ? "\\x%02x" : "%c",
			       *at);
		if (!vec_append(list, escaped, strlen(escaped)))
			return false;
	}
	return true;
}

static bool add_string(struct writer *writer, const char *text, uint32_t *ret)
{
	*ret = (uint32_t)writer->strings.count;
	return append_printable(&writer->strings, text) && vec_push(&writer->strings, 0);
}

static int compare_stretches(const void *left, const void *right)
{
	const struct stretch *a = left, *b = right;

	if (a->kind != b->kind)
		return COMPARE(a->kind, b->kind);
	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->end, b->end);
}

static bool add_name(struct writer *writer, const struct stretch *stretch)
{
	Elf64_Shdr *last = vec_last(&writer->sections);
	uint64_t reach = stretch->group ? GROUP_REACH_BYTES : LOOSE_REACH_BYTES;
	Elf64_Sym symbol = { .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
			     .st_value = stretch->start,
			     .st_size = stretch->end - stretch->start };

	if (writer->sections.count > FIRST_TEXT_SECTION && stretch->group == writer->last_group &&
	    stretch->start - (last->sh_addr + last->sh_size) <= reach)
		last->sh_size = stretch->end - last->sh_addr;
	else if (writer->sections.count == MAX_SECTIONS)
		return true;
	else if (!vec_push(&writer->sections, (Elf64_Shdr){ .sh_name = writer->text_name,
							    .sh_type = SHT_NOBITS,
							    .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
							    .sh_addr = stretch->start,
							    .sh_size = symbol.st_size,
							    .sh_addralign = 1 }))
		return false;
	writer->last_group = stretch->group;
	symbol.st_shndx = (uint16_t)(writer->sections.count - 1);
	return add_string(writer, stretch->name, &symbol.st_name) &&
	       vec_push(&writer->symbols, symbol);
}

static bool add_frame(struct writer *writer, const struct stretch *stretch)
{
	struct frame_entry entry = { .length = sizeof(entry) - sizeof(entry.length),
				     .start = stretch->start,
				     .size_bytes = stretch->end - stretch->start };

	if (stretch->kind == STRETCH_OUTERMOST) {
		entry.instructions[0] = CFA_UNDEFINED;
		entry.instructions[1] = 30;
	}
	return vec_push(&writer->frames, entry);
}

/* Those that overlap become one. If they have different names, none of them is right. */
static bool add_stretches(struct writer *writer, stretch_list *stretches)
{
	const struct stretch *next = stretches->items, *end = next + stretches->count;

	vec_sort(stretches, compare_stretches);
	while (next < end) {
		struct stretch joined = *next;
		bool is_named = joined.kind == STRETCH_NAMED;

		while (++next < end && next->kind == joined.kind &&
		       next->start < joined.end + !is_named) {
			joined.end = MAX(joined.end, next->end);
			if (is_named && strcmp(joined.name, next->name) != 0)
				joined.name = "[several versions]";
		}
		if (!(is_named ? add_name(writer, &joined) : add_frame(writer, &joined)))
			return false;
	}
	return true;
}

static bool add_contents(byte_list *file, Elf64_Shdr *section, uint32_t type, const void *bytes,
			 size_t size_bytes)
{
	section->sh_type = type;
	section->sh_offset = file->count - section->sh_size;
	section->sh_size += size_bytes;
	return vec_append(file, bytes, size_bytes);
}

static bool lay_out(struct writer *writer, uint64_t entry, byte_list *file)
{
	Elf64_Shdr *sections = writer->sections.items;
	size_t table_bytes = writer->sections.count * sizeof(*sections);
	Elf64_Ehdr header = {
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT, ELFOSABI_GNU },
		.e_type = ET_EXEC,
		.e_machine = EM_AARCH64,
		.e_version = EV_CURRENT,
		.e_entry = entry,
		.e_ehsize = sizeof(header),
		.e_shentsize = sizeof(*sections),
		.e_shnum = (uint16_t)writer->sections.count,
		.e_shstrndx = SECTION_STRINGS,
	};

	sections[SECTION_SYMBOLS].sh_link = SECTION_STRINGS;
	sections[SECTION_SYMBOLS].sh_info = 1;
	sections[SECTION_SYMBOLS].sh_entsize = sizeof(Elf64_Sym);
	if (!vec_extend(file, sizeof(header)) ||
	    !add_contents(file, &sections[SECTION_SYMBOLS], SHT_SYMTAB, writer->symbols.items,
			  writer->symbols.count * sizeof(Elf64_Sym)) ||
	    !add_contents(file, &sections[SECTION_FRAMES], SHT_PROGBITS, common_entry,
			  sizeof(common_entry)) ||
	    !add_contents(file, &sections[SECTION_FRAMES], SHT_PROGBITS, writer->frames.items,
			  writer->frames.count * sizeof(struct frame_entry)) ||
	    !add_contents(file, &sections[SECTION_STRINGS], SHT_STRTAB, writer->strings.items,
			  writer->strings.count) ||
	    !vec_extend(file, (file->count + 7) / 8 * 8))
		return false;
	header.e_shoff = file->count;
	memcpy(file->items, &header, sizeof(header));
	return vec_append(file, sections, table_bytes);
}

bool symbol_file_make(stretch_list *stretches, uint64_t entry, byte_list *ret)
{
	struct writer writer = { 0 };
	bool ok = vec_extend(&writer.sections, FIRST_TEXT_SECTION) &&
		  vec_extend(&writer.symbols, 1) && vec_extend(&writer.strings, 1) &&
		  add_string(&writer, ".strtab", &writer.sections.items[SECTION_STRINGS].sh_name) &&
		  add_string(&writer, ".symtab", &writer.sections.items[SECTION_SYMBOLS].sh_name) &&
		  add_string(&writer, ".debug_frame",
			     &writer.sections.items[SECTION_FRAMES].sh_name) &&
		  add_string(&writer, ".text", &writer.text_name) &&
		  add_stretches(&writer, stretches) && lay_out(&writer, entry, ret);

	vec_deinit(&writer.sections);
	vec_deinit(&writer.symbols);
	vec_deinit(&writer.frames);
	vec_deinit(&writer.strings);
	return ok;
}
