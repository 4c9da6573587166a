#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

/* Here are the functions that the header wraps for the analyser. */
#undef error_no_memory
#undef error_create
#undef error_system

struct sl_error {
	enum sl_error_kind kind;
	const char *message;
};

/* Static, so that reporting a failed allocation cannot itself fail. */
static const struct sl_error no_memory = { SL_ERROR_MEMORY, "out of memory" };

struct sl_error *error_no_memory(void)
{
	return (struct sl_error *)&no_memory;
}

struct sl_error *error_create(enum sl_error_kind kind, const char *format, ...)
{
	struct sl_error *error = malloc(sizeof(*error));
	char *message;
	va_list args;
	int length;

	if (!error)
		return error_no_memory();
	va_start(args, format);
	length = vasprintf(&message, format, args);
	va_end(args);
	if (length < 0) {
		free(error);
		return error_no_memory();
	}
	*error = (struct sl_error){ kind, message };
	return error;
}

struct sl_error *error_system(int errnum, const char *format, ...)
{
	struct sl_error *error;
	char cause[128];
	va_list args;
	char *what;
	int length;

	va_start(args, format);
	length = vasprintf(&what, format, args);
	va_end(args);
	if (length < 0)
		return error_no_memory();
	error = errnum == ENOMEM ? error_create(SL_ERROR_MEMORY, "%s: out of memory", what) :
				   error_create(SL_ERROR_SYSTEM, "%s: %s", what,
						strerror_r(errnum, cause, sizeof(cause)));
	free(what);
	/* For a caller that forgives one cause. */
	errno = errnum;
	return error;
}

enum sl_error_kind sl_error_kind(const struct sl_error *error)
{
	return error->kind;
}

const char *sl_error_message(const struct sl_error *error)
{
	return error->message;
}

void sl_error_destroy(struct sl_error *error)
{
	if (!error || error == &no_memory)
		return;
	free((char *)error->message);
	free(error);
}
