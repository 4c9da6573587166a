/* The stacks of all threads, and how the marks in a trace bear on them. */
#ifndef ANALYSIS_STACKS_STACKS_H
#define ANALYSIS_STACKS_STACKS_H

#include "analysis/filter.h"
#include "analysis/stacks/folding.h"
#include "analysis/stacks/stack.h"

struct thread_stack {
	struct stack stack;
	const struct thread *thread;
	/* An index into the groups. */
	uint32_t group;
	/* Where it last ran. */
	int32_t cpu;
	bool passes;
	/* The count of shared losses when it last ran. */
	uint64_t shared_losses;
};

/* What is known of one trace source. */
struct stack_source {
	/* NULL until its first context. */
	struct thread_stack *current;
	/* That thread has run in it; and it has been seen to go from one thread to another. */
	bool has_run, is_shared;
	/* Trace was lost, and nothing has run since. */
	bool after_loss;
	/* Tracing has not stopped since something last ran. */
	bool is_unbroken;
};

/* Looks on while stack_tally() follows the stacks, which then get no costs. */
struct stack_watcher {
	/*
	 * Before each mark that bears on stacks and at the end of each piece, with no @mark; and
	 * after the mark has been taken. False when memory runs out.
	 */
	bool (*pause)(void *context, const struct trace_source *source,
		      const struct fragment *fragment, const struct mark *mark);
	/* As in struct stack_world, but only for the frames that no subtree opens or closes. */
	void (*frame)(void *context, const struct stack *stack, enum sl_call_type type);
	void *context;
};

struct stacks {
	const struct recording *recording;
	const struct sl_filter *filter;
	/* The KEY_BITs that keep groups of threads apart. */
	unsigned group_keys;
	struct functions functions;
	struct stack_world world;
	/* May be NULL. It rules out durations. */
	const struct stack_watcher *watcher;
	/* NULL unless only the costs of functions are wanted. */
	struct function_sums *sums;
	struct folding folding;
	/* Beside the functions: 0 until the filter has been asked, then 1 plus its answer. */
	VEC(uint8_t) choices;
	bool filters_code, roots_at_entry;

	VEC(struct thread_stack *) threads;
	struct map thread_index;
	/* By tid: the one that ran last. Each name of a thread has a stack of its own. */
	struct map latest_of_tid;
	VEC(struct keys) groups;
	struct names comms;
	struct map group_index;
	/* Beside the recording's sources. */
	struct stack_source *by_source;
	/* Losses in trace that any thread may have been in. */
	uint64_t shared_losses;
	struct arena arena;
};

/* Deinitialise @stacks even if this fails. It must not move. */
struct sl_error *stacks_init(struct stacks *stacks, const struct recording *recording,
			     struct debug *debug, const struct sl_stacks_options *options);
void stacks_deinit(struct stacks *stacks);

/* False when memory runs out. */
bool stacks_take_mark(struct stacks *stacks, const struct trace_source *source,
		      const struct mark *mark);
/* The stack that the source's next segments are for. Its stream has had a context. */
struct thread_stack *stacks_running(struct stacks *stacks, const struct trace_source *source);
/* The source's thread stops running there, and another is about to. */
void stacks_leave(struct stacks *stacks, const struct trace_source *source);
void stacks_end_stream(struct stacks *stacks, const struct trace_source *source);

/* The recording has ended. If it @is_narrowed to a call, no more is needed to see that return. */
void stacks_close(struct stacks *stacks, bool is_narrowed);

static inline struct stack_source *stacks_of_source(const struct stacks *stacks,
						    const struct trace_source *source)
{
	return &stacks->by_source[source - stacks->recording->sources.items];
}

bool stacks_ask_filter(struct stacks *stacks, uint32_t function);

/* Whether the filter on code passes one of the functions. */
static inline bool stacks_choose(struct stacks *stacks, uint32_t function)
{
	return !stacks->filters_code || stacks_ask_filter(stacks, function);
}

#endif
