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

/* The first of two bytes, or @end. A kallsyms has megabytes, so it goes by words while it can. */
static const char *find_either(const char *at, const char *end, uint8_t a, uint8_t b)
{
	const uint64_t ones = UINT64_MAX / 0xff;

	for (; end - at >= (ptrdiff_t)sizeof(ones); at += sizeof(ones)) {
		uint64_t x = load_u64(at) ^ ones * a, y = load_u64(at) ^ ones * b;
		uint64_t zeros = (((x - ones) & ~x) | ((y - ones) & ~y)) & ones << 7;

		if (zeros)
			return at + __builtin_ctzll(zeros) / 8;
	}
	while (at < end && *at != (char)a && *at != (char)b)
		at++;
	return at;
}

bool lines_next(struct lines *lines, struct text *ret)
{
	while (lines->at < lines->end) {
		const char *start = lines->at, *stop = find_either(start, lines->end, '\n', '\r');

		lines->at = stop;
		if (lines->at < lines->end && *lines->at == '\r')
			lines->at++;
		if (lines->at < lines->end && *lines->at == '\n')
			lines->at++;
		lines->number++;
		/* Files that were joined have one at the start of each, also if that is empty. */
		while (stop - start >= 3 && memcmp(start, BYTE_ORDER_MARK, 3) == 0)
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

	if (line->length)
		word.length =
			(size_t)(find_either(word.start, word.start + line->length, ' ', '\t') -
				 word.start);
	*line = text_trim((struct text){ line->start + word.length, line->length - word.length });
	return word;
}

bool text_take_hex(struct text *line, uint64_t *ret)
{
	struct text word = text_take_word(line);
	size_t at =
		word.length > 2 && word.start[0] == '0' && (word.start[1] | 0x20) == 'x' ? 2 : 0;
	uint64_t value = 0;
	bool is_bad = !word.length;

	/* Digits and letters come at random, so nothing branches on them. */
	for (; at < word.length; at++) {
		unsigned byte = (uint8_t)word.start[at];

		is_bad |= ((byte - '0' > 9) & ((byte | 0x20) - 'a' > 5)) | (value >> 60 != 0);
		value = value << 4 | ((byte & 15) + 9 * (byte >> 6));
	}
	*ret = value;
	return !is_bad;
}

bool text_equals(struct text text, const char *string)
{
	return strlen(string) == text.length && !memcmp(string, text.start, text.length);
}
