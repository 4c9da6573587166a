#include "analysis/stacks/subtrees.h"

#include "analysis/stacks/durations.h"
#include "engine/rows.h"

/* A slot's key is a stamp, a parent and a function. */
#define STAMP_STEP ((uint64_t)SUBTREE_MAX_NODES << 32)
#define FULL 0x100
#define NO_FUNCTION UINT32_MAX

/* What a subtree keeps. Each has a loop of its own. */
enum detail {
	DETAIL_FRAMES,
	DETAIL_COSTS,
	DETAIL_DURATIONS
};

struct subtree_builder *subtree_builder_create(const struct path_summaries *summaries,
					       enum sl_measure measure, bool is_off, bool is_flat)
{
	struct subtree_builder *builder = calloc(1, sizeof(*builder));

	if (!builder)
		return NULL;
	builder->summaries = summaries;
	builder->measure = measure;
	builder->is_off = is_off;
	builder->is_flat = is_flat;
	builder->end_of_frames = builder->frames + (is_flat ? 2 : ARRAY_SIZE(builder->frames));
	builder->pending = TRANSFER_START;
	builder->top = builder->frames;
	builder->frames->function = NO_FUNCTION;
	return builder;
}

static ALWAYS_INLINE uint64_t progress_of(const struct odometer *at)
{
	return at->progress + (at->fine_progress >> CYCLE_FRACTION_BITS);
}

static bool keep_timing(struct subtree_builder *builder, struct piece *piece)
{
	struct subtree_timing *timing = &builder->timing;

	timing->end_progress = progress_of(&builder->at);
	timing->end = builder->at.place;
	timing->open_call_count = (uint32_t)(builder->end_of_calls - builder->calls - 1);
	timing->ended_entry_count = piece->ended_calls.count - builder->first_entry;
	timing->listed_call_end = piece->listed_calls.count;
	return vec_push(&piece->timings, *timing) &&
	       (builder->is_flat ||
		(vec_append(&piece->extremes, builder->extremes, builder->node_count) &&
		 vec_append(&piece->open_calls, builder->calls + 1, timing->open_call_count)));
}

void subtrees_cut(struct subtree_builder *builder)
{
	struct subtree *subtree = &builder->subtree;
	struct piece *piece = builder->piece;

	if (!piece)
		return;
	subtree->transfer = (uint8_t)builder->pending;
	subtree->node_count = (uint16_t)builder->node_count;
	subtree->frame_count = (uint16_t)(builder->top - builder->frames);
	if (!vec_push(&piece->subtrees, *subtree) ||
	    !vec_append(&piece->nodes, builder->nodes, subtree->node_count) ||
	    !vec_append(&piece->frames, builder->frames + 1, subtree->frame_count) ||
	    (builder->measure && !keep_timing(builder, piece)))
		builder->failed = true;
	builder->piece = NULL;
	builder->pending = TRANSFER_START;
}

static uint32_t add_node(struct subtree_builder *builder, uint32_t parent, uint32_t function)
{
	uint32_t node = builder->node_count++;

	builder->nodes[node] = (struct subtree_node){ .parent = parent, .function = function };
	if (builder->measure)
		builder->extremes[node].min = UINT64_MAX;
	if (builder->listed)
		builder->extremes[node].is_listed = is_listed(builder->listed, function);
	/* A segment adds up to two. */
	if (node >= SUBTREE_MAX_NODES - 2)
		builder->full = FULL;
	return node;
}

static ALWAYS_INLINE uint32_t child_of(struct subtree_builder *builder, uint32_t parent,
				       uint32_t function)
{
	uint64_t place = (uint64_t)parent << 32 | function, key = builder->stamp | place;
	size_t at = (place * 0x9e3779b97f4a7c15ULL) >> (64 - SUBTREE_SLOT_BITS);

	while (unlikely(builder->slots[at].key != key)) {
		if (builder->slots[at].key < builder->stamp) {
			builder->slots[at].key = key;
			return builder->slots[at].node = add_node(builder, parent, function);
		}
		at = (at + 1) % ARRAY_SIZE(builder->slots);
	}
	return builder->slots[at].node;
}

static ALWAYS_INLINE void set_frame(struct subtree_frame *frame, uint32_t node,
				    const struct segment *segment)
{
	frame->function = segment->function;
	frame->node = (uint16_t)node;
	frame->traits = segment->traits;
}

