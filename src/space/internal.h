/* What a space consists of. */
#ifndef SPACE_INTERNAL_H
#define SPACE_INTERNAL_H

#include "space/history.h"
#include "space/thread_table.h"

struct space {
	const struct recording *recording;
	VEC(struct history) histories;
	/* From a pid to its history, which that of its JIT follows. */
	struct map by_pid;
	struct thread_table thread_table;
	VEC(struct input_gap) gaps;
	uint64_t kernel_start;
};

static inline bool change_is_capture(const struct change *change)
{
	return change->kind == CHANGE_WRITE && change->event->map.kind == MAP_KIND_BYTES;
}

static inline bool finding_is_ambiguous(const struct finding *found)
{
	return found->conflict ||
	       (found->code && found->anonymous && found->code->kind != CHANGE_WRITE);
}

/* What stood at @address, by the view's epochs alone. Returns the history that had the last word.
 */
uint32_t space_consult(const struct space *space, const struct view *view, uint64_t address,
		       struct finding *ret);

/* Whether an address holds different code while so many @events have happened. */
bool space_is_contested(const struct space *space, struct epochs events);

/*
 * Before the histories are indexed: where a program has copied its own text to anonymous memory,
 * makes that the file again. False when memory runs out.
 */
bool copied_text_restore(struct space *space);

/* Fills the histories of JITs, given those of the processes. */
struct sl_error *jit_histories_build(struct space *space, const struct recording *recording,
				     struct code_store *store);

/*
 * Gives bytes that the recording captured the identity that a jitdump has for them:
 * replaces @finding's code by the one load in @view that has the same bytes there.
 */
void jit_identify(const struct space *space, const struct view *view, uint64_t address,
		  struct finding *finding);

#endif
