/* What every part of the command uses: exit statuses, messages and memory. */
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include <sightline.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define FORMATS(format_at, args_at) __attribute__((format(printf, format_at, args_at)))

enum status {
	STATUS_DONE,
	STATUS_FAILED,
	STATUS_USAGE,
	/* With --strict: something was lost, undecoded or ambiguous. */
	STATUS_INCOMPLETE,
	/* With diff --fail-over. */
	STATUS_GROWN,
	/* Not an exit status: help was shown, so the command is to stop and exit with 0. */
	STATUS_HELPED,
};

/* Writes a line to standard error, safe for a terminal, and returns @status. */
FORMATS(2, 3) enum status complain(enum status status, const char *format, ...);
/* Shows and destroys @error, which may be NULL, and returns the status that it calls for. */
enum status check(struct sl_error *error);

/* Like reallocarray(), but ends the program with a message when memory runs out. */
__attribute__((returns_nonnull)) void *resize(void *items, size_t count, size_t item_bytes);

#endif
