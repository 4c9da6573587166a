/*
 * Following execve. QEMU hands the call to the host, which cannot run an arm64
 * program, or runs it without us. So we start the emulator on it ourselves.
 */
#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "emulate/plugin/plugin.h"
#include "emulate/plugin/qemu_api.h"

#define STRINGS_MAX (1U << 20)

static bool is_runnable(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISREG(status.st_mode) && !access(path, X_OK);
}

static bool is_arm64(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	Elf64_Ehdr header;

	if (fd < 0)
		return false;
	bool whole = read(fd, &header, sizeof(header)) == sizeof(header);

	close(fd);
	return whole && !memcmp(header.e_ident, ELFMAG, SELFMAG) && header.e_machine == EM_AARCH64;
}

/* The guest's list of strings, after @reserved free places and before two NULLs; or NULL. */
static const char **copy_list(uint64_t address, size_t reserved)
{
	const uint64_t *list = from_guest(address);
	size_t count = 0;

	for (uint64_t string; address; count++) {
		if (count == STRINGS_MAX || !peek(list + count, &string, sizeof(string)))
			return NULL;
		if (!string)
			break;
	}
	const char **copy = (const char **)calloc(reserved + count + 2, sizeof(*copy));

	for (size_t i = 0; copy && i < count; i++)
		copy[reserved + i] = from_guest(list[i]);
	return copy;
}

/* The plugin is one of its descriptors, which a process that has changed its user may not open. */
static bool can_reach_recorder(void)
{
	char path[sizeof(channel->plugin_option)];

	(void)snprintf(path, sizeof(path), "%.*s", (int)strcspn(channel->plugin_option, ","),
		       channel->plugin_option);
	int fd = channel->closed ? -1 : open(path, O_RDONLY | O_CLOEXEC);

	return fd >= 0 && !close(fd);
}

void exec_under_emulator(void)
{
	const char *path = from_guest(self.args[0]);

	/* The kernel has now checked the pointer too. */
	if (!is_runnable(path))
		return;
	if (!strcmp(path, "/proc/self/exe"))
		path = qemu_plugin_path_to_binary();
	if (!is_arm64(path)) {
		channel->foreign_programs++;
		return;
	}
	const char **argv = copy_list(self.args[1], EMULATOR_ARGUMENTS - 1);
	const char **envp = copy_list(self.args[2], 0);

	if (argv && envp) {
		bool is_traced = can_reach_recorder();

		channel->unreachable_programs += !is_traced;
		channel_command(channel, path, is_traced, argv);
		execve(channel->emulator, (char **)argv, (char **)envp);
		channel->unreachable_programs -= !is_traced;
	}
	free((void *)argv);
	free((void *)envp);
}
