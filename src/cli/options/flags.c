#include "options/flags.h"

#include <errno.h>
#include <strings.h>
#include <unistd.h>

#include "options/perf_compat.h"
#include "options/suggest.h"
#include "output/out.h"

#define HELP_COLUMN 30
#define HELP_WIDTH 80
#define SPELLING_MAX 64

struct parser {
	const struct command *command;
	const struct flag_group *groups;
	/* The next argument. */
	char **rest;
	/* If the last argument was a switch that has a value in perf: its spelling, and the advice.
	 */
	const char *switch_word;
	const struct perf_option *switch_compat;
};

struct found_flag {
	const struct flag *flag;
	void *target;
};

/* Starts at HELP_COLUMN. */
static void show_wrapped(struct out *out, const char *text)
{
	const size_t room = HELP_WIDTH - HELP_COLUMN;
	const char *space;

	while (strlen(text) > room && (space = memrchr(text, ' ', room + 1))) {
		out_format(out, "%.*s\n%*s", (int)(space - text), text, HELP_COLUMN, "");
		text = space + 1;
	}
	out_format(out, "%s\n", text);
}

static void show_flag(struct out *out, const struct flag *flag)
{
	struct out spelling = { .fd = OUT_MEMORY };

	if (flag->letter)
		out_format(&spelling, "  -%c, --%s", flag->letter, flag->name);
	else
		out_format(&spelling, "      --%s", flag->name);
	if (flag->value)
		out_format(&spelling, flag->kind == FLAG_OPTIONAL_CHOICE ? "[=%s]" : " %s",
			   flag->value);
	if (spelling.used + 2 > HELP_COLUMN)
		out_format(&spelling, "\n%*s", HELP_COLUMN, "");
	out_format(out, "%-*s", HELP_COLUMN, out_take(&spelling));
	show_wrapped(out, flag->help);
	out_deinit(&spelling);
}

static enum status show_help(const struct parser *parser)
{
	const struct command *command = parser->command;
	struct out out = { .fd = STDOUT_FILENO };

	out_format(&out, "sightline %s: %s\n\nusage: sightline %s [OPTIONS]", command->name,
		   command->summary, command->name);
	if (command->operands)
		out_format(&out, " %s", command->operands);
	out_char(&out, '\n');
	for (const struct flag_group *group = parser->groups; group->flags; group++) {
		if (group->title)
			out_format(&out, "\n%s:\n", group->title);
		for (const struct flag *flag = group->flags; flag->name; flag++)
			show_flag(&out, flag);
	}
	if (command->examples)
		out_format(&out, "\nExamples:\n%s", command->examples);
	return out_close(&out) ? STATUS_FAILED : STATUS_HELPED;
}

static void add_word(struct words *words, const char *word)
{
	words->items = resize(words->items, words->count + 1, sizeof(*words->items));
	words->items[words->count++] = word;
}

static enum status store_number(const struct flag *flag, const char *value, uint64_t *target)
{
	char *end;

	errno = 0;
	*target = strtoull(value, &end, 10);
	if (*value < '0' || *value > '9' || *end || errno)
		return complain(STATUS_USAGE, "--%s takes a whole number, not '%s'", flag->name,
				value);
	return STATUS_DONE;
}

static enum status store_choice(const struct flag *flag, const char *value, unsigned *target)
{
	const char *choice = flag->value;

	for (*target = 0; *choice; (*target)++) {
		size_t length = strcspn(choice, "|");

		if (strlen(value) == length && strncasecmp(value, choice, length) == 0)
			return STATUS_DONE;
		choice += length + (choice[length] == '|');
	}
	return complain(STATUS_USAGE, "--%s takes %s, not '%s'", flag->name, flag->value, value);
}

/* @value is the one joined to the flag, or NULL. */
static enum status store(struct parser *parser, struct found_flag found, const char *value)
{
	const struct flag *flag = found.flag;

	if (flag->kind == FLAG_SWITCH) {
		*(bool *)found.target = true;
		return value ? complain(STATUS_USAGE, "--%s takes no value", flag->name) :
			       STATUS_DONE;
	}
	if (!value && flag->kind == FLAG_OPTIONAL_CHOICE) {
		*(unsigned *)found.target = 1;
		return STATUS_DONE;
	}
	if (!value && !*parser->rest)
		return complain(STATUS_USAGE, "--%s needs a value: %s", flag->name, flag->value);
	if (!value)
		value = *parser->rest++;
	if (flag->kind == FLAG_TEXT)
		*(const char **)found.target = value;
	else if (flag->kind == FLAG_LIST)
		add_word(found.target, value);
	else if (flag->kind == FLAG_NUMBER)
		return store_number(flag, value, found.target);
	else
		return store_choice(flag, value, found.target);
	return STATUS_DONE;
}

/* Finds the flag with @letter, or if that is 0 the one named in @suggestion. */
static struct found_flag find_flag(const struct parser *parser, char letter,
				   struct suggestion *suggestion)
{
	for (const struct flag_group *group = parser->groups; group->flags; group++) {
		for (const struct flag *flag = group->flags; flag->name; flag++) {
			if (letter ? flag->letter == letter :
				     strcmp(flag->name, suggestion->typed) == 0)
				return (struct found_flag){ flag,
							    (char *)group->target + flag->offset };
			suggestion_offer(suggestion, flag->name);
		}
	}
	return (struct found_flag){ 0 };
}

static struct found_flag find_named(const struct parser *parser, const char *name)
{
	return find_flag(parser, '\0', &(struct suggestion){ .typed = name });
}

static enum status refuse(const struct parser *parser, const char *word,
			  const struct perf_option *compat)
{
	return complain(STATUS_USAGE, "perf's `%s %s`: %s", parser->command->name, word,
			compat->advice);
}

