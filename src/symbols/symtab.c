#include "symbols/symtab.h"

struct address_range {
	uint64_t start, end;
};

bool symtab_init(struct symtab *symtab, const struct elf_file *file, Elf_Scn *section)
{
	const Elf_Data *strings;
	GElf_Shdr header;

	*symtab = (struct symtab){ 0 };
	if (!section || !gelf_getshdr(section, &header))
		return false;
	strings = elf_getdata(elf_getscn(file->elf, header.sh_link), NULL);
	if (!strings || !strings->d_buf || !strings->d_size ||
	    ((const char *)strings->d_buf)[strings->d_size - 1])
		return false;
	*symtab = (struct symtab){ elf_getdata(section, NULL), strings->d_buf, strings->d_size };
	return symtab->symbols != NULL;
}

const char *symtab_name(const struct symtab *symtab, const GElf_Sym *symbol)
{
	if (!symbol->st_name || symbol->st_name >= symtab->strings_bytes)
		return NULL;
	return symtab->strings + symbol->st_name;
}

/* By section index; empty for a section that is not executable. */
static struct address_range *executable_sections(const struct elf_file *file, size_t *count_ret)
{
	struct address_range *ranges;
	GElf_Shdr header;

	if (elf_getshdrnum(file->elf, count_ret) != 0)
		*count_ret = 0;
	*count_ret = MIN(*count_ret, SHN_LORESERVE);
	ranges = calloc(*count_ret + 1, sizeof(*ranges));
	for (size_t i = 1; ranges && i < *count_ret; i++)
		if (gelf_getshdr(elf_getscn(file->elf, i), &header) &&
		    (header.sh_flags & SHF_EXECINSTR))
			ranges[i] = (struct address_range){ header.sh_addr,
							    header.sh_addr + header.sh_size };
	return ranges;
}

/* "$x", "$d.12" and the like mark the kind of bytes that follow; ".L" is an assembler's own label.
 */
static bool is_marker(const char *name)
{
	return !name[0] || (name[0] == '$' && name[1] && (!name[2] || name[2] == '.')) ||
	       (name[0] == '.' && name[1] == 'L');
}

static unsigned flags_of(const GElf_Sym *symbol)
{
	unsigned binding = GELF_ST_BIND(symbol->st_info);

	return (symbol->st_size ? NAME_SIZED : 0) |
	       (GELF_ST_TYPE(symbol->st_info) != STT_NOTYPE ? NAME_TYPED : 0) |
	       (binding != STB_WEAK ? NAME_STRONG : 0) | (binding == STB_GLOBAL ? NAME_GLOBAL : 0);
}

static bool add_symbol(struct name_table *table, const struct elf_file *file,
		       const GElf_Sym *symbol, const char *name, struct address_range section)
{
	unsigned type = GELF_ST_TYPE(symbol->st_info);
	bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC;
	uint64_t start = symbol->st_value + (file->header.e_type == ET_REL ? section.start : 0);

	if (!name ||
	    (!is_function && ((type != STT_NOTYPE && type != STT_OBJECT) || is_marker(name))))
		return true;
	/* Bit 0 says that the function is in Thumb code. */
	if (is_function && file->header.e_machine == EM_ARM)
		start &= ~1ULL;
	if (start < section.start || start >= section.end)
		return true;
	return table_add(table, start, symbol->st_size ? symbol->st_size : section.end - start,
			 name, flags_of(symbol));
}

bool symtab_load(struct name_table *table, const struct elf_file *file, uint32_t type,
		 bool complete)
{
	struct address_range *sections;
	struct symtab symtab;
	size_t section_count;
	GElf_Shdr header;
	GElf_Sym symbol;
	bool ok;

	if (!symtab_init(&symtab, file, elf_file_section_of_type(file, type, &header)))
		return true;
	sections = executable_sections(file, &section_count);
	ok = sections && vec_reserve(&table->entries, symtab.symbols->d_size / sizeof(Elf32_Sym));
	for (int i = 0; ok && gelf_getsym(symtab.symbols, i, &symbol); i++)
		if (symbol.st_shndx < section_count && (symbol.st_size || complete))
			ok = add_symbol(table, file, &symbol, symtab_name(&symtab, &symbol),
					sections[symbol.st_shndx]);
	free(sections);
	return ok;
}
