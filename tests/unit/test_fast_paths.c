/*
 * Seeded traces of every kind of trace unit, over code in small pieces that come, go and
 * change. Whichever fast paths are on, the tape and the tally must be the general path's.
 */
#include "check.h"
#include "engine/run.h"

#define SEEDS 64
#define FRAGMENTS 4
#define FRAGMENT_BYTES 17000
#define WORDS 192
#define PIECE_MAX_WORDS 24
#define EVENTS_MAX 256
#define TEXT 0x5500400000ULL
#define PID 100

#define NOP 0xd503201fU
#define ISB 0xd5033fdfU
#define RET 0xd65f03c0U
#define BLR 0xd63f0000U
#define ERET 0xd69f03e0U
#define B 0x14000000U
#define BL 0x94000000U
#define CBZ 0x34000000U

/* The low bits of a seed. */
enum trait {
	DENSE = 1 << 0,
	SPECULATES = 1 << 1,
	COUNTS_CYCLES = 1 << 2,
	HAS_RETURN_STACK = 1 << 3,
	IS_ETE = 1 << 4,
	IS_DAMAGED = 1 << 5,
	IS_SHALLOW = 1 << 6,
	LACKS_CODE = 1 << 7,
};

struct machine {
	uint64_t random;
	unsigned traits, max_speculation, speculative;
	uint32_t words[WORDS], pieces[EVENTS_MAX][PIECE_MAX_WORDS];
	unsigned pc, returns[8], return_count;
	uint64_t history[3];
	/* Not yet in a packet, oldest in bit 0. */
	uint32_t atoms;
	unsigned atom_count;
	uint8_t traces[FRAGMENTS][FRAGMENT_BYTES + 512], *out;
	struct recording recording;
};

static unsigned below(struct machine *machine, unsigned limit)
{
	return (unsigned)(check_random(&machine->random) >> 16) % limit;
}

static bool one_in(struct machine *machine, unsigned count)
{
	return !below(machine, count);
}

static uint32_t make_word(struct machine *machine, unsigned at)
{
	uint32_t distance = below(machine, WORDS) - at;
	unsigned kind = below(machine, 100);

	if (at == WORDS - 1 || kind < 8)
		return RET;
	if (kind < 40)
		return CBZ | (distance & 0x7ffff) << 5;
	if (kind < 50)
		return (kind < 43 ? B : BL) | (distance & 0x3ffffff);
	return kind < 53 ? BLR : kind == 53 ? ISB : kind == 54 ? ERET : NOP;
}

/* Writes new words, and tells the recording of them unless they are to be @missing. */
static void write_piece(struct machine *machine, unsigned first, unsigned count, bool missing)
{
	struct recording *recording = &machine->recording;
	uint32_t *bytes = machine->pieces[recording->events.count];
	struct event event = { .kind = EVENT_MAP, .pid = PID, .tid = PID, .cpu = ID_UNKNOWN };

	for (unsigned i = 0; i < count; i++)
		bytes[i] = machine->words[first + i] = make_word(machine, first + i);
	event.map = (struct map_event){ .kind = MAP_KIND_BYTES,
					.executable = true,
					.start = TEXT + 4ULL * first,
					.size_bytes = 4ULL * count,
					.bytes = (const uint8_t *)bytes };
	CHECK(missing || vec_push(&recording->events, event));
}

static void put(struct machine *machine, unsigned byte)
{
	*machine->out++ = (uint8_t)byte;
}

/* A field of seven bits a byte, with any payload. */
static void put_field(struct machine *machine, unsigned size_bytes)
{
	while (--size_bytes)
		put(machine, 0x80 | below(machine, 0x80));
	put(machine, below(machine, one_in(machine, 2) ? 16 : 0x80));
}

static void flush_atoms(struct machine *machine)
{
	static const uint8_t headers[] = { 0, 0xf6, 0xd8, 0xf8 };

	while (machine->atom_count) {
		unsigned taken = (unsigned)__builtin_ctz(~machine->atoms);
		unsigned count = MIN(machine->atom_count, 3);

		if (taken >= 4) {
			count = taken;
			put(machine, 0xc0 + count - 4);
		} else {
			put(machine, headers[count] | (machine->atoms & ((1U << count) - 1)));
		}
		machine->atoms >>= count;
		machine->atom_count -= count;
	}
}

static void put_atom(struct machine *machine, bool taken)
{
	machine->atoms |= (uint32_t)taken << machine->atom_count++;
	machine->speculative = MIN(machine->speculative + 1, machine->max_speculation);
	if (machine->atom_count == 24)
		flush_atoms(machine);
}

