/* Where the members of the kernel's structures lie, from its BTF type information. */
#ifndef OS_BTF_H
#define OS_BTF_H

#include "base/vec.h"

/* All zeros has no types. */
struct btf {
	const char *strings;
	size_t strings_bytes;
	/* The type whose id is N is item N - 1. */
	VEC(const uint8_t *) types;
};

/* Indexes the types up to the first damaged one. @bytes must last. False when memory runs out. */
bool btf_init(struct btf *btf, const uint8_t *bytes, size_t size_bytes);
void btf_deinit(struct btf *btf);
/* Looks inside unnamed members too. False if there is no such member. */
bool btf_member_offset(const struct btf *btf, const char *structure, const char *member,
		       uint32_t *offset_bytes_ret);

#endif
