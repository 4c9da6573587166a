/*
 * Types, read from DWARF when they are first needed. A struct that many units define
 * alike is one object. NULL stands for void, and for whatever is not known.
 */
#ifndef DATATYPES_TYPES_H
#define DATATYPES_TYPES_H

#include "datatypes/dwarf_index.h"

/* No type nests deeper. */
#define TYPE_MAX_DEPTH 40

enum type_kind {
	TYPE_SCALAR,
	TYPE_POINTER,
	TYPE_FUNCTION,
	TYPE_ARRAY,
	TYPE_STRUCT,
	TYPE_UNION,
};

struct member {
	/* A base class's size leaves out its tail padding, where others may lie. */
	uint64_t offset_bytes, size_bytes;
	/* NULL for a base class, and for an anonymous struct or union. */
	const char *name;
	/* Never NULL. */
	struct type *type;
	uint32_t bit_offset, bit_count;
	bool is_base;
};

struct type {
	enum type_kind kind;
	const char *name;
	uint64_t size_bytes;
	/* It is, or ends with, an array that may run on beyond its stated size. */
	bool is_open;
	/* Of a struct or union, in the order of their offsets. None is empty. */
	const struct member *members;
	size_t member_count;
	/* An array's element, whose size is not 0. For other kinds, see type_target(). */
	struct type *target;
	bool has_target;
	/* How many types it is made of, itself included, up to a limit; and how deep they nest. */
	uint32_t weight, height;
	Dwarf_Die die;
};

/* All zeros, with an index, is an empty set. */
struct types {
	const struct dwarf_index *index;
	struct memo by_die, by_shape;
};

/* The type that @die has: it is a variable, a member or a function. */
struct type *type_of(struct types *types, Dwarf_Die *die);
/* The struct, class or union of that name, which has no keyword, or of that typedef. */
struct type *type_named(struct types *types, const char *name);
/* What a pointer points to, or what a function returns. */
struct type *type_target(struct types *types, struct type *type);
void types_deinit(struct types *types);

static inline bool type_has_members(const struct type *type)
{
	return type->kind == TYPE_STRUCT || type->kind == TYPE_UNION;
}

static inline bool type_covers(const struct type *type, uint64_t offset_bytes)
{
	return offset_bytes < type->size_bytes || (type->is_open && (int64_t)offset_bytes >= 0);
}

/* The type itself, or the innermost element if it is an array. */
static inline struct type *type_element(struct type *type)
{
	while (type->kind == TYPE_ARRAY)
		type = type->target;
	return type;
}

#endif