static void put_address(struct machine *machine, unsigned word)
{
	uint64_t address = TEXT + 4ULL * word, changed = address ^ machine->history[0];
	uint64_t packed = (address & ~0xffffULL) | (address >> 1 & 0x7f00) | (address >> 2 & 0x7f);
	unsigned age = below(machine, 3);

	flush_atoms(machine);
	if (machine->history[age] == address) {
		put(machine, 0x90 + age);
	} else if (changed >> 17 || one_in(machine, 4)) {
		bool is_whole = changed >> 32 || one_in(machine, 2);

		put(machine, is_whole ? 0x9d : 0x9a);
		for (unsigned i = 0; i < (is_whole ? 8 : 4); i++)
			put(machine, packed >> 8 * i & 0xff);
	} else {
		put(machine, 0x95);
		put(machine, (address >> 2 & 0x7f) | (changed >> 9 ? 0x80 : 0));
		if (changed >> 9)
			put(machine, address >> 9 & 0xff);
	}
	memmove(machine->history + 1, machine->history, 2 * sizeof(address));
	machine->history[0] = address;
}

static void put_sync(struct machine *machine)
{
	flush_atoms(machine);
	memset(machine->out, 0, 11);
	machine->out += 11;
	put(machine, 0x80);
	/* Trace Info, with the speculative elements and the threshold. */
	put(machine, 0x01);
	put(machine, 0x0c);
	put(machine, machine->speculative);
	put(machine, 16);
	memset(machine->history, 0, sizeof(machine->history));
	machine->return_count = 0;
	put(machine, 0x81);
	put(machine, 0x30);
	put_address(machine, machine->pc);
}

static void put_timestamp(struct machine *machine)
{
	bool has_cycles = machine->traits & COUNTS_CYCLES;

	flush_atoms(machine);
	if (machine->traits & IS_ETE)
		put(machine, 0x88);
	put(machine, 0x02 + has_cycles);
	put_field(machine,
		  one_in(machine, 8) ? 1 + below(machine, one_in(machine, 20) ? 9 : 3) : 1);
	if (has_cycles)
		put_field(machine, 1 + below(machine, 3));
}

/* A unit that speculates has its commits in these too. */
static void put_cycles(struct machine *machine)
{
	bool commits = machine->traits & SPECULATES;
	unsigned count = MIN(machine->speculative, 1 + below(machine, 4)), form = below(machine, 7);

	flush_atoms(machine);
	if (form < 2 && (count || !commits)) {
		put(machine, 0x10 | (commits ? count - 1 : 0) << 2 | below(machine, 4));
	} else if (form < 4 && (count || !commits)) {
		put(machine, 0x0c);
		put(machine, (commits ? count - 1 : 0) << 4 | below(machine, 16));
	} else {
		put(machine, form == 6 ? 0x0f : 0x0e);
		if (commits)
			put(machine, count);
		if (form != 6)
			put_field(machine, 1 + below(machine, 3));
	}
	machine->speculative -= count;
}

static void put_timing(struct machine *machine)
{
	if (one_in(machine, machine->traits & DENSE ? 2 : 200))
		put_timestamp(machine);
	if (machine->traits & COUNTS_CYCLES && one_in(machine, 12))
		put_cycles(machine);
}

/* The atom of a conditional branch is first guessed wrongly, and some more after it. */
static void put_wrong_guess(struct machine *machine, bool taken)
{
	unsigned count = below(machine, one_in(machine, 8) ? 40 : 4);

	put_atom(machine, !taken);
	count = MIN(count, machine->max_speculation - machine->speculative);
	for (unsigned i = 0; i < count; i++) {
		if (one_in(machine, 4))
			put_address(machine, below(machine, WORDS));
		if (one_in(machine, 8))
			put_timestamp(machine);
		put_atom(machine, one_in(machine, 2));
	}
	flush_atoms(machine);
	if (count < 2) {
		put(machine, count ? 0x34 : 0x30);
	} else if (count < 5 && one_in(machine, 2)) {
		/* With one more atom, which it cancels too. */
		put(machine, 0x39 + 2 * (count - 1));
	} else {
		put(machine, 0x2f);
		put(machine, count);
	}
	machine->speculative -= count;
}

static void take_indirect(struct machine *machine, uint32_t word)
{
	bool pops = word == RET && machine->return_count && !one_in(machine, 16);

	machine->pc = pops ? machine->returns[--machine->return_count] :
			     below(machine, one_in(machine, 8) ? WORDS : 12) * 7 % WORDS;
	if (!pops || !(machine->traits & HAS_RETURN_STACK))
		put_address(machine, machine->pc);
}

