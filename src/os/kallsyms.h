/* Reading /proc/kallsyms, or a copy of it: lines of ADDRESS TYPE NAME [MODULE]. */
#ifndef OS_KALLSYMS_H
#define OS_KALLSYMS_H

#include "base/lines.h"

struct kallsyms_line {
	uint64_t address;
	/* As nm gives it. */
	char kind;
	struct text name;
	/* Empty for the image. */
	struct text module;
};

/* The next line that gives a symbol's address. False at the end. */
bool kallsyms_next(struct lines *lines, struct kallsyms_line *ret);
/* In a whole text. 0 if the symbol is absent or hidden. */
uint64_t kallsyms_address(const char *text, const char *name);

#endif
