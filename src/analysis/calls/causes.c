/*
 * The slowest calls are compared with a sample of the others. What they spent in a scope that no
 * typical call entered is blamed on the outermost such scope, and anything else on the function
 * that ran it. The parting is then found by going back the way that the slow calls came, to the
 * first spot that typical calls ran too. If they ran it all, only less often, it is a loop's
 * branch.
 */
#include "analysis/calls/causes.h"

#include "analysis/calls/comparison.h"
#include "api/results.h"
#include "symbols/shown_names.h"

#define MAX_SLOW_CALLS 16
/* Typical calls are taken in runs, since it is finding a place in the trace that costs. */
#define TYPICAL_RUNS 8
#define TYPICAL_RUN_CALLS 32
/* Beyond its first call, a group may have this part of all calls' instructions, or this many. */
#define BUDGET_DIVISOR 128
#define MIN_BUDGET_INSTRUCTIONS ((uint64_t)1 << 20)

#define MAX_CAUSES 16
/* Of all the extra, for a cause; and of a cause's, for a function that it called. */
#define MIN_SHARE 0.01
#define MIN_INNER_SHARE 0.3
#define MAX_INNER_CAUSES 8
/* How much more often is clearly more often. */
#define MORE_OFTEN 1.2

struct selection {
	const struct call_log *log;
	/* Indexes into the log; and for the slow ones, into the ranking. */
	size_t calls[MAX_SLOW_CALLS + TYPICAL_RUNS * TYPICAL_RUN_CALLS], ranks[MAX_SLOW_CALLS];
	size_t counts[GROUP_COUNT];
	uint64_t budget, spent[GROUP_COUNT];
};

static bool overlap(const struct logged_call *a, const struct logged_call *b)
{
	return a->thread == b->thread &&
	       a->start.instructions < b->start.instructions + b->length.instructions &&
	       b->start.instructions < a->start.instructions + a->length.instructions;
}

/* @share is the part of the budget that the group may have spent by then. */
static bool take(struct selection *chosen, enum call_group group, size_t index, double share)
{
	const struct logged_call *calls = chosen->log->calls.items, *call = &calls[index];
	size_t count = chosen->counts[GROUP_SLOW] + chosen->counts[GROUP_TYPICAL];

	if (!call->length.instructions ||
	    (chosen->counts[group] && (double)(chosen->spent[group] + call->length.instructions) >
					      share * (double)chosen->budget))
		return false;
	for (size_t i = 0; i < count; i++) {
		if (overlap(&calls[chosen->calls[i]], call))
			return false;
	}
	chosen->calls[count] = index;
	chosen->counts[group]++;
	chosen->spent[group] += call->length.instructions;
	return true;
}

/* Slow is halfway from the median to the slowest, or else twice what nine in ten take at most. */
static void choose(struct selection *chosen, const call_ranking *ranking,
		   const struct sl_call_list *list)
{
	const struct call_log *log = chosen->log;
	uint64_t least = list->median + (ranking->items->value - list->median + 1) / 2;

	least = MAX(MIN(least, 2 * list->p90), list->median + 1);
	chosen->budget = MAX(list->ledger->instructions / BUDGET_DIVISOR, MIN_BUDGET_INSTRUCTIONS);
	for (size_t i = 0;
	     i < MIN(ranking->count, CAUSES_RANKED_CALLS) && ranking->items[i].value >= least &&
	     chosen->counts[GROUP_SLOW] < MAX_SLOW_CALLS;
	     i++) {
		if (take(chosen, GROUP_SLOW, ranking->items[i].call, 1))
			chosen->ranks[chosen->counts[GROUP_SLOW] - 1] = i;
	}
	for (size_t run = 0; chosen->counts[GROUP_SLOW] && run < TYPICAL_RUNS; run++) {
		size_t first = log->calls.count * run / TYPICAL_RUNS, taken = 0;
		size_t count = log->calls.count * (run + 1) / TYPICAL_RUNS - first;

		/* From the middle of its part, so as to miss a program's cold start. */
		for (size_t i = 0; i < count && taken < TYPICAL_RUN_CALLS; i++) {
			size_t index = first + (count / 2 + i) % count;
			const struct logged_call *call = &log->calls.items[index];
			uint64_t value = logged_call_value(call, list->measure);

			taken += call->passes && call->is_whole && value < least &&
				 value <= list->p99 &&
				 take(chosen, GROUP_TYPICAL, index,
				      (double)(run + 1) / TYPICAL_RUNS);
		}
	}
}

/* Beside a scope. */
struct verdict {
	/* The scope that its costs are blamed on; its child with the largest @total. */
	uint32_t culprit, heaviest;
	/* The spot in it with the most extra. */
	uint32_t hottest;
	/* The extra that is blamed on it; and its own with that of all below it. */
	double blame, total;
};

