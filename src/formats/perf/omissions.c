#include "formats/perf/omissions.h"

#define VERSION 1

static const char *const messages[OMISSION_COUNT] = {
	[OMITTED_AT_MAX_SIZE] =
		"the recording stopped at its largest size, so the rest of the run is missing; raise --max-size, or record less",
	[OMITTED_THREADS] =
		"threads or processes were started that --per-thread does not follow; record without it",
	[OMITTED_SURVIVORS] =
		"processes outlived the program, and the rest of their run is missing; have the program wait for them",
	[OMITTED_TURNS] =
		"threads ran on CPUs that cannot trace; keep the program on the others (taskset), and see `sightline doctor`",
	[OMITTED_AT_SNAPSHOTS] =
		"when a trigger stopped the trace, other threads ran on for a moment before they were held; record as root, which holds them first",
};

void perf_omissions_write(struct perf_writer *writer, const struct omissions *omissions)
{
	if (!memcmp(omissions, &(struct omissions){ 0 }, sizeof(*omissions)))
		return;
	perf_feature_bytes(writer, WRITER_OMISSIONS, &(uint64_t){ VERSION }, sizeof(uint64_t));
	perf_feature_bytes(writer, WRITER_OMISSIONS, omissions->counts, sizeof(omissions->counts));
}

/* The last AUX records announce trace for which the file had no room. That is no damage. */
static void blame_max_size(struct recording *recording)
{
	size_t kept = 0;

	vec_for_each(fragment, &recording->fragments) {
		if (fragment->lost_after != GAP_TRACE_MISSING)
			continue;
		fragment->lost_after = GAP_NONE;
		fragment->missing_bytes = 0;
	}
	vec_for_each(gap, &recording->gaps) {
		if (gap->reason != GAP_TRACE_MISSING)
			recording->gaps.items[kept++] = *gap;
	}
	recording->gaps.count = kept;
}

struct sl_error *perf_omissions_read(struct reader body, struct recording *recording)
{
	struct sl_error *error = NULL;

	if (body.overrun || read_u64(&body) != VERSION)
		return NULL;
	for (unsigned kind = 0; !error && kind < OMISSION_COUNT; kind++) {
		uint64_t count = read_u64(&body);

		if (count && kind == OMITTED_AT_MAX_SIZE)
			blame_max_size(recording);
		if (count)
			error = recording_add_gap(recording, GAP_UNTRACED, MIN(count, UINT32_MAX),
						  0, "%s: %s", recording->path, messages[kind]);
	}
	return error;
}
