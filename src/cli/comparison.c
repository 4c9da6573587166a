#include "comparison.h"

#include <sightline_stacks.h>

/* What gcc and clang add to the name of a part or a copy of a function. */
static const char *const suffixes[] = { ".cold",  ".part.",	 ".constprop.", ".isra.",
					".llvm.", ".localalias", ".lto_priv." };
#define PART_SUFFIXES 2

static char *copy_text(const char *text, size_t length)
{
	char *copy = memcpy(resize(NULL, length + 1, 1), text, length);

	copy[length] = '\0';
	return copy;
}

/* The length of @symbol before any of the first @count suffixes. */
static size_t stem_length(const char *symbol, size_t count)
{
	size_t length = strlen(symbol);

	for (size_t i = 0; i < count; i++) {
		const char *found = strstr(symbol, suffixes[i]);

		if (found && (size_t)(found - symbol) < length)
			length = (size_t)(found - symbol);
	}
	return length;
}

static struct compared_row *add_row(struct comparison *comparison, enum side side,
				    const char *const keys[static COMPARED_KEYS])
{
	if (comparison->row_count == comparison->row_capacity) {
		comparison->row_capacity = 2 * comparison->row_capacity + 256;
		comparison->rows = resize(comparison->rows, comparison->row_capacity,
					  sizeof(*comparison->rows));
	}
	struct compared_row *row = &comparison->rows[comparison->row_count++];

	*row = (struct compared_row){ .side = side };
	for (unsigned key = 0; key < COMPARED_KEYS; key++) {
		if (comparison->has_key[key] && keys[key])
			row->keys[key] = copy_text(
				keys[key], key == COMPARED_SYMBOL ?
						   stem_length(keys[key], COUNT_OF(suffixes)) :
						   strlen(keys[key]));
	}
	row->dso_name = last_component(row->keys[COMPARED_DSO]);
	return row;
}

static void add_report(struct comparison *comparison, enum side side)
{
	const struct sl_report *report = comparison->reports[side];

	for (size_t i = 0; i < report->row_count; i++) {
		const struct sl_row *from = report->rows[i];
		struct compared_row *row =
			add_row(comparison, side,
				(const char *[COMPARED_KEYS]){ from->comm, from->dso, from->symbol,
							       from->srcline });

		row->counts[COUNT_INSTRUCTIONS][side] = from->instructions;
		row->counts[COUNT_CYCLES][side] = from->cycles;
		row->counts[COUNT_TAKEN_BRANCHES][side] = from->taken_branches;
		row->counts[COUNT_SAMPLES][side] = from->samples;
	}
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
	bool is_part = symbol && symbol[stem_length(symbol, PART_SUFFIXES)];

	(is_part ? row->part_calls : row->counts[COUNT_CALLS])[side] = costs->calls;
	return row;
}

static bool is_part_of_caller(const struct sl_frame *frame)
{
	const char *name = frame->function->symbol;
	const char *caller = frame->caller ? frame->caller->function->symbol : NULL;
	size_t length = name && caller ? stem_length(name, COUNT_OF(suffixes)) : 0;

	return length && name[stem_length(name, PART_SUFFIXES)] &&
	       stem_length(caller, COUNT_OF(suffixes)) == length && !strncmp(name, caller, length);
}

static void add_stacks(struct comparison *comparison, enum side side,
		       const struct sl_stacks *stacks)
{
	/* By depth: the length of the text up to there. Frames follow their callers. */
	size_t *ends = resize(NULL, stacks->frame_count + 1, sizeof(*ends));
	char *text = NULL;

	ends[0] = 0;
	for (size_t i = 0; i < stacks->frame_count; i++) {
		const struct sl_frame *frame = stacks->frames[i];
		const char *name = or_unknown(frame->function->symbol);
		size_t end = ends[frame->depth], length = stem_length(name, COUNT_OF(suffixes));

		text = resize(text, end + length + 2, 1);
		if (!is_part_of_caller(frame)) {
			if (end)
				text[end++] = ';';
			memcpy(text + end, name, length);
			end += length;
		}
		text[end] = '\0';
		ends[frame->depth + 1] = end;
		struct compared_row *row =
			add_function(comparison, side, frame->function, frame->costs, text);

		row->counts[COUNT_INSTRUCTIONS][side] = frame->costs->instructions;
		row->counts[COUNT_CYCLES][side] = frame->costs->cycles;
	}
	free(text);
	free(ends);
}