static void execute(struct machine *machine)
{
	uint32_t word = machine->words[machine->pc];
	unsigned after = machine->pc + 1;
	bool is_conditional = (word & 0xff000000) == CBZ;
	bool taken = !is_conditional || (machine->pc & 1) != one_in(machine, 6);

	if (word == NOP) {
		machine->pc = after;
		return;
	}
	if (is_conditional && machine->traits & SPECULATES && one_in(machine, 6))
		put_wrong_guess(machine, taken);
	else
		put_atom(machine, taken);
	if (word == RET || word == BLR || word == ERET)
		take_indirect(machine, word);
	else if (word == ISB || !taken)
		machine->pc = after;
	else
		machine->pc +=
			is_conditional ? (int32_t)(word << 8) >> 13 : (int32_t)(word << 6) >> 6;
	if (word == BLR || (word & 0xfc000000) == BL) {
		if (machine->return_count == ARRAY_SIZE(machine->returns))
			memmove(machine->returns, machine->returns + 1,
				--machine->return_count * sizeof(after));
		machine->returns[machine->return_count++] = after;
	}
	put_timing(machine);
}

/* Commits, and interrupts, which also end the loops that have no way out. */
static void put_other(struct machine *machine)
{
	if (machine->speculative && one_in(machine, 10)) {
		unsigned count = 1 + below(machine, machine->speculative);

		flush_atoms(machine);
		put(machine, 0x2d);
		put(machine, count);
		machine->speculative -= count;
	}
	if (one_in(machine, 1500)) {
		flush_atoms(machine);
		put(machine, 0x06);
		put(machine, 14 << 1 | 1);
		put_address(machine, machine->pc);
		machine->speculative = MIN(machine->speculative + 1, machine->max_speculation);
		machine->pc = below(machine, WORDS);
		put_address(machine, machine->pc);
	}
}

static void add_fragment(struct machine *machine, uint8_t *bytes)
{
	struct recording *recording = &machine->recording;
	struct fragment fragment = { .bytes = bytes, .cpu = ID_UNKNOWN, .pid = PID, .tid = PID };
	const uint8_t *next_sync = machine->out = bytes;

	machine->speculative = 0;
	while (machine->out < bytes + FRAGMENT_BYTES) {
		if (machine->out >= next_sync) {
			put_sync(machine);
			next_sync += 3000;
		}
		execute(machine);
		put_other(machine);
	}
	flush_atoms(machine);
	fragment.size_bytes = (size_t)(machine->out - bytes) - below(machine, 4);
	for (unsigned left = machine->traits & IS_DAMAGED ? 30 : 0; left; left--)
		bytes[below(machine, fragment.size_bytes)] ^= 1U << below(machine, 8);
	fragment.first_event = fragment.end_event = (uint32_t)recording->events.count;
	CHECK(vec_push(&recording->fragments, fragment));
}

static void make_recording(struct machine *machine, unsigned seed)
{
	struct trace_source source = { .name = "unit",
				       .protocol = seed & IS_ETE ? PROTOCOL_ETE : PROTOCOL_ETMV4,
				       .arch_version = 8,
				       .fixed_pid = PID };

	machine->random = seed + 1;
	machine->traits = seed;
	machine->max_speculation = !(seed & SPECULATES) ? 0 : seed & IS_SHALLOW ? 16 : 0x78;
	source.etm4.configr =
		1 << 11 | !!(seed & COUNTS_CYCLES) << 4 | !!(seed & HAS_RETURN_STACK) << 12;
	source.etm4.idr0 = 0x08800ea1 | (seed & SPECULATES ? 0 : 1 << 29);
	source.etm4.idr1 = 0x4100f400;
	source.etm4.idr8 = machine->max_speculation;
	source.etm4.devarch = seed & IS_ETE ? 0x47715a13 : 0;
	machine->recording = (struct recording){ .kind = RECORDING_PERF, .path = "made" };
	CHECK(vec_push(&machine->recording.sources, source));
	for (unsigned first = 0, count; first < WORDS; first += count) {
		count = 1 + below(machine, PIECE_MAX_WORDS);
		count = MIN(count, WORDS - first);
		write_piece(machine, first, count, seed & LACKS_CODE && one_in(machine, 6));
	}
	for (unsigned i = 0; i < FRAGMENTS; i++) {
		add_fragment(machine, machine->traces[i]);
		for (unsigned left = below(machine, 4); left; left--)
			write_piece(machine, below(machine, WORDS - 4), 1 + below(machine, 3),
				    false);
	}
	/* Threads meet views in any order. */
	struct fragment *fragments = machine->recording.fragments.items, second = fragments[1];

	fragments[1] = fragments[3];
	fragments[3] = second;
}

