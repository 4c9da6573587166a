/* The places where a file may be. The caller holds the store's lock. */
#ifndef CODE_SEARCH_H
#define CODE_SEARCH_H

#include "code/store.h"

struct search {
	struct code_store *store;
	/* Called for each place, whether or not a file is there. True ends the search. */
	bool (*accept)(void *context, const char *path);
	void *context;
};

/* Each returns true as soon as a path is accepted. */
PRINTF_LIKE(2, 3) bool search_at(const struct search *search, const char *format, ...);
/* perf's cache, where a folder holds the file as @cached_as, and /usr/lib/debug/.build-id. */
bool search_caches(const struct search *search, const struct build_id *id, const char *cached_as);
/* Only in the folders of perf's cache: for a file that cannot be checked against @id. */
bool search_perf_cache(const struct search *search, const struct build_id *id,
		       const char *cached_as);
/* These two look under the --code paths. */
bool search_by_id(const struct search *search, const struct build_id *id);
bool search_by_name(const struct search *search, const char *name);
/* A path of the traced machine: under --symfs if there is one, else on this machine. */
bool search_root(const struct search *search, const char *path);
/* A file that a traced process wrote: under --symfs, under --code, beside the recording, at @path.
 */
bool search_side_file(const struct search *search, const char *path);

/* A build-id that was padded may be filed under its own length: drops four zero bytes, if any. */
bool search_drop_padding(char *hex);

/* Maps the source file that debug information calls @path, if it is found. Takes the lock. */
bool search_source(struct code_store *store, const char *path, struct mapped_file *ret);

#endif
