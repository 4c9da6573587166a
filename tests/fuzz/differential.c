/*
 * The input is a run of choices. They make a program, run it, and trace it with valid
 * packets, so the true flow is known. Both decoders must give it: libopencsd guards against
 * a misreading of the architecture that this file and the native decoder might share.
 *
 * libopencsd is shown only valid trace, and none that it is known to get wrong.
 */
#include "config.h"
#include "packets.h"
#include "rig.h"

#define RETURN_STACK_DEPTH 15
#define ATOMS_MAX 64
#define EXCEPTION_IRQ 14
#define COMPARED_MARKS                                                                         \
	(1 << MARK_CONTEXT | 1 << MARK_TRACE_ON | 1 << MARK_EXCEPTION |                        \
	 1 << MARK_EXCEPTION_RETURN | 1 << MARK_TIMESTAMP | 1 << MARK_CYCLES | 1 << MARK_GAP | \
	 1 << MARK_EVENT | 1 << MARK_SKIPPED)

enum feature {
	IS_ETE = 1 << 0,
	HAS_RETURN_STACK = 1 << 1,
	COUNTS_CYCLES = 1 << 2,
	HAS_TIMESTAMPS = 1 << 3,
	TRACES_WAITS = 1 << 4,
	BROADCASTS = 1 << 5,
	CYCLES_COMMIT = 1 << 6,
	HAS_Q = 1 << 7,
};

/* A core and its trace unit. */
struct core {
	struct reader choices;
	struct image images[IMAGE_COUNT];
	unsigned features, max_speculation;
	const struct instruction *at;
	unsigned level;
	uint32_t context_id;
	uint64_t clock;

	struct packets packets;
	/* Those not yet in a packet. */
	uint64_t atoms;
	unsigned atom_count;
	unsigned speculative;
	const struct instruction *returns[RETURN_STACK_DEPTH];
	size_t return_count;
	/* The return stack gave @at, and nothing has run since. */
	bool is_predicted;

	flow_list expected;
	/* The trace has something that tests/cases marks with "opencsd". */
	bool opencsd_differs;
};

#define expect(core, kind, ...) \
	REQUIRE(vec_push(&(core)->expected, (struct flow_element){ kind, { __VA_ARGS__ } }))

static bool is_64_bit(const struct core *core)
{
	return core->at->isa == ISA_A64;
}

static const struct instruction *choose_place(struct core *core, bool in_a64)
{
	return program_choose(&core->choices, core->images, in_a64);
}

/* Beyond the unit's limit, the oldest are committed with no packet. */
static void speculate(struct core *core, unsigned count)
{
	core->speculative = MIN(core->speculative + count, core->max_speculation);
}

static void flush(struct core *core)
{
	put_atoms(&core->packets, core->atoms, core->atom_count);
	speculate(core, core->atom_count);
	core->atoms = core->atom_count = 0;
}

static void commit(struct core *core, unsigned count)
{
	if (count)
		put_count(&core->packets, 0x2d, count);
	core->speculative -= count;
}

static void settle(struct core *core)
{
	flush(core);
	commit(core, core->speculative);
}

static void add_atom(struct core *core, bool taken)
{
	if (core->atom_count == ATOMS_MAX)
		flush(core);
	core->atoms |= (uint64_t)taken << core->atom_count++;
}

static void announce_context(struct core *core)
{
	flush(core);
	put_address_and_context(&core->packets, core->at, core->level, core->context_id);
	expect(core, MARK_CONTEXT, core->level * 2U + is_64_bit(core), core->context_id);
}

static void go_elsewhere(struct core *core)
{
	unsigned choice = read_u8(&core->choices);

	core->level = choice & 3;
	core->context_id = (choice >> 2 & 3) * 0x55555555U;
	core->at = choose_place(core, choice >> 4 < 11);
	announce_context(core);
}

static const struct instruction *next_waypoint(const struct core *core,
					       const struct instruction *from)
{
	unsigned traits = DIRECT | INDIRECT | BARRIER | (core->features & TRACES_WAITS ? WAITS : 0);

	while (!(from->traits & traits))
		from++;
	return from;
}

static void expect_range(struct core *core, const struct instruction *last, bool taken)
{
	expect(core, FLOW_RANGE, core->at->address, last->address + last->size_bytes,
	       (uint64_t)(last + 1 - core->at), last->isa * 2U + taken);
	core->is_predicted = false;
}

