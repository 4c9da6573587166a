/* Decoding an A64 address packet of any form without a branch, for the fast paths. */
#ifndef DECODE_ETM_ADDRESS_FORMS_H
#define DECODE_ETM_ADDRESS_FORMS_H

#include "base/cpu.h"
#include "decode/etm/fields.h"

/* The most that is read, from the header on. */
#define ADDRESS_MAX_BYTES 9

/* The packets that the fast paths take: first the addresses, and then the others. */
enum form {
	FORM_MATCH_0,
	FORM_MATCH_1,
	FORM_MATCH_2,
	FORM_SHORT_1,
	FORM_SHORT_2,
	FORM_LONG_32,
	FORM_LONG_64,
	FORM_COMMIT,
	FORM_ATOMS,
	FORM_CYCLES,
	FORM_TIMESTAMP,
	FORM_CANCEL,
	FORM_UNKNOWN,
};

static ALWAYS_INLINE bool form_is_address(size_t form)
{
	return form <= FORM_LONG_64;
}

/* Which bits of the bytes after the header go where. All arrays are by form. */
static const struct {
	/* Those of an earlier address that stay, and how far back in the history that is. */
	uint64_t kept[FORM_UNKNOWN], age[FORM_UNKNOWN];
	/* Those that count. Closed up, they are the address from bit 2 on. */
	uint64_t given[FORM_UNKNOWN];
} address_forms = {
	.kept = { UINT64_MAX, UINT64_MAX, UINT64_MAX, ~0x1ffULL, ~0x1ffffULL, ~0xffffffffULL },
	.age = { 0, 1, 2 },
	.given = { 0, 0, 0, 0x7f, 0xff7f, 0xffff7f7f, ~0x8080ULL },
};

/* These tables go by the header, plus this if the byte after it has its top bit set. */
#define MORE 0x100
#define EITHER(header, value) [header] = (value), [(header) + MORE] = (value)

/* 0 for any other packet. */
static const uint8_t address_sizes[2 * MORE] = {
	EITHER(HEADER_ADDRESS_MATCH, 1),     EITHER(HEADER_ADDRESS_MATCH + 1, 1),
	EITHER(HEADER_ADDRESS_MATCH + 2, 1), [HEADER_ADDRESS_SHORT] = 2,
	[HEADER_ADDRESS_SHORT + MORE] = 3,   EITHER(HEADER_ADDRESS_32, 5),
	EITHER(HEADER_ADDRESS_64, 9),
};

static const uint8_t forms_of_addresses[2 * MORE] = {
	EITHER(HEADER_ADDRESS_MATCH, FORM_MATCH_0),
	EITHER(HEADER_ADDRESS_MATCH + 1, FORM_MATCH_1),
	EITHER(HEADER_ADDRESS_MATCH + 2, FORM_MATCH_2),
	[HEADER_ADDRESS_SHORT] = FORM_SHORT_1,
	[HEADER_ADDRESS_SHORT + MORE] = FORM_SHORT_2,
	EITHER(HEADER_ADDRESS_32, FORM_LONG_32),
	EITHER(HEADER_ADDRESS_64, FORM_LONG_64),
};

static ALWAYS_INLINE size_t header_and_more(const uint8_t *at)
{
	return at[0] + (size_t)(at[1] & 0x80) * 2;
}

/* @earlier is the address that is the form's age back. @bmi is as for extract_bits(). */
static ALWAYS_INLINE uint64_t address_at(const uint8_t *at, size_t form, uint64_t earlier, bool bmi)
{
	uint64_t raw = load_u64(at + 1), kept = earlier & address_forms.kept[form];

	if (bmi)
		return kept + extract_bits(raw, address_forms.given[form]) * 4;
	raw &= address_forms.given[form];
	return kept + raw + (raw & 0xffff) + (raw & 0x7f) * 2;
}

#endif
