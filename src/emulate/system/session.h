/* Recording a whole emulated machine, kernel and all, while it runs a command. */
#ifndef EMULATE_SYSTEM_SESSION_H
#define EMULATE_SYSTEM_SESSION_H

#include "base/error.h"
#include "sightline_record.h"

struct sl_error *emulate_system(const struct sl_record_options *options,
				struct sl_record_result *ret);

#endif
