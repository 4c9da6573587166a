#include "formats/perf/samples.h"

#include "base/bisect.h"

/* Newer than the oldest kernel headers that we build with. */
#define FORMAT_LOST (1U << 4)
#define BRANCH_COUNTERS (1U << 19)

static struct sl_error *visit_records(const uint8_t *file, struct reader records,
				      perf_sample_visitor *visit, void *context, const bool *stop,
				      uint32_t *number)
{
	struct perf_records walk = perf_records_of(file, records);
	struct sl_error *error = NULL;
	struct perf_record record;

	while (!error && !*stop && perf_records_next(&walk, &record))
		if (record.type == RECORD_SAMPLE)
			error = visit(context, &record, (*number)++);
	perf_records_deinit(&walk);
	return error ? error : walk.error;
}

struct sl_error *perf_samples_visit(const struct recording *recording, perf_sample_visitor *visit,
				    void *context, const bool *stop)
{
	struct sl_error *error = NULL;
	uint32_t number = 0;

	for (size_t i = 0; recording->samples && i < recording->record_files && !error; i++) {
		struct mapped_file file = recording->files.items[i];
		struct reader records =
			i ? reader_of(file.bytes, file.size_bytes) : recording->first_records;

		error = visit_records(file.bytes, records, visit, context, stop, &number);
	}
	return error;
}