/* @word is what to call the option in a message. */
static enum status follow_compat(struct parser *parser, const struct perf_option *compat,
				 const char *word, const char *value)
{
	if (compat->effect == COMPAT_REFUSED)
		return refuse(parser, word, compat);
	if (compat->takes_value && !value && *parser->rest)
		parser->rest++;
	if (compat->effect == COMPAT_IGNORED)
		return complain(STATUS_DONE, "%s is ignored: %s", word, compat->advice);
	if (compat->effect == COMPAT_ACCEPTED)
		return STATUS_DONE;
	struct found_flag found = find_named(parser, compat->advice);

	if (!value && *parser->rest)
		value = *parser->rest++;
	return found.flag ? store(parser, found, value) : STATUS_DONE;
}

static enum status reject_option(const struct parser *parser, const char *word, const char *name)
{
	const char *command = parser->command->name;
	struct suggestion suggestion = { .typed = name };

	if (find_flag(parser, '\0', &suggestion).flag)
		suggestion.best = name;
	if (suggestion.best)
		return complain(STATUS_USAGE, "%s has no option '%s'; did you mean '--%s'?",
				command, word, suggestion.best);
	return complain(STATUS_USAGE, "%s has no option '%s'; `sightline %s --help` lists them",
			command, word, command);
}

/* Copies @word up to its "=", or nothing if that is longer than any option. */
static void copy_spelling(const char *word, char ret[static SPELLING_MAX])
{
	size_t length = strcspn(word, "=");

	length = length < SPELLING_MAX ? length : 0;
	memset(ret, 0, SPELLING_MAX);
	memcpy(ret, word, length);
}

static enum status parse_long(struct parser *parser, const char *word)
{
	const char *equals = strchr(word, '='), *value = equals ? equals + 1 : NULL;
	char spelling[SPELLING_MAX];

	copy_spelling(word, spelling);
	const char *name = spelling + 2;
	const struct perf_option *compat =
		perf_compat_option(parser->command->name, spelling, value);
	struct found_flag found = find_named(parser, name);

	if (found.flag && found.flag->kind == FLAG_SWITCH && compat) {
		if (value)
			return refuse(parser, word, compat);
		parser->switch_word = word;
		parser->switch_compat = compat;
	}
	if (found.flag)
		return store(parser, found, value);
	const char *implied = compat ? perf_compat_switch(spelling, value) : NULL;

	if (implied && (found = find_named(parser, implied)).flag)
		*(bool *)found.target = true;
	if (compat)
		return follow_compat(parser, compat, word, value);
	if (!value && strncmp(name, "no-", 3) == 0)
		found = find_named(parser, name + 3);
	if (!found.flag || found.flag->kind != FLAG_SWITCH)
		return reject_option(parser, word, name);
	*(bool *)found.target = false;
	return STATUS_DONE;
}

/* Switches may share a dash, and the last letter may take a value: -ad, -ao FILE or -j4. */
static enum status parse_letters(struct parser *parser, const char *word)
{
	enum status status = STATUS_DONE;
	char name[SPELLING_MAX];

	copy_spelling(word + 1, name);
	/* With one dash, "-vmlinux" and "-format" would be taken for letters of perf's. */
	if (find_named(parser, name).flag &&
	    !find_flag(parser, word[1], &(struct suggestion){ .typed = "" }).flag)
		return reject_option(parser, word, name);
	for (const char *at = word + 1; !status && *at; at++) {
		const char spelling[] = { '-', *at, '\0' }, *value = at[1] ? at + 1 : NULL;
		const struct perf_option *compat =
			perf_compat_option(parser->command->name, spelling, NULL);
		struct found_flag found =
			find_flag(parser, *at, &(struct suggestion){ .typed = "" });

		if (found.flag && found.flag->kind != FLAG_SWITCH)
			return store(parser, found, value);
		if (found.flag && compat && value)
			return refuse(parser, word, compat);
		if (found.flag) {
			parser->switch_word = word;
			parser->switch_compat = compat;
			status = store(parser, found, NULL);
		} else if (compat && compat->effect == COMPAT_RENAMED) {
			return follow_compat(parser, compat, spelling, value);
		} else if (compat) {
			status = follow_compat(parser, compat, spelling, value);
		} else {
			return reject_option(parser, word, name);
		}
	}
	return status;
}

static enum status add_operand(const struct parser *parser, const char *word,
			       struct words *operands)
{
	const char *command = parser->command->name;

	if (operands) {
		add_word(operands, word);
		return STATUS_DONE;
	}
	if (parser->switch_compat && access(word, F_OK))
		return refuse(parser, parser->switch_word, parser->switch_compat);
	if (!find_named(parser, "input").flag)
		return complain(STATUS_USAGE, "%s did not expect '%s'; it takes only options",
				command, word);
	return complain(STATUS_USAGE, "%s did not expect '%s'; a recording is given as -i PATH",
			command, word);
}

enum status flags_parse(const struct command *command, const struct flag_group *groups,
			char **arguments, struct words *operands)
{
	struct parser parser = { .command = command, .groups = groups, .rest = arguments };
	bool runs_program = command->operands && strncmp(command->operands, "-- ", 3) == 0;
	enum status status = STATUS_DONE;
	bool flags_ended = false;

	while (!status && *parser.rest) {
		const char *word = *parser.rest++;

		if (flags_ended || word[0] != '-' || !word[1]) {
			status = add_operand(&parser, word, operands);
			flags_ended |= runs_program;
			continue;
		}
		parser.switch_compat = NULL;
		if (strcmp(word, "--") == 0)
			flags_ended = true;
		else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0)
			status = show_help(&parser);
		else
			status = word[1] == '-' ? parse_long(&parser, word) :
						  parse_letters(&parser, word);
	}
	return status;
}
