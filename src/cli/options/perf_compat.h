/* What becomes of perf's commands and options, which people type out of habit. */
#ifndef CLI_OPTIONS_PERF_COMPAT_H
#define CLI_OPTIONS_PERF_COMPAT_H

#include "cli.h"

enum habit_effect {
	/* It asks for what happens anyway. */
	HABIT_ACCEPTED,
	/* The command goes on without it, and says so. */
	HABIT_IGNORED,
	HABIT_REFUSED,
	/* The advice is the long name of a flag that does the same. */
	HABIT_RENAMED,
};

struct habit {
	/* Both are lists with spaces. */
	const char *commands, *spellings;
	enum habit_effect effect;
	const char *advice;
	/* Whether the next argument is its value, if none is joined to it. */
	bool takes_value;
};

/*
 * @spelling is as "-n" or "--stdio", and @value is joined to it or NULL. Returns NULL if perf's
 * @command has no such option. For a switch that is ours too, it says why that takes no value.
 */
const struct habit *habit_of_option(const char *command, const char *spelling, const char *value);
/* What takes the place of one of perf's commands; NULL if @name is none of them. */
const char *habit_of_command(const char *name);

#endif
