/* Who ran on a CPU, by the records of context switches, for trace that does not say so itself. */
#ifndef RECORDING_SWITCHES_H
#define RECORDING_SWITCHES_H

#include "recording/recording.h"

/* With no @tid, several threads of one process; with no @pid, several processes or nobody. */
struct task_id {
	int32_t pid, tid;
};

/* Who ran on @cpu between two times. False if no record says that anyone did. */
bool switches_between(const struct recording *recording, int32_t cpu, uint64_t from_ns,
		      uint64_t to_ns, struct task_id *ret);
/* The same, for all the time in which @fragment was open. */
bool switches_during(const struct recording *recording, int32_t cpu,
		     const struct fragment *fragment, struct task_id *ret);
/* Who had last come to @cpu at that time, even if it had since been switched out. */
struct task_id switches_at(const struct recording *recording, int32_t cpu, uint64_t time_ns);

/* The last owner change at or before a place in the trace; NULL if there is none. */
const struct owner_change *owner_change_at(const struct recording *recording,
					   const struct fragment *fragment,
					   const struct trace_source *source, uint64_t position);

#endif
