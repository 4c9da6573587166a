#include "analysis/stacks/stack.h"

#include "analysis/stacks/stack_rules.h"
#include "analysis/stacks/switches.h"

#define FIRST_FRAMES 16
/* How far down to look for the frame that a jump leads to. */
#define MAX_SEARCH_FRAMES 4096
/* With more nodes than this, stacks that start again share theirs, and learn no callers. */
#define MAX_NODES_TO_OWN_ROOT ((size_t)1 << 21)

bool stack_init(struct stack *stack)
{
	stack->frames = stack->top = calloc(FIRST_FRAMES, sizeof(struct frame));
	if (!stack->frames)
		return false;
	stack->end = stack->frames + FIRST_FRAMES;
	stack->pending = TRANSFER_START;
	stack->target = stack->first_address = NO_ADDRESS;
	return true;
}

void stack_deinit(struct stack *stack)
{
	free(stack->frames);
}

static void pop(struct stack *stack, enum sl_call_type type)
{
	if (unlikely(stack_is_at_trail(stack)) && type != SL_CALL_TAIL)
		stack_leave_trail(stack);
	stack_tell(stack, type);
	stack->top--;
}

void stack_unwind_to(struct stack *stack, const struct frame *frame, enum sl_call_type type)
{
	while (stack->top > frame)
		pop(stack, type);
}

void stack_close(struct stack *stack)
{
	stack_unwind_to(stack, stack->frames, SL_CALL_CUT);
	stack->pending = TRANSFER_START;
}

void stack_finish_call(struct stack *stack)
{
	if (stack->pending == TRANSFER_RETURN && stack_depth(stack) == 1)
		pop(stack, SL_CALL_RETURN);
}

void stack_lose(struct stack *stack)
{
	stack->world->lost_stacks += stack->pending != TRANSFER_START ? stack->weight : 0;
	stack_close(stack);
	stack->root = MARKER_GAP;
	stack->is_one_of_several = false;
	stack_tell_switch(stack, SWITCH_LOSS, NO_ADDRESS);
}

static void begin(struct stack *stack)
{
	struct call_tree *tree = &stack->world->tree;
	uint32_t root = stack->root ? call_tree_child(tree, stack->group_node, stack->root) :
				      stack->group_node;

	stack->owns_root = stack->world->is_pruned || tree->nodes.count < MAX_NODES_TO_OWN_ROOT;
	if (stack->owns_root)
		root = call_tree_add(tree, root, MARKER_NONE);
	frame_init(stack->frames, root, MARKER_NONE, 0);
}

static void begin_anew(struct stack *stack)
{
	stack_lose(stack);
	begin(stack);
}

void stack_begin_under(struct stack *stack, enum marker root)
{
	stack_close(stack);
	stack->root = (uint8_t)root;
	stack->is_one_of_several = false;
	begin(stack);
}

static NOINLINE void make_room(struct stack *stack)
{
	size_t count = (size_t)(stack->end - stack->frames);
	struct frame *frames = count < STACK_MAX_FRAMES ?
				       reallocarray(stack->frames, 2 * count, sizeof(*frames)) :
				       NULL;

	if (!frames) {
		stack->world->tree.failed |= count < STACK_MAX_FRAMES;
		begin_anew(stack);
		return;
	}
	stack->frames = frames;
	stack->top = frames + count - 1;
	stack->end = frames + 2 * count;
}

static void push(struct stack *stack, uint32_t function, unsigned traits, enum sl_call_type type)
{
	struct call_tree *tree = &stack->world->tree;
	uint32_t node;

	if (unlikely(stack->top + 1 == stack->end))
		make_room(stack);
	node = call_tree_child(tree, stack->top->leaf, function);
	tree->nodes.items[node].calls += type == SL_CALL_ENTER ? stack->weight : 0;
	if (quirk_of(traits) == QUIRK_SETJMP)
		stack->top->setjmp_return = stack->top->resume;
	if (quirk_of(traits) == QUIRK_RETHROWS) {
		stack->top->rethrown = true;
		/* It never returns, and a landing pad may follow the call. */
		stack->top->resume = NO_ADDRESS;
	}
	frame_init(++stack->top, node, function, traits);
	stack_tell(stack, type);
}

