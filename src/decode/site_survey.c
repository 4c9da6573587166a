#include "decode/site_survey.h"

#include "decode/site_search.h"

/* What is remembered of legs starts afresh when there is more. */
#define KNOWN_MAX ((size_t)1 << 20)
#define STACK_WORDS_MAX ((size_t)1 << 22)

/* How many sets of rivals wait for their return at once, and for how many legs. */
#define WAITING_MAX 4
#define WAITING_LEGS 256

/* What a walker has had of its leg. */
struct survey_stream {
	struct site_survey *survey;
	struct leg leg;
	/* The leg began in the kernel, at a known address. */
	bool is_wanted;
	bool has_sync;
	struct return_addresses returns;
	uint64_t returns_hash;
	/* The newest is last. */
	struct rivals waiting[WAITING_MAX];
	unsigned waiting_count, waited_legs;
};

struct site_survey {
	struct site_search *search;
	VEC(struct survey_stream *) streams;
	/* From a leg that has been searched, to where in @stacks the return stack after it is. */
	struct map known;
	/* Each stack is its hash, its count and whether it is whole, and its addresses. */
	VEC(uint64_t) stacks;
	struct recent_legs recent;
};

struct site_survey *site_survey_create(const struct space *space)
{
	struct site_survey *survey = calloc(1, sizeof(*survey));

	if (survey && (survey->search = site_search_create(space, false)))
		return survey;
	free(survey);
	return NULL;
}

void site_survey_destroy(struct site_survey *survey)
{
	if (!survey)
		return;
	vec_for_each(stream, &survey->streams) {
		vec_deinit(&(*stream)->leg.atoms);
		free(*stream);
	}
	vec_deinit(&survey->streams);
	site_search_destroy(survey->search);
	map_deinit(&survey->known);
	vec_deinit(&survey->stacks);
	free(survey);
}

static void forget_returns(struct survey_stream *stream, bool is_whole)
{
	stream->returns.count = 0;
	stream->returns_hash = stream->returns.is_whole = is_whole;
}

static bool save_stack(struct site_survey *survey, const struct return_addresses *returns)
{
	size_t size_bytes = returns->count * sizeof(*returns->items);
	uint64_t *at;

	if (!vec_reserve(&survey->stacks, 2 + returns->count))
		return false;
	at = survey->stacks.items + survey->stacks.count;
	at[0] = hash_bytes(returns->items, size_bytes) + returns->is_whole;
	at[1] = returns->count << 1 | returns->is_whole;
	memcpy(at + 2, returns->items, size_bytes);
	survey->stacks.count += 2 + returns->count;
	return true;
}

static void restore_stack(struct survey_stream *stream, const uint64_t *at)
{
	stream->returns_hash = at[0];
	stream->returns.count = (unsigned)(at[1] >> 1);
	stream->returns.is_whole = at[1] & 1;
	memcpy(stream->returns.items, at + 2, stream->returns.count * sizeof(*at));
}

/* False when memory runs out. */
static bool note_unloading(struct walker *walker, const struct site_verdict *verdict)
{
	const struct survey_stream *stream = walker->surveyed;
	struct code *code =
		site_search_place(stream->survey->search, walker, stream->leg.start)->code;
	const struct site_table *table = code ? code_sites(code) : NULL;

	if (!table || table->unload.exit_address != stream->leg.start)
		code = verdict->freeing_image;
	return !code || unloads_note((struct unload_sighting){ walker_trace_point(walker), code });
}

static void prove(const struct site_choice *choices, size_t count)
{
	for (size_t i = 0; i < count; i++)
		site_prove(choices[i].site, choices[i].versions);
}

static void await_return(struct survey_stream *stream, const struct rivals *rivals)
{
	struct rivals *copy;

	if (stream->waiting_count == WAITING_MAX)
		return;
	copy = &stream->waiting[stream->waiting_count++];
	memcpy(copy, rivals, offsetof(struct rivals, items) + rivals->count * sizeof(struct rival));
	stream->waited_legs = 0;
}

static NOINLINE void see_return(struct survey_stream *stream, uint64_t address)
{
	for (unsigned depth = stream->waiting_count; depth--;) {
		const struct rivals *rivals = &stream->waiting[depth];

		for (const struct rival *at = rivals->items; at < rivals->items + rivals->count;
		     at++) {
			if (at->return_address != address)
				continue;
			prove(at->choices, at->choice_count);
			stream->waiting_count = depth;
			return;
		}
	}
	if (++stream->waited_legs == WAITING_LEGS)
		stream->waiting_count = 0;
}

