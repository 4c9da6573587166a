#include "analysis/matching.h"

#include <fnmatch.h>

#include "base/util.h"
#include "os/module_name.h"
#include "symbols/templates.h"

#define KERNEL "[kernel.kallsyms]"

bool path_matches(const char *path, const char *wanted)
{
	size_t length = strlen(path), tail = strlen(wanted);

	return length >= tail && strcmp(path + length - tail, wanted) == 0 &&
	       (length == tail || path[length - tail - 1] == '/');
}

/* Brackets are part of many names, so they alone make no glob; nor does C++'s operator*. */
static bool glob_matches(const char *name, const char *wanted)
{
	return strpbrk(wanted, "*?") && !strstr(wanted, "operator") && !fnmatch(wanted, name, 0);
}

static bool module_matches(const char *file, const char *wanted)
{
	return *wanted == '[' &&
	       module_names_equal(module_name_of_file(file), module_name_of(wanted));
}

bool dso_matches(const char *dso, const char *wanted)
{
	return path_matches(dso, wanted) || glob_matches(dso, wanted) ||
	       glob_matches(basename(dso), wanted) || module_matches(basename(dso), wanted) ||
	       (!strcmp(wanted, KERNEL) && !strncmp(dso, KERNEL, strlen(KERNEL)));
}

/* What may follow a name without making it another: "(int)", " (a.c)", "@@V1", ".isra.0". */
static bool is_suffix(const char *text)
{
	if (*text == '(' || !strncmp(text, " (", 2) || !strncmp(text, "[abi:", strlen("[abi:")) ||
	    !symbol_stem_length(text))
		return true;
	/* A stub in the PLT is not the function. */
	return *text == '@' && strcmp(text, "@plt") != 0;
}

bool symbol_matches(const char *symbol, const char *wanted)
{
	const char *at = symbol, *rest = wanted;

	for (const char *after;;) {
		if (!strncmp(rest, TEMPLATE_FOLDED, strlen(TEMPLATE_FOLDED)) &&
		    (after = template_arguments_end(at))) {
			at = after;
			rest += strlen(TEMPLATE_FOLDED);
		} else if (*at && *at == *rest) {
			at++;
			rest++;
		} else if ((after = template_arguments_end(at))) {
			at = after;
		} else {
			break;
		}
	}
	/* A name that is shown without parameters has no overloads, so any will do. */
	return (!*rest && is_suffix(at)) || (*rest == '(' && (!*at || !strncmp(at, " (", 2))) ||
	       glob_matches(symbol, wanted);
}
