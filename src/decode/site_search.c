#include "decode/site_search.h"

#define WORD_BYTES 4
#define PLACES 4
/* How many nodes a search may visit: so many for each atom, and so many more. */
#define STEPS_PER_ATOM 64
#define STEPS_SPARE 4096
/* The graph starts afresh when it has more. */
#define NODES_MAX ((size_t)1 << 20)
/* Nodes are found by the low bits of their address, so code that is near shares cache lines. */
#define SURVEY_BUCKETS ((size_t)1 << 18)
#define CHOICE_BUCKETS ((size_t)1 << 14)
/* A survey soon has so many nodes, and growing to that would cost as much as making them. */
#define SURVEY_NODES ((size_t)1 << 18)
#define A64_BR_X16 0xd61f0200U

enum node_kind {
	/* Instructions that end with a waypoint, or else go straight on. */
	NODE_RUN,
	/* Instructions that end with an open site. A NODE_RUN for each version follows it. */
	NODE_SITE,
	NODE_MISSING,
};

struct site_node {
	/* Of its first instruction and its last. */
	uint64_t first, last;
	union {
		struct insn insn;
		struct site *site;
	};
	union {
		/* Not taken and taken; 0 until known, and for an edge into other code. */
		uint32_t next[2];
		uint32_t variable;
	};
	/* For the branch of a PLT entry, where it leads; otherwise 0. */
	uint64_t plt_target;
	/* As in struct meeting. */
	uint64_t first_masking;
	struct code *code;
	/* The one before it in its bucket, or 0. */
	uint32_t older;
	/* An enum node_kind. */
	uint8_t kind;
	bool frees_module;
};

/* Beside a node: those of its edges that have been taken, and only use up an atom. Or 0. */
struct shortcut {
	uint32_t next[2];
};

/* A return address, in a tree of all ways' stacks. */
struct frame {
	uint64_t address;
	uint32_t below;
	/* Of it and all below. */
	uint64_t hash;
};

/* How far a way has got. */
struct way {
	uint32_t node, atom, frame, choice_count;
	/* Since the last atom, as in struct meeting. @first is 0 before its first node. */
	uint64_t first, first_masking;
	bool frees_module;
};

/* A site with versions that are still to be tried. */
struct fork {
	struct way way;
	uint32_t version;
};

enum fit {
	FIT_NONE,
	FIT_ODD,
	FIT_WELL,
};

struct site_search {
	const struct space *space;
	struct view view;
	unsigned rules;
	/* Recent answers for the view, the latest first. */
	struct placement places[PLACES];

	VEC(struct site_node) nodes;
	VEC(struct shortcut) shortcuts;
	/* Once a node of it frees a module. */
	struct code *image;
	/* The newest node of each. Their count is a power of two. */
	VEC(uint32_t) buckets;
	struct map variable_of_cause;
	/* By variable: its place among the choices, if it has been chosen. */
	VEC(uint32_t) choice_of_variable;

	const struct leg *leg;
	const struct return_addresses *returns;
	VEC(struct frame) frames;
	/* Those from here on are calls that the leg made. */
	uint32_t first_own_frame;
	VEC(struct fork) forks;
	VEC(struct site_choice) choices, agreed;
	bool wants_meetings;
	/* Of the way at hand, and of all that fit. */
	VEC(struct meeting) trail, meetings;
	size_t steps_left, fit_count;
	/* It has fewer than fit, once one of them is no rival. */
	struct rivals rivals;
	enum fit best;
	struct site_verdict *verdict;
	bool failed;
};

struct site_search *site_search_create(const struct space *space, bool wants_meetings)
{
	struct site_search *search = calloc(1, sizeof(*search));

	if (!search)
		return NULL;
	search->space = space;
	search->wants_meetings = wants_meetings;
	return search;
}

