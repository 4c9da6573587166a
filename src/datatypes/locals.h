/* What DWARF says about the inside of one function, and of those inlined into it. */
#ifndef DATATYPES_LOCALS_H
#define DATATYPES_LOCALS_H

#include "datatypes/location.h"
#include "datatypes/value.h"

/*
 * From @start to @end, either a pointer to @type equals a register plus an offset, or a
 * variable of @type lies in memory. The base is a general register or the CFA.
 */
struct local_fact {
	uint64_t start, end;
	struct dwarf_location at;
	struct type *type;
	const char *name;
	/* The variable lies there for its whole life, and is not just passing through. */
	bool is_home;
};

/* All zeros is empty. */
struct locals {
	/* Those of outer scopes first. */
	VEC(struct local_fact) facts;
	/* The functions that are called, by return address. */
	struct map call_at;
	VEC(Dwarf_Die) called;
};

void locals_load(struct locals *locals, struct image *image, Dwarf_Die *function);
void locals_deinit(struct locals *locals);

/* A search among the variables in memory for the one that holds a byte. All zeros starts one. */
struct local_search {
	const struct local_fact *found;
	uint64_t offset_bytes;
	bool is_ambiguous;
};

/* The byte is @distance_bytes from the location of @fact. */
void local_search_try(struct local_search *search, const struct local_fact *fact,
		      uint64_t distance_bytes);
/* False if no variable was found. */
bool local_search_result(const struct local_search *search, struct value *ret);

struct callee {
	/* What its result points to. */
	struct type *result;
	bool never_returns;
	/* Its result is new memory. */
	bool allocates;
};

/* What is known of the function that @call, at @address, calls. */
struct callee callee_of(struct image *image, const struct locals *locals,
			const struct operation *call, uint64_t address);
/* What a result of type @returned, which may be NULL, points to. */
struct type *result_pointee(struct image *image, struct type *returned);

#endif
