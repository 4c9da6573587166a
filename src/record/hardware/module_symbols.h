/*
 * The symbols of a loaded module. /proc/kallsyms gives them only after all of the kernel's, which
 * can take longer than the module stays, so its own table is read where BTF says how to find it.
 */
#ifndef RECORD_HARDWARE_MODULE_SYMBOLS_H
#define RECORD_HARDWARE_MODULE_SYMBOLS_H

#include "base/names.h"
#include "record/hardware/kcore.h"

struct module_symbol {
	uint64_t address;
	const char *name;
	/* As nm gives it. */
	char kind;
};

typedef VEC(struct module_symbol) module_symbol_list;

/* Offsets in the kernel's struct module. All zeros is unknown. */
struct module_layout {
	uint32_t symtab, num_symtab, strtab, typetab;
};

struct module_layout module_layout_read(void);
/* These two append, and give false when memory runs out. @kallsyms is the text of that file. */
bool module_symbols_parse(const char_vec *kallsyms, const char *module, struct names *names,
			  module_symbol_list *ret);
bool module_symbols_read(const struct kcore *kcore, struct module_layout layout, const char *module,
			 struct names *names, module_symbol_list *ret);

#endif
