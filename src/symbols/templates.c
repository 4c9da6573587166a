#include "symbols/templates.h"

#include <ctype.h>
#include <sightline_names.h>

#include "base/util.h"

/* Box<int> and Box<long> are worth telling apart, and cost little. */
#define MAX_UNFOLDED_BYTES 16
#define OPERATOR "operator"

static bool is_word_byte(char byte)
{
	return isalnum((unsigned char)byte) || byte == '_' || (byte & 0x80);
}

/* The length of "operator<<" or the like at @at, whose angle brackets are no brackets; or 0. */
static size_t operator_length(const char *at)
{
	static const char *const signs[] = { "<<=", ">>=", "<=>", "->*", "<<", ">>",
					     "<=",  ">=",  "->",  "()",	 "[]" };
	size_t length = strlen(OPERATOR);

	if (strncmp(at, OPERATOR, length) != 0)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		if (!strncmp(at + length, signs[i], strlen(signs[i])))
			return length + strlen(signs[i]);
	if (at[length] == '<' || at[length] == '>')
		return length + 1;
	return at[length] && strchr("+-*/%^&|~!=,", at[length]) ?
		       length + 1 + strspn(at + length + 1, "+-&|=") :
		       0;
}

/* The length of the operator or the word at @at, or else 1. */
static size_t token_length(const char *at)
{
	size_t length = operator_length(at);

	if (length)
		return length;
	while (is_word_byte(at[length]))
		length++;
	return MAX(length, 1);
}

const char *template_arguments_end(const char *at)
{
	size_t depth = 0, parentheses = 0;

	if (*at != '<')
		return NULL;
	for (; *at; at += token_length(at)) {
		/* Rust's "fn() -> T". */
		if (at[0] == '-' && at[1] == '>')
			at++;
		else if (*at == '(')
			parentheses++;
		else if (parentheses)
			parentheses -= *at == ')';
		/* A comparison's operands are in parentheses. */
		else if (*at == '<' && !(at[1] == '(' && depth && at[-1] == ')'))
			depth++;
		else if (*at == '>' && !--depth)
			return at + 1;
	}
	return NULL;
}

void sl_name_fold(const char *name, char *ret)
{
	/* Rust's "<T as Trait>::f" and "slice::<impl [T]>::f" are paths, and no arguments. */
	bool may_open = false;

	while (*name) {
		const char *end = may_open ? template_arguments_end(name) : NULL;
		size_t length = end ? (size_t)(end - name) : token_length(name);

		if (may_open && *name == '<' && !end)
			length = strlen(name);
		if (end && length > MAX_UNFOLDED_BYTES + 2) {
			ret = mempcpy(ret, TEMPLATE_FOLDED, strlen(TEMPLATE_FOLDED));
			may_open = false;
		} else {
			bool is_operator = operator_length(name);

			length += is_operator && !strncmp(name + length, " <", 2);
			may_open = is_operator || is_word_byte(*name) || *name == ']' ||
				   (*name == ':' && strncmp(name + 1, "<impl ", 6) != 0);
			memmove(ret, name, length);
			ret += length;
		}
		name += length;
	}
	*ret = '\0';
}
