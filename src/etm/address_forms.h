/* Decoding an A64 address packet of any form without a branch, for the fast paths. */
#ifndef ETM_ADDRESS_FORMS_H
#define ETM_ADDRESS_FORMS_H

#include "base/reader.h"

/* The most that is read, from the header on. */
#define ADDRESS_MAX_BYTES 9

/* An A64 address packet: which bits of the bytes after the header go where. */
struct form {
	uint64_t kept, unshifted;
	uint32_t shifted_once, shifted_twice;
	/* How far back in the history the kept bits are. */
	size_t age;
};

/* The tables go by the header, plus this if the byte after it has its top bit set. */
#define MORE 0x100
#define EITHER(header, ...) [header] = __VA_ARGS__, [(header) + MORE] = __VA_ARGS__

/* 0 for any other packet. This is apart from the forms because the next turn waits for it. */
static const uint8_t address_sizes[2 * MORE] = {
	EITHER(0x90, 1),   EITHER(0x91, 1), EITHER(0x92, 1), [0x95] = 2,
	[0x95 + MORE] = 3, EITHER(0x9a, 5), EITHER(0x9d, 9),
};

static const struct form forms[2 * MORE] = {
	EITHER(0x90, { .kept = UINT64_MAX, .age = 0 }),
	EITHER(0x91, { .kept = UINT64_MAX, .age = 1 }),
	EITHER(0x92, { .kept = UINT64_MAX, .age = 2 }),
	[0x95] = { ~0x1ffULL, 0, 0, 0x7f, 0 },
	[0x95 + MORE] = { ~0x1ffffULL, 0, 0xff00, 0x7f, 0 },
	EITHER(0x9a, { ~0xffffffffULL, 0xffff0000, 0x7f00, 0x7f, 0 }),
	EITHER(0x9d, { 0, ~0xffffULL, 0x7f00, 0x7f, 0 }),
};

static ALWAYS_INLINE size_t form_at(const uint8_t *at)
{
	return at[0] + (size_t)(at[1] & 0x80) * 2;
}

/* @earlier is the address that is the form's @age back in the history. */
static ALWAYS_INLINE uint64_t address_at(const uint8_t *at, const struct form *form,
					 uint64_t earlier)
{
	uint64_t raw = load_u64(at + 1);

	return (earlier & form->kept) + (raw & form->unshifted) + (raw & form->shifted_once) * 2 +
	       (raw & form->shifted_twice) * 4;
}

#endif
