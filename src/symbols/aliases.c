#include "symbols/aliases.h"

#include "base/bisect.h"

uint32_t aliases_first(const struct aliases *aliases, const char *dso, const char *shown)
{
	return map_get(&aliases->first_of_function, hash_text(dso), hash_text(shown));
}

static bool add(struct aliases *aliases, const char *dso, const char *shown, const char *name)
{
	return name &&
	       vec_push(&aliases->list,
			(struct alias){ name, aliases_first(aliases, dso, shown) }) &&
	       map_put(&aliases->first_of_function, hash_text(dso), hash_text(shown),
		       (uint32_t)aliases->list.count - 1);
}

bool aliases_note(struct aliases *aliases, struct demangler *demangler, const char *dso,
		  const struct name_table *table, struct table_answer found, const char *shown)
{
	if (map_get(&aliases->noted, (uintptr_t)shown, (uintptr_t)dso) != MAP_NONE)
		return true;
	const char *own = demangle(demangler, found.name);
	bool ok = own && map_put(&aliases->noted, (uintptr_t)shown, (uintptr_t)dso, 0) &&
		  (shown == found.name || add(aliases, dso, shown, found.name));

	for (size_t i = vec_first_above(&table->aliases, start, found.start);
	     ok && i-- && table->aliases.items[i].start == found.start;) {
		const char *name = table->aliases.items[i].name, *plain = demangle(demangler, name);

		/* A constructor's two symbols read the same, and must not answer for its overloads.
		 */
		ok = plain && (!strcmp(plain, own) || add(aliases, dso, shown, plain)) &&
		     (plain == name || add(aliases, dso, shown, name));
	}
	return ok;
}

void aliases_deinit(struct aliases *aliases)
{
	vec_deinit(&aliases->list);
	map_deinit(&aliases->first_of_function);
	map_deinit(&aliases->noted);
}