static void mix(uint64_t *digest, uint64_t a, uint64_t b)
{
	*digest = hash_pair(hash_pair(*digest, a), b);
}

static void mix_mark(uint64_t *digest, const struct mark *mark)
{
	/* How many atoms share a mark is of no account. */
	if (mark->kind == MARK_SKIPPED) {
		for (unsigned i = 0; i < mark->skipped.count; i++)
			mix(digest, mark->reason, mark->skipped.atoms >> i & 1);
		return;
	}
	mix(digest, mark->kind, mark->position);
	if (mark->kind == MARK_GAP)
		mix(digest, mark->reason + (uintptr_t)mark->gap.code,
		    mark->gap.address + mark->gap.amount);
	else if (mark->kind != MARK_CONTEXT)
		mix(digest, mark->value, 0);
}

static void mix_steps(uint64_t *digest, const struct tape *tape, size_t first, size_t end)
{
	const struct graph *graph = tape->graph;

	for (const struct step *step = tape->steps.items + first; first < end; first++, step++) {
		struct path path = graph->paths.items[step->path];

		for (uint32_t i = 0; i < path.edge_count; i++) {
			uint32_t edge = graph->edges.items[path.first_edge + i];
			const struct block *block = &graph->blocks.items[EDGE_BLOCK(edge)];

			mix(digest,
			    block->offset + graph_bias(graph, EDGE_BLOCK(edge), step->mapping),
			    (uintptr_t)block->code + 2ULL * block->size_bytes + EDGE_TAKEN(edge));
		}
	}
}

struct timestamp {
	uint64_t position, value;
	/* TAPE_FEW_TIMESTAMPS may not leave it out. */
	bool gives_order;
};

struct tape_digest {
	/* Of all but the timestamps; of those. */
	uint64_t flow, times;
	VEC(struct timestamp) timestamps;
	bool owes_timestamp;
};

static void digest_mark(struct tape_digest *digest, const struct mark *mark)
{
	uint64_t last = digest->timestamps.count ? vec_last(&digest->timestamps)->value : 0;

	if (mark->kind != MARK_TIMESTAMP) {
		mix_mark(&digest->flow, mark);
		digest->owes_timestamp |= mark->kind == MARK_SYNC || mark->kind == MARK_TRACE_ON ||
					  mark->kind == MARK_EXCEPTION ||
					  (mark->kind == MARK_CONTEXT && mark->context.traced);
		return;
	}
	mix(&digest->times, digest->flow, 0);
	mix_mark(&digest->times, mark);
	CHECK(vec_push(&digest->timestamps,
		       (struct timestamp){ mark->position, mark->value,
					   digest->owes_timestamp || (last ^ mark->value) >> 7 }));
	digest->owes_timestamp = false;
}

static struct tape_digest read_tapes(const struct run_options *options, unsigned economies)
{
	struct tape_digest digest = { 0 };
	struct tape_reader *tapes;
	const struct tape *tape;

	CHECK_OK(tape_reader_create(options, economies, &tapes));
	while (CHECK_OK(tape_reader_next(tapes, &tape)), tape) {
		tape_for_each_slice(slice, tape) {
			mix_steps(&digest.flow, tape, slice.first, slice.end);
			if (slice.mark)
				digest_mark(&digest, slice.mark);
		}
	}
	tape_reader_destroy(tapes);
	return digest;
}

static uint64_t digest_tape(const struct run_options *options)
{
	struct tape_digest digest = read_tapes(options, 0);

	vec_deinit(&digest.timestamps);
	return hash_pair(digest.flow, digest.times);
}

/* The same for equal tallies, however their rows are ordered or divided. */
static uint64_t digest_tally(const struct run_options *options)
{
	uint64_t digest = 0;
	struct tally tally;

	CHECK_OK(run_tally(options, TALLY_JUMPS, &tally));
	vec_for_each(row, &tally.rows)
		digest += hash_pair((uintptr_t)row->block.code + row->block.size_bytes,
				    row->block.offset) *
			  (row->count + (row->taken << 20) + (row->cycles << 40));
	vec_for_each(jump, &tally.jumps)
		digest += hash_pair((uintptr_t)jump->from.code + jump->from.offset,
				    (uintptr_t)jump->to.code + jump->to.offset) *
			  jump->count;
	mix(&digest, tally.ledger.cycles, tally.ledger.unattributed_cycles);
	vec_for_each(gap, &tally.ledger.gaps) {
		mix(&digest, gap->count, gap->branches);
		mix(&digest, hash_bytes(gap->addresses, sizeof(gap->addresses)),
		    (uintptr_t)gap->first_fragment);
	}
	tally_deinit(&tally);
	return digest;
}

