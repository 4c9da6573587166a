#include "record/hardware/collector.h"

#include <unistd.h>

#include "os/clock.h"
#include "record/hardware/etr_gauge.h"

#define AUX_LOSSES (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL | PERF_AUX_FLAG_COLLISION)
/* A header, three fields and our longest trailer. */
#define AUX_WORDS_MAX 8

/* What is known of a ring, from its records. */
struct lane {
	struct collector *collector;
	struct live_ring *ring;
	/* A traced thread runs, on this CPU. */
	bool is_running;
	unsigned cpu;
	/* We have disabled its trace. */
	bool is_off;
	/* Its trace ran out of room; the kernel may have disabled it. */
	bool is_full, is_stalled;
};

struct etr {
	struct etr_gauge gauge;
	const struct cpu_set *cpus;
	/* Something ran while we had trace disabled; the file has yet to say so. */
	bool was_missed, has_hole;
};

/* A sample starts with the id, ip, tid and time; any other record ends with time, cpu and id. */
static uint64_t time_of(const struct collector *collector, const struct perf_event_header *record)
{
	const uint64_t *words = (const void *)record;
	bool has_cpu = collector->writer->sample_type & PERF_SAMPLE_CPU;

	if (collector->plan->timeless)
		return 0;
	return words[record->type == PERF_RECORD_SAMPLE ? 4 : record->size / 8 - 2 - has_cpu];
}

/* These two are not for samples, and need records that name their CPU. */
static size_t cpu_word(const struct perf_event_header *record)
{
	return record->size / 8 - 2;
}

static pid_t pid_of(const struct collector *collector, const struct perf_event_header *record)
{
	return (pid_t)((const uint64_t *)record)[cpu_word(record) - 1 - !collector->plan->timeless];
}

static struct etr *etr_of(const struct lane *lane)
{
	vec_for_each(etr, &lane->collector->etrs) {
		if (cpu_set_has(etr->cpus, lane->cpu))
			return etr;
	}
	return NULL;
}

static void note_start(struct lane *lane, const struct perf_event_header *record)
{
	struct collector *collector = lane->collector;

	if (!collector->plan->wants_code)
		return;
	pid_t pid = pid_of(collector, record);

	lane->cpu = (uint32_t)((const uint64_t *)record)[cpu_word(record)];
	lane->is_running = pid && pid != collector->own_pid;
	collector->untraced_turns += lane->is_running && !lane->ring->has_aux &&
				     cpu_set_has(&collector->plan->cpus, lane->cpu);
	struct etr *etr = lane->is_off && lane->is_running ? etr_of(lane) : NULL;

	if (etr)
		etr->was_missed = true;
}

static void take_aux(struct lane *lane, const struct perf_event_header *record)
{
	struct collector *collector = lane->collector;
	struct etr *etr = etr_of(lane);
	uint64_t words[AUX_WORDS_MAX], *size_bytes = &words[2], *flags = &words[3];

	memcpy(words, record, MIN(record->size, sizeof(words)));
	if (*flags & PERF_AUX_FLAG_TRUNCATED) {
		lane->is_full = lane->is_stalled = true;
		collector->failed_starts += !*size_bytes;
	}
	if (etr && *size_bytes) {
		etr_gauge_note_empty(&etr->gauge, *size_bytes, now_ms());
		*flags |= etr->has_hole ? PERF_AUX_FLAG_TRUNCATED : 0;
		etr->has_hole = false;
	}
	collector->result->trace_losses += !!(*flags & AUX_LOSSES);
	/*
	 * A perf that knows of trace ids needs the CPU in a thread's records, and an older one
	 * finds no buffer for an AUX record that has it. Each reads its own kernel's files.
	 */
	if (collector->plan->per_thread && collector->plan->wants_code && !collector->has_trace_ids)
		words[cpu_word(record)] = (uint32_t)ID_UNKNOWN;
	perf_write_record(collector->writer, (const void *)words);
}

static void postpone(struct collector *collector, const struct perf_event_header *record)
{
	if (!vec_reserve(&collector->postponed, record->size / 8)) {
		collector->out_of_memory = true;
		return;
	}
	memcpy(collector->postponed.items + collector->postponed.count, record, record->size);
	collector->postponed.count += record->size / 8;
}

