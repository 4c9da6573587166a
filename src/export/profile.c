#include "export/profile.h"

#include "export/binaries.h"
#include "export/profile_entries.h"

static void write_to(void *output, const void *bytes, size_t size_bytes)
{
	output_write(output, bytes, size_bytes);
}

static struct sl_error *write_profile(struct export_job *job)
{
	struct summary summary = { 0 };
	struct census census;
	struct tally tally;
	struct sl_error *error = export_census(job, TALLY_JUMPS, &tally, &census);

	if (!error)
		error = summary_take(&summary, job->debug, &census, &tally.ledger);
	if (!error) {
		summary.flags = (job->result->ledger->emulated ? SUMMARY_EMULATED : 0) |
				(job->result->ledger->has_cycles ? 0 : SUMMARY_NO_CYCLES);
		summary_write(&summary, write_to, &job->output);
	}
	summary_deinit(&summary);
	census_deinit(&census);
	tally_deinit(&tally);
	return error;
}

const struct export_format profile_format = {
	.about = { "profile", "counts by build-id, for `sightline merge`, `report` and `export`",
		   "sightline.profile" },
	.write = write_profile,
};

static struct sl_error *add_file(struct summary *summary, const char *path)
{
	struct mapped_file file;
	struct sl_error *error = file_map(path, &file);

	if (!error)
		error = summary_read(summary, path, file);
	file_unmap(&file);
	return error;
}

struct sl_error *profiles_merge(const struct sl_merge_options *options, struct sl_merge *ret)
{
	struct summary summary = { 0 };
	struct output output;
	struct sl_error *error = output_open_result(&output, options->path);

	for (size_t i = 0; !error && i < options->profile_count; i++)
		error = add_file(&summary, options->profiles[i]);
	vec_for_each(entry, &summary.entries)
		if (entry->type == ENTRY_TOTALS)
			ret->dropped_cycles = summary.flags & SUMMARY_NO_CYCLES && entry->values[2];
	if (!error) {
		summary_write(&summary, write_to, &output);
		error = output_commit(&output, false);
	}
	ret->size_bytes = output.size_bytes;
	output_deinit(&output);
	summary_deinit(&summary);
	return error;
}
