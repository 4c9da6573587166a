#include "options/sort_keys.h"

#include <stdio.h>
#include <strings.h>

#include "options/suggest.h"

static enum status parse_key(const struct sort_keys *keys, const char *word)
{
	struct suggestion suggestion = { .typed = word };
	/* As perf spells it. */
	const char *name = strcasecmp(word, "sym") == 0 ? "symbol" : word;

	for (unsigned key = 0; key < keys->column_count; key++) {
		if (strcasecmp(name, keys->columns[key].name) == 0) {
			keys->add(keys->context, key);
			return STATUS_DONE;
		}
		suggestion_offer(&suggestion, keys->columns[key].name);
	}
	if (suggestion.best)
		return complain(STATUS_USAGE, "there is no sort key '%s'; did you mean '%s'?", word,
				suggestion.best);
	return complain(STATUS_USAGE, "there is no sort key '%s'; the keys are %s", word,
			keys->names);
}

enum status sort_keys_parse(const struct sort_keys *keys, const char *list)
{
	const char *at = list + strspn(list, ", ");
	enum status status = STATUS_DONE;

	if (!*at)
		return complain(STATUS_USAGE, "--sort needs one or more of %s", keys->names);
	while (!status && *(at += strspn(at, ", "))) {
		size_t length = strcspn(at, ", ");
		char word[64];

		(void)snprintf(word, sizeof(word), "%.*s", (int)length, at);
		status = parse_key(keys, word);
		at += length;
	}
	return status;
}
