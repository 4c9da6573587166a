#include "symbols/sources.h"

#include "code/search.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static bool find_lines(struct source_file *file)
{
	const uint8_t *bytes = file->mapping.bytes;
	size_t size_bytes = file->mapping.size_bytes;
	size_t start = size_bytes >= 3 && !memcmp(bytes, BYTE_ORDER_MARK, 3) ? 3 : 0;

	for (size_t at = start; at < size_bytes; at++) {
		bool is_last = at + 1 == size_bytes;

		if (!is_last && bytes[at] != '\n' && (bytes[at] != '\r' || bytes[at + 1] == '\n'))
			continue;
		if (!vec_push(&file->starts, start))
			return false;
		start = at + 1;
	}
	return vec_push(&file->starts, size_bytes);
}

/* NULL when memory runs out. */
static const struct source_file *file_at(struct sources *sources, const char *path)
{
	uint32_t index = map_get(&sources->file_of_path, (uintptr_t)path, 0);
	struct source_file *file;

	if (index != MAP_NONE)
		return &sources->files.items[index];
	index = (uint32_t)sources->files.count;
	if (!vec_push(&sources->files, (struct source_file){ 0 }))
		return NULL;
	file = vec_last(&sources->files);
	search_source(sources->store, path, &file->mapping);
	return find_lines(file) && map_put(&sources->file_of_path, (uintptr_t)path, 0, index) ?
		       file :
		       NULL;
}

bool sources_line(struct sources *sources, const char *path, uint32_t number, struct text *ret)
{
	const struct source_file *file = file_at(sources, path);

	*ret = (struct text){ 0 };
	if (!file || !number || number >= file->starts.count)
		return file != NULL;
	ret->start = (const char *)file->mapping.bytes + file->starts.items[number - 1];
	ret->length = file->starts.items[number] - file->starts.items[number - 1];
	while (ret->length &&
	       (ret->start[ret->length - 1] == '\n' || ret->start[ret->length - 1] == '\r'))
		ret->length--;
	return true;
}

void sources_deinit(struct sources *sources)
{
	vec_for_each(file, &sources->files) {
		file_unmap(&file->mapping);
		vec_deinit(&file->starts);
	}
	vec_deinit(&sources->files);
	map_deinit(&sources->file_of_path);
}

const char *srcline_format(struct arena *arena, const char *folder, const char *file, uint32_t line)
{
	bool is_relative = *file != '/' && folder && *folder == '/';

	return arena_format(arena, "%s%s%s:%u", is_relative ? folder : "", is_relative ? "/" : "",
			    file, line);
}
