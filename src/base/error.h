/* Making error objects. A message says what happened, where, and what to do next. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include "base/util.h"
#include "sightline.h"

#define NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))

NEVER_NULL struct sl_error *error_no_memory(void);
NEVER_NULL PRINTF_LIKE(2, 3) struct sl_error *error_create(enum sl_error_kind kind,
							   const char *format, ...);
/* Its message ends with ": " and the cause. It is an SL_ERROR_SYSTEM, unless memory ran out. */
NEVER_NULL PRINTF_LIKE(2, 3) struct sl_error *error_system(int errnum, const char *format, ...);

#endif