void stack_push_known(struct stack *stack, uint32_t node, uint32_t function, unsigned traits)
{
	if (unlikely(stack->top + 1 == stack->end))
		make_room(stack);
	frame_init(++stack->top, node, function, traits);
}

void stack_replace_top(struct stack *stack, const struct segment *segment, enum sl_call_type type)
{
	pop(stack, SL_CALL_TAIL);
	stack->is_in_tail_call = true;
	push(stack, segment->function, segment->traits, type);
	stack->is_in_tail_call = false;
}

void stack_push_reached(struct stack *stack, const struct segment *segment)
{
	if (quirk_of(segment->traits) == QUIRK_ENTRY_POINT && !stack_depth(stack))
		stack_tell_switch(stack, SWITCH_PROCESS_START, NO_ADDRESS);
	push(stack, segment->function, segment->traits,
	     segment->traits & TRAIT_AT_START ? SL_CALL_ENTER : SL_CALL_FOUND);
}

void stack_find_caller(struct stack *stack, uint32_t function, unsigned traits)
{
	struct call_tree *tree = &stack->world->tree;

	if (stack->owns_root) {
		uint32_t old = stack->frames[0].node;
		uint32_t root = call_tree_add(tree, tree->nodes.items[old].parent, MARKER_NONE);

		call_tree_settle(tree, old, root, function);
		frame_init(stack->frames, root, MARKER_NONE, 0);
	}
	push(stack, function, traits, SL_CALL_FOUND);
}

static struct frame *search_floor(const struct stack *stack)
{
	return stack->top - MIN(stack_depth(stack), MAX_SEARCH_FRAMES);
}

static bool resumes_at(const struct frame *frame, uint64_t address)
{
	/* A system call may be restarted, and the kernel may carry out an instruction that traps.
	 */
	return frame->resume == address ||
	       (frame->interruption == MARKER_SYSCALL && frame->resume - address <= 4) ||
	       (frame->interruption == MARKER_EXCEPTION && frame->resume != NO_ADDRESS &&
		address - frame->resume <= 4);
}

struct frame *stack_find_waiting(const struct stack *stack, const struct segment *segment)
{
	for (struct frame *frame = stack->top, *floor = search_floor(stack); frame > floor; frame--)
		if (frame->interruption ? resumes_at(frame, segment->address) :
					  frame->resume == segment->address &&
						  frame->function == segment->function)
			return frame;
	return NULL;
}

static bool can_catch(const struct frame *frame, const struct segment *segment, bool by_setjmp)
{
	if (by_setjmp)
		return frame->setjmp_return == segment->address;
	return frame->function == segment->function && !frame->rethrown &&
	       !(segment->traits & (TRAIT_AT_START | TRAIT_UNNAMED));
}

/* The frame that a longjmp or a throw to @segment leads to, or NULL. */
static struct frame *find_catcher(const struct stack *stack, const struct segment *segment,
				  bool by_setjmp)
{
	struct frame *found = NULL;

	for (struct frame *frame = stack->top, *floor = search_floor(stack); frame > floor;
	     frame--) {
		if (!can_catch(frame, segment, by_setjmp))
			continue;
		if (found) {
			stack->world->guessed_unwinds += stack->weight;
			break;
		}
		found = frame;
	}
	return found;
}

bool stack_unwind_to_catcher(struct stack *stack, const struct segment *segment)
{
	struct frame *frame = find_catcher(stack, segment, true);

	if (!frame)
		frame = find_catcher(stack, segment, false);
	if (!frame)
		return false;
	stack_unwind_to(stack, frame, SL_CALL_UNWOUND);
	frame->interruption = 0;
	return true;
}

static struct frame *find_interrupted(const struct stack *stack)
{
	for (struct frame *frame = stack->top, *floor = search_floor(stack); frame > floor; frame--)
		if (frame->interruption)
			return frame;
	return NULL;
}

