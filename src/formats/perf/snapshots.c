#include "formats/perf/snapshots.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/bisect.h"

#define VERSION 1
#define NS_PER_SECOND 1000000000U

struct file_part {
	uint64_t end;
	const char *name;
};

typedef VEC(struct file_part) part_list;

void perf_snapshots_write(struct perf_writer *writer, const struct snapshot_entry *entry)
{
	const int32_t halves[] = { (int32_t)entry->number, (int32_t)entry->cause, entry->pid,
				   entry->tid, entry->signal };
	const uint64_t words[] = { entry->time_ns, entry->address, writer->output.size_bytes };
	const char *name = entry->name ? entry->name : "";

	if (!writer->features[WRITER_SNAPSHOTS].count)
		perf_feature_bytes(writer, WRITER_SNAPSHOTS, &(uint64_t){ VERSION },
				   sizeof(uint64_t));
	perf_feature_bytes(writer, WRITER_SNAPSHOTS, halves, sizeof(halves));
	perf_feature_bytes(writer, WRITER_SNAPSHOTS, words, sizeof(words));
	perf_feature_bytes(writer, WRITER_SNAPSHOTS, name, strlen(name) + 1);
}

const char *perf_snapshots_describe(const struct snapshot_entry *entry,
				    char text[static SNAPSHOT_TEXT_BYTES])
{
	const char *signal = sigabbrev_np(entry->signal);
	const size_t room = SNAPSHOT_TEXT_BYTES;
	size_t at;

	if (entry->cause == SNAPSHOT_TRIGGER)
		at = snprintf(text, room, "trigger %.300s at %#" PRIx64, entry->name,
			      entry->address);
	else if (entry->cause == SNAPSHOT_CRASH && entry->signal && signal)
		at = snprintf(text, room, "death by SIG%s", signal);
	else
		at = snprintf(text, room, "%s",
			      entry->cause == SNAPSHOT_CRASH   ? "death by a signal" :
			      entry->cause == SNAPSHOT_REQUEST ? "on request" :
			      entry->cause == SNAPSHOT_END     ? "the end of the recording" :
								 "for an unknown reason");
	if (entry->tid)
		at += snprintf(text + at, room - at, ", thread %d", entry->tid);
	if (entry->pid)
		at += snprintf(text + at, room - at, ", process %d", entry->pid);
	if (entry->time_ns)
		snprintf(text + at, room - at, ", time %" PRIu64 ".%09" PRIu64,
			 entry->time_ns / NS_PER_SECOND, entry->time_ns % NS_PER_SECOND);
	return text;
}

/* Returns where its trace ends. */
static uint64_t read_entry(struct reader *body, struct snapshot_entry *ret)
{
	ret->number = read_u32(body);
	ret->cause = read_u32(body);
	ret->pid = (int32_t)read_u32(body);
	ret->tid = (int32_t)read_u32(body);
	ret->signal = (int32_t)read_u32(body);
	ret->time_ns = read_u64(body);
	ret->address = read_u64(body);
	uint64_t end = read_u64(body);

	ret->name = read_string(body);
	return end;
}

/* Stops at damage. The trace of the snapshots after that then belongs to none. */
static struct sl_error *read_entries(struct reader body, struct recording *recording,
				     part_list *ret)
{
	struct sl_error *error = NULL;

	if (body.overrun || read_u64(&body) != VERSION)
		return NULL;
	while (!error && body.left) {
		struct snapshot_entry entry;
		char text[SNAPSHOT_TEXT_BYTES];
		struct file_part part = { .end = read_entry(&body, &entry) };

		if (body.overrun || !entry.number || entry.number - ret->count > 1 ||
		    (ret->count && part.end < vec_last(ret)->end))
			break;
		if (entry.number > ret->count) {
			part.name = arena_format(&recording->arena, SNAPSHOT_PREFIX "%" PRIu32,
						 entry.number);
			if (!part.name || !vec_push(ret, part))
				return error_no_memory();
		}
		error = recording_add_fact(recording, vec_last(ret)->name, "%s",
					   perf_snapshots_describe(&entry, text));
	}
	return error;
}

static struct sl_error *parse_choice(const char *chosen, size_t count, const char *path,
				     uint64_t range_ret[static 2])
{
	char *end;

	range_ret[0] = range_ret[1] = strtoull(chosen, &end, 10);
	if (*end == '-' && isdigit((unsigned char)end[1]))
		range_ret[1] = strtoull(end + 1, &end, 10);
	if (!isdigit((unsigned char)*chosen) || *end || !range_ret[0] ||
	    range_ret[1] < range_ret[0])
		return error_create(
			SL_ERROR_USAGE,
			"'%s' names no snapshot; give a number from 1, or a range like 2-4",
			chosen);
	if (!count)
		return error_create(
			SL_ERROR_INPUT,
			"%s: lists no snapshots; `sightline record` does with -S or --trigger",
			path);
	if (range_ret[1] > count)
		return error_create(
			SL_ERROR_INPUT,
			"%s: its last snapshot is number %zu; `sightline info` lists them", path,
			count);
	return NULL;
}

/* What lay between the snapshots is not missing from any of them. */
static void forget_uncaught(struct recording *recording)
{
	size_t kept = 0;

	vec_for_each(gap, &recording->gaps) {
		if (gap->reason != GAP_BUFFER_WRAPPED)
			recording->gaps.items[kept++] = *gap;
	}
	recording->gaps.count = kept;
}

struct sl_error *perf_snapshots_read(struct reader body, const char *chosen,
				     struct recording *recording)
{
	uint64_t range[2] = { 0, UINT64_MAX };
	part_list parts = { 0 };
	struct sl_error *error = read_entries(body, recording, &parts);
	size_t kept = 0;

	if (!error && chosen)
		error = parse_choice(chosen, parts.count, recording->path, range);
	if (!error && parts.count) {
		vec_for_each(fragment, &recording->fragments) {
			size_t index = vec_first_above(&parts, end, fragment->file_offset);

			if (index < parts.count)
				fragment->buffer_name = parts.items[index].name;
			if (index + 1 >= range[0] && index + 1 <= range[1])
				recording->fragments.items[kept++] = *fragment;
		}
		recording->fragments.count = kept;
	}
	vec_deinit(&parts);
	if (error || !chosen)
		return error;
	forget_uncaught(recording);
	return kept ? NULL :
		      error_create(
			      SL_ERROR_INPUT,
			      "%s: snapshot %s holds no trace: nothing was traced since the one before it",
			      recording->path, chosen);
}
