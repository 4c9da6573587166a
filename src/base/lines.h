/* Text files as people save them: any line ending, a byte-order mark, blank lines. */
#ifndef BASE_LINES_H
#define BASE_LINES_H

#include "base/error.h"

struct lines {
	const char *at;
	const char *end;
	/* Of the line last returned, from 1. */
	size_t number;
};

/* Not NUL-terminated. */
struct text {
	const char *start;
	size_t length;
};

/* Fails, naming the cause, on UTF-16. @name is for messages. */
struct sl_error *lines_init(struct lines *lines, const char *name, const void *bytes,
			    size_t size_bytes);
/* The next line that is not blank, without the spaces around it. False at the end. */
bool lines_next(struct lines *lines, struct text *ret);
struct text text_trim(struct text text);
/* Each takes the first word off @line. */
struct text text_take_word(struct text *line);
bool text_take_hex(struct text *line, uint64_t *ret);
bool text_equals(struct text text, const char *string);

#endif
