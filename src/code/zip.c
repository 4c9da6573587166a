#include "code/zip.h"

#include "base/reader.h"

#define END_SIGNATURE 0x06054b50
#define END_BYTES 22
#define ENTRY_SIGNATURE 0x02014b50
#define ENTRY_BYTES 46
#define LOCAL_SIGNATURE 0x04034b50
#define LOCAL_BYTES 30
#define METHOD_STORED 0

static struct reader reader_from(const struct mapped_file *archive, uint64_t offset)
{
	struct reader reader = reader_of(archive->bytes, archive->size_bytes);

	read_bytes(&reader, offset);
	return reader;
}

/* The end record is followed only by a comment, whose length has 16 bits. */
static struct reader central_directory(const struct mapped_file *archive)
{
	for (size_t back = END_BYTES; back <= MIN(archive->size_bytes, END_BYTES + UINT16_MAX);
	     back++) {
		const uint8_t *end = archive->bytes + archive->size_bytes - back;

		if (load_u32(end) == END_SIGNATURE)
			return reader_from(archive, load_u32(end + 16));
	}
	return reader_of(NULL, 0);
}

static bool locate(const struct mapped_file *archive, const uint8_t *entry, struct zip_member *ret)
{
	struct reader reader = reader_from(archive, load_u32(entry + 42));
	const uint8_t *local = read_bytes(&reader, LOCAL_BYTES);

	if (!local || load_u32(local) != LOCAL_SIGNATURE || load_u16(entry + 10) != METHOD_STORED)
		return false;
	read_bytes(&reader, (uint64_t)load_u16(local + 26) + load_u16(local + 28));
	*ret = (struct zip_member){ archive->size_bytes - reader.left, load_u32(entry + 24) };
	return !reader.overrun && ret->size_bytes <= reader.left;
}

bool zip_find_stored(const struct mapped_file *archive, const char *name, uint64_t offset,
		     struct zip_member *ret)
{
	struct reader directory = central_directory(archive);
	const uint8_t *entry;

	while ((entry = read_bytes(&directory, ENTRY_BYTES)) &&
	       load_u32(entry) == ENTRY_SIGNATURE) {
		size_t length = load_u16(entry + 28);
		const uint8_t *found = read_bytes(&directory, length);

		read_bytes(&directory, (uint64_t)load_u16(entry + 30) + load_u16(entry + 32));
		if (!found ||
		    (name && (strlen(name) != length || memcmp(found, name, length) != 0)))
			continue;
		if (locate(archive, entry, ret) && (name || offset - ret->offset < ret->size_bytes))
			return true;
	}
	return false;
}
