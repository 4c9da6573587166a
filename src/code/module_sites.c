/* A module's tables of what is patched. Their addresses are all still relocations. */
#include "code/module.h"

/* Addresses are in fields of four bytes or more. */
#define FIELD_BYTES 4

struct table {
	const uint8_t *bytes;
	size_t size_bytes;
	/* For each field; 0 where there is no relocation. */
	uint64_t *addresses;
};

/* It is empty if the module has none. False when memory runs out. */
static bool read_table(const struct elf_file *file, const struct module_tables *tables,
		       const char *name, struct table *ret)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_file_section(file, name, &header);
	GElf_Rela relocation;

	*ret = (struct table){ .bytes = section ? elf_file_contents(file, &header) : NULL };
	if (!ret->bytes)
		return true;
	ret->addresses = calloc(header.sh_size / FIELD_BYTES + 1, sizeof(*ret->addresses));
	if (!ret->addresses)
		return false;
	ret->size_bytes = header.sh_size;
	for (Elf_Scn *at = NULL; (at = elf_nextscn(file->elf, at));) {
		if (!gelf_getshdr(at, &header) || header.sh_type != SHT_RELA ||
		    header.sh_info != elf_ndxscn(section))
			continue;
		for (int i = 0; gelf_getrela(elf_getdata(at, NULL), i, &relocation); i++) {
			if (relocation.r_offset < ret->size_bytes)
				ret->addresses[relocation.r_offset / FIELD_BYTES] =
					tables->resolve(tables->context, &relocation);
		}
	}
	return true;
}

static uint64_t address_at(const struct table *table, size_t offset)
{
	return table->addresses[offset / FIELD_BYTES];
}

static bool read_alternatives(const struct site_reader *reader, const struct module_tables *tables)
{
	struct table table;
	bool ok = read_table(&reader->code->file->elf, tables, ".altinstructions", &table);

	for (size_t at = 0; ok && at + ALTERNATIVE_BYTES <= table.size_bytes;
	     at += ALTERNATIVE_BYTES)
		ok = site_reader_alternative(reader, table.bytes + at, address_at(&table, at),
					     address_at(&table, at + ALTERNATIVE_REPLACEMENT));
	free(table.addresses);
	return ok;
}

static bool read_jumps(const struct site_reader *reader, const struct module_tables *tables)
{
	struct table table;
	bool ok = read_table(&reader->code->file->elf, tables, "__jump_table", &table);

	for (size_t at = 0; ok && at + JUMP_ENTRY_BYTES <= table.size_bytes; at += JUMP_ENTRY_BYTES)
		ok = site_reader_jump(reader, address_at(&table, at),
				      address_at(&table, at + JUMP_ENTRY_TARGET),
				      address_at(&table, at + JUMP_ENTRY_KEY));
	free(table.addresses);
	return ok;
}

static bool read_functions(const struct site_reader *reader)
{
	const struct elf_file *file = &reader->code->file->elf;
	GElf_Shdr header = { 0 }, section;
	Elf_Data *symbols = elf_getdata(elf_file_section_of_type(file, SHT_SYMTAB, &header), NULL);
	struct site_table *table = reader->code->file->sites;
	bool ok = true, has_init = false, has_exit = false;
	GElf_Sym symbol;

	for (int i = 0; ok && gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);

		if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || !name ||
		    !gelf_getshdr(elf_getscn(file->elf, symbol.st_shndx), &section))
			continue;
		uint64_t address = section.sh_addr + symbol.st_value;

		ok = site_reader_function(reader, address);
		has_init |= !strcmp(name, "init_module");
		if (strcmp(name, "cleanup_module") != 0)
			continue;
		has_exit = true;
		if (address - reader->code->address < table->size_bytes)
			table->unload.exit_address = address;
	}
	table->unload.is_permanent = has_init && !has_exit;
	return ok;
}

bool module_read_sites(const struct site_reader *reader, const struct module_tables *tables)
{
	return site_reader_begin(reader) && read_alternatives(reader, tables) &&
	       read_jumps(reader, tables) && read_functions(reader);
}
