#include "export/protobuf.h"

#define VARINT_MAX_BYTES 10
#define WIRE_VARINT 0
#define WIRE_LENGTH 2

static bool make_room(struct protobuf *message, size_t size_bytes)
{
	message->failed = message->failed || !vec_reserve(&message->bytes, size_bytes);
	return !message->failed;
}

static size_t put_varint(uint8_t *to, uint64_t value)
{
	size_t count = 0;

	for (; value >= 0x80; value >>= 7)
		to[count++] = (uint8_t)(value | 0x80);
	to[count++] = (uint8_t)value;
	return count;
}

void protobuf_varint(struct protobuf *message, uint64_t value)
{
	if (make_room(message, VARINT_MAX_BYTES))
		message->bytes.count +=
			put_varint(message->bytes.items + message->bytes.count, value);
}

static ALWAYS_INLINE void add_field(struct protobuf *message, unsigned key, uint64_t value)
{
	uint8_t *to;

	if (!make_room(message, (size_t)2 * VARINT_MAX_BYTES))
		return;
	to = message->bytes.items + message->bytes.count;
	to += put_varint(to, key);
	to += put_varint(to, value);
	message->bytes.count = (size_t)(to - message->bytes.items);
}

void protobuf_number(struct protobuf *message, unsigned field, uint64_t value)
{
	add_field(message, field << 3 | WIRE_VARINT, value);
}

void protobuf_text(struct protobuf *message, unsigned field, const char *text)
{
	size_t start = protobuf_begin(message, field), length = strlen(text);

	if (!make_room(message, length + 1))
		return;
	memcpy(message->bytes.items + start, text, length + 1);
	message->bytes.count += length;
	protobuf_end(message, start);
}

size_t protobuf_begin(struct protobuf *message, unsigned field)
{
	/* Most lengths fit in this one byte. */
	add_field(message, field << 3 | WIRE_LENGTH, 0);
	return message->bytes.count;
}

void protobuf_end(struct protobuf *message, size_t start)
{
	size_t length = message->bytes.count - start;
	uint8_t prefix[VARINT_MAX_BYTES];
	size_t extra = put_varint(prefix, length) - 1;

	if (!make_room(message, extra))
		return;
	if (!extra) {
		message->bytes.items[start - 1] = prefix[0];
		return;
	}
	memmove(message->bytes.items + start + extra, message->bytes.items + start, length);
	memcpy(message->bytes.items + start - 1, prefix, extra + 1);
	message->bytes.count += extra;
}
