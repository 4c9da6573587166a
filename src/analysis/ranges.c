#include "analysis/ranges.h"

#include "analysis/gaps.h"

/* Few enough to stay in the cache while the caller goes through them. */
#define BATCH_EVENTS 256

/* What a block's event needs that is worth working out only once. */
struct named_block {
	/* NULL until the block is first seen. */
	const struct sl_location *first, *last;
	uint32_t flags;
};

struct ranges {
	const struct space *space;
	struct interned *interned;
	struct playback *playback;
	bool ended;

	/* The tape being read, and how far. */
	const struct tape *tape;
	size_t step, mark;

	/* Beside the blocks of the graph of this generation. */
	VEC(struct named_block) blocks;
	uint64_t generation;

	/* The stream being read. */
	const struct fragment *fragment;
	const struct trace_source *source;
	const struct thread *thread;
	const struct sl_context *context;
	/* SL_FLAG_BREAK if the next event is to have it. */
	uint32_t next_flags;
	/* A range whose last block goes on in the next step. */
	struct sl_event open;
	bool has_open;
	/* Where the last block ended, which is where most exceptions return to. */
	struct code *last_code;
	uint64_t last_end, last_bias;
};

struct sl_error *ranges_create(const struct run_options *options, struct interned *interned,
			       struct ranges **ret)
{
	struct ranges *ranges = calloc(1, sizeof(*ranges));
	struct sl_error *error;

	if (!ranges)
		return error_no_memory();
	ranges->space = options->space;
	ranges->interned = interned;
	error = playback_create(options, &ranges->playback);
	if (error) {
		free(ranges);
		return error;
	}
	*ret = ranges;
	return NULL;
}

void ranges_destroy(struct ranges *ranges)
{
	if (!ranges)
		return;
	playback_destroy(ranges->playback);
	vec_deinit(&ranges->blocks);
	free(ranges);
}

const struct ledger *ranges_ledger(const struct ranges *ranges)
{
	return playback_ledger(ranges->playback);
}

static uint32_t flags_of(struct insn insn)
{
	if (insn.kind != INSN_DIRECT && insn.kind != INSN_INDIRECT)
		return 0;
	return SL_FLAG_BRANCH | (insn.flags & INSN_CONDITIONAL ? SL_FLAG_CONDITIONAL : 0) |
	       (insn.flags & INSN_CALL ? SL_FLAG_CALL : 0) |
	       (insn.flags & INSN_RETURN ? SL_FLAG_RETURN : 0) |
	       (insn.flags & INSN_EXCEPTION_RETURN ? SL_FLAG_EXCEPTION_RETURN : 0);
}

static uint64_t last_offset(const struct block *block)
{
	return block->offset + block->size_bytes - block->last.size_bytes;
}

static NOINLINE struct sl_error *name_block(struct ranges *ranges, const struct block *block,
					    struct named_block *named)
{
	struct sl_error *error =
		intern_location(ranges->interned, block->code, last_offset(block), &named->last);

	named->flags = flags_of(block->last);
	return error ? error :
		       intern_location(ranges->interned, block->code, block->offset, &named->first);
}

/* Joins @event to the open range, and holds it back if it goes on. False if it was. */
static NOINLINE bool join_range(struct ranges *ranges, struct sl_event *event, bool continues)
{
	if (ranges->has_open) {
		event->from = ranges->open.from;
		event->value += ranges->open.value;
		event->flags |= ranges->open.flags & SL_FLAG_BREAK;
	}
	ranges->open = *event;
	ranges->has_open = continues;
	return !continues;
}

static bool close_range(struct ranges *ranges, event_list *events)
{
	bool was_open = ranges->has_open;

	ranges->has_open = false;
	return !was_open || vec_push(events, ranges->open);
}

