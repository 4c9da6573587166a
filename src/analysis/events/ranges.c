#include "analysis/events/ranges.h"

#include "engine/gaps.h"

/* Few enough to stay in the cache while the caller goes through them. */
#define BATCH_EVENTS 256

/* What a block's event needs that is worth working out only once. */
struct named_block {
	/* NULL until the block is first seen. */
	const struct sl_location *first, *last;
	uint32_t flags;
};

/* What is kept of one source between its passages. */
struct stream {
	const struct thread *thread;
	const struct sl_context *context;
	/* SL_FLAG_BREAK if the next event is to have it. */
	uint32_t next_flags;
	/* A range whose last block goes on in the next. */
	struct sl_event open;
	bool has_open;
	/* Where the last block ended, which is where most exceptions return to. */
	struct code *last_code;
	uint64_t last_end, last_bias;
	uint64_t time;
};

struct ranges {
	const struct run_options *options;
	struct interned *interned;
	struct replay *replay;
	bool ended;

	/* The passage being read, how far, and its source's stream. */
	const struct passage *passage;
	size_t next;
	struct stream *stream;

	/* Beside the replay's blocks. */
	VEC(struct named_block) blocks;
	/* By source. */
	struct stream *streams;
};

struct sl_error *ranges_create(const struct run_options *options, struct interned *interned,
			       struct ranges **ret)
{
	struct ranges *ranges = calloc(1, sizeof(*ranges));
	struct sl_error *error;

	if (!ranges)
		return error_no_memory();
	ranges->options = options;
	ranges->interned = interned;
	ranges->streams = calloc(options->recording->sources.count + 1, sizeof(struct stream));
	error = ranges->streams ? replay_create(options, REPLAY_BY_TIME, &ranges->replay) :
				  error_no_memory();
	if (error)
		ranges_destroy(ranges);
	else
		*ret = ranges;
	return error;
}

void ranges_destroy(struct ranges *ranges)
{
	if (!ranges)
		return;
	replay_destroy(ranges->replay);
	vec_deinit(&ranges->blocks);
	free(ranges->streams);
	free(ranges);
}

