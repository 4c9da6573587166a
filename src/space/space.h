/*
 * Who ran, and which code stood at an address at the time.
 *
 * Each process has a history, and so has the kernel: the list of changes to its
 * address space. An epoch is a number of those changes, so epoch 0 is before the
 * first. The trace rarely pins one epoch, so questions are asked for a range.
 * The loads in a process's jitdump have a history of their own, since nothing
 * says how they interleave with its mappings.
 * A space is read-only once created, and shared between threads.
 */
#ifndef SPACE_SPACE_H
#define SPACE_SPACE_H

#include "code/code.h"
#include "space/interval_index.h"

struct space;

/* One life of one tid under one name. The same life and name is the same object. */
struct thread {
	/* Dense, from 0. Thread 0 is the unknown one. */
	uint32_t index;
	/* Its process's history. */
	uint32_t history;
	int32_t pid, tid;
	/* NULL if unknown. */
	const char *comm;
};

#define HISTORY_KERNEL 0
#define HISTORY_JIT(process_history) ((process_history) + 1)

/* Both ends are included. */
struct epochs {
	uint32_t first, last;
};

/* What a piece of trace may have seen. */
struct view {
	uint32_t history;
	struct epochs user, kernel, jit;
	/*
	 * For a view that was narrowed only to choose between rival code: how many events
	 * had happened when its fragment began and ended. The epochs then count only at an
	 * address that is ambiguous for all that time. Otherwise zeros.
	 */
	struct epochs whole_events;
};

/* Code at an address: the byte at offset N stands at address N + @bias. */
struct placement {
	/* Set whenever one thing is known to be mapped there, even if its bytes are missing. */
	struct code *code;
	uint64_t bias;
	/* On success, the answer holds for all addresses in [start, end). */
	uint64_t start, end;
	/* Success or not: a change far from the address may alter the answer. */
	bool is_fleeting;
};

struct sl_error *space_create(const struct recording *recording, struct code_store *store,
			      struct space **ret);
void space_destroy(struct space *space);

/*
 * Who had @tid during @fragment. Never NULL: a tid that the recording does not
 * know is the unknown thread.
 */
const struct thread *space_thread(const struct space *space, const struct fragment *fragment,
				  int32_t tid);

/*
 * Stands for whichever of a process's threads ran, in a recording with context switches: it has no
 * tid and no name. Never NULL.
 */
const struct thread *space_process(const struct space *space, int32_t pid);

/*
 * Whose trace this is, if it gives the thread as @tid, which may be ID_UNKNOWN. @position is among
 * the bytes that @source has in @fragment. Never NULL.
 */
const struct thread *space_owner(const struct space *space, const struct fragment *fragment,
				 const struct trace_source *source, uint64_t position, int32_t tid);

/* What the process that has @history may have seen when so many @events had happened. */
struct view space_view(const struct space *space, uint32_t history, struct epochs events);

static inline struct epochs fragment_events(const struct fragment *fragment)
{
	return (struct epochs){ fragment->first_event,
				MAX(fragment->first_event, fragment->end_event) };
}

/* From this address up only the kernel's history counts, and below it the kernel has nothing. */
uint64_t space_kernel_start(const struct space *space);
#define KERNEL_NOT_APART UINT64_MAX
/* The addresses that the change which began @epoch bears on. */
struct address_range space_change_extent(const struct space *space, uint32_t history,
					 uint32_t epoch);

/* What is wrong with the jitdumps that the recording announces, and what had to be assumed. */
const struct input_gap *space_gaps(const struct space *space, size_t *count_ret);

/*
 * What stood at @address. GAP_UNMAPPED if nothing did in any of the view's
 * epochs, and GAP_AMBIGUOUS if different things did.
 */
enum gap_reason space_find(const struct space *space, const struct view *view, uint64_t address,
			   struct placement *ret);

#endif
