/* C++ and Rust names as perf shows them: without parameter lists or hashes. */
#ifndef SYMBOLS_DEMANGLE_H
#define SYMBOLS_DEMANGLE_H

#include "base/names.h"

/* All zeros is an empty cache. */
struct demangler {
	struct map by_pointer;
	VEC(const char *) results;
	struct arena arena;
};

/*
 * @name itself if it is not mangled; NULL when memory runs out. A suffix such as
 * "@plt" is kept. @name outlives the cache.
 */
const char *demangle(struct demangler *demangler, const char *name);
/* The same with no cache. @with_parameters applies to C++ only. */
const char *demangle_once(struct arena *arena, const char *name, bool with_parameters);
void demangler_deinit(struct demangler *demangler);

#endif
