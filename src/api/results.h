/* What the public result structs have in common: their memory, their lists and their ledger. */
#ifndef API_RESULTS_H
#define API_RESULTS_H

#include "engine/ledger.h"

/* A zeroed result, with an arena for all that it points to. NULL when memory runs out. */
void *result_create(size_t size_bytes);
struct arena *result_arena(void *result);
/* @result may be NULL. */
void result_destroy(void *result);

/* Gives the variable @error. @result is destroyed if that is set, and otherwise put in @ret. */
#define result_hand_over(result, error, ret) \
	((error) ? result_destroy(result) : (void)(*(ret) = (result)), (error))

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
