#include "formats/perf/attrs.h"

#include "recording/recording.h"

#define ATTR_FREQUENCY (1U << 10)
#define ATTR_SAMPLE_ID_ALL (1U << 18)
#define ATTR_AUX_ACTION_OFFSET 116
#define TRAILER_FIELDS \
	(SAMPLE_TID | SAMPLE_TIME | SAMPLE_ID | SAMPLE_STREAM_ID | SAMPLE_CPU | SAMPLE_IDENTIFIER)

/* Each field of a trailer is 8 bytes. */
static uint32_t size_of_fields(uint32_t fields)
{
	return 8 * (uint32_t)__builtin_popcount(fields);
}

/* Returns its flags. What an old attribute lacks reads as zero. */
static uint64_t read_attr(struct reader attr, struct sampled_event *event)
{
	uint64_t flags;

	event->type = read_u32(&attr);
	read_bytes(&attr, 4); /* size */
	event->config = read_u64(&attr);
	event->period = read_u64(&attr);
	event->sample_type = read_u64(&attr);
	event->read_format = read_u64(&attr);
	flags = read_u64(&attr);
	read_bytes(&attr, 4); /* wakeup_events */
	event->breakpoint_type = read_u32(&attr);
	event->config1 = read_u64(&attr);
	event->config2 = read_u64(&attr);
	event->branch_sample_type = read_u64(&attr);
	event->user_registers = read_u64(&attr);
	read_bytes(&attr, 8); /* sample_stack_user, clockid */
	event->interrupt_registers = read_u64(&attr);
	event->precise_ip = (uint8_t)bit_field(flags, 16, 15);
	if (flags & ATTR_FREQUENCY)
		event->period = 0;
	return flags;
}

struct sl_error *perf_attrs_add(struct perf_attrs *attrs, struct reader attr, struct reader ids)
{
	uint32_t index = (uint32_t)attrs->list.count;
	struct perf_attr added = { .event.index = index };

	if (read_attr(attr, &added.event) & ATTR_SAMPLE_ID_ALL)
		added.trailer_fields = added.event.sample_type & TRAILER_FIELDS;
	read_bytes(&attr, ATTR_AUX_ACTION_OFFSET);
	added.has_aux_action = read_u32(&attr);
	added.trailer_bytes = size_of_fields(added.trailer_fields);
	if (!vec_push(&attrs->list, added))
		return error_no_memory();
	attrs->trailers_differ |= added.trailer_fields != attrs->list.items[0].trailer_fields;
	while (ids.left >= 8)
		if (!map_put(&attrs->index_of_id, read_u64(&ids), 0, index))
			return error_no_memory();
	return NULL;
}

static struct sl_error *read_attr_record(struct perf_attrs *attrs, struct reader *body)
{
	uint32_t size_bytes = body->left >= 8 ? load_u32(body->at + 4) : 0;
	struct reader attr = read_part(body, MAX(size_bytes, ATTR_MIN_BYTES));

	return attr.overrun ? NULL : perf_attrs_add(attrs, attr, *body);
}

/* simpleperf names the events that it opens after the header is laid out. */
static struct sl_error *read_event_ids(struct perf_attrs *attrs, struct reader *body)
{
	for (uint64_t left = read_u64(body); left && !body->overrun; left--) {
		uint64_t index = read_u64(body);
		uint64_t id = read_u64(body);

		if (!body->overrun && index < attrs->list.count &&
		    !map_put(&attrs->index_of_id, id, 0, (uint32_t)index))
			return error_no_memory();
	}
	return NULL;
}

static struct sl_error *read_id_index(struct perf_attrs *attrs, struct reader *body)
{
	for (uint64_t left = read_u64(body); left && !body->overrun; left--) {
		uint64_t id = read_u64(body), cpu;

		read_bytes(body, 8); /* idx */
		cpu = read_u64(body);
		read_bytes(body, 8); /* tid */
		if (!body->overrun && cpu <= INT32_MAX &&
		    !map_put(&attrs->cpu_of_id, id, 0, (uint32_t)cpu))
			return error_no_memory();
	}
	return NULL;
}