/* Goes on in @frame, with whatever it had pending. */
static void take_up(struct stack *stack, struct frame *frame)
{
	stack_unwind_to(stack, frame + 1, SL_CALL_UNWOUND);
	stack_unwind_to(stack, frame, SL_CALL_RETURN);
	stack->pending = frame->interruption ? frame->pending : TRANSFER_ONWARD;
	/* A call that was pending has had its return address put aside. */
	if (frame->interruption && frame->pending == TRANSFER_CALL)
		frame->resume = frame->call_return;
	frame->interruption = 0;
}

/* False if no frame waits for @segment. */
static bool resume_waiting(struct stack *stack, const struct segment *segment)
{
	struct frame *frame = stack_find_waiting(stack, segment);

	if (frame)
		take_up(stack, frame);
	return frame;
}

static bool is_marker(const struct frame *frame)
{
	return frame->function < MARKER_COUNT;
}

/* The frame that a signal interrupted, if its handlers have returned; or NULL. */
static struct frame *find_signalled(const struct stack *stack)
{
	struct frame *frame = stack->top, *floor = search_floor(stack);

	while (frame - floor > 2 && frame->interruption == MARKER_SYSCALL &&
	       frame[-1].function == MARKER_SIGNAL)
		frame -= 2;
	return frame != stack->top && frame->interruption ? frame : NULL;
}

/* A handler has made it look as if @frame had called @segment from where it was interrupted. */
static void take_preemption(struct stack *stack, struct frame *frame, const struct segment *segment)
{
	uint64_t address = frame->resume;

	take_up(stack, frame);
	/* Where the address is in a function that has no frame yet, a marker waits for it. */
	if (stack->pending == TRANSFER_CALL)
		push(stack, MARKER_SIGNAL, 0, SL_CALL_FOUND);
	else if (stack->pending == TRANSFER_RETURN)
		stack_hide(stack);
	stack->top->resume = address;
	stack->pending = TRANSFER_ONWARD;
	stack_push_reached(stack, segment);
}

static bool has_two_generated_frames(const struct stack *stack)
{
	return stack_depth(stack) > 1 &&
	       stack->top->traits & stack->top[-1].traits & TRAIT_GENERATED;
}

static NOINLINE void take_special_call(struct stack *stack, const struct segment *segment)
{
	enum quirk quirk = quirk_of(segment->traits);

	if (quirk == QUIRK_SETJMP || quirk == QUIRK_RETHROWS) {
		/* Any way of reaching them counts, so that is done with the frame. */
	} else if (quirk == QUIRK_YIELDS || quirk == QUIRK_DESCHEDULES) {
		switches_enter_scheduler(stack, quirk);
	} else if (has_two_generated_frames(stack)) {
		struct frame stub = *stack->top;

		pop(stack, SL_CALL_UNWOUND);
		if (quirk == QUIRK_TRACE_EXIT) {
			stack_replace_top(stack, segment, SL_CALL_FOUND);
			return;
		}
		if (stack->top->function != stub.function)
			stack_replace_top(stack,
					  &(struct segment){ .function = stub.function,
							     .traits = stub.traits },
					  SL_CALL_FOUND);
		stack->top->resume = stub.resume;
	}
	push(stack, segment->function, segment->traits, SL_CALL_ENTER);
}

/* As when a JVM's interpreter is returned to: it calls by loading the link register and jumping. */
static bool is_return_without_call(const struct stack *stack, const struct segment *segment)
{
	return quirk_of(segment->traits) == QUIRK_AFTER_NO_CALL &&
	       stack->top->traits & (TRAIT_GENERATED | TRAIT_UNNAMED) &&
	       stack->top[-1].resume != segment->address &&
	       stack->top[-1].function != MARKER_SIGNAL;
}

