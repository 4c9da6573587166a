/* Building messages in the wire format of Protocol Buffers. All zeros is an empty one. */
#ifndef EXPORT_PROTOBUF_H
#define EXPORT_PROTOBUF_H

#include "base/vec.h"

struct protobuf {
	VEC(uint8_t) bytes;
	/* Memory ran out, so the bytes are not to be used. */
	bool failed;
};

/* A number with no field of its own, as in a packed list. */
void protobuf_varint(struct protobuf *message, uint64_t value);
void protobuf_number(struct protobuf *message, unsigned field, uint64_t value);
void protobuf_text(struct protobuf *message, unsigned field, const char *text);
/* A nested message or a packed list: give protobuf_end() what protobuf_begin() returned. */
size_t protobuf_begin(struct protobuf *message, unsigned field);
void protobuf_end(struct protobuf *message, size_t start);

#endif
