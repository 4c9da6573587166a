#include "symbols/shown_names.h"

#include "symbols/forms.h"

/* Stands for the first function of a name that several have. */
#define CONTESTED (MAP_NONE - 1)

struct shown_name {
	const char **symbol;
	const char *distinct, *plain;
	uint64_t dso_hash, plain_hash;
};

void shown_names_add(struct shown_names *names, const char *dso, const char **symbol)
{
	if (!*symbol || !debug_has_met_namesakes(names->debug) ||
	    debug_shows_distinct(names->debug))
		return;
	const char *plain = debug_plain_name(names->debug, *symbol);
	struct shown_name name = { symbol, *symbol, plain, hash_text(dso),
				   hash_bytes(plain, symbol_whole_length(plain)) };

	names->failed |= !vec_push(&names->list, name);
}

static bool is_one_function(const char *a, const char *b)
{
	size_t length = symbol_whole_length(a);

	return length == symbol_whole_length(b) && !strncmp(a, b, length);
}

bool shown_names_settle(struct shown_names *names)
{
	CLEANUP(map_deinit) struct map first_of_name = { 0 };
	bool ok = !names->failed;

	for (uint32_t i = 0; ok && i < names->list.count; i++) {
		const struct shown_name *name = &names->list.items[i];
		uint32_t first = map_get(&first_of_name, name->dso_hash, name->plain_hash);

		if (first == MAP_NONE)
			ok = map_put(&first_of_name, name->dso_hash, name->plain_hash, i);
		else if (first != CONTESTED &&
			 !is_one_function(names->list.items[first].distinct, name->distinct))
			ok = map_put(&first_of_name, name->dso_hash, name->plain_hash, CONTESTED);
	}
	vec_for_each(name, &names->list) {
		if (!ok || name->plain == name->distinct ||
		    map_get(&first_of_name, name->dso_hash, name->plain_hash) == CONTESTED)
			continue;
		*name->symbol = names->arena ?
					arena_copy(names->arena, name->plain, strlen(name->plain)) :
					name->plain;
		ok = *name->symbol;
	}
	vec_deinit(&names->list);
	return ok;
}