static void push_return(struct core *core, const struct instruction *place)
{
	if (core->return_count == RETURN_STACK_DEPTH)
		memmove(core->returns, core->returns + 1,
			--core->return_count * sizeof(const struct instruction *));
	core->returns[core->return_count++] = place;
}

static void leave_exception(struct core *core)
{
	flush(core);
	if (!(core->features & IS_ETE))
		put_byte(&core->packets, 0x07);
	expect(core, MARK_EXCEPTION_RETURN, 0);
	go_elsewhere(core);
}

static bool can_return(const struct core *core)
{
	return core->return_count &&
	       (core->returns[core->return_count - 1]->isa == ISA_A64) == is_64_bit(core);
}

static void branch_indirectly(struct core *core, const struct instruction *branch)
{
	if (branch->traits & LEAVES_EXCEPTION) {
		leave_exception(core);
	} else if (can_return(core) && choose(&core->choices, 4) < 3) {
		core->at = core->returns[--core->return_count];
		core->is_predicted = true;
		core->opencsd_differs |= !!(branch->traits & CALLS);
	} else {
		core->at = choose_place(core, is_64_bit(core));
		flush(core);
		put_address(&core->packets, core->at);
	}
}

static void pass(struct core *core, const struct instruction *waypoint, bool taken)
{
	expect_range(core, waypoint, taken);
	if (taken && waypoint->traits & INDIRECT)
		branch_indirectly(core, waypoint);
	else
		core->at = taken && waypoint->target ? waypoint->target : waypoint + 1;
	if (taken && waypoint->target && core->features & BROADCASTS) {
		flush(core);
		put_address(&core->packets, core->at);
	}
	if (taken && waypoint->traits & CALLS && core->features & HAS_RETURN_STACK)
		push_return(core, waypoint + 1);
}

/* One for each bit of @outcomes below its highest. */
static void run_blocks(struct core *core, unsigned outcomes)
{
	for (; outcomes > 1; outcomes >>= 1) {
		const struct instruction *waypoint = next_waypoint(core, core->at);
		bool taken = !(waypoint->traits & CONDITIONAL) || outcomes & 1;

		add_atom(core, taken);
		pass(core, waypoint, taken);
	}
}

/* The unit traces the other outcome of a branch, and some atoms after it, then corrects that. */
static void mispredict(struct core *core)
{
	const struct instruction *waypoint = next_waypoint(core, core->at);
	unsigned choice = read_u8(&core->choices), cancelled = choice >> 1 & 3;
	bool taken = choice & 1;

	if (cancelled >= core->max_speculation || !(waypoint->traits & CONDITIONAL))
		return;
	settle(core);
	put_atoms(&core->packets, (choice >> 4) << 1 | !taken, 1 + cancelled);
	if (cancelled && choice & 8)
		put_count(&core->packets, 0x2f, cancelled);
	else
		put_byte(&core->packets,
			 cancelled < 2 ? 0x30 | cancelled << 2 : 0x38 | (cancelled - 2) << 1);
	speculate(core, 1);
	pass(core, waypoint, taken);
}

static void cancel_wrong_path(struct core *core)
{
	unsigned count;

	if (!core->max_speculation)
		return;
	flush(core);
	count = 1 + choose(&core->choices, core->max_speculation);
	put_atoms(&core->packets, read_u8(&core->choices), count);
	put_count(&core->packets, 0x2e, count);
	speculate(core, count);
	core->speculative -= count;
}

static void commit_some(struct core *core)
{
	flush(core);
	commit(core, choose(&core->choices, core->speculative + 1));
}

/* ETE can name the next branch that is taken, in place of atoms. */
static void give_source_address(struct core *core)
{
	const struct instruction *waypoint = next_waypoint(core, core->at);

	if (!(core->features & IS_ETE))
		return;
	while (waypoint->traits & CONDITIONAL && choose(&core->choices, 2))
		waypoint = next_waypoint(core, waypoint + 1);
	flush(core);
	put_source_address(&core->packets, waypoint);
	core->opencsd_differs |= core->is_predicted;
	speculate(core, 1);
	core->opencsd_differs |= !!(waypoint->traits & LEAVES_EXCEPTION);
	pass(core, waypoint, true);
}