static void take_return(struct stack *stack, const struct segment *segment)
{
	if (unlikely(is_return_without_call(stack, segment))) {
		if (segment->function != stack->top->function)
			stack_replace_top(stack, segment, SL_CALL_FOUND);
		return;
	}
	if (unlikely(stack_is_at_trail(stack))) {
		switches_return(stack, segment);
		return;
	}
	pop(stack, SL_CALL_RETURN);
	if (unlikely(segment->traits & TRAIT_STUB) && (segment->traits & TRAIT_AT_START)) {
		stack_push_reached(stack, segment);
	} else if (!stack_depth(stack)) {
		stack_find_caller(stack, segment->function, segment->traits);
	} else if (resume_waiting(stack, segment) || stack_unwind_to_catcher(stack, segment)) {
		return;
	} else if (stack->top->function == segment->function && segment->traits & TRAIT_GENERATED) {
		/* To leave its optimised code, a JIT changes where a call returns to. */
		stack->world->guessed_unwinds += stack->weight;
	} else {
		/* A handler returns to a trampoline, which nothing called. */
		if (!is_marker(stack->top))
			begin_anew(stack);
		stack_push_reached(stack, segment);
	}
}

static void take_jump(struct stack *stack, const struct segment *segment)
{
	bool is_entry = (segment->traits & TRAIT_AT_START) || (stack->top->traits & TRAIT_STUB);

	if (stack->pending == TRANSFER_JUMP && switches_stacks(stack->top->traits)) {
		switches_jump(stack, segment);
		return;
	}
	/* Newer glibc's swapcontext jumps to setcontext, and has to be found beneath it. */
	if (quirk_of(stack->top->traits) == QUIRK_SWAP &&
	    quirk_of(segment->traits) == QUIRK_SWITCH) {
		push(stack, segment->function, segment->traits, SL_CALL_ENTER);
		return;
	}
	if (!is_entry && stack->pending == TRANSFER_JUMP &&
	    !(stack->top->traits & TRAIT_GENERATED)) {
		if (stack_unwind_to_catcher(stack, segment))
			return;
		if (!(segment->traits & (TRAIT_UNNAMED | TRAIT_GENERATED))) {
			begin_anew(stack);
			stack_push_reached(stack, segment);
			return;
		}
	}
	stack_replace_top(stack, segment,
			  is_entry || (segment->traits & TRAIT_UNNAMED) ? SL_CALL_ENTER :
									  SL_CALL_FOUND);
}

/* False if the trace began inside the exception, so that the frame it interrupted is not known. */
static bool leave_exception(struct stack *stack)
{
	struct frame *frame = find_interrupted(stack);

	stack->pending = TRANSFER_RESUME;
	stack_unwind_to(stack, frame ? frame : stack->frames, SL_CALL_RETURN);
	if (frame)
		return true;
	stack_find_caller(stack, MARKER_EXCEPTION, 0);
	pop(stack, SL_CALL_RETURN);
	return false;
}

/* Whether a signal handler has sent execution to @segment, in one of the ways that are known. */
static bool take_redirection(struct stack *stack, const struct segment *segment)
{
	struct frame *frame = find_signalled(stack);

	if (frame && quirk_of(segment->traits) == QUIRK_PREEMPTS)
		take_preemption(stack, frame, segment);
	else if (frame && frame->traits & segment->traits & TRAIT_GENERATED)
		take_up(stack, frame);
	else
		return false;
	return true;
}

/* Execution shows again at @segment, which no frame was waiting for. */
static void take_surprise(struct stack *stack, const struct segment *segment)
{
	struct frame *top = stack->top;
	bool is_hidden = top->function == MARKER_NOT_TRACED;

	if (top->interruption == MARKER_SYSCALL && quirk_of(top->traits) == QUIRK_EXEC) {
		stack_begin_under(stack, MARKER_NONE);
	} else if (is_hidden && stack_depth(stack) == 1 &&
		   segment->address == stack->first_address) {
		pop(stack, SL_CALL_TAIL);
	} else if (segment->traits & TRAIT_AT_START) {
		if (top->interruption && !is_hidden)
			push(stack, MARKER_SIGNAL, 0, SL_CALL_ENTER);
	} else if (is_hidden && stack_depth(stack) == 1) {
		/* There is no frame that could be wrong. */
	} else if (stack_unwind_to_catcher(stack, segment)) {
		return;
	} else if (!is_hidden || !(top[-1].interruption || stack->is_at_site ||
				   (segment->traits & TRAIT_UNNAMED))) {
		begin_anew(stack);
	}
	stack_push_reached(stack, segment);
}

