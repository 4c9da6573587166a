/*
 * Follows types through one function.
 *
 * DWARF says which registers hold which pointers, but only for variables that the source
 * names and the compiler kept. So each instruction is run on what is known of its operands:
 * a load of a pointer member gives a pointer to that member's type, an addition moves the
 * offset, a scaled index leaves a stride, a spill is remembered. Where paths meet, only what
 * holds on all of them is kept, and loops are run until nothing changes.
 */
#ifndef DATATYPES_TYPEFLOW_H
#define DATATYPES_TYPEFLOW_H

#include "datatypes/graph.h"

#define STATE_SLOTS 32

/* Eight bytes of the stack. */
struct stack_slot {
	uint64_t offset;
	uint32_t frame;
	struct value value;
};

struct flow_state {
	struct value registers[REGISTER_COUNT];
	uint32_t slot_count;
	struct stack_slot slots[STATE_SLOTS];
};

/* What was found out about one instruction. */
struct type_finding {
	/* Where each part of its access goes. */
	struct value targets[2];
	/* It saves or restores a register for the caller. */
	bool is_linkage;
	/* What its first two results turned out to point to, further on. */
	struct value later[2];
};

struct typeflow {
	struct image *image;
	const struct control_flow_graph *graph;
	/* The facts that hold at instruction N are live[live_from[N]] to live[live_from[N + 1]]. */
	const struct local_fact **live;
	uint32_t *live_from;
	/* One for each instruction. */
	struct type_finding *findings;
	bool has_learnt;
	/* Offsets from the CFA: the lowest whose address was taken, and those of saved registers.
	 */
	int64_t escaped_from;
	uint64_t saved[REGISTER_COUNT];
};

/* Fills @findings, which are all zeros, for a linked graph. False if it finds no end. */
bool typeflow_run(struct image *image, const struct control_flow_graph *graph,
		  const struct locals *locals, struct type_finding *findings);
/* Runs instruction @at. */
void typeflow_step(struct typeflow *flow, struct flow_state *state, uint32_t at);

/* Ids: of what the registers held on entry, of an instruction's results, and of meetings. */
#define IDS_PER_INSTRUCTION 8
#define FIRST_RESULT_ID 64
#define FIRST_MEETING_ID (1U << 31)

static inline uint32_t entry_id(unsigned number)
{
	return number + 1;
}

#endif
