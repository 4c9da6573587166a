#include "analysis/data/accesses.h"

#include "space/neighbours.h"

#define VICINITIES 1024
#define VICINITY_SHIFT 16
#define BREAKPOINT_WRITES 2
#define BREAKPOINT_EXECUTES 4
#define SMALLEST_PAGE_BYTES 4096
#define X86_INSTRUCTION_MAX_BYTES 15

/* An answer of space_neighbours(), kept for the samples that follow. */
struct vicinity {
	struct view view;
	struct neighbours neighbours;
	bool filled;
};

void access_finder_deinit(struct access_finder *finder)
{
	free(finder->vicinities);
	vec_deinit(&finder->bases);
	map_deinit(&finder->base_of_owner);
}

const char *data_reason_name(unsigned reason)
{
	if (reason < UNNAMED_REASON_COUNT)
		return access_reason_name(reason);
	return reason == UNNAMED_FETCH ? "instruction_fetch" : "no_address";
}

const char *data_reason_advice(unsigned reason)
{
	if (reason < UNNAMED_REASON_COUNT)
		return access_reason_advice(reason);
	return reason == UNNAMED_FETCH ?
		       "the CPU was fetching code, not data; `sightline report` shows which" :
		       "the samples have no data addresses; record with `sightline record -e page-faults` or -e arm_spe//, `perf record -d` or `perf mem record`";
}

static bool is_fault(const struct sampled_event *event)
{
	return event->type == PERF_TYPE_SOFTWARE &&
	       (event->config == PERF_COUNT_SW_PAGE_FAULTS ||
		(event->config >= PERF_COUNT_SW_PAGE_FAULTS_MIN &&
		 event->config <= PERF_COUNT_SW_ALIGNMENT_FAULTS));
}

static bool is_watchpoint(const struct sampled_event *event)
{
	return event->type == PERF_TYPE_BREAKPOINT;
}

bool sample_data_address(const struct sample *sample, uint64_t *ret)
{
	*ret = sample->address;
	if (!*ret && is_watchpoint(sample->event))
		*ret = sample->event->config1;
	/* An event that has no address to give writes 0. */
	return *ret || (is_fault(sample->event) && sample->fields & PERF_SAMPLE_ADDR);
}

static bool is_fetch(const struct sample *sample)
{
	if (is_watchpoint(sample->event))
		return sample->event->breakpoint_type & BREAKPOINT_EXECUTES;
	if (!is_fault(sample->event) || !(sample->fields & PERF_SAMPLE_ADDR))
		return false;
	/* An x86 instruction may run on into the next page. */
	return sample->address == sample->ip ||
	       (sample->address % SMALLEST_PAGE_BYTES == 0 &&
		sample->address - sample->ip < X86_INSTRUCTION_MAX_BYTES);
}

static enum ip_precision precision_of(const struct recording *recording,
				      const struct sample *sample)
{
	const char *arch = recording->arch ? recording->arch : "";

	if (is_fault(sample->event))
		return IP_EXACT;
	if (!is_watchpoint(sample->event))
		return sample->misc & PERF_RECORD_MISC_EXACT_IP ? IP_EXACT : IP_SKIDDED;
	/* A watchpoint traps after the instruction on x86, and before it on arm64. */
	if (strstr(arch, "86"))
		return IP_AFTER;
	return !strcmp(arch, "aarch64") || !strcmp(arch, "arm64") ? IP_EXACT : IP_SKIDDED;
}