static void forget_nodes(struct site_search *search)
{
	vec_deinit(&search->nodes);
	vec_deinit(&search->shortcuts);
	vec_deinit(&search->buckets);
	map_deinit(&search->variable_of_cause);
	vec_deinit(&search->choice_of_variable);
}

void site_search_destroy(struct site_search *search)
{
	if (!search)
		return;
	forget_nodes(search);
	vec_deinit(&search->frames);
	vec_deinit(&search->forks);
	vec_deinit(&search->choices);
	vec_deinit(&search->agreed);
	vec_deinit(&search->trail);
	vec_deinit(&search->meetings);
	free(search);
}

static uint32_t fail(struct site_search *search)
{
	search->failed = true;
	return 0;
}

static void take_view(struct site_search *search, const struct view *view)
{
	if (likely(!memcmp(view, &search->view, sizeof(*view))))
		return;
	if (memcmp(&view->kernel, &search->view.kernel, sizeof(view->kernel)) != 0 ||
	    view->whole_events.last || search->view.whole_events.last)
		memset(search->places, 0, sizeof(search->places));
	search->view = *view;
}

static const struct placement *place_of(struct site_search *search, uint64_t address)
{
	static const struct placement nothing;
	struct placement found;

	for (struct placement *at = search->places; at < search->places + PLACES; at++) {
		if (address - at->start < at->end - at->start)
			return at;
	}
	if (!is_kernel_address(address) ||
	    space_find(search->space, &search->view, address, &found))
		return &nothing;
	memmove(search->places + 1, search->places, (PLACES - 1) * sizeof(found));
	search->places[0] = found;
	return search->places;
}

const struct placement *site_search_place(struct site_search *search, const struct walker *walker,
					  uint64_t address)
{
	take_view(search, &walker->view);
	return place_of(search, address);
}

static struct insn classify(const struct site_search *search, uint32_t word)
{
	return site_classify(word, search->rules);
}

/* MSR to DAIFSet, DAIFClr, DAIF or ICC_PMR_EL1. */
static bool may_mask(uint32_t word)
{
	return (word & 0xfffff0df) == 0xd50340df || (word & ~0x1fU) == 0xd51b4220 ||
	       (word & ~0x1fU) == 0xd5184600;
}

/* @bytes is an indirect branch at @address, with two words before it. */
static uint64_t plt_target(const uint8_t *bytes, uint64_t address)
{
	uint32_t page = load_u32(bytes - 2 * WORD_BYTES), add = load_u32(bytes - WORD_BYTES);
	uint64_t pages = bit_field(page, 23, 5) << 2 | bit_field(page, 30, 29);

	/* ADRP and ADD, to x16. */
	if (load_u32(bytes) != A64_BR_X16 || (page & 0x9f00001f) != 0x90000010 ||
	    (add & 0xffc003ff) != 0x91000210)
		return 0;
	pages = (pages ^ 1 << 20) - (1 << 20);
	return ((((address - 2 * WORD_BYTES) >> 12) + pages) << 12) + bit_field(add, 21, 10);
}

static uint32_t variable_of(struct site_search *search, const struct site *site)
{
	/* Several nodes may end at one site. */
	bool is_tied = site->kind == SITE_ALTERNATIVE && site->cause;
	uint64_t key = is_tied ? site->cause : (uintptr_t)site;
	uint32_t variable = map_get(&search->variable_of_cause, key, is_tied);

	if (variable != MAP_NONE)
		return variable;
	variable = (uint32_t)search->choice_of_variable.count;
	if (!vec_push(&search->choice_of_variable, 0) ||
	    !map_put(&search->variable_of_cause, key, is_tied, variable))
		return fail(search);
	return variable;
}