static void interrupt(struct core *core)
{
	static const uint8_t numbers[] = { 2, 3, 4, 10, 11, 12, 14, 15 };
	unsigned number = numbers[choose(&core->choices, ARRAY_SIZE(numbers))];
	size_t room = (size_t)(next_waypoint(core, core->at) - core->at);
	const struct instruction *stop = core->at + choose(&core->choices, room + 1);

	flush(core);
	put_count(&core->packets, 0x06, number << 1 | 1);
	put_address(&core->packets, stop);
	speculate(core, 1);
	if (stop != core->at)
		expect_range(core, stop - 1, true);
	expect(core, MARK_EXCEPTION, number, stop->address);
}

static void take_exception(struct core *core)
{
	interrupt(core);
	go_elsewhere(core);
}

/* One address serves as the target of an indirect branch, and to return to. */
static void interrupt_at_target(struct core *core)
{
	const struct instruction *waypoint = next_waypoint(core, core->at);

	if ((waypoint->traits & ~CONDITIONAL) != INDIRECT)
		return;
	add_atom(core, true);
	expect_range(core, waypoint, true);
	core->at = choose_place(core, is_64_bit(core));
	flush(core);
	put_count(&core->packets, 0x06, 0x40 | EXCEPTION_IRQ << 1);
	put_address(&core->packets, core->at);
	speculate(core, 1);
	core->opencsd_differs |= !!(core->features & HAS_RETURN_STACK);
	expect(core, MARK_EXCEPTION, EXCEPTION_IRQ, core->at->address);
	go_elsewhere(core);
}

/* As a write to CONTEXTIDR does. */
static void change_context_id(struct core *core)
{
	const struct instruction *waypoint = next_waypoint(core, core->at);

	if (!(waypoint->traits & BARRIER))
		return;
	run_blocks(core, 3);
	flush(core);
	core->opencsd_differs |= core->packets.history[0].is_thumb != (core->at->isa == ISA_T32);
	core->context_id += read_u8(&core->choices);
	put_context(&core->packets, core->at, core->level, core->context_id);
	expect(core, MARK_CONTEXT, core->level * 2U + is_64_bit(core), core->context_id);
}

/* A Q element for a block, in place of its atom. Its path is the only one that there is. */
static void count_instructions(struct core *core)
{
	const struct instruction *waypoint = next_waypoint(core, core->at);

	if (!(core->features & HAS_Q) || core->features & HAS_RETURN_STACK || !waypoint->target)
		return;
	flush(core);
	put_count(&core->packets, 0xac, (uint64_t)(waypoint + 1 - core->at));
	put_address(&core->packets, waypoint->target);
	speculate(core, 1);
	expect_range(core, waypoint, true);
	core->at = waypoint->target;
	core->opencsd_differs |= core->max_speculation > 0;
}

static void count_cycles(struct core *core)
{
	unsigned commits;
	uint32_t extra;

	if (!(core->features & COUNTS_CYCLES))
		return;
	flush(core);
	extra = read_u8(&core->choices);
	extra <<= choose(&core->choices, 12);
	if (core->features & CYCLES_COMMIT) {
		commits = choose(&core->choices, core->speculative + 1);
		put_committing_cycles(&core->packets, extra, commits, core->max_speculation);
		core->speculative -= commits;
		core->opencsd_differs |= commits > 0;
	} else {
		put_cycles(&core->packets, extra);
	}
	expect(core, MARK_CYCLES, CYCLE_THRESHOLD + extra);
}

static void stamp_time(struct core *core)
{
	if (!(core->features & HAS_TIMESTAMPS))
		return;
	flush(core);
	core->clock += 0x9e3779b97f4a7c15 >> choose(&core->choices, 64);
	put_timestamp(&core->packets, core->clock, core->features & COUNTS_CYCLES);
	expect(core, MARK_TIMESTAMP, core->clock);
}

static void signal_event(struct core *core)
{
	unsigned mask = 1 + choose(&core->choices, 15);

	flush(core);
	put_byte(&core->packets, 0x70 | mask);
	expect(core, MARK_EVENT, mask);
}

static void synchronise(struct core *core)
{
	settle(core);
	put_sync(&core->packets, core->features & COUNTS_CYCLES);
	core->return_count = 0;
}