void stack_hide(struct stack *stack)
{
	enum transfer pending = stack->pending;

	stack->paused = stack->is_at_site = false;
	if (pending == TRANSFER_START)
		begin(stack);
	else if (pending == TRANSFER_EXCEPTION_RETURN)
		leave_exception(stack);
	else if (pending == TRANSFER_RETURN)
		pop(stack, SL_CALL_RETURN);
	else if (pending == TRANSFER_ONWARD || pending == TRANSFER_JUMP)
		pop(stack, SL_CALL_TAIL);
	if (pending == TRANSFER_RETURN && !is_marker(stack->top))
		begin_anew(stack);
	stack->pending = TRANSFER_RESUME;
	stack->is_in_tail_call = pending == TRANSFER_ONWARD || pending == TRANSFER_JUMP;
	if (!stack_depth(stack) &&
	    (pending == TRANSFER_RETURN || pending == TRANSFER_EXCEPTION_RETURN))
		stack_find_caller(stack, MARKER_NOT_TRACED, 0);
	else if (stack->top->function != MARKER_NOT_TRACED)
		push(stack, MARKER_NOT_TRACED, 0,
		     pending == TRANSFER_START ? SL_CALL_FOUND : SL_CALL_ENTER);
	else
		stack->top->interruption = 0;
	stack->is_in_tail_call = false;
}

void stack_hide_site(struct stack *stack, uint64_t address)
{
	if (stack->pending == TRANSFER_RETURN && stack_depth(stack) > 1 &&
	    stack->top[-1].resume == address) {
		pop(stack, SL_CALL_RETURN);
		stack->pending = TRANSFER_ONWARD;
	}
	if (stack->pending == TRANSFER_ONWARD)
		stack->pending = TRANSFER_CALL;
	stack_hide(stack);
	stack->is_at_site = true;
}

/*
 * Tracing stopped inside a function, and starts in another place. The kernel does
 * that when it switches threads, and then the frames that it interrupted still stand.
 */
static void take_restart(struct stack *stack, const struct segment *segment)
{
	struct frame *frame = find_interrupted(stack);

	if (frame) {
		stack_unwind_to(stack, frame, SL_CALL_CUT);
		push(stack, MARKER_NOT_TRACED, 0, SL_CALL_FOUND);
		stack->pending = TRANSFER_RESUME;
		if (!stack_find_waiting(stack, segment)) {
			stack_push_reached(stack, segment);
			stack->pending = TRANSFER_ONWARD;
		}
	} else {
		stack_lose(stack);
	}
}

/* With the return stack on, the trace may stop at a return without saying where that led. */
static bool goes_on_at(const struct stack *stack, uint64_t address)
{
	return address == stack->target ||
	       (stack->target == NO_ADDRESS && stack->pending == TRANSFER_RETURN &&
		stack_depth(stack) && stack->top[-1].resume == address);
}

static void end_pause(struct stack *stack, const struct segment *segment)
{
	stack->paused = false;
	/* The trace broke off between an exception and its vector. */
	if (stack->pending == TRANSFER_RESUME && stack->top->interruption &&
	    segment->address == stack->target)
		stack->pending = TRANSFER_EXCEPTION;
	if (stack->pending >= TRANSFER_EXCEPTION_RETURN || goes_on_at(stack, segment->address))
		return;
	if (stack->pending != TRANSFER_ONWARD)
		stack_hide(stack);
	else if (stack->target != NO_ADDRESS || segment->function != stack->top->function)
		take_restart(stack, segment);
}

