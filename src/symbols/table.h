/* Names by address. Add them in any order, finish the table, then look up. All zeros is empty. */
#ifndef SYMBOLS_TABLE_H
#define SYMBOLS_TABLE_H

#include "base/vec.h"

/* Of several names for one address, the one with the greater flags is preferred. */
enum name_flag {
	NAME_GLOBAL = 1,
	NAME_STRONG = 2,
	NAME_TYPED = 4,
	/* Without this, the size is only a limit: the name ends where the next begins. */
	NAME_SIZED = 8,
};

struct table_entry {
	uint64_t start;
	/* NULL only marks the end of the name before. */
	const char *name;
	uint32_t size_bytes;
	union {
		uint32_t flags;
		/* Once finished: the index of the nearest earlier entry that ends later. */
		uint32_t outer;
	};
};

struct name_table {
	VEC(struct table_entry) entries;
	/* Once finished: the names that lost to another at their address, by address. */
	VEC(struct table_entry) aliases;
};

/* @name is NULL in a hole. It holds from the address asked for up to @end. */
struct table_answer {
	const char *name;
	uint64_t start, end;
};

/* These return false when memory runs out. @name is not copied. */
bool table_add(struct name_table *table, uint64_t start, uint64_t size_bytes, const char *name,
	       unsigned flags);
bool table_finish(struct name_table *table);
struct table_answer table_find(const struct name_table *table, uint64_t address);
void table_deinit(struct name_table *table);

#endif
