#include "formats/archive.h"

#include <zlib.h>
#include <zstd.h>

#include "base/reader.h"

bool whereabouts_add(struct whereabouts *where, enum archive_entry kind, const char *text)
{
	const char *copy = text ? arena_copy(&where->arena, text, strlen(text)) : NULL;

	return !text || (copy && vec_push(&where->texts[kind], copy));
}

const char *whereabouts_get(const struct whereabouts *where, enum archive_entry kind)
{
	return where->texts[kind].count ? *vec_last(&where->texts[kind]) : NULL;
}

void whereabouts_deinit(struct whereabouts *where)
{
	for (size_t kind = 0; kind < ARCHIVE_ENTRY_KINDS; kind++)
		vec_deinit(&where->texts[kind]);
	arena_deinit(&where->arena);
}

static struct sl_error *damaged(const struct vfs *vfs)
{
	return error_create(SL_ERROR_INPUT,
			    "%s: the archive is cut short or damaged; copy it again",
			    vfs->archive_path);
}

static struct sl_error *read_member(struct reader *reader, const char *path, struct vfs *vfs)
{
	struct vfs_member member = { path, reader->at,
				     ZSTD_findFrameCompressedSize(reader->at, reader->left) };
	uint64_t size_bytes = ZSTD_getFrameContentSize(reader->at, reader->left);

	/* A zstd block takes at least 4 bytes. The sizes that stand for errors are huge. */
	if (ZSTD_isError(member.frame_bytes) || !read_bytes(reader, member.frame_bytes) ||
	    size_bytes / ZSTD_BLOCKSIZE_MAX > member.frame_bytes / 4 ||
	    (vfs->members.count && strcmp(vec_last(&vfs->members)->path, path) >= 0))
		return damaged(vfs);
	if (size_bytes > (uint64_t)VFS_MEMBER_MAX_GIB << 30)
		return error_create(SL_ERROR_INPUT,
				    "%s: its copy of %s is larger than the limit of %d GiB",
				    vfs->archive_path, path, VFS_MEMBER_MAX_GIB);
	return vec_push(&vfs->members, member) ? NULL : error_no_memory();
}

static struct sl_error *read_entries(struct reader *reader, struct vfs *vfs,
				     struct whereabouts *where)
{
	uLong crc = 0;

	for (uint8_t kind; (kind = read_u8(reader)) != ARCHIVE_END;) {
		const char *text = read_string(reader);
		struct sl_error *error = NULL;

		if (reader->overrun || kind >= ARCHIVE_ENTRY_KINDS)
			return damaged(vfs);
		crc = crc32_z(crc, (const uint8_t *)text - 1, strlen(text) + 2);
		if (kind == ARCHIVE_FILE)
			error = read_member(reader, text, vfs);
		else if (where->texts[kind].count == ARCHIVE_OPTIONS_MAX)
			error = error_create(SL_ERROR_INPUT,
					     "%s: is past the limit of %d --code or --elf paths",
					     vfs->archive_path, ARCHIVE_OPTIONS_MAX);
		else if (!whereabouts_add(where, kind, text))
			error = error_no_memory();
		if (error)
			return error;
	}
	if (read_u32(reader) != crc || reader->overrun || reader->left ||
	    !whereabouts_get(where, ARCHIVE_INPUT))
		return damaged(vfs);
	return NULL;
}

struct sl_error *archive_open(const char *path, struct vfs *vfs, struct whereabouts *where)
{
	struct mapped_file file = { 0 };
	struct reader reader;
	const uint8_t *magic;
	uint32_t version;
	struct sl_error *error = strcmp(path, "-") != 0 ? file_map(path, &file) : NULL;

	if (error && sl_error_kind(error) == SL_ERROR_MEMORY)
		return error;
	/* What cannot be read is left for the other readers to explain. */
	sl_error_destroy(error);
	reader = reader_of(file.bytes, file.size_bytes);
	magic = read_bytes(&reader, strlen(ARCHIVE_MAGIC));
	if (!magic || memcmp(magic, ARCHIVE_MAGIC, strlen(ARCHIVE_MAGIC)) != 0) {
		file_unmap(&file);
		return NULL;
	}
	vfs->archive = file;
	vfs->archive_path = names_intern(&vfs->paths, path, SIZE_MAX);
	if (!vfs->archive_path)
		return error_no_memory();
	version = read_u32(&reader);
	if (!reader.overrun && (!version || version > ARCHIVE_VERSION))
		return error_create(
			SL_ERROR_UNSUPPORTED,
			"%s: is an archive of version %u, and this sightline reads up to version %u; use a newer one",
			path, version, ARCHIVE_VERSION);
	return read_entries(&reader, vfs, where);
}
