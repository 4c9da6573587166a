#include "record/common/kallsyms.h"

#include <ctype.h>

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

/* Modules' symbols are in no order. */
static void find_sizes(const char *text, elf_functions *functions)
{
	for (const char *line = text; line; line = strchr(line + 1, '\n')) {
		uint64_t address = strtoull(line, NULL, 16);

		vec_for_each(function, functions) {
			if (address > function->offset &&
			    (!function->size_bytes ||
			     address - function->offset < function->size_bytes))
				function->size_bytes = address - function->offset;
		}
	}
}

bool kallsyms_find_functions(const char *text, const char *name, elf_functions *ret)
{
	for (const char *at = text; (at = find_name(text, at, name)); at++) {
		struct elf_function function = {
			.offset = address_on_line(text, at),
			.is_global = isupper((unsigned char)at[-2]),
		};

		if (function.offset && strchr("tTwW", at[-2]) && !vec_push(ret, function))
			return false;
	}
	if (ret->count)
		find_sizes(text, ret);
	elf_functions_sort(ret);
	return true;
}
