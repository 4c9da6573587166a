/* Recording a program under the emulator. */
#ifndef EMULATE_USER_SESSION_H
#define EMULATE_USER_SESSION_H

#include "base/error.h"
#include "sightline_record.h"

/* @options is whole, and has its output set. */
struct sl_error *emulate_program(const struct sl_record_options *options,
				 struct sl_record_result *ret);

#endif
