#include "code/catalogue.h"

#include <errno.h>
#include <fts.h>
#include <sys/stat.h>

#include "code/elf.h"

const char *path_file_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

size_t path_shared_components(const char *a, const char *b)
{
	size_t i = strlen(a), j = strlen(b), count = 0;

	while (i && j && a[i - 1] == b[j - 1]) {
		count += a[i - 1] == '/';
		i--;
		j--;
	}
	return count + ((!i && j && b[j - 1] == '/') || (!j && i && a[i - 1] == '/') || (!i && !j));
}

static struct sl_error *check_root(const char *path)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return error_system(errno, "--code %s", path);
	if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
		return error_create(SL_ERROR_INPUT, "--code %s: is neither a file nor a folder",
				    path);
	return NULL;
}

struct sl_error *catalogue_add_root(struct catalogue *catalogue, const char *path)
{
	struct sl_error *error = vfs_is_outside(catalogue->vfs, path) ? check_root(path) : NULL;
	const char *copy;

	if (error)
		return error;
	copy = arena_copy(&catalogue->arena, path, strlen(path));
	return copy && vec_push(&catalogue->roots, copy) ? NULL : error_no_memory();
}

void catalogue_deinit(struct catalogue *catalogue)
{
	vec_deinit(&catalogue->roots);
	vec_deinit(&catalogue->entries);
	map_deinit(&catalogue->by_name);
	map_deinit(&catalogue->by_id);
	arena_deinit(&catalogue->arena);
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* Links to files count, but links to folders are not followed: one may lead to all of "/". */
static bool list_root(struct catalogue *catalogue, const char *root)
{
	char *roots[] = { (char *)root, NULL };
	FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, compare_names);
	bool ok = walk != NULL;

	for (FTSENT *found; ok && (found = fts_read(walk));) {
		struct catalogue_entry entry = { 0 };

		if (found->fts_info != FTS_F && found->fts_info != FTS_SL)
			continue;
		entry.path = arena_copy(&catalogue->arena, found->fts_path, found->fts_pathlen);
		ok = entry.path && vec_push(&catalogue->entries, entry);
	}
	if (walk)
		fts_close(walk);
	return ok;
}

static bool list_members(struct catalogue *catalogue, const char *root)
{
	vec_for_each(member, &catalogue->vfs->members)
		if (path_under(root, member->path) &&
		    !vec_push(&catalogue->entries,
			      (struct catalogue_entry){ .path = member->path }))
			return false;
	return true;
}

static uint64_t hash_id(const struct build_id *id)
{
	struct build_id padded = build_id_of(id->bytes, id->size_bytes);

	return hash_bytes(padded.bytes, sizeof(padded.bytes));
}

/* Puts entry @index at the head of its chain, and returns the old head. */
static uint32_t chain(struct catalogue *catalogue, struct map *map, uint64_t hash, size_t index)
{
	uint32_t next = map_get(map, hash, 0);

	if (!map_put(map, hash, 0, (uint32_t)index))
		vfs_note_no_memory(catalogue->vfs);
	return next;
}

void catalogue_list(struct catalogue *catalogue)
{
	if (catalogue->listed)
		return;
	catalogue->listed = true;
	vec_for_each(root, &catalogue->roots)
		if ((vfs_is_sealed(catalogue->vfs) && !list_members(catalogue, *root)) ||
		    (vfs_is_outside(catalogue->vfs, *root) && !list_root(catalogue, *root)))
			vfs_note_no_memory(catalogue->vfs);
	for (size_t i = catalogue->entries.count; i--;) {
		struct catalogue_entry *entry = &catalogue->entries.items[i];

		entry->next_by_name = chain(catalogue, &catalogue->by_name,
					    hash_text(path_file_name(entry->path)), i);
	}
}

static void identify(struct catalogue *catalogue)
{
	if (catalogue->identified)
		return;
	catalogue->identified = true;
	catalogue_list(catalogue);
	for (size_t i = catalogue->entries.count; i--;) {
		struct catalogue_entry *entry = &catalogue->entries.items[i];
		struct mapped_file mapping;
		struct elf_file file;

		sl_error_destroy(vfs_peek(catalogue->vfs, entry->path, &mapping));
		if (!elf_file_init(&file, mapping, 0, mapping.size_bytes)) {
			file_unmap(&mapping);
			continue;
		}
		entry->build_id = file.build_id;
		entry->next_by_id = chain(catalogue, &catalogue->by_id, hash_id(&file.build_id), i);
		elf_file_deinit(&file);
	}
}

const struct catalogue_entry *catalogue_by_name(struct catalogue *catalogue, const char *name,
						const struct catalogue_entry *previous)
{
	uint32_t at;

	catalogue_list(catalogue);
	at = previous ? previous->next_by_name : map_get(&catalogue->by_name, hash_text(name), 0);
	for (; at != MAP_NONE; at = catalogue->entries.items[at].next_by_name)
		if (strcmp(path_file_name(catalogue->entries.items[at].path), name) == 0)
			return &catalogue->entries.items[at];
	return NULL;
}

const struct catalogue_entry *catalogue_by_id(struct catalogue *catalogue,
					      const struct build_id *id,
					      const struct catalogue_entry *previous)
{
	uint32_t at;

	identify(catalogue);
	at = previous ? previous->next_by_id : map_get(&catalogue->by_id, hash_id(id), 0);
	for (; at != MAP_NONE; at = catalogue->entries.items[at].next_by_id)
		if (build_id_equal(&catalogue->entries.items[at].build_id, id))
			return &catalogue->entries.items[at];
	return NULL;
}
