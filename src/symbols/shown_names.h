/*
 * The names in one result. It is made with distinct names (symbols/debug.h), and then each becomes
 * plain, unless the result has another function of that name in the same file.
 */
#ifndef SYMBOLS_SHOWN_NAMES_H
#define SYMBOLS_SHOWN_NAMES_H

#include "symbols/debug.h"

struct shown_name;

/* Zero all but the first two. */
struct shown_names {
	const struct debug *debug;
	/* For copies of the plain names; NULL if they may last only as long as @debug. */
	struct arena *arena;
	VEC(struct shown_name) list;
	bool failed;
};

/* Either name may be NULL. @symbol stays where it is until the names are settled. */
void shown_names_add(struct shown_names *names, const char *dso, const char **symbol);
/* Rewrites what was added, and frees the list. False when memory has run out. */
bool shown_names_settle(struct shown_names *names);

#endif
