#include "record/probes/hit_file.h"

#include <sys/mman.h>

#include "record/probes/hit_format.h"

#define SAMPLE_TYPE                                                                     \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_RAW)
/* What is told of a thread under this key is its name. */
#define COMM_KEY UINT64_MAX

struct sample_record {
	struct perf_event_header header;
	uint64_t id, ip;
	int32_t pid, tid;
	uint64_t time_ns, cpu;
	uint32_t raw_bytes;
	uint8_t raw[HIT_RAW_MAX_BYTES + sizeof(uint64_t)];
};

struct sl_error *hit_file_open(struct hit_file *file, const char *path)
{
	file->origin.event_id = 1;
	return perf_writer_open_unlisted(&file->writer, path, SAMPLE_TYPE);
}

void hit_file_add_sites(struct hit_file *file, const struct probe_file *source)
{
	vec_for_each(site, &source->sites)
		file->writer.out_of_memory |= !vec_push(&file->sites, *site);
	if (source->sites.count)
		perf_feature_build_id(&file->writer, source->path, &source->build_id, false);
}

/* Whether @value is not what was last told of the hit's thread under @key. Now it is. */
static bool is_news(struct hit_file *file, const struct hit *hit, uint64_t key, uint64_t value)
{
	uint64_t thread = (uint64_t)(uint32_t)hit->pid << 32 | (uint32_t)hit->tid;
	uint32_t index = map_get(&file->told, thread, key);

	if (index == MAP_NONE) {
		file->writer.out_of_memory |=
			!vec_push(&file->told_values, value) ||
			!map_put(&file->told, thread, key, (uint32_t)file->told_values.count - 1);
		return true;
	}
	bool differs = file->told_values.items[index] != value;

	file->told_values.items[index] = value;
	return differs;
}

/* For each thread, since the hits of two may be out of order. */
static void introduce(struct hit_file *file, const struct probe_site *site, const struct hit *hit)
{
	uint64_t start = hit->ip - (site->offset - site->text_start);
	struct record_origin before = file->origin;
	char comm[HIT_COMM_BYTES + 1] = "";

	before.time_ns--;
	if (is_news(file, hit, COMM_KEY, hash_pair(load_u64(hit->comm), load_u64(hit->comm + 8)))) {
		memcpy(comm, hit->comm, HIT_COMM_BYTES);
		perf_write_comm(&file->writer, &before, comm, false);
	}
	/* Only the thread's latest code is remembered there, as another file may take its place. */
	if (is_news(file, hit, start, hash_pair(site->file->number, site->text_start)))
		perf_write_mapping(&file->writer, &before,
				   &(struct writer_mapping){
					   .start = start,
					   .size_bytes = site->text_end - site->text_start,
					   .offset = site->text_start,
					   .prot = PROT_READ | PROT_EXEC,
					   .flags = MAP_PRIVATE,
					   .build_id = site->file->build_id,
					   .path = site->file->path,
				   });
}

void hit_file_add(struct hit_file *file, const struct hit *hit)
{
	const struct probe_site *site = file->sites.items[hit->site];
	const size_t head_bytes = offsetof(struct sample_record, raw);
	struct sample_record record;
	size_t size_bytes = head_bytes + hit_format_raw(site, hit, record.raw);

	memset(record.raw + (size_bytes - head_bytes), 0, sizeof(uint64_t));
	size_bytes += -size_bytes % sizeof(uint64_t);
	record.header = (struct perf_event_header){ PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER,
						    (uint16_t)size_bytes };
	record.id = tracepoint_id(site);
	record.ip = hit->ip;
	record.pid = hit->pid;
	record.tid = hit->tid;
	record.time_ns = hit->time_ns;
	record.cpu = hit->cpu;
	record.raw_bytes = (uint32_t)(size_bytes - head_bytes);
	file->origin = (struct record_origin){ hit->pid, hit->tid, (int32_t)hit->cpu, hit->time_ns,
					       record.id };
	introduce(file, site, hit);
	file->hits += perf_write_record(&file->writer, &record.header);
}

void hit_file_add_lost(struct hit_file *file, uint64_t count)
{
	perf_write_lost_samples(&file->writer, &file->origin, count);
	file->lost += count;
}

static bool describe_event(const struct probe_site *site, struct arena *arena,
			   struct writer_event *ret)
{
	uint64_t id = tracepoint_id(site);
	union event_attr attr = { .fields = { .type = PERF_TYPE_TRACEPOINT,
					      .size = WRITER_ATTR_BYTES,
					      .config = id,
					      .sample_period = 1,
					      .sample_type = SAMPLE_TYPE,
					      .sample_id_all = 1,
					      .use_clockid = 1,
					      .clockid = CLOCK_MONOTONIC } };

	memcpy(ret->attr, &attr, WRITER_ATTR_BYTES);
	ret->name = arena_format(arena, SDT_GROUP_PREFIX "%s:%s", site->provider, site->name);
	ret->ids = arena_copy(arena, &id, sizeof(id));
	ret->id_count = 1;
	return ret->name && ret->ids;
}

struct sl_error *hit_file_finish(struct hit_file *file)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	size_t count = file->sites.count;
	struct writer_event *events = arena_alloc(&arena, count * sizeof(*events));

	for (size_t i = 0; i < count; i++)
		if (!events || !describe_event(file->sites.items[i], &arena, &events[i]))
			return error_no_memory();
	hit_format_describe(&file->writer, file->sites.items, count);
	struct sl_error *error = perf_writer_finish_listing(&file->writer, events, count);

	return error ? error : output_commit(&file->writer.output, true);
}

void hit_file_deinit(struct hit_file *file)
{
	perf_writer_deinit(&file->writer);
	vec_deinit(&file->sites);
	vec_deinit(&file->told_values);
	map_deinit(&file->told);
}