static struct sl_error *add_step(struct ranges *ranges, struct step step, event_list *events)
{
	static const char *const isa_names[] = {
		[ISA_A64] = "A64", [ISA_A32] = "A32", [ISA_T32] = "T32"
	};
	const struct graph *graph = ranges->tape->graph;
	struct path path = graph->paths.items[step.path];
	uint64_t bias = graph->biases.items[step.place];

	if (!vec_reserve(events, path.edge_count))
		return error_no_memory();
	for (uint32_t i = 0; i < path.edge_count; i++) {
		uint32_t edge = graph->edges.items[path.first_edge + i];
		const struct block *block = &graph->blocks.items[EDGE_BLOCK(edge)];
		struct named_block *named = &ranges->blocks.items[EDGE_BLOCK(edge)];
		struct sl_event *event = &events->items[events->count];

		if (unlikely(!named->first)) {
			struct sl_error *error = name_block(ranges, block, named);

			if (error)
				return error;
		}
		*event = (struct sl_event){
			.type = SL_EVENT_RANGE,
			.flags = named->flags | ranges->next_flags |
				 EDGE_TAKEN(edge) * SL_FLAG_TAKEN,
			.context = ranges->context,
			.from = { block->offset + bias, named->first },
			.to = { last_offset(block) + bias, named->last },
			.end = block->offset + block->size_bytes + bias,
			.value = block->instructions,
			.name = isa_names[block->isa],
		};
		ranges->next_flags = 0;
		ranges->last_code = block->code;
		ranges->last_end = event->end;
		if (likely(!ranges->has_open && !block->continues) ||
		    join_range(ranges, event, block->continues))
			events->count++;
	}
	ranges->last_bias = bias;
	return NULL;
}

/* Names an address that no block stands for. */
static struct sl_error *locate(struct ranges *ranges, uint64_t address, struct sl_point *ret)
{
	uint32_t history = ranges->thread ? ranges->thread->history : HISTORY_KERNEL;
	struct view view = space_view(ranges->space, history, fragment_events(ranges->fragment));
	struct placement place = { 0 };

	if (space_find(ranges->space, &view, address, &place) == GAP_AMBIGUOUS) {
		place.code = address == ranges->last_end ? ranges->last_code : NULL;
		place.bias = ranges->last_bias;
	}
	ret->address = address;
	return intern_location(ranges->interned, place.code, address - place.bias, &ret->location);
}

static struct sl_error *set_context(struct ranges *ranges, const struct context *context)
{
	ranges->thread = context->thread;
	return intern_context(ranges->interned, ranges->source, context, &ranges->context);
}

static bool gap_has_address(enum gap_reason reason)
{
	return reason == GAP_UNKNOWN_PATH || reason >= GAP_UNMAPPED;
}

static struct sl_error *describe_mark(struct ranges *ranges, const struct mark *mark,
				      struct sl_event *event)
{
	static const char *const transactions[] = { [TRANSACTION_OPEN] = "open",
						    [TRANSACTION_START] = "start",
						    [TRANSACTION_COMMIT] = "commit",
						    [TRANSACTION_FAIL] = "fail" };

	switch (mark->kind) {
	case MARK_CONTEXT:
		return set_context(ranges, &mark->context);
	case MARK_TRACE_ON:
	case MARK_EXCEPTION_RETURN:
		return NULL;
	case MARK_EXCEPTION:
		event->value = mark->exception.number;
		if (!mark->exception.has_address)
			return NULL;
		event->end = mark->exception.address;
		return locate(ranges, mark->exception.address, &event->from);
	case MARK_TARGET:
		return locate(ranges, mark->value, &event->from);
	case MARK_GAP:
		event->name = gap_reason_name(mark->reason);
		return gap_has_address(mark->reason) ?
			       locate(ranges, mark->gap.address, &event->from) :
			       NULL;
	case MARK_TRANSACTION:
		event->name = transactions[mark->value & 3];
		event->value = mark->value;
		return NULL;
	default:
		event->value = mark->value;
		return NULL;
	}
}

