#include "base/names.h"

const char *names_intern(struct names *names, const char *text, size_t max_bytes)
{
	size_t length = 0;
	uint64_t hash, collisions = 0;
	const char *copy;
	uint32_t index;

	while (length < max_bytes && text[length])
		length++;
	hash = hash_bytes(text, length);
	index = map_find(&names->by_hash, hash, collisions, at,
			 strncmp(names->texts.items[at], text, length) == 0 &&
				 !names->texts.items[at][length]);
	if (index != MAP_NONE)
		return names->texts.items[index];
	copy = arena_copy(&names->arena, text, length);
	if (!copy || !vec_push(&names->texts, copy) ||
	    !map_put(&names->by_hash, hash, collisions, (uint32_t)names->texts.count - 1))
		return NULL;
	return copy;
}

void names_deinit(struct names *names)
{
	arena_deinit(&names->arena);
	map_deinit(&names->by_hash);
	vec_deinit(&names->texts);
}
