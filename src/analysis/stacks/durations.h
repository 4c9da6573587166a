/*
 * How long the calls of each function took, in memory that does not grow with their number.
 * A call lasts until its caller has control again, so it goes on through its tail calls.
 */
#ifndef ANALYSIS_STACKS_DURATIONS_H
#define ANALYSIS_STACKS_DURATIONS_H

#include "analysis/stacks/legs.h"
#include "analysis/stacks/stacks.h"

#define DURATION_SIGNIFICANT_BITS 7
#define BUCKETS_PER_LINE 4

struct slowest_call {
	/* Calls are numbered as they end, and of equals the first is the slowest. */
	uint64_t value, number, time;
	int32_t tid;
	uint32_t node;
};

/* The calls of one function in one group of threads. */
struct spread {
	/* Until durations_finish(), only its @min. */
	struct sl_durations result;
	struct slowest_call slowest;
	uint32_t group, function;
};

/* One with no count is free. */
struct bucket {
	uint32_t spread, number;
	uint64_t count;
};

/* A call that has not ended. */
struct opening {
	uint64_t progress, time;
	uint32_t depth, function, node;
	/* How many calls have led to it by tail calls. They lie just before it. */
	uint16_t tail_calls;
	/* It is in code that the filter passes; its start was seen, and is wanted. */
	bool is_chosen, is_measured;
};

struct thread_calls {
	/* How far the thread has come, in the measure and in time. The caller moves them. */
	uint64_t progress, time;
	VEC(struct opening) openings;
};

/* Zero all but the first two. */
struct durations {
	enum sl_measure measure;
	struct stacks *stacks;
	/* Beside the stacks. */
	VEC(struct thread_calls) threads;
	uint64_t ended_calls;
	VEC(struct spread) spreads;
	/* A hash table, of which @bucket_count are in use. It is looked into for most calls. */
	VEC(struct bucket) buckets;
	size_t bucket_count;
	/* Beside the functions: the spread that was found last, plus 1. */
	VEC(uint32_t) recent;
	struct map spread_index;
	/* The calls that were under way when a coroutine was parked. */
	struct legs legs;
	bool failed;
};

void durations_deinit(struct durations *durations);

/* It lasts until the next call for another thread. NULL when memory runs out. */
struct thread_calls *durations_of_thread(struct durations *durations, const struct stack *stack);
/* As the observer of a struct stack_world. A call that opens counts only if it @is_wanted. */
void durations_observe(struct durations *durations, const struct stack *stack,
		       enum sl_call_type type, bool is_wanted);
/* As its observer of switches. */
void durations_observe_switch(struct durations *durations, const struct stack *stack,
			      enum switch_event event, uint64_t address);
/* Measures the calls that lasted across switches, once every stack has left its trail. */
void durations_join_legs(struct durations *durations);
/* Works out the results. Nothing may be added after. */
void durations_finish(struct durations *durations);

/* The rest is for calls that the stacks do not tell of. Each fails only when memory runs out. */

/* Durations with the same leading bits share a bucket. Its number has 12 bits. */
static inline uint32_t durations_bucket(uint64_t value)
{
	unsigned dropped = 64 - DURATION_SIGNIFICANT_BITS -
			   (unsigned)__builtin_clzll(value | 1U << (DURATION_SIGNIFICANT_BITS - 1));

	return (dropped << (DURATION_SIGNIFICANT_BITS - 1)) + (uint32_t)(value >> dropped);
}

/* Of a stack that has a frame. */
bool durations_top_is_chosen(const struct durations *durations, const struct stack *stack);
/* Fills in @opening's @tail_calls and @is_chosen. */
bool durations_open(struct durations *durations, struct thread_calls *calls,
		    struct opening opening);
/* An index into the spreads, or MAP_NONE. */
uint32_t durations_spread(struct durations *durations, uint32_t group, uint32_t function);
/* Takes in the extremes of some calls. Returns whether @slowest is now the spread's. */
bool spread_widen(struct spread *spread, uint64_t min, const struct slowest_call *slowest);
/* Makes room for so many more buckets. */
bool durations_reserve(struct durations *durations, size_t count);

/* Neighbouring buckets share a cache line. */
static inline struct bucket *durations_slot(const struct durations *durations, uint32_t spread,
					    uint32_t number)
{
	size_t at = (((uint64_t)spread << 12 | number / BUCKETS_PER_LINE) * 0x9e3779b97f4a7c15ULL >>
		     32) * BUCKETS_PER_LINE +
		    number % BUCKETS_PER_LINE;

	for (;; at += BUCKETS_PER_LINE + 1) {
		struct bucket *slot =
			&durations->buckets.items[at & (durations->buckets.count - 1)];

		if (likely(slot->spread == spread && slot->number == number) || !slot->count)
			return slot;
	}
}

/* There is room for it, and @count is not 0. */
static inline void durations_count(struct durations *durations, uint32_t spread, uint32_t number,
				   uint64_t count)
{
	struct bucket *slot = durations_slot(durations, spread, number);

	durations->bucket_count += !slot->count;
	*slot = (struct bucket){ spread, number, slot->count + count };
}

#endif
