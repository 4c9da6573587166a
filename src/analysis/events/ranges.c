#include "analysis/events/ranges.h"

#include "analysis/entries.h"
#include "analysis/syscalls.h"

#include "engine/gaps.h"

void ranges_deinit(struct ranges *ranges)
{
	vec_deinit(&ranges->blocks);
	vec_deinit(&ranges->streams);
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

	named->flags = flags_of(block->last) | (ranges->flags_isa ? flag_of_isa(block->isa) : 0);
	named->size_bytes = block->size_bytes;
	named->last_offset = block->size_bytes - block->last.size_bytes;
	named->is_range = !block->continues;
	return error ? error :
		       intern_location(ranges->interned, block->code, block->offset, &named->first);
}

struct sl_error *ranges_name_block(struct ranges *ranges, uint32_t index, const struct block *block,
				   const struct named_block **ret)
{
	if (!vec_extend(&ranges->blocks, (size_t)index + 1))
		return error_no_memory();
	*ret = &ranges->blocks.items[index];
	return (*ret)->first ? NULL : name_block(ranges, block, &ranges->blocks.items[index]);
}

/* Joins @event to the open range, and holds it back if it goes on. False if it was. */
static NOINLINE bool join_range(struct range_stream *stream, struct sl_event *event, bool continues)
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

static void close_range(struct range_stream *stream, event_list *events)
{
	if (stream->has_open)
		events->items[events->count++] = stream->open;
	stream->has_open = false;
}

void ranges_pass_block(struct ranges *ranges, const struct timed_block *timed)
{
	const struct block *block = timed_batch_block(ranges->batch, timed);

	ranges->stream->last_code = block->code;
	ranges->stream->last_start = timed->address;
	ranges->stream->last_end = timed->address + block->size_bytes;
	ranges->stream->last_bias = timed->address - block->offset;
}

static struct sl_error *add_block(struct ranges *ranges, const struct timed_block *timed,
				  event_list *events)
{
	static const char *const isa_names[] = {
		[ISA_A64] = "A64", [ISA_A32] = "A32", [ISA_T32] = "T32"
	};
	const struct block *block = timed_batch_block(ranges->batch, timed);
	struct named_block *named = &ranges->blocks.items[EDGE_BLOCK(timed->edge)];
	struct sl_event *event = &events->items[events->count];
	struct range_stream *stream = ranges->stream;
	uint64_t end = timed->address + block->size_bytes;

	if (unlikely(!named->first)) {
		struct sl_error *error = name_block(ranges, block, named);

		if (error)
			return error;
	}
	*event = (struct sl_event){
		.type = SL_EVENT_RANGE,
		.flags =
			named->flags | stream->next_flags | EDGE_TAKEN(timed->edge) * SL_FLAG_TAKEN,
		.context = stream->context,
		.from = { timed->address, named->first },
		.to = { end - block->last.size_bytes, named->last },
		.end = end,
		.value = block->instructions,
		.name = isa_names[block->isa],
		.time = timed->time,
		.cycles = timed->cycles,
	};
	stream->next_flags = 0;
	ranges_pass_block(ranges, timed);
	if (likely(!stream->has_open && !block->continues) || ranges->keeps_blocks ||
	    join_range(stream, event, block->continues))
		events->count++;
	return NULL;
}

/* Names an address that no block stands for. */
static struct sl_error *locate(struct ranges *ranges, uint64_t address, struct sl_point *ret)
{
	const struct space *space = ranges->options->space;
	const struct range_stream *stream = ranges->stream;
	uint32_t history = stream->thread ? stream->thread->history : HISTORY_KERNEL;
	struct view view = space_view(space, history, fragment_events(ranges->batch->fragment));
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
	return intern_context(ranges->interned, ranges->batch->source, context,
			      &ranges->stream->context);
}

static bool gap_has_address(const struct mark *mark)
{
	return mark->reason == GAP_UNKNOWN_PATH ? mark->gap.address != 0 :
						  gap_concerns_code(mark->reason);
}

static const char *name_exception(const struct ranges *ranges, const struct mark *mark)
{
	const struct range_stream *stream = ranges->stream;
	const struct sl_context *context = stream->context;
	const char *name = NULL;

	if (mark->exception.number == EXCEPTION_CALL && context->has_level &&
	    !context->exception_level && context->is_64_bit && stream->last_code &&
	    mark->exception.has_address && mark->exception.address == stream->last_end &&
	    ranges->options->recording->kind == RECORDING_PERF)
		name = syscall_function(stream->last_code, stream->last_start - stream->last_bias,
					stream->last_end - stream->last_bias);
	return name ? name :
		      exception_name(ranges->batch->source, mark->exception.number,
				     context->exception_level);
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
		event->name = name_exception(ranges, mark);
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

static struct sl_error *add_mark(struct ranges *ranges, const struct timed_block *timed,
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
	const struct mark *mark = timed_batch_mark(ranges->batch, timed);
	struct range_stream *stream = ranges->stream;
	struct sl_event event = { .flags = stream->next_flags, .time = timed->time };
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

struct sl_error *ranges_end_stream(struct ranges *ranges, event_list *events)
{
	struct range_stream *stream = ranges->stream;

	if (!vec_reserve(events, 2))
		return error_no_memory();
	close_range(stream, events);
	events->items[events->count++] = (struct sl_event){ .type = SL_EVENT_TRACE_END,
							    .flags = SL_FLAG_BREAK,
							    .context = stream->context,
							    .time = stream->time };
	return NULL;
}

struct sl_error *ranges_begin_batch(struct ranges *ranges, const struct timed_batch *batch)
{
	const struct recording *recording = ranges->options->recording;

	if (!vec_extend(&ranges->blocks, batch->block_count) ||
	    !vec_extend(&ranges->streams, recording->sources.count))
		return error_no_memory();
	ranges->batch = batch;
	ranges->stream = &ranges->streams.items[batch->source - recording->sources.items];
	if (batch->starts)
		*ranges->stream = (struct range_stream){ .next_flags = SL_FLAG_BREAK };
	if (batch->count)
		ranges->stream->time = batch->timed_blocks[batch->count - 1].time;
	return batch->starts ? set_context(ranges, &(struct context){ 0 }) : NULL;
}

struct sl_error *ranges_add(struct ranges *ranges, size_t start, size_t end, event_list *events)
{
	struct sl_error *error = NULL;

	/* A mark may close a range that began earlier. */
	if (!vec_reserve(events, end - start + 1))
		return error_no_memory();
	for (size_t i = start; !error && i < end; i++) {
		const struct timed_block *timed = &ranges->batch->timed_blocks[i];

		error = timed->edge ? add_block(ranges, timed, events) :
				      add_mark(ranges, timed, events);
	}
	return error;
}
