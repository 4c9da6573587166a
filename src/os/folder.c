#include "os/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/util.h"

static bool is_data(const char *name)
{
	return !strcmp(name, "data") ||
	       (!strncmp(name, "data.", 5) && name[5] && !name[5 + strspn(name + 5, "0123456789")]);
}

static bool is_kernel_file(const char *name)
{
	return !strcmp(name, "kcore") || !strcmp(name, "kallsyms") || !strcmp(name, "modules");
}

/* Whether the folder holds only what @belongs, and @allowed. With @remove, the former goes. */
static bool visit(int parent, const char *path, bool (*belongs)(const char *name),
		  const char *allowed, bool remove)
{
	int fd = openat(parent, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	bool pure = folder;

	if (!folder && fd >= 0)
		close(fd);
	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		const char *name = entry->d_name;

		if (!belongs(name))
			pure &= !strcmp(name, ".") || !strcmp(name, "..") || !strcmp(name, allowed);
		else if (remove)
			unlinkat(fd, name, 0);
	}
	if (folder)
		closedir(folder);
	return pure;
}

bool folder_is_recording(const char *path)
{
	int fd = open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	char magic[8] = "";

	if (fd < 0)
		return false;
	int data = openat(fd, "data", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	bool is_recording = data >= 0 && read(data, magic, sizeof(magic)) > 0 &&
			    !memcmp(magic, "PERFILE2", sizeof(magic)) &&
			    visit(fd, ".", is_data, "kcore_dir", false) &&
			    (faccessat(fd, "kcore_dir", F_OK, 0) ||
			     visit(fd, "kcore_dir", is_kernel_file, "", false));

	if (data >= 0)
		close(data);
	close(fd);
	return is_recording;
}

void folder_remove_recording(const char *path)
{
	int fd = open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0)
		return;
	visit(fd, "kcore_dir", is_kernel_file, "", true);
	unlinkat(fd, "kcore_dir", AT_REMOVEDIR);
	visit(fd, ".", is_data, "", true);
	close(fd);
	rmdir(path);
}
