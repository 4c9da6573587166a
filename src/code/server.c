#include "code/server.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "config.h"

#if HAVE_DEBUGINFOD
#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#endif

/* It lives in the store's arena. */
struct server {
	/* The last id that was asked for, and what came of it. */
	struct build_id id;
	char remark[256];
	/* Asking again would only cost time. */
	bool is_useless;
	/* The members of an archive that came from a server. */
	const char **archived;
	size_t archived_count;
};

/* In its cache, libdebuginfod calls a file BUILD-ID/NAME. */
static const char *const cached_names[] = {
	[SERVED_EXECUTABLE] = "executable", [SERVED_DEBUG_FILE] = "debuginfo"
};

static bool was_served(const char *path)
{
	const char *name = path_file_name(path);

	return !strcmp(name, cached_names[SERVED_EXECUTABLE]) ||
	       !strcmp(name, cached_names[SERVED_DEBUG_FILE]);
}

/* NULL when memory runs out. */
static struct server *server_of(struct code_store *store)
{
	const struct vfs *vfs = store->recording->vfs;
	size_t count = vfs_is_sealed(vfs) ? vfs->members.count : 0;
	struct server *server;
	const char **archived;

	if (store->server)
		return store->server;
	server = arena_alloc(&store->arena, sizeof(*server));
	archived = arena_alloc(&store->arena, (count + 1) * sizeof(*archived));
	if (!server || !archived) {
		vfs_note_no_memory(vfs);
		return NULL;
	}
	*server = (struct server){ .archived = archived };
	for (size_t i = 0; i < count; i++)
		if (was_served(vfs->members.items[i].path))
			archived[server->archived_count++] = vfs->members.items[i].path;
	return store->server = server;
}

static bool search_archive(const struct search *search, const char *hex, enum served kind)
{
	const struct server *server = search->store->server;
	char ending[BUILD_ID_TEXT_BYTES + sizeof("//executable")];

	(void)snprintf(ending, sizeof(ending), "/%s/%s", hex, cached_names[kind]);
	for (size_t i = 0; i < server->archived_count; i++)
		if (strstr(server->archived[i], ending) &&
		    search->accept(search->context, server->archived[i]))
			return true;
	return false;
}

#if HAVE_DEBUGINFOD
/* Returns a descriptor, or a negative errno. */
static int ask(void *library, const char *hex, enum served kind, char **path_ret)
{
	typeof(debuginfod_begin) *begin = dlsym(library, "debuginfod_begin");
	typeof(debuginfod_end) *end = dlsym(library, "debuginfod_end");
	typeof(debuginfod_find_executable) *find =
		dlsym(library, kind == SERVED_EXECUTABLE ? "debuginfod_find_executable" :
							   "debuginfod_find_debuginfo");
	debuginfod_client *client;
	int result;

	if (!begin || !end || !find)
		return -ENOSYS;
	client = begin();
	if (!client)
		return -ENOMEM;
	result = find(client, (const unsigned char *)hex, 0, path_ret);
	end(client);
	return result;
}

/* The file's path in the cache, which the caller frees; or NULL. */
static char *fetch(struct server *server, const char *hex, enum served kind)
{
	/* With curl and TLS, it takes longer to load than a small report takes to make. */
	void *library = dlopen(DEBUGINFOD_SONAME, RTLD_LAZY | RTLD_NODELETE);
	char *path = NULL, reason[128];
	int result;

	if (!library) {
		server->is_useless = true;
		(void)snprintf(server->remark, sizeof(server->remark),
			       ", and DEBUGINFOD_URLS cannot be used (%s)", dlerror());
		return NULL;
	}
	result = ask(library, hex, kind, &path);
	dlclose(library);
	if (result >= 0) {
		close(result);
		return path;
	}
	server->is_useless = result == -ETIME;
	if (result == -ENOENT)
		strcpy(server->remark, ", and no debuginfod server has it");
	else if (result == -ETIME)
		strcpy(server->remark, ", and debuginfod timed out (see DEBUGINFOD_TIMEOUT)");
	else
		(void)snprintf(server->remark, sizeof(server->remark),
			       ", and debuginfod failed (%s)",
			       strerror_r(-result, reason, sizeof(reason)));
	return NULL;
}
#else
static char *fetch(struct server *server, UNUSED const char *hex, UNUSED enum served kind)
{
	strcpy(server->remark, ", and this build cannot use DEBUGINFOD_URLS");
	return NULL;
}
#endif

static bool search_urls(const struct search *search, const char *hex, enum served kind)
{
	struct server *server = search->store->server;
	char *path;
	bool found;

	if (server->is_useless)
		return false;
	server->remark[0] = '\0';
	path = fetch(server, hex, kind);
	found = path && search->accept(search->context, path);
	free(path);
	return found;
}

bool search_server(const struct search *search, const struct build_id *id, enum served kind)
{
	bool is_archive = vfs_is_sealed(search->store->recording->vfs);
	const char *urls = secure_getenv("DEBUGINFOD_URLS");
	char hex[BUILD_ID_TEXT_BYTES];

	if (!id->size_bytes || !(is_archive || (urls && urls[strspn(urls, " ")])) ||
	    !server_of(search->store))
		return false;
	search->store->server->id = *id;
	build_id_text(id, hex);
	while (!(is_archive ? search_archive : search_urls)(search, hex, kind))
		if (!search_drop_padding(hex))
			return false;
	return true;
}

const char *server_remark(const struct code_store *store, const struct build_id *id)
{
	return store->server && build_id_equal(&store->server->id, id) ? store->server->remark : "";
}