static void add_site(struct site_search *search, struct site_node node,
		     const struct site_table *table, uint64_t offset)
{
	struct site_node version = { .first = node.last, .last = node.last, .code = node.code };

	node.kind = NODE_SITE;
	node.site = sites_find(table, offset);
	node.variable = variable_of(search, node.site);
	search->nodes.items[search->nodes.count++] = node;
	for (unsigned i = 0; i < node.site->version_count; i++) {
		uint32_t word = site_words(table, node.site)[i];

		version.insn = classify(search, word);
		version.first_masking = may_mask(word) ? node.last : UINT64_MAX;
		search->nodes.items[search->nodes.count++] = version;
	}
}

/* There is room for it, and for a site's versions. */
static void add_node(struct site_search *search, struct placement place, uint64_t address)
{
	const struct site_table *table = code_sites(place.code);
	struct site_node node = { .first = address,
				  .last = address,
				  .first_masking = UINT64_MAX,
				  .code = place.code,
				  .kind = NODE_MISSING };
	uint64_t offset = address - place.bias;
	struct code_span span;

	node.frees_module = table && address == table->rules.free_module;
	if (node.frees_module)
		search->image = place.code;
	if (code_span_at(place.code, offset, &span))
		span.end = 0;
	span.end = MIN(span.end, place.end - place.bias);
	for (; offset + WORD_BYTES <= span.end; offset += WORD_BYTES) {
		const uint8_t *bytes = span.bytes + (offset - span.start);

		node.kind = NODE_RUN;
		node.last = offset + place.bias;
		if (table && sites_have_bit(table, table->open, offset)) {
			add_site(search, node, table, offset);
			return;
		}
		if (a64_is_surely_plain(load_u32(bytes)))
			continue;
		node.insn = classify(search, load_u32(bytes));
		if (may_mask(load_u32(bytes)))
			node.first_masking = MIN(node.first_masking, node.last);
		if (node.insn.kind == INSN_INDIRECT && offset - span.start >= 2 * WORD_BYTES)
			node.plt_target = plt_target(bytes, node.last);
		if (node.insn.kind != INSN_PLAIN)
			break;
	}
	search->nodes.items[search->nodes.count++] = node;
}

/* Node 0 is missing code. */
static uint32_t node_at(struct site_search *search, uint64_t address)
{
	const struct placement *place = place_of(search, address);
	uint32_t *bucket =
		&search->buckets.items[address / WORD_BYTES & (search->buckets.count - 1)];
	uint32_t index;

	if (!place->code || address % WORD_BYTES)
		return 0;
	for (index = *bucket; index; index = search->nodes.items[index].older) {
		if (search->nodes.items[index].first == address &&
		    search->nodes.items[index].code == place->code)
			return index;
	}
	index = (uint32_t)search->nodes.count;
	if (!vec_reserve(&search->nodes, 1 + SITE_MAX_VERSIONS) ||
	    !vec_extend(&search->shortcuts, index + 1 + SITE_MAX_VERSIONS))
		return fail(search);
	add_node(search, *place, address);
	search->nodes.items[index].older = *bucket;
	*bucket = index;
	return index;
}

static uint64_t address_after(const struct site_node *node, bool taken)
{
	bool jumps = taken && node->insn.kind == INSN_DIRECT;

	return node->last + (jumps ? (uint64_t)(int64_t)node->insn.displacement : WORD_BYTES);
}

static NOINLINE uint32_t link_node(struct site_search *search, uint32_t from, bool taken)
{
	uint32_t to = node_at(search, address_after(&search->nodes.items[from], taken));

	if (search->nodes.items[to].code == search->nodes.items[from].code)
		search->nodes.items[from].next[taken] = to;
	return to;
}

static ALWAYS_INLINE uint32_t node_after(struct site_search *search, uint32_t from, bool taken)
{
	uint32_t to = search->nodes.items[from].next[taken];

	return likely(to) ? to : link_node(search, from, taken);
}

/* NULL if the way has not met it. */
static const struct site_choice *choice_for(const struct site_search *search, uint32_t variable)
{
	uint32_t at = search->choice_of_variable.items[variable];

	return at < search->choices.count && search->choices.items[at].variable == variable ?
		       &search->choices.items[at] :
		       NULL;
}