static struct sl_error *follow_calls(struct comparison *comparison, enum side side,
				     struct sl_recording *recording, const struct sl_filter *filter)
{
	bool by_stack = comparison->has_key[COMPARED_STACK];
	struct sl_stacks_options options = { .size = sizeof(options),
					     .keys = (const enum sl_key[]){ SL_KEY_COMM },
					     .key_count = comparison->has_key[COMPARED_COMM],
					     .filter = filter,
					     .functions_only = !by_stack };
	struct sl_stacks *stacks;
	struct sl_error *error = sl_stacks_create(recording, &options, &stacks);

	/* A profile has no calls, and none can be told by a filter on lines. */
	if (error && !by_stack && sl_error_kind(error) != SL_ERROR_MEMORY) {
		comparison->has_count[COUNT_CALLS] = false;
		sl_error_destroy(error);
		return NULL;
	}
	if (error)
		return error;
	if (by_stack)
		add_stacks(comparison, side, stacks);
	for (size_t i = 0; !by_stack && i < stacks->function_count; i++) {
		const struct sl_stack_function *function = stacks->functions[i];

		if (function->kind == SL_FRAME_FUNCTION && function->costs->calls)
			add_function(comparison, side, function, function->costs, NULL);
	}
	sl_stacks_destroy(stacks);
	return NULL;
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
	struct compared_row *rows = comparison->rows;
	const char *lone[SIDES] = { NULL };
	size_t lone_counts[SIDES] = { 0 };

	qsort(rows, comparison->row_count, sizeof(*rows), compare_dsos);
	for (size_t start = 0, end; start < comparison->row_count && rows[start].dso_name;
	     start = end) {
		bool has_partner = false;

		for (end = start;
		     end < comparison->row_count && !compare_dsos(&rows[start], &rows[end]); end++)
			has_partner |= rows[end].side != rows[start].side;
		if (!has_partner) {
			lone[rows[start].side] = rows[start].dso_name;
			lone_counts[rows[start].side]++;
		}
	}
	for (size_t i = 0;
	     lone_counts[BEFORE] == 1 && lone_counts[AFTER] == 1 && i < comparison->row_count;
	     i++) {
		if (!compare_texts(rows[i].dso_name, lone[BEFORE]))
			rows[i].dso_name = lone[AFTER];
	}
}

