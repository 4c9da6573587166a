/* What `diff` gives against the baseline: the functions and the lines that changed. */
#include "export/html/page.h"
#include "sightline_diff.h"

/* Of each kind, the largest changes. */
#define MAX_CHANGES 10000
#define COUNTS (SL_DIFF_SAMPLES + 1)

static bool has_changed(const struct sl_diff *diff, const struct sl_diff_row *row)
{
	for (unsigned count = 0; count < COUNTS; count++)
		if (diff->counts >> count & 1 && row->before[count] != row->after[count])
			return true;
	return false;
}

static void write_counts(struct json *json, const struct sl_diff_row *row)
{
	json_numbers(json, row->before, COUNTS);
	json_numbers(json, row->after, COUNTS);
}

static void write_diff(struct page *page, const char *name, const struct sl_diff *diff)
{
	struct json *json = &page->json;
	size_t changed = 0;

	while (changed < diff->row_count && has_changed(diff, diff->rows[changed]))
		changed++;
	json_open(json, name, '{');
	json_number(json, "counts", diff->counts);
	json_number(json, "measure", diff->measure);
	json_number(json, "leftOut", changed - MIN(changed, MAX_CHANGES));
	json_open(json, "total", '[');
	write_counts(json, diff->total);
	json_close(json, ']');
	json_open(json, "rows", '[');
	for (size_t i = 0; i < MIN(changed, MAX_CHANGES); i++) {
		const char *const *keys = diff->rows[i]->keys;

		json_number(json, NULL,
			    page_function(page, keys[SL_DIFF_DSO], keys[SL_DIFF_SYMBOL],
					  SL_FRAME_FUNCTION));
		json_number(json, NULL, page_text(page, keys[SL_DIFF_SRCLINE]));
		write_counts(json, diff->rows[i]);
	}
	json_close(json, ']');
	json_close(json, '}');
}

static struct sl_error *compare(struct page *page, bool by_line)
{
	static const enum sl_diff_key keys[] = { SL_DIFF_DSO, SL_DIFF_SYMBOL, SL_DIFF_SRCLINE };
	struct export_job *job = page->job;
	struct sl_diff_options options = { .size = sizeof(options),
					   .keys = keys,
					   .key_count = ARRAY_SIZE(keys) - !by_line,
					   .filter = job->options->filter };
	struct sl_diff *diff;
	struct sl_error *error =
		sl_diff_create(job->options->baseline, job->recording, &options, &diff);

	if (error)
		return error;
	write_diff(page, by_line ? "lines" : "functions", diff);
	if (!by_line) {
		page_write_ledger(page, "ledger", diff->ledger_before);
		error = export_copy_ledger(job->arena, diff->ledger_before,
					   &job->result->baseline_ledger);
	}
	sl_diff_destroy(diff);
	return error;
}

struct sl_error *html_changes(struct page *page)
{
	struct sl_error *error;

	json_open(&page->json, "changes", '{');
	json_text(&page->json, "title", page->job->options->baseline_title);
	error = compare(page, false);
	if (!error)
		error = compare(page, true);
	json_close(&page->json, '}');
	return error;
}