static void read_stack(const struct site_search *search, uint32_t frame,
		       struct return_addresses *ret)
{
	ret->count = 0;
	for (uint32_t at = frame; at && ret->count < RETURN_STACK_DEPTH;
	     at = search->frames.items[at].below)
		ret->count++;
	for (unsigned i = ret->count; i--; frame = search->frames.items[frame].below)
		ret->items[i] = search->frames.items[frame].address;
}

/* Keeps of the verdict's stack the top that a way, which ends with @frame, has too. */
static void agree_on_stack(struct site_search *search, uint32_t frame, bool is_first, bool is_lost)
{
	struct return_addresses *all = &search->verdict->returns, own;
	unsigned same = 0;

	read_stack(search, is_lost ? 0 : frame, &own);
	own.is_whole = search->returns->is_whole && !is_lost;
	if (is_first)
		*all = own;
	while (same < MIN(all->count, own.count) &&
	       all->items[all->count - 1 - same] == own.items[own.count - 1 - same])
		same++;
	all->is_whole &= own.is_whole && same == MAX(all->count, own.count);
	memmove(all->items, all->items + all->count - same, same * sizeof(*all->items));
	all->count = same;
}

/* The way has left @known meetings on its trail. */
static void agree_on_meetings(struct site_search *search, size_t known, bool is_first)
{
	for (size_t i = 0; i <= search->leg->atom_count; i++) {
		struct meeting *all = &search->meetings.items[i];
		struct meeting own = i < known ? search->trail.items[i] : (struct meeting){ 0 };

		if (is_first)
			*all = own;
		if (all->last != own.last || all->calls != own.calls)
			all->last = 0;
		all->first = MAX(all->first, own.first);
		all->first_masking = MIN(all->first_masking, own.first_masking);
	}
}

static void add_rival(struct site_search *search, const struct way *way, bool is_first)
{
	uint64_t address = search->frames.items[way->frame].address;
	struct rivals *rivals = &search->rivals;
	struct rival *rival;

	rivals->count = is_first ? 0 : rivals->count;
	if (way->frame < search->first_own_frame || rivals->count == RIVALS_MAX ||
	    search->choices.count > RIVAL_MAX_CHOICES)
		return;
	for (unsigned i = 0; i < rivals->count; i++) {
		if (rivals->items[i].return_address == address)
			return;
	}
	rival = &rivals->items[rivals->count++];
	rival->return_address = address;
	rival->choice_count = 0;
	vec_for_each(choice, &search->choices)
		rival->choices[rival->choice_count++] = *choice;
}

static void note_fit(struct site_search *search, enum fit fit, const struct way *way, bool is_lost)
{
	bool is_first = fit > search->best;
	size_t kept = 0;

	if (!fit || fit < search->best)
		return;
	search->best = fit;
	search->fit_count = is_first ? 1 : search->fit_count + 1;
	if (!search->wants_meetings && !search->returns)
		add_rival(search, is_lost ? &(struct way){ 0 } : way, is_first);
	if (is_first || !way->frees_module)
		search->verdict->freeing_image = way->frees_module ? search->image : NULL;
	if (search->returns)
		agree_on_stack(search, way->frame, is_first, is_lost);
	if (search->wants_meetings)
		agree_on_meetings(search,
				  way->atom + (!is_lost && search->leg->ending == LEG_AT_EXCEPTION),
				  is_first);
	if (is_first) {
		search->agreed.count = 0;
		vec_for_each(choice, &search->choices)
			search->failed |= !vec_push(&search->agreed, *choice);
		return;
	}
	vec_for_each(choice, &search->agreed) {
		const struct site_choice *own = choice_for(search, choice->variable);

		if (!own)
			continue;
		choice->versions |= own->versions;
		search->agreed.items[kept++] = *choice;
	}
	search->agreed.count = kept;
}

