/* What the form of a function's name says about it. */
#ifndef SYMBOLS_FORMS_H
#define SYMBOLS_FORMS_H

#include <stdbool.h>
#include <stddef.h>

/* Whether a name in another build is of a certain function. */
enum likeness {
	LIKENESS_NONE,
	/* Nothing tells. */
	LIKENESS_POSSIBLE,
	/* It has the function's parameters, or its source file. */
	LIKENESS_SURE,
};

/* The length of @symbol without the suffixes that a compiler gives to parts and copies. */
size_t symbol_stem_length(const char *symbol);
/* Its length without ".cold": the rare paths that a compiler splits off are still the function. */
size_t symbol_whole_length(const char *symbol);
/* Whether a compiler split it off a function, as "f.cold" and "f.part.0". */
bool symbol_is_part(const char *symbol);
/* Whether it is "target@plt". */
bool symbol_is_plt_entry(const char *symbol);
/* Whether @symbol, which may be NULL, is the address that stands for a stripped function's name. */
bool symbol_is_address(const char *symbol);

#endif
