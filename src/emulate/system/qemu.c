#include "emulate/system/qemu.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>

#include "emulate/plugin/link.h"
#include "emulate/user/packages.h"

#define IMAGE_MAGIC_AT 56

/* Both are part of this library, so that nothing has to be found at run time. */
static const uint8_t plugin_image[] = {
#include "src/emulate/system/plugin_image.inc"
};

static struct sl_error *check_image(const char *path)
{
	struct mapped_file file;
	struct sl_error *error = file_map(path, &file);

	if (error)
		return error;
	/* QEMU also unpacks gzip. */
	if (file.size_bytes < IMAGE_MAGIC_AT + 4 ||
	    (memcmp(file.bytes + IMAGE_MAGIC_AT, "ARM\x64", 4) != 0 &&
	     memcmp(file.bytes, "\x1f\x8b", 2) != 0))
		error = error_create(
			SL_ERROR_INPUT,
			"%s is not an arm64 kernel image; give --kernel the build's arch/arm64/boot/Image, not its vmlinux",
			path);
	file_unmap(&file);
	return error;
}

static struct sl_error *add_files(struct root *root, const struct sl_record_options *options)
{
	const char *program = options->command[0];
	struct sl_error *error = NULL;

	for (const char *const *path = options->copies; !error && path && *path; path++)
		error = root_add(root, *path, ROOT_FOLDER);
	if (error)
		return error;
	char guest_path[PATH_MAX];

	/* ./program means the same file on both sides, unless another was copied there. */
	if (!strncmp(program, "./", 2) && !strchr(program + 2, '/') &&
	    snprintf(guest_path, sizeof(guest_path), ROOT_FOLDER "%s", program + 1) < PATH_MAX &&
	    !root_find(root, guest_path))
		error = root_add(root, program, ROOT_FOLDER);
	return error ? error : root_add_libraries(root);
}

struct sl_error *qemu_init(struct qemu *qemu, const struct sl_record_options *options)
{
	char busybox[PATH_MAX];

	*qemu = (struct qemu){ .root.sysroot = qemu->emulator.sysroot,
			       .link_fd = -1,
			       .initramfs_fd = -1,
			       .output_flags = -1 };
	struct sl_error *error = emulator_find(
		&qemu->emulator, EMULATOR_SYSTEM | EMULATOR_MAY_FETCH, options->sysroot);

	if (!error)
		error = add_files(&qemu->root, options);
	if (!error && options->kernel)
		(void)snprintf(qemu->image_path, PATH_MAX, "%s", options->kernel);
	else if (!error)
		error = package_fetch("--", "linux-image-KERNEL-arm64", "boot/vmlinuz-*",
				      qemu->image_path);
	if (!error)
		error = check_image(qemu->image_path);
	if (!error)
		error = package_fetch("--", "busybox-static", "bin/busybox", busybox);
	return error ? error : root_add(&qemu->root, busybox, "/bin");
}

static struct sl_error *spawn_guest(struct qemu *qemu, const char *const *extra, unsigned cpu_count,
				    int link_fd)
{
	char plugin[64], initramfs[64], cpus[16];
	const char *const fixed[] = {
		qemu->emulator.path, "-machine", "virt", "-cpu", "cortex-a57", "-m", "1024", "-smp",
		cpus, "-accel", "tcg,thread=single",
		/* The host's time plays no part: see plugin/clocks.h. */
		"-icount", "shift=2,sleep=off", "-nodefaults", "-no-user-config", "-display",
		"none", "-serial", "stdio", "-no-reboot", "-plugin", plugin, "-kernel",
		qemu->image_path, "-initrd", initramfs, "-append",
		/* Page-table isolation would enter the kernel through code outside its image. */
		"console=ttyAMA0 quiet panic=-1 mitigations=off kpti=0 cryptomgr.notests"
	};
	size_t count = 0;

	(void)snprintf(cpus, sizeof(cpus), "%u", cpu_count);
	(void)snprintf(plugin, sizeof(plugin), "/proc/%d/fd/%d", getpid(),
		       qemu->emulator.plugin_fd);
	(void)snprintf(initramfs, sizeof(initramfs), "/proc/%d/fd/%d", getpid(),
		       qemu->initramfs_fd);
	while (extra && extra[count])
		count++;
	const char **argv = (const char **)calloc(ARRAY_SIZE(fixed) + count + 1, sizeof(*argv));

	if (!argv)
		return error_no_memory();
	for (size_t i = 0; i < ARRAY_SIZE(fixed) + count; i++)
		argv[i] = i < ARRAY_SIZE(fixed) ? fixed[i] : extra[i - ARRAY_SIZE(fixed)];
	qemu->output_flags = fcntl(STDOUT_FILENO, F_GETFL);
	struct sl_error *error = emulator_spawn(argv, link_fd, LINK_FD, &qemu->emulator.pid);

	free((void *)argv);
	return error;
}

struct sl_error *qemu_start(struct qemu *qemu, const struct sl_record_options *options,
			    unsigned cpu_count)
{
	struct sl_error *error =
		emulator_load_plugin(&qemu->emulator, plugin_image, sizeof(plugin_image));
	int ends[2];

	if (!error)
		error = file_open_scratch(&qemu->initramfs_fd);
	if (!error)
		error = root_write(&qemu->root, options->command, qemu->initramfs_fd);
	if (error)
		return error;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error_system(errno, "cannot make a link to the emulator");
	qemu->link_fd = ends[0];
	error = spawn_guest(qemu, options->emulator_options, cpu_count, ends[1]);
	close(ends[1]);
	return error;
}

void qemu_deinit(struct qemu *qemu)
{
	emulator_deinit(&qemu->emulator);
	if (qemu->output_flags >= 0)
		fcntl(STDOUT_FILENO, F_SETFL, qemu->output_flags);
	if (qemu->link_fd >= 0)
		close(qemu->link_fd);
	if (qemu->initramfs_fd >= 0)
		close(qemu->initramfs_fd);
	root_deinit(&qemu->root);
}
