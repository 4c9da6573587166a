/* One pass over a recording, to learn where its flow breaks and whose trace that costs. */
#ifndef ANALYSIS_LOSS_ACCOUNTING_H
#define ANALYSIS_LOSS_ACCOUNTING_H

#include "analysis/loss/breaks.h"
#include "engine/run.h"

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
	struct breaks breaks;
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
