/* The order in which blocks are run, and what happens where paths meet. */
#include "datatypes/typeflow.h"

/* Real code settles in a few more passes than its loops nest. */
#define MAX_PASSES 32
#define MAX_LIVE_FACTS (1U << 24)
#define IDS_PER_MEETING 128

struct run {
	struct typeflow flow;
	/* For each block: what holds on entry, and the pass that last wrote that. */
	struct flow_state *states;
	uint32_t *passes;
	uint32_t pass;
	bool has_frame, is_unsettled;
};

static bool list_live_facts(struct typeflow *flow, const struct locals *locals)
{
	const struct control_flow_graph *graph = flow->graph;
	size_t count = graph->instructions.count;
	struct pool *pool = &flow->image->shop->pool;
	uint64_t total = 0;

	flow->live_from = calloc(count + 1, sizeof(*flow->live_from));
	if (!pool_check(pool, flow->live_from))
		return false;
	vec_for_each(fact, &locals->facts) {
		for (size_t i = graph_find(graph, fact->start), end = graph_find(graph, fact->end);
		     i < end; i++, total++)
			flow->live_from[i]++;
		if (total > MAX_LIVE_FACTS)
			return false;
	}
	for (size_t i = 0; i < count; i++)
		flow->live_from[i + 1] += flow->live_from[i];
	flow->live = calloc(total + 1, sizeof(const struct local_fact *));
	if (!pool_check(pool, flow->live))
		return false;
	/* Filled from the end, so that the outermost scope has the last word on a name. */
	vec_for_each(fact, &locals->facts)
		for (size_t i = graph_find(graph, fact->start), end = graph_find(graph, fact->end);
		     i < end; i++)
			flow->live[--flow->live_from[i]] = fact;
	return true;
}

static uint32_t meeting_id(uint32_t block, unsigned number)
{
	return FIRST_MEETING_ID + block * IDS_PER_MEETING + number;
}

static struct value entry_stack_pointer(const struct image *image)
{
	return value_exact(VALUE_FRAME, image->is_x86 ? -8ULL : 0,
			   entry_id(image_stack_pointer(image)));
}

static void start_state(const struct run *run, uint32_t block, struct flow_state *state)
{
	const struct image *image = run->flow.image;
	bool is_entry = !run->flow.graph->blocks.items[block].rank;

	state->slot_count = 0;
	for (unsigned i = 0; i < REGISTER_COUNT; i++)
		state->registers[i] = value_unknown(is_entry ? entry_id(i) : meeting_id(block, i));
	if (is_entry)
		state->registers[image_stack_pointer(image)] = entry_stack_pointer(image);
}

/* Where the stack pointer was lost, the call frame information finds the frame again. */
static void recover_frame(const struct run *run, uint32_t block, struct flow_state *state)
{
	const struct control_flow_graph *graph = run->flow.graph;
	unsigned sp = image_stack_pointer(run->flow.image);
	struct sum cfa;

	if (value_is_in_frame(&state->registers[sp]) || block == graph->blocks.count - 1)
		return;
	state->registers[sp] = value_exact(VALUE_FRAME, 0, meeting_id(block, sp));
	state->registers[sp].frame = meeting_id(block, sp);
	if (image_cfa(run->flow.image,
		      graph->instructions.items[graph->blocks.items[block].first].address, &cfa))
		state->registers[cfa.base] =
			value_exact(VALUE_FRAME, -cfa.constant, meeting_id(block, cfa.base));
}

static void copy_state(struct flow_state *to, const struct flow_state *from)
{
	memcpy(to, from,
	       offsetof(struct flow_state, slots) + from->slot_count * sizeof(*from->slots));
}

