/* What becomes of perf's commands and options, which people type out of habit. */
#ifndef CLI_OPTIONS_PERF_COMPAT_H
#define CLI_OPTIONS_PERF_COMPAT_H

#include "cli.h"

enum compat_effect {
	/* It asks for what happens anyway. */
	COMPAT_ACCEPTED,
	/* The command goes on without it, and says so. */
	COMPAT_IGNORED,
	COMPAT_REFUSED,
	/* The advice is the long name of a flag that does the same. */
	COMPAT_RENAMED,
};

struct perf_option {
	/* Both are lists with spaces. */
	const char *commands, *spellings;
	enum compat_effect effect;
	const char *advice;
	/* Whether the next argument is its value, if none is joined to it. */
	bool takes_value;
};

/*
 * @spelling is as "-n" or "--stdio", and @value is joined to it or NULL. Returns NULL if perf's
 * @command has no such option. For a switch that is ours too, it says why that takes no value.
 */
const struct perf_option *perf_compat_option(const char *command, const char *spelling,
					     const char *value);
/* The long name of a switch of ours that perf's option turns on, or NULL. */
const char *perf_compat_switch(const char *spelling, const char *value);
/* What takes the place of one of perf's commands; NULL if @name is none of them. */
const char *perf_compat_command(const char *name);

#endif
