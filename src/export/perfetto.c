/* A Perfetto trace of track events. Its reader sorts them by time, and keeps the order of ties. */

#include <inttypes.h>

#include "analysis/irqs/regions.h"
#include "analysis/stacks/stack_report.h"
#include "engine/gaps.h"
#include "export/frames.h"
#include "export/protobuf.h"
#include "sightline_probes.h"

enum field {
	TRACE_PACKET = 1,
	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE_ID = 10,
	PACKET_TRACK_EVENT = 11,
	PACKET_INTERNED_DATA = 12,
	PACKET_SEQUENCE_FLAGS = 13,
	PACKET_TRACK_DESCRIPTOR = 60,
	TRACK_UUID = 1,
	TRACK_NAME = 2,
	TRACK_PROCESS = 3,
	TRACK_THREAD = 4,
	TRACK_PARENT_UUID = 5,
	PROCESS_PID = 1,
	PROCESS_NAME = 6,
	THREAD_PID = 1,
	THREAD_TID = 2,
	THREAD_NAME = 5,
	INTERNED_EVENT_NAMES = 2,
	EVENT_NAME_IID = 1,
	EVENT_NAME_TEXT = 2,
	EVENT_ANNOTATIONS = 4,
	EVENT_TYPE = 9,
	EVENT_NAME = 10,
	EVENT_TRACK_UUID = 11,
	ANNOTATION_UINT = 3,
	ANNOTATION_STRING = 6,
	ANNOTATION_NAME = 10,
};

enum event_type {
	SLICE_BEGIN = 1,
	SLICE_END,
	INSTANT,
};

enum track_kind {
	TRACK_OF_PROCESS,
	TRACK_OF_THREAD,
	TRACK_OF_STACK,
	TRACK_OF_IRQS,
	TRACK_OF_NOTES,
};

#define SEQUENCE_ID 1
#define SEQUENCE_STATE_CLEARED 1
#define SEQUENCE_NEEDS_STATE 2
/* About what Perfetto's page still opens with ease. */
#define MANY_BYTES (500U << 20)
/* Perfetto drops a slice at depth 255, or later 512, and takes its end for that of the one below.
 */
#define MAX_DEPTH 250

struct track {
	enum track_kind kind;
	/* That of a process is its pid, and that of a thread its pid and then its tid. */
	uint64_t key;
	/* Of those two: the name that it had last, and from when. */
	const char *name;
	uint64_t name_time;
	/* It has had another. */
	bool is_renamed;
	/* How many frames are open on it. */
	uint32_t depth;
};

struct timeline {
	struct export_job *job;
	/* It has no clock if all its timestamps are 0. */
	struct sl_timing timing;
	bool has_only_zeros, is_too_deep;
	struct protobuf message;
	/* Of the packet and the event that are open. */
	size_t packet, event;
	/* The id of a track is its index plus 1. */
	VEC(struct track) tracks;
	struct map track_ids, name_ids;
	struct names names;
	/* From a function to the id of its name. */
	VEC(uint32_t) function_names;
	/* Stands in for times that are not known. */
	uint64_t last_time;
};

static void begin_packet(struct timeline *timeline)
{
	timeline->packet = protobuf_begin(&timeline->message, TRACE_PACKET);
	protobuf_number(&timeline->message, PACKET_SEQUENCE_ID, SEQUENCE_ID);
	protobuf_number(&timeline->message, PACKET_SEQUENCE_FLAGS,
			timeline->job->output.size_bytes ? SEQUENCE_NEEDS_STATE :
							   SEQUENCE_STATE_CLEARED);
}

/* Returns whether there is any use in going on. */
static bool end_packet(struct timeline *timeline)
{
	struct protobuf *message = &timeline->message;

	protobuf_end(message, timeline->packet);
	if (!message->failed)
		output_write(&timeline->job->output, message->bytes.items, message->bytes.count);
	message->bytes.count = 0;
	return !message->failed && !timeline->job->output.errnum;
}

