#include "recording/shelf.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>
#include <zstd.h>

struct shelf *shelf_create(void)
{
	struct shelf *shelf = calloc(1, sizeof(*shelf));

	if (shelf)
		pthread_mutex_init(&shelf->lock, NULL);
	return shelf;
}

void shelf_destroy(struct shelf *shelf)
{
	if (!shelf)
		return;
	file_unmap(&shelf->archive);
	vec_deinit(&shelf->members);
	vec_deinit(&shelf->allowed);
	vec_deinit(&shelf->uses);
	map_deinit(&shelf->use_of_path);
	names_deinit(&shelf->paths);
	pthread_mutex_destroy(&shelf->lock);
	free(shelf);
}

bool shelf_is_sealed(const struct shelf *shelf)
{
	return shelf && shelf->archive_path;
}

bool shelf_allow(struct shelf *shelf, const char *path)
{
	const char *copy = names_intern(&shelf->paths, path, SIZE_MAX);

	return copy && vec_push(&shelf->allowed, copy);
}

const char *path_under(const char *root, const char *path)
{
	size_t length = strlen(root);

	if (!length || strncmp(root, path, length) != 0 ||
	    (path[length] && path[length] != '/' && root[length - 1] != '/'))
		return NULL;
	return path + length + strspn(path + length, "/");
}

static int compare_path(const void *path, const void *member)
{
	return strcmp(path, ((const struct shelf_member *)member)->path);
}

static const struct shelf_member *find_member(const struct shelf *shelf, const char *path)
{
	if (!shelf || !shelf->members.count)
		return NULL;
	return bsearch(path, shelf->members.items, shelf->members.count,
		       sizeof(struct shelf_member), compare_path);
}

bool shelf_is_outside(const struct shelf *shelf, const char *path)
{
	if (!shelf_is_sealed(shelf))
		return true;
	vec_for_each(root, &shelf->allowed) {
		const char *rest = path_under(*root, path);

		if (rest && !strstr(rest, "../"))
			return !find_member(shelf, path);
	}
	return false;
}

static struct sl_error *unpack(const struct shelf *shelf, const struct shelf_member *member,
			       struct mapped_file *ret)
{
	size_t size_bytes = ZSTD_getFrameContentSize(member->frame, member->frame_bytes);
	uint8_t *bytes;

	if (!size_bytes)
		return NULL;
	bytes = file_allocate(size_bytes, ret);
	if (!bytes)
		return error_system(errno, "%s: cannot unpack %s, of %zu bytes",
				    shelf->archive_path, member->path, size_bytes);
	if (ZSTD_decompress(bytes, size_bytes, member->frame, member->frame_bytes) == size_bytes)
		return NULL;
	file_unmap(ret);
	return error_create(SL_ERROR_INPUT, "%s: its copy of %s is damaged; copy the archive again",
			    shelf->archive_path, member->path);
}

struct sl_error *shelf_peek(const struct shelf *shelf, const char *path, struct mapped_file *ret)
{
	const struct shelf_member *member = find_member(shelf, path);

	*ret = (struct mapped_file){ 0 };
	if (member)
		return unpack(shelf, member, ret);
	if (shelf_is_outside(shelf, path))
		return file_map(path, ret);
	return error_create(SL_ERROR_INPUT, "%s: is not in the archive", path);
}

static bool add_use(struct shelf *shelf, const char *path, bool contents)
{
	struct shelf_use use = { names_intern(&shelf->paths, path, SIZE_MAX), contents };
	uint32_t index = map_get(&shelf->use_of_path, (uintptr_t)use.path, 0);

	if (index == MAP_NONE)
		return use.path && vec_push(&shelf->uses, use) &&
		       map_put(&shelf->use_of_path, (uintptr_t)use.path, 0,
			       (uint32_t)shelf->uses.count - 1);
	shelf->uses.items[index].contents |= contents;
	return true;
}

void shelf_use(struct shelf *shelf, const char *path, bool contents)
{
	if (!shelf)
		return;
	pthread_mutex_lock(&shelf->lock);
	shelf->out_of_memory |= !add_use(shelf, path, contents);
	pthread_mutex_unlock(&shelf->lock);
}

struct sl_error *shelf_map(struct shelf *shelf, const char *path, struct mapped_file *ret)
{
	struct sl_error *error = shelf_peek(shelf, path, ret);

	if (!error)
		shelf_use(shelf, path, true);
	return error;
}

static bool stat_outside(const struct shelf *shelf, const char *path, struct stat *ret)
{
	return shelf_is_outside(shelf, path) && !stat(path, ret);
}

bool shelf_has_file(const struct shelf *shelf, const char *path)
{
	struct stat status;

	return find_member(shelf, path) ||
	       (stat_outside(shelf, path, &status) && S_ISREG(status.st_mode));
}

bool shelf_has_folder(const struct shelf *shelf, const char *path)
{
	struct stat status;

	for (size_t i = 0; shelf && i < shelf->members.count; i++) {
		const char *rest = path_under(path, shelf->members.items[i].path);

		if (rest && *rest)
			return true;
	}
	return stat_outside(shelf, path, &status) && S_ISDIR(status.st_mode);
}

bool shelf_has(const struct shelf *shelf, const char *path)
{
	struct stat status;

	return find_member(shelf, path) || stat_outside(shelf, path, &status);
}

uint64_t shelf_file_bytes(const struct shelf *shelf, const char *path)
{
	const struct shelf_member *member = find_member(shelf, path);
	struct stat status;

	if (member)
		return ZSTD_getFrameContentSize(member->frame, member->frame_bytes);
	return stat_outside(shelf, path, &status) ? (uint64_t)status.st_size : 0;
}

static bool list_outside(const char *path, bool (*visit)(void *context, const char *name),
			 void *context)
{
	DIR *folder = opendir(path);
	const struct dirent *entry;

	if (!folder)
		return false;
	while ((entry = readdir(folder)) && !visit(context, entry->d_name))
		;
	closedir(folder);
	return true;
}

bool shelf_list(const struct shelf *shelf, const char *folder,
		bool (*visit)(void *context, const char *name), void *context)
{
	if (!shelf_is_sealed(shelf))
		return list_outside(folder, visit, context);
	vec_for_each(member, &shelf->members) {
		const char *name = path_under(folder, member->path);

		if (name && *name && !strchr(name, '/') && visit(context, name))
			break;
	}
	return true;
}
