#include "os/module_name.h"

struct text module_name_of_file(const char *path)
{
	const char *name = basename(path);

	for (const char *at = name; (at = strstr(at, ".ko")); at++) {
		if (!at[3] || at[3] == '.')
			return (struct text){ name, (size_t)(at - name) };
	}
	return (struct text){ "", 0 };
}

struct text module_name_of(const char *dso)
{
	size_t length = strlen(dso);

	if (dso[0] == '[' && dso[length - 1] == ']')
		return (struct text){ dso + 1, length - 2 };
	return module_name_of_file(dso);
}

bool module_names_equal(struct text a, struct text b)
{
	if (!a.length || a.length != b.length)
		return false;
	for (size_t i = 0; i < a.length; i++) {
		if ((a.start[i] == '-' ? '_' : a.start[i]) !=
		    (b.start[i] == '-' ? '_' : b.start[i]))
			return false;
	}
	return true;
}
