/*
 * The bounded reader for little-endian binary input. A read past the end gives
 * zeros and sets @overrun, so a parser reads a whole structure and checks once.
 */
#ifndef BASE_READER_H
#define BASE_READER_H

#include "base/util.h"

struct reader {
	const uint8_t *at;
	size_t left;
	bool overrun;
};

static inline struct reader reader_of(const void *bytes, size_t size_bytes)
{
	return (struct reader){ .at = bytes, .left = size_bytes };
}

/* Steps over @size_bytes and returns where they start, or NULL if there are fewer. */
static inline const uint8_t *read_bytes(struct reader *reader, uint64_t size_bytes)
{
	const uint8_t *start = reader->at;

	if (unlikely(size_bytes > reader->left)) {
		reader->left = 0;
		reader->overrun = true;
		return NULL;
	}
	if (size_bytes) {
		reader->at += size_bytes;
		reader->left -= size_bytes;
	}
	return start;
}

/* An unsigned integer of up to 8 bytes. */
static inline uint64_t read_uint(struct reader *reader, size_t size_bytes)
{
	const uint8_t *bytes = read_bytes(reader, size_bytes);
	uint64_t value = 0;

	if (bytes)
		memcpy(&value, bytes, size_bytes);
	return value;
}

static inline uint8_t read_u8(struct reader *reader)
{
	return (uint8_t)read_uint(reader, 1);
}

static inline uint16_t read_u16(struct reader *reader)
{
	return (uint16_t)read_uint(reader, 2);
}

static inline uint32_t read_u32(struct reader *reader)
{
	return (uint32_t)read_uint(reader, 4);
}

static inline uint64_t read_u64(struct reader *reader)
{
	return read_uint(reader, 8);
}

/* Seven bits a byte, lowest first, until a clear top bit or @max_bytes (at most 10). */
static inline uint64_t read_varint(struct reader *reader, unsigned max_bytes)
{
	uint64_t value = 0;

	for (unsigned i = 0; i < max_bytes; i++) {
		uint8_t byte = read_u8(reader);

		value |= (uint64_t)(byte & 0x7f) << (7 * i);
		if (!(byte & 0x80))
			break;
	}
	return value;
}

/* The next @size_bytes as a reader of their own; empty and overrun if there are fewer. */
static inline struct reader read_part(struct reader *reader, uint64_t size_bytes)
{
	const uint8_t *start = read_bytes(reader, size_bytes);

	return (struct reader){ start, start ? size_bytes : 0, reader->overrun };
}

/* A NUL-terminated string, in place; "" and overrun if the NUL is missing. */
static inline const char *read_string(struct reader *reader)
{
	size_t length = reader->left ? strnlen((const char *)reader->at, reader->left) : 0;
	const uint8_t *start = read_bytes(reader, (uint64_t)length + 1);

	return start ? (const char *)start : "";
}

#endif
