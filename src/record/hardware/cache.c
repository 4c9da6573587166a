#include "record/hardware/cache.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "code/elf.h"
#include "os/output.h"

/* Private: the cache may come to hold the kernel's addresses, and programs that others cannot read.
 */
#define FOLDER_MODE 0700

static struct sl_error *make_parents(char *path)
{
	for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		if (mkdir(path, FOLDER_MODE) && errno != EEXIST)
			return error_system(errno, "cannot create %s", path);
		*slash = '/';
	}
	return NULL;
}

/* A copy, not a hard link: a later build may overwrite the file in place. */
static struct sl_error *write_copy(const char *path, const struct cache_entry *entry)
{
	struct output output;
	struct sl_error *error = output_open(&output, path);

	if (!error) {
		output_write(&output, entry->bytes, entry->size_bytes);
		error = output_commit(&output, false);
	}
	output_deinit(&output);
	return error;
}

static struct sl_error *add_under(const char *root, const struct cache_entry *entry,
				  struct arena *arena)
{
	char hex[BUILD_ID_TEXT_BYTES];
	const char *name = entry->name + (entry->name[0] == '/');

	build_id_text(&entry->id, hex);
	char *link = arena_format(arena, "%s/.build-id/%.2s/%s", root, hex, hex + 2);
	char *target = arena_format(arena, "../../%s/%s", name, hex);
	char *folder = arena_format(arena, "%s/%s/%s/", root, name, hex);
	char *file = link ? arena_format(arena, "%s/%s", link, entry->kind) : NULL;

	if (!target || !folder || !file)
		return error_no_memory();
	if (!entry->replaces && !access(file, R_OK))
		return NULL;
	if (access(link, F_OK)) {
		struct sl_error *error = make_parents(folder);

		if (error || (error = make_parents(link)))
			return error;
		/* It may dangle. */
		unlink(link);
		if (symlink(target, link) && errno != EEXIST)
			return error_system(errno, "cannot create %s", link);
	}
	return write_copy(file, entry);
}

struct sl_error *cache_add(const struct cache_entry *entry)
{
	const char *chosen = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");
	struct arena arena = { 0 };

	if (!(chosen && *chosen) && !(home && *home))
		return error_create(SL_ERROR_SYSTEM, "neither HOME nor PERF_BUILDID_DIR is set");
	const char *root = chosen && *chosen ? chosen : arena_format(&arena, "%s/.debug", home);
	struct sl_error *error = root ? add_under(root, entry, &arena) : error_no_memory();

	arena_deinit(&arena);
	return error;
}
