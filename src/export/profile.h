/* Profile files. formats/profile_file.h has the format. */
#ifndef EXPORT_PROFILE_H
#define EXPORT_PROFILE_H

#include "sightline_merge.h"

struct sl_error *profiles_merge(const struct sl_merge_options *options, struct sl_merge *ret);

#endif
