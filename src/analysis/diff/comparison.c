#include "analysis/diff/comparison.h"

#include "analysis/matching.h"
#include "api/recording.h"
#include "sightline_stacks.h"

/* What must be equal of two paths. */
static const char *last_component(const char *path)
{
	return path && *basename(path) ? basename(path) : path;
}

/* NULL when memory runs out. */
static struct compared_row *add_row(struct comparison *comparison, enum side side,
				    const char *const keys[static COMPARED_KEYS])
{
	struct compared_row row = { .side = side };

	for (unsigned key = 0; key < COMPARED_KEYS; key++) {
		if (!comparison->has_key[key] || !keys[key])
			continue;
		row.keys[key] = key == SL_DIFF_SYMBOL ?
					pairing_name(&comparison->pairing, side, keys[key]) :
					names_intern(&comparison->names, keys[key], SIZE_MAX);
		if (!row.keys[key])
			return NULL;
	}
	row.dso_name = last_component(row.keys[SL_DIFF_DSO]);
	return vec_push(&comparison->rows, row) ? vec_last(&comparison->rows) : NULL;
}

static bool add_report(struct comparison *comparison, enum side side)
{
	const struct sl_report *report = comparison->reports[side];

	for (size_t i = 0; i < report->row_count; i++) {
		const struct sl_row *from = report->rows[i];
		struct compared_row *row =
			add_row(comparison, side,
				(const char *[COMPARED_KEYS]){ from->comm, from->dso, from->symbol,
							       from->srcline });

		if (!row)
			return false;
		row->counts[side][SL_DIFF_INSTRUCTIONS] = from->instructions;
		row->counts[side][SL_DIFF_CYCLES] = from->cycles;
		row->counts[side][SL_DIFF_TAKEN_BRANCHES] = from->taken_branches;
		row->counts[side][SL_DIFF_SAMPLES] = from->samples;
	}
	return true;
}

static struct compared_row *add_function(struct comparison *comparison, enum side side,
					 const struct sl_stack_function *function,
					 const struct sl_costs *costs, const char *stack)
{
	const char *symbol = function->symbol;
	struct compared_row *row =
		add_row(comparison, side,
			(const char *[COMPARED_KEYS]){ function->comm, function->dso, symbol, NULL,
						       stack });

	if (row && symbol && symbol_is_part(symbol))
		row->part_calls[side] = costs->calls;
	else if (row)
		row->counts[side][SL_DIFF_CALLS] = costs->calls;
	return row;
}

static bool is_part_of_caller(const struct sl_frame *frame)
{
	const char *name = frame->function->symbol;
	const char *caller = frame->caller ? frame->caller->function->symbol : NULL;
	size_t length = name && caller ? symbol_stem_length(name) : 0;

	return length && symbol_is_part(name) && symbol_stem_length(caller) == length &&
	       !strncmp(name, caller, length);
}

struct stack_text {
	const struct pairing *pairing;
	enum side side;
	VEC(char) text;
	/* By depth: the length of the text up to there. */
	VEC(size_t) ends;
};

/* Makes the text that of @frame. Frames follow their callers. */
static bool spell_stack(struct stack_text *stack, const struct sl_frame *frame)
{
	const char *symbol = frame->function->symbol;
	const char *name = symbol ? pairing_name(stack->pairing, stack->side, symbol) : "[unknown]";

	if (!name || !vec_extend(&stack->ends, (size_t)frame->depth + 2))
		return false;
	stack->text.count = stack->ends.items[frame->depth];
	if (!is_part_of_caller(frame) && ((stack->text.count && !vec_push(&stack->text, ';')) ||
					  !vec_append(&stack->text, name, strlen(name))))
		return false;
	stack->ends.items[frame->depth + 1] = stack->text.count;
	return vec_push(&stack->text, '\0');
}

static bool add_stacks(struct comparison *comparison, enum side side,
		       const struct sl_stacks *stacks)
{
	struct stack_text stack = { .pairing = &comparison->pairing, .side = side };
	size_t done = 0;

	for (; done < stacks->frame_count && spell_stack(&stack, stacks->frames[done]); done++) {
		const struct sl_frame *frame = stacks->frames[done];
		struct compared_row *row = add_function(comparison, side, frame->function,
							frame->costs, stack.text.items);

		if (!row)
			break;
		row->counts[side][SL_DIFF_INSTRUCTIONS] = frame->costs->instructions;
		row->counts[side][SL_DIFF_CYCLES] = frame->costs->cycles;
	}
	vec_deinit(&stack.text);
	vec_deinit(&stack.ends);
	return done == stacks->frame_count;
}

static bool add_calls(struct comparison *comparison, enum side side, const struct sl_stacks *stacks)
{
	for (size_t i = 0; i < stacks->function_count; i++) {
		const struct sl_stack_function *function = stacks->functions[i];

		if (function->kind == SL_FRAME_FUNCTION && function->costs->calls &&
		    !add_function(comparison, side, function, function->costs, NULL))
			return false;
	}
	return true;
}

