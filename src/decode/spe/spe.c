#include "decode/spe/spe.h"

#include "base/bisect.h"
#include "decode/spe/packet.h"
#include "decode/spe/sources.h"
#include "recording/switches.h"

#define TOP_BYTE (~SPE_ADDRESS_MASK)
/* The bits that tell an atomic, exclusive or ordered operation from the other subclasses. */
#define EXTENDED_MASK 0xe2
/* Cores write 64 bytes for a record, or a little more. */
#define RECORD_MAX_BYTES 256

/* What a record says that has no field in a sample. */
struct record {
	uint64_t events, source, timestamp;
	bool has_source, has_timestamp, has_context, is_bad;
};

struct spe_cursor spe_cursor_of(const struct recording *recording, const struct fragment *fragment)
{
	const struct spe_data *spe = &recording->spe;
	uint32_t midr = map_get(&spe->midr_of_cpu, (uint32_t)fragment->cpu, 0);

	return (struct spe_cursor){ .recording = recording,
				    .fragment = fragment,
				    .rest = reader_of(fragment->bytes, fragment->size_bytes),
				    .levels = spe_sources_of(midr != MAP_NONE ? midr : spe->midr) };
}

static ALWAYS_INLINE void take_address(struct spe_packet packet, struct sample *sample)
{
	uint64_t address = packet.payload & SPE_ADDRESS_MASK;
	/* The top byte held a tag, or the exception level. */
	uint64_t whole = address >> 55 ? address | TOP_BYTE : address;

	if (packet.index == SPE_ADDRESS_PC) {
		sample->ip = whole;
		sample->misc = PERF_RECORD_MISC_EXACT_IP |
			       (bit_field(packet.payload, 62, 61) ? PERF_RECORD_MISC_KERNEL :
								    PERF_RECORD_MISC_USER);
		sample->fields |= PERF_SAMPLE_IP;
	} else if (packet.index == SPE_ADDRESS_TARGET) {
		sample->branch.target = whole;
	} else if (packet.index == SPE_ADDRESS_DATA) {
		sample->address = whole;
		sample->fields |= PERF_SAMPLE_ADDR;
	} else if (packet.index == SPE_ADDRESS_PHYSICAL) {
		sample->physical_address = address;
		sample->fields |= PERF_SAMPLE_PHYS_ADDR;
	}
}

static ALWAYS_INLINE void take_operation(struct spe_packet packet, struct memory_outcome *memory)
{
	bool is_atomic = (packet.payload & EXTENDED_MASK) == SPE_MEMORY_EXTENDED &&
			 packet.payload & SPE_MEMORY_ATOMIC;

	if (packet.index != SPE_CLASS_MEMORY)
		return;
	memory->writes = is_atomic || packet.payload & SPE_MEMORY_STORE;
	memory->reads = is_atomic || !(packet.payload & SPE_MEMORY_STORE);
}

static ALWAYS_INLINE void take_branch(struct spe_packet packet, struct sampled_branch *branch)
{
	if (packet.index != SPE_CLASS_BRANCH)
		return;
	branch->is_branch = true;
	branch->is_conditional = packet.payload & SPE_BRANCH_CONDITIONAL;
	branch->is_indirect = packet.payload & SPE_BRANCH_INDIRECT;
}

/* False if the packet ends the record. */
static ALWAYS_INLINE bool take_packet(struct spe_packet packet, struct record *record,
				      struct sample *sample)
{
	switch (packet.kind) {
	case SPE_ADDRESS:
		take_address(packet, sample);
		break;
	case SPE_COUNTER:
		if (packet.index == SPE_COUNTER_TOTAL) {
			sample->weight = packet.payload;
			sample->fields |= PERF_SAMPLE_WEIGHT;
		}
		break;
	case SPE_OPERATION:
		take_operation(packet, &sample->memory);
		take_branch(packet, &sample->branch);
		break;
	case SPE_CONTEXT:
		/* Where both are there, the host's thread is in that of EL2. */
		if (packet.index || !record->has_context)
			sample->tid = MAX((int32_t)packet.payload, ID_UNKNOWN);
		record->has_context = true;
		break;
	case SPE_EVENTS:
		record->events = packet.payload;
		break;
	case SPE_DATA_SOURCE:
		record->source = packet.payload;
		record->has_source = true;
		break;
	case SPE_TIMESTAMP:
		record->timestamp = packet.payload;
		record->has_timestamp = true;
		return false;
	case SPE_END:
		return false;
	case SPE_BAD:
		record->is_bad = true;
		break;
	case SPE_PADDING:
		break;
	}
	return true;
}

static enum memory_level level_by_events(uint64_t events)
{
	if (events & SPE_REMOTE)
		return LEVEL_REMOTE;
	if (events & (SPE_LLC_ACCESS | SPE_LLC_MISS))
		return events & SPE_LLC_MISS ? LEVEL_L3_MISS : LEVEL_L3;
	if (events & (SPE_L2_ACCESS | SPE_L2_MISS))
		return events & SPE_L2_MISS ? LEVEL_L2_MISS : LEVEL_L2;
	if (events & (SPE_L1_ACCESS | SPE_L1_REFILL))
		return events & SPE_L1_REFILL ? LEVEL_L1_MISS : LEVEL_L1;
	return LEVEL_UNKNOWN;
}

