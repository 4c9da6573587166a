/* What a kernel's console log tells of the boots in it. Anything may come before each message. */
#ifndef FORMATS_CONSOLE_LOG_H
#define FORMATS_CONSOLE_LOG_H

#include "base/lines.h"
#include "recording/vfs.h"

enum clue_kind {
	/* "Kernel Offset: @value from @address"; both are 0 if it says "disabled". */
	CLUE_OFFSET,
	/* "PID: @value Comm: @name" */
	CLUE_TASK,
	/* A word of "Modules linked in:" is @module. */
	CLUE_MODULE,
	/* @module starts at @address: a line of /proc/modules. */
	CLUE_MODULE_START,
	/* "[<@address>] @name+@value/SIZE [@module]", as old kernels print a frame. */
	CLUE_MODULE_SYMBOL,
	/* "pc : @name+@value/SIZE [@module]" */
	CLUE_MODULE_FAULT,
};

struct clue {
	enum clue_kind kind;
	/* Counts the log's boots, from 0. */
	uint32_t boot;
	uint64_t value, address;
	struct text name, module;
};

/* All zeros is an empty one. */
struct console_log {
	struct mapped_file file;
	VEC(struct clue) clues;
};

/* Fails if the file has no clue. The caller deinitialises @ret even then. */
struct sl_error *console_log_read(struct vfs *vfs, const char *path, struct console_log *ret);
/* The same for @text, which the clues point into. @path is for messages. */
struct sl_error *console_log_parse(const char *path, struct mapped_file text,
				   struct console_log *ret);
void console_log_deinit(struct console_log *log);

#endif
