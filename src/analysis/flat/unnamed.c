#include "analysis/flat/unnamed.h"

#include <fnmatch.h>
#include <stdio.h>

#include "symbols/forms.h"

#define LEAST_SHARE 0.01

struct portion {
	const char *dso;
	double share;
};

/* As the report's first column has it. */
static double share_of(const struct sl_ledger *ledger, const struct sl_row *row)
{
	uint64_t part = row->instructions, whole = ledger->instructions;

	if (ledger->sampled) {
		part = row->period;
		whole = row->event_period;
	} else if (ledger->has_cycles) {
		part = row->cycles;
		whole = ledger->cycles;
	}
	return whole ? (double)part / (double)whole : 0;
}

static int compare_dsos(const void *left, const void *right)
{
	return strcmp(((const struct portion *)left)->dso, ((const struct portion *)right)->dso);
}

static bool is_missing(const struct sl_gap *gap)
{
	return gap->dso &&
	       (strcmp(gap->reason, "missing_code") == 0 || strcmp(gap->reason, "wrong_code") == 0);
}

/* One for each dso, of the first event only. A dso is "" if the rows have none. */
static size_t gather(const struct sl_report *report, bool has_dsos, struct portion *portions)
{
	size_t count = 0, merged = 0;

	for (size_t i = 0; i < report->row_count; i++) {
		const struct sl_row *row = report->rows[i];

		if ((!row->symbol || symbol_is_address(row->symbol)) && (row->dso || !has_dsos) &&
		    row->event == report->rows[0]->event)
			portions[count++] = (struct portion){ row->dso ? row->dso : "",
							      share_of(report->ledger, row) };
	}
	qsort(portions, count, sizeof(*portions), compare_dsos);
	for (size_t i = 0; i < count; i++) {
		if (merged && !compare_dsos(&portions[merged - 1], &portions[i]))
			portions[merged - 1].share += portions[i].share;
		else
			portions[merged++] = portions[i];
	}
	for (size_t i = 0; i < report->ledger->gap_count; i++) {
		const struct sl_gap *gap = report->ledger->gaps[i];
		struct portion *missing =
			is_missing(gap) ? bsearch(&(struct portion){ .dso = gap->dso }, portions,
						  merged, sizeof(*portions), compare_dsos) :
					  NULL;

		if (missing)
			missing->share = 0;
	}
	return merged;
}

static const char *remedy(const char *dso, bool is_dump)
{
	if (!*dso)
		return "--sort dso,symbol shows in which files";
	if (strstr(dso, "[kernel") == dso || strstr(dso, ".ko"))
		return "name the kernel's code with --vmlinux, --kallsyms or --code";
	if (is_dump)
		return "give the ELF file that has its symbols in place of raw bytes, or its debug file with --code";
	if (!strcmp(dso, "[vdso]"))
		return "the vDSO names only what it exports; pass the kernel build's vdso.so.dbg with --code";
	if (!fnmatch("jit-*.dump", basename(dso), 0))
		return "the JIT's jitdump gives this code no name";
	if (!strcmp(dso, "[jit]") || strstr(dso, "/dev/zero") == dso ||
	    strstr(dso, "/anon_hugepage") == dso || strstr(dso, "//anon") == dso ||
	    strstr(dso, "[anon") == dso || strstr(dso, "/memfd:") == dso)
		return "have the JIT write a perf map or a jitdump";
	return "if it is stripped, install its debug package, set DEBUGINFOD_URLS, or pass its debug file with --code";
}

struct sl_error *unnamed_advice(struct arena *arena, const struct sl_report *report, bool has_dsos,
				bool is_dump, const char **ret)
{
	struct portion *portions = calloc(report->row_count + 1, sizeof(*portions));

	if (!portions)
		return error_no_memory();
	struct portion largest = { .dso = "" };
	size_t count = gather(report, has_dsos, portions), files = 0;
	char more[32] = "";
	double share = 0;

	for (size_t i = 0; i < count; i++) {
		share += portions[i].share;
		files += portions[i].share > 0;
		if (portions[i].share > largest.share)
			largest = portions[i];
	}
	free(portions);
	if (share < LEAST_SHARE)
		return NULL;
	/* Not "%f", which follows the caller's locale. */
	unsigned hundredths = (unsigned)((20000 * share + 1) / 2);

	if (files > 1)
		(void)snprintf(more, sizeof(more), " and %zu more", files - 1);
	*ret = arena_format(arena, "%u.%02u%% has no symbol%s%s%s; %s.", hundredths / 100,
			    hundredths % 100, *largest.dso ? ", in " : "", largest.dso, more,
			    remedy(largest.dso, is_dump));
	return *ret ? NULL : error_no_memory();
}
