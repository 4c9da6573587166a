/* A set of strings, each kept once, so that equal names are equal pointers. All zeros is empty. */
#ifndef BASE_NAMES_H
#define BASE_NAMES_H

#include "base/arena.h"
#include "base/map.h"
#include "base/vec.h"

struct names {
	struct arena arena;
	struct map by_hash;
	VEC(const char *) texts;
};

/*
 * The set's copy of @text, which ends at its first NUL or after @max_bytes.
 * NULL when memory runs out.
 */
const char *names_intern(struct names *names, const char *text, size_t max_bytes);
void names_deinit(struct names *names);

#endif
