#include "analysis/data/data.h"

#include "analysis/data/data_layout.h"
#include "analysis/data/memos.h"
#include "analysis/data/sharing.h"
#include "analysis/time_filter.h"
#include "api/results.h"
#include "base/pages.h"

/* Not a reason to have no name: a symbol gave the variable, and nothing its type; or DWARF did. */
#define LACKS_TYPE DATA_REASON_COUNT
#define HAS_TYPE (LACKS_TYPE + 1)
#define NOTES_MAX 3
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
	struct access_finder finder;
	struct sampling *sampling;
	struct data_rows rows;
	struct place_counts places;
	struct sharing sharing;
	VEC(struct shortfall) shortfalls;
	struct map shortfall_index;
	/* NULL if memos are not to be kept. */
	struct memo_entry *memos;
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

static struct sl_error *judge(struct analysis *analysis, const struct counted_access *access,
			      struct sample_memo *ret)
{
	const struct data_place *place = access->named.place;
	bool ok = !analysis->options->type || place_counts_meet(&analysis->places, access);
	struct sl_error *error;

	*ret = MEMO_NONE;
	error = ok ? data_rows_find(&analysis->rows, access, &ret->row) : error_no_memory();
	if (error || ret->row == MAP_NONE)
		return error;
	ret->place = place ? place->index : MAP_NONE;
	ret->way = (uint8_t)access->named.way;
	ret->direction = (uint8_t)access->named.direction;
	if (!analysis->is_second_pass && !place)
		ok = find_shortfall(analysis, access->reason, access->code, &ret->entry);
	else if (!analysis->is_second_pass)
		ok = find_shortfall(analysis, place->type ? HAS_TYPE : LACKS_TYPE, place->code,
				    &ret->entry);
	if (ok && access->has_address && ret->direction)
		ok = analysis->is_second_pass ?
			     sharing_find_access(&analysis->sharing, access, ret->row,
						 &analysis->result->names, &ret->entry) :
			     sharing_note(&analysis->sharing, access);
	return ok ? NULL : error_no_memory();
}

/* @sample is NULL in a trace. */
static ALWAYS_INLINE void add_to(struct sl_data_counts *counts, const struct sample_memo *memo,
				 const struct sample *sample, uint64_t count)
{
	counts->samples += count;
	counts->reads += memo->direction & ACCESS_READ ? count : 0;
	counts->writes += memo->direction & ACCESS_WRITE ? count : 0;
	counts->by_address += memo->way == WAY_ADDRESS ? count : 0;
	counts->by_registers += memo->way == WAY_REGISTERS ? count : 0;
	counts->by_instruction += memo->way == WAY_INSTRUCTION ? count : 0;
	if (!sample)
		return;
	/* No access takes longer, and the sum could wrap. */
	if (sample->weight && sample->weight <= UINT32_MAX) {
		counts->timed_samples++;
		counts->latency_cycles += sample->weight;
		counts->max_latency_cycles = MAX(counts->max_latency_cycles, sample->weight);
	}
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

static ALWAYS_INLINE void add_memo(struct analysis *analysis, const struct sample_memo *memo,
				   const struct sample *sample, uint64_t count)
{
	struct sl_data_counts *of_place = counts_of_place(analysis, memo->place);

	if (memo->row != MAP_NONE)
		add_to(&analysis->rows.counts.items[memo->row], memo, sample, count);
	if (of_place)
		add_to(of_place, memo, sample, count);
	if (memo->entry != MAP_NONE)
		analysis->shortfalls.items[memo->entry].samples += count;
}

static struct sl_error *count_access(void *context, const struct counted_access *access)
{
	struct sample_memo memo;
	struct sl_error *error = judge(context, access, &memo);

	if (!error)
		add_memo(context, &memo, NULL, access->count);
	return error;
}

/* Sets @may_keep_ret unless the next sample like it has to be looked at too. */
static NOINLINE struct sl_error *judge_afresh(struct analysis *analysis,
					      const struct placed_sample *placed,
					      struct sample_memo *ret, bool *may_keep_ret)
{
	struct counted_access access;
	uint64_t address;

	*ret = MEMO_NONE;
	*may_keep_ret = true;
	if (analysis->is_second_pass && !(sample_data_address(&placed->sample, &address) &&
					  sharing_is_suspect(&analysis->sharing, placed, address)))
		return NULL;
	struct sl_error *error =
		access_of_sample(&analysis->finder, analysis->sampling, placed, &access);

	if (error)
		return error;
	/* The ledger counts each sample whose code is missing. */
	*may_keep_ret = access.code && access.reason != UNNAMED_NO_CODE;
	analysis->has_use |= access.has_address || access.named.place;
	analysis->lacks_address |= !access.has_address && access.named.place;
	return judge(analysis, &access, ret);
}

static struct sl_error *count_sample(void *context, const struct placed_sample *placed)
{
	struct analysis *analysis = context;
	const struct sample *sample = &placed->sample;
	struct memo_key key = memo_key_of(sample, analysis->finder.lessons);
	struct memo_entry *kept = NULL;
	struct sample_memo fresh;
	const struct sample_memo *memo = &fresh;

	if (analysis->memos && !sample->user_registers.mask && !sample->interrupt_registers.mask)
		kept = memo_slot(analysis->memos, &key);
	if (kept && memo_keys_equal(&kept->key, &key)) {
		memo = &kept->memo;
	} else {
		bool may_keep;
		struct sl_error *error = judge_afresh(analysis, placed, &fresh, &may_keep);

		if (error)
			return error;
		if (kept && may_keep)
			*kept = (struct memo_entry){ key, fresh };
	}
	if (!analysis->is_second_pass)
		add_memo(analysis, memo, sample, 1);
	else if (memo->entry != MAP_NONE && !sharing_count(&analysis->sharing, memo->entry, sample))
		return error_no_memory();
	analysis->result->data.has_l1_misses |= sample->memory.has_l1;
	analysis->result->data.has_tlb_misses |= sample->memory.has_tlb;
	return NULL;
}

/* Not where samples that are otherwise alike go to different rows. */
static bool may_keep_memos(const struct sl_data_options *options, const struct run_options *run)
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

	if (may_keep_memos(analysis->options, run)) {
		analysis->memos = pages_alloc(MEMO_SLOTS * sizeof(*analysis->memos));
		if (!analysis->memos)
			return error_no_memory();
	}
	analysis->sampling = sampling;
	error = sampling_run(sampling, run, analysis->options->time, false, count_sample, analysis);
	analysis->sampling = NULL;
	pages_free(analysis->memos, MEMO_SLOTS * sizeof(*analysis->memos));
	analysis->memos = NULL;
	return error;
}

