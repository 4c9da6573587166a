#include "analysis/sampling.h"

#include "api/results.h"

#define SIGHTINGS 1024
#define SIGHTING_SHIFT 16

/* An answer of space_find(), kept for the samples that follow. */
struct sighting {
	struct view view;
	struct placement placement;
};

static struct sl_error *widen_extent(void *context, const struct placed_sample *placed)
{
	struct span *extent = context;

	if (placed->sample.time_ns) {
		extent->start = MIN(extent->start, placed->sample.time_ns);
		extent->stop = MAX(extent->stop, placed->sample.time_ns);
	}
	return NULL;
}

static struct sl_error *choose_spans(struct sampling *sampling, const char *time)
{
	struct span extent = { UINT64_MAX, 0 };
	struct sample_walk walk = sampling->walk;
	bool in_percent;
	struct sl_error *error = spans_read(time, &sampling->spans, &in_percent);

	walk.in_order = false;
	walk.visit = widen_extent;
	walk.context = &extent;
	if (!error)
		error = samples_walk(&walk);
	if (!error && !extent.stop)
		return error_create(
			SL_ERROR_INPUT,
			"%s: no span of time can be chosen: its samples have no times; record with -T, or SPE with ts_enable=1",
			walk.recording->path);
	if (!error && in_percent)
		spans_place(&sampling->spans, extent);
	return error;
}

static struct sl_error *admit(void *context, const struct placed_sample *placed)
{
	struct sampling *sampling = context;
	struct sl_error *error = run_check_cancelled(sampling->cancelled);

	if (error || !spans_admit(&sampling->spans, placed->sample.time_ns, 1))
		return error;
	return sampling->visit(sampling->context, placed);
}

struct sl_error *sampling_run(
	struct sampling *sampling, const struct run_options *run, const char *time, bool in_order,
	struct sl_error *(*visit)(void *context, const struct placed_sample *sample), void *context)
{
	struct sl_error *error;

	sampling->walk = (struct sample_walk){ .recording = run->recording,
					       .space = run->space,
					       .in_order = in_order,
					       .visit = admit,
					       .context = sampling };
	sampling->cancelled = run->cancelled;
	sampling->visit = visit;
	sampling->context = context;
	sampling->sightings = calloc(SIGHTINGS, sizeof(*sampling->sightings));
	if (!sampling->sightings)
		return error_no_memory();
	error = time ? choose_spans(sampling, time) : NULL;
	return error ? error : samples_walk(&sampling->walk);
}

void sampling_deinit(struct sampling *sampling)
{
	ledger_deinit(&sampling->ledger);
	free(sampling->sightings);
}

static enum gap_reason locate(struct sampling *sampling, const struct placed_sample *placed,
			      uint64_t address, struct placement *ret)
{
	struct sighting *seen =
		&sampling->sightings[hash_pair(address >> SIGHTING_SHIFT, placed->view.history) %
				     SIGHTINGS];
	enum gap_reason reason = GAP_NONE;

	if (address < seen->placement.start || address >= seen->placement.end ||
	    !same_view(&seen->view, &placed->view)) {
		seen->view = placed->view;
		reason = space_find(sampling->walk.space, &placed->view, address, &seen->placement);
		if (reason)
			seen->placement = (struct placement){ 0 };
	}
	*ret = seen->placement;
	return reason;
}

struct placement sampling_locate(struct sampling *sampling, const struct placed_sample *placed,
				 uint64_t address)
{
	struct placement placement = { 0 };

	if (!sample_is_guests(&placed->sample))
		locate(sampling, placed, address, &placement);
	return placement;
}

static void add_gap(struct sampling *sampling, const struct ledger_gap *gap)
{
	if (gap->count && !ledger_add_gap(&sampling->ledger, gap))
		sampling->out_of_memory = true;
}

struct placement sampling_locate_ip(struct sampling *sampling, const struct placed_sample *placed)
{
	struct placement placement = { 0 };
	enum gap_reason reason = sample_is_guests(&placed->sample) ?
					 GAP_UNMAPPED :
					 locate(sampling, placed, placed->sample.ip, &placement);

	if (reason && placed->sample.fields & PERF_SAMPLE_IP)
		add_gap(sampling, &(struct ledger_gap){ .reason = reason,
							.count = 1,
							.addresses = { placed->sample.ip },
							.address_count = 1 });
	return placement;
}

void sampling_note_unnamed(struct sampling *sampling, struct code *code)
{
	struct code_span span;
	enum gap_reason reason =
		code && code_problem(code) ? code_span_at(code, 0, &span) : GAP_NONE;

	if (reason)
		add_gap(sampling,
			&(struct ledger_gap){ .reason = reason, .code = code, .count = 1 });
}

struct sl_error *sampling_ledger(struct sampling *sampling, struct arena *arena,
				 const struct sl_ledger **ret)
{
	/* Where the usual advice is about trace. */
	static const char *const messages[GAP_REASON_COUNT] = {
		[GAP_BAD_PACKET] =
			"samples that are cut short or make no sense were left out; unless a buffer was full, copy or record the file again",
		[GAP_NO_TIME] =
			"some samples have no time, so they are in no span of it; leave out --time to see them",
		[GAP_UNMAPPED] =
			"samples fell where the recording has no code: in a guest, or in a kernel whose addresses were hidden; for the kernel, record as root",
	};
	const struct sample_walk *walk = &sampling->walk;

	add_gap(sampling, &(struct ledger_gap){ .reason = GAP_BAD_PACKET, .count = walk->damaged });
	add_gap(sampling, &(struct ledger_gap){ .reason = GAP_NO_TIME,
						.count = sampling->spans.untimed_instructions });
	add_gap(sampling, &(struct ledger_gap){ .reason = GAP_NOT_READ, .count = walk->stop });
	vec_for_each(gap, &sampling->ledger.gaps)
		gap->message = messages[gap->reason];
	if (sampling->out_of_memory ||
	    !ledger_close(&sampling->ledger, walk->recording, walk->space))
		return error_no_memory();
	return result_sample_ledger(arena, walk->recording, &sampling->ledger, walk->visited, ret);
}
