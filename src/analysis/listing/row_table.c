#include "analysis/listing/row_table.h"

void row_table_deinit(struct row_table *table)
{
	vec_deinit(&table->origins);
	map_deinit(&table->index);
	arena_deinit(&table->arena);
}

void row_mirror_deinit(struct row_mirror *mirror)
{
	vec_deinit(&mirror->contexts);
	vec_deinit(&mirror->locations);
	vec_deinit(&mirror->origins);
	map_deinit(&mirror->index);
}

#define catch_up(copy, vec) \
	vec_append(copy, (vec)->items + (copy)->count, (vec)->count - (copy)->count)

/* With the lock held. */
static bool copy_news(struct row_mirror *mirror)
{
	const struct row_table *table = mirror->table;

	return catch_up(&mirror->contexts, &table->interned->contexts) &&
	       catch_up(&mirror->locations, &table->interned->locations) &&
	       catch_up(&mirror->origins, &table->origins);
}

bool row_mirror_update(struct row_mirror *mirror)
{
	bool ok;

	interned_lock(mirror->table->interned);
	ok = copy_news(mirror);
	interned_unlock(mirror->table->interned);
	return ok;
}

/* Such a value may never recur, so it is in the row, in place of an address. */
static bool has_own_value(unsigned type)
{
	return type == SL_EVENT_TIMESTAMP || type == SL_EVENT_CYCLES ||
	       type == SL_EVENT_UNIT_EVENT || type == SL_EVENT_INSTRUMENTATION;
}

static struct row_origin describe_origin(const struct sl_event *event)
{
	const struct sl_context *context = event->context;
	bool is_from_a64 = event->type == SL_EVENT_EXCEPTION && !(event->flags & FLAGS_OF_ISA) &&
			   context->has_level && context->is_64_bit;

	return (struct row_origin){ .location = event->from.location,
				    .name = event->name,
				    .value = has_own_value(event->type) ? 0 : event->value,
				    .end_offset = event->end ? event->end - event->from.address : 0,
				    .cycles = event->cycles < UINT32_MAX ? 0 : event->cycles,
				    .flags =
					    event->flags | (is_from_a64 ? flag_of_isa(ISA_A64) : 0),
				    .type = event->type,
				    .has_end = event->end != 0 };
}

/* MAP_NONE when memory runs out. */
static uint32_t intern_origin(struct row_table *table, const struct row_origin *origin,
			      uint64_t hash)
{
	uint64_t collisions = 0;
	uint32_t index = map_find(&table->index, hash, collisions, at,
				  memcmp(table->origins.items[at], origin, sizeof(*origin)) == 0);
	struct row_origin *copy;

	if (index != MAP_NONE)
		return index;
	index = (uint32_t)table->origins.count;
	copy = arena_alloc(&table->arena, sizeof(*copy));
	if (!copy)
		return MAP_NONE;
	*copy = *origin;
	return vec_push(&table->origins, copy) && map_put(&table->index, hash, collisions, index) ?
		       index :
		       MAP_NONE;
}

bool row_origin_of(struct row_mirror *mirror, const struct sl_event *event, uint32_t *ret)
{
	struct row_origin origin = describe_origin(event);
	uint64_t hash = hash_pair((uintptr_t)origin.location ^ (uint64_t)origin.flags << 32,
				  (origin.value << 8 | origin.type) + origin.cycles),
		 collisions = 0;
	bool ok;

	*ret = map_find(&mirror->index, hash, collisions, at,
			memcmp(mirror->origins.items[at], &origin, sizeof(origin)) == 0);
	if (likely(*ret != MAP_NONE))
		return true;
	interned_lock(mirror->table->interned);
	*ret = intern_origin(mirror->table, &origin, hash);
	ok = *ret != MAP_NONE && copy_news(mirror);
	interned_unlock(mirror->table->interned);
	return ok && map_put(&mirror->index, hash, collisions, *ret);
}

bool row_of_event(struct row_mirror *mirror, const struct sl_event *event,
		  struct sl_listing_row *ret)
{
	*ret = (struct sl_listing_row){
		.from = event->from.address,
		.to = has_own_value(event->type) ? event->value : event->to.address,
		.time = event->time,
		.cycles = (uint32_t)MIN(event->cycles, UINT32_MAX),
		.context = event->context->index,
		.target = row_target_of(event->to.location),
	};
	return row_origin_of(mirror, event, &ret->origin);
}

void row_to_event(const struct row_mirror *mirror, const struct sl_listing_row *row,
		  struct sl_event *ret)
{
	const struct row_origin *origin = mirror->origins.items[row->origin];
	bool has_value = has_own_value(origin->type);

	*ret = (struct sl_event){ .type = origin->type,
				  .flags = origin->flags & ~FLAGS_OF_ISA,
				  .context = &mirror->contexts.items[row->context]->context,
				  .from = { row->from, origin->location },
				  .to = { has_value ? 0 : row->to, row_target(mirror, row) },
				  .end = origin->has_end ? row->from + origin->end_offset : 0,
				  .value = has_value ? row->to : origin->value,
				  .name = origin->name,
				  .time = row->time,
				  .cycles = origin->cycles ? origin->cycles : row->cycles };
}