/* For a FORK or an EXIT, which start with the pid, its parent and the tid. */
static bool is_of_descendant(const struct collector *collector,
			     const struct perf_event_header *record)
{
	const pid_t *ids = (const void *)(record + 1);

	return ids[0] == ids[2] && ids[0] != collector->program_pid;
}

static void take_record(void *context, const struct perf_event_header *record)
{
	struct lane *lane = context;
	struct collector *collector = lane->collector;
	struct sl_record_result *result = collector->result;

	collector->latest_ns = MAX(collector->latest_ns, time_of(collector, record));
	if (record->type == PERF_RECORD_AUX) {
		take_aux(lane, record);
		return;
	}
	/* perf refuses a thread's raw trace that has two ids, and nothing else needs them. */
	if (record->type == PERF_RECORD_AUX_OUTPUT_HW_ID && collector->has_trace_ids &&
	    collector->plan->per_thread && !collector->plan->has_frames)
		return;
	bool is_written = perf_write_record(collector->writer, record);

	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		result->samples += is_written;
		break;
	case PERF_RECORD_LOST:
		result->lost_records += ((const uint64_t *)record)[2];
		break;
	case PERF_RECORD_FORK:
		result->untraced_threads +=
			!collector->plan->cpu_wide && !collector->plan->inherits;
		collector->has_company |= collector->plan->inherits;
		collector->descendants += is_of_descendant(collector, record);
		postpone(collector, record);
		break;
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_COMM:
		postpone(collector, record);
		break;
	case PERF_RECORD_AUX_OUTPUT_HW_ID:
		collector->has_trace_ids = true;
		break;
	case PERF_RECORD_ITRACE_START:
		note_start(lane, record);
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		if (record->misc & PERF_RECORD_MISC_SWITCH_OUT)
			lane->is_running = false;
		else
			note_start(lane, record);
		break;
	case PERF_RECORD_EXIT:
		lane->is_running &= collector->plan->cpu_wide;
		collector->descendants -= is_of_descendant(collector, record);
		break;
	default:
		break;
	}
}

static void read_records(struct collector *collector)
{
	vec_for_each(lane, &collector->lanes)
		ring_read_records(lane->ring, take_record, lane);
}

/* This opens files, which may be slow. */
static void note_code(struct collector *collector)
{
	struct code_watch *watch = &collector->binaries->watch;

	for (size_t at = 0; at < collector->postponed.count;) {
		const struct perf_event_header *record =
			(const void *)&collector->postponed.items[at];
		/* The pid; in a FORK also its parent's, which is the same for a thread. */
		uint64_t pids = collector->postponed.items[at + 1];
		uint64_t time_ns = time_of(collector, record);

		if (record->type == PERF_RECORD_MMAP2)
			binaries_note_record(collector->binaries, record, time_ns);
		else if (record->type == PERF_RECORD_FORK && (pid_t)pids != (pid_t)(pids >> 32))
			code_watch_note_process(watch, (pid_t)pids, (pid_t)(pids >> 32), time_ns);
		else if (record->type == PERF_RECORD_COMM &&
			 record->misc & PERF_RECORD_MISC_COMM_EXEC)
			code_watch_note_process(watch, (pid_t)pids, ID_UNKNOWN, 0);
		at += record->size / 8;
	}
	collector->postponed.count = 0;
}

static void restart(struct lane *lane)
{
	const struct collector *collector = lane->collector;

	/* The kernel may stop a full TRBE or SPE, and yet leave its event enabled. */
	if (lane->is_full && collector->plan->stops_when_full)
		descriptors_switch_trace(collector->descriptors, lane->ring, false);
	descriptors_switch_trace(collector->descriptors, lane->ring, true);
	lane->is_full = false;
}

