#include "record/common/snapshots.h"

#include <inttypes.h>

#include "record/common/outcome.h"

#define TRIGGER_COUNT_DEFAULT 32

struct sl_error *snapshots_init(const struct sl_record_options *options, struct perf_writer *writer,
				struct snapshots *ret)
{
	*ret = (struct snapshots){ .options = options, .writer = writer };
	return triggers_parse(options, &ret->triggers);
}

void snapshots_deinit(struct snapshots *snapshots)
{
	triggers_deinit(&snapshots->triggers);
}

bool snapshots_take_request(struct snapshots *snapshots)
{
	const struct sl_record_options *options = snapshots->options;
	sig_atomic_t served = snapshots->requests_served;

	if (options->snapshot && options->snapshot_requests)
		snapshots->requests_served = *options->snapshot_requests;
	return snapshots->requests_served != served;
}

bool snapshots_are_armed(const struct snapshots *snapshots)
{
	uint64_t most = snapshots->options->trigger_count;

	return snapshots->triggered < (most ? most : TRIGGER_COUNT_DEFAULT);
}

void snapshots_add_reason(struct snapshots *snapshots, struct snapshot_entry entry)
{
	char text[SNAPSHOT_TEXT_BYTES];

	entry.number = snapshots->count;
	perf_snapshots_write(snapshots->writer, &entry);
	if (entry.cause == SNAPSHOT_CRASH)
		snapshots->crashed_pid = entry.pid;
	if (entry.cause != SNAPSHOT_END)
		notify(snapshots->options, "snapshot %" PRIu32 ": %s", entry.number,
		       perf_snapshots_describe(&entry, text));
}

void snapshots_add(struct snapshots *snapshots, struct snapshot_entry entry)
{
	snapshots->count++;
	snapshots_add_reason(snapshots, entry);
	if (entry.cause != SNAPSHOT_TRIGGER)
		return;
	snapshots->triggered++;
	if (!snapshots_are_armed(snapshots))
		notify(snapshots->options,
		       "that is the limit of %" PRIu64
		       " (--trigger-count); from here on, only a crash or SIGUSR2 makes a snapshot",
		       snapshots->triggered);
}

bool snapshots_want_last(const struct snapshots *snapshots, struct snapshot_entry *entry)
{
	const struct sl_record_options *options = snapshots->options;

	if (!options->snapshot)
		return false;
	if (entry->signal && !outcome_stop_signal(options, snapshots->writer)) {
		entry->cause = SNAPSHOT_CRASH;
		return !snapshots->crashed_pid || snapshots->crashed_pid != entry->pid;
	}
	*entry = (struct snapshot_entry){ .cause = SNAPSHOT_END, .time_ns = entry->time_ns };
	return !options->triggers || !snapshots->count;
}

struct sl_error *snapshots_finish(const struct snapshots *snapshots,
				  struct sl_record_result *result)
{
	const struct sl_record_options *options = snapshots->options;
	struct sl_error *error = triggers_check(&snapshots->triggers);
	bool is_only_the_end = snapshots->count == 1 && !snapshots->triggered &&
			       !snapshots->crashed_pid && !snapshots->requests_served;
	bool has_site = false;

	result->snapshots = snapshots->count;
	vec_for_each(trigger, &snapshots->triggers.list)
		has_site |= trigger->is_found;
	if (error && !has_site && is_only_the_end && !result->signal)
		return error;
	if (error)
		notify(options, "%s", sl_error_message(error));
	sl_error_destroy(error);
	if (snapshots->triggers.has_semaphore && options->source == SL_RECORD_EMULATED_SYSTEM)
		notify(options,
		       "no semaphore is raised in a whole guest, so a probe that the program tests first is never hit; name a function");
	if (options->triggers && is_only_the_end)
		notify(options, "no trigger was hit, so the one snapshot is of the end");
	return NULL;
}
