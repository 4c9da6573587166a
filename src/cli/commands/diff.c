#include <math.h>
#include <sightline_diff.h>
#include <stdio.h>

#include "job.h"
#include "options/sort_keys.h"
#include "output/ledger.h"

#define KEY_NAMES "comm, dso, symbol, srcline, stack"
#define CHANGE_BYTES 32
#define COMPARED_KEYS (SL_DIFF_STACK + 1)
#define COMPARED_COUNTS (SL_DIFF_SAMPLES + 1)

static const struct column key_columns[COMPARED_KEYS] = {
	{ "comm", "comm", STYLE_PLAIN, NULL },	    { "dso", "dso", STYLE_PATH, NULL },
	{ "symbol", "symbol", STYLE_SYMBOL, NULL }, { "srcline", "srcline", STYLE_PLAIN, NULL },
	{ "stack", "stack", STYLE_SYMBOL, NULL },
};

static const struct {
	const char *heading, *before, *after;
} count_names[COMPARED_COUNTS] = {
	{ "instructions", "instructions_before", "instructions_after" },
	{ "cycles", "cycles_before", "cycles_after" },
	{ "calls", "calls_before", "calls_after" },
	{ "taken branches", "taken_branches_before", "taken_branches_after" },
	{ "samples", "samples_before", "samples_after" },
};

struct settings {
	const char *sort, *fail_over;
	double most_percent;
	enum sl_diff_key keys[COMPARED_KEYS];
	size_t key_count;
	bool has_key[COMPARED_KEYS];
	const struct sl_diff *diff;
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

	if (!settings->has_key[key])
		settings->keys[settings->key_count++] = key;
	settings->has_key[key] = true;
}

static enum status prepare(void *context)
{
	struct settings *settings = context;
	const bool *has_key = settings->has_key;
	enum status status = sort_keys_parse(
		&(struct sort_keys){ COLUMNS(key_columns), KEY_NAMES, add_key, settings },
		settings->sort);
	char *end;

	if (!status && has_key[SL_DIFF_STACK] && has_key[SL_DIFF_SRCLINE])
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

static bool has_count(const struct sl_diff *diff, unsigned count)
{
	return diff->counts >> count & 1;
}

/* As "+1,234". */
static const char *spell_change(const struct sl_diff_row *row, unsigned count,
				char text[static CHANGE_BYTES])
{
	uint64_t before = row->before[count], after = row->after[count];
	bool has_grown = after > before;
	uint64_t size = has_grown ? after - before : before - after;
	struct out out = { .fd = OUT_MEMORY };

	out_text(&out, !size ? "" : has_grown ? "+" : "-");
	out_grouped(&out, size);
	(void)snprintf(text, CHANGE_BYTES, "%s", out_take(&out));
	out_deinit(&out);
	return text;
}

/* Text leads with the measure, and gives the other counts' changes alone. */
static size_t lay_out(const struct settings *settings, const struct sl_diff_row *row,
		      struct column *columns, struct cell *cells)
{
	const struct sl_diff *diff = settings->diff;
	size_t at = settings->is_text ? 0 : settings->key_count;

	for (int i = settings->is_text ? -1 : 0; i < COMPARED_COUNTS; i++) {
		unsigned count = i < 0 ? diff->measure : (unsigned)i;

		if (!has_count(diff, count) || (settings->is_text && i == (int)diff->measure))
			continue;
		if (settings->is_text) {
			columns[at] = (struct column){ .heading = count_names[count].heading };
			cells[at++] =
				(struct cell){ CELL_LITERAL,
					       .text = spell_change(row, count,
								    settings->changes[count]) };
		}
		if (i >= 0 && settings->is_text)
			continue;
		columns[at] =
			(struct column){ count_names[count].before, "before", STYLE_PLAIN, NULL };
		cells[at++] = cell_count(row->before[count]);
		columns[at] =
			(struct column){ count_names[count].after, "after", STYLE_PLAIN, NULL };
		cells[at++] = cell_count(row->after[count]);
	}
	size_t keys_at = settings->is_text ? at : 0;

