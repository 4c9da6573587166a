#include "formats/perf/open.h"

#include <inttypes.h>

#include "formats/perf/event_names.h"
#include "formats/perf/events.h"
#include "formats/perf/features.h"
#include "formats/perf/files.h"
#include "formats/perf/fragments.h"
#include "formats/perf/header.h"
#include "formats/perf/omissions.h"
#include "formats/perf/snapshots.h"
#include "formats/perf/spe.h"
#include "formats/perf/spe_snapshots.h"
#include "formats/perf/switches.h"
#include "formats/perf/trace_ids.h"
#include "formats/perf/untraced.h"

#define RECORDS_MAX INT32_MAX
/* What compressed records may unpack to, however small the file. Beyond it, a record for each byte.
 */
#define RECORDS_ALWAYS_ALLOWED (1 << 20)
/* In the cs_etm attribute, where even a recording without features keeps it. */
#define CONFIG1_EMULATED (1ULL << 63)

struct perf_reading {
	struct recording *recording;
	struct perf_header header;
	struct perf_attrs attrs;
	struct perf_features features;
	struct perf_etm etm;
	struct perf_timeline timeline;
	struct perf_buffers buffers;
	uint32_t auxtrace_kind;
	/* perf's types, then simpleperf's. */
	uint64_t counts[2][RECORD_TYPE_RANGE];
	uint64_t lost_records, lost_samples;
	/* Of the files read so far. */
	uint64_t file_bytes;
	/* Records that are too short for their type, and where the first is. */
	uint64_t damaged_records, first_damage_offset;
};

static void read_time_conv(struct reader *body, struct clock_conversion *ret)
{
	struct clock_conversion clock = { .valid = true };

	clock.shift = read_u64(body);
	clock.mult = read_u64(body);
	clock.zero = read_u64(body);
	if (body->left) {
		clock.cycles = read_u64(body);
		clock.mask = read_u64(body);
		clock.valid = read_u8(body);
		clock.is_short = read_u8(body);
	}
	clock.valid &= clock.mult && clock.shift < 64;
	if (!body->overrun)
		*ret = clock;
}

static struct sl_error *read_auxtrace_info(struct perf_reading *reading, struct reader *body)
{
	uint32_t kind = read_u32(body);

	read_bytes(body, 4);
	if (body->overrun || reading->auxtrace_kind == AUXTRACE_CS_ETM)
		return NULL;
	reading->auxtrace_kind = kind;
	if (kind == AUXTRACE_ARM_SPE)
		return perf_spe_read_info(body, reading->recording);
	if (kind != AUXTRACE_CS_ETM)
		return NULL;
	return perf_etm_read_info(&reading->etm, *body, reading->recording);
}

static struct sl_error *read_hw_id(struct perf_reading *reading, struct reader *body, int32_t cpu)
{
	struct hw_id id = { read_u64(body), cpu };

	return body->overrun || vec_push(&reading->etm.hw_ids, id) ? NULL : error_no_memory();
}

static struct sl_error *read_side_band(struct perf_reading *reading, struct perf_record *record,
				       const struct sample_id *id)
{
	struct event_place place = { reading->counts[0][RECORD_SAMPLE] };
	size_t count = reading->recording->events.count;
	struct sl_error *error = perf_events_add(reading->recording, record, id);

	if (error || reading->recording->events.count == count)
		return error;
	perf_timeline_note_event(&reading->timeline, id);
	return vec_push(&reading->recording->event_places, place) ? NULL : error_no_memory();
}

static struct sl_error *read_feature_record(struct perf_reading *reading, struct reader *body)
{
	uint64_t id = read_u64(body);

	/* That is kept in place, and this record may not last. A stream has a record for it. */
	if (id == FEATURE_TRACING_DATA)
		return NULL;
	return perf_features_read(&reading->features, id, body, reading->recording);
}

static void add_lost(uint64_t *total, struct reader *body)
{
	uint64_t count = read_u64(body);

	*total += MIN(count, INT64_MAX - *total);
}

static struct sl_error *read_record(struct perf_reading *reading, struct perf_record *record)
{
	struct sample_id id = perf_attrs_take_trailer(&reading->attrs, record);
	struct recording *recording = reading->recording;
	struct reader *body = &record->body;

