#include "options/event_fields.h"

#include <stdio.h>
#include <strings.h>

#include "options/suggest.h"
#include "output/out.h"

#define SEPARATORS ", "

/* In the order of enum event_field. */
static const char *const names[] = { "comm",   "pid",	 "tid",	   "cpu",    "trace_id",
				     "time",   "period", "event",  "flags",  "ip",
				     "addr",   "sym",	 "symoff", "dso",    "srcline",
				     "cycles", "name",	 "insn",   "disasm", "srccode" };

static enum status find_field(const char *word, unsigned *ret)
{
	struct suggestion suggestion = { .typed = word };
	struct out all = { .fd = OUT_MEMORY };
	enum status status;

	for (unsigned i = 0; i < COUNT_OF(names); i++) {
		*ret = 1U << i;
		if (strcasecmp(word, names[i]) == 0)
			return STATUS_DONE;
		suggestion_offer(&suggestion, names[i]);
	}
	if (suggestion.best)
		return complain(STATUS_USAGE, "there is no field '%s'; did you mean '%s'?", word,
				suggestion.best);
	for (unsigned i = 0; i < COUNT_OF(names); i++)
		out_format(&all, i ? ", %s" : "%s", names[i]);
	status = complain(STATUS_USAGE, "there is no field '%s'; the fields are %s", word,
			  out_take(&all));
	out_deinit(&all);
	return status;
}

static bool is_sign(char character)
{
	return character == '+' || character == '-';
}

static enum status parse_list(const char *list, struct field_choice *choice)
{
	const char *at = list + strspn(list, SEPARATORS);
	bool changes = is_sign(*at);

	if (!*at)
		return complain(STATUS_USAGE, "--fields needs a list, such as ip,sym or +srcline");
	if (!changes)
		*choice = (struct field_choice){ .removed = ~0U };
	for (size_t length; *(at += strspn(at, SEPARATORS)); at += length) {
		enum status status;
		unsigned field;
		char word[64];

		if (is_sign(*at) != changes)
			return complain(
				STATUS_USAGE,
				"--fields takes all the fields, as in ip,sym, or changes, as in +srcline,-dso; '%s' has both",
				list);
		length = strcspn(at, SEPARATORS);
		(void)snprintf(word, sizeof(word), "%.*s", (int)length - changes, at + changes);
		status = find_field(word, &field);
		if (status)
			return status;
		choice->added = *at == '-' ? choice->added & ~field : choice->added | field;
		choice->removed |= field;
	}
	return STATUS_DONE;
}

enum status field_choice_parse(const struct words *lists, struct field_choice *ret)
{
	enum status status = STATUS_DONE;

	*ret = (struct field_choice){ 0 };
	for (size_t i = 0; !status && i < lists->count; i++)
		status = parse_list(lists->items[i], ret);
	return status;
}