static NOINLINE struct subtree_frame *start_subtree(struct subtree_builder *builder,
						    struct piece *piece,
						    const struct segment *segment, uint64_t address)
{
	subtrees_cut(builder);
	builder->stamp += STAMP_STEP;
	if (!builder->stamp) {
		memset(builder->slots, 0, sizeof(builder->slots));
		builder->stamp = STAMP_STEP;
	}
	builder->piece = piece;
	builder->subtree.address = address;
	builder->subtree.function = segment->function;
	builder->subtree.traits = segment->traits;
	if (builder->measure) {
		builder->timing.start_progress = progress_of(&builder->at);
		builder->timing.start = builder->at.place;
		builder->timing.ended_call_count = 0;
		builder->first_entry = piece->ended_calls.count;
		builder->end_of_calls = builder->calls + 1;
	}
	builder->full = builder->is_off ? FULL : 0;
	builder->node_count = 0;
	set_frame(builder->frames + 1, add_node(builder, 0, segment->function), segment);
	return builder->frames + 1;
}

/* Makes @frame that of a call to @segment. NULL if that is for the full rules to do. */
static ALWAYS_INLINE struct subtree_frame *enter(struct subtree_builder *builder,
						 struct subtree_frame *frame,
						 const struct segment *segment, enum detail detail)
{
	bool measures = detail == DETAIL_DURATIONS;
	uint32_t node = 0;

	if (unlikely(frame == builder->end_of_frames || !is_plain_callee(segment->traits) ||
		     (measures &&
		      builder->end_of_calls == builder->calls + ARRAY_SIZE(builder->calls))))
		return NULL;
	if (detail != DETAIL_FRAMES) {
		node = child_of(builder, frame[-1].leaf, segment->function);
		builder->nodes[node].calls++;
	}
	set_frame(frame, node, segment);
	if (measures) {
		struct open_call *call = builder->end_of_calls++;

		call->progress = progress_of(&builder->at);
		call->start.instructions = builder->at.place.instructions;
		call->start.blocks = builder->at.place.blocks;
		call->start.marks = builder->at.place.marks;
		call->node = (uint16_t)node;
		call->depth = (uint16_t)(frame - builder->frames - 1);
	}
	return frame;
}

static ALWAYS_INLINE void count_call(struct subtree_builder *builder, uint16_t node,
				     uint16_t bucket)
{
	struct ended_calls *entries = builder->piece->ended_calls.items + builder->first_entry;
	size_t count = builder->piece->ended_calls.count - builder->first_entry;
	uint32_t *recent = &builder->recent[((uint32_t)bucket << 16 | node) * 0x9e3779b1U >>
					    (32 - SUBTREE_RECENT_BITS)];

	builder->timing.ended_call_count++;
	if (likely(*recent < count && entries[*recent].node == node &&
		   entries[*recent].bucket == bucket && entries[*recent].count < UINT32_MAX)) {
		entries[*recent].count++;
		return;
	}
	*recent = (uint32_t)count;
	entries[count] = (struct ended_calls){ node, bucket, 1 };
	builder->piece->ended_calls.count++;
}

static NOINLINE void list_call(struct subtree_builder *builder, const struct open_call *call)
{
	builder->failed |= !vec_push(
		&builder->piece->listed_calls,
		(struct listed_call){ *call, progress_of(&builder->at), builder->at.place });
}

/* A return ends its frame's call, and those that led to it by tail calls. */
static ALWAYS_INLINE void end_calls(struct subtree_builder *builder)
{
	uint64_t progress = progress_of(&builder->at);
	struct open_call *call = builder->end_of_calls;

	do {
		struct extremes *extremes = &builder->extremes[(--call)->node];
		uint64_t value = progress - call->progress;

		if (unlikely(value > extremes->max || extremes->min == UINT64_MAX)) {
			extremes->max = value;
			extremes->slowest = builder->timing.ended_call_count;
			extremes->start = call->start;
		}
		extremes->min = MIN(extremes->min, value);
		if (unlikely(extremes->is_listed))
			list_call(builder, call);
		count_call(builder, call->node, (uint16_t)durations_bucket(value));
	} while (unlikely(call[-1].depth == call->depth));
	builder->end_of_calls = call;
}

