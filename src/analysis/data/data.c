#include "analysis/data/data.h"

#include "analysis/data/data_layout.h"
#include "analysis/data/memos.h"
#include "analysis/data/sharing.h"
#include "analysis/time_filter.h"
#include "api/results.h"
#include "base/pages.h"

/* Not a reason to have no name: a symbol gave the variable, and nothing its type. */
#define LACKS_TYPE TOUCH_REASON_COUNT
#define NOTES_MAX 2
/* Every C program has a few variables without types, from its start-up files. */
#define UNTYPED_PERCENT_MIN 1

/* The samples that lack something for one reason in one code. */
struct shortfall {
	unsigned reason;
	struct code *code;
	uint64_t samples;
};

struct analysis {
	const struct sl_data_options *options;
	struct data_result *result;
	struct toucher toucher;
	struct sampling *sampling;
	struct data_rows rows;
	struct place_counts places;
	struct sharing sharing;
	VEC(struct shortfall) shortfalls;
	struct map shortfall_index;
	/* NULL if verdicts are not to be kept. */
	struct kept_verdict *verdicts;
	bool is_second_pass;
	/* Whatever the filter: some sample had an address or a name, and some only the latter. */
	bool has_use, lacks_address;
};

bool data_is_sampled(const struct recording *recording)
{
	return recording_is_sampled(recording) ||
	       recording_sample_fields(recording) & PERF_SAMPLE_ADDR;
}

static bool find_shortfall(struct analysis *analysis, unsigned reason, struct code *code,
			   uint32_t *ret)
{
	code = code ? code_unpatched(code, &(uint64_t){ 0 }) : NULL;
	*ret = map_get(&analysis->shortfall_index, reason, (uintptr_t)code);
	if (*ret != MAP_NONE)
		return true;
	*ret = (uint32_t)analysis->shortfalls.count;
	return vec_push(&analysis->shortfalls, (struct shortfall){ reason, code, 0 }) &&
	       map_put(&analysis->shortfall_index, reason, (uintptr_t)code, *ret);
}

static struct sl_error *judge(struct analysis *analysis, const struct touch *touch,
			      struct verdict *ret)
{
	const struct data_place *place = touch->access.place;
	bool ok = !analysis->options->type || place_counts_meet(&analysis->places, touch);
	struct sl_error *error;

	*ret = VERDICT_NONE;
	error = ok ? data_rows_find(&analysis->rows, touch, &ret->row) : error_no_memory();
	if (error || ret->row == MAP_NONE)
		return error;
	ret->place = place ? place->index : MAP_NONE;
	ret->way = (uint8_t)touch->access.way;
	ret->direction = (uint8_t)touch->access.direction;
	if (!analysis->is_second_pass && !place)
		ok = find_shortfall(analysis, touch->reason, touch->code, &ret->entry);
	else if (!analysis->is_second_pass && !place->type)
		ok = find_shortfall(analysis, LACKS_TYPE, place->code, &ret->entry);
	if (ok && touch->has_address && ret->direction & ACCESS_WRITE)
		ok = analysis->is_second_pass ?
			     sharing_find_write(&analysis->sharing, touch, ret->row,
						&analysis->result->names, &ret->entry) :
			     sharing_note(&analysis->sharing, touch);
	return ok ? NULL : error_no_memory();
}

/* @sample is NULL in a trace. */
static ALWAYS_INLINE void add_to(struct sl_data_counts *counts, const struct verdict *verdict,
				 const struct sample *sample, uint64_t count)
{
	counts->samples += count;
	counts->reads += verdict->direction & ACCESS_READ ? count : 0;
	counts->writes += verdict->direction & ACCESS_WRITE ? count : 0;
	counts->by_address += verdict->way == WAY_ADDRESS ? count : 0;
	counts->by_registers += verdict->way == WAY_REGISTERS ? count : 0;
	counts->by_instruction += verdict->way == WAY_INSTRUCTION ? count : 0;
	if (!sample)
		return;
	counts->timed_samples += sample->weight != 0;
	counts->latency_cycles += sample->weight;
	counts->max_latency_cycles = MAX(counts->max_latency_cycles, sample->weight);
	counts->l1_misses += sample->memory.l1_miss;
	counts->tlb_misses += sample->memory.tlb_miss;
}

