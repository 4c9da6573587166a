#include <math.h>
#include <stdio.h>

#include "comparison.h"
#include "options/sort_keys.h"
#include "output/ledger.h"

#define KEY_NAMES "comm, dso, symbol, srcline, stack"
#define CHANGE_BYTES 32

static const struct column key_columns[COMPARED_KEYS] = {
	{ "comm", "comm", STYLE_PLAIN, NULL },	    { "dso", "dso", STYLE_PATH, NULL },
	{ "symbol", "symbol", STYLE_SYMBOL, NULL }, { "srcline", "srcline", STYLE_PLAIN, NULL },
	{ "stack", "stack", STYLE_SYMBOL, NULL },
};

static const struct {
	const char *heading, *fields[SIDES];
} count_names[COMPARED_COUNTS] = {
	{ "instructions", { "instructions_before", "instructions_after" } },
	{ "cycles", { "cycles_before", "cycles_after" } },
	{ "calls", { "calls_before", "calls_after" } },
	{ "taken branches", { "taken_branches_before", "taken_branches_after" } },
	{ "samples", { "samples_before", "samples_after" } },
};

struct settings {
	const char *sort, *fail_over;
	double most_percent;
	enum compared_key keys[COMPARED_KEYS];
	size_t key_count;
	struct comparison comparison;
	/* The text of the changes in the row that is being written. */
	char (*changes)[CHANGE_BYTES];
	bool is_text;
};

static const struct flag flags[] = {
	{ 's', "sort", "KEYS", FLAG_TEXT, offsetof(struct settings, sort),
	  "what tells rows apart: " KEY_NAMES "; default dso,symbol" },
	{ 0, "fail-over", "PERCENT", FLAG_TEXT, offsetof(struct settings, fail_over),
	  "exit with 4 if the total grew by more: of cycles if both have them, else instructions" },
	{ 0 },
};

static void add_key(void *context, unsigned key)
{
	struct settings *settings = context;

	if (!settings->comparison.has_key[key])
		settings->keys[settings->key_count++] = key;
	settings->comparison.has_key[key] = true;
}

static enum status prepare(void *context)
{
	struct settings *settings = context;
	const bool *has_key = settings->comparison.has_key;
	enum status status = sort_keys_parse(
		&(struct sort_keys){ COLUMNS(key_columns), KEY_NAMES, add_key, settings },
		settings->sort);
	char *end;

	if (!status && has_key[COMPARED_STACK] && has_key[COMPARED_SRCLINE])
		return complain(STATUS_USAGE, "a stack has no source line; sort by one of the two");
	if (status || !settings->fail_over)
		return status;
	settings->most_percent = strtod(settings->fail_over, &end);
	if (end == settings->fail_over || end[*end == '%'] || !isfinite(settings->most_percent) ||
	    settings->most_percent < 0)
		return complain(
			STATUS_USAGE,
			"--fail-over takes a percentage from 0 up, such as 2.5, and not '%s'",
			settings->fail_over);
	return STATUS_DONE;
}

/* As "+1,234". */
static const char *spell_change(const uint64_t counts[static SIDES], char text[static CHANGE_BYTES])
{
	bool has_grown = counts[AFTER] > counts[BEFORE];
	uint64_t size = has_grown ? counts[AFTER] - counts[BEFORE] : counts[BEFORE] - counts[AFTER];
	struct out out = { .fd = OUT_MEMORY };

	out_text(&out, !size ? "" : has_grown ? "+" : "-");
	out_grouped(&out, size);
	(void)snprintf(text, CHANGE_BYTES, "%s", out_take(&out));
	out_deinit(&out);
	return text;
}

/* Text leads with the measure, and gives the other counts' changes alone. */
static size_t lay_out(const struct settings *settings, const struct compared_row *row,
		      struct column *columns, struct cell *cells)
{
	const struct comparison *comparison = &settings->comparison;
	size_t at = settings->is_text ? 0 : settings->key_count;

	for (int i = settings->is_text ? -1 : 0; i < COMPARED_COUNTS; i++) {
		unsigned count = i < 0 ? comparison->measure : (unsigned)i;

		if (!comparison->has_count[count] ||
		    (settings->is_text && i == (int)comparison->measure))
			continue;
		if (settings->is_text) {
			columns[at] = (struct column){ .heading = count_names[count].heading };
			cells[at++] =
				(struct cell){ CELL_LITERAL,
					       .text = spell_change(row->counts[count],
								    settings->changes[count]) };
		}
		for (unsigned side = 0; (i < 0 || !settings->is_text) && side < SIDES; side++) {
			columns[at] = (struct column){ count_names[count].fields[side],
						       side == BEFORE ? "before" : "after",
						       STYLE_PLAIN, NULL };
			cells[at++] = cell_count(row->counts[count][side]);
		}
	}
	size_t keys_at = settings->is_text ? at : 0;

	for (size_t i = 0; i < settings->key_count; i++) {
		enum compared_key key = settings->keys[i];
		bool is_short =
			settings->is_text && (key == COMPARED_DSO || key == COMPARED_SRCLINE);

		columns[keys_at + i] = key_columns[key];
		cells[keys_at + i] =
			cell_text(is_short ? last_component(row->keys[key]) : row->keys[key]);
	}
	return settings->is_text ? at + settings->key_count : at;
}

