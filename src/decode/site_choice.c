#include "decode/site_choice.h"

#include "decode/follow.h"
#include "decode/site_search.h"

#define WORD_BYTES 4
/* A leg with more is cut. */
#define HELD_MAX ((size_t)1 << 16)

struct held {
	/* DIVERTED_PAUSE stands for @mark. */
	struct diverted what;
	struct mark mark;
};

struct site_chooser {
	struct site_search *search;
	struct leg leg;
	VEC(struct held) held;
	/* The tape's marks from here on were written while it held back. */
	size_t first_mark;
	bool has_sync;
	/* It has held back more than atoms and marks, or been through a module that was unloaded.
	 */
	bool is_unusual;
	/* While it follows what it held back. */
	bool is_following;
	struct site_verdict verdict;
	/* How many atoms it has followed, where several ways fit. */
	size_t atom;
	/* Where they last parted, unless they have met since; and how the walker was then. */
	struct {
		bool exists;
		size_t atom, first_mark;
		unsigned return_count;
	} parting;
};

void site_choice_destroy(struct site_chooser *chooser)
{
	if (!chooser)
		return;
	site_search_destroy(chooser->search);
	vec_deinit(&chooser->leg.atoms);
	vec_deinit(&chooser->held);
	free(chooser);
}

static void hold(struct walker *walker, struct held held)
{
	if (!vec_push(&walker->chooser->held, held))
		walker->cache->failed = true;
}

/* The fast paths write on the tape themselves. */
static void hold_marks(struct walker *walker)
{
	struct tape *tape = &walker->tape;

	for (size_t i = walker->chooser->first_mark; i < tape->marks.count; i++)
		hold(walker, (struct held){ { .kind = DIVERTED_PAUSE }, tape->marks.items[i] });
	tape->marks.count = walker->chooser->first_mark;
}

/* Ends the gap where the ways parted, if they meet on their way to the next atom. */
static void try_to_meet(struct walker *walker)
{
	struct site_chooser *chooser = walker->chooser;
	const struct meeting *meetings = chooser->verdict.meetings,
			     *here = meetings + chooser->atom;
	enum detour detour = here->first_masking >= here->first ? DETOUR_QUIET : DETOUR_MAY_MASK;

	if (!chooser->parting.exists || !here->last ||
	    here->calls != meetings[chooser->parting.atom].calls)
		return;
	for (const struct meeting *at = meetings + chooser->parting.atom; at < here; at++)
		detour = at->first_masking == UINT64_MAX ? detour : DETOUR_MAY_MASK;
	for (size_t i = chooser->parting.first_mark; i < walker->tape.marks.count; i++)
		walker->tape.marks.items[i].detour = detour;
	follow_address(walker, here->first, false);
	walker->return_count = chooser->parting.return_count;
	chooser->parting.exists = false;
}

static void follow_disputed_atom(struct walker *walker, bool taken)
{
	struct site_chooser *chooser = walker->chooser;
	size_t first_mark = walker->tape.marks.count;

	try_to_meet(walker);
	bool was_in_gap = walker->state == AT_GAP;
	unsigned return_count = walker->return_count - (walker->state == AT_INDIRECT);

	follow_atoms(walker, taken, 1);
	if (!was_in_gap && walker->state == AT_GAP &&
	    is_open_site(walker->lost.reason, walker->lost.code))
		chooser->parting = (__typeof__(chooser->parting)){ true, chooser->atom, first_mark,
								   return_count };
	chooser->atom++;
}

static void follow_held(struct walker *walker, const struct held *held)
{
	const struct diverted *what = &held->what;

	walker_set_position(walker, held->mark.position);
	if (what->kind == DIVERTED_ATOMS && walker->chooser->verdict.meetings)
		for (unsigned i = 0; i < what->atoms.count; i++)
			follow_disputed_atom(walker, what->atoms.bits >> i & 1);
	else if (what->kind == DIVERTED_ATOMS)
		follow_atoms(walker, what->atoms.bits, what->atoms.count);
	else if (what->kind == DIVERTED_CONTEXT)
		follow_context(walker, what->context);
	else if (what->kind == DIVERTED_INFO)
		follow_trace_info(walker, what->info.is_sync, what->info.digest);
	else if (what->kind == DIVERTED_VIEW)
		walker_narrow(walker, &what->view);
	else
		walker_mark(walker, held->mark);
}

