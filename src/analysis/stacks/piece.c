#include "analysis/stacks/piece.h"

#define FOR_EACH_LIST(X) \
	X(events)        \
	X(subtrees)      \
	X(nodes)         \
	X(frames)        \
	X(timings) X(extremes) X(open_calls) X(ended_calls) X(clock_marks) X(listed_calls) X(syncs)

size_t piece_size_bytes(const struct piece *piece)
{
	size_t size_bytes = sizeof(*piece);

#define ADD(list) size_bytes += piece->list.count * sizeof(*piece->list.items);
	FOR_EACH_LIST(ADD)
	return size_bytes;
}

void pieces_destroy(struct piece *piece)
{
	while (piece) {
		struct piece *next = piece->next;

#define FREE(list) free(piece->list.items);
		FOR_EACH_LIST(FREE)
		ledger_deinit(&piece->ledger);
		free(piece);
		piece = next;
	}
}
