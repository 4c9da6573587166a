#include "sightline_samples.h"

#include "analysis/interned.h"
#include "analysis/sampling.h"
#include "api/options.h"
#include "api/recording.h"
#include "api/results.h"

struct listing {
	struct sl_samples_options options;
	struct sampling sampling;
	struct interned interned;
	VEC(struct sl_point) chain;
	VEC(struct sl_sampled_branch) branches;
	char level[LEVEL_NAME_BYTES];
};

static uint32_t public_fields(uint64_t fields)
{
	return (fields & PERF_SAMPLE_TIME ? SL_SAMPLE_TIME : 0) |
	       (fields & PERF_SAMPLE_ADDR ? SL_SAMPLE_ADDRESS : 0) |
	       (fields & PERF_SAMPLE_PHYS_ADDR ? SL_SAMPLE_PHYSICAL_ADDRESS : 0) |
	       (fields & PERF_SAMPLE_WEIGHT_TYPE ? SL_SAMPLE_LATENCY : 0) |
	       (fields & PERF_SAMPLE_DATA_SRC ? SL_SAMPLE_DATA_SOURCE : 0) |
	       (fields & PERF_SAMPLE_CALLCHAIN ? SL_SAMPLE_CALL_CHAIN : 0) |
	       (fields & PERF_SAMPLE_BRANCH_STACK ? SL_SAMPLE_BRANCHES : 0);
}

uint32_t sl_recording_sample_fields(const struct sl_recording *handle)
{
	return public_fields(recording_sample_fields(&handle->recording)) |
	       (handle->recording.spe.fragments.count ? SL_SAMPLE_BRANCH : 0);
}

bool sl_recording_is_sampled(const struct sl_recording *handle)
{
	return recording_is_sampled(&handle->recording);
}

static struct sl_error *name_point(struct listing *listing, struct placement placement,
				   uint64_t address, struct sl_point *ret)
{
	ret->address = address;
	return intern_location(&listing->interned, placement.code,
			       placement.code ? address - placement.bias : 0, &ret->location);
}

static struct sl_error *read_point(struct listing *listing, const struct placed_sample *placed,
				   uint64_t address, struct sl_point *ret)
{
	return name_point(listing, sampling_locate(&listing->sampling, placed, address), address,
			  ret);
}

static struct sl_error *read_chain(struct listing *listing, const struct placed_sample *placed)
{
	struct reader chain = placed->sample.call_chain;
	struct sl_error *error = NULL;

	listing->chain.count = 0;
	if (!vec_reserve(&listing->chain, chain.left / 8))
		return error_no_memory();
	while (chain.left && !error) {
		uint64_t address = read_u64(&chain);

		if (address < (uint64_t)PERF_CONTEXT_MAX)
			error = read_point(listing, placed, address,
					   &listing->chain.items[listing->chain.count++]);
	}
	return error;
}

static struct sl_error *read_branches(struct listing *listing, const struct placed_sample *placed)
{
	struct reader branches = placed->sample.branches;
	struct sl_error *error = NULL;

	listing->branches.count = 0;
	if (!vec_reserve(&listing->branches, branches.left / SAMPLE_BRANCH_BYTES))
		return error_no_memory();
	while (branches.left && !error) {
		struct sl_sampled_branch *branch =
			&listing->branches.items[listing->branches.count++];
		struct reader entry = read_part(&branches, SAMPLE_BRANCH_BYTES);

		error = read_point(listing, placed, read_u64(&entry), &branch->from);
		if (!error)
			error = read_point(listing, placed, read_u64(&entry), &branch->to);
	}
	return error;
}

static struct sl_error *read_own_branch(struct listing *listing, const struct placed_sample *placed,
					struct sl_sample *ret)
{
	static const char *const kinds[2][2] = { { "direct", "conditional" },
						 { "indirect", "conditional_indirect" } };
	const struct sampled_branch *branch = &placed->sample.branch;

	if (!branch->is_branch)
		return NULL;
	ret->fields |= SL_SAMPLE_BRANCH;
	ret->branch_kind = kinds[branch->is_indirect][branch->is_conditional];
	ret->taken = branch->is_taken;
	ret->mispredicted = branch->is_mispredicted;
	return branch->target ? read_point(listing, placed, branch->target, &ret->target) : NULL;
}

static void describe(struct listing *listing, const struct sample *sample, struct sl_sample *ret)
{
	const struct memory_outcome *memory = &sample->memory;

	ret->event = sample->event->name;
	ret->fields |= public_fields(sample->fields);
	ret->pid = sample->pid;
	ret->tid = sample->tid;
	ret->cpu = sample->cpu;
	ret->time_ns = sample->time_ns;
	ret->period = sample->period;
	ret->address = sample->address;
	ret->physical_address = sample->physical_address;
	ret->latency_cycles = sample->weight;
	ret->data_source = sample->data_source;
	ret->operation = memory_operation_name(memory->reads, memory->writes);
	ret->level = memory_level_name(memory->level, listing->level);
	ret->tlb = memory_tlb_name(memory);
	ret->call_chain = listing->chain.items;
	ret->call_chain_length = listing->chain.count;
	ret->branches = listing->branches.items;
	ret->branch_count = listing->branches.count;
}

static struct sl_error *show_sample(void *context, const struct placed_sample *placed)
{
	struct listing *listing = context;
	struct keys keys = sample_keys(placed);
	struct sl_sample shown = { .comm = keys.comm };
	struct placement text = sampling_locate_ip(&listing->sampling, placed);
	struct sl_error *error = name_point(listing, text, placed->sample.ip, &shown.ip);

	if (error)
		return error;
	if (!shown.ip.location->symbol)
		sampling_note_unnamed(&listing->sampling, text.code);
	if (!location_passes(shown.ip.location) ||
	    !filter_passes(listing->options.filter, ~KEYS_OF_CODE, &keys))
		return NULL;
	error = read_chain(listing, placed);
	if (!error)
		error = read_branches(listing, placed);
	if (!error)
		error = read_own_branch(listing, placed, &shown);
	if (error)
		return error;
	describe(listing, &placed->sample, &shown);
	listing->sampling.walk.stop = !listing->options.visit(listing->options.context, &shown);
	return NULL;
}

struct sl_error *sl_visit_samples(struct sl_recording *handle,
				  const struct sl_samples_options *given, struct sl_samples **ret)
{
	struct listing listing = { .interned.debug = handle->debug };
	struct sl_error *error = options_read(given, sizeof(listing.options), &listing.options);
	struct sl_samples *result;

	if (error)
		return error;
	if (!listing.options.visit)
		return error_create(SL_ERROR_USAGE, "there is no function to show the samples to");
	result = result_create(sizeof(*result));
	if (!result)
		return error_no_memory();
	listing.interned.filter = listing.options.filter;
	error = sampling_run(&listing.sampling, &handle->run, listing.options.time, true,
			     show_sample, &listing);
	if (!error)
		error = sampling_ledger(&listing.sampling, result_arena(result), &result->ledger);
	sampling_deinit(&listing.sampling);
	interned_deinit(&listing.interned);
	vec_deinit(&listing.chain);
	vec_deinit(&listing.branches);
	return result_hand_over(result, error, ret);
}

void sl_samples_destroy(struct sl_samples *samples)
{
	result_destroy(samples);
}