/* Returns the leg's value in @known; MAP_NONE when memory runs out. */
static NOINLINE uint32_t learn(struct walker *walker, uint64_t hash)
{
	struct survey_stream *stream = walker->surveyed;
	struct site_survey *survey = stream->survey;
	struct site_verdict verdict;
	uint32_t index;

	if (survey->known.count > KNOWN_MAX || survey->stacks.count > STACK_WORDS_MAX) {
		map_deinit(&survey->known);
		survey->stacks.count = 0;
	}
	index = (uint32_t)survey->stacks.count;
	if (!site_search_run(survey->search, walker, &stream->leg,
			     walker->has_return_stack ? &stream->returns : NULL, &verdict) ||
	    (walker->has_return_stack && !save_stack(survey, &verdict.returns)) ||
	    !note_unloading(walker, &verdict))
		return MAP_NONE;
	if (!verdict.is_odd)
		prove(verdict.agreed, verdict.agreed_count);
	if (!verdict.is_odd && verdict.rivals)
		await_return(stream, verdict.rivals);
	if (verdict.freeing_image || verdict.rivals)
		survey->recent.is_wanted_again = true;
	else if (!map_put(&survey->known, hash, stream->leg.start, index))
		return MAP_NONE;
	return index;
}

static uint64_t hash_leg(const struct walker *walker)
{
	const struct survey_stream *stream = walker->surveyed;
	const struct leg *leg = &stream->leg;
	/* Only the image can be reached from other code without an address. */
	const struct code *code =
		site_search_place(stream->survey->search, walker, leg->start)->code;
	uint64_t hash = hash_pair(leg->start ^ (uintptr_t)code << 16,
				  leg->end ^ (leg->atom_count << 2 | leg->ending) << 40);

	vec_for_each(atoms, &leg->atoms)
		hash = hash_pair(hash, *atoms);
	return walker->has_return_stack ? hash_pair(hash, stream->returns_hash) : hash;
}

static void end_leg(struct walker *walker, enum leg_ending ending, uint64_t address)
{
	struct survey_stream *stream = walker->surveyed;
	struct site_survey *survey = stream->survey;
	uint64_t hash;
	uint32_t index;

	if (!stream->is_wanted || (!stream->leg.atom_count && ending != LEG_AT_EXCEPTION))
		return;
	stream->leg.ending = ending;
	stream->leg.end = address;
	hash = hash_leg(walker);
	index = map_get(&survey->known, hash, stream->leg.start);
	if (index == MAP_NONE)
		index = learn(walker, hash);
	if (index == MAP_NONE)
		walker->cache->failed = true;
	else if (walker->has_return_stack)
		restore_stack(stream, survey->stacks.items + index);
}

static void stop(struct walker *walker, enum leg_ending ending, uint64_t address)
{
	struct survey_stream *stream = walker->surveyed;

	end_leg(walker, ending, address);
	if (stream->has_sync || !ending)
		forget_returns(stream, stream->has_sync && ending);
	stream->is_wanted = stream->has_sync = false;
}

static void begin_leg(struct walker *walker, uint64_t address)
{
	struct survey_stream *stream = walker->surveyed;

	stop(walker, LEG_AT_ADDRESS, address);
	leg_begin(&stream->leg, address);
	stream->is_wanted = is_kernel_address(address) && !walker->in_guest;
}

static bool take(struct walker *walker, const struct diverted *what)
{
	struct survey_stream *stream = walker->surveyed;

	switch (what->kind) {
	case DIVERTED_ATOMS:
		if (unlikely(stream->has_sync || stream->leg.atom_count >= LEG_MAX_ATOMS))
			stop(walker, LEG_CUT, 0);
		if (stream->is_wanted &&
		    !leg_add_atoms(&stream->leg, what->atoms.bits, what->atoms.count))
			walker->cache->failed = true;
		return true;
	case DIVERTED_ADDRESS:
		if (unlikely(stream->waiting_count))
			see_return(stream, what->target.address);
		begin_leg(walker, what->target.address);
		return true;
	case DIVERTED_EXCEPTION:
		stop(walker, LEG_AT_EXCEPTION, what->target.address);
		return true;
	case DIVERTED_INFO:
		stream->has_sync = true;
		return true;
	case DIVERTED_CONTEXT:
		if ((what->context.has_context_id &&
		     what->context.context_id != walker->context.context_id) ||
		    (what->context.has_vmid && what->context.vmid != walker->context.vmid))
			stream->waiting_count = 0;
		return false;
	case DIVERTED_BREAK:
		stop(walker, LEG_CUT, 0);
		stream->waiting_count = 0;
		return true;
	default:
		return false;
	}
}

struct recent_legs *site_survey_recent(const struct walker *walker)
{
	return &walker->surveyed->survey->recent;
}

bool site_survey_awaits_return(const struct walker *walker)
{
	return walker->surveyed->waiting_count;
}

void site_survey_skip_to(struct walker *walker, uint64_t address)
{
	walker->surveyed->is_wanted = false;
	begin_leg(walker, address);
}

void site_survey_pass(struct walker *walker, uint64_t address)
{
	see_return(walker->surveyed, address);
}

bool site_survey_enlist(struct site_survey *survey, struct walker *walker)
{
	struct survey_stream *stream = calloc(1, sizeof(*stream));

	if (!stream || !vec_push(&survey->streams, stream)) {
		free(stream);
		return false;
	}
	stream->survey = survey;
	walker->surveyed = stream;
	walker->divert = take;
	return true;
}
