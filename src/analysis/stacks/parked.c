#include "analysis/stacks/parked.h"

static struct parked_stack *end_of(const struct parked_stacks *parked)
{
	return parked->list ? parked->list + MIN(parked->added, PARKED_MAX_STACKS) : NULL;
}

void parked_stacks_deinit(struct parked_stacks *parked)
{
	for (struct parked_stack *stack = parked->list; stack != end_of(parked); stack++)
		free(stack->frames);
	free(parked->list);
}

bool parked_stacks_add(struct parked_stacks *parked, struct parked_stack stack)
{
	size_t size_bytes = stack.count * sizeof(*stack.frames);
	struct parked_frame *frames;
	struct parked_stack *slot;

	stack.resume = stack.frames[stack.count - 1].resume;
	stack.hash = hash_pair((uint32_t)stack.pid, stack.root);
	for (uint32_t i = 0; i < stack.count; i++)
		stack.hash = hash_pair(stack.hash, stack.frames[i].resume);
	for (slot = parked->list; slot != end_of(parked); slot++) {
		if (slot->hash == stack.hash && slot->pid == stack.pid &&
		    slot->root == stack.root && slot->count == stack.count &&
		    slot->is_one_of_several == stack.is_one_of_several &&
		    memcmp(slot->frames, stack.frames, size_bytes) == 0)
			return true;
	}
	if (!parked->list)
		parked->list = calloc(PARKED_MAX_STACKS, sizeof(*parked->list));
	frames = parked->list ? malloc(size_bytes) : NULL;
	if (!frames)
		return false;
	slot = &parked->list[parked->added++ % PARKED_MAX_STACKS];
	free(slot->frames);
	*slot = stack;
	slot->frames = memcpy(frames, stack.frames, size_bytes);
	return true;
}

/* The index of the frame that waits for the last address, plus 1; or 0. */
static uint32_t fit(const struct parked_stack *stack, const uint64_t *addresses, size_t count)
{
	if (stack->resume != addresses[0] || stack->count < count)
		return 0;
	/* Stacks that are parked in one place differ further out. */
	for (size_t i = count - 1; i; i--) {
		if (stack->frames[stack->count - 1 - i].resume != addresses[i])
			return 0;
	}
	return stack->count + 1 - (uint32_t)count;
}

/*
 * Whether what is left of @part, from its frame outwards, may be what is left of @whole: it is the
 * same, or it is the inner frames of that, and nothing is known of its own callers.
 */
static bool is_part_of(const struct parked_match *part, const struct parked_match *whole)
{
	bool is_open = part->stack->root && !part->stack->is_one_of_several;
	bool is_same = part->frame == whole->frame && part->stack->root == whole->stack->root &&
		       part->stack->is_one_of_several == whole->stack->is_one_of_several;

	return part->frame <= whole->frame && (is_open || is_same) &&
	       memcmp(part->stack->frames, whole->stack->frames + (whole->frame - part->frame),
		      (part->frame + 1) * sizeof(struct parked_frame)) == 0;
}

struct parked_match parked_stacks_match(const struct parked_stacks *parked, int32_t pid,
					const uint64_t *addresses, size_t count)
{
	struct parked_match best = { 0 };

	for (const struct parked_stack *stack = parked->list;
	     stack != end_of(parked) && best.count < 2; stack++) {
		uint32_t at = stack->pid == pid ? fit(stack, addresses, count) : 0;
		struct parked_match match = { 1, stack, at - 1 };

		if (!at || (best.count && is_part_of(&match, &best)))
			continue;
		match.count += best.count && !is_part_of(&best, &match);
		best = match;
	}
	return best;
}