/* The next three may write a packet, so none may be open. A NULL text is memory running out. */
static uint32_t name_for(struct timeline *timeline, const char *text)
{
	struct protobuf *message = &timeline->message;
	const char *name = text ? names_intern(&timeline->names, text, SIZE_MAX) : NULL;
	uint32_t id = map_get(&timeline->name_ids, (uintptr_t)name, 0);
	size_t data, entry;

	if (id != MAP_NONE)
		return id;
	id = (uint32_t)timeline->name_ids.count + 1;
	if (!name || !map_put(&timeline->name_ids, (uintptr_t)name, 0, id)) {
		message->failed = true;
		return 0;
	}
	begin_packet(timeline);
	data = protobuf_begin(message, PACKET_INTERNED_DATA);
	entry = protobuf_begin(message, INTERNED_EVENT_NAMES);
	protobuf_number(message, EVENT_NAME_IID, id);
	protobuf_text(message, EVENT_NAME_TEXT, name);
	protobuf_end(message, entry);
	protobuf_end(message, data);
	end_packet(timeline);
	return id;
}

/* A process may have no @name yet. @parent may be 0. */
static void describe_track(struct timeline *timeline, uint32_t id, const char *name,
			   uint32_t parent)
{
	const struct track *track = &timeline->tracks.items[id - 1];
	struct protobuf *message = &timeline->message;
	size_t start, inner;

	begin_packet(timeline);
	start = protobuf_begin(message, PACKET_TRACK_DESCRIPTOR);
	protobuf_number(message, TRACK_UUID, id);
	if (parent)
		protobuf_number(message, TRACK_PARENT_UUID, parent);
	if (track->kind == TRACK_OF_PROCESS) {
		inner = protobuf_begin(message, TRACK_PROCESS);
		protobuf_number(message, PROCESS_PID, track->key);
		if (name)
			protobuf_text(message, PROCESS_NAME, name);
		protobuf_end(message, inner);
	} else if (track->kind == TRACK_OF_THREAD) {
		inner = protobuf_begin(message, TRACK_THREAD);
		protobuf_number(message, THREAD_PID, track->key >> 32);
		protobuf_number(message, THREAD_TID, (uint32_t)track->key);
		protobuf_text(message, THREAD_NAME, name);
		protobuf_end(message, inner);
	} else {
		protobuf_text(message, TRACK_NAME, name);
	}
	protobuf_end(message, start);
	end_packet(timeline);
}

/* 0 when memory runs out. */
static uint32_t child_track(struct timeline *timeline, enum track_kind kind, uint64_t key,
			    const char *name, uint32_t parent)
{
	uint32_t id = map_get(&timeline->track_ids, kind, key);

	if (id != MAP_NONE)
		return id;
	id = (uint32_t)timeline->tracks.count + 1;
	if (!vec_push(&timeline->tracks, (struct track){ .kind = kind, .key = key }) ||
	    !map_put(&timeline->track_ids, kind, key, id)) {
		timeline->message.failed = true;
		return 0;
	}
	describe_track(timeline, id, name, parent);
	return id;
}

static uint32_t track_for(struct timeline *timeline, enum track_kind kind, uint64_t key,
			  const char *name)
{
	return child_track(timeline, kind, key, name, 0);
}

/* Returns whether that is news. */
static bool rename_track(struct timeline *timeline, struct track *track, const char *name,
			 uint64_t time)
{
	if (time < track->name_time)
		return false;
	track->name_time = time;
	if (track->name && strcmp(track->name, name) == 0)
		return false;
	track->is_renamed = track->name;
	track->name = names_intern(&timeline->names, name, SIZE_MAX);
	timeline->message.failed |= !track->name;
	return true;
}

/* A process has the name of its first thread, or if that does not run, of another. */
static uint32_t process_track(struct timeline *timeline, int32_t pid, int32_t tid, const char *comm,
			      uint64_t time)
{
	uint32_t id = pid > 0 ? track_for(timeline, TRACK_OF_PROCESS, (uint32_t)pid, NULL) : 0;
	struct track *track = id ? &timeline->tracks.items[id - 1] : NULL;

	if (track && comm && (tid == pid || !track->name))
		rename_track(timeline, track, comm, tid == pid ? time : 0);
	return id;
}

static uint32_t thread_track(struct timeline *timeline, int32_t pid, int32_t tid, const char *comm,
			     uint64_t time)
{
	const char *name = comm ? comm : "[unknown]";
	uint32_t id = track_for(timeline, TRACK_OF_THREAD,
				(uint64_t)MAX(pid, 0) << 32 | MAX(tid, 0), name);

	if (id && rename_track(timeline, &timeline->tracks.items[id - 1], name, time))
		process_track(timeline, pid, tid, comm, time);
	return id;
}

