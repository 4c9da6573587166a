/* The kernel's tracepoints, written GROUP:NAME, with a sample for each hit. */
#include "formats/perf/tracing_data.h"
#include "os/tracefs.h"
#include "record/hardware/plan.h"

struct kernel_tracepoint {
	const char *group;
	char_vec format;
};

static struct sl_error *describe(struct plan *plan, struct live_event *event, const char *name)
{
	CLEANUP(tracefs_close) struct tracefs tracefs = { 0 };
	struct kernel_tracepoint *tracepoint = event->state;
	uint64_t id;

	if (!tracefs_open(&tracefs, plan->root))
		return error_create(
			SL_ERROR_SYSTEM,
			"event '%s': cannot read the kernel's tracepoints in /sys/kernel/tracing; run as root. An SDT probe is written sdt_PROVIDER:NAME",
			event->name);
	if (!sysfs_number(&id, "%s/%s/%s/id", tracefs.events, tracepoint->group, name) ||
	    !sysfs_contents(&tracepoint->format, "%s/%s/%s/format", tracefs.events,
			    tracepoint->group, name))
		return error_create(
			SL_ERROR_USAGE,
			"there is no tracepoint %s:%s; see /sys/kernel/tracing/available_events. An SDT probe is written sdt_PROVIDER:NAME",
			tracepoint->group, name);
	event->attr.fields.type = PERF_TYPE_TRACEPOINT;
	event->attr.fields.config = id;
	return NULL;
}

static struct sl_error *plan_tracepoint(struct plan *plan, const char *text)
{
	struct kernel_tracepoint *tracepoint = arena_alloc(&plan->arena, sizeof(*tracepoint));
	const char *group = arena_copy(&plan->arena, text, strcspn(text, ":"));
	struct live_event *event =
		tracepoint && group ? plan_add_event(plan, &tracepoint_kind, text) : NULL;
	struct event_spec spec;

	if (!event)
		return error_no_memory();
	tracepoint->group = group;
	event->state = tracepoint;
	struct sl_error *error = plan_parse_event(plan, text + strlen(group) + 1, &spec);

	if (error || (error = describe(plan, event, spec.pmu)))
		return error;
	/* Most are hit in the kernel, whatever the trace is of. */
	plan_set_levels(plan, event, spec.user || !spec.kernel, spec.kernel || !spec.user);
	event->attr.fields.sample_type = PERF_SAMPLE_RAW;
	event->attr.fields.sample_period = MAX(plan->options->period, 1);
	return plan_set_terms(
		event, &(struct pmu){ plan->root, "tracepoint", PERF_TYPE_TRACEPOINT }, &spec);
}

/* The first writes the formats of all. */
static struct sl_error *end_tracepoint(struct plan *plan, struct live_event *event,
				       struct perf_writer *writer)
{
	size_t count = 0;

	vec_for_each(item, &plan->events) {
		if ((*item)->kind == &tracepoint_kind && !count++ && *item != event)
			return NULL;
	}
	tracing_data_begin(writer, count);
	vec_for_each(item, &plan->events) {
		const struct kernel_tracepoint *tracepoint = (*item)->state;

		if ((*item)->kind == &tracepoint_kind)
			tracing_data_add(writer, "", tracepoint->group, tracepoint->format.items,
					 tracepoint->format.count);
	}
	tracing_data_end(writer);
	return NULL;
}

static void release_tracepoint(struct live_event *event)
{
	vec_deinit(&((struct kernel_tracepoint *)event->state)->format);
}

const struct live_kind tracepoint_kind = {
	.plan = plan_tracepoint,
	.end = end_tracepoint,
	.release = release_tracepoint,
};
