#include "base/lines.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* By its mark, or by zeros among its first bytes. A file of only zeros is merely empty. */
static bool is_wide(const char *start, size_t size_bytes)
{
	if (size_bytes < 2)
		return false;
	return load_u16(start) == 0xfeff || load_u16(start) == 0xfffe || !start[0] != !start[1] ||
	       (size_bytes >= 4 && !start[0] && start[3]);
}

struct sl_error *lines_init(struct lines *lines, const char *name, const void *bytes,
			    size_t size_bytes)
{
	const char *start = size_bytes ? bytes : "";

	*lines = (struct lines){ .at = start, .end = start + size_bytes };
	if (is_wide(start, size_bytes))
		return error_create(SL_ERROR_INPUT,
				    "%s: is UTF-16, UTF-32 or binary; save it as UTF-8 text", name);
	return NULL;
}

static bool is_blank(char c)
{
	/* 0x1a is the end-of-file mark that some Windows tools append. */
	return c == ' ' || c == '\t' || c == '\f' || c == '\0' || c == 0x1a;
}

struct text text_trim(struct text text)
{
	while (text.length && is_blank(text.start[0])) {
		text.start++;
		text.length--;
	}
	while (text.length && is_blank(text.start[text.length - 1]))
		text.length--;
	return text;
}

bool lines_next(struct lines *lines, struct text *ret)
{
	while (lines->at < lines->end) {
		const char *start = lines->at, *stop = start;

		while (stop < lines->end && *stop != '\n' && *stop != '\r')
			stop++;
		lines->at = stop;
		if (lines->at < lines->end && *lines->at == '\r')
			lines->at++;
		if (lines->at < lines->end && *lines->at == '\n')
			lines->at++;
		lines->number++;
		/* Files that were joined have one at the start of each. */
		if (stop - start >= 3 && memcmp(start, BYTE_ORDER_MARK, 3) == 0)
			start += 3;
		*ret = text_trim((struct text){ start, (size_t)(stop - start) });
		if (ret->length)
			return true;
	}
	return false;
}

struct text text_take_word(struct text *line)
{
	struct text word = { line->start, 0 };

	while (word.length < line->length && word.start[word.length] != ' ' &&
	       word.start[word.length] != '\t')
		word.length++;
	*line = text_trim((struct text){ line->start + word.length, line->length - word.length });
	return word;
}

bool text_take_hex(struct text *line, uint64_t *ret)
{
	struct text word = text_take_word(line);
	size_t at =
		word.length > 2 && word.start[0] == '0' && (word.start[1] | 0x20) == 'x' ? 2 : 0;

	for (*ret = 0; at < word.length; at++) {
		unsigned digit = (unsigned)word.start[at] - '0';
		unsigned letter = ((unsigned)word.start[at] | 0x20) - 'a';

		if ((digit > 9 && letter > 5) || *ret >> 60)
			return false;
		*ret = *ret << 4 | (digit <= 9 ? digit : letter + 10);
	}
	return word.length > 0;
}

bool text_equals(struct text text, const char *string)
{
	return strlen(string) == text.length && !memcmp(string, text.start, text.length);
}
