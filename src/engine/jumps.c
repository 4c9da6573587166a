#include "engine/jumps.h"

struct pass {
	struct jumps *jumps;
	struct jump_source *source;
	const struct tape *tape;
	unsigned splits;
};

static bool is_same_jump(const struct tally_jump *a, const struct tally_jump *b)
{
	return a->from.code == b->from.code && a->from.offset == b->from.offset &&
	       a->to.code == b->to.code && a->to.offset == b->to.offset && a->thread == b->thread &&
	       a->cpu == b->cpu;
}

/* Its index in the list, where it is added if it is new. MAP_NONE when memory runs out. */
static NOINLINE uint32_t find_jump(struct jumps *jumps, const struct tally_jump *jump)
{
	uint64_t first =
		(jump->from.offset << 32) + (uintptr_t)jump->from.code + (uint32_t)jump->cpu;
	uint64_t second =
		(jump->to.offset << 32) + (uintptr_t)jump->to.code + (uintptr_t)jump->thread;
	uint32_t index = map_find(&jumps->index, first, second, at,
				  is_same_jump(&jumps->list.items[at], jump));

	if (index != MAP_NONE)
		return index;
	index = (uint32_t)jumps->list.count;
	return vec_push(&jumps->list, *jump) && map_put(&jumps->index, first, second, index) ?
		       index :
		       MAP_NONE;
}

/* Counts the pending branch as one to @to. */
static ALWAYS_INLINE bool arrive(const struct pass *pass, struct jump_end to)
{
	struct jumps *jumps = pass->jumps;
	struct jump_end *from = &pass->source->pending;
	struct tally_jump jump = {
		.from = { from->code, from->offset },
		.to = to,
		.thread = pass->splits & TALLY_BY_THREAD ? pass->source->thread : NULL,
		.cpu = pass->splits & TALLY_BY_CPU ? pass->tape->source->cpu : ID_UNKNOWN,
	};
	uint32_t *recent =
		&jumps->recent[((from->offset << 32) + to.offset) * 0x9e3779b97f4a7c15ULL >>
			       (64 - RECENT_JUMP_BITS)];

	from->code = NULL;
	if (unlikely(*recent >= jumps->list.count ||
		     !is_same_jump(&jumps->list.items[*recent], &jump))) {
		struct tally_jump copy = jump;

		*recent = find_jump(jumps, &copy);
		if (*recent == MAP_NONE)
			return false;
	}
	jumps->list.items[*recent].count++;
	return true;
}

/* A taken indirect branch has no link to a next block, so it always ends its path. */
static bool read_steps(const struct pass *pass, size_t start, size_t end)
{
	const struct graph *graph = pass->tape->graph;

	for (size_t i = start; i < end; i++) {
		const struct path *path = &graph->paths.items[pass->tape->steps.items[i].path];
		/* A skip is like the block 0, which has no code. */
		const uint32_t *edges =
			graph->edges.items + (path->edge_count ? path->first_edge : 0);
		const struct block *first = &graph->blocks.items[EDGE_BLOCK(edges[0])];
		uint32_t edge = edges[MAX(path->edge_count, 1) - 1];
		const struct block *block = &graph->blocks.items[EDGE_BLOCK(edge)];

		if (pass->source->pending.code &&
		    !arrive(pass, (struct jump_end){ first->code, first->offset }))
			return false;
		if (block->last.kind == INSN_INDIRECT && EDGE_TAKEN(edge) &&
		    !(block->last.flags & INSN_EXCEPTION_RETURN))
			pass->source->pending =
				(struct jump_end){ block->code, block->offset + block->size_bytes -
									block->last.size_bytes };
	}
	return true;
}

static bool read_mark(const struct pass *pass, const struct mark *mark)
{
	switch (mark->kind) {
	case MARK_CONTEXT:
		pass->source->thread = mark->context.thread;
		return true;
	case MARK_TRACE_ON:
	case MARK_EXCEPTION:
	case MARK_TARGET:
	case MARK_GAP:
	case MARK_SKIPPED:
		return !pass->source->pending.code || arrive(pass, (struct jump_end){ 0 });
	default:
		return true;
	}
}

bool jumps_read(struct jumps *jumps, struct jump_source *source, const struct tape *tape,
		unsigned splits)
{
	struct pass pass = { jumps, source, tape, splits };

	tape_for_each_slice(slice, tape) {
		if (!read_steps(&pass, slice.first, slice.end) ||
		    (slice.mark && !read_mark(&pass, slice.mark)))
			return false;
	}
	return true;
}

bool jumps_finish(const struct jumps *jumps, struct tally *tally)
{
	vec_for_each(jump, &jumps->list)
		if (!vec_push(&tally->jumps, *jump))
			return false;
	return true;
}

void jumps_deinit(struct jumps *jumps)
{
	vec_deinit(&jumps->list);
	map_deinit(&jumps->index);
}
