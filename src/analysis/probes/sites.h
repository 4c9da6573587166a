/* The probe sites of the code that a trace went through. */
#ifndef ANALYSIS_PROBES_SITES_H
#define ANALYSIS_PROBES_SITES_H

#include "decode/tape.h"

struct traced_site {
	struct code *code;
	uint64_t offset;
	const char *event;
	unsigned argument_count;
};

/* Indexes into the list of sites. */
struct site_span {
	uint32_t first, end;
};

struct code_sites {
	struct site_span span;
	bool is_read;
};

/* All zeros is empty. */
struct sites {
	/* Those of one code are together, by offset. */
	VEC(struct traced_site) list;
	VEC(struct code_sites) of_code;
	struct arena arena;
};

void sites_deinit(struct sites *sites);
/* Reads the notes of @code, unless that is done. False when memory runs out. */
bool sites_read(struct sites *sites, struct code *code);
/* None if the block's code has not been read. Many threads may ask at once. */
struct site_span sites_in_block(const struct sites *sites, const struct block *block);

#endif