static bool in_kernel(const struct sample *sample)
{
	return (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
}

/* Only a trap stops at the instruction. A PMU's registers are from some time after it. */
static struct sample_registers registers_of(const struct sample *sample)
{
	const struct register_set *set = sample->interrupt_registers.mask || in_kernel(sample) ?
						 &sample->interrupt_registers :
						 &sample->user_registers;

	if (set->is_32_bit || !(is_fault(sample->event) || is_watchpoint(sample->event)))
		return (struct sample_registers){ 0 };
	return (struct sample_registers){ set->mask, set->values };
}

static unsigned direction_of(const struct sample *sample)
{
	if (is_watchpoint(sample->event) && sample->event->breakpoint_type == BREAKPOINT_WRITES)
		return ACCESS_WRITE;
	return (sample->memory.reads ? ACCESS_READ : 0) |
	       (sample->memory.writes ? ACCESS_WRITE : 0);
}

static bool covers(const struct vicinity *vicinity, const struct view *view, uint64_t address)
{
	return vicinity->filled && address >= vicinity->neighbours.first &&
	       address <= vicinity->neighbours.last && same_view(&vicinity->view, view);
}

static bool find_neighbours(struct access_finder *finder, const struct view *view,
			    struct access_query *query)
{
	if (!finder->vicinities)
		finder->last_vicinity = finder->vicinities =
			calloc(VICINITIES, sizeof(*finder->vicinities));
	if (!finder->vicinities)
		return false;
	uint64_t address = query->address;
	struct vicinity *near =
		&finder->vicinities[hash_pair(address >> VICINITY_SHIFT, view->history) %
				    VICINITIES];

	if (!covers(near, view, address)) {
		/* A heap is one answer, and far larger than a slot. */
		*near = covers(finder->last_vicinity, view, address) ?
				*finder->last_vicinity :
				(struct vicinity){
					*view, space_neighbours(finder->run->space, view, address),
					true
				};
		finder->last_vicinity = near;
	}
	for (size_t i = 0; i < ARRAY_SIZE(query->neighbours); i++)
		query->neighbours[i] = (struct mapped_code){ near->neighbours.sides[i].code,
							     near->neighbours.sides[i].bias };
	return true;
}

/* Asks for the name, and keeps what that tells about the thread or the CPU. */
static struct sl_error *ask(struct access_finder *finder, const struct placed_sample *placed,
			    struct access_query *query, struct access *ret)
{
	const struct sample *sample = &placed->sample;
	int32_t id = in_kernel(sample) ? sample->cpu : sample->tid;
	uint64_t life = in_kernel(sample) ? UINT64_MAX : placed->thread->index;
	uint32_t index = map_get(&finder->base_of_owner, (uint32_t)id, life);

	query->thread_base = index == MAP_NONE ? 0 : finder->bases.items[index];
	struct sl_error *error = namer_sample(finder->namer, query, ret);

	if (error || !ret->thread_base || ret->thread_base == query->thread_base ||
	    id == ID_UNKNOWN)
		return error;
	finder->lessons++;
	if (index != MAP_NONE)
		finder->bases.items[index] = ret->thread_base;
	else if (!vec_push(&finder->bases, ret->thread_base) ||
		 !map_put(&finder->base_of_owner, (uint32_t)id, life,
			  (uint32_t)finder->bases.count - 1))
		return error_no_memory();
	return NULL;
}

/* Why the namer need not be asked, if there is a reason. */
static unsigned plain_reason(const struct recording *recording, const struct sample *sample,
			     const struct access_query *query)
{
	if (is_fetch(sample))
		return UNNAMED_FETCH;
	if (sample_is_guests(sample))
		return UNNAMED_NO_CODE;
	if (sample->event == recording->spe.event && !query->direction)
		return UNNAMED_NO_ACCESS;
	return !query->has_address && query->precision == IP_SKIDDED ? UNNAMED_NO_ADDRESS :
								       UNNAMED_NONE;
}

struct sl_error *access_of_sample(struct access_finder *finder, struct sampling *sampling,
				  const struct placed_sample *placed, struct counted_access *ret)
{
	const struct recording *recording = finder->run->recording;
	const struct sample *sample = &placed->sample;
	struct placement text = sampling_locate_ip(sampling, placed);
	struct access_query query = { .text = { text.code, text.bias },
				      .ip = sample->ip,
				      .precision = precision_of(recording, sample),
				      .direction = direction_of(sample),
				      .is_watchpoint = is_watchpoint(sample->event),
				      .registers = registers_of(sample) };

	query.has_address = sample_data_address(sample, &query.address);
	ret->reason = plain_reason(recording, sample, &query);
	ret->count = 1;
	ret->keys = sample_keys(placed);
	ret->code = text.code;
	ret->placed = placed;
	ret->address = query.address;
	ret->has_address = query.has_address;
	if (ret->reason) {
		ret->named = (struct access){ .direction = query.direction };
	} else {
		if (query.has_address && !find_neighbours(finder, &placed->view, &query))
			return error_no_memory();
		struct sl_error *error = ask(finder, placed, &query, &ret->named);

		if (error)
			return error;
		ret->reason = ret->named.place ? UNNAMED_NONE : ret->named.reason;
	}
	if (ret->reason == UNNAMED_NO_CODE)
		sampling_note_unnamed(sampling, text.code);
	ret->ip = ret->named.ip ? ret->named.ip : sample->ip;
	ret->offset = ret->ip - text.bias;
	return NULL;
}

static struct counted_access access_of_row(const struct tally_row *row)
{
	struct counted_access access = { .count = row->count,
					 .keys = KEYS_UNKNOWN,
					 .code = row->block.code,
					 .offset = row->block.offset };

	if (row->thread) {
		access.keys.comm = row->thread->comm;
		access.keys.pid = row->thread->pid;
		access.keys.tid = row->thread->tid;
	}
	access.keys.cpu = row->cpu;
	return access;
}

static struct sl_error *
accesses_of_row(struct access_finder *finder, const struct tally_row *row,
		struct sl_error *(*visit)(void *context, const struct counted_access *access),
		void *context)
{
	struct counted_access access = access_of_row(row);
	struct sl_error *error = NULL;

	if (row->block.isa != ISA_A64) {
		access.reason = UNNAMED_NO_DECODER;
		access.count *= row->block.instructions;
		return visit(context, &access);
	}
	for (uint32_t i = 0; i < row->block.instructions && !error; i++, access.offset += 4) {
		struct instruction_accesses accesses;

		error = namer_instruction(finder->namer, access.code, access.offset, &accesses);
		for (size_t k = 0; !error && k < accesses.count; k++) {
			access.named = accesses.items[k];
			access.reason = access.named.place ? UNNAMED_NONE : access.named.reason;
			error = visit(context, &access);
		}
	}
	return error;
}

struct sl_error *accesses_of_tally(struct access_finder *finder, const struct tally *tally,
				   struct sl_error *(*visit)(void *context,
							     const struct counted_access *access),
				   void *context)
{
	struct sl_error *error = NULL;

	for (size_t i = 0; i < tally->rows.count && !error; i++)
		if (tally->rows.items[i].count)
			error = accesses_of_row(finder, &tally->rows.items[i], visit, context);
	return error;
}

void counts_add(struct sl_data_counts *counts, const struct sl_data_counts *more)
{
	counts->samples += more->samples;
	counts->reads += more->reads;
	counts->writes += more->writes;
	counts->shared_writes += more->shared_writes;
	counts->by_address += more->by_address;
	counts->by_registers += more->by_registers;
	counts->by_instruction += more->by_instruction;
	counts->timed_samples += more->timed_samples;
	counts->latency_cycles += more->latency_cycles;
	counts->max_latency_cycles = MAX(counts->max_latency_cycles, more->max_latency_cycles);
	counts->l1_misses += more->l1_misses;
	counts->tlb_misses += more->tlb_misses;
}