static void fill_row(const void *context, size_t row, struct cell *cells)
{
	const struct settings *settings = context;
	struct column columns[COLUMNS_MAX];

	lay_out(settings, &settings->comparison.rows[row], columns, cells);
}

static bool has_changed(const struct comparison *comparison, const struct compared_row *row)
{
	for (unsigned count = 0; count < COMPARED_COUNTS; count++) {
		if (comparison->has_count[count] &&
		    row->counts[count][BEFORE] != row->counts[count][AFTER])
			return true;
	}
	return false;
}

static double growth_percent(const uint64_t counts[static SIDES])
{
	if (counts[AFTER] == counts[BEFORE])
		return 0;
	return counts[BEFORE] ? 100 * ((double)counts[AFTER] - (double)counts[BEFORE]) /
					(double)counts[BEFORE] :
				INFINITY;
}

static void write_heading(struct job *job, const struct comparison *comparison)
{
	struct out *out = &job->view.out;
	char change[CHANGE_BYTES];

	ledger_write_heading(&job->view, job->earlier_path, comparison->reports[BEFORE]->ledger);
	ledger_write_heading(&job->view, job->path, comparison->reports[AFTER]->ledger);
	out_char(out, '\n');
	for (unsigned count = 0; count < COMPARED_COUNTS; count++) {
		if (comparison->has_count[count])
			out_format(out, "%s: %s (%+.2f%%)\n", count_names[count].heading,
				   spell_change(comparison->totals[count], change),
				   growth_percent(comparison->totals[count]));
	}
	out_char(out, '\n');
}

static void write_rows(struct output_view *view, const struct settings *settings)
{
	const struct comparison *comparison = &settings->comparison;
	struct column columns[COLUMNS_MAX];
	struct cell cells[COLUMNS_MAX];
	size_t count = comparison->row_count;

	while (settings->is_text && count && !has_changed(comparison, &comparison->rows[count - 1]))
		count--;
	if (settings->is_text && !count) {
		out_text(&view->out, "  Nothing has changed.\n");
		return;
	}
	table_write(view, &(struct table){ .name = "rows",
					   .columns = columns,
					   .column_count =
						   lay_out(settings,
							   &(struct compared_row){ .side = BEFORE },
							   columns, cells),
					   .row_count = view_rows(view, count),
					   .fill = fill_row,
					   .context = settings });
	if (settings->is_text)
		view_note_hidden(view, count - view_rows(view, count), "");
}

static void conclude(struct job *job, const struct settings *settings)
{
	const struct comparison *comparison = &settings->comparison;
	const struct sl_ledger *before = comparison->reports[BEFORE]->ledger;
	double percent = growth_percent(comparison->totals[comparison->measure]);

	if (job->view.format == FORMAT_JSON)
		ledger_write_json_as(&job->view, "ledger_before", before);
	if (before->gap_count) {
		out_text(&job->notes, "sightline: before:\n");
		ledger_note_gaps(&job->notes, before);
		out_text(&job->notes, comparison->reports[AFTER]->ledger->gap_count ?
					      "sightline: after:\n" :
					      "");
	}
	job_conclude(job, comparison->reports[AFTER]->ledger, SHOWN_HEADING);
	job->has_gaps |= before->gap_count;
	job->has_grown = settings->fail_over && percent > settings->most_percent;
	if (job->has_grown)
		out_format(
			&job->notes, "sightline: the %s grew by %.4g%%, which is more than %g%%\n",
			count_names[comparison->measure].heading, percent, settings->most_percent);
}

static struct sl_error *work(struct job *job, void *context)
{
	struct settings *settings = context;
	struct comparison *comparison = &settings->comparison;
	struct sl_error *error = comparison_make(comparison, job);

	settings->is_text = job->view.format == FORMAT_TEXT;
	job->failed = !error && comparison->reports[BEFORE]->ledger->sampled !=
					comparison->reports[AFTER]->ledger->sampled;
	if (job->failed) {
		out_text(
			&job->notes,
			"sightline: one recording has trace and the other samples, which cannot be compared; record both alike\n");
	} else if (!error) {
		if (settings->is_text)
			write_heading(job, comparison);
		write_rows(&job->view, settings);
		conclude(job, settings);
	}
	comparison_deinit(comparison);
	return error;
}

static enum status run(const struct command *command, char **arguments)
{
	char changes[COMPARED_COUNTS][CHANGE_BYTES];
	struct settings settings = { .sort = "dso,symbol", .changes = changes };

	return job_run(command, arguments,
		       &(struct job_plan){ .flags = flags,
					   .settings = &settings,
					   .takes_filters = true,
					   .takes_two_recordings = true,
					   .prepare = prepare,
					   .work = work });
}

const struct command diff_command = {
	.name = "diff",
	.summary = "what changed between two recordings or profiles?",
	.operands = "BEFORE AFTER",
	.examples = "  sightline diff old.data new.data\n"
		    "  sightline diff old.data new.data --sort stack --top 5\n"
		    "  sightline diff main.profile perf.data --dsos app --fail-over 2\n",
	.run = run,
};
