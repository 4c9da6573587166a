#include "emulate/user/packages.h"

#include <fcntl.h>
#include <glob.h>
#include <stdio.h>

#include "emulate/user/emulator.h"

static const char fetch_script[] = {
#include "src/emulate/user/fetch.inc"
	0
};

struct sl_error *package_fetch(const char *option, const char *package, const char *pattern,
			       char ret[static PATH_MAX])
{
	const char *argv[] = { "/bin/sh", "-c", fetch_script, "sh", option, package, NULL };
	char folder[PATH_MAX];
	struct sl_error *error = emulator_ask(argv, folder, sizeof(folder));
	glob_t found;

	if (error)
		return error;
	folder[strcspn(folder, "\n")] = '\0';
	/* The pattern is matched from inside the folder, whose own name may hold any character. */
	int fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);

	(void)snprintf(ret, PATH_MAX, "/proc/self/fd/%d/%s", fd, pattern);
	bool is_there = fd >= 0 && !glob(ret, 0, NULL, &found);

	if (is_there) {
		is_there = realpath(found.gl_pathv[0], ret);
		globfree(&found);
	}
	if (fd >= 0)
		close(fd);
	return is_there ?
		       NULL :
		       error_create(
			       SL_ERROR_SYSTEM,
			       "cannot get Debian's %s; see any message above. The first recording needs apt and the network",
			       package);
}
