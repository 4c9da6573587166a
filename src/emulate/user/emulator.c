#include "emulate/user/emulator.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "emulate/user/packages.h"
#include "record/common/elf_query.h"

#define DEBIAN_SYSROOT "/usr/aarch64-linux-gnu"
#define VERSION(major, minor) (100 * (major) + (minor))

/* By whether it is for a whole system. QEMU 11 changed the signatures of a plugin's callbacks. */
static const struct qemu_kind {
	const char *program, *other_name, *package, *versions;
	long first_version, last_version;
} kinds[] = {
	{ "qemu-aarch64", "qemu-execve-aarch64", "qemu-user", "7.2 to 10.2", VERSION(7, 2),
	  VERSION(10, 2) },
	{ "qemu-system-aarch64", NULL, "qemu-system-arm", "7.2", VERSION(7, 2), VERSION(7, 2) },
};

/* The plugin is part of this library, so that nothing has to be found at run time. */
static const uint8_t plugin_image[] = {
#include "src/emulate/user/plugin_image.inc"
};

static bool is_executable(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISREG(status.st_mode) && !access(path, X_OK);
}

static bool search_path(const char *name, char ret[static PATH_MAX])
{
	const char *at = getenv("PATH");

	for (at = at ? at : "/usr/bin:/bin";; at++) {
		int length = (int)strcspn(at, ":");

		if (snprintf(ret, PATH_MAX, "%.*s/%s", length ? length : 1, length ? at : ".",
			     name) < PATH_MAX &&
		    is_executable(ret))
			return true;
		at += length;
		if (!*at)
			return false;
	}
}

struct sl_error *emulator_spawn(const char *const *argv, int fd, int child_fd, pid_t *ret)
{
	posix_spawn_file_actions_t actions;
	int errnum = posix_spawn_file_actions_init(&actions);

	if (errnum)
		return error_no_memory();
	if (fd >= 0)
		errnum = posix_spawn_file_actions_adddup2(&actions, fd, child_fd);
	if (fd >= 0 && !errnum)
		errnum = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null",
							  O_RDONLY, 0);
	if (!errnum)
		errnum = posix_spawn(ret, argv[0], &actions, NULL, (char *const *)argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	return errnum ? error_system(errnum, "cannot run %s", argv[0]) : NULL;
}

static void wait_for(pid_t pid)
{
	while (waitpid(pid, NULL, 0) < 0 && errno == EINTR)
		continue;
}

struct sl_error *emulator_ask(const char *const *argv, char *answer, size_t size_bytes)
{
	pid_t pid = 0;
	int fd;
	struct sl_error *error = file_open_scratch(&fd);

	if (error)
		return error;
	error = emulator_spawn(argv, fd, STDOUT_FILENO, &pid);
	if (!error)
		wait_for(pid);
	ssize_t got = pread(fd, answer, size_bytes - 1, 0);

	answer[MAX(got, 0)] = '\0';
	close(fd);
	return error;
}

/* Takes the emulator at @path. @problem_ret says why it is of no use, or is NULL. */
static struct sl_error *try_emulator(struct emulator *emulator, const struct qemu_kind *kind,
				     const char *path, const char **problem_ret)
{
	char text[8192], version[32] = "", *minor;

	/* The program may change directory before it starts another. */
	if (!realpath(path, emulator->path))
		return error_system(errno, "cannot find %s", path);
	struct sl_error *error = emulator_ask((const char *[]){ emulator->path, "--version", NULL },
					      text, sizeof(text));
	const char *label = error ? NULL : strstr(text, " version ");

	if (label)
		(void)sscanf(label, " version %31[0-9.]", version);
	(void)snprintf(emulator->name, sizeof(emulator->name), "QEMU %s",
		       version[0] ? version : "of an unknown version");
	long number = VERSION(strtol(version, &minor, 10), 0);

	number += *minor ? strtol(minor + 1, NULL, 10) : 0;
	*problem_ret = number < kind->first_version || number > kind->last_version ?
			       "whose plugin interface is not known here" :
			       NULL;
	if (error || *problem_ret || !kind->other_name)
		return error;
	error = emulator_ask((const char *[]){ emulator->path, "--help", NULL }, text,
			     sizeof(text));
	if (!error && !strstr(text, "-plugin"))
		*problem_ret = "built without plugins, as every static QEMU is";
	return error;
}

