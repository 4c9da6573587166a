#include "os/tracefs.h"

#include <linux/mount.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

/* It is in no folder, and ends with the descriptor. Returns that, or 0. */
static int mount_detached(void)
{
	int setup = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC), fd = -1;

	if (setup < 0)
		return 0;
	if (!syscall(SYS_fsconfig, setup, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		fd = (int)syscall(SYS_fsmount, setup, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
	close(setup);
	return fd < 0 ? 0 : fd;
}

bool tracefs_open(struct tracefs *tracefs, const char *root)
{
	(void)snprintf(tracefs->events, sizeof(tracefs->events), "%s/sys/kernel/tracing/events",
		       root);
	if (!access(tracefs->events, X_OK))
		return true;
	tracefs->fd = *root ? 0 : mount_detached();
	(void)snprintf(tracefs->events, sizeof(tracefs->events), "/proc/self/fd/%d/events",
		       tracefs->fd);
	return tracefs->fd;
}

void tracefs_close(struct tracefs *tracefs)
{
	if (tracefs->fd)
		close(tracefs->fd);
	tracefs->fd = 0;
}