static bool is_among(const uint64_t *addresses, size_t count, uint64_t address)
{
	while (count && addresses[count - 1] != address)
		count--;
	return count;
}

static bool is_dispatcher(const struct site_table *table, uint64_t address)
{
	for (unsigned i = 0; i < DISPATCHERS_MAX; i++) {
		if (address >= table->rules.dispatchers[i].start &&
		    address < table->rules.dispatchers[i].end)
			return true;
	}
	return false;
}

/* For an indirect call or jump at @from, to @to in the code of @table. */
static bool suits_ftrace(const struct site_table *table, uint64_t from, uint64_t to)
{
	return is_dispatcher(table, from) == is_among(table->rules.tracers, TRACERS_MAX, to);
}

static bool follows_call(const struct site_search *search, const struct placement *place,
			 const struct site_table *table, uint64_t offset)
{
	const struct site *site;
	struct code_span span;

	offset -= WORD_BYTES;
	if (code_span_at(place->code, offset, &span) || span.end - offset < WORD_BYTES ||
	    classify(search, load_u32(span.bytes + (offset - span.start))).flags & INSN_CALL)
		return true;
	site = sites_find(table, offset);
	for (unsigned i = 0; site && i < site->version_count; i++) {
		if (classify(search, site_words(table, site)[i]).flags & INSN_CALL)
			return true;
	}
	return false;
}

/* How well an indirect branch, with @frame on top of the stack, fits the leg's last address. */
static enum fit judge_target(struct site_search *search, const struct site_node *node,
			     uint32_t frame)
{
	uint64_t address = search->leg->end;
	const struct placement *place = place_of(search, address);
	const struct site_table *table = place->code ? code_sites(place->code) : NULL;
	bool is_well = true;

	if (node->plt_target)
		return node->plt_target == address ? FIT_WELL : FIT_NONE;
	if (node->insn.flags & INSN_EXCEPTION_RETURN)
		return FIT_WELL;
	if (!is_kernel_address(address))
		return FIT_ODD;
	if (node->insn.flags & INSN_CALL)
		is_well = !table || address - place->bias >= table->size_bytes ||
			  (sites_have_bit(table, table->function_starts, address - place->bias) &&
			   suits_ftrace(table, node->last, address));
	else if (!(node->insn.flags & INSN_RETURN))
		is_well = !table || suits_ftrace(table, node->last, address);
	else if (table && is_among(table->rules.loose_returns, LOOSE_RETURNS_MAX, address))
		is_well = true;
	else if (frame >= search->first_own_frame)
		is_well = search->frames.items[frame].address == address;
	else if (table)
		is_well = follows_call(search, place, table, address - place->bias);
	return is_well ? FIT_WELL : FIT_ODD;
}

static void push_call(struct site_search *search, struct way *way, const struct site_node *node)
{
	if (!(node->insn.flags & INSN_CALL))
		return;
	uint64_t hash =
		(search->frames.items[way->frame].hash + node->last) * 0x9e3779b97f4a7c15ULL;

	if (vec_push(&search->frames, (struct frame){ node->last + WORD_BYTES, way->frame, hash }))
		way->frame = (uint32_t)search->frames.count - 1;
	else
		fail(search);
}

/* Past a taken indirect branch. Returns whether the way goes on, by the return stack. */
static bool take_indirect(struct site_search *search, struct way *way, const struct site_node *node)
{
	const struct leg *leg = search->leg;
	struct frame top = search->frames.items[way->frame];

	if (way->atom == leg->atom_count && leg->ending != LEG_AT_EXCEPTION) {
		enum fit fit = leg->ending ? judge_target(search, node, way->frame) : FIT_WELL;

		push_call(search, way, node);
		note_fit(search, fit, way, false);
		return false;
	}
	if (!search->returns || (node->insn.flags & INSN_CALL) || node->plt_target)
		return false;
	if (!way->frame) {
		if (!search->returns->is_whole)
			note_fit(search, FIT_WELL, way, true);
		return false;
	}
	way->frame = top.below;
	way->node = node_at(search, top.address);
	return true;
}