	switch (record->type) {
	case RECORD_SAMPLE:
		return NULL;
	case RECORD_AUX:
	case RECORD_ITRACE_START:
	case RECORD_FINISHED_ROUND:
		return perf_timeline_add(&reading->timeline, record, &id,
					 (uint32_t)recording->events.count);
	case RECORD_AUXTRACE:
		return perf_buffers_add(&reading->buffers, record);
	case RECORD_AUXTRACE_INFO:
		return read_auxtrace_info(reading, body);
	case RECORD_HW_ID:
		return read_hw_id(reading, body, id.cpu);
	case RECORD_LOST:
		read_bytes(body, 8); /* id */
		add_lost(&reading->lost_records, body);
		return NULL;
	case RECORD_LOST_SAMPLES:
		add_lost(&reading->lost_samples, body);
		return NULL;
	case RECORD_SWITCH:
	case RECORD_SWITCH_CPU_WIDE:
		return reading->auxtrace_kind ? perf_switches_add(record, &id, recording) : NULL;
	case RECORD_TIME_CONV:
		read_time_conv(body, &recording->clock);
		return NULL;
	case RECORD_FEATURE:
		return read_feature_record(reading, body);
	case RECORD_TRACING_DATA:
		if (record->payload)
			recording->tracing_data = reader_of(record->payload, record->payload_bytes);
		return NULL;
	case RECORD_BUILD_ID:
		return perf_features_read_build_id(&reading->features, record->misc, body,
						   recording);
	case RECORD_EVENT_UPDATE:
		return perf_event_rename(&reading->attrs, body, recording);
	case RECORD_ATTR:
	case RECORD_ID_INDEX:
	case RECORD_SIMPLEPERF_EVENT_ID:
		return perf_attrs_update(&reading->attrs, record);
	default:
		return read_side_band(reading, record, &id);
	}
}

/* Says why a walk over part of file number @file ended early, if it did. */
static struct sl_error *report_end(struct perf_reading *reading, const struct perf_records *walk,
				   size_t file, uint64_t end_offset)
{
	const struct perf_header *header = &reading->header;
	struct recording *recording = reading->recording;
	uint64_t unread_bytes = end_offset - walk->end_offset;
	const char *where = file ? " of one of its data.N files" : "";

	/* A record that overruns a section of known size has a wrong size. */
	if (walk->end == RECORDS_DAMAGED ||
	    (walk->end && !file && !header->is_pipe && !header->unfinished && !header->cut_bytes))
		return recording_add_gap(
			recording, GAP_FILE_DAMAGED, 1, unread_bytes,
			"%s: is damaged: the record at byte %" PRIu64
			"%s makes no sense, and the %" PRIu64
			" bytes from there on cannot be trusted; copy or record it again",
			recording->path, walk->end_offset, where, unread_bytes);
	if (file ? !walk->end : header->unfinished || (!walk->end && !header->cut_bytes))
		return NULL;
	return recording_add_gap(
		recording, GAP_FILE_TRUNCATED, 1, file ? 0 : MIN(header->cut_bytes, INT64_MAX),
		"%s: is truncated: its records break off at byte %" PRIu64
		"%s, and only what comes before was read; copy it again, or check that the recorder's disk had room",
		recording->path, end_offset, where);
}

/* @counted is false for records that are part of a feature. */
static struct sl_error *read_records(struct perf_reading *reading, size_t file,
				     struct reader records, bool counted)
{
	struct recording *recording = reading->recording;
	const uint8_t *start = recording->files.items[file].bytes;
	struct perf_records walk = perf_records_of(start, records);
	struct sl_error *error = NULL;
	struct perf_record record;
	uint64_t seen = counted ? recording->records : 0, limit;