/* Perfetto keeps the first name that it is given for a process, and the last for a thread. */
static void write_last_names(struct timeline *timeline)
{
	for (uint32_t i = 0; i < timeline->tracks.count; i++) {
		const struct track *track = &timeline->tracks.items[i];

		if (track->name && (track->kind == TRACK_OF_PROCESS || track->is_renamed))
			describe_track(timeline, i + 1, track->name, 0);
	}
}

static uint32_t call_track(struct timeline *timeline, const struct sl_call *call)
{
	uint32_t id;
	char name[96];

	if (call->pid > 0 && call->tid > 0 && timeline->timing.clock != SL_CLOCK_NONE)
		return thread_track(timeline, call->pid, call->tid, call->comm, call->time);
	id = map_get(&timeline->track_ids, TRACK_OF_STACK, call->stack);
	if (id != MAP_NONE)
		return id;
	(void)snprintf(name, sizeof(name), "%.32s %d (stack %u)",
		       call->comm ? call->comm : "[unknown]", call->tid, call->stack);
	return child_track(timeline, TRACK_OF_STACK, call->stack, name,
			   process_track(timeline, call->pid, call->tid, call->comm, 0));
}

/* Annotations may follow. @name is 0 for an end. */
static void begin_event(struct timeline *timeline, enum event_type type, uint32_t track,
			uint32_t name, uint64_t time)
{
	struct protobuf *message = &timeline->message;

	begin_packet(timeline);
	protobuf_number(message, PACKET_TIMESTAMP, time);
	timeline->event = protobuf_begin(message, PACKET_TRACK_EVENT);
	protobuf_number(message, EVENT_TYPE, type);
	protobuf_number(message, EVENT_TRACK_UUID, track);
	if (name)
		protobuf_number(message, EVENT_NAME, name);
}

/* Its value is @text, or @number if that is NULL. */
static void annotate(struct timeline *timeline, const char *name, const char *text, uint64_t number)
{
	struct protobuf *message = &timeline->message;
	size_t start = protobuf_begin(message, EVENT_ANNOTATIONS);

	protobuf_text(message, ANNOTATION_NAME, name);
	if (text)
		protobuf_text(message, ANNOTATION_STRING, text);
	else
		protobuf_number(message, ANNOTATION_UINT, number);
	protobuf_end(message, start);
}

static bool end_event(struct timeline *timeline)
{
	protobuf_end(&timeline->message, timeline->event);
	return end_packet(timeline);
}

/* With no clock, each thread has one of its own that counts what it has run. */
static uint64_t time_of(struct timeline *timeline, const struct call *call)
{
	if (timeline->timing.clock == SL_CLOCK_NONE)
		return timeline->timing.has_cycles ? call->thread_cycles :
						     call->thread_instructions;
	if (call->call.time != TIME_UNKNOWN)
		timeline->last_time = call->call.time;
	return timeline->last_time;
}

static bool add_call(void *context, const struct call *call)
{
	struct timeline *timeline = context;
	uint32_t track = call_track(timeline, &call->call), *name, *depth;

	if (!track)
		return false;
	depth = &timeline->tracks.items[track - 1].depth;
	if (call->call.type > SL_CALL_FOUND ? --*depth > MAX_DEPTH : (*depth)++ > MAX_DEPTH)
		return true;
	if (*depth > MAX_DEPTH) {
		timeline->is_too_deep = true;
		begin_event(timeline, SLICE_BEGIN, track, name_for(timeline, "[deeper]"),
			    time_of(timeline, call));
		return end_event(timeline);
	}
	if (call->call.type > SL_CALL_FOUND) {
		begin_event(timeline, SLICE_END, track, 0, time_of(timeline, call));
		if (call->call.type == SL_CALL_CUT)
			annotate(timeline, "end", "not seen", 0);
		return end_event(timeline);
	}
	if (!vec_extend(&timeline->function_names, (size_t)call->function + 1)) {
		timeline->message.failed = true;
		return false;
	}
	name = &timeline->function_names.items[call->function];
	if (!*name)
		*name = name_for(timeline, frame_label(timeline->job->arena, call->call.dso,
						       call->call.symbol));
	begin_event(timeline, SLICE_BEGIN, track, *name, time_of(timeline, call));
	if (call->call.type == SL_CALL_FOUND)
		annotate(timeline, "start", "not seen", 0);
	return end_event(timeline);
}

