#include "record/hardware/module_symbols.h"

#include "os/btf.h"
#include "os/kallsyms.h"

/* The table of a module that is being freed may hold anything. */
#define SYMBOLS_MAX (1U << 20)
#define STRINGS_MAX_BYTES (64U << 20)
#define NAME_MAX_BYTES 512

struct module_layout module_layout_read(void)
{
	CLEANUP(btf_deinit) struct btf btf = { 0 };
	struct module_layout in;
	char_vec file = { 0 };
	uint32_t at;
	bool found = sysfs_contents(&file, "/sys/kernel/btf/vmlinux") &&
		     btf_init(&btf, (const uint8_t *)file.items, file.count) &&
		     btf_member_offset(&btf, "module", "core_kallsyms", &at) &&
		     btf_member_offset(&btf, "mod_kallsyms", "symtab", &in.symtab) &&
		     btf_member_offset(&btf, "mod_kallsyms", "num_symtab", &in.num_symtab) &&
		     btf_member_offset(&btf, "mod_kallsyms", "strtab", &in.strtab) &&
		     btf_member_offset(&btf, "mod_kallsyms", "typetab", &in.typetab);

	vec_deinit(&file);
	return found ? (struct module_layout){ at + in.symtab, at + in.num_symtab, at + in.strtab,
					       at + in.typetab } :
		       (struct module_layout){ 0 };
}

/* Those that start with $ only mark code and data. */
static bool add(module_symbol_list *list, struct names *names, uint64_t address, char kind,
		struct text name)
{
	if (!name.length || name.start[0] == '$')
		return true;
	struct module_symbol symbol = { address, names_intern(names, name.start, name.length),
					kind };

	return symbol.name && vec_push(list, symbol);
}

bool module_symbols_parse(const char_vec *kallsyms, const char *module, struct names *names,
			  module_symbol_list *ret)
{
	struct lines lines = { .at = kallsyms->items, .end = kallsyms->items + kallsyms->count };
	struct kallsyms_line line;
	/* Only a module's line has a tab, and the kernel's many lines come first. */
	const char *tab = kallsyms->count ? memchr(lines.at, '\t', kallsyms->count) : NULL;
	bool fits = true;

	if (!tab)
		return true;
	const char *newline = memrchr(lines.at, '\n', tab - lines.at);

	lines.at = newline ? newline + 1 : lines.at;
	while (fits && kallsyms_next(&lines, &line)) {
		if (text_equals(line.module, module))
			fits = add(ret, names, line.address, line.kind, line.name);
	}
	return fits;
}

/* Makes @into the bytes at @address. False unless all can be read. */
static bool fetch(const struct kcore *kcore, struct kcore_text *into, uint64_t address,
		  uint64_t size_bytes)
{
	into->address = address;
	kcore_read(kcore, into, size_bytes);
	return size_bytes && into->bytes.count == size_bytes;
}

static uint64_t fetch_u64(const struct kcore *kcore, uint64_t address)
{
	struct kcore_text word = { 0 };
	uint64_t value =
		fetch(kcore, &word, address, sizeof(value)) ? load_u64(word.bytes.items) : 0;

	vec_deinit(&word.bytes);
	return value;
}

static bool read_table(const struct kcore *kcore, struct module_layout layout, uint64_t self,
		       struct names *names, module_symbol_list *ret)
{
	struct kcore_text table = { 0 }, kinds = { 0 }, strings = { 0 };
	uint32_t count = (uint32_t)fetch_u64(kcore, self + layout.num_symtab);
	uint64_t strtab = fetch_u64(kcore, self + layout.strtab);
	uint64_t typetab = fetch_u64(kcore, self + layout.typetab);
	/* The types follow the names. */
	bool is_read = count <= SYMBOLS_MAX && typetab - strtab <= STRINGS_MAX_BYTES &&
		       fetch(kcore, &table, fetch_u64(kcore, self + layout.symtab),
			     count * sizeof(Elf64_Sym)) &&
		       fetch(kcore, &kinds, typetab, count) &&
		       fetch(kcore, &strings, strtab, typetab - strtab);
	bool fits = true;

	for (uint32_t i = 0; is_read && fits && i < count; i++) {
		Elf64_Sym symbol;

		memcpy(&symbol, table.bytes.items + i * sizeof(symbol), sizeof(symbol));
		size_t at = MIN(symbol.st_name, strings.bytes.count);
		struct text name = { (const char *)strings.bytes.items + at, 0 };

		name.length = strnlen(name.start, MIN(strings.bytes.count - at, NAME_MAX_BYTES));
		fits = add(ret, names, symbol.st_value, (char)kinds.bytes.items[i], name);
	}
	vec_deinit(&table.bytes);
	vec_deinit(&kinds.bytes);
	vec_deinit(&strings.bytes);
	return fits;
}

bool module_symbols_read(const struct kcore *kcore, struct module_layout layout, const char *module,
			 struct names *names, module_symbol_list *ret)
{
	char_vec kallsyms = { 0 };
	uint64_t self;

	if (layout.strtab &&
	    sysfs_number(&self, "/sys/module/%s/sections/.gnu.linkonce.this_module", module))
		return read_table(kcore, layout, self, names, ret);
	bool fits = !sysfs_contents(&kallsyms, "/proc/kallsyms") ||
		    module_symbols_parse(&kallsyms, module, names, ret);

	vec_deinit(&kallsyms);
	return fits;
}
