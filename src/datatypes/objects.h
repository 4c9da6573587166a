/* Variables with a fixed place, from DWARF or else from symbols. */
#ifndef DATATYPES_OBJECTS_H
#define DATATYPES_OBJECTS_H

#include "datatypes/image.h"

/* A variable or what a pointer points to, and a place in it. */
struct data_object {
	/* One of these two may be NULL. */
	const char *name;
	struct type *type;
	enum data_storage storage;
	uint64_t offset_bytes;
	/* Of a symbol that has no type; 0 if unknown. */
	uint64_t size_bytes;
};

/* Each returns false if there is none. */
bool object_at(struct image *image, uint64_t address, struct data_object *ret);
bool object_in_thread_block(struct image *image, uint64_t offset_bytes, struct data_object *ret);
/* A variable that is known only by its symbol's name, which outlives the image. */
struct data_object object_declared(struct image *image, const char *symbol);

#endif