static void set_outcome(const struct spe_cursor *cursor, const struct record *record,
			struct memory_outcome *memory)
{
	/* A core reports a source for loads only: that of a store means nothing. */
	if (!record->has_source || !memory->reads)
		memory->level = level_by_events(record->events);
	else if (cursor->levels && record->source < SPE_SOURCE_COUNT &&
		 cursor->levels[record->source])
		memory->level = cursor->levels[record->source];
	else
		memory->level = LEVEL_RAW + (uint16_t)record->source;
	memory->has_l1 = record->events & (SPE_L1_ACCESS | SPE_L1_REFILL);
	memory->l1_miss = record->events & SPE_L1_REFILL;
	memory->has_tlb = record->events & (SPE_TLB_ACCESS | SPE_TLB_WALK);
	memory->tlb_miss = record->events & SPE_TLB_WALK;
}

static void set_moment(const struct spe_cursor *cursor, const struct record *record,
		       struct sample *sample)
{
	const struct recording *recording = cursor->recording;
	const struct fragment *fragment = cursor->fragment;

	sample->first_event = fragment->first_event;
	sample->end_event = fragment->end_event;
	if (!record->has_timestamp || !recording->clock.valid)
		return;
	sample->time_ns = clock_to_ns(&recording->clock, record->timestamp);
	sample->fields |= PERF_SAMPLE_TIME;
	if (!recording->events_by_time || sample->first_event >= sample->end_event)
		return;
	size_t before = vec_first_above(&recording->events, time_ns, sample->time_ns);

	/* A time outside its fragment is on another clock, as with pct_enable in a VM. */
	if (before >= sample->first_event && before <= sample->end_event &&
	    (!fragment->time_ns || sample->time_ns <= fragment->time_ns))
		sample->first_event = sample->end_event = (uint32_t)before;
}

static void set_task(const struct spe_cursor *cursor, const struct record *record,
		     struct sample *sample)
{
	const struct recording *recording = cursor->recording;
	const struct fragment *fragment = cursor->fragment;
	struct task_id task = { fragment->pid, fragment->tid };

	if (record->has_context && !recording->has_foreign_ids)
		return;
	/* A time after its fragment's end is on another clock. */
	if (recording->switches.count && sample->fields & PERF_SAMPLE_TIME &&
	    (!fragment->time_ns || sample->time_ns <= fragment->time_ns))
		task = switches_at(recording, sample->cpu, sample->time_ns);
	sample->pid = task.pid;
	sample->tid = task.tid;
}

static ALWAYS_INLINE void skip_padding(struct reader *rest)
{
	while (rest->left && !*rest->at)
		read_u8(rest);
}

/* False if the record is damaged. */
static ALWAYS_INLINE bool read_record(struct reader *rest, struct record *record,
				      struct sample *sample)
{
	bool goes_on = true;

	while (goes_on && rest->left)
		goes_on = take_packet(spe_read_packet(rest), record, sample);
	return !goes_on && !rest->overrun && !record->is_bad && sample->fields & PERF_SAMPLE_IP;
}

/* Nothing marks a record's start. It is where a sound one opens with the packet that the next has.
 */
static NOINLINE bool is_at_record(struct reader rest)
{
	struct record record = { 0 };
	struct sample sample = { 0 };
	uint8_t header = *rest.at;

	rest.left = MIN(rest.left, 4 * RECORD_MAX_BYTES);
	if (!read_record(&rest, &record, &sample))
		return false;
	skip_padding(&rest);
	return !rest.left || *rest.at == header;
}

/* The start of an overwritten fragment is as a rule the end of a record. */
static void skip_cut_record(struct reader *rest)
{
	struct reader at = *rest;

	for (int i = 0; i < RECORD_MAX_BYTES && at.left && (!*at.at || !is_at_record(at)); i++)
		read_u8(&at);
	*rest = at;
}

enum spe_step spe_next(struct spe_cursor *cursor, struct sample *ret)
{
	const struct sampled_event *event = cursor->recording->spe.event;
	struct reader rest = cursor->rest;
	struct record record = { 0 };
	bool is_sound;

	if (unlikely(cursor->fragment->lost_before) && rest.at == cursor->fragment->bytes)
		skip_cut_record(&rest);
	skip_padding(&rest);
	if (!rest.left)
		return SPE_STEP_DONE;
	*ret = (struct sample){ .event = event,
				.period = event->period,
				.pid = ID_UNKNOWN,
				.tid = ID_UNKNOWN,
				.cpu = cursor->fragment->cpu };
	is_sound = read_record(&rest, &record, ret);
	cursor->rest = rest;
	cursor->had_context = record.has_context;
	if (!is_sound)
		return SPE_STEP_DAMAGE;
	set_outcome(cursor, &record, &ret->memory);
	ret->branch.is_taken = ret->branch.is_branch && !(record.events & SPE_NOT_TAKEN);
	ret->branch.is_mispredicted = ret->branch.is_branch && record.events & SPE_MISPREDICTED;
	ret->branch.is_speculative = ret->branch.is_branch && !(record.events & SPE_RETIRED);
	set_moment(cursor, &record, ret);
	set_task(cursor, &record, ret);
	return SPE_STEP_SAMPLE;
}