static void forget_functions(void *context)
{
	((struct timeline *)context)->function_names.count = 0;
}

static bool add_gap(void *context, const struct call *call, const struct mark *mark)
{
	struct timeline *timeline = context;
	uint32_t track = call_track(timeline, &call->call), name = name_for(timeline, "gap");

	begin_event(timeline, INSTANT, track, name, time_of(timeline, call));
	annotate(timeline, "reason", gap_reason_name(mark->reason), 0);
	if (mark->gap.code)
		annotate(timeline, "dso", code_name(mark->gap.code), 0);
	return end_event(timeline);
}

static bool add_region(void *context, const struct region_run *run)
{
	struct timeline *timeline = context;
	const char *from = run->disabled_at, *to = run->enabled_at;
	const char *cause = run->handler ? run->handler : run->exception;
	uint32_t track, name = name_for(timeline, cause ? cause : from ? from : "[unknown]");
	char title[64];

	(void)snprintf(title, sizeof(title), "interrupts off, CPU %d", run->cpu);
	track = track_for(timeline, TRACK_OF_IRQS, (uint32_t)run->cpu, title);
	begin_event(timeline, SLICE_BEGIN, track, name, run->start_time);
	annotate(timeline, "enabled_at", to ? to : "[unknown]", 0);
	annotate(timeline, "instructions", NULL, run->instructions);
	end_event(timeline);
	begin_event(timeline, SLICE_END, track, 0, run->start_time + run->duration);
	return end_event(timeline);
}

static void annotate_argument(struct timeline *timeline, size_t index, const struct sl_value *value)
{
	char name[24], text[32];

	(void)snprintf(name, sizeof(name), "arg%zu", index + 1);
	if (value->kind == SL_VALUE_UNAVAILABLE)
		return;
	if (value->kind == SL_VALUE_SIGNED)
		(void)snprintf(text, sizeof(text), "%" PRId64, (int64_t)value->integer);
	else if (value->kind == SL_VALUE_UNSIGNED)
		(void)snprintf(text, sizeof(text), "%" PRIu64, value->integer);
	else
		(void)snprintf(text, sizeof(text), "%.17g", value->real);
	annotate(timeline, name, value->string ? value->string : text, 0);
}

static bool add_hit(void *context, const struct sl_hit *hit)
{
	struct timeline *timeline = context;
	uint32_t track, name;

	if (!hit->time_ns)
		return true;
	track = thread_track(timeline, hit->pid, hit->tid, hit->comm, hit->time_ns);
	name = name_for(timeline, hit->event);
	begin_event(timeline, INSTANT, track, name, hit->time_ns);
	for (size_t i = 0; i < hit->argument_count; i++)
		annotate_argument(timeline, i, hit->arguments[i]);
	return end_event(timeline);
}

/* A unit whose timestamp generator is off gives zeros. Most often the first tape tells. */
static struct sl_error *check_timestamps(struct timeline *timeline)
{
	struct tape_reader *reader = NULL;
	const struct tape *tape = NULL;
	struct sl_error *error =
		tape_reader_create(timeline->job->run, TAPE_FEW_TIMESTAMPS, &reader);
	bool has_time = false;

	while (!error && !has_time && !(error = tape_reader_next(reader, &tape)) && tape) {
		vec_for_each(mark, &tape->marks)
			has_time |= mark->kind == MARK_TIMESTAMP && mark->value;
	}
	tape_reader_destroy(reader);
	timeline->has_only_zeros = !has_time;
	if (!has_time)
		timeline->timing.clock = SL_CLOCK_NONE;
	return error;
}

static struct sl_error *add_trace(struct timeline *timeline)
{
	struct export_job *job = timeline->job;
	struct sl_stacks_options options = { .filter = job->options->filter,
					     .time = job->options->time };
	struct sl_stacks stacks = { 0 };
	struct sl_error *error =
		stack_visit(job->arena, job->run, job->debug, &options,
			    &(struct call_visitor){ add_call, add_gap, .context = timeline,
						    .forget_indexes = forget_functions },
			    &stacks);
	struct spans spans;

	job->result->ledger = stacks.ledger;
	if (error || timeline->timing.clock == SL_CLOCK_NONE)
		return error;
	error = spans_parse(job->run, options.time, &spans);
	return error ? error : regions_visit(job->run, job->debug, &spans, add_region, timeline);
}

