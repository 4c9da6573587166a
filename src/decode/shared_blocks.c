/*
 * The arrays only grow, in address space that is reserved at the start, so they never move
 * and an index means the same to every thread. Each cache has the arrays' headers, and reads
 * through them with no lock. To add something it takes the lock, brings its headers up to
 * date, works as if alone, and hands the headers back.
 *
 * A thread learns of another's block only by a link or by the directory. Those are stored last,
 * with release order, and loaded with acquire order.
 *
 * When an array is nearly full, a cache that wants to add to it takes a copy of everything, and
 * goes on by itself. So running out of room is no error.
 *
 * What depends on who is running stays with each thread: mapped sections, and the path cache,
 * whose lookups write.
 */
#include "decode/shared_blocks.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/pages.h"

/* Arrays have room for multiples of this. */
#define ROOM ((size_t)1 << 17)
#define HOT_BITS 17

/* Any VEC(). */
struct array {
	void *items;
	size_t count, capacity;
};

#define ARRAY(member, rooms)                                                              \
	{                                                                                 \
		offsetof(struct block_cache, member),                                     \
			sizeof(*((struct block_cache *)NULL)->member.items), (rooms)*ROOM \
	}

static const struct {
	size_t offset, item_bytes, capacity;
} arrays[] = {
	ARRAY(graph.blocks, 4),
	ARRAY(graph.homes, 4),
	ARRAY(nodes, 4),
	ARRAY(graph.paths, 16),
	ARRAY(graph.path_instructions, 16),
	ARRAY(links, 16),
	ARRAY(link_offsets, 16),
	ARRAY(graph.edges, 40),
	ARRAY(graph.skips, 2),
	ARRAY(exit_addresses, 4),
	ARRAY(sections, 1),
	ARRAY(directory, 32),
	ARRAY(leaves, 48),
};

struct shared_blocks {
	pthread_mutex_t lock;
	struct array arrays[ARRAY_SIZE(arrays)];
	struct map section_index, path_index;
	/* An array has no room for SHARED_MAX_ITEMS more. */
	bool is_full;
	/* How often they have grown. It is stored under the lock. */
	atomic_uint_fast64_t version __attribute__((aligned(64)));
	/* By some bits of a key's hash, some others. */
	_Atomic uint16_t hot[1 << HOT_BITS] __attribute__((aligned(64)));
};

static struct array get_array(const struct block_cache *cache, size_t index)
{
	struct array array;

	memcpy(&array, (const char *)cache + arrays[index].offset, sizeof(array));
	return array;
}

static void set_array(struct block_cache *cache, size_t index, struct array array)
{
	memcpy((char *)cache + arrays[index].offset, &array, sizeof(array));
}

struct shared_blocks *shared_blocks_create(void)
{
	struct shared_blocks *shared = pages_alloc(sizeof(*shared));

	if (!shared)
		return NULL;
	pthread_mutex_init(&shared->lock, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(arrays); i++) {
		shared->arrays[i].capacity = arrays[i].capacity;
		shared->arrays[i].items = pages_reserve(arrays[i].capacity * arrays[i].item_bytes);
		if (!shared->arrays[i].items) {
			shared_blocks_destroy(shared);
			return NULL;
		}
	}
	return shared;
}

void shared_blocks_destroy(struct shared_blocks *shared)
{
	if (!shared)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(arrays); i++)
		pages_free(shared->arrays[i].items, arrays[i].capacity * arrays[i].item_bytes);
	map_deinit(&shared->section_index);
	map_deinit(&shared->path_index);
	pthread_mutex_destroy(&shared->lock);
	pages_free(shared, sizeof(*shared));
}

static void fetch_headers(struct block_cache *cache)
{
	for (size_t i = 0; i < ARRAY_SIZE(arrays); i++)
		set_array(cache, i, cache->shared->arrays[i]);
	cache->shared_version = cache->shared->version;
}