static struct sl_error *find_shared_lines(struct analysis *analysis, const struct run_options *run)
{
	struct sampling sampling = { 0 };
	struct sl_data_counts total = { 0 };
	struct sl_error *error;

	vec_for_each(counts, &analysis->rows.counts)
		counts_add(&total, counts);
	analysis->is_second_pass = true;
	error = run_pass(analysis, run, &sampling);
	sampling_deinit(&sampling);
	if (error)
		return error;
	sharing_settle(&analysis->sharing, &total);
	vec_for_each(write, &analysis->sharing.accesses) {
		struct sl_data_counts *of_place = counts_of_place(analysis, write->place);

		if (!write->are_shared_writes)
			continue;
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
				     data_reason_advice(UNNAMED_NO_ADDRESS));
	if (!error)
		error = sampling_ledger(&sampling, &result->arena, &result->data.ledger);
	sampling_deinit(&sampling);
	if (error || !analysis->sharing.has_suspect)
		return error;
	return find_shared_lines(analysis, run);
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
		error = accesses_of_tally(&analysis->finder, &tally, count_access, analysis);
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

/* @advice, unless @code has DWARF that could not be read. NULL when memory runs out. */
static const char *advise_on_dwarf(const struct analysis *analysis, struct arena *arena,
				   struct code *code, const char *advice)
{
	const char *obstacle = NULL;
	struct sl_error *error =
		code ? debug_obstacle(analysis->rows.debug, code, arena, &obstacle) : NULL;

	advice = error ? NULL : obstacle ? obstacle : advice;
	sl_error_destroy(error);
	return advice;
}

static bool publish_unresolved(const struct analysis *analysis, struct arena *arena,
			       struct sl_data *ret)
{
	struct sl_data_unresolved *list = arena_alloc(arena, DATA_REASON_COUNT * sizeof(*list));
	size_t count = 0;

	if (!list)
		return false;
	for (unsigned reason = 0; reason < DATA_REASON_COUNT; reason++) {
		struct shortfall sum = sum_shortfalls(analysis, reason);
		const char *advice = data_reason_advice(reason);

		if (reason == UNNAMED_NO_DWARF &&
		    !(advice = advise_on_dwarf(analysis, arena, sum.code, advice)))
			return false;
		if (sum.samples)
			list[count++] =
				(struct sl_data_unresolved){ data_reason_name(reason), advice,
							     sum.code ? code_name(sum.code) : NULL,
							     sum.samples };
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
	if (untyped.code && untyped.samples >= ret->total->samples / 100 * UNTYPED_PERCENT_MIN) {
		const char *advice = advise_on_dwarf(
			analysis, arena, untyped.code,
			map_get(&analysis->shortfall_index, HAS_TYPE, (uintptr_t)untyped.code) ==
					MAP_NONE ?
				"build with -g, or pass its debug file with --code PATH" :
				"they are from the linker, from assembly, or from objects with no debug information");

		if (!advice)
			return false;
		notes[ret->note_count++] = arena_format(
			arena,
			"%s: has symbols but no DWARF for some variables, so their types and members are unknown; %s",
			code_name(untyped.code), advice);
	}
	if (analysis->lacks_address)
		notes[ret->note_count++] =
			arena_format(arena, "only instructions gave names, since %s",
				     data_reason_advice(UNNAMED_NO_ADDRESS));
	if (analysis->sharing.lacks_time && (ret->writer_count || ret->true_sharer_count))
		notes[ret->note_count++] =
			"the samples have no times, so those who share a line may never have run at once; record with -T, or arm_spe/ts_enable/";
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
		error = data_layout_publish(&analysis->places, result->namer, analysis->options,
					    &result->arena, &data->layout);
	if (!error &&
	    (!sharing_publish(&analysis->sharing, data->layout ? data->layout->type : NULL,
			      &result->arena, data) ||
	     !publish_unresolved(analysis, &result->arena, data) ||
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
		.finder = { .namer = result->namer, .run = run },
		.rows = { .options = options, .debug = debug, .names = &result->names },
		.sharing.line_bytes = options->line_bytes,
	};
	struct sl_error *error;

	data_rows_init(&analysis.rows);
	error = data_is_sampled(run->recording) ? read_samples(&analysis, run) :
						  read_trace(&analysis, run);
	if (!error)
		error = publish(&analysis);
	access_finder_deinit(&analysis.finder);
	data_rows_deinit(&analysis.rows);
	place_counts_deinit(&analysis.places);
	sharing_deinit(&analysis.sharing);
	vec_deinit(&analysis.shortfalls);
	map_deinit(&analysis.shortfall_index);
	return error;
}
