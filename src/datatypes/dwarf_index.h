/* Where a file's functions, variables and types are described, from one walk over its DWARF. */
#ifndef DATATYPES_DWARF_INDEX_H
#define DATATYPES_DWARF_INDEX_H

#include "symbols/dwarf_file.h"
#include "symbols/pool.h"
#include "symbols/table.h"

struct indexed_function {
	uint64_t start, end;
	Dwarf_Die die;
};

/* A variable with a fixed address, or a piece of one as in struct dwarf_location. */
struct indexed_variable {
	uint64_t start;
	uint64_t piece_offset_bytes, piece_bytes;
	Dwarf_Die die;
};

typedef VEC(struct indexed_variable) variable_list;

enum name_space {
	NAMES_OF_STRUCTS,
	NAMES_OF_TYPEDEFS,
	/* Those that DWARF gives no address: declarations, and thread-local ones on arm64. */
	NAMES_OF_VARIABLES,
};

struct named_die {
	Dwarf_Die die;
	/* Something else has the same name. */
	bool is_ambiguous;
};

/* All zeros, with a pool, is an empty one. */
struct dwarf_index {
	struct pool *pool;
	VEC(struct indexed_function) functions;
	variable_list variables, thread_variables;
	struct map by_name;
	VEC(struct named_die) named;
	/* Namespaces and classes, by where in memory the entries inside them lie. */
	struct name_table scopes;
};

void dwarf_index_load(struct dwarf_index *index, const struct dwarf_file *file);
void dwarf_index_deinit(struct dwarf_index *index);

/* Each of these returns NULL if there is none. */
const struct indexed_function *dwarf_index_function(const struct dwarf_index *index,
						    uint64_t address);
/* The last one that starts at or before @address. */
const struct indexed_variable *dwarf_index_variable(const variable_list *variables,
						    uint64_t address);
const struct named_die *dwarf_index_named(const struct dwarf_index *index, enum name_space space,
					  const char *name);
/* With the namespaces and classes around it. */
const char *dwarf_index_name_of(const struct dwarf_index *index, Dwarf_Die *die);

/* These also look in the declaration or the abstract instance. @ret may be @die. */
bool die_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *ret);
bool die_flag(Dwarf_Die *die, unsigned attribute);
/* False, with @ret unchanged, if @die itself has no such constant. */
bool die_number(Dwarf_Die *die, unsigned attribute, uint64_t *ret);

#define die_for_each_child(child, parent)                         \
	for (bool more_ = dwarf_child(parent, child) == 0; more_; \
	     more_ = dwarf_siblingof(child, child) == 0)

#endif