static void resume(struct core *core)
{
	flush(core);
	put_byte(&core->packets, 0x04);
	expect(core, MARK_TRACE_ON, 0);
	core->return_count = 0;
	go_elsewhere(core);
}

static void synchronise_in_place(struct core *core)
{
	synchronise(core);
	announce_context(core);
}

static void restart(struct core *core)
{
	synchronise(core);
	resume(core);
}

/* What follows the last P0 element is never committed, so the trace ends with one. */
static void come_to_rest(struct core *core)
{
	interrupt(core);
	settle(core);
}

static void overflow(struct core *core)
{
	come_to_rest(core);
	put_count(&core->packets, 0x00, 0x05);
	expect(core, MARK_GAP, GAP_OVERFLOW);
	restart(core);
}

/* The unit gives up what it has not committed. */
static void discard(struct core *core)
{
	come_to_rest(core);
	put_atoms(&core->packets, 0, choose(&core->choices, core->max_speculation + 1));
	put_count(&core->packets, 0x00, 0x03);
	restart(core);
}

static void run(struct core *core)
{
	static void (*const happenings[])(struct core *) = {
		mispredict,
		cancel_wrong_path,
		commit_some,
		give_source_address,
		take_exception,
		count_cycles,
		stamp_time,
		signal_event,
		resume,
		restart,
		synchronise_in_place,
		overflow,
		interrupt_at_target,
		change_context_id,
		count_instructions,
		discard,
	};

	restart(core);
	while (core->choices.left) {
		unsigned choice = read_u8(&core->choices);

		if (choice < 0xc0)
			run_blocks(core, choice);
		else
			happenings[choice % ARRAY_SIZE(happenings)](core);
	}
	come_to_rest(core);
}

/* A Cortex-A53's ETMv4, or an ETE, with context ids and the features. */
static struct trace_source source_of(const struct core *core)
{
	unsigned features = core->features;
	struct trace_source source = { 0 };

	source.etm4.configr = 0x41 | (features & COUNTS_CYCLES ? 1 << 4 : 0) |
			      (features & HAS_TIMESTAMPS ? 1 << 11 : 0) |
			      (features & HAS_RETURN_STACK ? 1 << 12 : 0) |
			      (features & BROADCASTS ? 1 << 3 : 0) |
			      (features & HAS_Q ? 3 << 13 : 0);
	source.etm4.idr0 = 0x08000ea1 | (features & CYCLES_COMMIT ? 0 : 1 << 29) |
			   (features & HAS_Q ? 3 << 15 : 0);
	source.etm4.idr1 = features & IS_ETE ? 0x4100fff0 : 0x4100f433;
	source.etm4.idr2 = 0x488 | (features & TRACES_WAITS ? 1U << 31 : 0);
	source.etm4.idr8 = core->max_speculation;
	source.etm4.devarch = features & IS_ETE ? 0x47705a13 : 0;
	return source;
}

static void check(const struct core *core, const struct rig *rig, enum decoder_choice decoder,
		  const char *name)
{
	struct run_options options = { .decoder = decoder, .on_mismatch = MISMATCH_STOP };

	require_flow(&core->expected, rig_decode(rig, options, COMPARED_MARKS), name);
}

void fuzz_differential(struct reader input)
{
	static const uint8_t speculation_limits[] = { 0, 0, 0, 0, 1, 6, 15, 40 };
	struct core core = { .choices = input, .packets.choices = &core.choices };
	struct rig rig = { 0 };

	core.features = read_u8(&core.choices);
	core.max_speculation =
		speculation_limits[choose(&core.choices, ARRAY_SIZE(speculation_limits))];
	program_make(&core.choices, core.images);
	run(&core);
	for (const struct image *image = core.images; image < core.images + IMAGE_COUNT; image++)
		rig_add_code(&rig, image->instructions[0].address,
			     reader_of(image->bytes, image->size_bytes));
	rig_start(&rig, source_of(&core),
		  reader_of(core.packets.bytes.items, core.packets.bytes.count));
	check(&core, &rig, DECODER_NATIVE, "the native decoder");
	if (HAVE_OPENCSD && !core.opencsd_differs)
		check(&core, &rig, DECODER_OPENCSD, "libopencsd");
	rig_deinit(&rig);
	vec_deinit(&core.packets.bytes);
	vec_deinit(&core.expected);
}
