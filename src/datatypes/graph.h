/* The control-flow graph of one function. */
#ifndef DATATYPES_GRAPH_H
#define DATATYPES_GRAPH_H

#include "datatypes/locals.h"

#define GRAPH_MAX_INSTRUCTIONS 100000

struct graph_instruction {
	uint64_t address;
	struct operation operation;
	struct callee callee;
	uint32_t block;
	bool is_target;
};

struct graph_block {
	/* Indexes of instructions, and of the graph's edges. */
	uint32_t first, end, first_edge, end_edge;
	/* Its place in the graph's order. */
	uint32_t rank;
	/* The rank of the first block of those that one root leads to. 0 from the entry. */
	uint32_t root;
	bool is_loop_head;
};

/* All zeros is an empty one. */
struct control_flow_graph {
	/* By address. */
	VEC(struct graph_instruction) instructions;
	/* The last has no instructions. It leads from every indirect jump to every block that
	 * nothing else leads to, which is what the cases of a switch look like. */
	VEC(struct graph_block) blocks;
	/* The blocks that they lead to. */
	VEC(uint32_t) edges;
	/* The entry, and then each block after those that lead to it, loops apart. */
	VEC(uint32_t) order;
};

/* Decodes one part of the function, as far as that can be done. False if it is too long. */
bool graph_add_code(struct control_flow_graph *graph, struct image *image,
		    const struct locals *locals, uint64_t start, uint64_t end);
/* False if there is no instruction at @entry. */
bool graph_link(struct control_flow_graph *graph, struct pool *pool, uint64_t entry);
/* The first instruction at or after @address, or their count. */
size_t graph_find(const struct control_flow_graph *graph, uint64_t address);
void graph_deinit(struct control_flow_graph *graph);

#endif