/* NULL unless there is a place, and a type to lay out. */
static struct sl_data_counts *counts_of_place(const struct analysis *analysis, uint32_t place)
{
	return place != MAP_NONE && analysis->options->type ?
		       &analysis->places.places.items[place].counts :
		       NULL;
}

static ALWAYS_INLINE void add_verdict(struct analysis *analysis, const struct verdict *verdict,
				      const struct sample *sample, uint64_t count)
{
	struct sl_data_counts *of_place = counts_of_place(analysis, verdict->place);

	if (verdict->row != MAP_NONE)
		add_to(&analysis->rows.counts.items[verdict->row], verdict, sample, count);
	if (of_place)
		add_to(of_place, verdict, sample, count);
	if (verdict->entry != MAP_NONE)
		analysis->shortfalls.items[verdict->entry].samples += count;
}

static struct sl_error *count_touch(void *context, const struct touch *touch)
{
	struct verdict verdict;
	struct sl_error *error = judge(context, touch, &verdict);

	if (!error)
		add_verdict(context, &verdict, NULL, touch->count);
	return error;
}

/* Sets @may_keep_ret unless the next sample like it has to be looked at too. */
static NOINLINE struct sl_error *judge_afresh(struct analysis *analysis,
					      const struct placed_sample *placed,
					      struct verdict *ret, bool *may_keep_ret)
{
	struct touch touch;
	uint64_t address;

	*ret = VERDICT_NONE;
	*may_keep_ret = true;
	if (analysis->is_second_pass && !(sample_data_address(&placed->sample, &address) &&
					  sharing_is_suspect(&analysis->sharing, placed, address)))
		return NULL;
	struct sl_error *error =
		touch_of_sample(&analysis->toucher, analysis->sampling, placed, &touch);

	if (error)
		return error;
	/* The ledger counts each sample whose code is missing. */
	*may_keep_ret = touch.code && touch.reason != UNNAMED_NO_CODE;
	analysis->has_use |= touch.has_address || touch.access.place;
	analysis->lacks_address |= !touch.has_address && touch.access.place;
	return judge(analysis, &touch, ret);
}

static struct sl_error *count_sample(void *context, const struct placed_sample *placed)
{
	struct analysis *analysis = context;
	const struct sample *sample = &placed->sample;
	struct likeness likeness = likeness_of(sample, analysis->toucher.lessons);
	struct kept_verdict *kept = NULL;
	struct verdict fresh;
	const struct verdict *verdict = &fresh;

	if (analysis->verdicts && !sample->user_registers.mask && !sample->interrupt_registers.mask)
		kept = verdict_slot(analysis->verdicts, &likeness);
	if (kept && is_like(&kept->likeness, &likeness)) {
		verdict = &kept->verdict;
	} else {
		bool may_keep;
		struct sl_error *error = judge_afresh(analysis, placed, &fresh, &may_keep);

		if (error)
			return error;
		if (kept && may_keep)
			*kept = (struct kept_verdict){ likeness, fresh };
	}
	if (!analysis->is_second_pass)
		add_verdict(analysis, verdict, sample, 1);
	else if (verdict->entry != MAP_NONE)
		analysis->sharing.writes.items[verdict->entry].count++;
	analysis->result->data.has_l1_misses |= sample->memory.has_l1;
	analysis->result->data.has_tlb_misses |= sample->memory.has_tlb;
	return NULL;
}

/* Not where samples that are otherwise alike go to different rows. */
static bool may_keep_verdicts(const struct sl_data_options *options, const struct run_options *run)
{
	for (size_t i = 0; i < options->key_count; i++)
		if (options->keys[i] >= SL_DATA_LATENCY && options->keys[i] <= SL_DATA_TLB)
			return false;
	return !(run->fast_paths_off & FAST_LINKS);
}

static struct sl_error *run_pass(struct analysis *analysis, const struct run_options *run,
				 struct sampling *sampling)
{
	struct sl_error *error;

