#include "recording/vfs.h"

#include <dirent.h>
#include <errno.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>
#include <zstd_errors.h>

/* A larger member is unpacked to a scratch file, whose pages the kernel can take back. */
#define IN_MEMORY_MAX_BYTES ((size_t)64 << 20)
#define SCRATCH_NAME "the scratch file for an archive's contents (set TMPDIR to move it)"

struct vfs *vfs_create(void)
{
	struct vfs *vfs = calloc(1, sizeof(*vfs));

	if (vfs)
		pthread_mutex_init(&vfs->lock, NULL);
	return vfs;
}

void vfs_destroy(struct vfs *vfs)
{
	if (!vfs)
		return;
	file_unmap(&vfs->archive);
	vec_deinit(&vfs->members);
	vec_deinit(&vfs->allowed);
	vec_deinit(&vfs->uses);
	map_deinit(&vfs->use_of_path);
	names_deinit(&vfs->paths);
	pthread_mutex_destroy(&vfs->lock);
	free(vfs);
}

void vfs_note_no_memory(const struct vfs *vfs)
{
	if (vfs)
		((struct vfs *)vfs)->out_of_memory = true;
}

struct sl_error *vfs_check(const struct vfs *vfs, struct sl_error *error)
{
	if (!vfs || !vfs->out_of_memory)
		return error;
	sl_error_destroy(error);
	return error_no_memory();
}

bool vfs_is_sealed(const struct vfs *vfs)
{
	return vfs && vfs->archive_path;
}

bool vfs_allow(struct vfs *vfs, const char *path)
{
	const char *copy = names_intern(&vfs->paths, path, SIZE_MAX);

	return copy && vec_push(&vfs->allowed, copy);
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
	return strcmp(path, ((const struct vfs_member *)member)->path);
}

static const struct vfs_member *find_member(const struct vfs *vfs, const char *path)
{
	if (!vfs || !vfs->members.count)
		return NULL;
	return bsearch(path, vfs->members.items, vfs->members.count, sizeof(struct vfs_member),
		       compare_path);
}

static bool climbs(const char *path)
{
	for (const char *at = path; (at = strstr(at, "..")); at++)
		if ((at == path || at[-1] == '/') && (!at[2] || at[2] == '/'))
			return true;
	return false;
}

bool vfs_is_outside(const struct vfs *vfs, const char *path)
{
	if (!vfs_is_sealed(vfs))
		return true;
	vec_for_each(root, &vfs->allowed) {
		const char *rest = path_under(*root, path);

		if (rest && !climbs(rest))
			return !find_member(vfs, path);
	}
	return false;
}

static struct sl_error *damaged(const struct vfs *vfs, const struct vfs_member *member)
{
	return error_create(SL_ERROR_INPUT, "%s: its copy of %s is damaged; copy the archive again",
			    vfs->archive_path, member->path);
}

static struct sl_error *unpack_to(int fd, const struct vfs *vfs, const struct vfs_member *member,
				  uint64_t left_bytes)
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
			error = damaged(vfs, member);
		else
			error = file_write(fd, SCRATCH_NAME, chunk, to.pos);
		left_bytes -= to.pos;
	}
	ZSTD_freeDCtx(zstd);
	return error;
}

static struct sl_error *unpack_large(const struct vfs *vfs, const struct vfs_member *member,
				     uint64_t size_bytes, struct mapped_file *ret)
{
	int fd;
	struct sl_error *error = file_open_scratch(&fd);

	if (error)
		return error;
	error = unpack_to(fd, vfs, member, size_bytes);
	if (!error)
		error = file_map_fd(fd, SCRATCH_NAME, ret);
	close(fd);
	return error;
}

static struct sl_error *unpack(const struct vfs *vfs, const struct vfs_member *member,
			       struct mapped_file *ret)
{
	size_t size_bytes = ZSTD_getFrameContentSize(member->frame, member->frame_bytes), result;
	uint8_t *bytes;

	if (!size_bytes)
		return NULL;
	if (size_bytes > IN_MEMORY_MAX_BYTES)
		return unpack_large(vfs, member, size_bytes, ret);
	bytes = file_allocate(size_bytes, ret);
	if (!bytes)
		return error_no_memory();
	result = ZSTD_decompress(bytes, size_bytes, member->frame, member->frame_bytes);
	if (result == size_bytes)
		return NULL;
	file_unmap(ret);
	return ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation ? error_no_memory() :
									   damaged(vfs, member);
}

