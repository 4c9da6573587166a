#include <inttypes.h>
#include <sightline_merge.h>

#include "options/flags.h"

static const struct flag flags[] = {
	{ 'o', "output", "FILE", FLAG_TEXT, offsetof(struct sl_merge_options, path),
	  "the sum; it may be one of the profiles, or - for standard output" },
	{ 0 },
};

static enum status merge(const struct sl_merge_options *options)
{
	struct sl_merge *result;
	enum status status;

	if (!options->path || !options->profile_count)
		return complain(
			STATUS_USAGE,
			"merge needs a file to write and some profiles: sightline merge -o FILE PROFILE...");
	status = check(sl_merge_create(options, &result));
	if (status)
		return status;
	if (strcmp(options->path, "-") != 0)
		complain(STATUS_DONE, "wrote %s (%" PRIu64 " B)", options->path,
			 result->size_bytes);
	if (result->dropped_cycles)
		complain(
			STATUS_DONE,
			"only some of the profiles have cycles, so the sum has none; merge those by themselves to keep them");
	sl_merge_destroy(result);
	return STATUS_DONE;
}

static enum status run(const struct command *command, char **arguments)
{
	struct sl_merge_options options = { .size = sizeof(options) };
	struct flag_group groups[] = { { "Options", flags, &options }, { 0 } };
	struct words profiles = { 0 };
	enum status status = flags_parse(command, groups, arguments, &profiles);

	options.profiles = profiles.items;
	options.profile_count = profiles.count;
	if (!status)
		status = merge(&options);
	free(profiles.items);
	return status;
}

const struct command merge_command = {
	.name = "merge",
	.summary = "add up profiles from `export --to profile`",
	.operands = "PROFILE...",
	.examples = "  sightline merge -o fleet.profile hosts/*.profile\n"
		    "  sightline report -i fleet.profile\n",
	.run = run,
};