static struct sl_error *find_emulator(struct emulator *emulator, const struct qemu_kind *kind,
				      bool may_fetch)
{
	const char *names[] = { kind->program, kind->other_name }, *problem = NULL;
	char found[PATH_MAX], pattern[64], cause[PATH_MAX + 256];
	struct sl_error *error;

	(void)snprintf(cause, sizeof(cause), "%s is not on PATH", kind->program);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (!names[i] || !search_path(names[i], found))
			continue;
		error = try_emulator(emulator, kind, found, &problem);
		if (error || !problem)
			return error;
		(void)snprintf(cause, sizeof(cause), "%s is %s, %s", emulator->path, emulator->name,
			       problem);
	}
	(void)snprintf(pattern, sizeof(pattern), "usr/bin/%s", kind->program);
	error = package_fetch(may_fetch ? "--host" : "--host-if-fetched", kind->package, pattern,
			      found);
	if (!error)
		error = try_emulator(emulator, kind, found, &problem);
	if (!error && !problem)
		return NULL;
	sl_error_destroy(error);
	return error_create(
		SL_ERROR_UNSUPPORTED,
		"%s; install QEMU %s with plugins, first on PATH, %s Debian 12's %s with apt",
		cause, kind->versions,
		may_fetch ? "as it was not possible to fetch" : "or let the first recording fetch",
		kind->package);
}

static bool has_file(const char *root, const char *path)
{
	char joined[PATH_MAX];

	return snprintf(joined, sizeof(joined), "%s/%s", root, path) < PATH_MAX &&
	       !access(joined, R_OK);
}

static struct sl_error *choose_sysroot(struct emulator *emulator, const char *sysroot)
{
	if (!sysroot)
		sysroot = getenv("QEMU_LD_PREFIX");
	if (!sysroot || !*sysroot) {
		const char *loader = "lib/ld-linux-aarch64.so.1";

		sysroot = !has_file("", loader) && has_file(DEBIAN_SYSROOT, loader) ?
				  DEBIAN_SYSROOT :
				  "/";
	}
	if (!realpath(sysroot, emulator->sysroot))
		return error_system(errno,
				    "cannot use %s as the arm64 root (--sysroot or QEMU_LD_PREFIX)",
				    sysroot);
	return NULL;
}

static struct sl_error *check_elf(const struct emulator *emulator, const struct elf_file *file)
{
	const GElf_Ehdr *header = &file->header;
	const char *loader = elf_file_interpreter(file);

	if (header->e_machine != EM_AARCH64 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
	    header->e_ident[EI_DATA] != ELFDATA2LSB)
		return error_create(
			SL_ERROR_INPUT,
			"%s is a program for %s, and only arm64 is emulated; build it with aarch64-linux-gnu-gcc",
			emulator->program,
			header->e_machine == EM_X86_64 ? "x86-64" :
			header->e_machine == EM_ARM    ? "32-bit Arm" :
							 "another architecture");
	if (header->e_type != ET_EXEC && header->e_type != ET_DYN)
		return error_create(SL_ERROR_INPUT, "%s is not a program; link it first",
				    emulator->program);
	if (loader && !has_file(emulator->sysroot, loader) && !has_file("", loader))
		return error_create(
			SL_ERROR_INPUT,
			"%s needs the loader %s, which is not under %s; install libc6-arm64-cross, or name an arm64 root with --sysroot",
			emulator->program, loader, emulator->sysroot);
	return NULL;
}

static struct sl_error *find_program(struct emulator *emulator, const char *command)
{
	struct elf_file file;

	if (strchr(command, '/'))
		snprintf(emulator->program, sizeof(emulator->program), "%s", command);
	else if (!search_path(command, emulator->program))
		return error_create(SL_ERROR_INPUT,
				    "%s: not found on PATH; for a file here, write ./%s", command,
				    command);
	if (access(emulator->program, X_OK))
		return error_system(errno, "cannot run %s", command);
	if (!elf_file_open(&file, emulator->program))
		return error_create(
			SL_ERROR_INPUT,
			"%s is not an arm64 ELF program; to trace a script, name an arm64 interpreter before it",
			emulator->program);
	struct sl_error *error = check_elf(emulator, &file);

