/* Zeroed memory for large tables that are read at random, in huge pages where the system has them.
 */
#ifndef BASE_PAGES_H
#define BASE_PAGES_H

#include <stddef.h>

/* Aligned to a page; NULL when memory runs out. */
void *pages_alloc(size_t size_bytes);
/* The same, for memory of which little may ever be touched. */
void *pages_reserve(size_t size_bytes);
/* @size_bytes is what was asked for. @pages may be NULL. */
void pages_free(void *pages, size_t size_bytes);

#endif
