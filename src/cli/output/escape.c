#include "output/escape.h"

#include <sightline_names.h>

#define TAB_COLUMNS 8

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
		size_t length;
		enum sl_character_kind kind = sl_character_read(text, &character, &length);

		if (character == '"' && double_quotes)
			out_char(out, '"');
		if (kind == SL_CHARACTER_PLAIN)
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
		size_t length;
		enum sl_character_kind kind = sl_character_read(text, &character, &length);

		if (character == '"' || character == '\\')
			out_char(out, '\\');
		if (kind == SL_CHARACTER_INVALID)
			out_text(out, "\\ufffd");
		else if (kind == SL_CHARACTER_CONTROL)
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

void expand_tabs(struct out *out, const char *text)
{
	for (; *text; text++) {
		if (*text == '\t')
			out_spaces(out, TAB_COLUMNS - out->used % TAB_COLUMNS);
		else
			out_char(out, *text);
	}
}

size_t text_width(const char *text)
{
	size_t width = 0;

	for (; *text; text++)
		width += ((unsigned char)*text & 0xc0) != 0x80;
	return width;
}
