/* Which characters in a recording's names are safe to show. */
#include "sightline_names.h"

static bool is_control(uint32_t character)
{
	return character < 0x20 || (character >= 0x7f && character <= 0x9f) ||
	       (character >= 0x2028 && character <= 0x202e) ||
	       (character >= 0x2066 && character <= 0x2069);
}

enum sl_character_kind sl_character_read(const char *text, uint32_t *value_ret, size_t *length_ret)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const uint8_t *bytes = (const uint8_t *)text;
	uint32_t value = bytes[0];
	size_t length = (size_t)__builtin_clz(~(value << 24));

	*value_ret = value;
	*length_ret = 1;
	if (length == 1 || length > 4)
		return SL_CHARACTER_INVALID;
	value &= 0x7fU >> length;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return SL_CHARACTER_INVALID;
		value = value << 6 | (bytes[i] & 0x3f);
	}
	if (value < least[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
		return SL_CHARACTER_INVALID;
	*value_ret = value;
	*length_ret = length ? length : 1;
	return is_control(value) ? SL_CHARACTER_CONTROL : SL_CHARACTER_PLAIN;
}