static void check_seed(struct machine *machine, unsigned seed, struct work_counts *work)
{
	static const unsigned switches[] = { 0, FAST_AVX512, FAST_VECTOR, FAST_BATCHES,
					     FAST_PATHS };
	struct run_options options = { .recording = &machine->recording,
				       .threads = 1,
				       .fast_paths_off = ~0U };
	struct code_store *store;
	struct space *space;
	uint64_t tape, tally;

	memset(machine, 0, sizeof(*machine));
	make_recording(machine, seed);
	CHECK_OK(code_store_create(&machine->recording, &(struct code_options){ 0 }, &store));
	CHECK_OK(space_create(&machine->recording, store, &space));
	options.space = space;
	tape = digest_tape(&options);
	tally = digest_tally(&options);
	/* All on, and one of the others in turn. */
	for (unsigned i = 0; i < 2; i++) {
		options.fast_paths_off =
			switches[i ? 1 + seed / 3 % (ARRAY_SIZE(switches) - 1) : 0];
		options.work = i ? NULL : work;
		if (digest_tape(&options) != tape || digest_tally(&options) != tally)
			check_fail(__FILE__, __LINE__,
				   "seed %u differs with the fast paths %#x off", seed,
				   options.fast_paths_off);
	}
	space_destroy(space);
	code_store_destroy(store);
	recording_deinit(&machine->recording);
}

TEST(fast_paths_agree_with_the_general_path)
{
	static struct machine machine;
	/* By the traits that choose the loop. One program alone may be stuck on an ERET. */
	struct work_counts sums[IS_ETE] = { 0 };

	for (unsigned i = 0; i < SEEDS; i++) {
		/* Every mix of the first six traits. */
		unsigned seed = i % IS_SHALLOW + (unsigned)hash_pair(i, 0) % 4096 * IS_SHALLOW;
		struct work_counts work = { 0 };

		check_seed(&machine, seed, &work);
		for (unsigned trait = 1; trait < IS_ETE && !(seed & IS_DAMAGED); trait *= 2)
			work_counts_add(seed & trait ? &sums[trait] : NULL, &work);
	}
	/* Or else they would agree because they are not taken. */
	for (unsigned trait = 1; trait < IS_ETE; trait *= 2)
		CHECK(sums[trait].slow_packets * 4 < sums[trait].decoded_bytes);
}

/* Adds to the counts of all timestamps, and of those that were kept. */
static void check_few_timestamps(struct run_options *options, size_t counts[2])
{
	struct tape_digest all = read_tapes(options, 0);
	struct tape_digest few = read_tapes(options, TAPE_FEW_TIMESTAMPS), slow;
	size_t kept = 0;

	options->fast_paths_off = ~0U;
	slow = read_tapes(options, TAPE_FEW_TIMESTAMPS);
	CHECK_EQUAL(few.flow, all.flow);
	CHECK_EQUAL(few.times, slow.times);
	vec_for_each(timestamp, &all.timestamps) {
		bool is_kept = kept < few.timestamps.count &&
			       few.timestamps.items[kept].position == timestamp->position &&
			       few.timestamps.items[kept].value == timestamp->value;

		CHECK(is_kept || !timestamp->gives_order);
		kept += is_kept;
	}
	CHECK_EQUAL(kept, few.timestamps.count);
	counts[0] += all.timestamps.count;
	counts[1] += kept;
	vec_deinit(&all.timestamps);
	vec_deinit(&few.timestamps);
	vec_deinit(&slow.timestamps);
}

TEST(few_timestamps_are_exact_and_give_order)
{
	static struct machine machine;
	size_t counts[2] = { 0 };

	for (unsigned seed = 0; seed < IS_DAMAGED; seed++) {
		struct run_options options = { .recording = &machine.recording, .threads = 1 };
		struct code_store *store;
		struct space *space;

		if (!(seed & DENSE))
			continue;
		memset(&machine, 0, sizeof(machine));
		make_recording(&machine, seed);
		CHECK_OK(
			code_store_create(&machine.recording, &(struct code_options){ 0 }, &store));
		CHECK_OK(space_create(&machine.recording, store, &space));
		options.space = space;
		check_few_timestamps(&options, counts);
		space_destroy(space);
		code_store_destroy(store);
		recording_deinit(&machine.recording);
	}
	CHECK(counts[1] > 0 && counts[1] < counts[0] / 2);
}