static bool join_states(struct run *run, uint32_t block, const struct flow_state *other,
			bool is_loop)
{
	struct flow_state *state = &run->states[block];
	struct image *image = run->flow.image;
	bool changed = false;

	for (unsigned i = 0; i < REGISTER_LOADED; i++)
		changed |= value_join(image, &state->registers[i], &other->registers[i], is_loop,
				      meeting_id(block, i));
	/* A slot that is lost stays in its place, so that the others keep their ids. */
	for (unsigned i = 0; i < state->slot_count; i++) {
		struct stack_slot *slot = &state->slots[i];
		uint32_t id = meeting_id(block, REGISTER_COUNT + i);
		struct value rival = value_unknown(id);

		for (unsigned k = 0; k < other->slot_count; k++)
			if (other->slots[k].offset == slot->offset &&
			    other->slots[k].frame == slot->frame)
				rival = other->slots[k].value;
		changed |= value_join(image, &slot->value, &rival, is_loop, id);
	}
	return changed;
}

static bool has_state(const struct run *run, uint32_t block)
{
	return run->passes[block] == run->pass ||
	       (run->passes[block] && run->flow.graph->blocks.items[block].is_loop_head);
}

/* An indirect jump after the frame is gone is a tail call, not a switch. */
static bool leaves_function(const struct run *run, uint32_t block, const struct flow_state *state)
{
	const struct image *image = run->flow.image;
	const struct value *sp = &state->registers[image_stack_pointer(image)];

	return block == run->flow.graph->blocks.count - 1 && run->has_frame && !sp->frame &&
	       sp->offset == entry_stack_pointer(image).offset;
}

static void pass_on(struct run *run, const struct graph_block *from, uint32_t block,
		    const struct flow_state *state)
{
	const struct graph_block *to = &run->flow.graph->blocks.items[block];
	bool is_loop = to->rank <= from->rank;

	/* Code that knows nothing because no path to it is known must not spoil the rest. */
	if (to->root != from->root || leaves_function(run, block, state))
		return;
	if (has_state(run, block)) {
		run->is_unsettled |= join_states(run, block, state, is_loop) && is_loop;
	} else {
		copy_state(&run->states[block], state);
		run->is_unsettled |= is_loop;
	}
	run->passes[block] = run->pass;
}

static void run_block(struct run *run, uint32_t index)
{
	const struct control_flow_graph *graph = run->flow.graph;
	const struct graph_block *block = &graph->blocks.items[index];
	struct flow_state state;

	if (!has_state(run, index)) {
		start_state(run, index, &run->states[index]);
		run->passes[index] = run->pass;
	}
	copy_state(&state, &run->states[index]);
	recover_frame(run, index, &state);
	for (uint32_t at = block->first; at < block->end; at++)
		typeflow_step(&run->flow, &state, at);
	for (uint32_t edge = block->first_edge; edge < block->end_edge; edge++)
		pass_on(run, block, graph->edges.items[edge], &state);
}

static bool settle(struct run *run)
{
	const struct control_flow_graph *graph = run->flow.graph;

	memset(run->passes, 0, graph->blocks.count * sizeof(*run->passes));
	for (run->pass = 1; run->pass <= MAX_PASSES; run->pass++) {
		run->is_unsettled = false;
		vec_for_each(block, &graph->order)
			run_block(run, *block);
		if (!run->is_unsettled)
			return true;
	}
	return false;
}

bool typeflow_run(struct image *image, const struct control_flow_graph *graph,
		  const struct locals *locals, struct type_finding *findings)
{
	struct run run = {
		.flow = { .image = image, .graph = graph, .findings = findings },
		.states = calloc(graph->blocks.count, sizeof(*run.states)),
		.passes = calloc(graph->blocks.count, sizeof(*run.passes)),
	};
	bool ok;

	vec_for_each(instruction, &graph->instructions)
		run.has_frame |= instruction->operation.effect &&
				 instruction->operation.destination == image_stack_pointer(image) &&
				 instruction->operation.control != CONTROL_STOP;
	ok = pool_check(&image->shop->pool, run.states && run.passes) &&
	     list_live_facts(&run.flow, locals) && settle(&run) &&
	     (!run.flow.has_learnt || settle(&run));
	free(run.flow.live);
	free(run.flow.live_from);
	free(run.states);
	free(run.passes);
	return ok;
}
