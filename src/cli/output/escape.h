/* Text from a recording stays text, wherever it is written. */
#ifndef CLI_OUTPUT_ESCAPE_H
#define CLI_OUTPUT_ESCAPE_H

#include "output/out.h"

/* The bytes of control characters and of invalid UTF-8 become \xNN. */
void escape_terminal(struct out *out, const char *text);
/* A quoted string. Invalid UTF-8 becomes U+FFFD. */
void escape_json(struct out *out, const char *text);
/* A field: as for a terminal, in quotes if need be, and after a ' if it looks like a formula. */
void escape_csv(struct out *out, const char *text);

/* Copies a line of source to @out, which is empty, with spaces for its tabs. */
void expand_tabs(struct out *out, const char *text);

/* How many characters valid UTF-8 has. */
size_t text_width(const char *text);

#endif
