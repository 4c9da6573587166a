#include "analysis/data.h"

#include <inttypes.h>

#include "analysis/data_layout.h"
#include "analysis/picks.h"
#include "analysis/results.h"
#include "analysis/sharing.h"

/* Not a reason to have no name: a symbol gave the variable, and nothing its type. */
#define LACKS_TYPE TOUCH_REASON_COUNT
#define NOTES_MAX 2

struct shortfall {
	uint64_t samples;
	/* The code with most of them, and how many that is. */
	struct code *code;
	uint64_t code_samples;
};

struct analysis {
	const struct sl_data_options *options;
	struct data_result *result;
	struct toucher toucher;
	struct sampling *sampling;
	struct data_rows rows;
	struct place_counts places;
	struct sharing sharing;
	struct shortfall shortfalls[LACKS_TYPE + 1];
	VEC(uint64_t) code_samples;
	struct map by_reason_and_code;
	/* Whatever the filter: samples with an address or a name, and those with only the latter.
	 */
	uint64_t useful, without_address;
};

bool data_is_sampled(const struct recording *recording)
{
	return recording_is_sampled(recording) ||
	       recording_sample_fields(recording) & PERF_SAMPLE_ADDR;
}

static bool note_shortfall(struct analysis *analysis, unsigned reason, struct code *code,
			   uint64_t count)
{
	struct shortfall *shortfall = &analysis->shortfalls[reason];
	uint32_t index = map_get(&analysis->by_reason_and_code, reason, (uintptr_t)code);

	if (index == MAP_NONE) {
		index = (uint32_t)analysis->code_samples.count;
		if (!vec_push(&analysis->code_samples, 0) ||
		    !map_put(&analysis->by_reason_and_code, reason, (uintptr_t)code, index))
			return false;
	}
	shortfall->samples += count;
	analysis->code_samples.items[index] += count;
	if (analysis->code_samples.items[index] > shortfall->code_samples) {
		shortfall->code_samples = analysis->code_samples.items[index];
		shortfall->code = code;
	}
	return true;
}

static bool writes_to_address(const struct touch *touch)
{
	return touch->has_address && touch->access.direction & ACCESS_WRITE;
}

/* Gives the counts of the touch's row, NULL if it is filtered out, and of its place, or NULL. */
static struct sl_error *find_counts(struct analysis *analysis, const struct touch *touch,
				    struct sl_data_counts **row_ret,
				    struct sl_data_counts **place_ret)
{
	struct sl_error *error = data_rows_find(&analysis->rows, touch, row_ret);

	*place_ret = NULL;
	if (!error && analysis->options->type &&
	    !place_counts_find(&analysis->places, touch, place_ret))
		return error_no_memory();
	return error;
}

static struct sl_error *count_touch(void *context, const struct touch *touch)
{
	struct analysis *analysis = context;
	const struct data_place *place = touch->access.place;
	struct sl_data_counts *row, *of_place;
	struct sl_error *error = find_counts(analysis, touch, &row, &of_place);
	bool ok = true;

	if (error || !row)
		return error;
	counts_add_touch(row, touch);
	if (of_place)
		counts_add_touch(of_place, touch);
	if (!place)
		ok = note_shortfall(analysis, touch->reason, touch->code, touch->count);
	else if (!place->type)
		ok = note_shortfall(analysis, LACKS_TYPE, place->code, touch->count);
	if (ok && writes_to_address(touch))
		ok = sharing_note(&analysis->sharing, touch);
	return ok ? NULL : error_no_memory();
}

static struct sl_error *count_sample(void *context, const struct placed_sample *placed)
{
	struct analysis *analysis = context;
	struct sl_data *data = &analysis->result->data;
	struct touch touch;
	struct sl_error *error =
		touch_of_sample(&analysis->toucher, analysis->sampling, placed, &touch);

	if (error)
		return error;
	analysis->useful += touch.has_address || touch.access.place;
	analysis->without_address += !touch.has_address && touch.access.place;
	data->has_l1_misses |= placed->sample.memory.has_l1;
	data->has_tlb_misses |= placed->sample.memory.has_tlb;
	return count_touch(analysis, &touch);
}

static struct sl_error *count_shared_write(void *context, const struct placed_sample *placed)
{
	struct analysis *analysis = context;
	struct sl_data_counts *row = NULL, *of_place = NULL;
	struct touch touch;
	uint64_t address;

	if (!sample_data_address(&placed->sample, &address) ||
	    !sharing_is_shared(&analysis->sharing, placed, address))
		return NULL;
	struct sl_error *error =
		touch_of_sample(&analysis->toucher, analysis->sampling, placed, &touch);

	if (!error && writes_to_address(&touch))
		error = find_counts(analysis, &touch, &row, &of_place);
	if (error || !row)
		return error;
	row->shared_writes++;
	if (of_place)
		of_place->shared_writes++;
	return sharing_add_writer(&analysis->sharing, &touch, &analysis->result->names) ?
		       NULL :
		       error_no_memory();
}

static struct sl_error *read_samples(struct analysis *analysis, const struct run_options *run)
{
	struct data_result *result = analysis->result;
	const char *time = analysis->options->time;
	struct sampling first = { 0 }, second = { 0 };
	struct sl_error *error;

