#include "code/unpack.h"

#include <limits.h>
#include <sys/mman.h>
#include <zlib.h>
#include <zstd.h>

#include "config.h"

#if HAVE_MINIDEBUGINFO
#include <lzma.h>
#endif

/* Room is reserved for so many times the file, within these. Only what is written takes memory. */
#define UNPACKED_MAX_RATIO 32
#define ROOM_MIN_BYTES ((size_t)64 << 20)
#define UNPACKED_MAX_BYTES ((size_t)1 << 30)
#define GZIP_WINDOW_BITS (16 + MAX_WBITS)

const char unpack_no_memory[] = "could not be unpacked: out of memory";

/* Each returns how many bytes it wrote, or 0 if @file is damaged or holds too many. */
typedef size_t unpack_fn(const struct mapped_file *file, uint8_t *to, size_t room_bytes);

#if HAVE_MINIDEBUGINFO
static size_t unpack_xz(const struct mapped_file *file, uint8_t *to, size_t room_bytes)
{
	uint64_t memory_limit_bytes = UNPACKED_MAX_BYTES;
	size_t read_bytes = 0, written_bytes = 0;

	return lzma_stream_buffer_decode(&memory_limit_bytes, 0, NULL, file->bytes, &read_bytes,
					 file->size_bytes, to, &written_bytes,
					 room_bytes) == LZMA_OK ?
		       written_bytes :
		       0;
}
#else
#define unpack_xz NULL
#endif

static size_t unpack_zstd(const struct mapped_file *file, uint8_t *to, size_t room_bytes)
{
	size_t result = ZSTD_decompress(to, room_bytes, file->bytes, file->size_bytes);

	return ZSTD_isError(result) ? 0 : result;
}

static size_t unpack_gzip(const struct mapped_file *file, uint8_t *to, size_t room_bytes)
{
	z_stream stream = { .next_in = (Bytef *)file->bytes,
			    .avail_in = MIN(file->size_bytes, UINT_MAX),
			    .avail_out = (uInt)room_bytes };

	stream.next_out = to;
	if (inflateInit2(&stream, GZIP_WINDOW_BITS) != Z_OK)
		return 0;
	size_t written_bytes = inflate(&stream, Z_FINISH) == Z_STREAM_END ? stream.total_out : 0;

	inflateEnd(&stream);
	return written_bytes;
}

static const char *unpack_with(unpack_fn *method, struct mapped_file *file)
{
	size_t room_bytes =
		MIN(MAX(UNPACKED_MAX_RATIO * file->size_bytes, ROOM_MIN_BYTES), UNPACKED_MAX_BYTES);
	struct mapped_file room;

	if (!method)
		return "is compressed with xz, and this sightline was built without liblzma";
	uint8_t *bytes = file_allocate(room_bytes, &room);

	if (!bytes)
		return unpack_no_memory;
	size_t size_bytes = method(file, bytes, room_bytes);

	if (!size_bytes || mremap(bytes, room.size_bytes, size_bytes, 0) == MAP_FAILED) {
		file_unmap(&room);
		return "is damaged, or unpacks to more than 1 GiB, or to over 64 MiB and 32 times its size";
	}
	file_unmap(file);
	*file = (struct mapped_file){ bytes, size_bytes };
	return NULL;
}

const char *unpack(struct mapped_file *file)
{
	static const struct {
		const char *magic;
		unpack_fn *method;
	} formats[] = {
		{ "\3757zXZ", unpack_xz },
		{ "\x28\xb5\x2f\xfd", unpack_zstd },
		{ "\x1f\x8b", unpack_gzip },
	};

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		size_t length = strlen(formats[i].magic);

		if (file->size_bytes >= length && !memcmp(file->bytes, formats[i].magic, length))
			return unpack_with(formats[i].method, file);
	}
	return NULL;
}
