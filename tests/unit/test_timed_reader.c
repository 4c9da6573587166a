/*
 * A timed reader must agree with a tally, in either order and however often the cache is emptied.
 */
#include "api/recording.h"
#include "check.h"
#include "config.h"
#include "engine/rows.h"
#include "engine/timed_reader.h"

static void add_batch(struct rows *rows, const struct timed_batch *batch)
{
	for (const struct timed_block *timed = batch->timed_blocks;
	     timed < batch->timed_blocks + batch->count; timed++) {
		uint32_t row;

		if (timed_batch_mark(batch, timed))
			continue;
		row = rows_find(rows, timed_batch_block(batch, timed), NULL, batch->source->cpu);
		CHECK(row != MAP_NONE);
		rows->list.items[row].count++;
		rows->list.items[row].taken += EDGE_TAKEN(timed->edge);
		rows_add_cycles(rows, row, timed->fine_cycles);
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

static uint64_t timed_reader_digest(const struct run_options *options, enum read_order order)
{
	const struct timed_batch *batch;
	struct tally tally = { 0 };
	struct rows rows = { 0 };
	struct timed_reader *reader;
	int open_streams = 0;

	CHECK_OK(timed_reader_create(options, order, &reader));
	for (;;) {
		CHECK_OK(timed_reader_next(reader, &batch));
		if (!batch)
			break;
		open_streams += batch->starts - batch->ends;
		add_batch(&rows, batch);
	}
	CHECK_EQUAL(open_streams, 0);
	CHECK(rows_finish(&rows, &tally));
	CHECK_OK(timed_reader_ledger(reader, &tally.ledger));
	rows_deinit(&rows);
	timed_reader_destroy(reader);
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
		CHECK_EQUAL(timed_reader_digest(&handle->run, READ_BY_FRAGMENT), expected);
		CHECK_EQUAL(timed_reader_digest(&handle->run, READ_BY_TIME), expected);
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
