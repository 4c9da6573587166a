#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct sl_error *file_open_regular(const char *path, int *ret)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return error_system(errno, "%s", path);
	if (!S_ISREG(status.st_mode))
		return error_create(SL_ERROR_INPUT, "%s: is %s", path,
				    S_ISDIR(status.st_mode) ? "a directory" : "not a regular file");
	/* O_NONBLOCK: the name may have become a FIFO since stat(). */
	*ret = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	return *ret < 0 ? error_system(errno, "%s", path) : NULL;
}

struct sl_error *file_map_fd(int fd, const char *name, struct mapped_file *ret)
{
	struct stat status;
	void *bytes;

	*ret = (struct mapped_file){ 0 };
	if (fstat(fd, &status) < 0)
		return error_system(errno, "%s", name);
	if (!status.st_size)
		return NULL;
	bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (bytes == MAP_FAILED)
		return error_system(errno, "%s: cannot map it", name);
	*ret = (struct mapped_file){ bytes, (size_t)status.st_size };
	return NULL;
}

struct sl_error *file_map(const char *path, struct mapped_file *ret)
{
	int fd = -1;
	struct sl_error *error = file_open_regular(path, &fd);

	*ret = (struct mapped_file){ 0 };
	if (error)
		return error;
	error = file_map_fd(fd, path, ret);
	close(fd);
	return error;
}

uint8_t *file_allocate(size_t size_bytes, struct mapped_file *ret)
{
	void *bytes =
		mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (bytes == MAP_FAILED)
		return NULL;
	*ret = (struct mapped_file){ bytes, size_bytes };
	return bytes;
}

void file_unmap(struct mapped_file *file)
{
	if (file->bytes)
		munmap((void *)file->bytes, file->size_bytes);
	*file = (struct mapped_file){ 0 };
}

struct sl_error *file_write(int fd, const char *name, const void *bytes, size_t size_bytes)
{
	const char *at = bytes;

	while (size_bytes) {
		ssize_t written = write(fd, at, size_bytes);

		if (written < 0 && errno == EINTR)
			continue;
		if (written < 0)
			return error_system(errno, "%s: cannot write", name);
		at += written;
		size_bytes -= (size_t)written;
	}
	return NULL;
}

struct sl_error *file_open_scratch(int *ret)
{
	const char *folder = getenv("TMPDIR");
	char path[PATH_MAX];

	if (!folder || !*folder)
		folder = "/tmp";
	(void)snprintf(path, sizeof(path), "%s/sightline-XXXXXX", folder);
	*ret = mkostemp(path, O_CLOEXEC);
	if (*ret < 0)
		return error_system(errno, "cannot make a scratch file in %s (set TMPDIR)", folder);
	unlink(path);
	return NULL;
}
