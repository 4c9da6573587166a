#include "decode/known_legs.h"

const struct step *known_legs_find(const struct known_legs *legs, struct leg_key key,
				   size_t *count_ret)
{
	uint32_t first = map_get(&legs->first_step, key.places, key.atoms);

	if (first == MAP_NONE)
		return NULL;
	for (*count_ret = 0; legs->steps.items[first + *count_ret].path;)
		++*count_ret;
	return &legs->steps.items[first];
}

bool known_legs_add(struct known_legs *legs, struct leg_key key, const struct step *steps,
		    size_t count)
{
	uint32_t first = (uint32_t)legs->steps.count;

	return vec_append(&legs->steps, steps, count) &&
	       vec_push(&legs->steps, (struct step){ 0 }) &&
	       map_put(&legs->first_step, key.places, key.atoms, first);
}

size_t known_legs_size_bytes(const struct known_legs *legs)
{
	return map_size_bytes(&legs->first_step) + vec_size_bytes(&legs->steps);
}

void known_legs_deinit(struct known_legs *legs)
{
	map_deinit(&legs->first_step);
	vec_deinit(&legs->steps);
}
