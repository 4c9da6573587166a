/* Finding the parts of a guest, and starting qemu-system-aarch64 on them with the plugin. */
#ifndef EMULATE_SYSTEM_QEMU_H
#define EMULATE_SYSTEM_QEMU_H

#include "emulate/system/root.h"
#include "emulate/user/emulator.h"
#include "sightline_record.h"

struct qemu {
	struct emulator emulator;
	char image_path[PATH_MAX];
	struct root root;
	/* The recorder's end of the link. */
	int link_fd;
	int initramfs_fd;
	/* QEMU makes our standard output non-blocking; these are its flags from before, or -1. */
	int output_flags;
};

/* Checks all that can be checked before booting, and fetches what is missing. */
struct sl_error *qemu_init(struct qemu *qemu, const struct sl_record_options *options);
struct sl_error *qemu_start(struct qemu *qemu, const struct sl_record_options *options,
			    unsigned cpu_count);
/* Kills the guest if it still runs. Call it after qemu_init(), whatever that returned. */
void qemu_deinit(struct qemu *qemu);

#endif