	if (!start)
		return NULL;
	reading->file_bytes += records.left;
	limit = MIN(RECORDS_MAX - recording->events.count,
		    MAX(reading->file_bytes, RECORDS_ALWAYS_ALLOWED));
	perf_buffers_allow(&reading->buffers, reading->file_bytes);
	walk.take_payload = perf_buffers_spill;
	walk.context = &reading->buffers;
	while (!error && !walk.error && perf_records_next(&walk, &record) && seen++ < limit) {
		reading->counts[record.type >= RECORD_FIRST_SIMPLEPERF]
			       [record.type % RECORD_TYPE_RANGE] += counted;
		recording->records += counted;
		if (record.unpacked)
			error = perf_buffers_charge(&reading->buffers, record.size_bytes,
						    record.payload_bytes);
		if (!error)
			error = read_record(reading, &record);
		if (record.body.overrun && !reading->damaged_records++)
			reading->first_damage_offset = record.file_offset;
	}
	perf_records_deinit(&walk);
	if (error || walk.error)
		return error ? error : walk.error;
	if (seen > limit)
		return error_create(
			SL_ERROR_INPUT,
			"%s: has more than the limit of %" PRIu64
			" records for a file of its size; record for less time, and without -z",
			recording->path, limit);
	return report_end(reading, &walk, file, (uint64_t)(records.at - start) + records.left);
}

static struct sl_error *read_features(struct perf_reading *reading)
{
	struct recording *recording = reading->recording;
	struct reader initial_maps = reading->header.features[FEATURE_INIT_MAP];
	unsigned cut = 0, damaged = 0;
	struct sl_error *error = NULL;

	for (unsigned id = 0; id < FEATURE_COUNT && !error; id++) {
		struct reader body = reading->header.features[id];

		if (body.overrun) {
			cut++;
			continue;
		}
		error = perf_features_read(&reading->features, id, &body, recording);
		damaged += body.overrun && perf_feature_bears_on_results(id);
	}
	if (!error && (cut || damaged))
		error = recording_add_gap(
			recording, cut ? GAP_FILE_TRUNCATED : GAP_FILE_DAMAGED, 1, 0,
			"%s: is %s: %u of the sections that follow its records cannot be read, so build-ids may be missing; copy it again",
			recording->path, cut ? "truncated" : "damaged", cut + damaged);
	if (!error && initial_maps.left && !initial_maps.overrun)
		error = read_records(reading, 0, initial_maps, false);
	return error;
}

static struct sl_error *read_files(struct perf_reading *reading)
{
	struct recording *recording = reading->recording;
	const struct perf_header *header = &reading->header;
	struct mapped_file file = recording->files.items[0];
	struct sl_error *error =
		perf_header_read(file, recording->path, &reading->attrs, &reading->header);

	if (!error && header->unfinished)
		error = recording_add_gap(
			recording, GAP_FILE_UNFINISHED, 1, 0,
			"%s: is unfinished: the recorder was killed or is still running, so the last trace and the list of build-ids are missing; stop it with Ctrl-C, not SIGKILL",
			recording->path);
	if (!error)
		error = read_features(reading);
	if (error)
		return error;
	recording->first_records = reader_of(file.bytes + header->data_offset, header->data_bytes);
	error = read_records(reading, 0, recording->first_records, true);
	if (!error && (reading->features.has_parts || recording->folder == recording->path))
		error = perf_files_open_parts(recording);
	for (size_t i = 1; i < recording->record_files && !error; i++) {
		file = recording->files.items[i];
		error = read_records(reading, i, reader_of(file.bytes, file.size_bytes), true);
	}
	return error;
}

static struct sl_error *report_records(const struct perf_reading *reading)
{
	struct recording *recording = reading->recording;
	struct sl_error *error = NULL;

	recording->samples = reading->counts[0][RECORD_SAMPLE];
	for (uint32_t i = 0; i < 2 * RECORD_TYPE_RANGE; i++) {
		uint32_t range = i / RECORD_TYPE_RANGE;
		uint32_t type = range * RECORD_FIRST_SIMPLEPERF + i % RECORD_TYPE_RANGE;
		struct record_count count = { type, perf_record_name(type),
					      reading->counts[range][i % RECORD_TYPE_RANGE] };

		if (count.count && !vec_push(&recording->record_counts, count))
			return error_no_memory();
	}
	if (reading->lost_records)
		error = recording_add_gap(
			recording, GAP_RECORDS_LOST, reading->lost_records, 0,
			"%s: the kernel dropped %" PRIu64
			" records, so mappings and thread names may be missing; enlarge the ring (perf record -m SIZE)",
			recording->path, reading->lost_records);
	if (!error && reading->lost_samples)
		error = recording_add_gap(
			recording, GAP_SAMPLES_LOST, reading->lost_samples, 0,
			"%s: the kernel or the PMU dropped %" PRIu64
			" samples; raise the period (-c N) or enlarge the ring (-m SIZE)",
			recording->path, reading->lost_samples);
	if (!error && reading->damaged_records)
		error = recording_add_gap(
			recording, GAP_FILE_DAMAGED, reading->damaged_records, 0,
			"%s: is damaged: records with impossible contents were left out, the first at byte %" PRIu64
			"; copy or record it again",
			recording->path, reading->first_damage_offset);
	return error;
}

