/*
 * A trace does not say which stack a switch leads to. The returns that follow do: each shows one
 * more of the frames that the stack had when it was parked. Their addresses are its trail.
 *
 * Once the trail fits just one parked stack, the rest of that one's frames are presumed, so that
 * a backtrace has them. They may be wrong, as the right stack may have been parked before the trace
 * began, or by a thread whose turn has not come. So they get no costs yet. Those gather under the
 * root, which each return puts under the frame that it has shown; and a return that contradicts the
 * presumed frames merely drops them. Only when the stack is left is the root put under the rest.
 */
#include "analysis/stacks/switches.h"

#include "analysis/stacks/stack_rules.h"

/* How many frames Go's runtime may have above morestack. */
#define MAX_SCHEDULER_FRAMES 8

static uint32_t scope_of(const struct stack *stack, const struct frame *frame)
{
	if (frame <= stack->frames + stack->presumed)
		return frame->scope;
	return frame->leaf == frame->node ? 0 :
					    stack->world->tree.nodes.items[frame->leaf].function;
}

/* The top frame is the one that is to go on. */
static void park(struct stack *stack)
{
	struct parked_frame frames[PARKED_MAX_FRAMES];
	uint32_t count = MIN(stack_depth(stack), PARKED_MAX_FRAMES);

	if (!count)
		return;
	stack_tell_switch(stack, SWITCH_PARK, NO_ADDRESS);
	for (uint32_t i = 0; i < count; i++) {
		const struct frame *frame = stack->top - (count - 1 - i);
		unsigned traits = frame->traits & ~TRAIT_AT_START;

		if (quirk_of(traits) == QUIRK_AFTER_NO_CALL ||
		    quirk_of(traits) == QUIRK_ENTRY_POINT)
			traits &= (1U << QUIRK_SHIFT) - 1;
		frames[i] =
			(struct parked_frame){ frame->interruption ? NO_ADDRESS : frame->resume,
					       frame->function, scope_of(stack, frame), traits };
	}
	stack->world->tree.failed |= !parked_stacks_add(
		&stack->world->parked,
		(struct parked_stack){ .pid = stack->pid,
				       .root = count < stack_depth(stack) ? MARKER_SWITCH :
									    stack->root,
				       .is_one_of_several = stack->is_one_of_several,
				       .frames = frames,
				       .count = count });
}

static uint32_t node_of_root(const struct stack *stack)
{
	return stack->root ? call_tree_child(&stack->world->tree, stack->group_node, stack->root) :
			     stack->group_node;
}

/* Gives nodes under @root to the presumed frames from @first on, and puts the old root in the last.
 */
static void place_frames(struct stack *stack, struct frame *first, uint32_t root)
{
	struct call_tree *tree = &stack->world->tree;
	uint32_t old = stack->frames->node, leaf = root;

	stack->frames->node = stack->frames->leaf = first[-1].node = first[-1].leaf = root;
	for (struct frame *frame = first; frame <= stack->frames + stack->presumed; frame++) {
		frame->node = call_tree_child(tree, leaf, frame->function);
		leaf = frame->scope ? call_tree_child(tree, frame->node, frame->scope) :
				      frame->node;
		frame->leaf = leaf;
	}
	if (stack->owns_root && old)
		tree->nodes.items[old].parent = leaf;
}

void stack_leave_trail(struct stack *stack)
{
	if (!stack->is_on_trail)
		return;
	stack_tell_switch(stack, SWITCH_LEAVE, NO_ADDRESS);
	if (stack->owns_root)
		place_frames(stack, stack->frames + 1,
			     call_tree_add(&stack->world->tree, node_of_root(stack), MARKER_NONE));
	stack->is_on_trail = false;
	stack->presumed = 0;
}

/* Closes the top frame, and stays on the trail. */
static void drop_top(struct stack *stack, enum sl_call_type type)
{
	stack_tell(stack, type);
	stack->top--;
}

/* The stack is empty. */
static void presume(struct stack *stack, const struct parked_match *match)
{
	stack->root = (uint8_t)match->stack->root;
	stack->is_one_of_several = match->stack->is_one_of_several;
	for (uint32_t i = 0; i <= match->frame; i++) {
		const struct parked_frame *frame = &match->stack->frames[i];

		stack_push_known(stack, stack->frames->node, frame->function,
				 (unsigned)frame->traits);
		stack->top->resume = frame->resume;
		stack->top->scope = frame->scope;
		stack_tell(stack, SL_CALL_FOUND);
	}
	stack->presumed = stack_depth(stack);
	/* A root that others share cannot wait. */
	if (!stack->owns_root)
		place_frames(stack, stack->frames + 1, node_of_root(stack));
}

