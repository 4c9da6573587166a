/* What is kept of the analysis of a function. */
#ifndef DATATYPES_FUNCTION_H
#define DATATYPES_FUNCTION_H

#include "datatypes/locals.h"

/* An instruction that touches memory. */
struct access_site {
	uint64_t address, end;
	/* Where each part of the access goes. */
	struct value targets[2];
	bool is_linkage;
};

struct typed_function {
	/* By address. */
	const struct access_site *sites;
	size_t site_count;
	const struct local_fact *facts;
	size_t fact_count;
	/* Otherwise only a symbol says where it is. */
	bool has_dwarf;
};

/* The function around @address, analysed on first use. NULL if none is known to be there. */
const struct typed_function *function_at(struct image *image, uint64_t address);
/* The site that holds the byte at @address, or NULL. */
const struct access_site *function_site(const struct typed_function *function, uint64_t address);

#endif
