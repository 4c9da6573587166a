/* What stands at an address under the block cache's current view. */
#ifndef DECODE_MAPPED_SECTIONS_H
#define DECODE_MAPPED_SECTIONS_H

#include "decode/block_cache.h"

/* For block_cache_init() and its kin. */
bool mapped_sections_init(struct block_cache *cache);
void mapped_sections_deinit(struct block_cache *cache);
size_t mapped_sections_size_bytes(const struct block_cache *cache);

void block_cache_change_view(struct block_cache *cache, const struct view *view, unsigned rules);

/* Chooses the view and the waypoint rules for the lookups that follow. */
static inline void block_cache_set_view(struct block_cache *cache, const struct view *view,
					unsigned rules)
{
	if (unlikely(rules != cache->rules || memcmp(view, &cache->view, sizeof(*view)) != 0))
		block_cache_change_view(cache, view, rules);
}

struct location block_cache_locate(struct block_cache *cache, uint64_t address);
/* The live mapped section that has @address, which may be one with no code. Only with links on. */
uint32_t block_cache_mapping_at(struct block_cache *cache, uint64_t address);

/* One that is never live, for what code_settled_span_at() leaves open: a site's word in one
 * @version. */
uint32_t block_cache_site_mapping(struct block_cache *cache, struct code *code,
				  struct code_span span, uint64_t bias, unsigned version);

/*
 * The mapped section for a path through all of @steps: theirs if they have one, or else a guard,
 * which is live only while all theirs are. 0 if there can be none.
 */
uint32_t block_cache_common_mapping(struct block_cache *cache, const struct step *steps,
				    size_t count);

static inline bool block_cache_is_live(const struct block_cache *cache, uint32_t mapping)
{
	uint32_t stamp = cache->mapping_stamps.items[mapping];

	return (stamp == cache->stamps.user) | (stamp == cache->stamps.kernel);
}

#endif
