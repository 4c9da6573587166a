/* Buffered output, with formatting that is fast enough for millions of lines. */
#ifndef CLI_OUTPUT_OUT_H
#define CLI_OUTPUT_OUT_H

#include "cli.h"

/* For @fd: keep all the text, instead of writing it. */
#define OUT_MEMORY (-1)

/* Set @fd, and zero the rest. After a write has failed, output is dropped. */
struct out {
	int fd;
	/* Why a write failed, or 0. */
	int errnum;
	char *bytes;
	size_t used, capacity;
	/* Called once, before the first write; it may change @fd. May be NULL. */
	void (*before_writing)(struct out *out);
};

void out_flush(struct out *out);
/* Writes what @out holds and then what @text does, with no copy. That empties @text. */
void out_pass_on(struct out *out, struct out *text);
/* Flushes and frees. */
void out_deinit(struct out *out);
/* The same, and complains if output was lost. A reader that went away is no failure. */
enum status out_close(struct out *out);

void out_make_room(struct out *out, size_t size_bytes);

/* Where up to @size_bytes may be written. out_advance() then says how far they went. */
static inline char *out_room(struct out *out, size_t size_bytes)
{
	if (__builtin_expect(out->capacity - out->used <= size_bytes, 0))
		out_make_room(out, size_bytes);
	return out->bytes + out->used;
}

static inline void out_advance(struct out *out, const char *end)
{
	out->used = (size_t)(end - out->bytes);
}

static inline void out_bytes(struct out *out, const void *bytes, size_t size_bytes)
{
	memcpy(out_room(out, size_bytes), bytes, size_bytes);
	out->used += size_bytes;
}

static inline void out_text(struct out *out, const char *text)
{
	out_bytes(out, text, strlen(text));
}

static inline void out_char(struct out *out, char character)
{
	*out_room(out, 1) = character;
	out->used++;
}

/* Empties an OUT_MEMORY, and gives what it held, which lasts until it is next written to. */
const char *out_take(struct out *out);

FORMATS(2, 3) void out_format(struct out *out, const char *format, ...);
void out_spaces(struct out *out, size_t count);
void out_decimal(struct out *out, uint64_t value);
/* As in 1,234,567. */
void out_grouped(struct out *out, uint64_t value);
/* @value is not negative, and @decimals is from 1 to 9. */
void out_fixed(struct out *out, double value, unsigned decimals);
/* As in "384 B" and "1.5 MiB". */
void out_size(struct out *out, uint64_t size_bytes);
/* As in 12.000000345. */
void out_seconds(struct out *out, uint64_t time_ns);
/* As in 0x1f. */
void out_address(struct out *out, uint64_t value);

/* The eight hex digits of @value, in the order in which they are stored. */
static inline uint64_t hex_digits(uint32_t value)
{
	const uint64_t ones = 0x0101010101010101ULL;
	uint64_t nibbles = value;

	nibbles = (nibbles | nibbles << 16) & 0x0000ffff0000ffffULL;
	nibbles = (nibbles | nibbles << 8) & 0x00ff00ff00ff00ffULL;
	nibbles = __builtin_bswap64((nibbles | nibbles << 4) & ones * 0xf);
	return nibbles + ones * '0' + (((nibbles + ones * 6) >> 4) & ones) * ('a' - '9' - 1);
}

static inline unsigned hex_length(uint64_t value)
{
	return 16 - (unsigned)__builtin_clzll(value | 1) / 4;
}

/* Writes @value in hex and returns its end. It may overwrite 16 bytes. */
static inline char *put_hex(char *at, uint64_t value)
{
	unsigned length = hex_length(value);
	uint64_t leading = value << (64 - 4 * length);
	uint64_t high = hex_digits((uint32_t)(leading >> 32)), low = hex_digits((uint32_t)leading);

	memcpy(at, &high, sizeof(high));
	memcpy(at + sizeof(high), &low, sizeof(low));
	return at + length;
}

#endif
