#include "analysis/listing/chunks.h"

struct chunk *chunk_take(struct chunk_pool *pool)
{
	struct chunk *chunk;

	pthread_mutex_lock(&pool->lock);
	chunk = pool->unused;
	if (chunk)
		pool->unused = chunk->next;
	pthread_mutex_unlock(&pool->lock);
	if (!chunk && !(chunk = malloc(sizeof(*chunk))))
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

void chunk_pool_deinit(struct chunk_pool *pool)
{
	for (struct chunk *chunk; (chunk = pool->unused);) {
		pool->unused = chunk->next;
		free(chunk);
	}
	pthread_mutex_destroy(&pool->lock);
}