const struct replay *ranges_replay(const struct ranges *ranges)
{
	return ranges->replay;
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
static NOINLINE bool join_range(struct stream *stream, struct sl_event *event, bool continues)
{
	if (stream->has_open) {
		event->from = stream->open.from;
		event->time = stream->open.time;
		event->value += stream->open.value;
		event->cycles += stream->open.cycles;
		event->flags |= stream->open.flags & SL_FLAG_BREAK;
	}
	stream->open = *event;
	stream->has_open = continues;
	return !continues;
}

static void close_range(struct stream *stream, event_list *events)
{
	if (stream->has_open)
		events->items[events->count++] = stream->open;
	stream->has_open = false;
}

static struct sl_error *add_block(struct ranges *ranges, const struct moment *moment,
				  event_list *events)
{
	static const char *const isa_names[] = {
		[ISA_A64] = "A64", [ISA_A32] = "A32", [ISA_T32] = "T32"
	};
	const struct block *block = moment_block(ranges->passage, moment);
	struct named_block *named = &ranges->blocks.items[EDGE_BLOCK(moment->edge)];
	struct sl_event *event = &events->items[events->count];
	struct stream *stream = ranges->stream;
	uint64_t end = moment->address + block->size_bytes;

	if (unlikely(!named->first)) {
		struct sl_error *error = name_block(ranges, block, named);

		if (error)
			return error;
	}
	*event = (struct sl_event){
		.type = SL_EVENT_RANGE,
		.flags = named->flags | stream->next_flags |
			 EDGE_TAKEN(moment->edge) * SL_FLAG_TAKEN,
		.context = stream->context,
		.from = { moment->address, named->first },
		.to = { end - block->last.size_bytes, named->last },
		.end = end,
		.value = block->instructions,
		.name = isa_names[block->isa],
		.time = moment->time,
		.cycles = moment->cycles,
	};
	stream->next_flags = 0;
	stream->last_code = block->code;
	stream->last_end = end;
	stream->last_bias = moment->address - block->offset;
	if (likely(!stream->has_open && !block->continues) ||
	    join_range(stream, event, block->continues))
		events->count++;
	return NULL;
}

/* Names an address that no block stands for. */
static struct sl_error *locate(struct ranges *ranges, uint64_t address, struct sl_point *ret)
{
	const struct space *space = ranges->options->space;
	const struct stream *stream = ranges->stream;
	uint32_t history = stream->thread ? stream->thread->history : HISTORY_KERNEL;
	struct view view = space_view(space, history, fragment_events(ranges->passage->fragment));
	struct placement place = { 0 };

	if (space_find(space, &view, address, &place) == GAP_AMBIGUOUS) {
		place.code = address == stream->last_end ? stream->last_code : NULL;
		place.bias = stream->last_bias;
	}
	ret->address = address;
	return intern_location(ranges->interned, place.code, address - place.bias, &ret->location);
}

static struct sl_error *set_context(struct ranges *ranges, const struct context *context)
{
	ranges->stream->thread = context->thread;
	return intern_context(ranges->interned, ranges->passage->source, context,
			      &ranges->stream->context);
}

static bool gap_has_address(const struct mark *mark)
{
	return mark->reason == GAP_UNKNOWN_PATH ? mark->gap.address != 0 :
						  mark->reason >= GAP_UNMAPPED;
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
		return gap_has_address(mark) ? locate(ranges, mark->gap.address, &event->from) :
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

static struct sl_error *add_mark(struct ranges *ranges, const struct moment *moment,
				 event_list *events)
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
	const struct mark *mark = moment_mark(ranges->passage, moment);
	struct stream *stream = ranges->stream;
	struct sl_event event = { .flags = stream->next_flags, .time = moment->time };
	struct sl_error *error;

	if (mark->kind == MARK_SYNC)
		return NULL;
	close_range(stream, events);
	/* The ledger counts skipped atoms; here they only part what is around them. */
	stream->next_flags = mark->kind == MARK_SKIPPED ? SL_FLAG_BREAK : 0;
	if (mark->kind == MARK_SKIPPED)
		return NULL;
	error = describe_mark(ranges, mark, &event);
	event.type = types[mark->kind];
	event.context = stream->context;
	events->items[events->count++] = event;
	return error;
}

static void end_stream(struct stream *stream, event_list *events)
{
	close_range(stream, events);
	events->items[events->count++] = (struct sl_event){ .type = SL_EVENT_TRACE_END,
							    .flags = SL_FLAG_BREAK,
							    .context = stream->context,
							    .time = stream->time };
}

static struct sl_error *next_passage(struct ranges *ranges, event_list *events)
{
	const struct passage *passage;
	struct sl_error *error;

	if (ranges->passage && ranges->passage->ends)
		end_stream(ranges->stream, events);
	error = replay_next(ranges->replay, &passage);
	ranges->passage = passage;
	ranges->next = 0;
	ranges->ended = !passage;
	if (error || !passage)
		return error;
	if (!vec_extend(&ranges->blocks, passage->block_count))
		return error_no_memory();
	ranges->stream =
		&ranges->streams[passage->source - ranges->options->recording->sources.items];
	if (passage->starts)
		*ranges->stream = (struct stream){ .next_flags = SL_FLAG_BREAK };
	if (passage->count)
		ranges->stream->time = passage->moments[passage->count - 1].time;
	return passage->starts ? set_context(ranges, &(struct context){ 0 }) : NULL;
}

struct sl_error *ranges_next(struct ranges *ranges, event_list *events)
{
	struct sl_error *error = NULL;

	events->count = 0;
	/* A mark may close a range too. */
	if (!vec_reserve(events, BATCH_EVENTS + 1))
		return error_no_memory();
	while (!error && !ranges->ended && events->count < BATCH_EVENTS) {
		const struct passage *passage = ranges->passage;

		if (!passage || ranges->next == passage->count)
			error = next_passage(ranges, events);
		else if (passage->moments[ranges->next].edge)
			error = add_block(ranges, &passage->moments[ranges->next++], events);
		else
			error = add_mark(ranges, &passage->moments[ranges->next++], events);
	}
	return error;
}
