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
/* Several, in an array. The order in which the macro's arguments are evaluated is open. */
void json_numbers(struct json *json, const uint64_t *values, size_t count);
#define JSON_NUMBERS(json, ...)                               \
	json_numbers(json, (const uint64_t[]){ __VA_ARGS__ }, \
		     sizeof((const uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t))
/* NULL is null. Invalid UTF-8 is left for the browser to replace. */
void json_text(struct json *json, const char *name, const char *text);

#endif