/* Returns whether that has left another transfer pending. */
static bool settle(struct stack *stack, const struct segment *segment)
{
	enum transfer pending = stack->pending;

	switch (pending) {
	case TRANSFER_ONWARD:
	case TRANSFER_JUMP:
		if (segment->function != stack->top->function)
			take_jump(stack, segment);
		return false;
	case TRANSFER_CALL:
		if (likely(is_plain_callee(segment->traits)))
			push(stack, segment->function, segment->traits, SL_CALL_ENTER);
		else
			take_special_call(stack, segment);
		return false;
	case TRANSFER_RETURN:
		take_return(stack, segment);
		return false;
	case TRANSFER_EXCEPTION_RETURN:
		if (leave_exception(stack))
			return true;
		stack_find_caller(stack, segment->function, segment->traits);
		return false;
	case TRANSFER_EXCEPTION:
		if (resumes_at(stack->top, segment->address))
			return resume_waiting(stack, segment);
		push(stack, stack->exception, 0, SL_CALL_ENTER);
		push(stack, segment->function, segment->traits, SL_CALL_ENTER);
		return false;
	case TRANSFER_RESUME:
		if (resume_waiting(stack, segment) || take_redirection(stack, segment))
			return true;
		take_surprise(stack, segment);
		return false;
	case TRANSFER_START:
		begin(stack);
		stack_push_reached(stack, segment);
		return false;
	}
	return false;
}

void stack_arrive(struct stack *stack, const struct segment *segment)
{
	if (unlikely(stack->paused))
		end_pause(stack, segment);
	while (settle(stack, segment))
		;
	/* An interrupted frame is found by its address alone, at which other code may stand. */
	if (unlikely(stack->top->function != segment->function))
		stack_replace_top(stack, segment, SL_CALL_FOUND);
}

/* Settles what the address of an exception can tell, though no instruction has run there. */
static void arrive_at_exception(struct stack *stack, uint64_t address)
{
	struct frame *frame;

	if (stack->paused && stack->pending < TRANSFER_EXCEPTION_RETURN &&
	    !goes_on_at(stack, address))
		stack->pending == TRANSFER_ONWARD ? stack_lose(stack) : stack_hide(stack);
	stack->paused = false;
	if (stack->pending == TRANSFER_EXCEPTION_RETURN && !leave_exception(stack)) {
		stack_find_caller(stack, MARKER_NOT_TRACED, 0);
		stack->first_address = address;
	}
	if (stack->pending == TRANSFER_START) {
		stack_hide(stack);
		stack->first_address = address;
	}
	if (stack->pending == TRANSFER_RETURN && stack->top[-1].resume == address) {
		if (stack_is_at_trail(stack))
			switches_return(stack,
					&(struct segment){ .address = address,
							   .function = stack->top[-1].function });
		else
			pop(stack, SL_CALL_RETURN);
		stack->pending = TRANSFER_ONWARD;
	}
	if (stack->pending != TRANSFER_RESUME)
		return;
	frame = stack_find_waiting(stack, &(struct segment){ .address = address });
	if (frame && address != NO_ADDRESS)
		stack_unwind_to(stack, frame, SL_CALL_RETURN);
}

void stack_exception(struct stack *stack, enum marker marker, uint64_t address)
{
	struct frame *top;

	arrive_at_exception(stack, address);
	top = stack->top;
	/* With nothing run since the last exception, the frame still waits where it did. */
	if (!top->interruption) {
		top->interruption = (uint8_t)marker;
		top->pending = stack->pending;
		top->call_return = top->resume;
		top->resume = is_marker(top) ? NO_ADDRESS : address;
	}
	stack->exception = (uint8_t)marker;
	stack->pending = TRANSFER_EXCEPTION;
}

void stack_switch_in(struct stack *stack)
{
	stack->paused &= !stack->was_switched_out || stack->pending != TRANSFER_CALL;
}

void stack_pause(struct stack *stack)
{
	if (stack->pending == TRANSFER_EXCEPTION)
		stack->pending = TRANSFER_RESUME;
	stack->paused = true;
	stack->was_switched_out = false;
}
