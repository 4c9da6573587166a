/* One pass over a recording, to learn where its flow breaks and whose trace that costs. */
#ifndef ANALYSIS_LOSS_ACCOUNTING_H
#define ANALYSIS_LOSS_ACCOUNTING_H

#include "engine/run.h"

enum pause_kind {
	PAUSE_FILTER,
	PAUSE_KERNEL,
	PAUSE_USER,
	PAUSE_KIND_COUNT,
};

/* An instruction. @code is NULL for none. */
struct code_position {
	struct code *code;
	uint64_t offset, address;
};

struct flow_break {
	/* GAP_NONE for a pause. */
	enum gap_reason reason;
	enum pause_kind pause;
	const struct fragment *fragment;
	const struct thread *thread;
	int32_t cpu;
	uint64_t position, earliest_ns, latest_ns;
	struct code_position before, after;
	struct code *code;
};

struct account {
	/* One or the other. */
	const struct thread *thread;
	int32_t cpu;
	uint64_t instructions, losses, skipped_bytes, skipped_branches;
	/* One bit for each enum gap_reason. */
	uint64_t reasons;
};

typedef VEC(struct account) account_list;

struct loss_accounting {
	account_list cpus, threads;
	/* The first losses for each reason, and the first pause of each kind. */
	VEC(struct flow_break) breaks;
	uint64_t losses[GAP_REASON_COUNT], pauses[PAUSE_KIND_COUNT];
	/* One bit for each reason in the ledger, which also has what no stream shows. */
	uint64_t reasons;
	/* Followed or not. */
	uint64_t user_branches, kernel_branches;
};

#define REASON_BIT(reason) (1ULL << (reason))

/* @ret starts as zeros. The caller deinitialises it even on failure. */
struct sl_error *loss_accounting_run(const struct run_options *options,
				     struct loss_accounting *ret);
void loss_accounting_deinit(struct loss_accounting *accounting);

#endif