/* The top frame is presumed, and a return has shown it. */
static void confirm(struct stack *stack)
{
	struct call_tree *tree = &stack->world->tree;

	if (stack->owns_root)
		place_frames(stack, stack->top,
			     call_tree_add(tree, tree->nodes.items[stack->frames->node].parent,
					   MARKER_NONE));
	stack->presumed--;
}

static void drop_presumed(struct stack *stack)
{
	while (stack_depth(stack))
		drop_top(stack, SL_CALL_CUT);
	stack->presumed = 0;
	stack->root = MARKER_SWITCH;
	if (!stack->owns_root)
		frame_init(stack->frames, node_of_root(stack), MARKER_NONE, 0);
}

/* The stack is empty, and its callers are not known. */
static void match_trail(struct stack *stack)
{
	struct parked_match match;

	if (stack->trail_length > STACK_MAX_TRAIL)
		return;
	match = parked_stacks_match(&stack->world->parked, stack->pid, stack->trail,
				    stack->trail_length);
	if (match.count == 1)
		presume(stack, &match);
	else
		stack->is_one_of_several = match.count;
}

/* Execution has come to @segment, in a frame from before the switch. No later one is left. */
static void follow_trail(struct stack *stack, const struct segment *segment)
{
	bool is_called = segment->traits & TRAIT_AT_START;

	stack_tell_switch(stack, SWITCH_RETURN, segment->address);
	if (stack->trail_length < STACK_MAX_TRAIL)
		stack->trail[stack->trail_length] = segment->address;
	stack->trail_length++;
	if (stack->presumed && stack->top->resume != segment->address)
		drop_presumed(stack);
	if (!stack->presumed && stack->root)
		match_trail(stack);
	if (stack->presumed) {
		is_called &= stack->top->function != segment->function;
		confirm(stack);
	} else {
		stack_find_caller(stack, segment->function, segment->traits);
	}
	/* It was preempted between a call and the callee's first instruction. */
	if (is_called)
		stack_replace_top(stack, segment, SL_CALL_ENTER);
}

void switches_return(struct stack *stack, const struct segment *segment)
{
	drop_top(stack, SL_CALL_RETURN);
	follow_trail(stack, segment);
}

static struct frame *find_morestack(const struct stack *stack)
{
	struct frame *floor = stack->top - MIN(stack_depth(stack), MAX_SCHEDULER_FRAMES);

	for (struct frame *frame = stack->top; frame > floor; frame--)
		if (quirk_of(frame->traits) == QUIRK_GROWS_STACK)
			return frame;
	return NULL;
}

void switches_enter_scheduler(struct stack *stack, enum quirk quirk)
{
	struct frame *morestack = quirk == QUIRK_DESCHEDULES ? find_morestack(stack) : NULL;

	if (morestack)
		stack_unwind_to(stack, morestack - 1, SL_CALL_CUT);
	else if (quirk == QUIRK_DESCHEDULES || quirk_of(stack->top->traits) == QUIRK_NEVER_RESUMES)
		return;
	park(stack);
	stack_begin_under(stack, MARKER_NONE);
}

static bool saves_stack(unsigned traits)
{
	return quirk_of(traits) == QUIRK_SWAP || quirk_of(traits) == QUIRK_SWAP_BY_RETURN;
}

/* Whether a jump that saves nothing goes on in the same stack, which is then unwound. */
static bool stays_in_stack(struct stack *stack, const struct segment *segment)
{
	struct frame *morestack = find_morestack(stack);

	if (morestack && stack_find_waiting(stack, segment) == morestack - 1) {
		stack_unwind_to(stack, morestack - 1, SL_CALL_UNWOUND);
		return true;
	}
	return !parked_stacks_match(&stack->world->parked, stack->pid, &segment->address, 1)
			.count &&
	       stack_unwind_to_catcher(stack, segment);
}

void switches_jump(struct stack *stack, const struct segment *segment)
{
	/* glibc's swapcontext calls setcontext. */
	struct frame *saver = saves_stack(stack->top->traits) ? stack->top : stack->top - 1;

	if (saves_stack(saver->traits)) {
		stack_unwind_to(stack, saver - 1, SL_CALL_CUT);
		park(stack);
	} else if (stays_in_stack(stack, segment)) {
		return;
	}
	if (segment->traits & TRAIT_AT_START) {
		stack_begin_under(stack, MARKER_NONE);
		stack_push_reached(stack, segment);
		return;
	}
	stack_begin_under(stack, MARKER_SWITCH);
	stack->is_on_trail = true;
	stack->trail_length = 0;
	stack_tell_switch(stack, SWITCH_RESUME, NO_ADDRESS);
	/* It goes on inside swapcontext, whose return is the first to tell anything. */
	if (saves_stack(segment->traits))
		stack_find_caller(stack, segment->function, segment->traits);
	else
		follow_trail(stack, segment);
}
