/* What `report` gives: each function's own counts, or its samples, or its hits of probes. */
#include "api/results.h"
#include "export/html/page.h"
#include "sightline_names.h"
#include "sightline_probes.h"
#include "sightline_samples.h"

struct counts {
	/* One of the two holds what @report points to. */
	struct sl_report *made;
	struct sl_hits *hits;
	struct sl_report report;
	struct arena arena;
};

static void counts_deinit(struct counts *counts)
{
	sl_report_destroy(counts->made);
	sl_hits_destroy(counts->hits);
	arena_deinit(&counts->arena);
}

/* A hit is a sample of its probe, and a share is of all hits. */
static struct sl_error *report_hits(struct counts *counts)
{
	const struct sl_hits *hits = counts->hits;
	struct sl_row *rows = arena_alloc(&counts->arena, (hits->row_count + 1) * sizeof(*rows));
	uint64_t all = 0;

	if (!rows)
		return error_no_memory();
	for (size_t i = 0; i < hits->row_count; i++)
		all += hits->rows[i]->count;
	for (size_t i = 0; i < hits->row_count; i++) {
		const struct sl_hit *hit = hits->rows[i];

		rows[i] = (struct sl_row){ .comm = hit->comm,
					   .dso = hit->dso,
					   .symbol = hit->symbol,
					   .pid = hit->pid,
					   .tid = hit->tid,
					   .event = hit->event,
					   .samples = hit->count,
					   .period = hit->count,
					   .event_period = all };
	}
	counts->report = (struct sl_report){
		.rows = result_list(&counts->arena, rows, hits->row_count, sizeof(*rows)),
		.row_count = hits->row_count,
		.ledger = hits->ledger,
	};
	return counts->report.rows ? NULL : error_no_memory();
}

/* Trace is decoded only the first time. The caller deinitialises @ret in any case. */
static struct sl_error *count_by(const struct page *page, const enum sl_key *keys, size_t key_count,
				 struct counts *ret)
{
	const struct export_job *job = page->job;
	struct sl_hits_options of_hits = { .size = sizeof(of_hits),
					   .keys = keys,
					   .key_count = key_count,
					   .filter = job->options->filter,
					   .time = job->options->time };
	struct sl_report_options options = { .size = sizeof(options),
					     .keys = keys,
					     .key_count = key_count,
					     .filter = job->options->filter,
					     .time = page->report ? NULL : job->options->time,
					     .regroup = page->report };
	struct sl_error *error;

	if (sl_recording_is_of_probes(job->recording)) {
		error = sl_hits_create(job->recording, &of_hits, &ret->hits);
		return error ? error : report_hits(ret);
	}
	error = sl_report_create(job->recording, &options, &ret->made);
	if (!error)
		ret->report = *ret->made;
	return error;
}

static struct sl_error *choose_scopes(struct page *page)
{
	static const enum sl_key keys[] = { SL_KEY_COMM, SL_KEY_PID, SL_KEY_TID };
	CLEANUP(counts_deinit) struct counts counts = { 0 };
	/* A profile knows no threads. */
	struct sl_error *error =
		count_by(page, keys, page->job->run->stored ? 0 : ARRAY_SIZE(keys), &counts);

	if (!error)
		error = export_keep_ledger(page->job, counts.report.ledger);
	if (!error)
		error = html_scopes(page, &counts.report);
	if (!error && counts.made && !counts.report.ledger->sampled) {
		page->report = counts.made;
		counts.made = NULL;
	}
	return error;
}

static void write_rows(struct page *page, const struct scope *scope, const struct sl_report *report)
{
	struct json *json = &page->json;

	json_open(json, NULL, '[');
	for (size_t i = 0; i < report->row_count; i++) {
		const struct sl_row *row = report->rows[i];

		if (!scope_has(scope, row->comm, row->tid))
			continue;
		json_number(json, NULL,
			    page_function(page, row->dso, row->symbol, SL_FRAME_FUNCTION));
		if (page->report)
			JSON_NUMBERS(json, row->instructions, row->cycles);
		else
			JSON_NUMBERS(json, page_text(page, row->event), row->samples, row->period,
				     row->event_period);
	}
	json_close(json, ']');
}

static struct sl_error *write_kind(struct page *page, enum scope_kind kind, uint32_t *advice_ret)
{
	const enum sl_key keys[] = { SL_KEY_DSO, SL_KEY_SYMBOL, SCOPE_KEY(kind) };
	CLEANUP(counts_deinit) struct counts counts = { 0 };
	struct sl_error *error =
		count_by(page, keys, ARRAY_SIZE(keys) - (kind == SCOPE_ALL), &counts);
	const char *advice = NULL;

	if (error)
		return error;
	vec_for_each(scope, &page->scopes)
		if (scope->kind == kind)
			write_rows(page, scope, &counts.report);
	if (kind == SCOPE_ALL && counts.made)
		error = sl_report_advice(counts.made, &advice);
	if (advice)
		*advice_ret = page_text(page, advice);
	return error;
}

struct sl_error *html_flat(struct page *page)
{
	struct sl_error *error = choose_scopes(page);
	uint32_t advice = 0;

	json_number(&page->json, "isOfProbes", sl_recording_is_of_probes(page->job->recording));
	json_open(&page->json, page->report ? "flat" : "samples", '[');
	for (unsigned kind = 0; !error && kind < SCOPE_KINDS; kind++)
		error = page->scope_counts[kind] ? write_kind(page, kind, &advice) : NULL;
	json_close(&page->json, ']');
	json_text(&page->json, "advice", page_text_at(page, advice));
	return error;
}
