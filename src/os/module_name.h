/* A kernel module is "my_name" to the kernel, and "[my_name]" or dir/my-name.ko.xz to perf. */
#ifndef OS_MODULE_NAME_H
#define OS_MODULE_NAME_H

#include "base/lines.h"

/* The module's name in a file's path, as it is spelled there. Empty if that is no module's file. */
struct text module_name_of_file(const char *path);
/* The same for a path, or for a name in brackets. */
struct text module_name_of(const char *dso);
/* Whether both name one module. The kernel writes '_' for a file name's '-'. */
bool module_names_equal(struct text a, struct text b);

#endif
