#include "datatypes/graph.h"

#include "base/bisect.h"

#define UNRANKED UINT32_MAX

bool graph_add_code(struct control_flow_graph *graph, struct image *image,
		    const struct locals *locals, uint64_t start, uint64_t end)
{
	struct graph_instruction instruction = { .address = start };
	struct operation *operation = &instruction.operation;

	for (; instruction.address < end && image_decode(image, instruction.address, operation);
	     instruction.address += operation->size_bytes) {
		instruction.callee =
			operation->control == CONTROL_CALL ?
				callee_of(image, locals, operation, instruction.address) :
				(struct callee){ 0 };
		if (graph->instructions.count == GRAPH_MAX_INSTRUCTIONS ||
		    !pool_push(&image->shop->pool, &graph->instructions, instruction))
			return false;
	}
	return true;
}

size_t graph_find(const struct control_flow_graph *graph, uint64_t address)
{
	return address ? vec_first_above(&graph->instructions, address, address - 1) : 0;
}

static struct graph_instruction *instruction_at(const struct control_flow_graph *graph,
						uint64_t address)
{
	size_t at = graph_find(graph, address);

	if (at == graph->instructions.count || graph->instructions.items[at].address != address)
		return NULL;
	return &graph->instructions.items[at];
}

static struct graph_instruction *target_of(const struct control_flow_graph *graph,
					   const struct operation *operation)
{
	if ((operation->control != CONTROL_BRANCH && operation->control != CONTROL_JUMP) ||
	    operation->target_register != NO_REGISTER)
		return NULL;
	return instruction_at(graph, operation->target);
}

/* Whether control can pass from the instruction before @instruction, which has one, to it. */
static bool is_fallen_into(const struct graph_instruction *instruction)
{
	const struct graph_instruction *before = instruction - 1;

	return before->operation.control != CONTROL_JUMP &&
	       before->operation.control != CONTROL_STOP && !before->callee.never_returns &&
	       before->address + before->operation.size_bytes == instruction->address;
}

static bool cut_blocks(struct control_flow_graph *graph, struct pool *pool)
{
	uint32_t count = (uint32_t)graph->instructions.count;

	vec_for_each(instruction, &graph->instructions) {
		struct graph_instruction *target = target_of(graph, &instruction->operation);

		if (target)
			target->is_target = true;
	}
	for (uint32_t i = 0; i < count; i++) {
		struct graph_instruction *instruction = &graph->instructions.items[i];
		bool is_reached = i && is_fallen_into(instruction);

		/* Padding leads nowhere. */
		if (!is_reached && !instruction->is_target &&
		    instruction->operation.control == CONTROL_NOP)
			instruction->operation.control = CONTROL_STOP;
		if ((!is_reached || instruction->is_target ||
		     instruction[-1].operation.control == CONTROL_BRANCH) &&
		    !pool_push(pool, &graph->blocks,
			       (struct graph_block){ .first = i, .rank = UNRANKED }))
			return false;
		instruction->block = (uint32_t)graph->blocks.count - 1;
		vec_last(&graph->blocks)->end = i + 1;
	}
	return pool_push(pool, &graph->blocks,
			 (struct graph_block){ .first = count, .end = count, .rank = UNRANKED });
}

static void add_edges(struct control_flow_graph *graph, struct pool *pool,
		      const struct graph_block *block)
{
	const struct graph_instruction *last = &graph->instructions.items[block->end - 1];
	const struct graph_instruction *target = target_of(graph, &last->operation);

	if (target)
		pool_push(pool, &graph->edges, target->block);
	if (block->end < graph->instructions.count && is_fallen_into(last + 1))
		pool_push(pool, &graph->edges, last[1].block);
	if (last->operation.control == CONTROL_JUMP &&
	    last->operation.target_register != NO_REGISTER)
		pool_push(pool, &graph->edges, (uint32_t)graph->blocks.count - 1);
}

