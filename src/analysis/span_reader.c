#include "analysis/span_reader.h"

#include "engine/worker.h"

struct sl_error *spans_choose(const struct run_options *run, const struct spans *spans,
			      struct chosen_trace *ret, bool *skips_ret)
{
	struct sync_index *index = run->skips_by;
	struct sl_error *error;
	uint64_t total_bytes = 0;
	bool by_time;

	*skips_ret = false;
	if (!index || !spans->count || !sync_index_is_selective(index))
		return NULL;
	error = sync_index_places_by_time(index, &by_time);
	if (error || !by_time)
		return error;
	error = sync_index_choose(index, spans->list, spans->count, ret);
	vec_for_each(fragment, &run->recording->fragments)
		total_bytes += fragment->size_bytes;
	*skips_ret = !error && ret->size_bytes < total_bytes;
	return error;
}

static bool is_within_one(const struct spans *spans, struct span times)
{
	for (size_t i = 0; times.start != TIME_UNKNOWN && i < spans->count; i++)
		if (times.start >= spans->list[i].start && times.stop <= spans->list[i].stop)
			return true;
	return false;
}

static struct sl_error *set_inner_aside(struct span_reader *reader, struct sync_index *index)
{
	struct chosen_trace *chosen = &reader->chosen;
	size_t kept = 0;

	for (size_t i = 0; i < chosen->works.count; i++) {
		struct work work = chosen->works.items[i];
		struct span times = { TIME_UNKNOWN, TIME_UNKNOWN };
		struct sl_error *error =
			work.source == SOURCE_ALL ?
				sync_index_fragment_times(index, work.fragment, &times) :
				NULL;

		if (error)
			return error;
		if (!is_within_one(reader->spans, times)) {
			chosen->positions.items[kept] = chosen->positions.items[i];
			chosen->works.items[kept++] = work;
		} else if (!vec_push(&reader->inner, work)) {
			return error_no_memory();
		}
	}
	chosen->works.count = chosen->positions.count = kept;
	return NULL;
}

struct sl_error *span_reader_init(struct span_reader *reader, const struct run_options *run,
				  const struct spans *spans, enum read_order order,
				  bool leaves_inner)
{
	struct sl_error *error;

	*reader = (struct span_reader){ .spans = spans };
	error = spans_choose(run, spans, &reader->chosen, &reader->skips);
	if (reader->skips && leaves_inner)
		error = set_inner_aside(reader, run->skips_by);
	reader->options = reader->skips ? chosen_trace_options(&reader->chosen, run) : *run;
	return error ? error : timed_reader_create(&reader->options, order, &reader->reader);
}

void span_reader_deinit(struct span_reader *reader)
{
	timed_reader_destroy(reader->reader);
	chosen_trace_deinit(&reader->chosen);
	excerpt_deinit(&reader->excerpt);
	vec_deinit(&reader->inner);
	ledger_deinit(&reader->inner_ledger);
	*reader = (struct span_reader){ 0 };
}

struct sl_error *span_reader_next(struct span_reader *reader, const struct timed_batch **ret)
{
	struct sl_error *error = timed_reader_next(reader->reader, ret);
	const struct timed_batch *batch = error ? NULL : *ret;
	struct span hint = SPAN_NONE;

	for (size_t start = 0, end; batch && reader->skips && start < batch->count;
	     start = end + 1) {
		for (end = start;
		     end < batch->count &&
		     spans_hold_near(reader->spans, batch->timed_blocks[end].time, &hint);)
			end++;
		if (end > start &&
		    !excerpt_add(&reader->excerpt, reader->options.recording, batch, start, end))
			return error_no_memory();
	}
	return error;
}

/* @ledger is closed, so its gaps have no index, and those with a message must stay apart. */
static bool add_to_closed(struct ledger *ledger, const struct ledger *other)
{
	bool ok = true;

	for (uint32_t i = 0; ok && i < ledger->gaps.count; i++) {
		const struct ledger_gap *gap = &ledger->gaps.items[i];

		ok = gap->message ||
		     map_put(&ledger->gap_index, gap->reason, (uintptr_t)gap->code, i);
	}
	ok = ok && ledger_merge(ledger, other);
	vec_for_each(gap, &ledger->gaps)
		gap->count = MAX(gap->count, 1);
	return ok;
}

struct sl_error *span_reader_ledger(const struct span_reader *reader, struct ledger *ret)
{
	struct sl_error *error = spans_ledger(reader->spans, reader->reader, ret);

	if (error || !reader->skips)
		return error;
	return ledger_narrow(ret, &reader->excerpt.ledger, reader->chosen.size_bytes) &&
			       add_to_closed(ret, &reader->inner_ledger) ?
		       NULL :
		       error_no_memory();
}
