/* Finding qemu-aarch64 and starting it, with the plugin, on a program. */
#ifndef EMULATE_USER_EMULATOR_H
#define EMULATE_USER_EMULATOR_H

#include "base/error.h"
#include "emulate/plugin/channel.h"

struct emulator {
	char path[PATH_MAX], program[PATH_MAX], sysroot[PATH_MAX];
	/* Such as "QEMU 7.2.22". */
	char name[64];
	/* The plugin is to report memory accesses. */
	bool wants_accesses, raises_semaphores;
	/* The rest is set when it starts. */
	struct channel *channel;
	int channel_fd, plugin_fd;
	/* 0 once it has been waited for. */
	pid_t pid;
	int wait_status;
};

enum emulator_flag {
	/* qemu-system-aarch64, which the caller starts. */
	EMULATOR_SYSTEM = 1,
	/* If none on PATH will do, Debian 12's is fetched. */
	EMULATOR_MAY_FETCH = 2,
};

/* The part of emulator_init() that needs no command: the path, the name and the sysroot. */
struct sl_error *emulator_find(struct emulator *emulator, unsigned flags, const char *sysroot);
/* Checks all that can be checked before running @command. @sysroot may be NULL. */
struct sl_error *emulator_init(struct emulator *emulator, const char *command, const char *sysroot);
struct sl_error *emulator_start(struct emulator *emulator, const char *const *command);
bool emulator_has_ended(struct emulator *emulator);
/* Kills the program if it still runs. */
void emulator_deinit(struct emulator *emulator);

/* Puts a plugin in the file @plugin_fd. */
struct sl_error *emulator_load_plugin(struct emulator *emulator, const void *image,
				      size_t size_bytes);
/* Unless @fd is -1, the child has it as @child_fd, and has no input. */
struct sl_error *emulator_spawn(const char *const *argv, int fd, int child_fd, pid_t *ret);
/* Runs a program to its end, for the start of what it prints. */
struct sl_error *emulator_ask(const char *const *argv, char *answer, size_t size_bytes);

#endif