	analysis->sampling = &first;
	error = sampling_run(&first, run, time, false, count_sample, analysis);
	if (!error && !analysis->useful && analysis->rows.counts.count)
		error = error_create(SL_ERROR_INPUT, "%s: %s", run->recording->path,
				     touch_reason_advice(UNNAMED_NO_ADDRESS));
	if (!error)
		error = sampling_ledger(&first, &result->arena, &result->data.ledger);
	/* Every sample is to get the same name again. */
	toucher_forget_threads(&analysis->toucher);
	analysis->sampling = &second;
	if (!error && analysis->sharing.has_shared_line)
		error = sampling_run(&second, run, time, false, count_shared_write, analysis);
	analysis->sampling = NULL;
	sampling_deinit(&first);
	sampling_deinit(&second);
	return error;
}

static struct sl_error *read_trace(struct analysis *analysis, const struct run_options *run)
{
	struct data_result *result = analysis->result;
	unsigned needed = analysis->rows.needed;
	unsigned splits = (needed & KEYS_OF_THREAD ? TALLY_BY_THREAD : 0) |
			  (needed & KEY_BIT(SL_KEY_CPU) ? TALLY_BY_CPU : 0);
	struct tally tally = { 0 };
	struct spans spans;
	struct sl_error *error = spans_parse(run, analysis->options->time, &spans);

	if (!error)
		error = spans.count ? tally_spans(run, splits, &spans, &tally) :
				      run_tally(run, splits, &tally);
	if (!error)
		error = touches_of_tally(&analysis->toucher, &tally, count_touch, analysis);
	if (!error)
		error = result_ledger(&result->arena, run->recording, &tally.ledger,
				      &result->data.ledger);
	tally_deinit(&tally);
	return error;
}

static int compare_unresolved(const void *left, const void *right)
{
	const struct sl_data_unresolved *a = left, *b = right;

	return a->samples != b->samples ? COMPARE(b->samples, a->samples) :
					  strcmp(a->reason, b->reason);
}

static bool publish_unresolved(const struct analysis *analysis, struct arena *arena,
			       struct sl_data *ret)
{
	struct sl_data_unresolved *list = arena_alloc(arena, TOUCH_REASON_COUNT * sizeof(*list));
	size_t count = 0;

	if (!list)
		return false;
	for (unsigned reason = 0; reason < TOUCH_REASON_COUNT; reason++) {
		const struct shortfall *shortfall = &analysis->shortfalls[reason];

		if (shortfall->samples)
			list[count++] = (struct sl_data_unresolved){
				touch_reason_name(reason), touch_reason_advice(reason),
				shortfall->code ? code_name(shortfall->code) : NULL,
				shortfall->samples
			};
	}
	qsort(list, count, sizeof(*list), compare_unresolved);
	ret->unresolved = result_list(arena, list, count, sizeof(*list));
	ret->unresolved_count = count;
	return ret->unresolved;
}

static bool publish_notes(const struct analysis *analysis, struct arena *arena, struct sl_data *ret)
{
	const struct shortfall *untyped = &analysis->shortfalls[LACKS_TYPE];
	const char **notes = (const char **)arena_alloc(arena, NOTES_MAX * sizeof(*notes));

	if (!notes)
		return false;
	ret->notes = notes;
	if (untyped->samples)
		notes[ret->note_count++] = arena_format(
			arena,
			"%s: has symbols but no DWARF for some variables, so their types and members are unknown; build with -g, or pass its debug file with --code PATH",
			code_name(untyped->code));
	if (analysis->without_address)
		notes[ret->note_count++] =
			arena_format(arena, "only instructions gave names, since %s",
				     touch_reason_advice(UNNAMED_NO_ADDRESS));
	for (size_t i = 0; i < ret->note_count; i++)
		if (!notes[i])
			return false;
	return true;
}

static struct sl_error *publish(struct analysis *analysis)
{
	struct data_result *result = analysis->result;
	struct sl_data *data = &result->data;
	struct sl_error *error = data_rows_publish(&analysis->rows, &result->arena, data);

	if (!error && analysis->options->type)
		error = data_layout_publish(&analysis->places, result->namer,
					    analysis->options->type, &result->arena, &data->layout);
	if (!error)
		error = sharing_publish(&analysis->sharing,
					data->layout ? data->layout->type : NULL, &result->arena,
					data);
	if (!error && (!publish_unresolved(analysis, &result->arena, data) ||
		       !publish_notes(analysis, &result->arena, data)))
		return error_no_memory();
	data->line_bytes = analysis->options->line_bytes;
	return error;
}

struct sl_error *data_analyse(const struct run_options *run, struct debug *debug,
			      const struct sl_data_options *options, struct data_result *result)
{
	struct analysis analysis = {
		.options = options,
		.result = result,
		.toucher = { .namer = result->namer, .run = run },
		.rows = { .options = options, .debug = debug, .names = &result->names },
		.sharing.line_bytes = options->line_bytes,
	};
	struct sl_error *error;

	data_rows_init(&analysis.rows);
	error = data_is_sampled(run->recording) ? read_samples(&analysis, run) :
						  read_trace(&analysis, run);
	if (!error)
		error = publish(&analysis);
	toucher_deinit(&analysis.toucher);
	data_rows_deinit(&analysis.rows);
	place_counts_deinit(&analysis.places);
	sharing_deinit(&analysis.sharing);
	vec_deinit(&analysis.code_samples);
	map_deinit(&analysis.by_reason_and_code);
	return error;
}