static bool is_incomplete(const struct recording *recording)
{
	vec_for_each(gap, &recording->gaps)
		if (gap->reason == GAP_FILE_TRUNCATED || gap->reason == GAP_FILE_DAMAGED ||
		    gap->reason == GAP_FILE_UNFINISHED)
			return true;
	return false;
}

static const char *why_no_etm_trace(const struct perf_reading *reading)
{
	bool announced = false;

	vec_for_each(marker, &reading->timeline.markers)
		announced |= marker->size_bytes != 0;
	if (reading->features.has_branch_list)
		return "holds the branch lists that simpleperf --decode-etm made of the trace, not the trace; record without --decode-etm";
	if (reading->buffers.list.count)
		return "has AUXTRACE records, but no trace in them that a known trace unit made; record again";
	if (reading->etm.snapshot_mode)
		return "was recorded in snapshot mode, but no snapshot was taken; send perf SIGUSR2 while it records, or use --snapshot=e";
	if (announced)
		return "has AUX records but no trace bytes: the recorder did not copy them, or a later tool dropped them; use the original file, or record again";
	return "has no trace: the cs_etm event produced none; check that the program ran inside the address filter and that a sink is reachable, then record again";
}

static const char *why_no_trace(const struct perf_reading *reading)
{
	switch (reading->auxtrace_kind) {
	case AUXTRACE_CS_ETM:
	case AUXTRACE_NONE:
		break;
	case AUXTRACE_INTEL_PT:
		return "holds Intel PT trace, not Arm CoreSight trace; decode it with perf script --itrace";
	case AUXTRACE_ARM_SPE:
		return reading->recording->spe.fragments.count ?
			       "holds Arm SPE samples, not CoreSight trace; read it with data or a plain report or script, or record with -e cs_etm//" :
			       "has no Arm SPE samples; record for longer, or with a shorter period (-c N)";
	default:
		return "holds hardware trace of another kind than Arm CoreSight; decode it with perf script --itrace";
	}
	if (is_incomplete(reading->recording) && !reading->recording->samples)
		return "is truncated, damaged or unfinished, and what could be read holds no trace bytes; copy or record it again";
	if (reading->auxtrace_kind == AUXTRACE_CS_ETM)
		return why_no_etm_trace(reading);
	if (reading->buffers.list.count)
		return "has trace bytes, but no AUXTRACE_INFO record to say what made them; record again";
	if (reading->recording->samples)
		return "holds samples but no CoreSight trace; read it with data or a plain report or script, or record with -e cs_etm//";
	return "holds neither CoreSight trace nor samples; record with -e cs_etm//";
}

static bool is_compressed(const struct perf_reading *reading)
{
	return reading->counts[0][RECORD_COMPRESSED] || reading->counts[0][RECORD_COMPRESSED2];
}

/* What makes the trace unit leave holes on purpose, or NULL. */
static const char *find_strobe(const struct perf_reading *reading)
{
	vec_for_each(attr, &reading->attrs.list) {
		if (attr->has_aux_action)
			return "other events, through aux-action";
		/* The upper half of config2 is the term configid. */
		if (attr->event.type == reading->etm.pmu_type && attr->event.config2 >> 32)
			return "a configuration of the trace unit, such as autofdo";
	}
	return NULL;
}

static struct sl_error *add_trace(struct perf_reading *reading)
{
	struct recording *recording = reading->recording;
	bool snapshot_mode = reading->etm.snapshot_mode;
	const char *strobe = find_strobe(reading);
	struct sl_error *error;

