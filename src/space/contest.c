/* Whether an address held different code at different times of the trace. */
#include "space/internal.h"

/* A change that lies in more pieces than this counts as contested without a further look. */
#define PIECES_MAX 16

static bool change_is_contested(const struct space *space, uint32_t history, struct epochs epochs,
				const struct change *change)
{
	uint64_t address = change->extent.start;

	for (int piece = 0; piece < PIECES_MAX; piece++) {
		struct finding found = { .extent = change->extent };

		history_find(space->histories.items, history, epochs, address, &found);
		if (finding_is_ambiguous(&found))
			return true;
		if (found.extent.end == change->extent.end)
			return false;
		address = found.extent.end;
	}
	return change->kind != CHANGE_ANONYMOUS;
}

bool space_is_contested(const struct space *space, struct epochs events)
{
	for (uint32_t index = 0; index < space->histories.count; index++) {
		const struct history *history = &space->histories.items[index];
		struct epochs epochs = history_epochs(history, events);

		for (uint32_t epoch = epochs.first; epoch < epochs.last; epoch++) {
			const struct change *change = history_change(history, epoch + 1);

			if (change->kind <= CHANGE_ANONYMOUS &&
			    change_is_contested(space, index, epochs, change))
				return true;
		}
	}
	return false;
}
