#include "formats/perf/switches.h"

static bool add(struct recording *recording, int32_t cpu, uint64_t time_ns, int32_t pid,
		int32_t tid)
{
	return cpu == ID_UNKNOWN || !time_ns ||
	       vec_push(&recording->switches,
			(struct task_switch){ (uint32_t)cpu, time_ns, pid, tid });
}

struct sl_error *perf_switches_add(const struct perf_record *record, const struct sample_id *id,
				   struct recording *recording)
{
	bool leaves = record->misc & PERF_RECORD_MISC_SWITCH_OUT;

	return add(recording, id->cpu, id->time_ns, leaves ? ID_UNKNOWN : id->pid,
		   leaves ? ID_UNKNOWN : id->tid) ?
		       NULL :
		       error_no_memory();
}

/* At the same time, a departure comes before an arrival. */
static int compare_switches(const void *left, const void *right)
{
	const struct task_switch *a = left, *b = right;

	if (a->cpu != b->cpu)
		return COMPARE(a->cpu, b->cpu);
	return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns) : COMPARE(a->tid, b->tid);
}

struct sl_error *perf_switches_finish(const struct perf_timeline *timeline,
				      struct recording *recording)
{
	struct task_switch *switches;
	size_t kept = 0;
	bool fits = true;

	if (recording->per_thread || !timeline->is_by_time)
		vec_deinit(&recording->switches);
	if (!recording->switches.count)
		return NULL;
	/* No switch marks the start of the first task, or the end of one that exits. */
	vec_for_each(marker, &timeline->markers)
		fits = fits && (!marker->is_start || add(recording, marker->cpu, marker->time_ns,
							 marker->pid, marker->tid));
	vec_for_each(event, &recording->events)
		fits = fits && (event->kind != EVENT_EXIT ||
				add(recording, event->cpu, event->time_ns, ID_UNKNOWN, ID_UNKNOWN));
	vec_sort(&recording->switches, compare_switches);
	switches = recording->switches.items;
	vec_for_each(change, &recording->switches)
		if (!kept || change->cpu != switches[kept - 1].cpu ||
		    change->tid != switches[kept - 1].tid || change->pid != switches[kept - 1].pid)
			switches[kept++] = *change;
	recording->switches.count = kept;
	return fits ? NULL : error_no_memory();
}