/* NULL unless @path stands for it, and there is one. */
static const ElfW(Ehdr) * own_vdso(const struct vfs *vfs, const char *path)
{
	if (vfs_is_sealed(vfs) || strcmp(path, VFS_OWN_VDSO) != 0)
		return NULL;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the auxiliary vector holds integers. */
	return (const void *)getauxval(AT_SYSINFO_EHDR);
}

static struct sl_error *copy_vdso(const ElfW(Ehdr) * header, struct mapped_file *ret)
{
	/* The section headers come last. */
	size_t size_bytes = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	uint8_t *bytes = file_allocate(size_bytes, ret);

	if (!bytes)
		return error_no_memory();
	memcpy(bytes, header, size_bytes);
	return NULL;
}

struct sl_error *vfs_peek(const struct vfs *vfs, const char *path, struct mapped_file *ret)
{
	const struct vfs_member *member = find_member(vfs, path);
	struct sl_error *error;

	*ret = (struct mapped_file){ 0 };
	if (member)
		error = unpack(vfs, member, ret);
	else if (own_vdso(vfs, path))
		error = copy_vdso(own_vdso(vfs, path), ret);
	else if (vfs_is_outside(vfs, path))
		error = file_map(path, ret);
	else
		error = error_create(SL_ERROR_INPUT, "%s: is not in the archive", path);
	if (error && sl_error_kind(error) == SL_ERROR_MEMORY)
		vfs_note_no_memory(vfs);
	return error;
}

static bool add_use(struct vfs *vfs, const char *path, bool contents)
{
	struct vfs_use use = { names_intern(&vfs->paths, path, SIZE_MAX), contents };
	uint32_t index = map_get(&vfs->use_of_path, (uintptr_t)use.path, 0);

	if (index == MAP_NONE)
		return use.path && vec_push(&vfs->uses, use) &&
		       map_put(&vfs->use_of_path, (uintptr_t)use.path, 0,
			       (uint32_t)vfs->uses.count - 1);
	vfs->uses.items[index].contents |= contents;
	return true;
}

void vfs_use(struct vfs *vfs, const char *path, bool contents)
{
	if (!vfs)
		return;
	pthread_mutex_lock(&vfs->lock);
	if (!add_use(vfs, path, contents))
		vfs_note_no_memory(vfs);
	pthread_mutex_unlock(&vfs->lock);
}

struct sl_error *vfs_map(struct vfs *vfs, const char *path, struct mapped_file *ret)
{
	struct sl_error *error = vfs_peek(vfs, path, ret);

	if (!error)
		vfs_use(vfs, path, true);
	return error;
}

static bool stat_outside(const struct vfs *vfs, const char *path, struct stat *ret)
{
	return vfs_is_outside(vfs, path) && !stat(path, ret);
}

bool vfs_has_file(const struct vfs *vfs, const char *path)
{
	struct stat status;

	return find_member(vfs, path) || own_vdso(vfs, path) ||
	       (stat_outside(vfs, path, &status) && S_ISREG(status.st_mode));
}

bool vfs_has_folder(const struct vfs *vfs, const char *path)
{
	struct stat status;

	for (size_t i = 0; vfs && i < vfs->members.count; i++) {
		const char *rest = path_under(path, vfs->members.items[i].path);

		if (rest && *rest)
			return true;
	}
	return stat_outside(vfs, path, &status) && S_ISDIR(status.st_mode);
}

bool vfs_has(const struct vfs *vfs, const char *path)
{
	struct stat status;

	return find_member(vfs, path) || stat_outside(vfs, path, &status);
}

uint64_t vfs_file_bytes(const struct vfs *vfs, const char *path)
{
	const struct vfs_member *member = find_member(vfs, path);
	struct stat status;

	if (member)
		return ZSTD_getFrameContentSize(member->frame, member->frame_bytes);
	return stat_outside(vfs, path, &status) ? (uint64_t)status.st_size : 0;
}

static bool list_outside(const struct vfs *vfs, const char *path,
			 bool (*visit)(void *context, const char *name), void *context)
{
	DIR *folder = opendir(path);
	const struct dirent *entry;

	if (!folder && errno == ENOMEM)
		vfs_note_no_memory(vfs);
	if (!folder)
		return false;
	while ((entry = readdir(folder)) && !visit(context, entry->d_name))
		;
	closedir(folder);
	return true;
}

bool vfs_list(const struct vfs *vfs, const char *folder,
	      bool (*visit)(void *context, const char *name), void *context)
{
	if (!vfs_is_sealed(vfs))
		return list_outside(vfs, folder, visit, context);
	vec_for_each(member, &vfs->members) {
		const char *name = path_under(folder, member->path);

		if (name && *name && !strchr(name, '/') && visit(context, name))
			break;
	}
	return true;
}