	if (may_keep_verdicts(analysis->options, run)) {
		analysis->verdicts = pages_alloc(VERDICT_SLOTS * sizeof(*analysis->verdicts));
		if (!analysis->verdicts)
			return error_no_memory();
	}
	analysis->sampling = sampling;
	error = sampling_run(sampling, run, analysis->options->time, false, count_sample, analysis);
	analysis->sampling = NULL;
	pages_free(analysis->verdicts, VERDICT_SLOTS * sizeof(*analysis->verdicts));
	analysis->verdicts = NULL;
	return error;
}

static struct sl_error *find_shared_writes(struct analysis *analysis, const struct run_options *run)
{
	struct sampling sampling = { 0 };
	uint64_t all_writes = 0;
	struct sl_error *error;

	vec_for_each(counts, &analysis->rows.counts)
		all_writes += counts->writes;
	analysis->is_second_pass = true;
	error = run_pass(analysis, run, &sampling);
	sampling_deinit(&sampling);
	if (error)
		return error;
	if (!sharing_settle(&analysis->sharing, all_writes))
		return error_no_memory();
	vec_for_each(write, &analysis->sharing.writes) {
		struct sl_data_counts *of_place = counts_of_place(analysis, write->place);

		analysis->rows.counts.items[write->row].shared_writes += write->count;
		if (of_place)
			of_place->shared_writes += write->count;
	}
	return NULL;
}

static struct sl_error *read_samples(struct analysis *analysis, const struct run_options *run)
{
	struct data_result *result = analysis->result;
	struct sampling sampling = { 0 };
	struct sl_error *error = run_pass(analysis, run, &sampling);

	if (!error && !analysis->has_use && analysis->rows.counts.count)
		error = error_create(SL_ERROR_INPUT, "%s: %s", run->recording->path,
				     touch_reason_advice(UNNAMED_NO_ADDRESS));
	if (!error)
		error = sampling_ledger(&sampling, &result->arena, &result->data.ledger);
	sampling_deinit(&sampling);
	if (error || !analysis->sharing.has_suspect)
		return error;
	return find_shared_writes(analysis, run);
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

/* All the samples with @reason, and the code that has most of them. */
static struct shortfall sum_shortfalls(const struct analysis *analysis, unsigned reason)
{
	struct shortfall sum = { .reason = reason };
	uint64_t most = 0;

	vec_for_each(shortfall, &analysis->shortfalls) {
		if (shortfall->reason != reason)
			continue;
		sum.samples += shortfall->samples;
		sum.code = shortfall->samples > most ? shortfall->code : sum.code;
		most = MAX(most, shortfall->samples);
	}
	return sum;
}

static bool publish_unresolved(const struct analysis *analysis, struct arena *arena,
			       struct sl_data *ret)
{
	struct sl_data_unresolved *list = arena_alloc(arena, TOUCH_REASON_COUNT * sizeof(*list));
	size_t count = 0;

	if (!list)
		return false;
	for (unsigned reason = 0; reason < TOUCH_REASON_COUNT; reason++) {
		struct shortfall sum = sum_shortfalls(analysis, reason);

		if (sum.samples)
			list[count++] = (struct sl_data_unresolved){
				touch_reason_name(reason), touch_reason_advice(reason),
				sum.code ? code_name(sum.code) : NULL, sum.samples
			};
	}
	qsort(list, count, sizeof(*list), compare_unresolved);
	ret->unresolved = result_list(arena, list, count, sizeof(*list));
	ret->unresolved_count = count;
	return ret->unresolved;
}

static bool publish_notes(const struct analysis *analysis, struct arena *arena, struct sl_data *ret)
{
	struct shortfall untyped = sum_shortfalls(analysis, LACKS_TYPE);
	const char **notes = (const char **)arena_alloc(arena, NOTES_MAX * sizeof(*notes));

	if (!notes)
		return false;
	ret->notes = notes;
	if (untyped.code && untyped.samples >= ret->total->samples / 100 * UNTYPED_PERCENT_MIN)
		notes[ret->note_count++] = arena_format(
			arena,
			"%s: has symbols but no DWARF for some variables, so their types and members are unknown; build with -g, or pass its debug file with --code PATH",
			code_name(untyped.code));
	if (analysis->lacks_address)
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
	vec_deinit(&analysis.shortfalls);
	map_deinit(&analysis.shortfall_index);
	return error;
}
