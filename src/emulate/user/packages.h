/* Debian's packages, fetched once into the user's cache by a copy of scripts/arm64-packages. */
#ifndef EMULATE_USER_PACKAGES_H
#define EMULATE_USER_PACKAGES_H

#include <limits.h>

#include "base/error.h"

/* The file in @package that matches @pattern. @option is one of the script's, or "--". */
struct sl_error *package_fetch(const char *option, const char *package, const char *pattern,
			       char ret[static PATH_MAX]);

#endif
