#include "symbols/forms.h"

#include "base/util.h"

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
	const char *at = strchrnul(symbol, '.');

	while (*at && !compiler_suffix_at(at))
		at = strchrnul(at + 1, '.');
	return (size_t)(at - symbol);
}

size_t symbol_whole_length(const char *symbol)
{
	const char *suffix = strstr(symbol, " [clone .cold");

	if (!suffix)
		suffix = strstr(symbol, ".cold");
	if (suffix && *suffix == '.' && suffix[5] && suffix[5] != '.')
		suffix = NULL;
	return suffix && suffix != symbol ? (size_t)(suffix - symbol) : strlen(symbol);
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

bool symbol_is_plt_entry(const char *symbol)
{
	return strcmp(strchrnul(symbol, '@'), "@plt") == 0;
}

bool symbol_is_address(const char *symbol)
{
	return symbol && symbol[0] == '0' && symbol[1] == 'x' && symbol[2] &&
	       !symbol[2 + strspn(symbol + 2, "0123456789abcdef")];
}
