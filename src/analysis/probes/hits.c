#include "analysis/probes/hits.h"

#include "analysis/excerpt.h"
#include "analysis/interned.h"
#include "analysis/probes/timed_hits.h"
#include "analysis/sampling.h"
#include "api/results.h"
#include "sdt/definition.h"
#include "sdt/hit_fields.h"
#include "sdt/tracepoints.h"

/* How often a thread went through a site on a CPU. */
struct site_count {
	const struct traced_site *site;
	const struct thread *thread;
	int32_t cpu;
	uint64_t count;
};

struct walker {
	struct hit_walk *walk;
	struct interned interned;
	struct sl_value values[SDT_ARGUMENTS_MAX];
	const struct sl_value *value_list[SDT_ARGUMENTS_MAX];

	/* For samples. */
	struct tracepoints tracepoints;
	struct sampling sampling;
	struct ledger_gap unavailable;

	/* For trace. */
	struct sites sites;
	struct spans spans;
	bool has_perf_clock;
};

static bool is_probe(const struct sampled_event *event)
{
	return event->type == PERF_TYPE_TRACEPOINT &&
	       !strncmp(event->name, SDT_GROUP_PREFIX, strlen(SDT_GROUP_PREFIX));
}

bool recording_is_of_probes(const struct recording *recording)
{
	bool found = false;

	vec_for_each(event, &recording->sampled_events) {
		if (is_probe(event))
			found = true;
		else if (event->type != PERF_TYPE_SOFTWARE || event->config != PERF_COUNT_SW_DUMMY)
			return false;
	}
	return found;
}

/* Completes @hit from @keys and its place in @code, and shows it if the filter lets it. */
static struct sl_error *deliver(struct walker *walker, struct sl_hit *hit, const struct keys *keys,
				struct code *code, uint64_t offset)
{
	const struct sl_location *location;
	struct sl_error *error = intern_location(&walker->interned, code, offset, &location);

	if (error || !location_passes(location) ||
	    !filter_passes(walker->walk->filter, ~KEYS_OF_CODE, keys))
		return error;
	hit->comm = keys->comm;
	hit->dso = location->dso;
	hit->symbol = walker->walk->in_order ? location->symbol : location_distinct_name(location);
	hit->pid = keys->pid;
	hit->tid = keys->tid;
	hit->cpu = keys->cpu;
	hit->arguments = walker->value_list;
	return walker->walk->visit(walker->walk, hit);
}

static struct sl_error *take_sample(void *context, const struct placed_sample *placed)
{
	struct walker *walker = context;
	const struct sample *sample = &placed->sample;
	const struct tracepoint *tracepoint = tracepoint_of(&walker->tracepoints, sample->event);
	struct sl_hit hit = { .time_ns = sample->time_ns, .ip = sample->ip, .count = 1 };
	struct keys keys = sample_keys(placed);

	if (!tracepoint || !tracepoint_decode(tracepoint, sample->raw, &hit.ip, walker->values)) {
		walker->sampling.walk.damaged += tracepoint || is_probe(sample->event);
		walker->sampling.walk.visited--;
		return NULL;
	}
	hit.event = tracepoint->name;
	hit.argument_count = tracepoint->argument_count;
	for (const struct sl_value *value = walker->values;
	     value < walker->values + hit.argument_count; value++)
		walker->unavailable.count += value->is_string ? !value->string : !value->kind;
	struct placement text = sampling_locate(&walker->sampling, placed, hit.ip);
	struct sl_error *error = deliver(walker, &hit, &keys, text.code, hit.ip - text.bias);

	walker->sampling.walk.stop = walker->walk->stop;
	return error;
}

static struct sl_error *walk_samples(struct walker *walker, struct arena *arena,
				     const struct sl_ledger **ret)
{
	const struct hit_walk *walk = walker->walk;
	struct sl_error *error = tracepoints_read(walk->run->recording, &walker->tracepoints);

	if (!error)
		error = sampling_run(&walker->sampling, walk->run, walk->time, walk->in_order,
				     take_sample, walker);
	if (!error && walker->unavailable.count &&
	    !ledger_add_gap(&walker->sampling.ledger, &walker->unavailable))
		return error_no_memory();
	return error ? error : sampling_ledger(&walker->sampling, arena, ret);
}

static struct sl_error *deliver_traced(struct walker *walker, struct site_count found, uint64_t ip,
				       uint64_t time_ns)
{
	struct sl_hit hit = { .event = found.site->event,
			      .time_ns = time_ns,
			      .ip = ip,
			      .argument_count = found.site->argument_count,
			      .count = found.count };
	struct keys keys = KEYS_UNKNOWN;

	if (found.thread)
		keys = (struct keys){ .comm = found.thread->comm,
				      .pid = found.thread->pid,
				      .tid = found.thread->tid };
	keys.cpu = found.cpu;
	return deliver(walker, &hit, &keys, found.site->code, found.site->offset);
}