static struct sl_error *follow_calls(struct comparison *comparison, enum side side,
				     struct sl_recording *recording)
{
	bool by_stack = comparison->has_key[SL_DIFF_STACK];
	struct sl_stacks_options options = { .size = sizeof(options),
					     .keys = (const enum sl_key[]){ SL_KEY_COMM },
					     .key_count = comparison->has_key[SL_DIFF_COMM],
					     .filter = comparison->filter,
					     .functions_only = !by_stack };
	struct sl_error *error = sl_stacks_create(recording, &options, &comparison->stacks[side]);

	/* A profile has no calls, and none can be told by a filter on lines. */
	if (error && !by_stack && sl_error_kind(error) >= SL_ERROR_INPUT &&
	    sl_error_kind(error) <= SL_ERROR_USAGE) {
		comparison->has_count[SL_DIFF_CALLS] = false;
		sl_error_destroy(error);
		return NULL;
	}
	return error;
}

static bool add_names(struct comparison *comparison, enum side side)
{
	const struct sl_report *report = comparison->reports[side];
	const struct sl_stacks *stacks = comparison->stacks[side];
	bool ok = true;

	for (size_t i = 0; ok && i < report->row_count; i++)
		ok = !report->rows[i]->symbol ||
		     pairing_add(&comparison->pairing, side, report->rows[i]->symbol);
	for (size_t i = 0; ok && stacks && i < stacks->function_count; i++)
		ok = !stacks->functions[i]->symbol ||
		     pairing_add(&comparison->pairing, side, stacks->functions[i]->symbol);
	return ok;
}

static bool add_side(struct comparison *comparison, enum side side)
{
	const struct sl_stacks *stacks = comparison->stacks[side];

	if (comparison->has_key[SL_DIFF_STACK])
		return add_stacks(comparison, side, stacks);
	return add_report(comparison, side) && (!stacks || add_calls(comparison, side, stacks));
}

static int compare_texts(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) : !a - !b;
}

static int compare_dsos(const void *left, const void *right)
{
	return compare_texts(((const struct compared_row *)left)->dso_name,
			     ((const struct compared_row *)right)->dso_name);
}

/* A program may be built under another name. If only one file of each side lacks a partner, it is
 * that. */
static void pair_lone_dsos(struct comparison *comparison)
{
	struct compared_row *rows = comparison->rows.items;
	const char *lone[SIDES] = { NULL };
	size_t lone_counts[SIDES] = { 0 };

	qsort(rows, comparison->rows.count, sizeof(*rows), compare_dsos);
	for (size_t start = 0, end; start < comparison->rows.count && rows[start].dso_name;
	     start = end) {
		bool has_partner = false;

		for (end = start;
		     end < comparison->rows.count && !compare_dsos(&rows[start], &rows[end]); end++)
			has_partner |= rows[end].side != rows[start].side;
		if (!has_partner) {
			lone[rows[start].side] = rows[start].dso_name;
			lone_counts[rows[start].side]++;
		}
	}
	for (size_t i = 0;
	     lone_counts[BEFORE] == 1 && lone_counts[AFTER] == 1 && i < comparison->rows.count;
	     i++) {
		if (!compare_texts(rows[i].dso_name, lone[BEFORE]))
			rows[i].dso_name = lone[AFTER];
	}
}

static int compare_keys(const struct compared_row *a, const struct compared_row *b)
{
	int order = compare_dsos(a, b);

	for (unsigned key = 0; !order && key < COMPARED_KEYS; key++) {
		if (key == SL_DIFF_SRCLINE)
			order = compare_texts(last_component(a->keys[key]),
					      last_component(b->keys[key]));
		else if (key != SL_DIFF_DSO)
			order = compare_texts(a->keys[key], b->keys[key]);
	}
	return order;
}

static int compare_for_merging(const void *left, const void *right)
{
	const struct compared_row *a = left, *b = right;
	int order = compare_keys(a, b);

	return order ? order : (int)b->side - (int)a->side;
}

static void add_counts(struct compared_row *sum, const struct compared_row *row)
{
	for (unsigned side = 0; side < SIDES; side++) {
		for (unsigned count = 0; count < COMPARED_COUNTS; count++)
			sum->counts[side][count] += row->counts[side][count];
		sum->part_calls[side] += row->part_calls[side];
	}
}

static void merge_rows(struct comparison *comparison)
{
	struct compared_row *rows = comparison->rows.items;
	size_t kept = 0;

	vec_sort(&comparison->rows, compare_for_merging);
	vec_for_each(row, &comparison->rows) {
		if (kept && !compare_keys(&rows[kept - 1], row))
			add_counts(&rows[kept - 1], row);
		else
			rows[kept++] = *row;
	}
	comparison->rows.count = kept;
}

static void sum_up(struct comparison *comparison, struct compared_row *row)
{
	row->dso_name = last_component(row->keys[SL_DIFF_DSO]);
	for (unsigned side = 0; side < SIDES; side++) {
		if (!row->counts[side][SL_DIFF_CALLS])
			row->counts[side][SL_DIFF_CALLS] = row->part_calls[side];
	}
	add_counts(&comparison->total, row);
}

