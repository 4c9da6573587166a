#include "analysis/calls/comparison.h"

#include "analysis/calls/segment_reader.h"

/* With more, a function that is new in a place has one scope for all such places. */
#define MAX_SCOPES ((size_t)1 << 17)

struct scope_frame {
	uint32_t scope;
	/* The last that ran in it, or else in its caller; and whether its branch was taken. */
	uint32_t spot;
	bool taken;
	/* It is an entry of the PLT, which gives its place to the function that it jumps to. */
	bool is_stub;
};

struct comparer {
	struct call_comparison *result;
	enum sl_measure measure;
	struct narrowing narrowing;
	/* By source. */
	struct source_place {
		size_t next_stretch;
		uint64_t instructions_left;
		struct compared_call *call;
	} * places;
	/* By stack: the call that is under way, or NULL. */
	VEC(struct compared_call *) current;
	struct map scope_index, spot_index;
	bool failed;
};

void call_comparison_deinit(struct call_comparison *comparison)
{
	vec_for_each(call, &comparison->calls) {
		vec_deinit(&call->costs);
		vec_deinit(&call->frames);
	}
	vec_deinit(&comparison->calls);
	vec_deinit(&comparison->scopes);
	vec_deinit(&comparison->spots);
	stacks_deinit(&comparison->stacks);
}

/* Recursion goes on in the scope that it began in. */
static uint32_t scope_for(struct comparer *comparer, uint32_t parent, uint32_t site,
			  uint32_t function)
{
	struct call_comparison *result = comparer->result;
	uint64_t key = (uint64_t)parent << 32 | site;
	uint32_t scope = map_get(&comparer->scope_index, key, function);

	if (scope != MAP_NONE)
		return scope;
	if (result->scopes.count >= MAX_SCOPES) {
		key = parent = 0;
		scope = map_get(&comparer->scope_index, key, function);
	}
	for (uint32_t at = parent; at && scope == MAP_NONE; at = result->scopes.items[at].parent)
		scope = result->scopes.items[at].function == function ? at : MAP_NONE;
	if (scope == MAP_NONE) {
		scope = (uint32_t)result->scopes.count;
		comparer->failed |=
			!vec_push(&result->scopes,
				  (struct call_scope){ .parent = parent, .function = function });
	}
	comparer->failed |= !map_put(&comparer->scope_index, key, function, scope);
	return comparer->failed ? 0 : scope;
}

/* A function that is reached by a tail call counts as called by the one that jumped to it. */
static void see_frame(void *context, const struct stack *stack, enum sl_call_type type)
{
	struct comparer *comparer = context;
	struct compared_call *call = stack->index < comparer->current.count ?
					     comparer->current.items[stack->index] :
					     NULL;
	uint32_t depth = stack_depth(stack), function = stack->top->function, scope;
	bool is_anywhere = function == MARKER_INTERRUPT || function == MARKER_EXCEPTION ||
			   function == MARKER_SIGNAL;
	struct scope_frame *frames, from;

	if (!call || type > SL_CALL_FOUND)
		return;
	comparer->failed |= !vec_extend(&call->frames, (size_t)depth + 1);
	if (comparer->failed)
		return;
	frames = call->frames.items;
	from = frames[stack->is_in_tail_call && !frames[depth].is_stub ? depth : depth - 1];
	scope = scope_for(comparer, from.scope, is_anywhere ? 0 : from.spot, function);
	comparer->result->scopes.items[scope].entries[call->group]++;
	if (stack->is_in_tail_call)
		from = frames[depth];
	/* A return may reveal a caller. */
	else if (!from.scope)
		from = (struct scope_frame){ .spot = call->last_spot, .taken = true };
	frames[depth] = (struct scope_frame){ scope, is_anywhere ? 0 : from.spot, from.taken,
					      stack->top->traits & TRAIT_STUB };
}

/* A spot goes by its end, so that it is the same if an interrupt has come in its middle. */
static uint32_t spot_for(struct comparer *comparer, uint32_t scope, const struct timed_segment *run)
{
	const struct block *block = run->block;
	bool has_last = run->in_block + run->segment.instructions == block->instructions;
	struct spot spot = { .code = block->code,
			     .offset = has_last ? block->offset + block->size_bytes -
							  block->last.size_bytes :
						  run->offset,
			     .start = run->offset,
			     .last = has_last ? block->last : (struct insn){ 0 },
			     .scope = scope };
	uint64_t key = (uint64_t)scope << 32 | code_index(block->code);
	uint32_t index = map_get(&comparer->spot_index, key, spot.offset);

	if (index != MAP_NONE)
		return index;
	index = (uint32_t)comparer->result->spots.count;
	return vec_push(&comparer->result->spots, spot) &&
			       map_put(&comparer->spot_index, key, spot.offset, index) ?
		       index :
		       0;
}

static bool charge(struct call_comparison *result, struct compared_call *call, uint32_t index,
		   double cost)
{
	struct spot *spot = &result->spots.items[index];

	spot->costs[call->group] += cost;
	result->scopes.items[spot->scope].costs[call->group] += cost;
	if (call->group != GROUP_SLOW)
		return true;
	if (!vec_extend(&call->costs, (size_t)spot->scope + 1))
		return false;
	call->costs.items[spot->scope] += cost;
	return true;
}

