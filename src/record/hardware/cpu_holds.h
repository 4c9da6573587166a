/*
 * Keeping other threads off a CPU for a moment, with a thread of our own that spins there.
 * To the program this is an ordinary preemption: no signal, and no interrupted system call.
 */
#ifndef RECORD_HARDWARE_CPU_HOLDS_H
#define RECORD_HARDWARE_CPU_HOLDS_H

#include <sched.h>

#include "base/vec.h"

/* All zeros holds nothing. */
struct cpu_holds {
	/* One for each CPU that was ever held. */
	VEC(struct holder *) holders;
	/* While a CPU is held the caller runs in real time, and these are what it had before. */
	bool is_raised;
	int policy;
	struct sched_param priority;
};

/*
 * From here the caller holds its own CPU, and must not sleep until cpu_holds_end(). Without
 * the right to real-time priority, a hold lasts only a time slice.
 */
void cpu_holds_begin(struct cpu_holds *holds);
/* Returns once our thread runs on @cpu; false if it cannot. */
bool cpu_holds_take(struct cpu_holds *holds, unsigned cpu);
void cpu_holds_end(struct cpu_holds *holds);
void cpu_holds_deinit(struct cpu_holds *holds);

#endif
