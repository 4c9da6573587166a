/*
 * One thread's call stack, kept in step with what it executes.
 *
 * A segment ends with a transfer, and only the next segment shows where that led,
 * so the transfer stays pending until then. A return is believed only if it lands
 * where a frame expects it. When nothing explains a landing, the frames are closed
 * and the stack starts again from a "[gap]". docs/hot-spots.md has the rules.
 */
#ifndef ANALYSIS_STACKS_STACK_H
#define ANALYSIS_STACKS_STACK_H

#include "analysis/stacks/call_tree.h"
#include "analysis/stacks/parked.h"
#include "analysis/stacks/segments.h"

#define NO_ADDRESS UINT64_MAX
/* Calls that never return would otherwise fill the memory. */
#define STACK_MAX_FRAMES ((size_t)1 << 20)

/* How many returns may pass before it is known which stack a switch has led to. */
#define STACK_MAX_TRAIL 32

struct frame {
	/* Where it goes on once its callee returns, or its exception is over. */
	uint64_t resume;
	union {
		/* What @resume was before the exception, which matters if a call was pending. */
		uint64_t call_return;
		/* Of a presumed frame: the inlined function that it is in, or 0. */
		uint32_t scope;
	};
	/* Where its last call of setjmp returned to. */
	uint64_t setjmp_return;
	/* Its node, and the node of the inlined function that it is in; which may be the same. */
	uint32_t node, leaf;
	uint32_t function;
	/* Its function's. */
	uint8_t traits;
	/* It has called _Unwind_Resume. */
	bool rethrown;
	/* If it is interrupted, the marker of that exception, and what was pending; else 0. */
	uint8_t interruption, pending;
};

/*
 * Member by member: gcc builds a compound literal on its own stack and copies it with
 * wide loads, which wait for the narrow stores. That took a third of a call graph's time.
 */
static inline void frame_init(struct frame *frame, uint32_t node, uint32_t function,
			      unsigned traits)
{
	frame->resume = frame->setjmp_return = NO_ADDRESS;
	frame->call_return = 0;
	frame->node = frame->leaf = node;
	frame->function = function;
	frame->traits = (uint8_t)traits;
	frame->rethrown = false;
	frame->interruption = frame->pending = 0;
}

struct stack;

/* What becomes of a thread's coroutines. */
enum switch_event {
	/* Its process starts, and so has none yet. */
	SWITCH_PROCESS_START,
	/* It takes one up. */
	SWITCH_RESUME,
	/* That comes to a frame which it had before, at the address given. */
	SWITCH_RETURN,
	/* That ends, or its returns can be followed no further. */
	SWITCH_LEAVE,
	/* The stack is about to be parked. */
	SWITCH_PARK,
	/* Some may have come and gone unseen. */
	SWITCH_LOSS,
};

/* What all stacks share. */
struct stack_world {
	struct call_tree tree;
	struct parked_stacks parked;
	/* Told of a frame, the top one, just after it opens and before it closes. May be NULL. */
	void (*observe)(void *context, const struct stack *stack, enum sl_call_type type);
	/* May be NULL. */
	void (*observe_switch)(void *context, const struct stack *stack, enum switch_event event,
			       uint64_t address);
	void *context;
	/* Nodes are freed as it goes, so every stack that starts can have a root of its own. */
	bool is_pruned;
	uint64_t lost_stacks, guessed_unwinds;
};

struct stack {
	struct stack_world *world;
	uint32_t index;
	/* The node of its group of threads. */
	uint32_t group_node;
	int32_t pid;
	/* 1 while what it runs is to be counted, otherwise 0. */
	uint32_t weight;

	/* frames[0] is no frame: its node stands for the callers that are not known. */
	struct frame *frames, *top, *end;
	/* No other stack has that node, so it can become a caller when one shows. */
	bool owns_root;
	/* The enum marker that stands for its callers. */
	uint8_t root;
	/* For the observer: the frame that opens takes the place of the one that closed last. */
	bool is_in_tail_call;
	/* An enum transfer; and for an exception, its marker. */
	uint8_t pending, exception;
	/* Something may have run unseen since the last segment, which led to @target. */
	bool paused;
	uint64_t target;
	/* It was paused by a switch of threads, while tracing went on. */
	bool was_switched_out;
	/* The last "[not traced]" stands for a patched site, perhaps at a function's start. */
	bool is_at_site;
	/* Where an exception came before any frame was known, so that "[not traced]" stands in. */
	uint64_t first_address;
	/* It was taken up by a switch. Where it went on, and its first returns to older frames. */
	bool is_on_trail;
	uint64_t trail[STACK_MAX_TRAIL];
	size_t trail_length;
	/* So many of its outermost frames are a parked stack's, and no return has shown them yet.
	 */
	uint32_t presumed;
	/* Its unknown callers are those of one of several parked stacks. */
	bool is_one_of_several;
};

/* Zero all but the first four, then call this. False when memory runs out. */
bool stack_init(struct stack *stack);
void stack_deinit(struct stack *stack);

/*
 * Settles the pending transfer, now that it is known to lead to @segment. The top frame is then of
 * its function, and not interrupted.
 */
void stack_arrive(struct stack *stack, const struct segment *segment);
/* Opens a frame whose call has been counted, and tells no observer. The stack is not full. */
void stack_push_known(struct stack *stack, uint32_t node, uint32_t function, unsigned traits);

/* @address is where it is to return to, or NO_ADDRESS. */
void stack_exception(struct stack *stack, enum marker marker, uint64_t address);
/* Tracing stopped, or went over to another thread. */
void stack_pause(struct stack *stack);
/* Tracing went over to this thread without a break. */
void stack_switch_in(struct stack *stack);
/* Execution went into code that cannot be followed. */
void stack_hide(struct stack *stack);
/* The same, at a patched site whose version is not known. Its function may go on after it. */
void stack_hide_site(struct stack *stack, uint64_t address);
/* Trace was lost: closes all frames. */
void stack_lose(struct stack *stack);
/* The recording ends with a call that is known to be whole: a pending return takes place. */
void stack_finish_call(struct stack *stack);
/* Puts what it has run since a switch under the callers that it is presumed to have. */
void stack_leave_trail(struct stack *stack);
/* The recording has ended. */
void stack_close(struct stack *stack);

static inline uint32_t stack_depth(const struct stack *stack)
{
	return (uint32_t)(stack->top - stack->frames);
}

/* Follows one segment, and returns the node that its costs belong to. */
static inline uint32_t stack_run(struct stack *stack, const struct segment *segment)
{
	struct frame *top;

	stack_arrive(stack, segment);
	top = stack->top;
	top->resume = segment->address + (uint64_t)(int64_t)segment->end;
	top->leaf = segment->scope ?
			    call_tree_child(&stack->world->tree, top->node, segment->scope) :
			    top->node;
	stack->pending = segment->transfer;
	stack->target = NO_ADDRESS;
	return top->leaf;
}

#endif