void block_cache_share(struct block_cache *cache, struct shared_blocks *shared)
{
	if (!shared)
		return;
	pthread_mutex_lock(&shared->lock);
	for (size_t i = 0; i < ARRAY_SIZE(arrays); i++) {
		struct array own = get_array(cache, i);

		/* A new cache has only the entries for "none", which are zeros. */
		shared->arrays[i].count = MAX(shared->arrays[i].count, own.count);
		free(own.items);
	}
	cache->shared = shared;
	fetch_headers(cache);
	pthread_mutex_unlock(&shared->lock);
}

void block_cache_catch_up(struct block_cache *cache)
{
	struct shared_blocks *shared = cache->shared;

	if (!shared || shared->version == cache->shared_version)
		return;
	pthread_mutex_lock(&shared->lock);
	fetch_headers(cache);
	pthread_mutex_unlock(&shared->lock);
}

/* It starts new indexes, so it may decode some code a second time. */
static bool take_copy(struct block_cache *cache)
{
	void *copies[ARRAY_SIZE(arrays)];
	size_t made = 0;

	for (; made < ARRAY_SIZE(arrays); made++) {
		struct array array = get_array(cache, made);

		copies[made] = malloc((array.count + 1) * arrays[made].item_bytes);
		if (!copies[made])
			break;
		memcpy(copies[made], array.items, array.count * arrays[made].item_bytes);
	}
	if (made < ARRAY_SIZE(arrays)) {
		while (made)
			free(copies[--made]);
		return false;
	}
	for (size_t i = 0; i < ARRAY_SIZE(arrays); i++) {
		size_t count = get_array(cache, i).count;

		set_array(cache, i, (struct array){ copies[i], count, count + 1 });
	}
	cache->shared = NULL;
	return true;
}

bool shared_blocks_enter(struct block_cache *cache, size_t directory_items)
{
	struct shared_blocks *shared = cache->shared;
	bool ok;

	if (!shared)
		return true;
	pthread_mutex_lock(&shared->lock);
	if (shared->version != cache->shared_version)
		fetch_headers(cache);
	if (!shared->is_full &&
	    cache->directory.capacity - cache->directory.count >= directory_items) {
		cache->section_index = shared->section_index;
		cache->path_index = shared->path_index;
		return true;
	}
	ok = take_copy(cache);
	pthread_mutex_unlock(&shared->lock);
	return ok;
}

/* Only the counts that have changed are written, so that others seldom have to fetch them. */
void shared_blocks_leave(struct block_cache *cache)
{
	struct shared_blocks *shared = cache->shared;
	bool has_grown = false;

	if (!shared)
		return;
#pragma GCC unroll 16
	for (size_t i = 0; i < ARRAY_SIZE(arrays); i++) {
		size_t count = get_array(cache, i).count;

		if (count == shared->arrays[i].count)
			continue;
		shared->arrays[i].count = count;
		has_grown = true;
		if (arrays[i].capacity - count < SHARED_MAX_ITEMS)
			shared->is_full = true;
	}
	if (has_grown)
		atomic_store_explicit(&shared->version, ++cache->shared_version,
				      memory_order_release);
	shared->section_index = cache->section_index;
	shared->path_index = cache->path_index;
	cache->section_index = cache->path_index = (struct map){ 0 };
	pthread_mutex_unlock(&shared->lock);
}

void shared_blocks_let_go(struct block_cache *cache)
{
	for (size_t i = 0; cache->shared && i < ARRAY_SIZE(arrays); i++)
		set_array(cache, i, (struct array){ 0 });
	cache->shared = NULL;
}

static uint16_t tag_of(uint64_t hash)
{
	return (uint16_t)(hash >> 24) | 1;
}

void shared_blocks_note_hot(struct shared_blocks *shared, uint64_t hash)
{
	atomic_store_explicit(&shared->hot[hash >> (64 - HOT_BITS)], tag_of(hash),
			      memory_order_relaxed);
}

bool shared_blocks_is_hot(const struct shared_blocks *shared, uint64_t hash)
{
	return atomic_load_explicit(&shared->hot[hash >> (64 - HOT_BITS)], memory_order_relaxed) ==
	       tag_of(hash);
}