static void search(struct walker *walker)
{
	struct site_chooser *chooser = walker->chooser;
	struct return_addresses returns = { .count = walker->return_count };

	for (unsigned i = 0; i < returns.count; i++)
		returns.items[returns.count - 1 - i] =
			walker->returns[(walker->return_top - i) % RETURN_STACK_SIZE].address;
	if (site_search_run(chooser->search, walker, &chooser->leg,
			    walker->has_return_stack ? &returns : NULL, &chooser->verdict))
		return;
	walker->cache->failed = true;
	chooser->verdict = (struct site_verdict){ 0 };
}

/* The ways did not meet again, but may still agree on the calls that have not returned. */
static void take_agreed_returns(struct walker *walker)
{
	const struct return_addresses *returns = &walker->chooser->verdict.returns;

	walker->return_count = 0;
	for (unsigned i = 0; i < returns->count; i++)
		walker_push_return(walker, (struct code_point){ returns->items[i], ISA_A64 });
}

/* False if the leg is none that is kept. */
static bool find_key(const struct walker *walker, struct leg_key *ret)
{
	const struct leg *leg = &walker->chooser->leg;

	if (walker->has_return_stack || !walker->cache->use_links || walker->chooser->is_unusual ||
	    leg->ending != LEG_AT_ADDRESS || !leg->atom_count ||
	    leg->atom_count > KNOWN_LEG_MAX_ATOMS)
		return false;
	*ret = leg_key_of(&walker->view, walker->rules, leg->start,
			  leg->atoms.items[0] | 1ULL << leg->atom_count, leg->end);
	return true;
}

/* Writes the leg if it is known, with the marks that were held back in their places. */
static bool repeat_known(struct walker *walker, struct leg_key key)
{
	const struct block_cache *cache = walker->cache;
	struct tape *tape = &walker->tape;
	uint64_t position = walker->position;
	size_t count;
	const struct step *step = known_legs_find(&cache->known_legs, key, &count);

	if (!step || !vec_reserve(&tape->steps, count))
		return false;
	vec_for_each(held, &walker->chooser->held) {
		if (held->what.kind != DIVERTED_ATOMS) {
			walker_set_position(walker, held->mark.position);
			walker_mark(walker, held->mark);
			continue;
		}
		for (unsigned left = held->what.atoms.count; left; step++) {
			tape->steps.items[tape->steps.count++] = *step;
			left -= !cache->graph.blocks
					 .items[block_cache_path_block(cache, step->path)]
					 .continues;
		}
	}
	walker_set_position(walker, position);
	follow_after_step(walker, *vec_last(&tape->steps));
	return true;
}

/* The leg has been followed, from when the tape had so many @steps and @marks. */
static void keep_known(struct walker *walker, struct leg_key key, size_t steps, size_t marks)
{
	const struct tape *tape = &walker->tape;

	vec_for_each(held, &walker->chooser->held)
		marks += held->what.kind != DIVERTED_ATOMS;
	if (walker->state == AT_INDIRECT && marks == tape->marks.count &&
	    !walker->chooser->is_unusual &&
	    !known_legs_add(&walker->cache->known_legs, key, tape->steps.items + steps,
			    tape->steps.count - steps))
		walker->cache->failed = true;
}

/* An exception is followed here too, as the way to it may lead through more sites. */
static void release(struct walker *walker, enum leg_ending ending, const struct diverted *last)
{
	struct site_chooser *chooser = walker->chooser;
	size_t steps = walker->tape.steps.count, marks = walker->tape.marks.count;
	uint64_t position = walker->position;
	struct leg_key key;

	chooser->leg.ending = ending;
	chooser->leg.end = ending ? last->target.address : 0;
	walker->divert = NULL;
	walker->state = AT_ADDRESS;
	bool has_key = find_key(walker, &key);

	if (has_key && repeat_known(walker, key))
		return;
	search(walker);
	chooser->is_following = true;
	chooser->parting.exists = false;
	chooser->atom = 0;
	vec_for_each(held, &chooser->held)
		follow_held(walker, held);
	walker_set_position(walker, position);
	if (chooser->parting.exists)
		try_to_meet(walker);
	if (walker->state == AT_GAP && walker->has_return_stack)
		take_agreed_returns(walker);
	if (has_key)
		keep_known(walker, key, steps, marks);
	if (ending == LEG_AT_EXCEPTION)
		follow_exception(walker, last->target.exception, last->target.address, true);
	chooser->is_following = false;
}