static int compare_keys(const struct compared_row *a, const struct compared_row *b)
{
	int order = compare_dsos(a, b);

	for (unsigned key = 0; !order && key < COMPARED_KEYS; key++) {
		if (key == COMPARED_SRCLINE)
			order = compare_texts(last_component(a->keys[key]),
					      last_component(b->keys[key]));
		else if (key != COMPARED_DSO)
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

static void free_keys(struct compared_row *row)
{
	for (unsigned key = 0; key < COMPARED_KEYS; key++)
		free(row->keys[key]);
}

/* Rows that are merged away go to the end, and are freed last: a name may point into any. */
static void merge_rows(struct comparison *comparison)
{
	struct compared_row *rows = comparison->rows;
	size_t kept = 0;

	qsort(rows, comparison->row_count, sizeof(*rows), compare_for_merging);
	for (size_t i = 0; i < comparison->row_count; i++) {
		struct compared_row row = rows[i];

		if (!kept || compare_keys(&rows[kept - 1], &row)) {
			rows[i] = rows[kept];
			rows[kept++] = row;
			continue;
		}
		for (unsigned side = 0; side < SIDES; side++) {
			for (unsigned count = 0; count < COMPARED_COUNTS; count++)
				rows[kept - 1].counts[count][side] += row.counts[count][side];
			rows[kept - 1].part_calls[side] += row.part_calls[side];
		}
	}
	while (comparison->row_count > kept)
		free_keys(&rows[--comparison->row_count]);
}

static void sum_up(struct comparison *comparison, struct compared_row *row)
{
	row->dso_name = last_component(row->keys[COMPARED_DSO]);
	for (unsigned side = 0; side < SIDES; side++) {
		if (!row->counts[COUNT_CALLS][side])
			row->counts[COUNT_CALLS][side] = row->part_calls[side];
		for (unsigned count = 0; count < COMPARED_COUNTS; count++)
			comparison->totals[count][side] += row->counts[count][side];
	}
}

static uint64_t distance(const uint64_t counts[static SIDES])
{
	return counts[AFTER] > counts[BEFORE] ? counts[AFTER] - counts[BEFORE] :
						counts[BEFORE] - counts[AFTER];
}

static int compare_changes(const void *left, const void *right, void *context)
{
	const struct comparison *comparison = context;
	const struct compared_row *a = left, *b = right;

	for (int i = -1; i < COMPARED_COUNTS; i++) {
		unsigned count = i < 0 ? comparison->measure : (unsigned)i;
		uint64_t first = distance(a->counts[count]), second = distance(b->counts[count]);

		if (comparison->has_count[count] && first != second)
			return first > second ? -1 : 1;
	}
	return compare_keys(a, b);
}

static struct sl_error *report_on(struct comparison *comparison, struct sl_recording *recording,
				  const struct sl_filter *filter, struct sl_report **ret)
{
	static const enum sl_key library_keys[] = { SL_KEY_COMM, SL_KEY_DSO, SL_KEY_SYMBOL,
						    SL_KEY_SRCLINE };
	enum sl_key keys[COUNT_OF(library_keys)];
	struct sl_report_options options = { .size = sizeof(options),
					     .keys = keys,
					     .filter = filter };

	for (unsigned key = 0; key < COUNT_OF(library_keys); key++) {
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

	has[COUNT_INSTRUCTIONS] = is_trace;
	has[COUNT_CYCLES] = before->has_cycles && after->has_cycles;
	has[COUNT_CALLS] = has_key[COMPARED_STACK] ||
			   (is_trace && has_key[COMPARED_SYMBOL] && !has_key[COMPARED_SRCLINE]);
	has[COUNT_TAKEN_BRANCHES] = is_trace && !has_key[COMPARED_STACK];
	has[COUNT_SAMPLES] = !is_trace;
	comparison->measure = has[COUNT_CYCLES] ? COUNT_CYCLES :
			      is_trace		? COUNT_INSTRUCTIONS :
						  COUNT_SAMPLES;
}

struct sl_error *comparison_make(struct comparison *comparison, const struct job *job)
{
	struct sl_recording *recordings[SIDES] = { job->earlier, job->recording };
	struct sl_error *error = NULL;

	for (unsigned side = 0; !error && side < SIDES; side++)
		error = report_on(comparison, recordings[side], job->filter,
				  &comparison->reports[side]);
	if (error || comparison->reports[BEFORE]->ledger->sampled !=
			     comparison->reports[AFTER]->ledger->sampled)
		return error;
	choose_counts(comparison);
	for (unsigned side = 0; !error && side < SIDES; side++) {
		if (!comparison->has_key[COMPARED_STACK])
			add_report(comparison, side);
		if (comparison->has_count[COUNT_CALLS])
			error = follow_calls(comparison, side, recordings[side], job->filter);
	}
	if (error || !comparison->row_count)
		return error;
	pair_lone_dsos(comparison);
	merge_rows(comparison);
	for (size_t i = 0; i < comparison->row_count; i++)
		sum_up(comparison, &comparison->rows[i]);
	qsort_r(comparison->rows, comparison->row_count, sizeof(*comparison->rows), compare_changes,
		comparison);
	return NULL;
}

void comparison_deinit(struct comparison *comparison)
{
	for (size_t i = 0; i < comparison->row_count; i++)
		free_keys(&comparison->rows[i]);
	free(comparison->rows);
	for (unsigned side = 0; side < SIDES; side++)
		sl_report_destroy(comparison->reports[side]);
}