/* The first from @version on that the site may have; or else its count. */
static uint32_t next_version(const struct site *site, uint32_t version)
{
	while (version < site->version_count && site->excluded >> version & 1)
		version++;
	return version;
}

/* The way is at a site. It takes @version, and leaves the later ones for afterwards. */
static void choose(struct site_search *search, struct way *way, uint32_t version)
{
	const struct site_node *node = &search->nodes.items[way->node];
	uint32_t later = next_version(node->site, version + 1);

	way->choice_count = (uint32_t)search->choices.count;
	if ((later < node->site->version_count &&
	     !vec_push(&search->forks, (struct fork){ *way, later })) ||
	    !vec_push(&search->choices,
		      (struct site_choice){ node->site, node->variable, 1U << version }))
		fail(search);
	search->choice_of_variable.items[node->variable] = way->choice_count;
	way->node += 1 + version;
}

/* The way has run straight up to @last. */
static void leave_trail(struct site_search *search, struct way *way, uint64_t last)
{
	if (search->wants_meetings)
		search->trail.items[way->atom] =
			(struct meeting){ way->first, last, search->frames.items[way->frame].hash,
					  way->first_masking };
	way->first = 0;
	way->first_masking = UINT64_MAX;
}

/* With no atom left, whether the way stops in @node. If so, it is noted if it fits. */
static bool ends_in(struct site_search *search, struct way *way, const struct site_node *node)
{
	const struct leg *leg = search->leg;
	bool is_there = leg->end - node->first <= node->last - node->first;

	if (leg->ending == LEG_AT_EXCEPTION && !is_there)
		return node->kind == NODE_RUN && node->insn.kind != INSN_PLAIN;
	leave_trail(search, way, leg->end);
	if (leg->ending != LEG_AT_ADDRESS || leg->end == node->first)
		note_fit(search, FIT_WELL, way, false);
	return true;
}

static bool allows(struct insn insn, bool taken)
{
	return block_allows(&(struct block){ .last = insn, .isa = ISA_A64 }, taken);
}

/* Takes the atoms for which nothing is to be noted: most of a long leg is a loop. */
static void hurry(struct site_search *search, struct way *way)
{
	const struct leg *leg = search->leg;
	const struct shortcut *shortcuts = search->shortcuts.items;
	size_t atom = way->atom, end = MIN(leg->atom_count, atom + search->steps_left - 1);
	uint32_t node = way->node;

	for (uint32_t next;
	     atom < end &&
	     (next = shortcuts[node].next[leg->atoms.items[atom / 64] >> atom % 64 & 1]);
	     atom++)
		node = next;
	search->steps_left -= atom - way->atom;
	way->atom = (uint32_t)atom;
	way->node = node;
}

static void follow_way(struct site_search *search, struct way way)
{
	const struct leg *leg = search->leg;

	for (; search->steps_left; search->steps_left--) {
		const struct site_node *node;
		uint32_t from;
		bool taken;

		if (!search->wants_meetings)
			hurry(search, &way);
		from = way.node;
		node = &search->nodes.items[from];
		if (unlikely(node->kind == NODE_MISSING)) {
			note_fit(search, FIT_WELL, &way, true);
			return;
		}
		way.frees_module |= node->frees_module;
		way.first = way.first ? way.first : node->first;
		way.first_masking = MIN(way.first_masking, node->first_masking);
		if (way.atom == leg->atom_count && ends_in(search, &way, node))
			return;
		if (node->kind == NODE_SITE) {
			const struct site_choice *choice = choice_for(search, node->variable);

			if (choice)
				way.node += 1 + (uint32_t)__builtin_ctz(choice->versions);
			else
				choose(search, &way, next_version(node->site, 0));
			continue;
		}
		if (node->insn.kind == INSN_PLAIN) {
			way.node = node_after(search, way.node, false);
			continue;
		}
		taken = leg->atoms.items[way.atom / 64] >> way.atom % 64 & 1;
		leave_trail(search, &way, node->last);
		way.atom++;
		if (!allows(node->insn, taken))
			return;
		if (taken && node->insn.kind == INSN_INDIRECT) {
			if (!take_indirect(search, &way, node))
				return;
			continue;
		}
		if (taken)
			push_call(search, &way, node);
		bool is_plain = !node->frees_module && !(node->insn.flags & INSN_CALL);

		way.node = node_after(search, from, taken);
		if (is_plain)
			search->shortcuts.items[from].next[taken] =
				search->nodes.items[from].next[taken];
	}
}