static void copy_trace(struct collector *collector, bool restarts)
{
	vec_for_each(lane, &collector->lanes) {
		uint64_t size_bytes = ring_copy_trace(lane->ring, collector->writer);

		collector->result->trace_bytes += size_bytes;
		if (!size_bytes || !restarts)
			continue;
		/* With no room at all, the kernel writes no record to say so. */
		lane->is_full |= size_bytes + getpagesize() > lane->ring->trace_bytes;
		restart(lane);
		/* The kernel disables a little later, so collector_retry() repeats this. */
		lane->is_stalled = true;
	}
}

static bool is_in_use(const struct collector *collector, const struct etr *etr)
{
	vec_for_each(lane, &collector->lanes) {
		if (lane->is_running && cpu_set_has(etr->cpus, lane->cpu))
			return true;
	}
	return collector->plan->cpu_wide;
}

static void turn_off(struct collector *collector, struct etr *etr, bool running_too)
{
	vec_for_each(lane, &collector->lanes) {
		if (lane->is_off || !cpu_set_has(etr->cpus, lane->cpu) ||
		    (lane->is_running && !running_too))
			continue;
		descriptors_switch_trace(collector->descriptors, lane->ring, false);
		lane->is_off = true;
		etr->was_missed |= lane->is_running;
	}
}

static bool preempt(struct collector *collector, const struct etr *etr)
{
	bool all = true;

	vec_for_each(lane, &collector->lanes) {
		if (lane->is_running && cpu_set_has(etr->cpus, lane->cpu))
			all = all && cpu_holds_take(&collector->holds, lane->cpu);
	}
	return all;
}

static void empty_by_disabling(struct collector *collector, struct etr *etr)
{
	const struct plan *plan = collector->plan;

	/* No hold keeps the kernel itself off a CPU. */
	etr->was_missed = plan->cpu_wide && plan->wants_kernel_text;
	turn_off(collector, etr, false);
	preempt(collector, etr);
	read_records(collector);
	turn_off(collector, etr, true);
	vec_for_each(lane, &collector->lanes) {
		if (lane->is_off)
			descriptors_switch_trace(collector->descriptors, lane->ring, true);
	}
	read_records(collector);
	vec_for_each(lane, &collector->lanes)
		lane->is_off = false;
	etr->has_hole |= etr->was_missed;
}

static void empty_etr(struct collector *collector, struct etr *etr)
{
	cpu_holds_begin(&collector->holds);
	/* We may have been preempted since we last learnt who runs. */
	read_records(collector);
	/* A thread that is alone has nobody to race with. */
	if (collector->has_company || !preempt(collector, etr))
		empty_by_disabling(collector, etr);
	cpu_holds_end(&collector->holds);
	read_records(collector);
}

static void serve_etrs(struct collector *collector)
{
	vec_for_each(etr, &collector->etrs) {
		struct etr_gauge *gauge = &etr->gauge;
		bool was_sized = gauge->size_bytes;

		if (!is_in_use(collector, etr))
			etr_gauge_note_empty(gauge, 0, now_ms());
		else if (etr_gauge_is_due(gauge, now_ms()))
			empty_etr(collector, etr);
		if (!was_sized && gauge->size_bytes && gauge->size_bytes < gauge->ring_bytes)
			plan_notice(
				collector->plan,
				"the kernel could give %s only %uK; ask for less with -m,SIZE, or boot with a larger cma=",
				gauge->name, (unsigned)(gauge->size_bytes >> 10));
	}
}

struct sl_error *collector_begin(struct collector *collector, pid_t program_pid)
{
	const struct plan *plan = collector->plan;
	uint64_t ring_bytes = 0;
	bool fits = true;

	collector->own_pid = getpid();
	collector->program_pid = program_pid;
	collector->has_company = plan->cpu_wide || plan->targets.count > 1;
	vec_for_each(ring, &collector->descriptors->rings) {
		struct lane lane = { .collector = collector, .ring = ring, .cpu = ring->cpu };

		ring_bytes = MAX(ring_bytes, ring->trace_bytes);
		fits = fits && (!ring->control || vec_push(&collector->lanes, lane));
	}
	vec_for_each(planned, &plan->etrs) {
		struct etr etr = {
			.gauge = { .root = plan->root,
				   .name = planned->name,
				   .ring_bytes = ring_bytes,
				   .empty_ms = now_ms() },
			.cpus = &planned->cpus,
		};

		fits = fits && vec_push(&collector->etrs, etr);
	}
	return fits ? NULL : error_no_memory();
}

