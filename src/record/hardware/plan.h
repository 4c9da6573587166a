/*
 * What a live recording will open, settled before anything runs.
 *
 * Each word of the event list goes to the first kind of event that claims it. The
 * kind adds attributes to the plan, and may add records and features to the file.
 * The rest of the recorder knows no kind. A new one needs a line in plan.c.
 */
#ifndef RECORD_HARDWARE_PLAN_H
#define RECORD_HARDWARE_PLAN_H

#include <sys/types.h>

#include "formats/perf/writer.h"
#include "record/common/event_spec.h"
#include "record/common/outcome.h"
#include "record/hardware/pmu.h"
#include "sightline_record.h"

struct plan;

struct live_event {
	/* As the file will name it. */
	const char *name;
	/* NULL for the event that carries the side band. */
	const struct live_kind *kind;
	/* The kind's own. Each hook is called for each event, so give shared state to just one. */
	void *state;
	/* What selects the event and its samples. Trailers, inheritance and enabling are added. */
	union event_attr attr;
	struct cpu_set cpus;
	/* For PERF_EVENT_IOC_SET_FILTER, or NULL. */
	const char *filter;
	/* It writes to an AUX buffer. No two events on one CPU can. */
	bool has_aux;
	/* Once it is open: the id of each of its descriptors, as its records carry it. */
	VEC(uint64_t) ids;
};

/* The hooks after @plan may be NULL. */
struct live_kind {
	bool (*claims)(const char *text);
	/* Adds events for @text, which lives as long as the plan. */
	struct sl_error *(*plan)(struct plan *plan, const char *text);
	/* What to do when the kernel refuses the event with @errnum; NULL for the usual advice. */
	const char *(*advise)(int errnum);
	/* The events are open and not yet enabled, and the file has no records. */
	struct sl_error *(*begin)(struct plan *plan, struct live_event *event,
				  struct perf_writer *writer);
	/* The last of the kernel's records is in the file. */
	struct sl_error *(*end)(struct plan *plan, struct live_event *event,
				struct perf_writer *writer);
	/* Always called, last. */
	void (*release)(struct live_event *event);
};

struct target {
	pid_t pid, tid;
};

/* An ETR that is to be emptied while we record, and the CPUs that trace into it. */
struct planned_etr {
	const char *name;
	struct cpu_set cpus;
};

struct plan {
	const struct sl_record_options *options;
	/* What stands before /sys: "" for this machine. */
	const char *root;
	/* @cpus are those that events may use: the online ones, or those that were asked for. */
	struct cpu_set online, cpus;
	/* The threads to attach to. Empty if the command, or whole CPUs, are recorded. */
	VEC(struct target) targets;
	bool cpu_wide, per_thread;
	/* What a recorded thread starts is recorded too. */
	bool inherits;
	/* The last is the one that carries the side band. */
	VEC(struct live_event *) events;

	/* A kind sets these. The size of each AUX buffer, unless the options give one: */
	uint64_t aux_bytes;
	/* Records for mappings that are not code, and for context switches. */
	bool wants_data_maps, wants_switches;
	/* The decoder needs the instructions that ran, not just their names. */
	bool wants_code, wants_kernel_text;
	/* Records carry no time, because perf would then look for timestamps in the trace. */
	bool timeless;
	/* Trace stops when its buffer is full; or it goes round in these, and we must look. */
	bool stops_when_full;
	VEC(struct planned_etr) etrs;
	/* Several CPUs trace into one sink; some sink writes frames, which have trace ids. */
	bool shares_sink, has_frames;

	/* Some event includes the kernel; some event has an AUX buffer. */
	bool has_kernel, has_aux;
	struct arena arena;
};

extern const struct live_kind etm_kind, spe_kind, watchpoint_kind, tracepoint_kind, sampled_kind;

/* Deinitialise @ret even after a failure. */
struct sl_error *plan_make(const struct sl_record_options *options, struct plan *ret);
/* The same, but only as far as the CPUs and the targets: it has no events. */
struct sl_error *plan_choose_scope(const struct sl_record_options *options, struct plan *ret);
void plan_deinit(struct plan *plan);

/* Adds an event of period 1, for user space, on all of the plan's CPUs. NULL without memory. */
struct live_event *plan_add_event(struct plan *plan, const struct live_kind *kind,
				  const char *name);
/* Applies the modifiers u and k. With neither, the kernel is included if that is permitted. */
void plan_set_levels(const struct plan *plan, struct live_event *event, bool user, bool kernel);
/* Also takes perf's NAME:u, which is NAME//u. */
struct sl_error *plan_parse_event(struct plan *plan, const char *text, struct event_spec *ret);
/* Applies the terms of @spec: period, freq, aux-action, and the terms and aliases of @pmu. */
struct sl_error *plan_set_terms(struct live_event *event, const struct pmu *pmu,
				const struct event_spec *spec);
/* Whether it pauses or resumes the event that has the AUX buffer. */
bool plan_acts_on_trace(const struct live_event *event);

#define plan_notice(plan, ...) notify((plan)->options, __VA_ARGS__)

#endif
