#include "analysis/span_reader.h"

static struct sl_error *choose(struct span_reader *reader, const struct run_options *run)
{
	const struct spans *spans = reader->spans;
	struct sync_index *index = run->skips_by;
	struct sl_error *error;
	uint64_t total_bytes = 0;
	bool by_time;

	if (!index || !spans->count || !sync_index_is_selective(index))
		return NULL;
	error = sync_index_places_by_time(index, &by_time);
	if (error || !by_time)
		return error;
	error = sync_index_choose(index, spans->list, spans->count, &reader->chosen);
	vec_for_each(fragment, &run->recording->fragments)
		total_bytes += fragment->size_bytes;
	reader->skips = !error && reader->chosen.size_bytes < total_bytes;
	return error;
}

struct sl_error *span_reader_init(struct span_reader *reader, const struct run_options *run,
				  const struct spans *spans, enum read_order order)
{
	struct sl_error *error;

	*reader = (struct span_reader){ .spans = spans };
	error = choose(reader, run);
	reader->options = reader->skips ? chosen_trace_options(&reader->chosen, run) : *run;
	return error ? error : timed_reader_create(&reader->options, order, &reader->reader);
}

void span_reader_deinit(struct span_reader *reader)
{
	timed_reader_destroy(reader->reader);
	chosen_trace_deinit(&reader->chosen);
	excerpt_deinit(&reader->excerpt);
	*reader = (struct span_reader){ 0 };
}

struct sl_error *span_reader_next(struct span_reader *reader, const struct timed_batch **ret)
{
	struct sl_error *error = timed_reader_next(reader->reader, ret);
	const struct timed_batch *batch = error ? NULL : *ret;

	for (size_t start = 0, end; batch && reader->skips && start < batch->count;
	     start = end + 1) {
		for (end = start; end < batch->count &&
				  spans_hold(reader->spans, batch->timed_blocks[end].time);)
			end++;
		if (end > start &&
		    !excerpt_add(&reader->excerpt, reader->options.recording, batch, start, end))
			return error_no_memory();
	}
	return error;
}

struct sl_error *span_reader_ledger(const struct span_reader *reader, struct ledger *ret)
{
	const struct ledger *within = &reader->excerpt.ledger;
	struct sl_error *error = spans_ledger(reader->spans, reader->reader, ret);

	if (error || !reader->skips)
		return error;
	ret->instructions = within->instructions;
	ret->exceptions = within->exceptions;
	ret->cycles = within->cycles;
	ret->unattributed_cycles = within->unattributed_cycles;
	return ledger_add_unread(ret, reader->chosen.size_bytes) ? NULL : error_no_memory();
}
