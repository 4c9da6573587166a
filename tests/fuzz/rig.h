/* Decoding one trace unit's bytes against code in memory, into a flow that can be compared. */
#ifndef FUZZ_RIG_H
#define FUZZ_RIG_H

#include "engine/run.h"
#include "fuzz.h"

/* Beside the kinds of mark. Its values are start, end, instructions, and ISA * 2 + taken. */
#define FLOW_RANGE 100

/* rig.c says what the values of each kind of mark are. */
struct flow_element {
	uint64_t kind, values[4];
};

typedef VEC(struct flow_element) flow_list;

/* All zeros is one with nothing added. It must not move once it is started. */
struct rig {
	struct recording recording;
	struct code_store *store;
	struct space *space;
};

/* The bytes that these two are given must outlive the rig. */
void rig_add_code(struct rig *rig, uint64_t address, struct reader code);
/* Only the registers and the profile of @source are needed. */
void rig_start(struct rig *rig, struct trace_source source, struct reader trace);
void rig_deinit(struct rig *rig);

/* @kinds is a mask of the marks to keep. Also checks that a tally gives the same totals. */
flow_list rig_decode(const struct rig *rig, struct run_options options, unsigned kinds);
/* Fails, showing where they part, unless they are equal. Releases @actual. */
void require_flow(const flow_list *expected, flow_list actual, const char *decoder);

#endif
