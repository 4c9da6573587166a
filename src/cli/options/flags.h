/* Command-line options, described by tables that also make the help. */
#ifndef CLI_OPTIONS_FLAGS_H
#define CLI_OPTIONS_FLAGS_H

#include "commands/commands.h"

/* Each says what type a flag's target has. */
enum flag_kind {
	/* bool. */
	FLAG_SWITCH,
	/* const char *. */
	FLAG_TEXT,
	/* struct words: the flag may be repeated. */
	FLAG_LIST,
	/* uint64_t. */
	FLAG_NUMBER,
	/* unsigned: the position of the word among those of the value, "one|two|three". */
	FLAG_CHOICE,
	/* unsigned, as FLAG_CHOICE; but only "--name=word" has a value, and "--name" is the second.
	 */
	FLAG_OPTIONAL_CHOICE,
};

/* The words are the program's arguments; free() @items. */
struct words {
	const char **items;
	size_t count;
};

struct flag {
	/* 0 if it has no short form. */
	char letter;
	const char *name;
	/* What the help calls its value. */
	const char *value;
	enum flag_kind kind;
	/* Of its target, in the group's struct. */
	size_t offset;
	const char *help;
};

struct flag_group {
	const char *title;
	/* Ends with one that has no name. */
	const struct flag *flags;
	void *target;
};

/*
 * Stores the flags in @arguments, and answers --help. @groups ends with one that
 * has no flags. @operands gets the other words, and all after "--"; it may be
 * NULL if the command takes none. If the command's operands begin with "-- ", they
 * are a program's command line, which its first word starts too.
 */
enum status flags_parse(const struct command *command, const struct flag_group *groups,
			char **arguments, struct words *operands);

#endif