struct sl_error *perf_attrs_update(struct perf_attrs *attrs, struct perf_record *record)
{
	if (record->type == RECORD_ATTR)
		return read_attr_record(attrs, &record->body);
	if (record->type == RECORD_ID_INDEX)
		return read_id_index(attrs, &record->body);
	if (record->type == RECORD_SIMPLEPERF_EVENT_ID)
		return read_event_ids(attrs, &record->body);
	return NULL;
}

/* The first attribute stands for ids that none has, as in made-up records. NULL if there is none.
 */
static const struct perf_attr *perf_attrs_find(const struct perf_attrs *attrs, uint64_t id)
{
	uint32_t index = map_get(&attrs->index_of_id, id, 0);

	return index == MAP_NONE ? attrs->list.items : &attrs->list.items[index];
}

/* Where trailers differ, the recorder keeps the id at the same distance from their end. */
static const struct perf_attr *attr_of_trailer(const struct perf_attrs *attrs,
					       const struct reader *body)
{
	const struct perf_attr *first = attrs->list.items;
	uint32_t fields = first->trailer_fields;
	size_t distance_bytes = 8;

	if (!attrs->trailers_differ || !(fields & (SAMPLE_IDENTIFIER | SAMPLE_ID)))
		return first;
	if (!(fields & SAMPLE_IDENTIFIER))
		distance_bytes += size_of_fields(fields & (SAMPLE_STREAM_ID | SAMPLE_CPU));
	if (body->left < distance_bytes)
		return first;
	return perf_attrs_find(attrs, load_u64(body->at + body->left - distance_bytes));
}

/* perf leaves the CPU out of its side band. These are the records that say who is on one. */
static int32_t cpu_by_id(const struct perf_attrs *attrs, uint32_t type, const uint8_t *id)
{
	bool is_wanted =
		type == RECORD_SWITCH || type == RECORD_SWITCH_CPU_WIDE || type == RECORD_EXIT;
	uint32_t cpu = is_wanted ? map_get(&attrs->cpu_of_id, load_u64(id), 0) : MAP_NONE;

	return cpu == MAP_NONE ? ID_UNKNOWN : (int32_t)cpu;
}

struct sample_id perf_attrs_take_trailer(const struct perf_attrs *attrs, struct perf_record *record)
{
	struct sample_id id = { .pid = ID_UNKNOWN, .tid = ID_UNKNOWN, .cpu = ID_UNKNOWN };
	struct reader *body = &record->body;
	const struct perf_attr *attr;
	const uint8_t *at;

	if (!attrs->list.count || record->type >= RECORD_FIRST_TOOL ||
	    record->type == RECORD_SAMPLE)
		return id;
	attr = attr_of_trailer(attrs, body);
	if (body->left < attr->trailer_bytes) {
		read_bytes(body, attr->trailer_bytes);
		return id;
	}
	body->left -= attr->trailer_bytes;
	at = body->at + body->left;
	if (attr->trailer_fields & SAMPLE_TID) {
		id.pid = (int32_t)load_u32(at);
		id.tid = (int32_t)load_u32(at + 4);
		at += 8;
	}
	if (attr->trailer_fields & SAMPLE_TIME) {
		id.has_time = true;
		id.time_ns = load_u64(at) == UINT64_MAX ? 0 : load_u64(at);
		at += 8;
	}
	if (attr->trailer_fields & SAMPLE_ID) {
		id.cpu = cpu_by_id(attrs, record->type, at);
		at += 8;
	}
	at += attr->trailer_fields & SAMPLE_STREAM_ID ? 8 : 0;
	if (attr->trailer_fields & SAMPLE_CPU)
		id.cpu = MAX((int32_t)load_u32(at), ID_UNKNOWN);
	else if (attr->trailer_fields & SAMPLE_IDENTIFIER)
		id.cpu = cpu_by_id(attrs, record->type, at);
	return id;
}

void perf_attrs_deinit(struct perf_attrs *attrs)
{
	vec_deinit(&attrs->list);
	map_deinit(&attrs->index_of_id);
	map_deinit(&attrs->cpu_of_id);
}
