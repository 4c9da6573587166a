/* What the public result structs have in common: their lists and their ledger. */
#ifndef API_RESULTS_H
#define API_RESULTS_H

#include "engine/ledger.h"

/*
 * An array of pointers to @count items of @item_bytes that lie side by side.
 * NULL when memory runs out.
 */
void *result_list(struct arena *arena, const void *items, size_t count, size_t item_bytes);

/* @ledger in its public form. NULL stands for a recording with no trace to decode. */
struct sl_error *result_ledger(struct arena *arena, const struct recording *recording,
			       const struct ledger *ledger, const struct sl_ledger **ret);
/* The same for a result that was made of so many @samples. */
struct sl_error *result_sample_ledger(struct arena *arena, const struct recording *recording,
				      const struct ledger *ledger, uint64_t samples,
				      const struct sl_ledger **ret);

#endif
