#include "os/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "os/folder.h"

/* A recording shows what a program did, so it is private, as perf's is. */
#define PRIVATE_MODE 0600
#define RESULT_MODE 0666

static char *temporary_name(const char *path)
{
	char *name;

	return asprintf(&name, "%s.%d.tmp", path, getpid()) < 0 ? NULL : name;
}

static const char *folder_of(const char *path, char folder[static PATH_MAX])
{
	snprintf(folder, PATH_MAX, "%.*s.", (int)(basename(path) - path), path);
	return folder;
}

bool output_paths_clash(const char *a, const char *b)
{
	struct stat first, second;
	char folder[PATH_MAX];

	return !strcmp(basename(a), basename(b)) && !stat(folder_of(a, folder), &first) &&
	       !stat(folder_of(b, folder), &second) && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

static int open_unnamed(struct output *output, mode_t mode)
{
	char folder[PATH_MAX];
	int fd = open(folder_of(output->path, folder), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);

	if (fd >= 0)
		return fd;
	char *name = temporary_name(output->path);

	fd = name ? open(name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode) : -1;
	if (fd >= 0)
		output->temporary = name;
	else
		free(name);
	return fd;
}

static struct sl_error *attach(struct output *output, int fd)
{
	if (fd < 0)
		return error_system(errno, "cannot create %s", output->path);
	output->stream = fdopen(fd, "w");
	if (output->stream)
		return NULL;
	close(fd);
	return error_no_memory();
}

struct sl_error *output_open(struct output *output, const char *path)
{
	struct stat status;

	*output = (struct output){ .path = path };
	if (!*path || !strcmp(path, "-") ||
	    (!stat(path, &status) && !S_ISREG(status.st_mode) && !folder_is_recording(path)))
		return error_create(SL_ERROR_USAGE, "cannot write to '%s': name a regular file",
				    path);
	return attach(output, open_unnamed(output, PRIVATE_MODE));
}

/*
 * Renaming would replace a link, so it is done where the link leads. Those such as /dev/stdout
 * stand for an open file, whose name does not matter.
 */
static struct sl_error *follow_link(struct output *output)
{
	char target[PATH_MAX];
	struct stat status;

	if (lstat(output->path, &status) || !S_ISLNK(status.st_mode) ||
	    !strncmp(output->path, "/dev/", strlen("/dev/")) ||
	    !strncmp(output->path, "/proc/", strlen("/proc/")) || !realpath(output->path, target))
		return NULL;
	output->target = strdup(target);
	if (!output->target)
		return error_no_memory();
	output->path = output->target;
	return NULL;
}

struct sl_error *output_guard(struct output *output, struct guard guard)
{
	output->is_guarded = true;
	output->guard = guard;
	return guard_check(&guard, output->path);
}

struct sl_error *output_open_result(struct output *output, const char *path, struct guard guard)
{
	struct stat status;
	struct sl_error *error;
	int fd;

	*output = (struct output){ .path = path, .streams = !strcmp(path, "-") };
	if (!output->streams && (!*path || (!stat(path, &status) && S_ISDIR(status.st_mode))))
		return error_create(SL_ERROR_USAGE, "cannot write to '%s': name a file", path);
	error = output->streams ? NULL : follow_link(output);
	if (!error)
		error = output_guard(output, guard);
	if (error)
		return error;
	output->streams |= !lstat(output->path, &status) && !S_ISREG(status.st_mode);
	if (!output->streams)
		return attach(output, open_unnamed(output, RESULT_MODE));
	error = file_open_scratch(&fd);
	return error ? error : attach(output, fd);
}

static void note_failure(struct output *output)
{
	if (!output->errnum)
		output->errnum = errno ? errno : EIO;
}

void output_write(struct output *output, const void *bytes, size_t size_bytes)
{
	if (size_bytes && fwrite_unlocked(bytes, size_bytes, 1, output->stream) != 1)
		note_failure(output);
	output->size_bytes += size_bytes;
}

void output_print(struct output *output, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	int length = vfprintf(output->stream, format, args);

	va_end(args);
	if (length < 0)
		note_failure(output);
	else
		output->size_bytes += (size_t)length;
}

void output_rewrite_start(struct output *output, const void *bytes, size_t size_bytes)
{
	if (fseek(output->stream, 0, SEEK_SET) || fwrite(bytes, size_bytes, 1, output->stream) != 1)
		note_failure(output);
}

struct sl_error *output_check(const struct output *output)
{
	return output->errnum ? error_system(output->errnum, "cannot write %s", output->path) :
				NULL;
}

static struct sl_error *link_temporary(struct output *output)
{
	char *name = temporary_name(output->path);
	char source[32];

	if (!name)
		return error_no_memory();
	snprintf(source, sizeof(source), "/proc/self/fd/%d", fileno(output->stream));
	if (linkat(AT_FDCWD, source, AT_FDCWD, name, AT_SYMLINK_FOLLOW)) {
		struct sl_error *error = error_system(errno, "cannot create %s", name);

		free(name);
		return error;
	}
	output->temporary = name;
	return NULL;
}

static struct sl_error *set_aside(const char *path)
{
	struct sl_error *error = NULL;
	char *old;

	if (asprintf(&old, "%s.old", path) < 0)
		return error_no_memory();
	/* A rename replaces only a file with a file. */
	if (!access(path, F_OK) && folder_is_recording(old))
		folder_remove_recording(old);
	else if (folder_is_recording(path))
		unlink(old);
	if (rename(path, old) && errno != ENOENT)
		error = error_system(errno, "cannot keep the earlier %s as %s", path, old);
	free(old);
	return error;
}

static struct sl_error *copy_out(const struct output *output)
{
	bool is_standard = !strcmp(output->path, "-");
	const char *name = is_standard ? "standard output" : output->path;
	struct mapped_file whole = { 0 };
	struct sl_error *error = file_map_fd(fileno(output->stream), name, &whole);
	int fd = STDOUT_FILENO;

	if (error)
		return error;
	if (!is_standard)
		fd = open(output->path, O_CREAT | O_TRUNC | O_WRONLY | O_CLOEXEC, RESULT_MODE);
	error = fd < 0 ? error_system(errno, "cannot open %s", name) :
			 file_write(fd, name, whole.bytes, whole.size_bytes);
	/* A reader that leaves early has all that it wants. */
	if (error && errno == EPIPE) {
		sl_error_destroy(error);
		error = NULL;
	}
	if (!is_standard && fd >= 0 && close(fd) && !error)
		error = error_system(errno, "%s: cannot write", name);
	file_unmap(&whole);
	return error;
}

struct sl_error *output_replace(const char *from, const char *path, bool keep_old)
{
	struct sl_error *error = keep_old ? set_aside(path) : NULL;

	if (!error && rename(from, path))
		error = error_system(errno, "cannot create %s", path);
	return error;
}

struct sl_error *output_commit(struct output *output, bool keep_old)
{
	/* A network file system may keep a failure to itself until a descriptor is closed. */
	if (fflush(output->stream) || close(fcntl(fileno(output->stream), F_DUPFD_CLOEXEC, 0)))
		note_failure(output);
	struct sl_error *error = output_check(output);

	if (!error && output->is_guarded)
		error = guard_check(&output->guard, output->path);
	if (!error && output->streams)
		return copy_out(output);
	if (!error && !output->temporary)
		error = link_temporary(output);
	if (!error)
		error = output_replace(output->temporary, output->path, keep_old);
	if (error)
		return error;
	free(output->temporary);
	output->temporary = NULL;
	return NULL;
}

void output_deinit(struct output *output)
{
	if (output->stream)
		fclose(output->stream);
	if (output->temporary)
		unlink(output->temporary);
	free(output->temporary);
	free(output->target);
	*output = (struct output){ 0 };
}
