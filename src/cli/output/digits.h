/* The numbers in a listing's text, written straight to memory. Most functions give their end. */
#ifndef CLI_OUTPUT_DIGITS_H
#define CLI_OUTPUT_DIGITS_H

#include "output/out.h"

#define ADDRESS_WIDTH 16
#define SECONDS_WIDTH 5
#define FOUR_DIGITS 10000U
#define NS_PER_SECOND 1000000000U
/* put_time() ends with nine decimals and ": ". */
#define TIME_DECIMALS_FROM_END_BYTES 11

static inline char *put_address(char *at, uint64_t address)
{
	memset(at, ' ', ADDRESS_WIDTH);
	return put_hex(at + ADDRESS_WIDTH - hex_length(address), address);
}

/* To the right of a field of at least @width. */
static inline char *put_padded(char *at, uint64_t value, unsigned width)
{
	unsigned length = 1;
	char *end;

	for (uint64_t rest = value; rest >= 10; rest /= 10)
		length++;
	for (; width > length; width--)
		*at++ = ' ';
	for (end = at + length; length--; value /= 10)
		at[length] = (char)('0' + value % 10);
	return end;
}

/* Halves the number three times over, each time in all lanes of one word at once. */
static inline uint64_t eight_digits(uint32_t value)
{
	uint64_t lanes = value / 10000 | (uint64_t)(value % 10000) << 32;
	uint64_t high = (lanes * 10486 >> 20) & 0x0000007f0000007fULL;

	lanes = high | (lanes - high * 100) << 16;
	high = (lanes * 103 >> 10) & 0x000f000f000f000fULL;
	return high | (lanes - high * 10) << 8;
}

static inline void put_digits(char *at, uint64_t digits)
{
	digits += 0x3030303030303030ULL;
	memcpy(at, &digits, sizeof(digits));
}

static inline void put_four_digits(char *at, uint32_t value)
{
	static const char pairs[] = "00010203040506070809101112131415161718192021222324"
				    "25262728293031323334353637383940414243444546474849"
				    "50515253545556575859606162636465666768697071727374"
				    "75767778798081828384858687888990919293949596979899";

	memcpy(at, pairs + 2 * (size_t)(value / 100), 2);
	memcpy(at + 2, pairs + 2 * (size_t)(value % 100), 2);
}

static inline char *put_decimals(char *at, uint32_t fraction_ns)
{
	*at = (char)('0' + fraction_ns / 100000000);
	put_digits(at + 1, eight_digits(fraction_ns % 100000000));
	return at + 9;
}

/* As `perf script --ns` has it. */
static inline char *put_time(char *at, uint64_t time_ns)
{
	at = put_padded(at, time_ns / NS_PER_SECOND, SECONDS_WIDTH);
	*at++ = '.';
	at = put_decimals(at, (uint32_t)(time_ns % NS_PER_SECOND));
	*at++ = ':';
	*at++ = ' ';
	return at;
}

static inline char *put_cycles(char *at, uint64_t cycles)
{
	static const char name[8] = { ' ', 'c', 'y', 'c', 'l', 'e', 's', '=' };
	uint64_t digits = eight_digits((uint32_t)(cycles % 100000000));
	unsigned zeros = (unsigned)__builtin_ctzll(digits | 1ULL << 56) / 8;

	memcpy(at, name, sizeof(name));
	at += sizeof(name);
	if (__builtin_expect(cycles >= 100000000, 0))
		return put_padded(at, cycles, 0);
	put_digits(at, digits >> 8 * zeros);
	return at + 8 - zeros;
}

#endif
