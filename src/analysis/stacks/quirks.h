/* The functions and places of C libraries and language runtimes that bend the rules of calls. */
#ifndef ANALYSIS_STACKS_QUIRKS_H
#define ANALYSIS_STACKS_QUIRKS_H

#include "analysis/stacks/segments.h"

/* With its quirk. @name may be NULL. */
unsigned traits_of_function(const struct code *code, const char *name);
/* The quirk that the start of @block has, in a function that has none. */
enum quirk quirk_of_block(const struct block *block, unsigned traits);
/* Whether the return instruction that ends @block is a jump. @quirk is its function's. */
bool return_is_jump(const struct block *block, enum quirk quirk);

#endif
