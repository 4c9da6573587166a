/* Writing JSON that is safe inside an HTML script element. */
#ifndef EXPORT_JSON_H
#define EXPORT_JSON_H

#include "os/output.h"

/* Zero all but @output. */
struct json {
	struct output *output;
	bool needs_comma;
};

/* @name is NULL in an array and at the top. @bracket is the character itself. */
void json_open(struct json *json, const char *name, char bracket);
void json_close(struct json *json, char bracket);
void json_number(struct json *json, const char *name, uint64_t value);
/* NULL is null. Invalid UTF-8 is left for the browser to replace. */
void json_text(struct json *json, const char *name, const char *text);

#endif
