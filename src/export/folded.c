/* Folded stacks: a line for each stack, its frames parted by semicolons, and then a count. */
#include <inttypes.h>

#include "analysis/filter.h"
#include "analysis/profile.h"
#include "analysis/results.h"
#include "export/export.h"

/* The format has no escapes, so what would end a frame or a line is replaced. */
static void write_name(struct output *output, const char *name)
{
	for (const char *at = name ? name : "[unknown]"; *at; at++)
		output_write(output, *at == ';' ? ":" : (unsigned char)*at < ' ' ? "?" : at, 1);
}

static struct sl_error *write_folded(struct export_job *job)
{
	static const enum sl_key keys[] = { SL_KEY_COMM, SL_KEY_SYMBOL };
	struct sl_report_options options = { .keys = keys,
					     .key_count = ARRAY_SIZE(keys),
					     .filter = job->options->filter };
	struct sl_report report = { 0 };
	struct tally tally = { 0 };
	struct sl_error *error = run_tally(job->run, profile_splits(&options), &tally);

	if (!error)
		error = profile_rows(job->arena, job->debug, &tally, &options, &report);
	if (!error)
		error = result_ledger(job->arena, job->run->recording, &tally.ledger,
				      &job->result->ledger);
	for (size_t i = 0; !error && i < report.row_count; i++) {
		write_name(&job->output, report.rows[i]->comm);
		output_write(&job->output, ";", 1);
		write_name(&job->output, report.rows[i]->symbol);
		output_print(&job->output, " %" PRIu64 "\n", report.rows[i]->instructions);
	}
	tally_deinit(&tally);
	return error;
}

const struct export_format folded_format = {
	.about = { "folded", "stacks as text, for flamegraph.pl and speedscope",
		   "sightline.folded" },
	.filter_keys = KEYS_OF_THREAD | KEY_BIT(SL_KEY_CPU),
	.write = write_folded,
};
