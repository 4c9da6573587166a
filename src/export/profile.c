#include "export/profile.h"

#include "export/binaries.h"
#include "export/profile_entries.h"

static void write_to(void *output, const void *bytes, size_t size_bytes)
{
	output_write(output, bytes, size_bytes);
}

static struct sl_error *write_profile(struct export_job *job)
{
	struct profile_file profile = { 0 };
	struct binary_profiles profiles;
	struct tally tally;
	struct sl_error *error = export_binary_profiles(job, TALLY_JUMPS, &tally, &profiles);

	if (!error)
		error = profile_add_entries(&profile, job->debug, &profiles, &tally.ledger);
	if (!error) {
		profile.flags = (job->result->ledger->emulated ? PROFILE_EMULATED : 0) |
				(job->result->ledger->has_cycles ? 0 : PROFILE_NO_CYCLES);
		profile_file_write(&profile, write_to, &job->output);
	}
	profile_file_deinit(&profile);
	binary_profiles_deinit(&profiles);
	tally_deinit(&tally);
	return error;
}

const struct export_format profile_format = {
	.about = { "profile", "counts by build-id, for `sightline merge`, `report` and `export`",
		   "sightline.profile" },
	.write = write_profile,
};

static struct sl_error *add_file(struct profile_file *profile, const char *path)
{
	struct mapped_file file;
	struct sl_error *error = file_map(path, &file);

	if (!error)
		error = profile_file_read(profile, path, file);
	file_unmap(&file);
	return error;
}

struct sl_error *profiles_merge(const struct sl_merge_options *options, struct sl_merge *ret)
{
	struct profile_file profile = { 0 };
	struct output output;
	/* The sum may replace one of its parts, as it holds all that that did. */
	struct sl_error *error = output_open_result(&output, options->path, (struct guard){ 0 });

	for (size_t i = 0; !error && i < options->profile_count; i++)
		error = add_file(&profile, options->profiles[i]);
	vec_for_each(entry, &profile.entries)
		if (entry->type == ENTRY_TOTALS)
			ret->dropped_cycles = profile.flags & PROFILE_NO_CYCLES && entry->values[2];
	if (!error) {
		profile_file_write(&profile, write_to, &output);
		error = output_commit(&output, false);
	}
	ret->size_bytes = output.size_bytes;
	output_deinit(&output);
	profile_file_deinit(&profile);
	return error;
}
