/* Decoded blocks, their links and their paths, for several threads' block caches at once. */
#ifndef DECODE_SHARED_BLOCKS_H
#define DECODE_SHARED_BLOCKS_H

#include "decode/block_cache.h"

#define SHARED_MAX_ITEMS 1024

/* NULL when there is no room for it; the caches then do without. It must outlast them. */
struct shared_blocks *shared_blocks_create(void);
void shared_blocks_destroy(struct shared_blocks *shared);

/* For a new cache, until it is emptied or @shared is full. @shared may be NULL. */
void block_cache_share(struct block_cache *cache, struct shared_blocks *shared);
/* Makes the counts in the cache's graph cover all that its tapes refer to. */
void block_cache_catch_up(struct block_cache *cache);

/*
 * For block_cache.c, around any change to what may be shared. It adds @directory_items to the
 * directory, and at most SHARED_MAX_ITEMS to any other array. The first is false when memory
 * runs out. They do nothing for a cache that does not share.
 */
bool shared_blocks_enter(struct block_cache *cache, size_t directory_items);
void shared_blocks_leave(struct block_cache *cache);
/* Leaves the cache without the arrays that are not its own, as is due before it is freed. */
void shared_blocks_let_go(struct block_cache *cache);

/* A key that has earned a path in one thread has earned it in all. */
void shared_blocks_note_hot(struct shared_blocks *shared, uint64_t hash);
bool shared_blocks_is_hot(const struct shared_blocks *shared, uint64_t hash);

#endif
