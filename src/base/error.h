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

#ifdef __clang_analyzer__
/* The analyser does not heed returns_nonnull, and would follow paths on which a failure is lost. */
static inline struct sl_error *never_null(struct sl_error *error)
{
	if (!error)
		__builtin_unreachable();
	return error;
}

#define error_no_memory() never_null(error_no_memory())
#define error_create(...) never_null(error_create(__VA_ARGS__))
#define error_system(...) never_null(error_system(__VA_ARGS__))
#endif

#endif