static struct sl_error *add_mark(struct ranges *ranges, const struct mark *mark, event_list *events)
{
	static const enum sl_event_type types[] = {
		[MARK_CONTEXT] = SL_EVENT_CONTEXT,
		[MARK_TRACE_ON] = SL_EVENT_TRACE_ON,
		[MARK_EXCEPTION] = SL_EVENT_EXCEPTION,
		[MARK_EXCEPTION_RETURN] = SL_EVENT_EXCEPTION_RETURN,
		[MARK_TARGET] = SL_EVENT_TARGET,
		[MARK_TIMESTAMP] = SL_EVENT_TIMESTAMP,
		[MARK_CYCLES] = SL_EVENT_CYCLES,
		[MARK_GAP] = SL_EVENT_GAP,
		[MARK_EVENT] = SL_EVENT_UNIT_EVENT,
		[MARK_TRANSACTION] = SL_EVENT_TRANSACTION,
		[MARK_INSTRUMENTATION] = SL_EVENT_INSTRUMENTATION,
	};
	struct sl_event event = { .flags = ranges->next_flags };
	struct sl_error *error;

	if (mark->kind == MARK_SYNC)
		return NULL;
	if (!close_range(ranges, events))
		return error_no_memory();
	/* The ledger counts skipped atoms; here they only part what is around them. */
	ranges->next_flags = mark->kind == MARK_SKIPPED ? SL_FLAG_BREAK : 0;
	if (mark->kind == MARK_SKIPPED)
		return NULL;
	error = describe_mark(ranges, mark, &event);
	if (error)
		return error;
	event.type = types[mark->kind];
	event.context = ranges->context;
	return vec_push(events, event) ? NULL : error_no_memory();
}

static bool follow_graph(struct ranges *ranges)
{
	uint64_t generation = playback_generation(ranges->playback);
	size_t wanted = ranges->tape->graph->blocks.count, extra;

	if (generation != ranges->generation)
		ranges->blocks.count = 0;
	ranges->generation = generation;
	if (wanted <= ranges->blocks.count)
		return true;
	extra = wanted - ranges->blocks.count;
	if (!vec_reserve(&ranges->blocks, extra))
		return false;
	memset(ranges->blocks.items + ranges->blocks.count, 0, extra * sizeof(struct named_block));
	ranges->blocks.count = wanted;
	return true;
}

static struct sl_error *next_tape(struct ranges *ranges, event_list *events)
{
	struct sl_error *error = playback_next(ranges->playback, &ranges->tape);
	const struct tape *tape = ranges->tape;

	if (error)
		return error;
	ranges->step = ranges->mark = 0;
	ranges->ended = !tape;
	if (tape && !follow_graph(ranges))
		return error_no_memory();
	if (tape && tape->fragment == ranges->fragment && tape->source == ranges->source)
		return NULL;
	if (!close_range(ranges, events))
		return error_no_memory();
	if (!tape)
		return NULL;
	ranges->fragment = tape->fragment;
	ranges->source = tape->source;
	ranges->last_code = NULL;
	ranges->next_flags = SL_FLAG_BREAK;
	return set_context(ranges, &(struct context){ 0 });
}

struct sl_error *ranges_next(struct ranges *ranges, event_list *events)
{
	struct sl_error *error = NULL;

	events->count = 0;
	while (!error && !ranges->ended && events->count < BATCH_EVENTS) {
		const struct tape *tape = ranges->tape;

		if (tape && ranges->mark < tape->marks.count &&
		    tape->marks.items[ranges->mark].at <= ranges->step)
			error = add_mark(ranges, &tape->marks.items[ranges->mark++], events);
		else if (tape && ranges->step < tape->steps.count)
			error = add_step(ranges, tape->steps.items[ranges->step++], events);
		else
			error = next_tape(ranges, events);
	}
	return error;
}
