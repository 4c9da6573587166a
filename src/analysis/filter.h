/* Choosing what ran by who ran it, and by where it is. NULL is the filter that passes all. */
#ifndef ANALYSIS_FILTER_H
#define ANALYSIS_FILTER_H

#include "base/error.h"

/* Of the keys that a filter takes. */
#define KEY_COUNT (SL_KEY_SRCLINE + 1)
#define KEY_BIT(key) (1U << (key))
#define KEYS_OF_THREAD (KEY_BIT(SL_KEY_COMM) | KEY_BIT(SL_KEY_PID) | KEY_BIT(SL_KEY_TID))
#define KEYS_OF_CODE (KEY_BIT(SL_KEY_DSO) | KEY_BIT(SL_KEY_SYMBOL) | KEY_BIT(SL_KEY_SRCLINE))

/* A value for each key: NULL or SL_UNKNOWN if it has none. No padding, so it can be hashed. */
struct keys {
	const char *comm, *dso, *symbol, *file, *context;
	uint32_t line;
	int32_t pid, tid, cpu;
	/* A block: its offsets in the dso, and where the symbol that it begins in starts. */
	uint64_t block_start, block_end, block_base;
	const char *block_symbol;
	/* Of a sample. */
	const struct sampled_event *event;
};

#define KEYS_UNKNOWN ((struct keys){ .pid = SL_UNKNOWN, .tid = SL_UNKNOWN, .cpu = SL_UNKNOWN })

/* The KEY_BITs of the keys that @filter looks at. */
unsigned filter_keys(const struct sl_filter *filter);
/* Value @index of those that @key may have, as it was given but for any lines; or NULL. */
const char *filter_value(const struct sl_filter *filter, enum sl_key key, size_t index);
/*
 * A copy in which @key has only the value @name or, if it takes numbers, @id. It points into
 * @filter and to @name. NULL when memory runs out.
 */
struct sl_filter *filter_narrow(const struct sl_filter *filter, enum sl_key key, const char *name,
				int32_t id);
/* Tests only the keys in @mask. */
bool filter_passes(const struct sl_filter *filter, unsigned mask, const struct keys *keys);

struct debug;

/* The same where @mask may hold the symbol: a distinct name, whose others @debug knows. */
bool filter_passes_code(const struct sl_filter *filter, const struct debug *debug, unsigned mask,
			const struct keys *keys);

#endif
