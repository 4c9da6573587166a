/* Code that the library's caller lends as bytes, or reads when asked. */
#ifndef CODE_LENT_H
#define CODE_LENT_H

#include "code/store.h"

struct lent_code {
	uint64_t address, size_bytes;
	/* If NULL, @read copies what it can from @address on, and says how much that was. */
	const uint8_t *bytes;
	size_t (*read)(void *context, uint64_t address, void *buffer, size_t size_bytes);
	void *context;
};

/* Makes @lent, which must last, the bytes of the dump that @map maps. */
struct sl_error *code_store_lend(struct code_store *store, const struct map_event *map,
				 const struct lent_code *lent);
/* As load_code(), for such a dump. */
void load_lent_code(struct code *code);

#endif
