/*
 * The table that a decoder's fast path reads: from an address and the next few
 * atoms to the path that they take. It is open-addressed and kept sparse, so the
 * first probe nearly always hits.
 *
 * Making a path costs as much as following its blocks several times, and in code
 * that branches on random data most never come again. So a filter admits only
 * keys that have been missed lately: twice where misses are rare, or else four times.
 */
#ifndef DECODE_PATH_CACHE_H
#define DECODE_PATH_CACHE_H

#include "decode/tape.h"

#define PATH_FILTER_SIZE 16384
#define RETURN_WORDS_BITS 24

struct path_entry {
	uint64_t from;
	/* The decoder's name for the atoms; 0 in an empty slot. */
	uint64_t key;
	/* It is right only while its mapped section is live. */
	struct step step;
	/* Added to @from, it gives the next position: see decode/fast_walk.h. */
	int32_t next_delta;
	/* Only with the return stack on: how many atoms it takes, and the call that it makes. */
	uint32_t atom_count : 6, calls : 1, calls_indirectly : 1;
	/* In instructions from @from. */
	int32_t return_words : RETURN_WORDS_BITS;
} __attribute__((aligned(32)));

struct path_table {
	struct path_entry *slots;
	/* 64 minus the log2 of the number of slots that can be a key's home. */
	unsigned shift;
};

struct path_cache {
	struct path_table table;
	size_t count;
	uint64_t misses;
	/* The trace since misses were last looked at, and how many there had been by then. */
	uint64_t period_bytes, earlier_misses;
	bool misses_are_rare;
	/* Some bits of a key's hash, above how often it was missed. */
	uint16_t filter[PATH_FILTER_SIZE];
};

/* These return false when memory runs out. @cache starts as zeros. */
bool path_cache_init(struct path_cache *cache);
/* Adds or replaces. */
bool path_cache_put(struct path_cache *cache, const struct path_entry *entry);

void path_cache_deinit(struct path_cache *cache);
size_t path_cache_size_bytes(const struct path_cache *cache);

/* Whether its entries have outgrown a core's nearest caches. */
static inline bool path_cache_is_large(const struct path_cache *cache)
{
	return cache->count >= 8192;
}

static ALWAYS_INLINE uint64_t path_hash(uint64_t from, uint64_t key)
{
	return from * 0x9e3779b97f4a7c15ULL + key * 0xd6e8feb86659fd93ULL;
}

/* Is told of all the trace that the fast paths take. */
static inline void path_cache_note_trace(struct path_cache *cache, size_t size_bytes)
{
	enum {
		PERIOD_BYTES = 128 << 10,
		RARE_BYTES_PER_MISS = 32
	};

	cache->period_bytes += size_bytes;
	if (cache->period_bytes < PERIOD_BYTES)
		return;
	cache->misses_are_rare =
		(cache->misses - cache->earlier_misses) * RARE_BYTES_PER_MISS < cache->period_bytes;
	cache->earlier_misses = cache->misses;
	cache->period_bytes = 0;
}

/* Notes a miss. Returns whether the key has earned an entry. */
static inline bool path_cache_admits(struct path_cache *cache, uint64_t from, uint64_t key)
{
	enum {
		COUNT_MASK = 3,
		/* Two keys that keep each other out of a slot are parted after so many misses. */
		SALT_PERIOD = 1 << 18
	};
	uint64_t hash = path_hash(from + cache->misses++ / SALT_PERIOD, key);
	uint16_t *slot = &cache->filter[hash / (UINT64_MAX / PATH_FILTER_SIZE + 1)];
	uint16_t tag = (uint16_t)(hash >> 32) & ~COUNT_MASK;

	*slot = (*slot & ~COUNT_MASK) == tag ? *slot + 1 : tag;
	return (*slot & COUNT_MASK) >= (cache->misses_are_rare ? 1 : COUNT_MASK);
}

/*
 * An entry that is found away from its home changes places with the one there, so the
 * hot ones are found at once. The other stays reachable, as no slot between is empty.
 */
static ALWAYS_INLINE struct path_entry *path_table_probe(struct path_entry *home, uint64_t from,
							 uint64_t key)
{
	struct path_entry *slot = home, found;

	while (slot->key && (slot->key != key || slot->from != from))
		slot++;
	if (!slot->key)
		return slot;
	found = *slot;
	*slot = *home;
	*home = found;
	return home;
}

static ALWAYS_INLINE struct path_entry *path_table_home(struct path_table table, uint64_t from,
							uint64_t key)
{
	return table.slots + (path_hash(from, key) >> table.shift);
}

/* The slot with this key, or an empty one. It may move other entries. */
static ALWAYS_INLINE struct path_entry *path_table_find(struct path_table table, uint64_t from,
							uint64_t key)
{
	struct path_entry *home = path_table_home(table, from, key);

	return likely(home->key == key && home->from == from) ? home :
								path_table_probe(home, from, key);
}

#endif
