/* Names for positions in code: symbols and source lines. Loaded on first use; not thread-safe. */
#ifndef SYMBOLS_DEBUG_H
#define SYMBOLS_DEBUG_H

#include "code/code.h"
#include "symbols/forms.h"

struct debug;

struct sl_error *debug_create(struct code_store *store, struct debug **ret);
void debug_destroy(struct debug *debug);

/*
 * In both results, @start <= offset < @end, and the answer is the same for all
 * offsets from the one asked for up to @end. Strings last as long as @debug.
 * Where a function begins before a piece of the kernel's live text, @start has
 * wrapped below 0, so that the offset minus @start is still the place in it.
 */
struct symbol {
	/*
	 * Demangled. A stripped function has its address for a name. NULL where no function is
	 * known to cover the offset.
	 */
	const char *name;
	uint64_t start, end;
	/*
	 * The same, or what tells it from the others of that name in its file. Sums and filters go
	 * by this. A result shows it only where it must (symbols/shown_names.h), a listing never.
	 */
	const char *distinct;
};

struct source_line {
	/* NULL where there is no line information. */
	const char *file;
	uint32_t line;
	uint64_t start, end;
	uint32_t discriminator;
};

#define INLINE_MAX_DEPTH 64

struct inlined_call {
	/* Of the function that was inlined, demangled; may be NULL. */
	const char *name;
	/* The same, as the compiler has it. */
	const char *linkage_name;
	/* Where it is declared, and where it was called; 0 if unknown. */
	uint32_t first_line, call_line, call_discriminator;
	/* Tells it from the other calls in its function. */
	uint32_t instance;
	/* That of the call; may be NULL, or relative to its chain's @folder. */
	const char *call_file;
};

/* Outermost first. It holds up to @end, like the results above. */
struct inline_chain {
	struct inlined_call calls[INLINE_MAX_DEPTH];
	size_t count;
	/* The real function that they are in, not demangled; zeros if there is none. */
	struct inlined_call function;
	/* Where they were compiled, if there are any calls; may be NULL. */
	const char *folder;
	uint64_t end;
};

struct sl_error *debug_symbol(struct debug *debug, struct code *code, uint64_t offset,
			      struct symbol *ret);
/* The same, but as the symbol table has it: mangled, and none for a stripped function. */
struct sl_error *debug_linker_symbol(struct debug *debug, struct code *code, uint64_t offset,
				     struct symbol *ret);

/* Whether any name that debug_symbol() has given differs from the distinct one. */
bool debug_has_met_namesakes(const struct debug *debug);
/* The name that goes with a @distinct one, or with that less its ".cold"; or else @distinct. */
const char *debug_plain_name(const struct debug *debug, const char *distinct);
/* Of a function that was met, and whose distinct name is @plain, to another build's @distinct. */
enum likeness debug_liken(const struct debug *debug, const char *plain, const char *distinct);
/*
 * For one that joins several results by name: until it sets back what this returns, they all keep
 * their distinct names.
 */
bool debug_show_distinct(struct debug *debug, bool is_on);
bool debug_shows_distinct(const struct debug *debug);

struct met_function {
	const char *dso, *plain, *distinct;
	/* For debug.c: its name and address in a table, and its program or MAP_NONE. */
	const char *listed;
	uint64_t address;
	uint32_t program;
};

/* Those that debug_symbol() has found so far; the list lasts until it is next called. */
const struct met_function *debug_met_functions(const struct debug *debug, size_t *count_ret);
/* Whether another name of a function that debug_symbol() has found @matches what is @wanted. */
bool debug_has_alias(const struct debug *debug, const char *dso, const char *distinct,
		     bool (*matches)(const char *name, const char *wanted), const char *wanted);
struct sl_error *debug_line(struct debug *debug, struct code *code, uint64_t offset,
			    struct source_line *ret);
struct sl_error *debug_inlines(struct debug *debug, struct code *code, uint64_t offset,
			       struct inline_chain *ret);

/* Whether it was built with -gsplit-dwarf, as far as the questions so far have shown. */
bool debug_is_split(const struct debug *debug, const struct code *code);
/*
 * Why code that was built with debug information lacks some, and what to do: "its ...; try ...".
 * NULL if nothing is known to be in the way. It lasts as long as @arena.
 */
struct sl_error *debug_obstacle(struct debug *debug, struct code *code, struct arena *arena,
				const char **ret);

#endif
