#include "record/common/kallsyms.h"

#include <ctype.h>

#include "base/bisect.h"

/* The first place from @at on where @name is a symbol's name, or NULL. */
static const char *find_name(const char *text, const char *at, const char *name)
{
	size_t length = strlen(name);

	for (; (at = strstr(at, name)); at += length) {
		if (at - text >= 3 && at[-1] == ' ' && at[-3] == ' ' &&
		    (!at[length] || isspace((unsigned char)at[length])))
			return at;
	}
	return NULL;
}

static uint64_t address_on_line(const char *text, const char *at)
{
	while (at > text && at[-1] != '\n')
		at--;
	return strtoull(at, NULL, 16);
}

uint64_t kallsyms_address(const char *text, const char *name)
{
	const char *at = find_name(text, text, name);

	return at ? address_on_line(text, at) : 0;
}

/* Modules' symbols are in no order. @symbols are sorted. */
static void find_sizes(const char *text, elf_functions *symbols)
{
	for (const char *line = text; line; line = strchr(line + 1, '\n')) {
		uint64_t address = strtoull(line, NULL, 16);
		size_t below = bisect(i, symbols->count, symbols->items[i].offset < address);

		for (size_t i = below;
		     i-- && symbols->items[i].offset == symbols->items[below - 1].offset;) {
			struct elf_function *symbol = &symbols->items[i];

			if (!symbol->size_bytes || address - symbol->offset < symbol->size_bytes)
				symbol->size_bytes = address - symbol->offset;
		}
	}
}

static bool is_word(const char *at, size_t length, const char *word)
{
	return !word || (strlen(word) == length && !memcmp(at, word, length));
}

bool kallsyms_find(const char *text, const char *name, const char *module, const char *types,
		   elf_functions *ret)
{
	for (const char *line = text; line; line = strchr(line + 1, '\n')) {
		char *at;
		struct elf_function symbol = { .offset = strtoull(line, &at, 16) };

		if (!symbol.offset || at[0] != ' ' || !at[1] || at[2] != ' ' ||
		    !strchr(types, at[1]))
			continue;
		size_t length = strcspn(at + 3, " \t\r\n");
		const char *owner = at + 3 + length + strspn(at + 3 + length, " \t[");

		symbol.is_global = isupper((unsigned char)at[1]);
		if (is_word(at + 3, length, name) &&
		    is_word(owner, strcspn(owner, "]\n"), module) && !vec_push(ret, symbol))
			return false;
	}
	elf_functions_sort(ret);
	if (ret->count)
		find_sizes(text, ret);
	return true;
}