/* Beside a function. */
struct suspect {
	double extra, typical_cost;
	/* Its scope with the most blame. */
	uint32_t scope;
	const struct sl_cause *cause;
};

struct judge {
	struct arena *arena;
	struct debug *debug;
	const struct call_comparison *comparison;
	struct verdict *verdicts;
	struct suspect *suspects;
	VEC(const struct sl_cause *) causes;
	struct shown_names names;
	struct sl_error *error;
};

/* Of counts or costs, for each call of a group. */
#define mean(judge, sums, group) \
	((double)(sums)[group] / (double)(judge)->comparison->counts[group])
#define typical_mean(judge, sums) mean(judge, sums, GROUP_TYPICAL)
#define extra_of(judge, sums) (mean(judge, sums, GROUP_SLOW) - typical_mean(judge, sums))
#define is_more_often(judge, sums) \
	(mean(judge, sums, GROUP_SLOW) > MORE_OFTEN * typical_mean(judge, sums))

static const struct call_scope *scope_at(const struct judge *judge, uint32_t index)
{
	return &judge->comparison->scopes.items[index];
}

static const struct spot *spot_at(const struct judge *judge, uint32_t index)
{
	return &judge->comparison->spots.items[index];
}

static const struct function *function_of(const struct judge *judge, uint32_t scope)
{
	return &judge->comparison->stacks.functions.list.items[scope_at(judge, scope)->function];
}

static bool is_new(const struct judge *judge, uint32_t scope)
{
	return scope && !scope_at(judge, scope)->entries[GROUP_TYPICAL];
}

static struct suspect *suspect_for(const struct judge *judge, uint32_t scope)
{
	return &judge->suspects[scope_at(judge, judge->verdicts[scope].culprit)->function];
}

static void weigh(struct judge *judge)
{
	const struct call_comparison *comparison = judge->comparison;
	struct verdict *verdicts = judge->verdicts;

	for (uint32_t i = 1; i < comparison->scopes.count; i++) {
		const struct call_scope *scope = scope_at(judge, i);

		verdicts[i].culprit = is_new(judge, i) && is_new(judge, scope->parent) ?
					      verdicts[scope->parent].culprit :
					      i;
		verdicts[i].total = extra_of(judge, scope->costs);
		verdicts[verdicts[i].culprit].blame += verdicts[i].total;
		suspect_for(judge, i)->extra += verdicts[i].total;
		suspect_for(judge, i)->typical_cost += typical_mean(judge, scope->costs);
	}
	for (uint32_t i = (uint32_t)comparison->scopes.count - 1; i; i--) {
		struct verdict *parent = &verdicts[scope_at(judge, i)->parent];
		uint32_t *worst = &suspect_for(judge, i)->scope;

		parent->total += verdicts[i].total;
		if (!parent->heaviest || verdicts[i].total >= verdicts[parent->heaviest].total)
			parent->heaviest = i;
		if (verdicts[i].culprit == i &&
		    (!*worst || verdicts[i].blame >= verdicts[*worst].blame))
			*worst = i;
	}
	for (uint32_t i = 1; i < comparison->spots.count; i++) {
		uint32_t *hottest = &verdicts[spot_at(judge, i)->scope].hottest;

		if (extra_of(judge, spot_at(judge, i)->costs) >
		    extra_of(judge, spot_at(judge, *hottest)->costs))
			*hottest = i;
	}
}

/* Takes @error, which may be NULL. Returns whether there has been none. */
static bool succeeds(struct judge *judge, struct sl_error *error)
{
	if (judge->error)
		sl_error_destroy(error);
	else
		judge->error = error;
	return !judge->error;
}

static void *checked(struct judge *judge, void *memory)
{
	if (!memory)
		succeeds(judge, error_no_memory());
	return memory;
}

static const char *keep(struct judge *judge, const char *text)
{
	return text ? checked(judge, arena_copy(judge->arena, text, strlen(text))) : NULL;
}

static const char *line_at(struct judge *judge, struct code *code, uint64_t offset)
{
	struct source_line line;

	if (!code || !succeeds(judge, debug_line(judge->debug, code, offset, &line)) || !line.file)
		return NULL;
	return checked(judge, arena_format(judge->arena, "%s:%u", line.file, line.line));
}

static bool is_conditional(const struct spot *spot)
{
	return spot->last.kind != INSN_PLAIN && (spot->last.flags & INSN_CONDITIONAL);
}

static void count_way(const struct spot *spot, bool taken, uint64_t ret[GROUP_COUNT])
{
	for (size_t group = 0; group < GROUP_COUNT; group++)
		ret[group] = taken ? spot->taken[group] : spot->runs[group] - spot->taken[group];
}

