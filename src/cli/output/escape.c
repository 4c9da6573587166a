#include "output/escape.h"

#define INVALID UINT32_MAX

static bool is_continuation(char byte)
{
	return ((unsigned char)byte & 0xc0) == 0x80;
}

/* Reads one character and returns its length. A byte that starts none is INVALID. */
static size_t read_character(const char *text, uint32_t *ret)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	uint32_t value = (unsigned char)text[0];
	size_t length = (size_t)__builtin_clz(~(value << 24));

	*ret = length ? INVALID : value;
	if (length < 2 || length > 4)
		return 1;
	value &= 0x7fU >> length;
	for (size_t i = 1; i < length; i++) {
		if (!is_continuation(text[i]))
			return 1;
		value = value << 6 | ((unsigned char)text[i] & 0x3f);
	}
	if (value < least[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
		return 1;
	*ret = value;
	return length;
}

/* Control characters, line separators, and the marks that reorder the text around them. */
static bool is_control(uint32_t character)
{
	return character < 0x20 || (character >= 0x7f && character <= 0x9f) ||
	       (character >= 0x2028 && character <= 0x202e) ||
	       (character >= 0x2066 && character <= 0x2069);
}

/* Copies the characters at the start of @text that no format minds, and returns the rest. */
static const char *copy_plain(struct out *out, const char *text)
{
	const char *end = text;

	while (*end >= ' ' && *end <= '~' && *end != '"' && *end != '\\')
		end++;
	out_bytes(out, text, (size_t)(end - text));
	return end;
}

static void escape_controls(struct out *out, const char *text, bool double_quotes)
{
	while (*(text = copy_plain(out, text))) {
		uint32_t character;
		size_t length = read_character(text, &character);

		if (character == '"' && double_quotes)
			out_char(out, '"');
		if (character != INVALID && !is_control(character))
			out_bytes(out, text, length);
		else
			for (size_t i = 0; i < length; i++)
				out_format(out, "\\x%02x", (unsigned char)text[i]);
		text += length;
	}
}

void escape_terminal(struct out *out, const char *text)
{
	escape_controls(out, text, false);
}

void escape_json(struct out *out, const char *text)
{
	out_char(out, '"');
	while (*(text = copy_plain(out, text))) {
		uint32_t character;
		size_t length = read_character(text, &character);

		if (character == '"' || character == '\\')
			out_char(out, '\\');
		if (character == INVALID)
			out_text(out, "\\ufffd");
		else if (is_control(character))
			out_format(out, "\\u%04x", character);
		else
			out_bytes(out, text, length);
		text += length;
	}
	out_char(out, '"');
}

void escape_csv(struct out *out, const char *text)
{
	char first = text[strspn(text, " ")];
	/* Some locales' spreadsheets part fields at semicolons. */
	bool quoted = strpbrk(text, ",;\"");

	if (quoted)
		out_char(out, '"');
	if (first && strchr("=+-@", first))
		out_char(out, '\'');
	escape_controls(out, text, true);
	if (quoted)
		out_char(out, '"');
}

size_t text_width(const char *text)
{
	size_t width = 0;

	for (; *text; text++)
		width += !is_continuation(*text);
	return width;
}