static void add_switch_edges(struct control_flow_graph *graph, struct pool *pool)
{
	vec_for_each(instruction, &graph->instructions)
		if (!instruction->is_target && instruction != graph->instructions.items &&
		    !is_fallen_into(instruction))
			pool_push(pool, &graph->edges, instruction->block);
}

struct visit {
	uint32_t block, next_edge;
};

/* Appends the blocks that @root leads to and that have no rank yet, in reverse postorder. */
static void rank_from(struct control_flow_graph *graph, uint32_t root, struct visit *stack)
{
	struct graph_block *blocks = graph->blocks.items;
	uint32_t first = (uint32_t)graph->order.count, *order = graph->order.items;
	size_t depth = 0;

	blocks[root].rank = first;
	stack[depth++] = (struct visit){ root, blocks[root].first_edge };
	while (depth) {
		struct visit *top = &stack[depth - 1];
		uint32_t next;

		if (top->next_edge == blocks[top->block].end_edge) {
			order[graph->order.count++] = stack[--depth].block;
			continue;
		}
		next = graph->edges.items[top->next_edge++];
		if (blocks[next].rank == UNRANKED) {
			blocks[next].rank = first;
			stack[depth++] = (struct visit){ next, blocks[next].first_edge };
		}
	}
	for (size_t low = first, high = graph->order.count - 1; low < high; low++, high--) {
		uint32_t block = order[low];

		order[low] = order[high];
		order[high] = block;
	}
	for (uint32_t rank = first; rank < graph->order.count; rank++) {
		blocks[order[rank]].rank = rank;
		blocks[order[rank]].root = first;
	}
}

static bool rank_blocks(struct control_flow_graph *graph, struct pool *pool, uint32_t entry)
{
	struct visit *stack = calloc(graph->blocks.count + 1, sizeof(*stack));
	bool ok = pool_check(pool, stack && vec_reserve(&graph->order, graph->blocks.count));

	if (ok)
		rank_from(graph, entry, stack);
	/* Landing pads, and what only a patched instruction leads to. */
	for (uint32_t i = 0; ok && i + 1 < graph->blocks.count; i++)
		if (graph->blocks.items[i].rank == UNRANKED)
			rank_from(graph, i, stack);
	free(stack);
	return ok;
}

static void mark_loop_heads(struct control_flow_graph *graph)
{
	vec_for_each(index, &graph->order) {
		const struct graph_block *block = &graph->blocks.items[*index];

		for (uint32_t edge = block->first_edge; edge < block->end_edge; edge++) {
			struct graph_block *next = &graph->blocks.items[graph->edges.items[edge]];

			next->is_loop_head |=
				next->root == block->root && next->rank <= block->rank;
		}
	}
}

static int compare_instructions(const void *left, const void *right)
{
	return COMPARE(((const struct graph_instruction *)left)->address,
		       ((const struct graph_instruction *)right)->address);
}

bool graph_link(struct control_flow_graph *graph, struct pool *pool, uint64_t entry)
{
	struct graph_instruction *first;

	vec_sort(&graph->instructions, compare_instructions);
	first = instruction_at(graph, entry);
	if (!first)
		return false;
	first->is_target = true;
	if (!cut_blocks(graph, pool))
		return false;
	vec_for_each(block, &graph->blocks) {
		block->first_edge = (uint32_t)graph->edges.count;
		if (block->first < block->end)
			add_edges(graph, pool, block);
		else
			add_switch_edges(graph, pool);
		block->end_edge = (uint32_t)graph->edges.count;
	}
	if (!rank_blocks(graph, pool, first->block))
		return false;
	mark_loop_heads(graph);
	return true;
}

void graph_deinit(struct control_flow_graph *graph)
{
	vec_deinit(&graph->instructions);
	vec_deinit(&graph->blocks);
	vec_deinit(&graph->edges);
	vec_deinit(&graph->order);
}
