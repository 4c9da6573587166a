#include "recording/switches.h"

#include "base/bisect.h"

static const struct task_id nobody = { ID_UNKNOWN, ID_UNKNOWN };

/* How many switches are of earlier CPUs, or of @cpu and no later than @time_ns. */
static size_t count_until(const struct recording *recording, uint64_t cpu, uint64_t time_ns)
{
	const struct task_switch *switches = recording->switches.items;

	return bisect(at, recording->switches.count,
		      switches[at].cpu != cpu ? switches[at].cpu < cpu :
						switches[at].time_ns <= time_ns);
}

bool switches_between(const struct recording *recording, int32_t cpu, uint64_t from_ns,
		      uint64_t to_ns, struct task_id *ret)
{
	const struct task_switch *switches = recording->switches.items;
	size_t at = count_until(recording, (uint32_t)cpu, from_ns);
	size_t end = count_until(recording, (uint32_t)cpu, to_ns);
	bool any = false;

	*ret = nobody;
	if (at && switches[at - 1].cpu == (uint32_t)cpu)
		at--;
	for (; at < end && (!any || ret->pid != ID_UNKNOWN); at++) {
		struct task_id task = { switches[at].pid, switches[at].tid };

		if (task.tid == ID_UNKNOWN)
			continue;
		if (any && task.pid != ret->pid)
			task = nobody;
		else if (any && task.tid != ret->tid)
			task.tid = ID_UNKNOWN;
		*ret = task;
		any = true;
	}
	return any;
}

bool switches_during(const struct recording *recording, int32_t cpu,
		     const struct fragment *fragment, struct task_id *ret)
{
	return switches_between(recording, cpu, fragment->start_ns,
				fragment->time_ns ? fragment->time_ns : UINT64_MAX, ret);
}

struct task_id switches_at(const struct recording *recording, int32_t cpu, uint64_t time_ns)
{
	const struct task_switch *switches = recording->switches.items;
	size_t end = count_until(recording, (uint32_t)cpu, time_ns);

	/* No two departures follow each other. */
	if (end && switches[end - 1].tid == ID_UNKNOWN)
		end--;
	if (!end || switches[end - 1].cpu != (uint32_t)cpu)
		return nobody;
	return (struct task_id){ switches[end - 1].pid, switches[end - 1].tid };
}

const struct owner_change *owner_change_at(const struct recording *recording,
					   const struct fragment *fragment,
					   const struct trace_source *source, uint64_t position)
{
	const struct owner_change *changes = recording->owner_changes.items;

	if (!recording->owner_changes.count)
		return NULL;
	uint32_t in = (uint32_t)(fragment - recording->fragments.items);
	uint32_t of = (uint32_t)(source - recording->sources.items);
	size_t end = bisect(at, recording->owner_changes.count,
			    changes[at].fragment != in ? changes[at].fragment < in :
			    changes[at].source != of   ? changes[at].source < of :
							 changes[at].position <= position);

	return end && changes[end - 1].fragment == in && changes[end - 1].source == of ?
		       &changes[end - 1] :
		       NULL;
}
