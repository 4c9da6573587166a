#include "analysis/loss/losses.h"

#include "api/recording.h"
#include "api/results.h"

struct sl_error *sl_losses_create(struct sl_recording *recording, struct sl_losses **ret)
{
	struct sl_losses *result = result_create(sizeof(*result));
	struct sl_error *error = NULL;

	if (!result)
		return error_no_memory();
	if (recording->recording.fragments.count)
		error = losses_describe(result_arena(result), &recording->run, recording->debug,
					result);
	return result_hand_over(result, error, ret);
}

void sl_losses_destroy(struct sl_losses *losses)
{
	result_destroy(losses);
}
