#include "output/messages.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "output/escape.h"
#include "output/pager.h"
#include "output/progress.h"

void out_of_memory(void)
{
	progress_end();
	(void)pager_wait();
	(void)fputs("sightline: out of memory\n", stderr);
	_exit(STATUS_FAILED);
}

void *resize(void *items, size_t count, size_t item_bytes)
{
	void *resized = reallocarray(items, count ? count : 1, item_bytes);

	if (!resized)
		out_of_memory();
	return resized;
}

enum status complain(enum status status, const char *format, ...)
{
	struct out out = { .fd = STDERR_FILENO };
	va_list args;
	char *text;
	int length;

	va_start(args, format);
	length = vasprintf(&text, format, args);
	va_end(args);
	if (length < 0)
		out_of_memory();
	progress_end();
	out_text(&out, "sightline: ");
	escape_terminal(&out, text);
	out_char(&out, '\n');
	out_deinit(&out);
	free(text);
	return status;
}

enum status check(struct sl_error *error)
{
	enum status status;

	if (!error)
		return STATUS_DONE;
	status = complain(sl_error_kind(error) == SL_ERROR_USAGE ? STATUS_USAGE : STATUS_FAILED,
			  "%s", sl_error_message(error));
	sl_error_destroy(error);
	return status;
}
