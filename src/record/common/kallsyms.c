#include "record/common/kallsyms.h"

#include <ctype.h>

#include "base/bisect.h"

/* Modules' symbols are in no order. @symbols are sorted. */
static void find_sizes(struct lines lines, elf_functions *symbols)
{
	for (struct kallsyms_line line; kallsyms_next(&lines, &line);) {
		uint64_t address = line.address;
		size_t below = bisect(i, symbols->count, symbols->items[i].offset < address);

		for (size_t i = below;
		     i-- && symbols->items[i].offset == symbols->items[below - 1].offset;) {
			struct elf_function *symbol = &symbols->items[i];

			if (!symbol->size_bytes || address - symbol->offset < symbol->size_bytes)
				symbol->size_bytes = address - symbol->offset;
		}
	}
}

bool kallsyms_find(const char *text, const char *name, const char *module, const char *types,
		   elf_functions *ret)
{
	const struct lines all = { .at = text, .end = text + strlen(text) };
	struct lines lines = all;

	for (struct kallsyms_line line; kallsyms_next(&lines, &line);) {
		struct elf_function symbol = { .offset = line.address,
					       .is_global = isupper((unsigned char)line.kind) };

		if (strchr(types, line.kind) && (!name || text_equals(line.name, name)) &&
		    (!module || text_equals(line.module, module)) && !vec_push(ret, symbol))
			return false;
	}
	elf_functions_sort(ret);
	if (ret->count)
		find_sizes(all, ret);
	return true;
}
