#include "code/search.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

bool search_at(const struct search *search, const char *format, ...)
{
	char path[PATH_MAX];
	va_list args;
	int length;

	va_start(args, format);
	length = vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	return length > 0 && length < PATH_MAX && search->accept(search->context, path);
}

static bool search_cache_folder(const struct search *search, const char *hex, const char *cached_as)
{
	const char *cache = search->store->perf_cache;

	return cache && hex[0] &&
	       search_at(search, "%s/.build-id/%.2s/%s/%s", cache, hex, hex + 2, cached_as);
}

bool search_perf_cache(const struct search *search, const struct build_id *id,
		       const char *cached_as)
{
	char hex[BUILD_ID_TEXT_BYTES];

	return search_cache_folder(search, build_id_text(id, hex), cached_as);
}

static bool search_caches_for(const struct search *search, const char *hex, const char *cached_as)
{
	const char *cache = search->store->perf_cache;
	const char *root = search->store->symfs ? search->store->symfs : "";

	/* Before Linux 4.8, perf's link led to the file itself. */
	if (search_cache_folder(search, hex, cached_as) ||
	    (cache && search_at(search, "%s/.build-id/%.2s/%s", cache, hex, hex + 2)))
		return true;
	return search_at(search, "%s/usr/lib/debug/.build-id/%.2s/%s", root, hex, hex + 2) ||
	       search_at(search, "%s/usr/lib/debug/.build-id/%.2s/%s.debug", root, hex, hex + 2);
}

bool search_drop_padding(char *hex)
{
	size_t digits = strlen(hex);

	if (digits < 16 || strcmp(hex + digits - 8, "00000000") != 0)
		return false;
	hex[digits - 8] = '\0';
	return true;
}

bool search_caches(const struct search *search, const struct build_id *id, const char *cached_as)
{
	char hex[BUILD_ID_TEXT_BYTES];

	if (!*build_id_text(id, hex))
		return false;
	while (!search_caches_for(search, hex, cached_as))
		if (!search_drop_padding(hex))
			return false;
	return true;
}

bool search_by_id(const struct search *search, const struct build_id *id)
{
	const struct catalogue_entry *entry = NULL;

	while (id->size_bytes && (entry = catalogue_by_id(&search->store->catalogue, id, entry)))
		if (search->accept(search->context, entry->path))
			return true;
	return false;
}

bool search_by_name(const struct search *search, const char *name)
{
	const struct catalogue_entry *entry = NULL;

	while ((entry = catalogue_by_name(&search->store->catalogue, name, entry)))
		if (search->accept(search->context, entry->path))
			return true;
	return false;
}

/* What follows the last ".." that would lead above the top, where at the root it leads nowhere. */
static const char *after_climbs(const char *path)
{
	const char *rest = path;
	size_t depth = 0;

	for (size_t length; *(path += strspn(path, "/")); path += length) {
		length = strcspn(path, "/");
		if (length != 2 || memcmp(path, "..", 2) != 0)
			depth += length != 1 || *path != '.';
		else if (depth)
			depth--;
		else
			rest = path + length;
	}
	return rest;
}

bool search_root(const struct search *search, const char *path)
{
	const char *symfs = search->store->symfs;

	if (!symfs)
		return search_at(search, "%s", path);
	path = after_climbs(path);
	return search_at(search, "%s%s%s", symfs, path[0] == '/' ? "" : "/", path);
}

bool search_side_file(const struct search *search, const char *path)
{
	const struct code_store *store = search->store;
	const char *name = path_file_name(path), *folder = store->recording->folder;

	return (store->symfs && search_root(search, path)) || search_by_name(search, name) ||
	       (folder && search_at(search, "%s/%s", folder, name)) ||
	       (!store->symfs && search_root(search, path));
}

struct source {
	struct vfs *vfs;
	struct mapped_file *text;
};

static bool accept_source(void *context, const char *path)
{
	const struct source *source = context;
	struct sl_error *error = vfs_map(source->vfs, path, source->text);
	bool found = !error;

	sl_error_destroy(error);
	return found;
}

/* Of the files under --code with that name, the one whose path ends most like @path. */
static const char *closest_namesake(struct code_store *store, const char *path)
{
	const struct catalogue_entry *entry = NULL;
	const char *best = NULL;
	size_t most = 0;

	while ((entry = catalogue_by_name(&store->catalogue, path_file_name(path), entry))) {
		size_t shared = path_shared_components(entry->path, path);

		if (shared >= most)
			best = shared > most ? entry->path : NULL;
		most = MAX(most, shared);
	}
	return best;
}

bool search_source(struct code_store *store, const char *path, struct mapped_file *ret)
{
	struct source source = { store->recording->vfs, ret };
	struct search search = { store, accept_source, &source };
	const char *namesake;
	bool found;

	*ret = (struct mapped_file){ 0 };
	pthread_mutex_lock(&store->lock);
	found = (store->symfs && search_root(&search, path)) || accept_source(&source, path) ||
		((namesake = closest_namesake(store, path)) && accept_source(&source, namesake));
	pthread_mutex_unlock(&store->lock);
	return found;
}
