/* When a flight recorder takes a snapshot, and what it tells of each; for every recorder. */
#ifndef RECORD_COMMON_SNAPSHOTS_H
#define RECORD_COMMON_SNAPSHOTS_H

#include "formats/perf/snapshots.h"
#include "record/common/triggers.h"

struct snapshots {
	const struct sl_record_options *options;
	struct perf_writer *writer;
	struct triggers triggers;
	/* All that were taken, and those of them for triggers. */
	uint32_t count;
	uint64_t triggered;
	sig_atomic_t requests_served;
	/* The process of the latest crash. */
	int32_t crashed_pid;
};

/* Deinitialise @ret even after a failure. All zeros can be deinitialised too. */
struct sl_error *snapshots_init(const struct sl_record_options *options, struct perf_writer *writer,
				struct snapshots *ret);
void snapshots_deinit(struct snapshots *snapshots);

/* Whether the caller has asked for one since the last call. */
bool snapshots_take_request(struct snapshots *snapshots);
/* Whether a trigger still makes one. */
bool snapshots_are_armed(const struct snapshots *snapshots);
/* Lists the snapshot whose trace has just been written. The entry needs no number. */
void snapshots_add(struct snapshots *snapshots, struct snapshot_entry entry);
/* Gives the latest snapshot one more reason. */
void snapshots_add_reason(struct snapshots *snapshots, struct snapshot_entry entry);
/*
 * Whether a last snapshot is due, now that the recording ends. @entry has the program's pid and the
 * signal that ended it, or zeros; it is completed.
 */
bool snapshots_want_last(const struct snapshots *snapshots, struct snapshot_entry *entry);
/* Fails if the recording is of no use, as its triggers were nowhere to be found. */
struct sl_error *snapshots_finish(const struct snapshots *snapshots,
				  struct sl_record_result *result);

#endif