/* NULL if the way from @branch to @to is no choice. */
static const struct sl_parting *describe_parting(struct judge *judge, const struct spot *branch,
						 bool taken, const struct spot *to)
{
	uint64_t counts[GROUP_COUNT];
	struct sl_parting *parting;
	struct symbol symbol;

	if (is_conditional(branch))
		count_way(branch, taken, counts);
	else if (branch->last.kind == INSN_INDIRECT)
		memcpy(counts, to->runs_after_from, sizeof(counts));
	else
		return NULL;
	parting = checked(judge, arena_alloc(judge->arena, sizeof(*parting)));
	if (!parting ||
	    !succeeds(judge, debug_symbol(judge->debug, branch->code, branch->offset, &symbol)))
		return NULL;
	*parting = (struct sl_parting){
		.dso = keep(judge, function_of(judge, branch->scope)->dso),
		.symbol = keep(judge, symbol.distinct),
		.srcline = line_at(judge, branch->code, branch->offset),
		.symbol_offset = branch->offset - (symbol.name ? symbol.start : 0),
		.taken = taken,
		.to_srcline = line_at(judge, to->code, to->start),
		.slow_count = counts[GROUP_SLOW],
		.typical_count = counts[GROUP_TYPICAL],
	};
	shown_names_add(&judge->names, parting->dso, &parting->symbol);
	return parting;
}

/* Each spot's @from ran before it did, so the way back ends. */
static const struct sl_parting *find_fork(struct judge *judge, const struct spot *spot)
{
	while (spot->from && !spot_at(judge, spot->from)->runs[GROUP_TYPICAL])
		spot = spot_at(judge, spot->from);
	return describe_parting(judge, spot_at(judge, spot->from), spot->was_taken_from, spot);
}

/* It is in the innermost function that was entered no more often. A branch back is the likeliest.
 */
static const struct sl_parting *find_loop(struct judge *judge, uint32_t scope)
{
	const struct spot *best = NULL;
	bool best_taken = false;
	double most = 0;

	while (scope_at(judge, scope)->parent &&
	       is_more_often(judge, scope_at(judge, scope)->entries))
		scope = scope_at(judge, scope)->parent;
	vec_for_each(spot, &judge->comparison->spots) {
		for (unsigned taken = 0; spot->scope == scope && is_conditional(spot) && taken < 2;
		     taken++) {
			uint64_t counts[GROUP_COUNT];
			double extra;

			count_way(spot, taken, counts);
			extra = extra_of(judge, counts) *
				(taken && spot->last.displacement <= 0 ? 2 : 1);
			if (is_more_often(judge, counts) && extra > most) {
				most = extra;
				best = spot;
				best_taken = taken;
			}
		}
	}
	return best ? describe_parting(judge, best, best_taken,
				       spot_at(judge, best->next[best_taken])) :
		      NULL;
}

static const struct sl_parting *find_parting(struct judge *judge, uint32_t scope)
{
	const struct spot *spot = spot_at(judge, judge->verdicts[scope].hottest);

	if (is_new(judge, scope)) {
		/* A marker runs nothing itself. */
		while (!scope_at(judge, scope)->first_spot && judge->verdicts[scope].heaviest)
			scope = judge->verdicts[scope].heaviest;
		return find_fork(judge, spot_at(judge, scope_at(judge, scope)->first_spot));
	}
	if (!spot->runs[GROUP_TYPICAL])
		return find_fork(judge, spot);
	return is_more_often(judge, spot->runs) ? find_loop(judge, scope) : NULL;
}

static const struct sl_cause *add_cause(struct judge *judge, uint32_t scope, double extra,
					const struct sl_cause *within)
{
	struct sl_cause *cause = checked(judge, arena_alloc(judge->arena, sizeof(*cause)));
	const struct spot *hottest = spot_at(judge, judge->verdicts[scope].hottest);
	size_t length = 0;
	const char **path;

	for (uint32_t at = scope; at; at = scope_at(judge, at)->parent)
		length++;
	path = checked(judge, arena_alloc(judge->arena, (length + 1) * sizeof(*path)));
	if (!cause || !path)
		return NULL;
	*cause = (struct sl_cause){ .dso = keep(judge, function_of(judge, scope)->dso),
				    .symbol = keep(judge, function_of(judge, scope)->distinct),
				    .extra = (uint64_t)(extra + 0.5),
				    .within = within,
				    .path = path,
				    .path_length = length,
				    .srcline = line_at(judge, hottest->code, hottest->offset),
				    .parting =
					    within ? within->parting : find_parting(judge, scope) };
	shown_names_add(&judge->names, cause->dso, &cause->symbol);
	for (uint32_t at = scope; at; at = scope_at(judge, at)->parent) {
		path[--length] = keep(judge, function_of(judge, at)->distinct);
		shown_names_add(&judge->names, function_of(judge, at)->dso, &path[length]);
	}
	return checked(judge, vec_push(&judge->causes, cause) ? cause : NULL);
}

