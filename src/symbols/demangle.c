#include "symbols/demangle.h"

#include "config.h"

#if HAVE_DEMANGLE
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

/* Rust comes first, because its older names are valid C++ ones too. */
static char *decode(const char *mangled)
{
	char *text = rust_demangle(mangled, DMGL_NO_OPTS);

	return text ? text : cplus_demangle_v3(mangled, DMGL_NO_OPTS);
}
#else
static char *decode(UNUSED const char *mangled)
{
	return NULL;
}
#endif

static const char *decode_with_suffix(struct arena *arena, const char *name)
{
	const char *suffix = strchrnul(name, '@');
	char *mangled = strndup(name, (size_t)(suffix - name)), *text;

	if (!mangled)
		return NULL;
	text = decode(mangled);
	if (text)
		name = arena_format(arena, "%s%s", text, suffix);
	free(text);
	free(mangled);
	return name;
}

const char *demangle(struct demangler *demangler, const char *name)
{
	const char *result;
	uint32_t index;

	if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
		return name;
	index = map_get(&demangler->by_pointer, (uintptr_t)name, 0);
	if (index != MAP_NONE)
		return demangler->results.items[index];
	result = decode_with_suffix(&demangler->arena, name);
	if (!result || !vec_push(&demangler->results, result) ||
	    !map_put(&demangler->by_pointer, (uintptr_t)name, 0,
		     (uint32_t)demangler->results.count - 1))
		return NULL;
	return result;
}

void demangler_deinit(struct demangler *demangler)
{
	map_deinit(&demangler->by_pointer);
	vec_deinit(&demangler->results);
	arena_deinit(&demangler->arena);
}