static struct sl_error *take_block(void *context, const struct trace_source *source,
				   const struct block_hit *hit, bool *stop_ret)
{
	struct walker *walker = context;
	struct sl_error *error = NULL;

	if (!spans_admit(&walker->spans, hit->time, hit->instructions))
		return NULL;
	for (uint32_t i = hit->sites.first; !error && !walker->walk->stop && i < hit->sites.end;
	     i++) {
		const struct traced_site *site = &walker->sites.list.items[i];

		error = deliver_traced(
			walker, (struct site_count){ site, hit->thread, source->cpu, 1 },
			site->offset + hit->bias, walker->has_perf_clock ? hit->time : 0);
	}
	*stop_ret = walker->walk->stop;
	return error;
}

static int compare_counts(const void *left, const void *right)
{
	const struct site_count *a = left, *b = right;

	if (a->site->code != b->site->code)
		return COMPARE(code_index(a->site->code), code_index(b->site->code));
	if (a->site != b->site)
		return COMPARE(a->site, b->site);
	if (a->thread != b->thread)
		return COMPARE(a->thread ? a->thread->index : 0, b->thread ? b->thread->index : 0);
	return COMPARE(a->cpu, b->cpu);
}

static struct sl_error *deliver_counts(struct walker *walker, const struct tally *tally)
{
	VEC(struct site_count) counts = { 0 };
	struct sl_error *error = NULL;

	vec_for_each(row, &tally->rows) {
		struct site_span span = sites_in_block(&walker->sites, &row->block);

		for (uint32_t i = span.first; !error && row->count && i < span.end; i++) {
			if (!vec_push(&counts,
				      (struct site_count){ &walker->sites.list.items[i],
							   row->thread, row->cpu, row->count }))
				error = error_no_memory();
		}
	}
	vec_sort(&counts, compare_counts);
	vec_for_each(found, &counts)
		error = error ? error : deliver_traced(walker, *found, 0, 0);
	vec_deinit(&counts);
	return error;
}

/* A tally gives the counts. Only order and time take a second pass, and only if there are hits. */
static struct sl_error *deliver_all(struct walker *walker, const struct tally *tally)
{
	const struct hit_walk *walk = walker->walk;
	uint64_t hit_count = 0;

	vec_for_each(row, &tally->rows) {
		struct site_span span;

		if (!sites_read(&walker->sites, row->block.code))
			return error_no_memory();
		span = sites_in_block(&walker->sites, &row->block);
		hit_count += span.first < span.end ? row->count : 0;
	}
	if (!hit_count)
		return NULL;
	if (!walk->in_order && !walker->spans.count)
		return deliver_counts(walker, tally);
	return timed_hits_visit(walk->run, &walker->sites, hit_count,
				(struct hit_visitor){ take_block, walker });
}

static struct sl_error *walk_trace(struct walker *walker, struct arena *arena,
				   const struct sl_ledger **ret)
{
	const struct hit_walk *walk = walker->walk;
	CLEANUP(tally_deinit) struct tally tally = { 0 };
	struct sl_error *error = spans_parse(walk->run, walk->time, &walker->spans);

	walker->has_perf_clock = trace_clock_of(walk->run->recording, NULL) == TRACE_CLOCK_PERF;
	if (!error)
		error = run_tally(walk->run, TALLY_BY_THREAD | TALLY_BY_CPU, &tally);
	if (!error)
		error = deliver_all(walker, &tally);
	if (!error && !spans_add_untimed(&walker->spans, &tally.ledger))
		error = error_no_memory();
	if (!error && walk->stop && !ledger_add_unread(&tally.ledger, tally.ledger.trace_bytes))
		error = error_no_memory();
	return error ? error : result_ledger(arena, walk->run->recording, &tally.ledger, ret);
}

struct sl_error *hits_walk(struct hit_walk *walk, struct arena *arena, const struct sl_ledger **ret)
{
	const struct recording *recording = walk->run->recording;
	struct walker walker = { .walk = walk,
				 .interned = { .debug = walk->debug, .filter = walk->filter },
				 .unavailable.reason = GAP_ARGUMENT_UNAVAILABLE };
	bool has_probes = false;

	vec_for_each(event, &recording->sampled_events)
		has_probes |= is_probe(event);
	if (walk->run->stored)
		return error_create(SL_ERROR_INPUT, "%s", recording->no_trace_message);
	if (!has_probes && !recording->fragments.count)
		return error_create(
			SL_ERROR_INPUT,
			"%s: holds neither probes nor trace; record with -e 'sdt_PROVIDER:*'",
			recording->path);
	for (unsigned i = 0; i < SDT_ARGUMENTS_MAX; i++)
		walker.value_list[i] = &walker.values[i];
	struct sl_error *error = (has_probes ? walk_samples : walk_trace)(&walker, arena, ret);

	interned_deinit(&walker.interned);
	tracepoints_deinit(&walker.tracepoints);
	sampling_deinit(&walker.sampling);
	sites_deinit(&walker.sites);
	return error;
}
