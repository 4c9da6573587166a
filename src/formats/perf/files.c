#include "formats/perf/files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/perf/format.h"

#define SPOOL_NAME "the scratch file for piped input (set TMPDIR to move it)"

/* Copies to the end, or until the first bytes show that there is no point. */
static struct sl_error *copy_stream(int from, const char *name, int to)
{
	uint8_t chunk[1 << 16];
	size_t magic_bytes = 0;

	for (;;) {
		ssize_t got = read(from, chunk, sizeof(chunk));
		struct sl_error *error;
		size_t compared;

		if (got < 0 && errno == EINTR)
			continue;
		if (got <= 0)
			return got ? error_system(errno, "%s: cannot read", name) : NULL;
		error = file_write(to, SPOOL_NAME, chunk, (size_t)got);
		compared = MIN((size_t)got, PERF_MAGIC_BYTES - magic_bytes);
		if (error || (memcmp(chunk, &PERF_MAGIC[magic_bytes], compared) != 0 &&
			      memcmp(chunk, &PROFILE_MAGIC[magic_bytes], compared) != 0))
			return error;
		magic_bytes += compared;
	}
}

static struct sl_error *map_stream(int fd, const char *name, struct mapped_file *ret)
{
	struct sl_error *error;
	struct stat status;
	int spool = -1;

	if (isatty(fd))
		return error_create(SL_ERROR_USAGE,
				    "%s is a terminal; pipe a recording in, or pass -i FILE", name);
	if (!fstat(fd, &status) && S_ISREG(status.st_mode) && !lseek(fd, 0, SEEK_CUR))
		return file_map_fd(fd, name, ret);
	error = file_open_scratch(&spool);
	if (error)
		return error;
	error = copy_stream(fd, name, spool);
	if (!error)
		error = file_map_fd(spool, name, ret);
	close(spool);
	return error;
}

static struct sl_error *map_fifo(const char *path, struct mapped_file *ret)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	struct sl_error *error;

	if (fd < 0)
		return error_system(errno, "%s", path);
	error = map_stream(fd, path, ret);
	close(fd);
	return error;
}

static struct sl_error *map_directory(struct recording *recording, struct mapped_file *ret)
{
	const char *data = arena_format(&recording->arena, "%s/data", recording->path);

	if (!data)
		return error_no_memory();
	if (vfs_is_outside(recording->vfs, data) && access(data, F_OK) < 0 && errno == ENOENT)
		return error_create(
			SL_ERROR_INPUT,
			"%s: is a directory with neither a perf recording (data) nor a snapshot (snapshot.ini); pass the recording itself with -i",
			recording->path);
	recording->folder = recording->path;
	return vfs_map(recording->vfs, data, ret);
}

static struct sl_error *map_path(struct recording *recording, struct mapped_file *ret)
{
	const char *path = recording->path;
	const char *slash = strrchr(path, '/');
	struct stat status;

	if (vfs_has_folder(recording->vfs, path))
		return map_directory(recording, ret);
	if (vfs_is_outside(recording->vfs, path) && !stat(path, &status) &&
	    S_ISFIFO(status.st_mode))
		return map_fifo(path, ret);
	if (slash)
		recording->folder =
			arena_copy(&recording->arena, path, MAX((size_t)(slash - path), 1));
	return recording->folder ? vfs_map(recording->vfs, path, ret) : error_no_memory();
}

struct sl_error *perf_files_open(const char *path, struct recording *recording)
{
	bool is_stdin = !strcmp(path, "-") && !vfs_is_sealed(recording->vfs);
	struct mapped_file file = { 0 };
	struct sl_error *error;

	recording->folder = ".";
	recording->path =
		is_stdin ? "standard input" : arena_copy(&recording->arena, path, strlen(path));
	if (!recording->path)
		return error_no_memory();
	error = is_stdin ? map_stream(STDIN_FILENO, recording->path, &file) :
			   map_path(recording, &file);
	if (!error)
		error = recording_keep_file(recording, file);
	recording->record_files = recording->files.count;
	return error;
}

struct parts {
	struct arena *arena;
	VEC(const char *) names;
	bool out_of_memory;
};

static bool collect_part(void *context, const char *name)
{
	struct parts *parts = context;
	const char *number;

	if (strncmp(name, "data.", strlen("data.")) != 0)
		return false;
	number = name + strlen("data.");
	if (!*number || number[strspn(number, "0123456789")])
		return false;
	name = arena_copy(parts->arena, name, strlen(name));
	parts->out_of_memory = !name || !vec_push(&parts->names, name);
	return parts->out_of_memory;
}

static int compare_parts(const void *a, const void *b)
{
	return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

static struct sl_error *open_part(struct recording *recording, const char *name)
{
	const char *path = arena_format(&recording->arena, "%s/%s", recording->folder, name);
	struct mapped_file file;
	struct sl_error *error;

	if (!path)
		return error_no_memory();
	error = vfs_map(recording->vfs, path, &file);
	return error ? error : recording_keep_file(recording, file);
}

struct sl_error *perf_files_open_parts(struct recording *recording)
{
	struct parts parts = { .arena = &recording->arena };
	struct sl_error *error;

	if (!vfs_list(recording->vfs, recording->folder, collect_part, &parts))
		return error_system(errno, "%s", recording->folder);
	error = parts.out_of_memory ? error_no_memory() : NULL;
	vec_sort(&parts.names, compare_parts);
	for (size_t i = 0; !error && i < parts.names.count; i++)
		error = open_part(recording, parts.names.items[i]);
	vec_deinit(&parts.names);
	recording->record_files = recording->files.count;
	return error;
}