/* All events keep their id at the same distance from a sample's start. */
static const struct sampled_event *event_of(const struct recording *recording, struct reader body)
{
	const struct sampled_event *events = recording->sampled_events.items;
	const uint64_t before_id =
		PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;

	if (recording->sampled_events.count <= 1 ||
	    !(events->sample_type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
		return events;
	if (!(events->sample_type & PERF_SAMPLE_IDENTIFIER))
		read_bytes(&body, 8ULL * __builtin_popcountll(events->sample_type & before_id));
	uint64_t id = read_u64(&body);
	uint32_t index = map_get(&recording->event_of_id, id, 0);

	if (index != MAP_NONE)
		return &events[index];
	return id ? NULL : events;
}

static ALWAYS_INLINE uint64_t read_if(struct reader *body, uint64_t present)
{
	return present ? read_u64(body) : 0;
}

static struct reader read_array(struct reader *body, uint64_t count, uint64_t item_bytes)
{
	return read_part(body, MIN(count, UINT32_MAX) * item_bytes);
}

static struct reader read_counters(struct reader *body, uint64_t format)
{
	uint64_t times = format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
	uint64_t extras = format & (PERF_FORMAT_ID | FORMAT_LOST);
	uint64_t words = (uint64_t)__builtin_popcountll(times), count = 1;

	if (format & PERF_FORMAT_GROUP) {
		struct reader start = *body;

		count = read_u64(&start);
		words++;
	}
	return read_array(body, words + MIN(count, UINT32_MAX) * (1 + __builtin_popcountll(extras)),
			  8);
}

static struct reader read_branches(struct reader *body, uint64_t type)
{
	uint64_t count = read_u64(body);

	read_if(body, type & PERF_SAMPLE_BRANCH_HW_INDEX);
	struct reader branches = read_array(body, count, SAMPLE_BRANCH_BYTES);

	if (type & BRANCH_COUNTERS)
		read_array(body, count, 8);
	return branches;
}

static struct register_set read_registers(struct reader *body, uint64_t mask)
{
	uint64_t abi = read_u64(body);

	if (abi == PERF_SAMPLE_REGS_ABI_NONE)
		return (struct register_set){ 0 };
	return (struct register_set){ mask, read_bytes(body, 8ULL * __builtin_popcountll(mask)),
				      abi == PERF_SAMPLE_REGS_ABI_32 };
}

static struct reader read_stack(struct reader *body)
{
	struct reader stack = read_part(body, read_u64(body));
	uint64_t used_bytes = read_if(body, stack.left);

	stack.left = MIN(stack.left, used_bytes);
	return stack;
}

static void read_fixed_fields(struct reader *body, struct sample *sample)
{
	uint64_t fields = sample->fields;

	read_if(body, fields & PERF_SAMPLE_IDENTIFIER);
	sample->ip = read_if(body, fields & PERF_SAMPLE_IP);
	sample->pid = fields & PERF_SAMPLE_TID ? (int32_t)read_u32(body) : ID_UNKNOWN;
	sample->tid = fields & PERF_SAMPLE_TID ? (int32_t)read_u32(body) : ID_UNKNOWN;
	sample->time_ns = read_if(body, fields & PERF_SAMPLE_TIME);
	sample->address = read_if(body, fields & PERF_SAMPLE_ADDR);
	read_if(body, fields & PERF_SAMPLE_ID);
	read_if(body, fields & PERF_SAMPLE_STREAM_ID);
	sample->cpu = fields & PERF_SAMPLE_CPU ? (int32_t)read_u64(body) : ID_UNKNOWN;
	sample->cpu = MAX(sample->cpu, ID_UNKNOWN);
	sample->period = fields & PERF_SAMPLE_PERIOD ? read_u64(body) : sample->event->period;
}

static void read_lists(struct reader *body, struct sample *sample)
{
	const struct sampled_event *event = sample->event;
	uint64_t fields = sample->fields;

	if (fields & PERF_SAMPLE_READ)
		sample->counters = read_counters(body, event->read_format);
	if (fields & PERF_SAMPLE_CALLCHAIN)
		sample->call_chain = read_array(body, read_u64(body), 8);
	if (fields & PERF_SAMPLE_RAW)
		sample->raw = read_part(body, read_u32(body));
	if (fields & PERF_SAMPLE_BRANCH_STACK)
		sample->branches = read_branches(body, event->branch_sample_type);
	if (fields & PERF_SAMPLE_REGS_USER)
		sample->user_registers = read_registers(body, event->user_registers);
	if (fields & PERF_SAMPLE_STACK_USER)
		sample->stack = read_stack(body);
}

static void read_last_fields(struct reader *body, struct sample *sample)
{
	uint64_t fields = sample->fields;

	sample->weight = read_if(body, fields & PERF_SAMPLE_WEIGHT_TYPE);
	if (fields & PERF_SAMPLE_WEIGHT_STRUCT) {
		sample->instruction_weight = (uint16_t)(sample->weight >> 32);
		sample->weight = (uint32_t)sample->weight;
	}
	sample->data_source = read_if(body, fields & PERF_SAMPLE_DATA_SRC);
	if (sample->data_source && sample->event->type != PERF_TYPE_SOFTWARE)
		sample->memory = memory_outcome_of(sample->data_source);
	sample->transaction = read_if(body, fields & PERF_SAMPLE_TRANSACTION);
	if (fields & PERF_SAMPLE_REGS_INTR)
		sample->interrupt_registers =
			read_registers(body, sample->event->interrupt_registers);
	sample->physical_address = read_if(body, fields & PERF_SAMPLE_PHYS_ADDR);
	sample->cgroup = read_if(body, fields & PERF_SAMPLE_CGROUP);
	sample->data_page_bytes = read_if(body, fields & PERF_SAMPLE_DATA_PAGE_SIZE);
	sample->code_page_bytes = read_if(body, fields & PERF_SAMPLE_CODE_PAGE_SIZE);
	if (fields & PERF_SAMPLE_AUX)
		sample->aux = read_part(body, read_u64(body));
}

static uint32_t events_before(const struct recording *recording, const struct sample *sample,
			      uint32_t number)
{
	if (sample->time_ns && recording->events_by_time)
		return (uint32_t)vec_first_above(&recording->events, time_ns, sample->time_ns);
	return (uint32_t)vec_first_above(&recording->event_places, samples_before, number);
}

bool perf_sample_parse(const struct recording *recording, struct reader body, uint16_t misc,
		       uint32_t number, struct sample *ret)
{
	const struct sampled_event *event = event_of(recording, body);

	if (!event)
		return false;
	*ret = (struct sample){ .event = event, .fields = event->sample_type, .misc = misc };
	read_fixed_fields(&body, ret);
	read_lists(&body, ret);
	read_last_fields(&body, ret);
	ret->first_event = ret->end_event = events_before(recording, ret, number);
	return !body.overrun;
}
