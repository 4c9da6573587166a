#include "analysis/loss/losses.h"

#include "api/recording.h"

struct owned_losses {
	struct sl_losses losses;
	struct arena arena;
};

struct sl_error *sl_losses_create(struct sl_recording *recording, struct sl_losses **ret)
{
	struct owned_losses *owned = calloc(1, sizeof(*owned));
	struct sl_error *error = NULL;

	if (!owned)
		return error_no_memory();
	if (recording->recording.fragments.count)
		error = losses_describe(&owned->arena, &recording->run, recording->debug,
					&owned->losses);
	if (error)
		sl_losses_destroy(&owned->losses);
	else
		*ret = &owned->losses;
	return error;
}

void sl_losses_destroy(struct sl_losses *losses)
{
	struct owned_losses *owned = (struct owned_losses *)losses;

	if (!owned)
		return;
	arena_deinit(&owned->arena);
	free(owned);
}
