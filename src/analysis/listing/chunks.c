#include "analysis/listing/chunks.h"

#include "base/pages.h"

#define FIRST_SLAB_CHUNKS 8
#define SLAB_CHUNKS (((size_t)2 << 20) / sizeof(struct chunk))

/* With the lock held. NULL when memory runs out. */
static struct chunk *make_chunk(struct chunk_pool *pool)
{
	struct slab *slab;

	if (!pool->slabs.count || vec_last(&pool->slabs)->used == vec_last(&pool->slabs)->count) {
		struct slab next = { .count = pool->slabs.count ? SLAB_CHUNKS : FIRST_SLAB_CHUNKS };

		if (!vec_reserve(&pool->slabs, 1) ||
		    !(next.chunks = pages_alloc(next.count * sizeof(struct chunk))))
			return NULL;
		pool->slabs.items[pool->slabs.count++] = next;
	}
	slab = vec_last(&pool->slabs);
	return &slab->chunks[slab->used++];
}

struct chunk *chunk_take(struct chunk_pool *pool)
{
	struct chunk *chunk;

	pthread_mutex_lock(&pool->lock);
	chunk = pool->unused;
	if (chunk)
		pool->unused = chunk->next;
	else
		chunk = make_chunk(pool);
	pthread_mutex_unlock(&pool->lock);
	if (!chunk)
		return NULL;
	chunk->next = NULL;
	chunk->source = NULL;
	chunk->count = chunk->stop_count = 0;
	return chunk;
}

void chunk_give_back(struct chunk_pool *pool, struct chunk *chunk)
{
	if (!chunk)
		return;
	pthread_mutex_lock(&pool->lock);
	chunk->next = pool->unused;
	pool->unused = chunk;
	pthread_mutex_unlock(&pool->lock);
}

size_t chunk_pool_size_bytes(const struct chunk_pool *pool)
{
	size_t count = 0;

	vec_for_each(slab, &pool->slabs)
		count += slab->used;
	return count * sizeof(struct chunk);
}

void chunk_pool_deinit(struct chunk_pool *pool)
{
	vec_for_each(slab, &pool->slabs)
		pages_free(slab->chunks, slab->count * sizeof(struct chunk));
	vec_deinit(&pool->slabs);
	pthread_mutex_destroy(&pool->lock);
}
