/*
 * From packets to what really ran. A trace unit may trace speculatively, and
 * commit, cancel or correct those elements later, so they wait in a queue. Only
 * P0 elements count towards a commit or a cancel; the others go with them.
 */
#ifndef DECODE_ETM_ELEMENTS_H
#define DECODE_ETM_ELEMENTS_H

#include "decode/etm/packet.h"
#include "decode/walker.h"

/* Far more than any trace unit leaves unresolved. A longer queue means damaged trace. */
#define ELEMENTS_MAX ((size_t)1 << 16)

struct element {
	struct packet packet;
	uint64_t position;
	/* How many P0 elements it still stands for. */
	uint32_t p0_count;
	/* For Trace Info: it follows an A-sync, at @position; and the queue's state when it came.
	 */
	bool is_sync;
	uint64_t queue_digest;
};

/* All zeros but for @config and @walker is an empty queue. */
struct elements {
	const struct etm_config *config;
	struct walker *walker;
	/* The oldest is at @head. */
	VEC(struct element) queue;
	size_t head;
	uint64_t speculative;
	/* The newest P0 element still lacks the address that completes it. */
	bool needs_address;
	/* Timestamps mean nothing on some units until their first marker. */
	bool saw_timestamp_marker;
	bool saw_commit;
	/* For TAPE_FEW_TIMESTAMPS: the next one is not to be left out. */
	bool owes_timestamp;
};

static inline bool elements_idle(const struct elements *elements)
{
	return !elements->queue.count;
}

/* Whether a timestamp that has just come goes on the tape. A slight one has a single byte. */
static inline bool elements_take_timestamp(struct elements *elements, bool is_slight)
{
	unsigned economies = elements->walker->economies;

	if ((economies & TAPE_NO_TIMESTAMPS) ||
	    (elements->config->has_timestamp_markers && !elements->saw_timestamp_marker) ||
	    ((economies & TAPE_FEW_TIMESTAMPS) && is_slight && !elements->owes_timestamp))
		return false;
	elements->owes_timestamp = false;
	return true;
}

/* The first Trace Info. It says how many elements from before it are still to be resolved. */
void elements_start(struct elements *elements, const struct element *info);
/* False if the packet cannot follow those before it. */
bool elements_add(struct elements *elements, const struct element *element);
/* Applies all that waits, for a caller who has read ahead and seen that it will be committed. */
void elements_apply_all(struct elements *elements);
/* So many elements have been applied, and the trace has yet to commit them. */
void elements_await_commits(struct elements *elements, uint32_t count);
/* Drops all that is speculative. At an overflow or a discard, time still passed. */
void elements_discard(struct elements *elements);
/* At the end of the trace: keeps what needs no commit, and drops the rest. */
void elements_finish(struct elements *elements);

#endif