static bool take(struct walker *walker, const struct diverted *what)
{
	struct site_chooser *chooser = walker->chooser;

	if (what->kind == DIVERTED_RESUME) {
		chooser->first_mark = walker->tape.marks.count;
		return true;
	}
	hold_marks(walker);
	switch (what->kind) {
	case DIVERTED_PAUSE:
		return true;
	case DIVERTED_ADDRESS:
		release(walker, LEG_AT_ADDRESS, what);
		return false;
	case DIVERTED_EXCEPTION:
		release(walker, LEG_AT_EXCEPTION, what);
		return true;
	case DIVERTED_BREAK:
		release(walker, LEG_CUT, what);
		return false;
	default:
		break;
	}
	/* A sync empties the return stack, which a leg can only end with. */
	if (chooser->held.count >= HELD_MAX || chooser->leg.atom_count >= LEG_MAX_ATOMS ||
	    (what->kind == DIVERTED_ATOMS && chooser->has_sync)) {
		release(walker, LEG_CUT, what);
		return false;
	}
	chooser->is_unusual |= what->kind != DIVERTED_ATOMS;
	chooser->has_sync |= what->kind == DIVERTED_INFO;
	if (what->kind == DIVERTED_ATOMS &&
	    !leg_add_atoms(&chooser->leg, what->atoms.bits, what->atoms.count))
		walker->cache->failed = true;
	hold(walker, (struct held){ *what, { .position = walker->position } });
	return true;
}

static bool make_chooser(struct walker *walker)
{
	if (!walker->chooser)
		walker->chooser = calloc(1, sizeof(*walker->chooser));
	if (walker->chooser && !walker->chooser->search)
		walker->chooser->search = site_search_create(walker->cache->space, true);
	walker->cache->failed |= !walker->chooser || !walker->chooser->search;
	return !walker->cache->failed;
}

bool site_choice_begin(struct walker *walker, struct code_point point)
{
	struct site_chooser *chooser = walker->chooser;
	struct location where;

	if ((chooser && chooser->is_following) || point.isa != ISA_A64)
		return false;
	where = walker_locate(walker, point.address);
	if (!is_open_site(where.reason, where.code) || !make_chooser(walker))
		return false;
	chooser = walker->chooser;
	leg_begin(&chooser->leg, walker->point.address);
	chooser->held.count = 0;
	chooser->first_mark = walker->tape.marks.count;
	chooser->has_sync = chooser->is_unusual = false;
	walker->divert = take;
	walker->state = AT_SITE;
	return true;
}

/* In a module that was unloaded. It is still an open site only if it is one in the module's time.
 */
static struct location locate_in_time(struct walker *walker, struct code *code, uint64_t address)
{
	const struct unload_facts *facts = &code_sites(code)->unload;
	struct location where = { .code = code };
	struct code_span span;
	uint64_t bias;

	/* As for contested code, the fragment is then decoded in one piece. */
	if (walker->is_adrift && unloads_split_stream(facts, walker_trace_point(walker)))
		return (struct location){ .reason = GAP_AMBIGUOUS };
	if (!unloads_precede(facts, walker_trace_point(walker)) || !make_chooser(walker))
		return (struct location){ .reason = GAP_UNMAPPED, .code = code };
	walker->chooser->is_unusual = true;
	bias = site_search_place(walker->chooser->search, walker, address)->bias;
	where.reason = code_closed_span_at(code, address - bias, &span);
	if (!where.reason)
		where.mapping = block_cache_site_mapping(walker->cache, code, span, bias, 0);
	return where;
}

struct location site_choice_locate(struct walker *walker, struct code *code, uint64_t address)
{
	struct site_chooser *chooser = walker->chooser;
	struct location where = { .reason = GAP_AMBIGUOUS, .code = code };
	const struct site_table *table = code_sites(code);
	const struct site *site;
	uint64_t bias, offset;

	if (table->unload.ends.count)
		where = locate_in_time(walker, code, address);
	if (!is_open_site(where.reason, where.code) || !chooser || !chooser->is_following)
		return where;
	bias = site_search_place(chooser->search, walker, address)->bias;
	offset = address - bias;
	site = sites_find(table, offset);
	if (!chooser->verdict.fits)
		where.reason = GAP_CODE_MISMATCH;
	for (size_t i = 0; site && i < chooser->verdict.agreed_count; i++) {
		const struct site_choice *choice = &chooser->verdict.agreed[i];
		unsigned version = (unsigned)__builtin_ctz(choice->versions);
		struct code_span span = { (const uint8_t *)(site_words(table, site) + version),
					  offset, offset + WORD_BYTES };

		if (!sites_are_tied(choice->site, site) || choice->versions != 1U << version)
			continue;
		where.mapping = block_cache_site_mapping(walker->cache, code, span, bias, version);
		where.reason = where.mapping ? GAP_NONE : GAP_UNSUPPORTED;
		break;
	}
	return where;
}
