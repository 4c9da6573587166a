/* A type's members and holes, each with the accesses that fell in it. */
#ifndef ANALYSIS_DATA_DATA_LAYOUT_H
#define ANALYSIS_DATA_DATA_LAYOUT_H

#include "analysis/data/accesses.h"

/* All zeros is empty. */
struct place_counts {
	/* By the index of the place, which is NULL if it was not touched. */
	VEC(struct touched_place {
		const struct data_place *place;
		struct sl_data_counts counts;
	})
	places;
	/* By its index, any code that ran or gave a name: where a type may be described. */
	VEC(struct code *) codes;
};

void place_counts_deinit(struct place_counts *counts);
/* Makes room for the counts of the access's place, if it has one. False when memory runs out. */
bool place_counts_meet(struct place_counts *counts, const struct counted_access *access);

/* The innermost @type around the place, or NULL. */
const struct data_container *place_container(const struct data_place *place, const char *type);

/* Fails if no code's DWARF has the type of @options. */
struct sl_error *data_layout_publish(const struct place_counts *counts, struct namer *namer,
				     const struct sl_data_options *options, struct arena *arena,
				     const struct sl_data_layout **ret);

#endif
