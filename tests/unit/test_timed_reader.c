/* A replay must agree with a tally, in either order and however often the cache is emptied. */
#include "api/recording.h"
#include "check.h"
#include "config.h"
#include "engine/rows.h"
#include "engine/timed_reader.h"

static void add_passage(struct rows *rows, const struct passage *passage)
{
	for (const struct moment *moment = passage->moments;
	     moment < passage->moments + passage->count; moment++) {
		uint32_t row;

		if (moment_mark(passage, moment))
			continue;
		row = rows_find(rows, moment_block(passage, moment), NULL, passage->source->cpu);
		CHECK(row != MAP_NONE);
		rows->list.items[row].count++;
		rows->list.items[row].taken += EDGE_TAKEN(moment->edge);
		rows_add_cycles(rows, row, moment->fine_cycles);
	}
}

/* The same however the rows are ordered or divided. Frees @tally. */
static uint64_t digest_of(struct tally *tally)
{
	uint64_t digest = hash_pair(tally->ledger.cycles, tally->ledger.unattributed_cycles);

	vec_for_each(row, &tally->rows)
		digest += hash_pair(row->block.offset, row->block.size_bytes) *
			  (row->count + (row->taken << 20) + (row->cycles << 40));
	vec_for_each(gap, &tally->ledger.gaps)
		digest += hash_pair(hash_pair(gap->reason, gap->count), gap->size_bytes);
	tally_deinit(tally);
	return digest;
}

static uint64_t replay_digest(const struct run_options *options, enum replay_order order)
{
	const struct passage *passage;
	struct tally tally = { 0 };
	struct rows rows = { 0 };
	struct replay *replay;
	int open_streams = 0;

	CHECK_OK(replay_create(options, order, &replay));
	for (;;) {
		CHECK_OK(replay_next(replay, &passage));
		if (!passage)
			break;
		open_streams += passage->starts - passage->ends;
		add_passage(&rows, passage);
	}
	CHECK_EQUAL(open_streams, 0);
	CHECK(rows_finish(&rows, &tally));
	CHECK_OK(replay_ledger(replay, &tally.ledger));
	rows_deinit(&rows);
	replay_destroy(replay);
	return digest_of(&tally);
}

static void compare(const char *name)
{
	struct sl_recording *handle;
	struct tally tally;
	uint64_t expected;

	CHECK_OK(sl_recording_open(check_corpus(name), NULL, &handle));
	CHECK_OK(run_tally(&handle->run, TALLY_BY_CPU, &tally));
	CHECK(tally.rows.count);
	expected = digest_of(&tally);
	/* With this, even sources that give no timestamps take turns. */
	vec_for_each(source, &handle->recording.sources)
		if (source->protocol >= PROTOCOL_ETMV4)
			source->etm4.configr |= 1U << 11;
	for (handle->run.cache_bytes = 0; handle->run.cache_bytes < 2; handle->run.cache_bytes++) {
		CHECK_EQUAL(replay_digest(&handle->run, REPLAY_BY_FRAGMENT), expected);
		CHECK_EQUAL(replay_digest(&handle->run, REPLAY_BY_TIME), expected);
	}
	sl_recording_close(handle);
}

TEST(every_block_has_the_tallys_counts_and_cycles)
{
	compare("opencsd/snapshots-ete/texit-poe2");
	compare("opencsd/snapshots-ete/maxspec78_commopt0");
	compare("opencsd/snapshots/juno_r1_1");
	compare("opencsd/snapshots/bugfix-exact-match");
	if (HAVE_OPENCSD)
		compare("opencsd/snapshots/TC2");
}