	vec_for_each(attr, &reading->attrs.list)
		if (attr->event.type == reading->etm.pmu_type &&
		    attr->event.config1 & CONFIG1_EMULATED)
			recording->emulated = true;
	error = perf_buffers_finish(&reading->buffers, is_compressed(reading), snapshot_mode,
				    recording);
	if (!error)
		error = perf_trace_ids_assign(&reading->etm, &reading->timeline,
					      reading->lost_records, recording);
	if (!error)
		error = perf_fragments_add(&reading->buffers, &reading->timeline, &reading->etm,
					   recording);
	if (!error && strobe)
		error = recording_add_fact(recording, "strobed by", "%s", strobe);
	/* An event that starts while it is paused rightly leaves no trace. */
	if (!error)
		error = perf_untraced_find(&reading->timeline, &reading->etm,
					   !is_incomplete(recording) && !strobe, recording);
	return error;
}

static struct sl_error *add_spe(struct perf_reading *reading)
{
	struct recording *recording = reading->recording;
	bool snapshot_mode = false;
	struct sl_error *error;

	vec_for_each(marker, &reading->timeline.markers)
		snapshot_mode |= marker->flags & AUX_OVERWRITE;
	error = snapshot_mode ? perf_spe_snapshots_unwrap(&reading->buffers, &reading->timeline) :
				NULL;
	if (!error)
		error = perf_buffers_finish(&reading->buffers, is_compressed(reading),
					    snapshot_mode, recording);
	if (!error)
		error = perf_fragments_add(&reading->buffers, &reading->timeline, NULL, recording);
	return error ? error : perf_spe_finish(recording);
}

static struct sl_error *read_recording(struct perf_reading *reading, const char *snapshots)
{
	struct recording *recording = reading->recording;
	struct sl_error *error = read_files(reading);

	recording->per_thread = reading->buffers.per_thread;
	if (!error)
		error = report_records(reading);
	if (!error)
		error = perf_timeline_order(&reading->timeline, reading->buffers.per_thread,
					    recording);
	if (!error)
		error = perf_switches_finish(&reading->timeline, recording);
	if (!error && reading->auxtrace_kind == AUXTRACE_CS_ETM)
		error = add_trace(reading);
	if (!error)
		error = perf_events_publish(&reading->attrs, &reading->features, recording);
	if (!error && reading->auxtrace_kind == AUXTRACE_ARM_SPE)
		error = add_spe(reading);
	if (!error)
		error = perf_untraced_find_emulated(&reading->timeline, recording);
	if (!error)
		error = perf_omissions_read(reading->header.features[FEATURE_OMISSIONS], recording);
	if (!error)
		error = perf_snapshots_read(reading->header.features[FEATURE_SNAPSHOTS], snapshots,
					    recording);
	if (!error)
		error = perf_events_mark_replaced(recording);
	if (error)
		return error;
	recording->events_by_time =
		reading->timeline.has_timed_event && !reading->timeline.needs_file_order;
	perf_features_identify_maps(&reading->features, recording);
	if (recording->fragments.count)
		return NULL;
	recording->no_trace_message =
		arena_format(&recording->arena, "%s: %s", recording->path, why_no_trace(reading));
	return recording->no_trace_message ? NULL : error_no_memory();
}

static bool is_profile(const struct mapped_file *file)
{
	return file->size_bytes >= strlen(PROFILE_MAGIC) &&
	       !memcmp(file->bytes, PROFILE_MAGIC, strlen(PROFILE_MAGIC));
}

static struct sl_error *take_as_profile(struct recording *recording)
{
	recording->kind = RECORDING_PROFILE;
	recording->folder = NULL;
	recording->record_files = 0;
	recording->no_trace_message = arena_format(
		&recording->arena,
		"%s: is a profile, which keeps counts but no threads, CPUs, time or order; use the recording that it was made from",
		recording->path);
	return recording->no_trace_message ? NULL : error_no_memory();
}

struct sl_error *perf_open(const char *path, const char *snapshots, struct recording *ret)
{
	struct perf_reading reading = { .recording = ret };
	struct sl_error *error;

	ret->kind = RECORDING_PERF;
	error = perf_files_open(path, ret);
	if (!error && snapshots && is_profile(ret->files.items))
		error = error_create(SL_ERROR_INPUT, "%s: is a profile, which has no snapshots",
				     path);
	if (!error)
		error = is_profile(ret->files.items) ? take_as_profile(ret) :
						       read_recording(&reading, snapshots);
	perf_attrs_deinit(&reading.attrs);
	perf_features_deinit(&reading.features);
	perf_etm_deinit(&reading.etm);
	perf_timeline_deinit(&reading.timeline);
	perf_buffers_deinit(&reading.buffers);
	return error;
}
