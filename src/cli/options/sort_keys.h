/* The value of --sort. */
#ifndef CLI_OPTIONS_SORT_KEYS_H
#define CLI_OPTIONS_SORT_KEYS_H

#include "output/table.h"

struct sort_keys {
	/* Key N has the name of column N. */
	const struct column *columns;
	size_t column_count;
	/* All of them, for messages. */
	const char *names;
	/* Is given each key of the list. */
	void (*add)(void *context, unsigned key);
	void *context;
};

/* Complains of a list that is empty or has an unknown key. */
enum status sort_keys_parse(const struct sort_keys *keys, const char *list);

#endif
