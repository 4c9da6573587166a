#include "analysis/diff/comparison.h"
#include "api/options.h"
#include "api/results.h"

struct owned_diff {
	struct sl_diff diff;
	struct comparison comparison;
	struct arena arena;
};

static struct sl_error *choose_keys(struct comparison *comparison,
				    const struct sl_diff_options *options)
{
	for (size_t i = 0; i < options->key_count; i++) {
		if ((unsigned)options->keys[i] >= COMPARED_KEYS)
			return error_create(SL_ERROR_USAGE, "there is no key %u",
					    (unsigned)options->keys[i]);
		comparison->has_key[options->keys[i]] = true;
	}
	if (comparison->has_key[SL_DIFF_STACK] && comparison->has_key[SL_DIFF_SRCLINE])
		return error_create(SL_ERROR_USAGE,
				    "a stack has no source line; sort by one of the two");
	return NULL;
}

static struct sl_error *publish(struct owned_diff *owned)
{
	const struct comparison *comparison = &owned->comparison;
	size_t count = comparison->rows.count;
	struct sl_diff_row *rows = arena_alloc(&owned->arena, (count + 1) * sizeof(*rows));

	if (!rows)
		return error_no_memory();
	for (size_t i = 0; i <= count; i++) {
		const struct compared_row *row =
			i < count ? &comparison->rows.items[i] : &comparison->total;

		rows[i] =
			(struct sl_diff_row){ row->keys, row->counts[BEFORE], row->counts[AFTER] };
	}
	owned->diff = (struct sl_diff){
		.rows = result_list(&owned->arena, rows, count, sizeof(*rows)),
		.row_count = count,
		.total = &rows[count],
		.measure = comparison->measure,
		.ledger_before = comparison->reports[BEFORE]->ledger,
		.ledger_after = comparison->reports[AFTER]->ledger,
	};
	for (unsigned i = 0; i < COMPARED_COUNTS; i++)
		owned->diff.counts |= (uint32_t)comparison->has_count[i] << i;
	return owned->diff.rows ? NULL : error_no_memory();
}

struct sl_error *sl_diff_create(struct sl_recording *before, struct sl_recording *after,
				const struct sl_diff_options *given, struct sl_diff **ret)
{
	struct sl_diff_options options;
	struct sl_error *error = options_read(given, sizeof(options), &options);
	struct owned_diff *owned;

	if (error)
		return error;
	owned = calloc(1, sizeof(*owned));
	if (!owned)
		return error_no_memory();
	owned->comparison.filter = options.filter;
	error = choose_keys(&owned->comparison, &options);
	if (!error)
		error = comparison_make(&owned->comparison,
					(struct sl_recording *[SIDES]){ before, after });
	if (!error)
		error = publish(owned);
	if (error)
		sl_diff_destroy(&owned->diff);
	else
		*ret = &owned->diff;
	return error;
}

void sl_diff_destroy(struct sl_diff *diff)
{
	struct owned_diff *owned = (struct owned_diff *)diff;

	if (!owned)
		return;
	comparison_deinit(&owned->comparison);
	arena_deinit(&owned->arena);
	free(owned);
}
