#include "rig.h"

#include <inttypes.h>
#include <stdio.h>

#define PID 1
#define ELEMENTS_SHOWN 6

void rig_add_code(struct rig *rig, uint64_t address, struct reader code)
{
	struct event event = { .kind = EVENT_MAP, .pid = PID, .tid = PID, .cpu = ID_UNKNOWN };

	event.map = (struct map_event){ .kind = MAP_KIND_BYTES,
					.executable = true,
					.start = address,
					.size_bytes = code.left,
					.name = "code",
					.bytes = code.at };
	if (code.left && code.left <= ~address)
		REQUIRE(vec_push(&rig->recording.events, event));
}

void rig_start(struct rig *rig, struct trace_source source, struct reader trace)
{
	struct recording *recording = &rig->recording;
	struct fragment fragment = { .bytes = trace.at,
				     .size_bytes = trace.left,
				     .cpu = ID_UNKNOWN,
				     .pid = PID,
				     .tid = PID,
				     .first_event = (uint32_t)recording->events.count,
				     .end_event = (uint32_t)recording->events.count };

	recording->kind = RECORDING_SNAPSHOT;
	recording->path = source.name = "rig";
	source.protocol = source.etm4.devarch ? PROTOCOL_ETE : PROTOCOL_ETMV4;
	source.arch_version = source.arch_version ? source.arch_version : 8;
	source.trace_id = 0x10;
	source.fixed_pid = PID;
	REQUIRE(vec_push(&recording->sources, source) && vec_push(&recording->fragments, fragment));
	require_ok(code_store_create(recording, &(struct code_options){ 0 }, &rig->store));
	require_ok(space_create(recording, rig->store, &rig->space));
}

void rig_deinit(struct rig *rig)
{
	space_destroy(rig->space);
	code_store_destroy(rig->store);
	recording_deinit(&rig->recording);
}

static void add_step(flow_list *flow, const struct graph *graph, struct step step)
{
	const struct path *path = &graph->paths.items[step.path];

	for (uint32_t i = 0; i < path->edge_count; i++) {
		uint32_t edge = graph->edges.items[path->first_edge + i];
		const struct block *block = &graph->blocks.items[EDGE_BLOCK(edge)];
		uint64_t start = block->offset + graph_bias(graph, EDGE_BLOCK(edge), step.mapping);
		struct flow_element range = { FLOW_RANGE,
					      { start, start + block->size_bytes,
						block->instructions,
						block->isa * 2U + EDGE_TAKEN(edge) } };

		REQUIRE(block->instructions && vec_push(flow, range));
	}
}

static void add_mark(flow_list *flow, const struct mark *mark)
{
	const struct context *context = &mark->context;
	struct flow_element element = { mark->kind, { 0 } };
	uint64_t *values = element.values;

	switch (mark->kind) {
	case MARK_CONTEXT:
		if (!context->traced)
			return;
		values[0] = context->exception_level * 2U + context->is_64_bit;
		values[1] = context->context_id;
		break;
	case MARK_EXCEPTION:
		values[0] = mark->exception.number;
		values[1] = mark->exception.has_address ? mark->exception.address : 0;
		break;
	case MARK_GAP:
		if (mark->gap.repeated)
			return;
		values[0] = mark->reason;
		values[1] = mark->gap.address;
		break;
	case MARK_SKIPPED:
		/* How many atoms share a mark depends on where a tape ends. */
		for (uint32_t i = 0; i < mark->skipped.count; i++) {
			values[0] = mark->skipped.atoms >> i & 1;
			REQUIRE(vec_push(flow, element));
		}
		return;
	default:
		values[0] = mark->value;
	}
	REQUIRE(vec_push(flow, element));
}

static void add_tape(flow_list *flow, const struct tape *tape, unsigned kinds)
{
	size_t step = 0;

	vec_for_each(mark, &tape->marks) {
		REQUIRE(mark->at >= step && mark->at <= tape->steps.count);
		while (step < mark->at)
			add_step(flow, tape->graph, tape->steps.items[step++]);
		if (kinds >> mark->kind & 1)
			add_mark(flow, mark);
	}
	while (step < tape->steps.count)
		add_step(flow, tape->graph, tape->steps.items[step++]);
}

static void check_tally(const struct run_options *options, const flow_list *flow,
			const struct ledger *played)
{
	uint64_t in_flow = 0, in_rows = 0, cycles = 0;
	struct tally tally;

	require_ok(run_tally(options, TALLY_JUMPS, &tally));
	vec_for_each(element, flow)
		in_flow += element->kind == FLOW_RANGE ? element->values[2] : 0;
	vec_for_each(row, &tally.rows) {
		in_rows += row->count * row->block.instructions;
		cycles += row->cycles;
	}
	REQUIRE_EQUAL(in_rows, in_flow);
	REQUIRE_EQUAL(tally.ledger.instructions, in_flow);
	REQUIRE_EQUAL(played->instructions, in_flow);
	REQUIRE_EQUAL(tally.ledger.cycles, played->cycles);
	REQUIRE(cycles <= tally.ledger.cycles);
	tally_deinit(&tally);
}

flow_list rig_decode(const struct rig *rig, struct run_options options, unsigned kinds)
{
	struct tape_reader *tapes;
	const struct tape *tape;
	flow_list flow = { 0 };

	options.recording = &rig->recording;
	options.space = rig->space;
	options.threads = 1;
	require_ok(tape_reader_create(&options, 0, &tapes));
	while (require_ok(tape_reader_next(tapes, &tape)), tape)
		add_tape(&flow, tape, kinds);
	if (options.decoder == DECODER_NATIVE && !options.fast_paths_off)
		check_tally(&options, &flow, tape_reader_ledger(tapes));
	tape_reader_destroy(tapes);
	return flow;
}

static void show(const char *title, const flow_list *flow, size_t at)
{
	(void)fprintf(stderr, "%s:\n", title);
	for (size_t i = at - MIN(at, ELEMENTS_SHOWN); i < MIN(flow->count, at + 3); i++) {
		const uint64_t *values = flow->items[i].values;

		(void)fprintf(stderr,
			      "%c kind %" PRIu64 ": %" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx64
			      "\n",
			      i == at ? '>' : ' ', flow->items[i].kind, values[0], values[1],
			      values[2], values[3]);
	}
}

void require_flow(const flow_list *expected, flow_list actual, const char *decoder)
{
	size_t at = 0;

	while (at < MIN(expected->count, actual.count) &&
	       !memcmp(&expected->items[at], &actual.items[at], sizeof(struct flow_element)))
		at++;
	if (at < MAX(expected->count, actual.count)) {
		show("expected", expected, at);
		show(decoder, &actual, at);
		fuzz_fail("%s gives another flow", decoder);
	}
	vec_deinit(&actual);
}