static uint64_t distance(const struct compared_row *row, unsigned count)
{
	uint64_t before = row->counts[BEFORE][count], after = row->counts[AFTER][count];

	return after > before ? after - before : before - after;
}

static int compare_changes(const void *left, const void *right, void *context)
{
	const struct comparison *comparison = context;
	const struct compared_row *a = left, *b = right;

	for (int i = -1; i < COMPARED_COUNTS; i++) {
		unsigned count = i < 0 ? comparison->measure : (unsigned)i;
		uint64_t first = distance(a, count), second = distance(b, count);

		if (comparison->has_count[count] && first != second)
			return first > second ? -1 : 1;
	}
	return compare_keys(a, b);
}

static struct sl_error *report_on(struct comparison *comparison, struct sl_recording *recording,
				  struct sl_report **ret)
{
	static const enum sl_key library_keys[] = { SL_KEY_COMM, SL_KEY_DSO, SL_KEY_SYMBOL,
						    SL_KEY_SRCLINE };
	enum sl_key keys[ARRAY_SIZE(library_keys)];
	struct sl_report_options options = { .size = sizeof(options),
					     .keys = keys,
					     .filter = comparison->filter };

	for (unsigned key = 0; key < ARRAY_SIZE(library_keys); key++) {
		if (comparison->has_key[key])
			keys[options.key_count++] = library_keys[key];
	}
	return sl_report_create(recording, &options, ret);
}

static void choose_counts(struct comparison *comparison)
{
	const struct sl_ledger *before = comparison->reports[BEFORE]->ledger,
			       *after = comparison->reports[AFTER]->ledger;
	const bool *has_key = comparison->has_key;
	bool *has = comparison->has_count, is_trace = !after->sampled;

	has[SL_DIFF_INSTRUCTIONS] = is_trace;
	has[SL_DIFF_CYCLES] = before->has_cycles && after->has_cycles;
	has[SL_DIFF_CALLS] = has_key[SL_DIFF_STACK] ||
			     (is_trace && has_key[SL_DIFF_SYMBOL] && !has_key[SL_DIFF_SRCLINE]);
	has[SL_DIFF_TAKEN_BRANCHES] = is_trace && !has_key[SL_DIFF_STACK];
	has[SL_DIFF_SAMPLES] = !is_trace;
	comparison->measure = has[SL_DIFF_CYCLES] ? SL_DIFF_CYCLES :
			      is_trace		  ? SL_DIFF_INSTRUCTIONS :
						    SL_DIFF_SAMPLES;
}

static struct sl_error *count_sides(struct comparison *comparison,
				    struct sl_recording *const recordings[static SIDES])
{
	struct sl_error *error = NULL;

	for (unsigned side = 0; !error && side < SIDES; side++)
		error = report_on(comparison, recordings[side], &comparison->reports[side]);
	if (error)
		return error;
	if (comparison->reports[BEFORE]->ledger->sampled !=
	    comparison->reports[AFTER]->ledger->sampled)
		return error_create(
			SL_ERROR_INPUT,
			"one recording has trace and the other samples, which cannot be compared; record both alike");
	choose_counts(comparison);
	for (unsigned side = 0; !error && comparison->has_count[SL_DIFF_CALLS] && side < SIDES;
	     side++)
		error = follow_calls(comparison, side, recordings[side]);
	return error;
}

static struct sl_error *gather_rows(struct comparison *comparison,
				    struct sl_recording *const recordings[static SIDES])
{
	struct debug *before = recordings[BEFORE]->debug, *after = recordings[AFTER]->debug;
	bool after_was_distinct = debug_show_distinct(after, true);
	bool before_was_distinct = debug_show_distinct(before, true);
	struct sl_error *error = count_sides(comparison, recordings);

	debug_show_distinct(before, before_was_distinct);
	debug_show_distinct(after, after_was_distinct);
	comparison->pairing =
		(struct pairing){ .debugs = { before, after }, .names = &comparison->names };
	if (!error && !(add_names(comparison, BEFORE) && add_names(comparison, AFTER) &&
			pairing_settle(&comparison->pairing, !after_was_distinct) &&
			add_side(comparison, BEFORE) && add_side(comparison, AFTER)))
		error = error_no_memory();
	pairing_deinit(&comparison->pairing);
	for (unsigned side = 0; side < SIDES; side++)
		sl_stacks_destroy(comparison->stacks[side]);
	return error;
}

struct sl_error *comparison_make(struct comparison *comparison,
				 struct sl_recording *const recordings[static SIDES])
{
	struct sl_error *error = gather_rows(comparison, recordings);

	if (error || !comparison->rows.count)
		return error;
	pair_lone_dsos(comparison);
	merge_rows(comparison);
	vec_for_each(row, &comparison->rows)
		sum_up(comparison, row);
	qsort_r(comparison->rows.items, comparison->rows.count, sizeof(struct compared_row),
		compare_changes, comparison);
	return NULL;
}

void comparison_deinit(struct comparison *comparison)
{
	vec_deinit(&comparison->rows);
	names_deinit(&comparison->names);
	for (unsigned side = 0; side < SIDES; side++)
		sl_report_destroy(comparison->reports[side]);
}
