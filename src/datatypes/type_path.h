/* What lies at an offset in a type. */
#ifndef DATATYPES_TYPE_PATH_H
#define DATATYPES_TYPE_PATH_H

#include "datatypes/types.h"

/* One move inward: to a member of a struct or union, or to an element of an array. */
struct path_step {
	struct type *from;
	/* NULL for an array. */
	const struct member *member;
	uint64_t index;
};

struct type_path {
	struct path_step steps[TYPE_MAX_DEPTH];
	size_t step_count;
	/* Where the steps end: a scalar, a pointer, or a struct or union with padding or rivals. */
	struct type *leaf;
	/* Of the byte that was asked for, in the leaf. */
	uint64_t offset_bytes;
	/*
	 * Members of the leaf that could each be meant: those of a union, or bit-fields that
	 * share the accessed bytes. Bit N stands for @rivals[N]. 0 if there are none.
	 */
	const struct member *rivals;
	uint64_t rival_mask;
	/* From that byte to the end of what the path names; a scalar's array counts as one. */
	uint64_t rest_bytes;
};

/* For an access of @size_bytes, which may be 0, at an offset that @type covers. */
void type_path_find(struct type *type, uint64_t offset_bytes, uint64_t size_bytes,
		    struct type_path *ret);

static inline bool type_path_is_padding(const struct type_path *path)
{
	return type_has_members(path->leaf) && !path->rival_mask;
}

/* Whether two paths in one type differ only in their indexes. */
bool type_paths_agree(const struct type_path *a, const struct type_path *b);
/* What the pointer that starts at the end of @path points to. NULL if no one pointer does. */
struct type *type_path_pointee(struct types *types, const struct type_path *path);

bool member_covers(const struct type *type, const struct member *member, uint64_t offset_bytes);
/* Whether an @inner starts at that offset of @outer, which may be @inner itself. */
bool type_contains(const struct type *outer, uint64_t offset_bytes, const struct type *inner);

#endif
