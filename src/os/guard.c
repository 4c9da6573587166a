#include "os/guard.h"

#include <elf.h>
#include <unistd.h>

#include "base/file.h"

static const struct {
	const char *magic, *name;
} kinds[] = {
	[FILE_PERF_DATA] = { "PERFILE2", "a recording" },
	[FILE_ARCHIVE] = { "SIGHTARC", "the archive of a recording" },
	[FILE_ELF] = { ELFMAG, "a program or a library" },
};

static bool is_same(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool path_is_file(const char *path, const struct stat *file)
{
	struct stat status;

	return path && !stat(path, &status) && is_same(&status, file);
}

static enum file_kind kind_of(const char *path)
{
	char start[8] = "";
	int fd = -1;

	sl_error_destroy(file_open_regular(path, &fd));
	if (fd < 0)
		return FILE_OTHER;
	ssize_t size_bytes = read(fd, start, sizeof(start));

	close(fd);
	for (unsigned kind = FILE_OTHER + 1; size_bytes > 0 && kind < ARRAY_SIZE(kinds); kind++) {
		if (!strncmp(start, kinds[kind].magic, strlen(kinds[kind].magic)))
			return kind;
	}
	return FILE_OTHER;
}

struct sl_error *guard_check(const struct guard *guard, const char *path)
{
	bool is_standard = !strcmp(path, "-");
	struct stat file, input;

	if ((is_standard ? fstat(STDOUT_FILENO, &file) : stat(path, &file)) ||
	    !S_ISREG(file.st_mode))
		return NULL;
	if ((!fstat(STDIN_FILENO, &input) && is_same(&input, &file) && file.st_size) ||
	    (guard->is_input && guard->is_input(guard->inputs, &file)))
		return error_create(SL_ERROR_USAGE,
				    "%s is an input of this command; name another file to write",
				    is_standard ? "standard output" : path);
	enum file_kind kind = is_standard ? FILE_OTHER : kind_of(path);

	if (kind != FILE_OTHER && kind != guard->kind)
		return error_create(SL_ERROR_USAGE,
				    "%s is %s; name another file to write, or remove it first",
				    path, kinds[kind].name);
	return NULL;
}
