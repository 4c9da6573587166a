#include "recording/vfs.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>
#include <zstd_errors.h>

/* A larger member is unpacked to a scratch file, whose pages the kernel can take back. */
#define IN_MEMORY_MAX_BYTES ((size_t)64 << 20)
#define SCRATCH_NAME "the scratch file for an archive's contents (set TMPDIR to move it)"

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

void shelf_note_no_memory(const struct shelf *shelf)
{
	if (shelf)
		((struct shelf *)shelf)->out_of_memory = true;
}

struct sl_error *shelf_check(const struct shelf *shelf, struct sl_error *error)
{
	if (!shelf || !shelf->out_of_memory)
		return error;
	sl_error_destroy(error);
	return error_no_memory();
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

static bool climbs(const char *path)
{
	for (const char *at = path; (at = strstr(at, "..")); at++)
		if ((at == path || at[-1] == '/') && (!at[2] || at[2] == '/'))
			return true;
	return false;
}

bool shelf_is_outside(const struct shelf *shelf, const char *path)
{
	if (!shelf_is_sealed(shelf))
		return true;
	vec_for_each(root, &shelf->allowed) {
		const char *rest = path_under(*root, path);

		if (rest && !climbs(rest))
			return !find_member(shelf, path);
	}
	return false;
}

static struct sl_error *damaged(const struct shelf *shelf, const struct shelf_member *member)
{
	return error_create(SL_ERROR_INPUT, "%s: its copy of %s is damaged; copy the archive again",
			    shelf->archive_path, member->path);
}

static struct sl_error *unpack_to(int fd, const struct shelf *shelf,
				  const struct shelf_member *member, uint64_t left_bytes)
{
	ZSTD_inBuffer from = { member->frame, member->frame_bytes, 0 };
	ZSTD_DCtx *zstd = ZSTD_createDCtx();
	struct sl_error *error = zstd ? NULL : error_no_memory();
	uint8_t chunk[1 << 16];

	for (size_t result = 1; !error && result;) {
		ZSTD_outBuffer to = { chunk, sizeof(chunk), 0 };

		result = ZSTD_decompressStream(zstd, &to, &from);
		if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
			error = error_no_memory();
		else if (ZSTD_isError(result) || to.pos > left_bytes)
			error = damaged(shelf, member);
		else
			error = file_write(fd, SCRATCH_NAME, chunk, to.pos);
		left_bytes -= to.pos;
	}
	ZSTD_freeDCtx(zstd);
	return error;
}

static struct sl_error *unpack_large(const struct shelf *shelf, const struct shelf_member *member,
				     uint64_t size_bytes, struct mapped_file *ret)
{
	int fd;
	struct sl_error *error = file_open_scratch(&fd);

	if (error)
		return error;
	error = unpack_to(fd, shelf, member, size_bytes);
	if (!error)
		error = file_map_fd(fd, SCRATCH_NAME, ret);
	close(fd);
	return error;
}

static struct sl_error *unpack(const struct shelf *shelf, const struct shelf_member *member,
			       struct mapped_file *ret)
{
	size_t size_bytes = ZSTD_getFrameContentSize(member->frame, member->frame_bytes), result;
	uint8_t *bytes;

	if (!size_bytes)
		return NULL;
	if (size_bytes > IN_MEMORY_MAX_BYTES)
		return unpack_large(shelf, member, size_bytes, ret);
	bytes = file_allocate(size_bytes, ret);
	if (!bytes)
		return error_no_memory();
	result = ZSTD_decompress(bytes, size_bytes, member->frame, member->frame_bytes);
	if (result == size_bytes)
		return NULL;
	file_unmap(ret);
	return ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation ? error_no_memory() :
									   damaged(shelf, member);
}

struct sl_error *shelf_peek(const struct shelf *shelf, const char *path, struct mapped_file *ret)
{
	const struct shelf_member *member = find_member(shelf, path);
	struct sl_error *error;

	*ret = (struct mapped_file){ 0 };
	if (member)
		error = unpack(shelf, member, ret);
	else if (shelf_is_outside(shelf, path))
		error = file_map(path, ret);
	else
		error = error_create(SL_ERROR_INPUT, "%s: is not in the archive", path);
	if (error && sl_error_kind(error) == SL_ERROR_MEMORY)
		shelf_note_no_memory(shelf);
	return error;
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
	if (!add_use(shelf, path, contents))
		shelf_note_no_memory(shelf);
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

static bool list_outside(const struct shelf *shelf, const char *path,
			 bool (*visit)(void *context, const char *name), void *context)
{
	DIR *folder = opendir(path);
	const struct dirent *entry;

	if (!folder && errno == ENOMEM)
		shelf_note_no_memory(shelf);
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
		return list_outside(shelf, folder, visit, context);
	vec_for_each(member, &shelf->members) {
		const char *name = path_under(folder, member->path);

		if (name && *name && !strchr(name, '/') && visit(context, name))
			break;
	}
	return true;
}
