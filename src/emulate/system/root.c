#include "emulate/system/root.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "code/search.h"
#include "record/common/elf_query.h"

#define LIBRARY_FOLDER "/lib"
#define ARCHIVE_NAME "the guest's initramfs (set TMPDIR to move it)"
/* The guest has 1 GiB of memory, and holds the files twice while it unpacks them. */
#define FILES_MAX_BYTES (256U << 20)

static const char init_script[] = {
#include "src/emulate/system/init.inc"
};

void root_deinit(struct root *root)
{
	vec_for_each(file, &root->files)
		file_unmap(&file->contents);
	vec_deinit(&root->files);
	arena_deinit(&root->arena);
}

const struct root_file *root_find(const struct root *root, const char *guest_path)
{
	vec_for_each(file, &root->files) {
		if (!strcmp(file->guest_path, guest_path))
			return file;
	}
	return NULL;
}

static struct sl_error *inspect(struct root_file *file)
{
	struct elf_file elf;

	file->is_elf = elf_file_open(&elf, file->host_path);
	if (!file->is_elf)
		return NULL;
	bool fits = elf.header.e_machine == EM_AARCH64;

	file->build_id = elf.build_id;
	elf_file_deinit(&elf);
	return fits ? NULL :
		      error_create(
			      SL_ERROR_INPUT,
			      "%s is not for arm64, which is all that the guest runs; build it with aarch64-linux-gnu-gcc",
			      file->host_path);
}

struct sl_error *root_add(struct root *root, const char *host_path, const char *folder)
{
	char resolved[PATH_MAX];
	size_t total_bytes = 0;

	if (!realpath(host_path, resolved))
		return error_system(errno, "cannot copy %s to the guest", host_path);
	struct root_file file = {
		.guest_path =
			arena_format(&root->arena, "%s/%s", folder, path_file_name(host_path)),
		.host_path = arena_copy(&root->arena, resolved, strlen(resolved)),
	};

	if (!file.guest_path || !file.host_path)
		return error_no_memory();
	const struct root_file *earlier = root_find(root, file.guest_path);

	if (earlier && !strcmp(earlier->host_path, resolved))
		return NULL;
	if (earlier)
		return error_create(SL_ERROR_USAGE, "%s and %s would both be %s; rename one",
				    earlier->host_path, resolved, file.guest_path);
	if (!vec_push(&root->files, file))
		return error_no_memory();
	struct sl_error *error = file_map(host_path, &vec_last(&root->files)->contents);

	vec_for_each(each, &root->files)
		total_bytes += each->contents.size_bytes;
	if (!error && total_bytes > FILES_MAX_BYTES)
		return error_create(SL_ERROR_INPUT,
				    "with %s, the guest's files exceed the limit of %u MiB",
				    host_path, FILES_MAX_BYTES >> 20);
	return error ? error : inspect(vec_last(&root->files));
}

static struct sl_error *add_library(struct root *root, const char *name, const char *user)
{
	static const char *const folders[] = { "lib", "lib/aarch64-linux-gnu", "usr/lib",
					       "usr/lib/aarch64-linux-gnu" };
	char path[PATH_MAX];

	(void)snprintf(path, sizeof(path), ROOT_FOLDER "/%s", name);
	if (root_find(root, path))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
		if (snprintf(path, sizeof(path), "%s/%s/%s", root->sysroot, folders[i], name) <
			    PATH_MAX &&
		    !access(path, R_OK))
			return root_add(root, path, LIBRARY_FOLDER);
	}
	return error_create(
		SL_ERROR_INPUT,
		"%s needs %s, which is not under %s; add it with --copy, install libc6-arm64-cross, or name an arm64 root with --sysroot",
		user, name, root->sysroot);
}

struct sl_error *root_add_libraries(struct root *root)
{
	struct sl_error *error = NULL;

	/* The list grows as it is read, by what the libraries need in turn. */
	for (size_t i = 0; !error && i < root->files.count; i++) {
		const char *user = root->files.items[i].host_path, *name;
		struct elf_file elf;

		if (!root->files.items[i].is_elf || !elf_file_open(&elf, user))
			continue;
		if ((name = elf_file_interpreter(&elf)))
			error = add_library(root, path_file_name(name), user);
		for (int entry = 0; !error && (name = elf_file_next_needed(&elf, &entry));)
			error = add_library(root, path_file_name(name), user);
		elf_file_deinit(&elf);
	}
	return error;
}

static void put_padded(FILE *archive, const void *bytes, size_t size_bytes)
{
	if (size_bytes)
		(void)fwrite(bytes, size_bytes, 1, archive);
	(void)fwrite("\0\0\0", -ftell(archive) & 3, 1, archive);
}

/* In cpio's "newc" format. With one link each, entries need no inode numbers. */
static void put_entry(FILE *archive, const char *path, unsigned mode, const void *bytes,
		      size_t size_bytes)
{
	(void)fprintf(archive, "070701%08x%08x%016x%08x%08x%08zx%032x%08zx%08x", 0, mode | 0755, 0,
		      1, 0, size_bytes, 0, strlen(path) + 1, 0);
	put_padded(archive, path, strlen(path) + 1);
	put_padded(archive, bytes, size_bytes);
}

/* A line for the shell that makes the words its arguments. NULL when memory runs out. */
static char *quote(const char *const *command)
{
	size_t size_bytes = sizeof("set --");

	for (const char *const *word = command; *word; word++)
		size_bytes += sizeof(" ''") + strlen("'\\''") * strlen(*word);
	char *line = malloc(size_bytes), *end = line ? stpcpy(line, "set --") : NULL;

	for (; line && *command; command++) {
		end = stpcpy(end, " '");
		for (const char *at = *command; *at; at++)
			end = *at == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, at, 1);
		end = stpcpy(end, "'");
	}
	return line;
}

struct sl_error *root_write(const struct root *root, const char *const *command, int fd)
{
	static const char *const folders[] = { "/bin", "/dev",	       "/proc",	   "/sys",
					       "/tmp", LIBRARY_FOLDER, ROOT_FOLDER };
	char *line = quote(command), *bytes = NULL;
	size_t size_bytes = 0;
	FILE *archive = line ? open_memstream(&bytes, &size_bytes) : NULL;

	if (!archive) {
		free(line);
		return error_no_memory();
	}
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		put_entry(archive, folders[i], S_IFDIR, NULL, 0);
	put_entry(archive, "/init", S_IFREG, init_script, sizeof(init_script));
	put_entry(archive, "/command", S_IFREG, line, strlen(line));
	vec_for_each(file, &root->files)
		put_entry(archive, file->guest_path, S_IFREG, file->contents.bytes,
			  file->contents.size_bytes);
	put_entry(archive, "TRAILER!!!", 0, NULL, 0);
	bool failed = ferror(archive);

	failed |= fclose(archive) != 0;
	struct sl_error *error =
		failed ? error_no_memory() : file_write(fd, ARCHIVE_NAME, bytes, size_bytes);

	free(bytes);
	free(line);
	return error;
}