/* With the functions below it that have much of its extra. */
static void accuse(struct judge *judge, struct suspect *suspect)
{
	const struct sl_cause *cause = add_cause(judge, suspect->scope, suspect->extra, NULL);
	uint32_t scope = suspect->scope;

	suspect->cause = cause;
	for (size_t i = 0; cause && is_new(judge, scope) && i < MAX_INNER_CAUSES; i++) {
		scope = judge->verdicts[scope].heaviest;
		if (!scope || judge->verdicts[scope].total < MIN_INNER_SHARE * suspect->extra)
			break;
		cause = add_cause(judge, scope,
				  MIN(judge->verdicts[scope].total, (double)cause->extra), cause);
	}
}

static void accuse_largest(struct judge *judge)
{
	struct suspect *end = judge->suspects + judge->comparison->stacks.functions.list.count;
	double sum = 0;

	for (const struct suspect *suspect = judge->suspects; suspect < end; suspect++)
		sum += MAX(suspect->extra, 0);
	for (size_t i = 0; i < MAX_CAUSES && !judge->error; i++) {
		struct suspect *worst = NULL;

		for (struct suspect *suspect = judge->suspects; suspect < end; suspect++) {
			if (!suspect->cause && (!worst || suspect->extra > worst->extra))
				worst = suspect;
		}
		if (!worst || worst->extra < MAX(MIN_SHARE * sum, 0.5))
			break;
		accuse(judge, worst);
	}
}

/* There are few, and an inner one has to stay after the one that it is within. */
static void sort_causes(const struct sl_cause **causes, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		const struct sl_cause *cause = causes[i];
		size_t at = i;

		for (; at && causes[at - 1]->extra < cause->extra; at--)
			causes[at] = causes[at - 1];
		causes[at] = cause;
	}
}

/* It uses up the extras of the suspects. */
static const struct sl_cause *largest_cause(struct judge *judge, const struct compared_call *call)
{
	struct suspect *end = judge->suspects + judge->comparison->stacks.functions.list.count;
	const struct suspect *worst = NULL;

	for (struct suspect *suspect = judge->suspects; suspect < end; suspect++)
		suspect->extra = -suspect->typical_cost;
	for (uint32_t i = 1; i < call->costs.count; i++)
		suspect_for(judge, i)->extra += call->costs.items[i];
	for (const struct suspect *suspect = judge->suspects; suspect < end; suspect++)
		worst = suspect->extra > (worst ? worst->extra : 0) ? suspect : worst;
	return worst ? worst->cause : NULL;
}

static struct sl_error *judge_calls(struct judge *judge, const struct selection *chosen,
				    struct sl_listed_call *calls, struct sl_call_list *list)
{
	const struct call_comparison *comparison = judge->comparison;

	judge->verdicts = calloc(comparison->scopes.count, sizeof(*judge->verdicts));
	judge->suspects = calloc(comparison->stacks.functions.list.count, sizeof(*judge->suspects));
	if (!judge->verdicts || !judge->suspects || !vec_reserve(&judge->causes, 1))
		return error_no_memory();
	weigh(judge);
	accuse_largest(judge);
	for (size_t i = 0; i < chosen->counts[GROUP_SLOW]; i++)
		calls[chosen->ranks[i]].cause = largest_cause(judge, &comparison->calls.items[i]);
	sort_causes(judge->causes.items, judge->causes.count);
	list->slow_count = chosen->counts[GROUP_SLOW];
	list->typical_count = chosen->counts[GROUP_TYPICAL];
	list->cause_count = judge->causes.count;
	list->causes = checked(judge, arena_copy(judge->arena, (const void *)judge->causes.items,
						 judge->causes.count * sizeof(void *)));
	return judge->error;
}

struct sl_error *causes_find(struct arena *arena, const struct call_log *log,
			     const struct run_options *run, struct debug *debug,
			     const call_ranking *ranking, struct sl_listed_call *calls,
			     struct sl_call_list *list)
{
	struct selection chosen = { .log = log };
	struct call_comparison comparison;
	struct judge judge = { arena, debug, .comparison = &comparison,
			       .names = { .debug = debug, .arena = arena } };
	struct sl_error *error;

	if (list->whole_count)
		choose(&chosen, ranking, list);
	if (!chosen.counts[GROUP_TYPICAL])
		return NULL;
	error = compare_calls(log, run, debug, list->measure, chosen.calls, chosen.counts,
			      &comparison);
	if (!error)
		error = judge_calls(&judge, &chosen, calls, list);
	if (!shown_names_settle(&judge.names) && !error)
		error = error_no_memory();
	free(judge.verdicts);
	free(judge.suspects);
	vec_deinit(&judge.causes);
	call_comparison_deinit(&comparison);
	return error;
}
