#include "analysis/probes/hits.h"

#include "analysis/interned.h"
#include "analysis/sampling.h"
#include "api/results.h"
#include "base/bisect.h"
#include "code/store.h"
#include "sdt/definition.h"
#include "sdt/hit_fields.h"
#include "sdt/notes.h"
#include "sdt/tracepoints.h"

struct traced_site {
	uint64_t offset;
	const char *event;
	unsigned argument_count;
};

/* Indexes into the traced sites. */
struct site_span {
	uint32_t first, end;
	bool known;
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

	/* For trace. The sites of one code are together, by offset. */
	VEC(struct traced_site) sites;
	VEC(struct site_span) span_of_code, span_of_block;
	VEC(const struct thread *) thread_of_source;
	struct spans spans;
	bool has_perf_clock;
	struct arena arena;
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
	hit->symbol = location->symbol;
	hit->pid = keys->pid;
	hit->tid = keys->tid;
	hit->cpu = keys->cpu;
	hit->arguments = walker->value_list;
	hit->count = 1;
	return walker->walk->visit(walker->walk, hit);
}

static struct sl_error *take_sample(void *context, const struct placed_sample *placed)
{
	struct walker *walker = context;
	const struct sample *sample = &placed->sample;
	const struct tracepoint *tracepoint = tracepoint_of(&walker->tracepoints, sample->event);
	struct sl_hit hit = { .time_ns = sample->time_ns, .ip = sample->ip };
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

static bool add_traced_site(struct walker *walker, const struct sdt_site *site)
{
	const char *provider = sdt_identifier(site->provider, &walker->arena);
	const char *name = sdt_identifier(site->name, &walker->arena);
	const char *event =
		provider && name ?
			arena_format(&walker->arena, SDT_GROUP_PREFIX "%s:%s", provider, name) :
			NULL;

	return event && vec_push(&walker->sites,
				 (struct traced_site){ site->offset, event, site->operand_count });
}

static bool read_sites(struct walker *walker, struct code *code, struct site_span *ret)
{
	CLEANUP(sdt_notes_deinit) struct sdt_notes notes = { 0 };
	const struct elf_file *file = code->file ? &code_load(code)->elf : NULL;
	bool fits = !file || !file->elf || sdt_notes_read(file, &notes);

	*ret = (struct site_span){ .first = (uint32_t)walker->sites.count, .known = true };
	vec_for_each(site, &notes.sites)
		fits = fits && add_traced_site(walker, site);
	ret->end = (uint32_t)walker->sites.count;
	return fits;
}

/* The first site of @span that is not below @offset. */
static uint32_t first_from(const struct walker *walker, struct site_span span, uint64_t offset)
{
	if (!offset || span.first == span.end)
		return span.first;
	return span.first + (uint32_t)first_above(walker->sites.items + span.first,
						  span.end - span.first, sizeof(struct traced_site),
						  offsetof(struct traced_site, offset), offset - 1);
}

static bool find_sites(struct walker *walker, const struct block *block, struct site_span *ret)
{
	uint32_t index = code_index(block->code);

	if (!vec_extend(&walker->span_of_code, index + 1))
		return false;
	struct site_span *all = &walker->span_of_code.items[index];

	if (!all->known && !read_sites(walker, block->code, all))
		return false;
	*ret = (struct site_span){ first_from(walker, *all, block->offset),
				   first_from(walker, *all, block->offset + block->size_bytes),
				   true };
	return true;
}

static struct sl_error *take_block(struct walker *walker, const struct timed_batch *batch,
				   const struct timed_block *timed, const struct thread *thread)
{
	const struct block *block = timed_batch_block(batch, timed);
	struct site_span *span = &walker->span_of_block.items[EDGE_BLOCK(timed->edge)];
	struct sl_error *error = NULL;

	if (!span->known && !find_sites(walker, block, span))
		return error_no_memory();
	if (span->first == span->end ||
	    !spans_admit(&walker->spans, timed->time, block->instructions))
		return NULL;
	struct keys keys = KEYS_UNKNOWN;

	if (thread)
		keys = (struct keys){ .comm = thread->comm,
				      .pid = thread->pid,
				      .tid = thread->tid };
	keys.cpu = batch->source->cpu;
	for (uint32_t i = span->first; !error && !walker->walk->stop && i < span->end; i++) {
		const struct traced_site *site = &walker->sites.items[i];
		struct sl_hit hit = { .event = site->event,
				      .time_ns = walker->has_perf_clock ? timed->time : 0,
				      .ip = timed->address + (site->offset - block->offset),
				      .argument_count = site->argument_count };

		error = deliver(walker, &hit, &keys, block->code, site->offset);
	}
	return error;
}

static struct sl_error *take_batch(struct walker *walker, const struct timed_batch *batch)
{
	const struct recording *recording = walker->walk->run->recording;
	struct sl_error *error = NULL;

	if (!batch->source)
		return NULL;
	if (!vec_extend(&walker->span_of_block, batch->block_count + 1) ||
	    !vec_extend(&walker->thread_of_source, recording->sources.count))
		return error_no_memory();
	const struct thread **thread =
		&walker->thread_of_source.items[batch->source - recording->sources.items];

	for (size_t i = 0; !error && i < batch->count; i++) {
		const struct mark *mark = timed_batch_mark(batch, &batch->timed_blocks[i]);

		if (!mark)
			error = take_block(walker, batch, &batch->timed_blocks[i], *thread);
		else if (mark->kind == MARK_CONTEXT)
			*thread = mark->context.thread;
	}
	return error;
}

static struct sl_error *walk_trace(struct walker *walker, struct arena *arena,
				   const struct sl_ledger **ret)
{
	const struct hit_walk *walk = walker->walk;
	CLEANUP(ledger_deinit) struct ledger ledger = { 0 };
	const struct timed_batch *batch = NULL;
	struct timed_reader *reader = NULL;
	struct sl_error *error = spans_parse(walk->run, walk->time, &walker->spans);

	walker->has_perf_clock = trace_clock_of(walk->run->recording, NULL) == TRACE_CLOCK_PERF;
	if (!error)
		error = timed_reader_create(
			walk->run, walk->in_order ? READ_BY_TIME : READ_BY_FRAGMENT, &reader);
	while (!error && !walk->stop && !(error = timed_reader_next(reader, &batch)) && batch)
		error = take_batch(walker, batch);
	if (!error && !batch)
		error = spans_ledger(&walker->spans, reader, &ledger);
	if (!error)
		error = result_ledger(arena, walk->run->recording, &ledger, ret);
	timed_reader_destroy(reader);
	return error;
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
	vec_deinit(&walker.sites);
	vec_deinit(&walker.span_of_code);
	vec_deinit(&walker.span_of_block);
	vec_deinit(&walker.thread_of_source);
	arena_deinit(&walker.arena);
	return error;
}
