#include "decode/path_cache.h"

#include "base/pages.h"

#define FIRST_SHIFT (64 - 10)
/* Probes never wrap: these follow the last home slot, and the very last stays empty. */
#define SPARE_SLOTS 32
/* Up to this size the table grows fourfold, as a sparse one is faster and cheap enough. */
#define SMALL_BYTES ((size_t)2 << 20)

static size_t slot_count(struct path_table table)
{
	return ((size_t)1 << (64 - table.shift)) + SPARE_SLOTS;
}

static size_t table_bytes(struct path_table table)
{
	return slot_count(table) * sizeof(struct path_entry);
}

size_t path_cache_size_bytes(const struct path_cache *cache)
{
	return table_bytes(cache->table);
}

static bool make_table(struct path_table *table, unsigned shift)
{
	table->shift = shift;
	table->slots = pages_alloc(table_bytes(*table));
	return table->slots;
}

bool path_cache_init(struct path_cache *cache)
{
	return make_table(&cache->table, FIRST_SHIFT);
}

void path_cache_deinit(struct path_cache *cache)
{
	if (cache->table.slots)
		pages_free(cache->table.slots, table_bytes(cache->table));
	cache->table.slots = NULL;
}

/* Returns whether it took an empty slot. */
static bool insert(struct path_table table, const struct path_entry *entry)
{
	struct path_entry *slot = path_table_find(table, entry->from, entry->key);
	bool was_empty;

	/* It is a cache, so an entry may take another's place. */
	if (slot == table.slots + slot_count(table) - 1)
		slot--;
	was_empty = !slot->key;
	*slot = *entry;
	return was_empty;
}

static bool grow(struct path_cache *cache)
{
	struct path_table old = cache->table, bigger;

	if (!make_table(&bigger, old.shift - (table_bytes(old) < SMALL_BYTES ? 2 : 1)))
		return false;
	for (size_t i = 0; i < slot_count(old); i++) {
		if (old.slots[i].key)
			insert(bigger, &old.slots[i]);
	}
	path_cache_deinit(cache);
	cache->table = bigger;
	return true;
}

bool path_cache_put(struct path_cache *cache, const struct path_entry *entry)
{
	size_t sparseness = table_bytes(cache->table) < SMALL_BYTES ? 6 : 3;

	if (cache->count * sparseness >= slot_count(cache->table) && !grow(cache))
		return false;
	cache->count += insert(cache->table, entry);
	return true;
}
