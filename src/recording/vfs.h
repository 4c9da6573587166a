/*
 * Every file that a recording needs is read through its shelf. An open shelf is
 * this machine's file system. A sealed one holds the members of an archive under
 * the paths that they had, and no path leads outside it unless the user allows.
 * Either remembers what was used, which is what an archive must hold.
 *
 * Once set up it is thread-safe. NULL is an open shelf that remembers nothing.
 */
#ifndef RECORDING_VFS_H
#define RECORDING_VFS_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/file.h"
#include "base/names.h"

#define SHELF_MEMBER_MAX_GIB 64

struct shelf_member {
	const char *path;
	/* One zstd frame that gives its content's size. */
	const uint8_t *frame;
	size_t frame_bytes;
};

struct shelf_use {
	const char *path;
	/* Otherwise all that mattered is that some file was there. */
	bool contents;
};

struct shelf {
	/* The archive's name and bytes, if the shelf is sealed. */
	const char *archive_path;
	struct mapped_file archive;
	/* In strcmp() order of their paths. */
	VEC(struct shelf_member) members;
	VEC(const char *) allowed;
	/* Like a lock, it may change in a shelf that is const. */
	atomic_bool out_of_memory;

	/* Guards all that follows. */
	pthread_mutex_t lock;
	VEC(struct shelf_use) uses;
	struct map use_of_path;
	struct names paths;
};

/* NULL when memory runs out. */
struct shelf *shelf_create(void);
void shelf_destroy(struct shelf *shelf);

/*
 * Files are looked for lazily, by code that takes a failure for an absence. One that was for want
 * of memory is noted here, and from then on every result of the recording is an error.
 */
void shelf_note_no_memory(const struct shelf *shelf);
/* Returns @error, which may be NULL, or destroys it and returns that one. */
struct sl_error *shelf_check(const struct shelf *shelf, struct sl_error *error);

bool shelf_is_sealed(const struct shelf *shelf);
/* Lets a sealed shelf read the file or folder @path of this machine. False without memory. */
bool shelf_allow(struct shelf *shelf, const char *path);
/* Whether @path is read from this machine rather than from an archive. */
bool shelf_is_outside(const struct shelf *shelf, const char *path);

/* As file_map(), and the file counts as used. */
struct sl_error *shelf_map(struct shelf *shelf, const char *path, struct mapped_file *ret);
/* The two halves of that, for a file that may turn out to be of no use. */
struct sl_error *shelf_peek(const struct shelf *shelf, const char *path, struct mapped_file *ret);
void shelf_use(struct shelf *shelf, const char *path, bool contents);

/* Whether there is anything at @path, and whether that is a regular file or a folder. */
bool shelf_has(const struct shelf *shelf, const char *path);
bool shelf_has_file(const struct shelf *shelf, const char *path);
bool shelf_has_folder(const struct shelf *shelf, const char *path);
/* 0 if there is no such file. */
uint64_t shelf_file_bytes(const struct shelf *shelf, const char *path);

/* Shows @visit the names in @folder until it returns true. False, with errno, if it cannot. */
bool shelf_list(const struct shelf *shelf, const char *folder,
		bool (*visit)(void *context, const char *name), void *context);
/* What follows the folder @root in @path: "" for @root itself, and NULL if it is elsewhere. */
const char *path_under(const char *root, const char *path);

#endif
