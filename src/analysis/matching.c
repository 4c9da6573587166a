#include "analysis/matching.h"

#include <fnmatch.h>

#include "base/util.h"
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

/* A module is "[my_name]" to the kernel, and its file may be my-name.ko.xz. */
static bool module_matches(const char *file, const char *wanted)
{
	if (*wanted++ != '[')
		return false;
	while (*file && (*file == *wanted || (*file == '-' && *wanted == '_'))) {
		file++;
		wanted++;
	}
	return !strcmp(wanted, "]") && !strncmp(file, ".ko", 3) && (!file[3] || file[3] == '.');
}

bool dso_matches(const char *dso, const char *wanted)
{
	return path_matches(dso, wanted) || glob_matches(dso, wanted) ||
	       glob_matches(basename(dso), wanted) || module_matches(basename(dso), wanted) ||
	       (!strcmp(wanted, KERNEL) && !strncmp(dso, KERNEL, strlen(KERNEL)));
}

/* What gcc and clang add to the name of a part, or a copy, of a function. */
static const struct compiler_suffix {
	/* A number follows a final dot. */
	const char *text;
	bool is_part;
} compiler_suffixes[] = {
	{ ".cold", true },	 { ".part.", true },  { ".constprop.", false },
	{ ".isra.", false },	 { ".llvm.", false }, { ".localalias", false },
	{ ".lto_priv.", false },
};

/* The one that starts at @at, or NULL. Go's main.coldStart has none. */
static const struct compiler_suffix *compiler_suffix_at(const char *at)
{
	for (size_t i = 0; *at == '.' && i < ARRAY_SIZE(compiler_suffixes); i++) {
		size_t length = strlen(compiler_suffixes[i].text);

		if (strncmp(at, compiler_suffixes[i].text, length) != 0)
			continue;
		if (at[length - 1] == '.' ? at[length] >= '0' && at[length] <= '9' :
					    !at[length] || strchr(".@]", at[length]))
			return &compiler_suffixes[i];
	}
	return NULL;
}

size_t symbol_stem_length(const char *symbol)
{
	const char *at = symbol;

	while (*at && !compiler_suffix_at(at))
		at++;
	return (size_t)(at - symbol);
}

bool symbol_is_part(const char *symbol)
{
	for (const char *at = symbol; *at; at++) {
		const struct compiler_suffix *suffix = compiler_suffix_at(at);

		if (suffix && suffix->is_part)
			return true;
	}
	return false;
}

/* What may follow a name without making it another: "(int)", "@@V1", ".isra.0". */
static bool is_suffix(const char *text)
{
	if (*text == '(' || !strncmp(text, "[abi:", strlen("[abi:")) || compiler_suffix_at(text))
		return true;
	/* A stub in the PLT is not the function. */
	return !*text || (*text == '@' && strcmp(text, "@plt") != 0);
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
	/* Demangled names are shown without parameters, so any will do. */
	return (!*rest && is_suffix(at)) || (*rest == '(' && !*at) || glob_matches(symbol, wanted);
}
