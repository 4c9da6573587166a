#include "emulate/speculation.h"

#include "base/map.h"

/* The longest cancel in OpenCSD's ete_spec captures. */
#define WRONG_PATH_MAX_ATOMS 4
/* In its maxspec78_commopt0, one commit in so many leaves an element outstanding. */
#define PARTIAL_COMMIT_ODDS 14
#define WRONG_ADDRESS_ODDS 4

/* The depths at which that capture commits, as 32 quantiles. */
static const uint8_t commit_depths[] = { 1, 2, 3, 4, 4, 4, 4, 5, 5, 5, 6, 6, 6, 6, 6, 6,
					 6, 6, 6, 6, 6, 6, 6, 7, 7, 7, 7, 8, 8, 8, 8, 11 };

static uint32_t draw(struct speculation *speculation, uint32_t choices)
{
	return (uint32_t)(hash_pair(speculation->draws++, 0) >> 32) % choices;
}

/* How many atoms will follow a wrong guess. Makes room for them and for the guess. */
static unsigned plan_wrong_path(struct speculation *speculation, struct etm_encoder *encoder)
{
	uint32_t limit = encoder->features.max_speculation;
	unsigned count = draw(speculation, MIN(WRONG_PATH_MAX_ATOMS + 1, limit));

	if (encoder->uncommitted + 1 + count > limit)
		etm_encode_commit(encoder, encoder->uncommitted);
	return count;
}

/* The emulator never ran this path, so it is made up: it does not follow the code. */
static void trace_wrong_path(struct speculation *speculation, struct etm_encoder *encoder,
			     unsigned count)
{
	while (count--) {
		bool taken = draw(speculation, 2);

		etm_encode_atom(encoder, taken);
		if (taken && !draw(speculation, WRONG_ADDRESS_ODDS))
			etm_encode_address(encoder,
					   encoder->addresses[0] ^ 4ULL * draw(speculation, 1024));
	}
}

static bool guess_direction(struct speculation *speculation, struct etm_encoder *encoder,
			    uint64_t site, bool taken)
{
	int8_t *counter =
		&speculation->counters[(site ^ speculation->outcomes << 4) % PREDICTOR_ENTRIES];
	bool guess = *counter >= 0;

	*counter = (int8_t)(taken ? MIN(*counter + 1, 1) : MAX(*counter - 1, -2));
	speculation->outcomes = speculation->outcomes << 1 | taken;
	if (guess == taken)
		return false;
	unsigned count = plan_wrong_path(speculation, encoder);

	etm_encode_atom(encoder, guess);
	trace_wrong_path(speculation, encoder, count);
	etm_encode_cancel(encoder, count, true);
	return true;
}

/* A wrong target is cancelled with its branch, which is then traced again. */
static void guess_target(struct speculation *speculation, struct etm_encoder *encoder,
			 uint64_t site, uint64_t target)
{
	uint64_t guess = speculation->targets[site % PREDICTOR_ENTRIES];

	speculation->targets[site % PREDICTOR_ENTRIES] = target;
	if (!guess || guess == target)
		return;
	unsigned count = plan_wrong_path(speculation, encoder);

	etm_encode_atom(encoder, true);
	etm_encode_address(encoder, guess);
	trace_wrong_path(speculation, encoder, count);
	etm_encode_cancel(encoder, count + 1, false);
}

bool speculation_guess(struct speculation *speculation, struct etm_encoder *encoder,
		       const struct stretch *stretch, bool taken, uint64_t next_address)
{
	uint64_t site = stretch->address / 4 + stretch->count;

	if (stretch->last.flags & INSN_CONDITIONAL)
		return guess_direction(speculation, encoder, site, taken);
	if (stretch->last.kind == INSN_INDIRECT &&
	    !(stretch->last.flags & (INSN_RETURN | INSN_EXCEPTION_RETURN)))
		guess_target(speculation, encoder, site, next_address);
	return false;
}

void speculation_advance(struct speculation *speculation, struct etm_encoder *encoder)
{
	uint32_t depth = encoder->uncommitted;

	if (depth < MIN(speculation->commit_depth, encoder->features.max_speculation))
		return;
	etm_encode_commit(encoder, depth - (depth > 1 && !draw(speculation, PARTIAL_COMMIT_ODDS)));
	speculation->commit_depth = commit_depths[draw(speculation, ARRAY_SIZE(commit_depths))];
}