int collector_patience_ms(const struct collector *collector, int most_ms)
{
	uint64_t time_ms = now_ms(), end_ms = time_ms + most_ms;

	/* Also while it is idle, as nothing wakes us when a thread starts to run. */
	vec_for_each(etr, &collector->etrs)
		end_ms = MIN(end_ms, etr->gauge.next_look_ms);
	return (int)(MAX(end_ms, time_ms) - time_ms);
}

void collector_serve(struct collector *collector)
{
	read_records(collector);
	serve_etrs(collector);
	if (!collector->plan->options->snapshot)
		copy_trace(collector, true);
	note_code(collector);
}

void collector_retry(struct collector *collector)
{
	/* Not at once: an event that cannot start would fail again as fast as we enable it. */
	vec_for_each(lane, &collector->lanes) {
		if (lane->is_stalled)
			restart(lane);
		lane->is_stalled = false;
	}
}

static void turn_lanes_off(struct collector *collector, bool running_too)
{
	vec_for_each(lane, &collector->lanes) {
		if (lane->is_off || (lane->is_running && !running_too))
			continue;
		descriptors_switch_trace(collector->descriptors, lane->ring, false);
		lane->is_off = true;
	}
}

/*
 * Threads that are all told to stop do so together, and a shared sink would lose its trace. So
 * they leave their CPUs one by one first. Without real-time priority that would take too long.
 */
static void pause_shared_sink(struct collector *collector, void (*hold)(void *context),
			      void *context)
{
	bool is_late = false;

	cpu_holds_begin(&collector->holds);
	read_records(collector);
	turn_lanes_off(collector, false);
	vec_for_each(lane, &collector->lanes) {
		if (lane->is_running && collector->holds.is_raised)
			cpu_holds_take(&collector->holds, lane->cpu);
	}
	turn_lanes_off(collector, true);
	read_records(collector);
	hold(context);
	cpu_holds_end(&collector->holds);
	vec_for_each(lane, &collector->lanes) {
		is_late |= lane->is_running;
		lane->is_off = false;
	}
	collector->late_holds += is_late;
}

void collector_pause(struct collector *collector, void (*hold)(void *context), void *context)
{
	if (hold && collector->plan->shares_sink) {
		pause_shared_sink(collector, hold, context);
		return;
	}
	if (hold)
		hold(context);
	descriptors_switch_trace(collector->descriptors, NULL, false);
}

void collector_save(struct collector *collector)
{
	read_records(collector);
	copy_trace(collector, false);
}

void collector_resume(struct collector *collector)
{
	descriptors_switch_trace(collector->descriptors, NULL, true);
}

struct sl_error *collector_end(struct collector *collector, bool saves, struct record_origin origin)
{
	struct sl_record_result *result = collector->result;

	descriptors_switch(collector->descriptors, false, false);
	descriptors_switch(collector->descriptors, true, false);
	read_records(collector);
	if (saves)
		copy_trace(collector, false);
	note_code(collector);
	origin.time_ns = collector->latest_ns;
	vec_for_each(etr, &collector->etrs) {
		if (etr->has_hole)
			perf_write_aux(collector->writer, &origin, 0, 0, PERF_AUX_FLAG_TRUNCATED);
		result->trace_losses += etr->has_hole;
	}
	/* The kernel reports a loss in the next record that fits, and there may have been none. */
	uint64_t lost = descriptors_count_lost(collector->descriptors);

	if (lost > result->lost_records) {
		perf_write_lost(collector->writer, &origin, lost - result->lost_records);
		result->lost_records = lost;
	}
	return collector->out_of_memory ? error_no_memory() : NULL;
}

void collector_deinit(struct collector *collector)
{
	cpu_holds_deinit(&collector->holds);
	vec_deinit(&collector->lanes);
	vec_deinit(&collector->etrs);
	vec_deinit(&collector->postponed);
}