static struct sl_error *add_hits(struct timeline *timeline)
{
	struct export_job *job = timeline->job;
	struct sl_hits_options options = { .size = sizeof(options),
					   .filter = job->options->filter,
					   .time = job->options->time,
					   .visit = add_hit,
					   .context = timeline };
	struct sl_hits *hits;
	struct sl_error *error = sl_hits_create(job->recording, &options, &hits);

	/* A trace need not have gone through any probe. */
	if (error && job->result->ledger && sl_error_kind(error) == SL_ERROR_INPUT) {
		sl_error_destroy(error);
		return NULL;
	}
	if (error)
		return error;
	if (!job->result->ledger)
		error = export_keep_ledger(job, hits->ledger);
	sl_hits_destroy(hits);
	return error;
}

/* The viewer takes all times for nanoseconds. */
static const char *warning_for(const struct timeline *timeline)
{
	const struct sl_timing *timing = &timeline->timing;

	if (timeline->has_only_zeros)
		return timing->has_cycles ?
			       "all timestamps are 0, so 1 ns stands for one cycle of each thread; start the machine's timestamp generator" :
			       "all timestamps are 0, so 1 ns stands for one instruction of each thread; start the machine's timestamp generator";
	if (timing->clock == SL_CLOCK_TICKS)
		return "1 ns stands for one tick of the trace's own counter, and probe hits are left out";
	if (timing->has_cycles)
		return "the trace has no timestamps, so 1 ns stands for one cycle of each thread; for real time, interrupts-off regions and probe hits, record with -e cs_etm/timestamp/";
	return "the trace has no timestamps, so 1 ns stands for one instruction of each thread; for real time, interrupts-off regions and probe hits, record with -e cs_etm/timestamp/";
}

/* The name of a track is what a viewer is sure to show. */
static void add_remark(struct timeline *timeline, const char *text)
{
	uint32_t track = track_for(timeline, TRACK_OF_NOTES, (uintptr_t)text, text);
	uint32_t name = name_for(timeline, text);

	begin_event(timeline, INSTANT, track, name, timeline->last_time);
	end_event(timeline);
}

static struct sl_error *fill_timeline(struct timeline *timeline)
{
	struct export_job *job = timeline->job;
	const struct recording *recording = job->run->recording;
	bool has_trace = recording->sources.count && recording->fragments.count;
	struct sl_error *error = has_trace && timeline->timing.clock != SL_CLOCK_NONE ?
					 check_timestamps(timeline) :
					 NULL;
	bool has_time = !has_trace || timeline->timing.clock == SL_CLOCK_PERF;

	if (!error && has_trace)
		error = add_trace(timeline);
	if (!error && has_time)
		error = add_hits(timeline);
	if (!error && !has_trace && !timeline->tracks.count)
		return error_create(
			SL_ERROR_INPUT,
			"%s: a timeline shows trace and probe hits, and this has neither",
			recording->path);
	if (!error)
		write_last_names(timeline);
	if (!error && timeline->is_too_deep)
		error = export_note(job, "calls more than %d deep are shown as one slice, [deeper]",
				    MAX_DEPTH);
	if (!error && !has_time) {
		add_remark(timeline, warning_for(timeline));
		error = export_note(job, "%s", warning_for(timeline));
	}
	if (!error && recording->emulated)
		add_remark(timeline, "emulated, not from hardware: times are modelled");
	if (!error && job->output.size_bytes > MANY_BYTES)
		error = export_note(
			job,
			"so large a file may not open; choose a part with --time or --symbols");
	return error;
}

static struct sl_error *write_perfetto(struct export_job *job)
{
	struct timeline timeline = { .job = job, .timing = *sl_recording_timing(job->recording) };
	struct sl_error *error = fill_timeline(&timeline);

	vec_deinit(&timeline.message.bytes);
	vec_deinit(&timeline.function_names);
	vec_deinit(&timeline.tracks);
	map_deinit(&timeline.track_ids);
	map_deinit(&timeline.name_ids);
	names_deinit(&timeline.names);
	return !error && timeline.message.failed ? error_no_memory() : error;
}

const struct export_format perfetto_format = {
	.about = { "perfetto", "a timeline of calls, interrupts-off regions, gaps and probe hits",
		   "sightline.pftrace" },
	.filter_keys = KEYS_OF_STACKS,
	.takes_time = true,
	.takes_samples = true,
	.write = write_perfetto,
};
