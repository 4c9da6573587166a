/* What the command cannot show: that seams hold, and that emptying the cache changes nothing. */
#include "check.h"
#include "engine/run.h"
#include "formats/input.h"

struct opened {
	struct recording recording;
	struct code_store *store;
	struct space *space;
};

struct outcome {
	/* The same for equal tallies, however their rows are ordered or divided. */
	uint64_t digest;
	uint64_t instructions, done_bytes;
	bool started_again;
};

static void note_progress(void *context, uint64_t done_bytes, UNUSED uint64_t total_bytes)
{
	struct outcome *outcome = context;

	outcome->started_again |= done_bytes < outcome->done_bytes;
	outcome->done_bytes = done_bytes;
}

static struct outcome count(const char *name, unsigned threads, size_t cache_bytes)
{
	const char *path = check_corpus(name);
	struct outcome outcome = { 0 };
	struct opened opened = { 0 };
	struct run_options options = { .recording = &opened.recording,
				       .threads = threads,
				       .cache_bytes = cache_bytes,
				       .progress = note_progress,
				       .progress_context = &outcome };
	struct tally tally;

	CHECK_OK(input_open(path, &(struct input_options){ 0 }, &opened.recording));
	CHECK_OK(code_store_create(&opened.recording, &(struct code_options){ 0 }, &opened.store));
	CHECK_OK(space_create(&opened.recording, opened.store, &opened.space));
	options.space = opened.space;
	CHECK_OK(run_tally(&options, 0, &tally));
	vec_for_each(row, &tally.rows) {
		uint64_t block = hash_pair(row->block.offset, row->block.size_bytes);

		outcome.digest += hash_pair(block, 1) * row->count +
				  hash_pair(block, 2) * row->taken +
				  hash_pair(block, 3) * row->cycles;
	}
	outcome.instructions = tally.ledger.instructions;
	tally_deinit(&tally);
	space_destroy(opened.space);
	code_store_destroy(opened.store);
	recording_deinit(&opened.recording);
	return outcome;
}

TEST(the_seams_of_a_real_capture_hold)
{
	struct outcome one = count("opencsd/snapshots/bugfix-exact-match", 1, 0);
	struct outcome many = count("opencsd/snapshots/bugfix-exact-match", 3, 0);

	CHECK_EQUAL(many.instructions, 7581461);
	CHECK_EQUAL(many.digest, one.digest);
	CHECK(!many.started_again);
}

TEST(emptying_the_cache_after_every_chunk_changes_nothing)
{
	static const char *const names[] = { "opencsd/snapshots/bugfix-exact-match",
					     "opencsd/snapshots/juno_r1_1",
					     "opencsd/snapshots-ete/texit-poe2" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		CHECK_EQUAL(count(names[i], 1, 1).digest, count(names[i], 1, 0).digest);
}