/* Time shows only when the next block begins. */
static bool charge_segment(struct comparer *comparer, struct compared_call *call, uint32_t spot,
			   const struct timed_segment *run)
{
	const struct timed_block *timed = run->timed;
	uint64_t count = run->segment.instructions, fine_cycles = timed->fine_each * count;
	uint64_t earlier = call->time;

	if (comparer->measure == SL_MEASURE_INSTRUCTIONS)
		return charge(comparer->result, call, spot, (double)count);
	if (comparer->measure == SL_MEASURE_TIME) {
		call->time = MAX(earlier, timed->time);
		return earlier == TIME_UNKNOWN || charge(comparer->result, call, call->last_spot,
							 (double)(call->time - earlier));
	}
	if (run->in_block + count == run->block->instructions)
		fine_cycles = timed->fine_cycles - timed->fine_each * run->in_block;
	return charge(comparer->result, call, spot,
		      (double)fine_cycles / (double)(1U << CYCLE_FRACTION_BITS));
}

static void count_run(struct call_comparison *result, enum call_group group,
		      struct scope_frame *frame, uint32_t index, bool taken)
{
	struct spot *spot = &result->spots.items[index];

	if (group == GROUP_SLOW) {
		uint32_t *first = &result->scopes.items[spot->scope].first_spot;
		uint32_t *next = &result->spots.items[frame->spot].next[frame->taken];

		*first = *first ? *first : index;
		*next = *next ? *next : index;
		if (!spot->runs[GROUP_SLOW]) {
			spot->from = frame->spot;
			spot->was_taken_from = frame->taken;
		}
	}
	spot->runs[group]++;
	spot->taken[group] += taken;
	spot->runs_after_from[group] += frame->spot == spot->from;
	frame->spot = index;
	frame->taken = taken;
}

/* A source's instructions are those of its stretches, one after another. */
static struct compared_call *call_for(struct comparer *comparer, const struct timed_segment *run)
{
	const struct narrowing *narrowing = &comparer->narrowing;
	size_t source =
		(size_t)(run->batch->source - comparer->result->stacks.recording->sources.items);
	struct source_place *place = &comparer->places[source];

	while (!place->instructions_left && place->next_stretch < narrowing->stretches.count) {
		const struct kept_stretch *stretch =
			&narrowing->stretches.items[place->next_stretch++];

		if (stretch->start.source != source)
			continue;
		place->instructions_left = stretch->end - stretch->start.instructions;
		place->call = &comparer->result->calls.items[stretch->owner];
	}
	place->instructions_left -= MIN(place->instructions_left, run->segment.instructions);
	return place->call;
}

static bool see_segment(void *context, const struct timed_segment *run)
{
	struct comparer *comparer = context;
	struct compared_call *call = call_for(comparer, run);
	struct stack *stack = &run->thread->stack;
	struct scope_frame *frame;
	uint32_t spot;

	if (!vec_extend(&comparer->current, (size_t)stack->index + 1))
		return false;
	if (comparer->current.items[stack->index] != call)
		stack_close(stack);
	comparer->current.items[stack->index] = call;
	stack_run(stack, &run->segment);
	if (comparer->failed)
		return false;
	frame = &call->frames.items[stack_depth(stack)];
	spot = spot_for(comparer, frame->scope, run);
	if (!spot || !charge_segment(comparer, call, spot, run))
		return false;
	count_run(comparer->result, call->group, frame, spot, EDGE_TAKEN(run->timed->edge));
	call->last_spot = spot;
	call->instructions_left -= run->segment.instructions;
	if (!call->instructions_left)
		comparer->current.items[stack->index] = NULL;
	return true;
}

struct sl_error *compare_calls(const struct call_log *log, const struct run_options *run,
			       struct debug *debug, enum sl_measure measure, const size_t *calls,
			       const size_t counts[GROUP_COUNT], struct call_comparison *ret)
{
	size_t count = counts[GROUP_SLOW] + counts[GROUP_TYPICAL];
	struct comparer comparer = { ret, measure,
				     .places = calloc(run->recording->sources.count + 1,
						      sizeof(*comparer.places)) };
	struct run_options narrowed = *run;
	struct sl_error *error;

	*ret = (struct call_comparison){ .counts = { counts[GROUP_SLOW], counts[GROUP_TYPICAL] } };
	error = stacks_init(&ret->stacks, run->recording, debug, &(struct sl_stacks_options){ 0 });
	if (!error && !(comparer.places && vec_extend(&ret->calls, count) &&
			vec_extend(&ret->scopes, 1) && vec_extend(&ret->spots, 1)))
		error = error_no_memory();
	for (size_t i = 0; !error && i < count; i++) {
		ret->calls.items[i].group = i < counts[GROUP_SLOW] ? GROUP_SLOW : GROUP_TYPICAL;
		ret->calls.items[i].instructions_left =
			log->calls.items[calls[i]].length.instructions;
	}
	if (!error)
		error = call_log_narrow(log, run, calls, count, &comparer.narrowing);
	narrowed.narrowing = &comparer.narrowing;
	narrowed.progress = NULL;
	ret->stacks.world.observe = see_frame;
	ret->stacks.world.context = &comparer;
	if (!error)
		error = segments_read(
			&ret->stacks, &narrowed,
			&(struct segment_visitor){ .segment = see_segment, .context = &comparer },
			NULL);
	ret->stacks.world.observe = NULL;
	ret->stacks.world.context = NULL;
	narrowing_deinit(&comparer.narrowing);
	vec_deinit(&comparer.current);
	map_deinit(&comparer.scope_index);
	map_deinit(&comparer.spot_index);
	free(comparer.places);
	return error;
}
