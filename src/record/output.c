#include "record/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <unistd.h>

/* A recording shows what a program did, so it is private, as perf's is. */
#define OUTPUT_MODE 0600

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

static int open_unnamed(struct output *output)
{
	char folder[PATH_MAX];
	int fd = open(folder_of(output->path, folder), O_TMPFILE | O_WRONLY | O_CLOEXEC,
		      OUTPUT_MODE);

	if (fd >= 0)
		return fd;
	char *name = temporary_name(output->path);

	fd = name ? open(name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, OUTPUT_MODE) : -1;
	if (fd >= 0)
		output->temporary = name;
	else
		free(name);
	return fd;
}

struct sl_error *output_open(struct output *output, const char *path)
{
	struct stat status;

	*output = (struct output){ .path = path };
	if (!*path || !strcmp(path, "-") || (!stat(path, &status) && !S_ISREG(status.st_mode)))
		return error_create(SL_ERROR_USAGE, "cannot write to '%s': name a regular file",
				    path);
	int fd = open_unnamed(output);

	if (fd < 0)
		return error_system(errno, "cannot create %s", path);
	output->stream = fdopen(fd, "w");
	if (output->stream)
		return NULL;
	close(fd);
	return error_no_memory();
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
	if (rename(path, old) && errno != ENOENT)
		error = error_system(errno, "cannot keep the earlier %s as %s", path, old);
	free(old);
	return error;
}

struct sl_error *output_commit(struct output *output, bool keep_old)
{
	if (fflush(output->stream))
		note_failure(output);
	struct sl_error *error = output_check(output);

	if (!error && !output->temporary)
		error = link_temporary(output);
	if (!error && keep_old)
		error = set_aside(output->path);
	if (error)
		return error;
	if (rename(output->temporary, output->path))
		return error_system(errno, "cannot create %s", output->path);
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
	*output = (struct output){ 0 };
}
