#include "analysis/contexts.h"

#include <strings.h>

#include "base/lines.h"

static const char *const names[CONTEXT_COUNT] = {
	[CONTEXT_UNKNOWN] = "[unknown]", [CONTEXT_USER] = "user",	[CONTEXT_TASK] = "task",
	[CONTEXT_SOFTIRQ] = "softirq",	 [CONTEXT_HARDIRQ] = "hardirq", [CONTEXT_IDLE] = "idle",
};

const char *context_name(enum cpu_context context)
{
	return context == CONTEXT_UNKNOWN ? NULL : names[context];
}

static unsigned bit_of(struct text word)
{
	for (unsigned i = 0; i < CONTEXT_COUNT; i++)
		if (strlen(names[i]) == word.length &&
		    strncasecmp(names[i], word.start, word.length) == 0)
			return 1U << i;
	return 0;
}

struct sl_error *contexts_parse(const char *text, unsigned *ret)
{
	*ret = text ? 0 : CONTEXTS_ALL;
	while (text) {
		size_t length = strcspn(text, ",");
		struct text word = text_trim((struct text){ text, length });

		if (!bit_of(word))
			return error_create(
				SL_ERROR_USAGE,
				"there is no context '%.*s'; the contexts are user, task, softirq, hardirq and idle",
				(int)word.length, word.start);
		*ret |= bit_of(word);
		text = text[length] ? text + length + 1 : NULL;
	}
	return NULL;
}