	elf_file_deinit(&file);
	return error;
}

struct sl_error *emulator_find(struct emulator *emulator, unsigned flags, const char *sysroot)
{
	*emulator = (struct emulator){ .channel_fd = -1, .plugin_fd = -1 };
	struct sl_error *error = find_emulator(emulator, &kinds[!!(flags & EMULATOR_SYSTEM)],
					       flags & EMULATOR_MAY_FETCH);

	return error ? error : choose_sysroot(emulator, sysroot);
}

struct sl_error *emulator_init(struct emulator *emulator, const char *command, const char *sysroot)
{
	struct sl_error *error = emulator_find(emulator, EMULATOR_MAY_FETCH, sysroot);

	return error ? error : find_program(emulator, command);
}

struct sl_error *emulator_load_plugin(struct emulator *emulator, const void *image,
				      size_t size_bytes)
{
	emulator->plugin_fd = memfd_create("sightline-plugin", MFD_CLOEXEC);
	if (emulator->plugin_fd < 0)
		return error_system(errno, "cannot make a file for the emulator's plugin");
	return file_write(emulator->plugin_fd, "the emulator's plugin", image, size_bytes);
}

/* Emulators open both files through /proc, so the program inherits no descriptor of ours. */
static struct sl_error *create_channel(struct emulator *emulator)
{
	pthread_mutexattr_t attributes;

	emulator->channel_fd = memfd_create("sightline-channel", MFD_CLOEXEC);
	if (emulator->channel_fd < 0 || ftruncate(emulator->channel_fd, sizeof(struct channel)))
		return error_system(errno, "cannot make memory to share with the emulator");
	struct channel *channel = mmap(NULL, sizeof(*channel), PROT_READ | PROT_WRITE, MAP_SHARED,
				       emulator->channel_fd, 0);

	if (channel == MAP_FAILED)
		return error_system(errno, "cannot map memory to share with the emulator");
	emulator->channel = channel;
	channel->recorder_pid = getpid();
	channel->wants_accesses = emulator->wants_accesses;
	channel->raises_semaphores = emulator->raises_semaphores;
	memcpy(channel->emulator, emulator->path, PATH_MAX);
	memcpy(channel->sysroot, emulator->sysroot, PATH_MAX);
	snprintf(channel->plugin_option, sizeof(channel->plugin_option),
		 "/proc/%d/fd/%d,channel=/proc/%d/fd/%d", getpid(), emulator->plugin_fd, getpid(),
		 emulator->channel_fd);
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	int errnum = pthread_mutex_init(&channel->lock, &attributes);

	pthread_mutexattr_destroy(&attributes);
	if (errnum)
		return error_system(errnum, "cannot make a lock to share with the emulator");
	return NULL;
}

struct sl_error *emulator_start(struct emulator *emulator, const char *const *command)
{
	struct sl_error *error = emulator_load_plugin(emulator, plugin_image, sizeof(plugin_image));
	size_t count = 0;

	if (!error)
		error = create_channel(emulator);
	if (error)
		return error;
	while (command[count])
		count++;
	const char **argv = (const char **)calloc(EMULATOR_ARGUMENTS + count, sizeof(*argv));

	if (!argv)
		return error_no_memory();
	memcpy((void *)(argv + EMULATOR_ARGUMENTS - 1), (const void *)command,
	       count * sizeof(*argv));
	channel_command(emulator->channel, emulator->program, true, argv);
	error = emulator_spawn(argv, -1, -1, &emulator->pid);
	free((void *)argv);
	return error;
}

bool emulator_has_ended(struct emulator *emulator)
{
	if (emulator->pid && waitpid(emulator->pid, &emulator->wait_status, WNOHANG))
		emulator->pid = 0;
	return !emulator->pid;
}

void emulator_deinit(struct emulator *emulator)
{
	if (emulator->pid) {
		kill(emulator->pid, SIGKILL);
		wait_for(emulator->pid);
	}
	if (emulator->channel) {
		emulator->channel->closed = true;
		munmap(emulator->channel, sizeof(*emulator->channel));
	}
	if (emulator->channel_fd >= 0)
		close(emulator->channel_fd);
	if (emulator->plugin_fd >= 0)
		close(emulator->plugin_fd);
}
