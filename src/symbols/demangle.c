#include "symbols/demangle.h"

#include "config.h"

#if HAVE_DEMANGLE
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

/* Rust comes first, because its older names are valid C++ ones too. */
static char *decode(const char *mangled, bool with_parameters)
{
	char *text = rust_demangle(mangled, DMGL_NO_OPTS);

	return text ? text :
		      cplus_demangle_v3(mangled, with_parameters ? DMGL_PARAMS | DMGL_RET_DROP :
								   DMGL_NO_OPTS);
}
#else
static char *decode(UNUSED const char *mangled, UNUSED bool with_parameters)
{
	return NULL;
}
#endif

static bool is_mangled(const char *name)
{
	return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

const char *demangle_once(struct arena *arena, const char *name, bool with_parameters)
{
	if (!is_mangled(name))
		return name;
	const char *suffix = strchrnul(name, '@');
	char *mangled = strndup(name, (size_t)(suffix - name)), *text;

	if (!mangled)
		return NULL;
	text = decode(mangled, with_parameters);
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

	if (!is_mangled(name))
		return name;
	index = map_get(&demangler->by_pointer, (uintptr_t)name, 0);
	if (index != MAP_NONE)
		return demangler->results.items[index];
	result = demangle_once(&demangler->arena, name, false);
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