/* As take_jump() tells those that count as calls. */
static bool is_tail_call(const struct subtree_frame *top, unsigned pending,
			 const struct segment *segment)
{
	return pending <= TRANSFER_JUMP && !switches_stacks(top->traits) &&
	       ((segment->traits & TRAIT_AT_START) || (top->traits & TRAIT_STUB) ||
		(pending == TRANSFER_ONWARD && (segment->traits & TRAIT_UNNAMED)));
}

/* The frame that @segment runs in, in those cases in which stack_arrive() needs none but ours. */
static ALWAYS_INLINE struct subtree_frame *arrive(struct subtree_builder *builder,
						  struct subtree_frame *top, unsigned pending,
						  const struct segment *segment, uint64_t address,
						  enum detail detail)
{
	bool measures = detail == DETAIL_DURATIONS;
	/* Whether this is a return cannot be predicted, so it is kept from being a branch. */
	uint64_t returns = -(uint64_t)(pending == TRANSFER_RETURN);
	struct subtree_frame *frame;

	if (pending == TRANSFER_CALL)
		return enter(builder, top + 1, segment, detail);
	if (!measures)
		__asm__("" : "+r"(returns));
	frame = (struct subtree_frame *)((char *)top - (returns & sizeof(*top)));
	if (likely(!((pending / (TRANSFER_RETURN + 1)) | (frame->function ^ segment->function) |
		     ((frame->resume ^ address) & returns)))) {
		if (measures && returns)
			end_calls(builder);
		return frame;
	}
	if (top > builder->frames + 1 && is_tail_call(top, pending, segment))
		return enter(builder, top, segment, detail);
	return NULL;
}

static ALWAYS_INLINE void add_segments(struct subtree_builder *builder, struct piece *piece,
				       const struct segment_step *step, size_t count, uint64_t each,
				       enum detail detail)
{
	uint64_t tick = builder->measure == SL_MEASURE_CYCLES ? each : 1U << CYCLE_FRACTION_BITS;
	const struct segment *segments = builder->summaries->of_paths.items;
	const uint64_t *biases = builder->summaries->graph->biases.items;
	const struct segment_step *end = step + count;
	struct subtree_frame *top = builder->top;
	unsigned pending = builder->pending;

	for (; step < end; step++) {
		const struct segment *segment = &segments[step->segment];
		uint64_t address = segment->address + biases[step->mapping];
		struct subtree_frame *frame =
			arrive(builder, top, pending | builder->full, segment, address, detail);
		uint32_t leaf;

		if (unlikely(!frame)) {
			builder->top = top;
			builder->pending = pending;
			frame = start_subtree(builder, piece, segment, address);
		}
		top = frame;
		top->resume = address + (uint64_t)(int64_t)segment->end;
		pending = segment->transfer;
		if (detail == DETAIL_FRAMES)
			continue;
		leaf = unlikely(segment->scope) ? child_of(builder, top->node, segment->scope) :
						  top->node;
		top->leaf = (uint16_t)leaf;
		builder->nodes[leaf].instructions += segment->instructions;
		builder->nodes[leaf].fine_cycles += each * segment->instructions;
		if (detail == DETAIL_DURATIONS) {
			builder->at.place.instructions += segment->instructions;
			builder->at.place.blocks += segment->blocks;
			builder->at.fine_progress += tick * segment->instructions;
		}
	}
	builder->top = top;
	builder->pending = pending;
}

void subtrees_add(struct subtree_builder *builder, struct piece *piece, struct odometer *at,
		  const struct segment_step *steps, size_t count, uint64_t each, uint64_t last)
{
	if (builder->has_no_costs) {
		add_segments(builder, piece, steps, count, 0, DETAIL_FRAMES);
	} else if (!builder->measure && !each) {
		add_segments(builder, piece, steps, count, 0, DETAIL_COSTS);
	} else if (!builder->measure) {
		add_segments(builder, piece, steps, count, each, DETAIL_COSTS);
	} else if (vec_reserve(&piece->ended_calls, count + SUBTREE_MAX_OPEN_CALLS)) {
		builder->at = *at;
		add_segments(builder, piece, steps, count, each, DETAIL_DURATIONS);
		builder->at.fine_progress += builder->measure == SL_MEASURE_CYCLES ? last : 0;
		builder->at.progress = progress_of(&builder->at);
		builder->at.fine_progress %= 1U << CYCLE_FRACTION_BITS;
		*at = builder->at;
	} else {
		builder->failed = true;
		return;
	}
	builder->nodes[builder->top->leaf].fine_cycles += last;
}
