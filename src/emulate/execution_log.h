/*
 * What an emulated program executed, as text: the truth that tests hold a decoded
 * trace against. It is made from QEMU's blocks, and knows nothing of waypoints,
 * filters or packets. docs/emulation.md gives the format.
 */
#ifndef EMULATE_EXECUTION_LOG_H
#define EMULATE_EXECUTION_LOG_H

#include "emulate/guest_memory.h"

struct execution_log {
	struct output output;
	bool with_order;
	/* Of a whole machine: lines also say where IRQs were masked. */
	bool is_system;
	VEC(struct log_tally) tallies;
	struct map tally_of_run, file_of_path;
};

/* All zeros can be deinitialised. */
struct sl_error *execution_log_open(struct execution_log *log, const char *path, bool with_order);
/* The task ran the first @count instructions of @block. False when memory runs out. */
bool execution_log_add(struct execution_log *log, const struct task *task,
		       const struct guest_block *block, unsigned count, bool irqs_masked);
/* The blocks must still exist. */
struct sl_error *execution_log_finish(struct execution_log *log);
void execution_log_deinit(struct execution_log *log);

#endif
