/* Accesses to data, each with its name if it has one: from a sample, or from a traced instruction.
 */
#ifndef ANALYSIS_DATA_ACCESSES_H
#define ANALYSIS_DATA_ACCESSES_H

#include "analysis/sampling.h"
#include "datatypes/access.h"
#include "sightline_data.h"

/* Beyond those of enum access_reason. */
enum data_reason {
	UNNAMED_NO_ADDRESS = UNNAMED_REASON_COUNT,
	UNNAMED_FETCH,
	DATA_REASON_COUNT,
};

struct counted_access {
	struct access named;
	/* An enum access_reason or data_reason, if there is no name. */
	unsigned reason;
	uint64_t count;
	/* Who ran. */
	struct keys keys;
	/* The instruction; @code is NULL if it is in none. */
	struct code *code;
	uint64_t offset;
	/* The rest is for a sample. NULL in a trace. */
	const struct placed_sample *placed;
	uint64_t ip, address;
	bool has_address;
};

/* Set @namer and @run, and zero the rest. */
struct access_finder {
	struct namer *namer;
	const struct run_options *run;
	struct vicinity *vicinities, *last_vicinity;
	/* Thread pointers and per-CPU offsets, as accesses have given them away. */
	VEC(uint64_t) bases;
	struct map base_of_owner;
	/* How often those have changed. */
	uint32_t lessons;
};

void access_finder_deinit(struct access_finder *finder);

/* False if the sample has no data address. */
bool sample_data_address(const struct sample *sample, uint64_t *ret);
struct sl_error *access_of_sample(struct access_finder *finder, struct sampling *sampling,
				  const struct placed_sample *placed, struct counted_access *ret);
/* Shows @visit every access of every instruction in @tally. */
struct sl_error *accesses_of_tally(struct access_finder *finder, const struct tally *tally,
				   struct sl_error *(*visit)(void *context,
							     const struct counted_access *access),
				   void *context);

const char *data_reason_name(unsigned reason);
const char *data_reason_advice(unsigned reason);

void counts_add(struct sl_data_counts *counts, const struct sl_data_counts *more);

#endif
