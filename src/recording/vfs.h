/*
 * Every file that a recording needs is read through its virtual file system (VFS). An open one is
 * this machine's file system. A sealed one holds the members of an archive under the paths that
 * they had, and no path leads outside it unless the user allows. Either remembers what was used,
 * which is what an archive must hold.
 *
 * Once set up it is thread-safe. NULL is an open VFS that remembers nothing.
 */
#ifndef RECORDING_VFS_H
#define RECORDING_VFS_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/file.h"
#include "base/names.h"

#define VFS_MEMBER_MAX_GIB 64
/* No file, though it is read and archived as one: the vDSO of the kernel that we run on. */
#define VFS_OWN_VDSO "/proc/self/[vdso]"

struct vfs_member {
	const char *path;
	/* One zstd frame that gives its content's size. */
	const uint8_t *frame;
	size_t frame_bytes;
};

struct vfs_use {
	const char *path;
	/* Otherwise all that mattered is that some file was there. */
	bool contents;
};

struct vfs {
	/* The archive's name and bytes, if the VFS is sealed. */
	const char *archive_path;
	struct mapped_file archive;
	/* In strcmp() order of their paths. */
	VEC(struct vfs_member) members;
	VEC(const char *) allowed;
	/* Like a lock, it may change in a VFS that is const. */
	atomic_bool out_of_memory;

	/* Guards all that follows. */
	pthread_mutex_t lock;
	VEC(struct vfs_use) uses;
	struct map use_of_path;
	struct names paths;
};

/* NULL when memory runs out. */
struct vfs *vfs_create(void);
void vfs_destroy(struct vfs *vfs);

/*
 * Files are looked for lazily, by code that takes a failure for an absence. One that was for want
 * of memory is noted here, and from then on every result of the recording is an error.
 */
void vfs_note_no_memory(const struct vfs *vfs);
/* Returns @error, which may be NULL, or destroys it and returns that one. */
struct sl_error *vfs_check(const struct vfs *vfs, struct sl_error *error);

bool vfs_is_sealed(const struct vfs *vfs);
/* Lets a sealed VFS read the file or folder @path of this machine. False without memory. */
bool vfs_allow(struct vfs *vfs, const char *path);
/* Whether @path is read from this machine rather than from an archive. */
bool vfs_is_outside(const struct vfs *vfs, const char *path);

/* As file_map(), and the file counts as used. */
struct sl_error *vfs_map(struct vfs *vfs, const char *path, struct mapped_file *ret);
/* The two halves of that, for a file that may turn out to be of no use. */
struct sl_error *vfs_peek(const struct vfs *vfs, const char *path, struct mapped_file *ret);
void vfs_use(struct vfs *vfs, const char *path, bool contents);

/* Whether there is anything at @path, and whether that is a regular file or a folder. */
bool vfs_has(const struct vfs *vfs, const char *path);
bool vfs_has_file(const struct vfs *vfs, const char *path);
bool vfs_has_folder(const struct vfs *vfs, const char *path);
/* 0 if there is no such file. */
uint64_t vfs_file_bytes(const struct vfs *vfs, const char *path);

/* Shows @visit the names in @folder until it returns true. False, with errno, if it cannot. */
bool vfs_list(const struct vfs *vfs, const char *folder,
	      bool (*visit)(void *context, const char *name), void *context);
/* What follows the folder @root in @path: "" for @root itself, and NULL if it is elsewhere. */
const char *path_under(const char *root, const char *path);

#endif
