/* What stands at an address under the flow's current view. */
#ifndef DECODE_MAPPED_SECTIONS_H
#define DECODE_MAPPED_SECTIONS_H

#include "decode/block_cache.h"

/* For flow_init() and its kin. */
bool places_init(struct flow *flow);
void places_deinit(struct flow *flow);
size_t places_size_bytes(const struct flow *flow);

void flow_change_view(struct flow *flow, const struct view *view, unsigned rules);

/* Chooses the view and the waypoint rules for the lookups that follow. */
static inline void flow_set_view(struct flow *flow, const struct view *view, unsigned rules)
{
	if (unlikely(rules != flow->rules || memcmp(view, &flow->view, sizeof(*view)) != 0))
		flow_change_view(flow, view, rules);
}

struct location flow_locate(struct flow *flow, uint64_t address);
/* The live place that has @address, which may be one with no code. Only with links on. */
uint32_t flow_place_at(struct flow *flow, uint64_t address);

/*
 * The place for a path through all of @steps: theirs if they have one, or else a guard, which
 * is live only while all theirs are. 0 if there can be none.
 */
uint32_t flow_common_place(struct flow *flow, const struct step *steps, size_t count);

static inline bool flow_is_live(const struct flow *flow, uint32_t place)
{
	uint32_t stamp = flow->place_stamps.items[place];

	return (stamp == flow->stamps.user) | (stamp == flow->stamps.kernel);
}

#endif
