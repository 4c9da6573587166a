/* The guest's root file system: busybox, the user's files and their libraries, as an initramfs. */
#ifndef EMULATE_SYSTEM_ROOT_H
#define EMULATE_SYSTEM_ROOT_H

#include "recording/recording.h"

/* Where the user's files are, and where the command starts. */
#define ROOT_FOLDER "/root"

struct root_file {
	const char *guest_path, *host_path;
	struct mapped_file contents;
	bool is_elf;
	struct build_id build_id;
};

/* All zeros but @sysroot is an empty one. */
struct root {
	/* Where libraries are looked for. */
	const char *sysroot;
	VEC(struct root_file) files;
	struct arena arena;
};

void root_deinit(struct root *root);
/* Adds the file at @host_path to the guest's @folder, under the same name. */
struct sl_error *root_add(struct root *root, const char *host_path, const char *folder);
/* Adds the loader and the libraries that the files so far need. */
struct sl_error *root_add_libraries(struct root *root);
/* NULL if nothing from the host is there. */
const struct root_file *root_find(const struct root *root, const char *guest_path);
/* Writes the archive, with a start-up script that runs @command, to @fd. */
struct sl_error *root_write(const struct root *root, const char *const *command, int fd);

#endif