	for (size_t i = 0; i < settings->key_count; i++) {
		enum sl_diff_key key = settings->keys[i];
		bool is_short = settings->is_text && (key == SL_DIFF_DSO || key == SL_DIFF_SRCLINE);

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

	lay_out(settings, settings->diff->rows[row], columns, cells);
}

static bool has_changed(const struct sl_diff *diff, const struct sl_diff_row *row)
{
	for (unsigned count = 0; count < COMPARED_COUNTS; count++) {
		if (has_count(diff, count) && row->before[count] != row->after[count])
			return true;
	}
	return false;
}

static double growth_percent(const struct sl_diff *diff, unsigned count)
{
	uint64_t before = diff->total->before[count], after = diff->total->after[count];

	if (after == before)
		return 0;
	return before ? 100 * ((double)after - (double)before) / (double)before : INFINITY;
}

static void write_heading(struct job *job, const struct sl_diff *diff)
{
	struct out *out = &job->view.out;
	char change[CHANGE_BYTES];

	ledger_write_heading(&job->view, job->earlier_path, diff->ledger_before);
	ledger_write_heading(&job->view, job->path, diff->ledger_after);
	out_char(out, '\n');
	for (unsigned count = 0; count < COMPARED_COUNTS; count++) {
		if (has_count(diff, count))
			out_format(out, "%s: %s (%+.2f%%)\n", count_names[count].heading,
				   spell_change(diff->total, count, change),
				   growth_percent(diff, count));
	}
	out_char(out, '\n');
}

static void write_rows(struct output_view *view, const struct settings *settings)
{
	const struct sl_diff *diff = settings->diff;
	struct column columns[COLUMNS_MAX];
	struct cell cells[COLUMNS_MAX];
	size_t count = diff->row_count;

	while (settings->is_text && count && !has_changed(diff, diff->rows[count - 1]))
		count--;
	if (settings->is_text && !count) {
		out_text(&view->out, diff->total->after[diff->measure] ?
					     "  Nothing has changed.\n" :
					     "  There is nothing to compare.\n");
		return;
	}
	table_write(view,
		    &(struct table){ .name = "rows",
				     .columns = columns,
				     .column_count = lay_out(settings, diff->total, columns, cells),
				     .row_count = view_rows(view, count),
				     .fill = fill_row,
				     .context = settings });
	if (settings->is_text)
		view_note_hidden(view, count - view_rows(view, count), "");
}

static void conclude(struct job *job, const struct settings *settings)
{
	const struct sl_diff *diff = settings->diff;
	double percent = growth_percent(diff, diff->measure);

	job_conclude_both(job, diff->ledger_before, diff->ledger_after, SHOWN_HEADING);
	job->has_grown = settings->fail_over && percent > settings->most_percent;
	if (job->has_grown)
		out_format(&job->notes,
			   "sightline: the %s grew by %.4g%%, which is more than %g%%\n",
			   count_names[diff->measure].heading, percent, settings->most_percent);
	/* A mistyped filter, or code that was not found, would pass for ever. */
	if (settings->fail_over && !diff->total->after[diff->measure]) {
		out_format(
			&job->notes,
			"sightline: --fail-over has nothing to check, as no %s of the later run count; check the filters and its gaps\n",
			count_names[diff->measure].heading);
		job->failed = true;
	}
}

static struct sl_error *work(struct job *job, void *context)
{
	struct settings *settings = context;
	struct sl_diff_options options = { .size = sizeof(options),
					   .keys = settings->keys,
					   .key_count = settings->key_count,
					   .filter = job->filter };
	struct sl_diff *diff;
	struct sl_error *error = sl_diff_create(job->earlier, job->recording, &options, &diff);

	if (error)
		return error;
	settings->diff = diff;
	settings->is_text = job->view.format == FORMAT_TEXT;
	if (settings->is_text)
		write_heading(job, diff);
	write_rows(&job->view, settings);
	conclude(job, settings);
	sl_diff_destroy(diff);
	return NULL;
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