static bool begin_nodes(struct site_search *search)
{
	bool is_survey = !search->wants_meetings;

	return vec_extend(&search->buckets, is_survey ? SURVEY_BUCKETS : CHOICE_BUCKETS) &&
	       vec_reserve(&search->nodes, is_survey ? SURVEY_NODES : 1) &&
	       vec_push(&search->nodes, (struct site_node){ .kind = NODE_MISSING });
}

static bool prepare(struct site_search *search, const struct walker *walker)
{
	const struct return_addresses *returns = search->returns;
	size_t meetings = search->wants_meetings ? search->leg->atom_count + 1 : 0;

	if (search->nodes.count > NODES_MAX || search->rules != walker->rules)
		forget_nodes(search);
	search->rules = walker->rules;
	take_view(search, &walker->view);
	search->frames.count = search->forks.count = search->choices.count = 0;
	search->agreed.count = search->fit_count = 0;
	search->best = FIT_NONE;
	search->steps_left = search->leg->atom_count * STEPS_PER_ATOM + STEPS_SPARE;
	if ((!search->nodes.count && !begin_nodes(search)) || !vec_extend(&search->shortcuts, 1) ||
	    !vec_reserve(&search->frames, 1 + RETURN_STACK_DEPTH) ||
	    !vec_extend(&search->trail, meetings) || !vec_extend(&search->meetings, meetings))
		return false;
	search->frames.items[search->frames.count++] = (struct frame){ 0 };
	for (uint32_t i = 0; returns && i < returns->count; i++)
		search->frames.items[search->frames.count++] =
			(struct frame){ returns->items[i], i, i + 1 };
	search->first_own_frame = (uint32_t)search->frames.count;
	return true;
}

bool site_search_run(struct site_search *search, const struct walker *walker, const struct leg *leg,
		     const struct return_addresses *returns, struct site_verdict *ret)
{
	search->leg = leg;
	search->returns = returns;
	search->verdict = ret;
	ret->freeing_image = NULL;
	ret->returns.count = 0;
	ret->returns.is_whole = false;
	if (!prepare(search, walker))
		return false;
	follow_way(search, (struct way){ .node = node_at(search, leg->start),
					 .frame = search->first_own_frame - 1,
					 .first_masking = UINT64_MAX });
	while (search->forks.count && search->steps_left && !search->failed) {
		struct fork fork = search->forks.items[--search->forks.count];

		search->choices.count = fork.way.choice_count;
		choose(search, &fork.way, fork.version);
		follow_way(search, fork.way);
	}
	if (!search->steps_left) {
		/* Any of the ways that were not tried may fit. */
		search->choices.count =
			search->forks.count ? search->forks.items->way.choice_count : 0;
		note_fit(search, FIT_WELL, &(struct way){ 0 }, true);
	}
	ret->meetings = search->fit_count > 1 ? search->meetings.items : NULL;
	ret->rivals = search->fit_count > 1 && search->rivals.count == search->fit_count ?
			      &search->rivals :
			      NULL;
	ret->fits = search->best;
	ret->is_odd = search->best == FIT_ODD;
	ret->agreed = search->agreed.items;
	ret->agreed_count = search->agreed.count;
	return !search->failed;
}
