/*
 * Where the flow of one stream breaks. Each part of a stream is followed by itself, knowing nothing
 * of what came before, and the blanks are filled in when it is appended to the rest.
 */
#ifndef ANALYSIS_LOSS_BREAKS_H
#define ANALYSIS_LOSS_BREAKS_H

#include "decode/tape.h"

enum pause_kind {
	PAUSE_FILTER,
	PAUSE_KERNEL,
	PAUSE_USER,
	PAUSE_KIND_COUNT,
};

/* An instruction. @code is NULL for none. */
struct code_position {
	struct code *code;
	uint64_t offset, address;
};

struct flow_break {
	/* GAP_NONE for a pause. */
	enum gap_reason reason;
	enum pause_kind pause;
	const struct fragment *fragment;
	const struct thread *thread;
	int32_t cpu;
	uint64_t position, earliest_ns, latest_ns;
	struct code_position before, after;
	struct code *code;
};

/* All zeros is empty. */
struct breaks {
	/* The first losses for each reason, and the first pause of each kind. */
	VEC(struct flow_break) list;
	uint64_t losses[GAP_REASON_COUNT], pauses[PAUSE_KIND_COUNT];
};

/* What a trace unit last did, which says why its next Trace On came. */
enum activity {
	/* Whatever it did before this part; the same, with a sync since. */
	ACTIVITY_INHERITED,
	ACTIVITY_INHERITED_SYNCED,
	/* Nothing that tells, as at its start or after a loss. */
	ACTIVITY_NONE,
	ACTIVITY_RAN,
	ACTIVITY_ENTERED_KERNEL,
	ACTIVITY_LEFT_KERNEL,
};

/* A stream, or a part of one. */
struct flow {
	const struct fragment *fragment;
	const struct trace_source *source;
	const struct thread *thread;
	/* Neither, until the trace has given a level. */
	bool in_kernel, in_user;
	enum activity activity;
	/* Zeros until there is one. */
	uint64_t first_ns, last_ns;
	struct code_position first, last;
	struct breaks breaks;
	/* The breaks from these on still wait for an instruction, and for a time. */
	size_t unresumed, untimed;
	/* If a part has a Trace On whose kind is inherited: its index in the list plus 1, and how.
	 */
	size_t opening;
	enum activity opening_activity;
};

static inline int32_t flow_cpu(const struct flow *flow)
{
	return flow->source->cpu != ID_UNKNOWN ? flow->source->cpu : flow->fragment->cpu;
}

/* The ledger counts a fragment's own loss once; here each trace unit in it has one. */
static inline bool gap_is_a_break(const struct fragment *fragment, const struct mark *mark)
{
	return !mark->gap.repeated || mark->reason == fragment->lost_before ||
	       mark->reason == fragment->lost_after;
}

/* Those that return bool give false when memory runs out. */

/* These take a part in order. A part starts as zeros but for its fragment and its source. */
void flow_run(struct flow *part, const struct tape *tape, struct tape_slice slice);
void flow_set_time(struct flow *part, uint64_t time_ns);
bool flow_mark(struct flow *part, const struct mark *mark);

/* An empty stream, for its parts to be appended to. */
struct flow flow_begin(const struct fragment *fragment, const struct trace_source *source);
bool flow_append(struct flow *stream, const struct flow *part, uint64_t position_base);
/* Adds the breaks of a stream that has had all its parts to @all. */
bool flow_end(struct flow *stream, struct breaks *all);

#endif
