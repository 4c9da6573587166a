#include "flags.h"

#include <errno.h>
#include <strings.h>
#include <unistd.h>

#include "out.h"
#include "suggest.h"

#define HELP_COLUMN 30

struct parser {
	const struct command *command;
	const struct flag_group *groups;
	/* The next argument. */
	char **rest;
};

struct found_flag {
	const struct flag *flag;
	void *target;
};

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
	out_format(out, "%-*s%s\n", HELP_COLUMN, out_take(&spelling), flag->help);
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

static enum status parse_flag(struct parser *parser, const char *word)
{
	const char *command = parser->command->name;
	bool is_long = word[1] == '-';
	const char *start = word + 1 + is_long, *end = start + strcspn(start, "=");
	char name[64] = "";
	struct suggestion suggestion = { .typed = name };
	struct found_flag found;

	if ((size_t)(end - start) < sizeof(name))
		memcpy(name, start, (size_t)(end - start));
	found = find_flag(parser, is_long ? '\0' : word[1], &suggestion);
	if (found.flag && is_long)
		return store(parser, found, *end ? end + 1 : NULL);
	if (found.flag)
		return store(parser, found, word[2] ? word + 2 : NULL);
	if (suggestion.best)
		return complain(STATUS_USAGE, "%s has no option '%s'; did you mean '--%s'?",
				command, word, suggestion.best);
	return complain(STATUS_USAGE, "%s has no option '%s'; `sightline %s --help` lists them",
			command, word, command);
}

static enum status add_operand(const struct parser *parser, const char *word,
			       struct words *operands)
{
	if (!operands)
		return complain(STATUS_USAGE,
				"%s did not expect '%s'; a recording is given as -i PATH",
				parser->command->name, word);
	add_word(operands, word);
	return STATUS_DONE;
}

enum status flags_parse(const struct command *command, const struct flag_group *groups,
			char **arguments, struct words *operands)
{
	struct parser parser = { command, groups, arguments };
	enum status status = STATUS_DONE;
	bool flags_ended = false;

	while (!status && *parser.rest) {
		const char *word = *parser.rest++;

		if (flags_ended || word[0] != '-' || !word[1])
			status = add_operand(&parser, word, operands);
		else if (strcmp(word, "--") == 0)
			flags_ended = true;
		else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0)
			status = show_help(&parser);
		else
			status = parse_flag(&parser, word);
	}
	return status;
}
