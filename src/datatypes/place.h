/* Puts names into words, once for each. */
#ifndef DATATYPES_PLACE_H
#define DATATYPES_PLACE_H

#include "datatypes/objects.h"
#include "datatypes/type_path.h"

/* Where an access lands. */
struct landing {
	struct data_object object;
	/* Only if the object has a type. */
	struct type_path path;
	/* The indexes of the steps before this one are not known. */
	size_t first_known_step;
	/* Whether the offset in the object is only that of the first of several elements. */
	bool is_indexed;
};

/* Lands an access of @size_bytes exactly at the offset that @object gives. */
void landing_init(struct landing *landing, const struct data_object *object, uint64_t size_bytes);

/* NULL when memory runs out. */
const struct data_place *place_of(struct workshop *shop, struct code *code,
				  const struct landing *landing);
/* Sets the place, the indexes and the offset of @access, and its way if there is a place. */
void access_land(struct access *access, struct workshop *shop, struct code *code,
		 const struct landing *landing, enum access_way way);

#endif
