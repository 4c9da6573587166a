/*
 * Putting events in order, and placing among them the records that start and
 * close trace. The kernel writes one ring per CPU or thread, and the recorder
 * copies ring after ring, so only times order the records of different rings.
 */
#ifndef FORMATS_PERF_TIMELINE_H
#define FORMATS_PERF_TIMELINE_H

#include "formats/perf/attrs.h"
#include "recording/recording.h"

/* An AUX or ITRACE_START record. */
struct marker {
	uint64_t time_ns;
	/* The bytes that an AUX record announces, in its buffer's stream. */
	uint64_t offset, size_bytes;
	/* Of the record. */
	uint64_t file_offset;
	int32_t pid, tid, cpu;
	/*
	 * As in a fragment. Until the timeline is ordered, the number of events and
	 * the number of rounds that come before it in the file.
	 */
	union {
		struct {
			uint32_t first_event, end_event;
		};
		struct {
			uint32_t events_before, rounds_before;
		};
	};
	/* Of an AUX record, once cut: the fragment that has all its bytes, or MAP_NONE. */
	uint32_t fragment;
	uint16_t flags;
	bool is_start;
	/*
	 * A start that no AUX record of its CPU closes. Its trace is in another CPU's
	 * buffer, or nowhere.
	 */
	bool is_silent;
};

/* All zeros is empty. */
struct perf_timeline {
	VEC(struct marker) markers;
	/* The number of events before each FINISHED_ROUND. */
	VEC(uint32_t) rounds;
	bool has_timed_event;
	/* An event during the recording has no time, so times cannot order them all. */
	bool needs_file_order;
	/* Once ordered: how many events are known to precede all trace. */
	uint32_t initial_events;
	/* Once ordered: the markers of different CPUs are in the order of their times. */
	bool is_by_time;
	/* Once cut: some trace had no AUX record. */
	bool has_unannounced;
};

/* Takes in an AUX, ITRACE_START or FINISHED_ROUND record, which follows @events events. */
struct sl_error *perf_timeline_add(struct perf_timeline *timeline, struct perf_record *record,
				   const struct sample_id *id, uint32_t events);
/* To be called for each event, in file order. */
void perf_timeline_note_event(struct perf_timeline *timeline, const struct sample_id *id);
/* Sorts the events and the markers, and sets each marker's bounds and silence. */
struct sl_error *perf_timeline_order(struct perf_timeline *timeline, bool per_thread,
				     struct recording *recording);
void perf_timeline_deinit(struct perf_timeline *timeline);

#endif
