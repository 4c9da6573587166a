/* What is known of a register or a stack slot without running the program. */
#ifndef DATATYPES_VALUE_H
#define DATATYPES_VALUE_H

#include "datatypes/place.h"

/* What a value's offset is counted from. */
enum value_kind {
	/* Nothing yet: it was loaded through a pointer that has only been NULL so far. */
	VALUE_ANY,
	/* Zero. With a stride of 1 nothing is known, and it may be a pointer. */
	VALUE_NUMBER,
	/* Address 0 of the image. */
	VALUE_ADDRESS,
	/* The CFA, or what the stack pointer was after it was aligned or moved by alloca(). */
	VALUE_FRAME,
	/* An object of the value's type. */
	VALUE_POINTER,
	/* The local variable of that name and type. */
	VALUE_LOCAL,
	/* The variable of that name in another file. */
	VALUE_EXTERN,
	VALUE_THREAD_POINTER,
	/* The distance from the thread pointer to the image's thread-local block, and the block. */
	VALUE_THREAD_OFFSET,
	VALUE_THREAD_BLOCK,
};

/* origin + offset + stride * (some integer) */
struct value {
	uint64_t offset;
	struct type *type;
	/* For VALUE_POINTER, what the source calls the pointer, or NULL. */
	const char *name;
	/* Values with one id, other than 0, came from one result. @drift was added since. */
	uint32_t id;
	int32_t drift;
	/* For VALUE_FRAME: 0 for the CFA, or the id of the stack pointer's new value. */
	uint32_t frame;
	/* Negative only in a number. */
	int32_t stride;
	/* If several indexes were added, @stride is what they share, and this the largest; or 0. */
	uint32_t widest_stride;
	uint8_t kind;
	/* The stride is the step of a loop, or the distance between choices: it hides no factor. */
	bool is_walk;
	/* Two types were possible; what they have in common is left. */
	bool is_ambiguous;
	/* Nothing that DWARF says of it can be believed any more. */
	bool is_contested;
};

static inline struct value value_unknown(uint32_t id)
{
	return (struct value){ .kind = VALUE_NUMBER, .stride = 1, .id = id };
}

static inline struct value value_exact(enum value_kind kind, uint64_t offset, uint32_t id)
{
	return (struct value){ .kind = (uint8_t)kind, .offset = offset, .id = id };
}

/* Unknown if @type is NULL. */
struct value value_pointer(struct type *type, const char *name, uint32_t id);

static inline bool value_is_unknown(const struct value *value)
{
	return value->kind == VALUE_NUMBER && value->stride == 1;
}

static inline bool value_is_constant(const struct value *value)
{
	return value->kind == VALUE_NUMBER && !value->stride;
}

/* NULL, or one of the kernel's error codes. */
static inline bool value_is_null(const struct value *value)
{
	return value_is_constant(value) && value->offset + 4096 < 8192;
}

static inline bool value_is_in_frame(const struct value *value)
{
	return value->kind == VALUE_FRAME && !value->stride;
}

/* In these, a result that is new gets @id. */
struct value value_scale(struct value value, int64_t scale, uint32_t id);
struct value value_add(const struct image *image, struct value a, struct value b, uint32_t id);
struct value value_narrow(struct value value, uint32_t id);
/* Makes @value hold for @other too, which may come round a loop. Returns whether it changed. */
bool value_join(struct image *image, struct value *value, const struct value *other, bool is_loop,
		uint32_t id);
/* Adds DWARF's @claim, a pointer, to @value. */
void value_refine(struct value *value, const struct value *claim);
/* The same for a claim about another copy: it may add to what is known, but not overrule it. */
void value_enlarge(struct value *value, const struct value *claim);

/* Where an access of @size_bytes to @address lands, or why that cannot be told. */
enum access_reason value_land(struct image *image, const struct value *address, uint64_t size_bytes,
			      struct landing *ret);

#endif
