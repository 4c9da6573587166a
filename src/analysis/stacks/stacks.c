#include "analysis/stacks/stacks.h"

#include "analysis/entries.h"
#include "analysis/stacks/function_sums.h"
#include "space/space.h"

struct sl_error *stacks_init(struct stacks *stacks, const struct recording *recording,
			     struct debug *debug, const struct sl_stacks_options *options)
{
	*stacks = (struct stacks){ .recording = recording,
				   .filter = options->filter,
				   .functions = { .debug = debug, .inlined = options->inlined } };
	for (size_t i = 0; i < options->key_count; i++) {
		if ((unsigned)options->keys[i] > SL_KEY_SYMBOL || options->keys[i] == SL_KEY_CPU)
			return error_create(
				SL_ERROR_USAGE,
				"call stacks can be sorted only by comm, pid, tid, dso and symbol");
		stacks->group_keys |= KEY_BIT(options->keys[i]);
	}
	if (filter_keys(options->filter) & KEY_BIT(SL_KEY_SRCLINE))
		return error_create(SL_ERROR_USAGE,
				    "call stacks cannot be filtered by source line; use --symbols");
	stacks->filters_code = filter_keys(options->filter) & KEYS_OF_CODE;
	if (options->from_entry && options->functions_only)
		return error_create(SL_ERROR_USAGE,
				    "only a tree of calls can be rooted at entries");
	stacks->roots_at_entry = options->from_entry;
	stacks->world.is_pruned = options->functions_only;
	if (options->functions_only && !(stacks->sums = calloc(1, sizeof(*stacks->sums))))
		return error_no_memory();
	stacks->by_source = calloc(recording->sources.count + 1, sizeof(*stacks->by_source));
	if (!stacks->by_source || !functions_init(&stacks->functions) ||
	    !call_tree_init(&stacks->world.tree))
		return error_no_memory();
	return NULL;
}

void stacks_deinit(struct stacks *stacks)
{
	vec_for_each(thread, &stacks->threads)
		stack_deinit(&(*thread)->stack);
	vec_deinit(&stacks->threads);
	vec_deinit(&stacks->groups);
	vec_deinit(&stacks->choices);
	names_deinit(&stacks->comms);
	if (stacks->sums)
		function_sums_deinit(stacks->sums);
	free(stacks->sums);
	vec_deinit(&stacks->folding.credits);
	map_deinit(&stacks->thread_index);
	map_deinit(&stacks->latest_of_tid);
	map_deinit(&stacks->group_index);
	functions_deinit(&stacks->functions);
	parked_stacks_deinit(&stacks->world.parked);
	call_tree_deinit(&stacks->world.tree);
	free(stacks->by_source);
	arena_deinit(&stacks->arena);
}

bool stacks_ask_filter(struct stacks *stacks, uint32_t function)
{
	struct keys keys = { 0 };
	bool passes;

	if (marker_is_folded(function))
		return function == MARKER_FOLDED;
	if (function < stacks->choices.count && stacks->choices.items[function])
		return stacks->choices.items[function] > 1;
	pthread_mutex_lock(&stacks->functions.lock);
	keys.dso = stacks->functions.list.items[function].dso;
	keys.symbol = stacks->functions.list.items[function].distinct;
	passes = filter_passes_code(stacks->filter, stacks->functions.debug, KEYS_OF_CODE, &keys);
	pthread_mutex_unlock(&stacks->functions.lock);
	if (vec_extend(&stacks->choices, (size_t)function + 1))
		stacks->choices.items[function] = 1 + passes;
	return passes;
}

/* MAP_NONE when memory runs out. */
static uint32_t group_of(struct stacks *stacks, const struct thread *thread)
{
	struct keys keys = KEYS_UNKNOWN;
	uint64_t ids;
	uint32_t index;

	if ((stacks->group_keys & KEY_BIT(SL_KEY_COMM)) && thread->comm &&
	    !(keys.comm = names_intern(&stacks->comms, thread->comm, SIZE_MAX)))
		return MAP_NONE;
	if (stacks->group_keys & KEY_BIT(SL_KEY_PID))
		keys.pid = thread->pid;
	if (stacks->group_keys & KEY_BIT(SL_KEY_TID))
		keys.tid = thread->tid;
	ids = (uint64_t)(uint32_t)keys.pid << 32 | (uint32_t)keys.tid;
	index = map_get(&stacks->group_index, (uintptr_t)keys.comm, ids);
	if (index != MAP_NONE)
		return index;
	index = (uint32_t)stacks->groups.count;
	return vec_push(&stacks->groups, keys) &&
			       map_put(&stacks->group_index, (uintptr_t)keys.comm, ids, index) ?
		       index :
		       MAP_NONE;
}

static struct thread_stack *add_thread(struct stacks *stacks, const struct thread *thread)
{
	struct thread_stack *added = arena_alloc(&stacks->arena, sizeof(*added));
	uint32_t group = group_of(stacks, thread);
	struct keys keys = { .comm = thread->comm, .pid = thread->pid, .tid = thread->tid };

	if (!added || group == MAP_NONE || !vec_push(&stacks->threads, added))
		return NULL;
	*added = (struct thread_stack){
		.stack = { .world = &stacks->world,
			   .index = (uint32_t)stacks->threads.count - 1,
			   .pid = thread->pid,
			   .group_node = call_tree_child(&stacks->world.tree, 0, group) },
		.thread = thread,
		.group = group,
		.passes = filter_passes(stacks->filter, KEYS_OF_THREAD, &keys),
		.shared_losses = stacks->shared_losses,
	};
	return stack_init(&added->stack) ? added : NULL;
}

/* Each CPU has an idle thread with tid 0. Only context ids tell unknown threads apart. */
static struct thread_stack *thread_in(struct stacks *stacks, const struct trace_source *source,
				      const struct context *context)
{
	const struct thread *thread = context->thread;
	bool is_known = thread->tid > 0 && source->fixed_pid == ID_UNKNOWN;
	uint64_t state = (uint64_t)(stacks_of_source(stacks, source) - stacks->by_source);
	uint64_t key1 = is_known ? thread->index : (state + 1) << 32 | thread->index;
	uint64_t key2 = is_known ? 0 : (uint64_t)context->vmid << 32 | context->context_id;
	uint32_t index = map_get(&stacks->thread_index, key1, key2);
	struct thread_stack *added;

	if (index != MAP_NONE)
		return stacks->threads.items[index];
	added = add_thread(stacks, thread);
	return added && map_put(&stacks->thread_index, key1, key2, added->stack.index) ? added :
											 NULL;
}

void stacks_leave(struct stacks *stacks, const struct trace_source *source)
{
	struct stack_source *state = stacks_of_source(stacks, source);

	if (state->has_run) {
		stack_pause(&state->current->stack);
		state->current->stack.was_switched_out = state->is_unbroken;
	}
	state->is_shared |= state->has_run;
	state->has_run = false;
}

/* The frames that it had under another name end here, or they would overlap with the new ones. */
static bool take_tid(struct stacks *stacks, const struct thread_stack *thread)
{
	uint64_t tid = (uint32_t)thread->thread->tid;
	uint32_t latest = map_get(&stacks->latest_of_tid, tid, 0);

	if (thread->thread->tid <= 0 || latest == thread->stack.index)
		return true;
	if (latest != MAP_NONE && stacks->threads.items[latest]->thread != thread->thread)
		stack_close(&stacks->threads.items[latest]->stack);
	return map_put(&stacks->latest_of_tid, tid, 0, thread->stack.index);
}

static bool take_context(struct stacks *stacks, const struct trace_source *source,
			 const struct context *context)
{
	struct stack_source *state = stacks_of_source(stacks, source);
	struct thread_stack *next = thread_in(stacks, source, context);

	if (!next)
		return false;
	if (next == state->current)
		return true;
	stacks_leave(stacks, source);
	if (state->is_unbroken)
		stack_switch_in(&next->stack);
	state->current = next;
	next->cpu = source->cpu;
	next->stack.weight = next->passes && filter_passes(stacks->filter, KEY_BIT(SL_KEY_CPU),
							   &(struct keys){ .cpu = source->cpu });
	return take_tid(stacks, next);
}

struct thread_stack *stacks_running(struct stacks *stacks, const struct trace_source *source)
{
	struct stack_source *state = stacks_of_source(stacks, source);
	struct thread_stack *thread = state->current;

	if (unlikely(state->after_loss || thread->shared_losses != stacks->shared_losses))
		stack_lose(&thread->stack);
	thread->shared_losses = stacks->shared_losses;
	state->after_loss = false;
	state->has_run = state->is_unbroken = true;
	return thread;
}

static enum marker marker_of(const struct trace_source *source, unsigned number)
{
	if (source->profile == PROFILE_M)
		return MARKER_EXCEPTION;
	if (number == EXCEPTION_IRQ || number == EXCEPTION_FIQ)
		return MARKER_INTERRUPT;
	return number == EXCEPTION_CALL ? MARKER_SYSCALL : MARKER_EXCEPTION;
}

/* A return stack predicts a return to missing code, whose call nobody saw. */
static bool returns_to_hidden(const struct stack *stack)
{
	return stack->pending == TRANSFER_RETURN && !stack->paused && stack_depth(stack) > 1 &&
	       stack->top[-1].function == MARKER_NOT_TRACED;
}

static void take_gap(struct stacks *stacks, const struct trace_source *source,
		     const struct mark *mark)
{
	struct stack_source *state = stacks_of_source(stacks, source);

	if (mark->detour)
		return;
	if (is_open_site(mark->reason, mark->gap.code)) {
		stack_hide_site(&stacks_running(stacks, source)->stack, mark->gap.address);
		return;
	}
	/* Where only the code is missing, the trace still shows when execution comes back. */
	if ((gap_concerns_code(mark->reason) && mark->reason != GAP_CODE_MISMATCH) ||
	    (mark->reason == GAP_NO_ADDRESS && returns_to_hidden(&state->current->stack))) {
		stack_hide(&stacks_running(stacks, source)->stack);
		return;
	}
	stack_lose(&state->current->stack);
	state->after_loss = true;
	stacks->shared_losses += state->is_shared && gap_loses_trace(mark->reason);
}

bool stacks_take_mark(struct stacks *stacks, const struct trace_source *source,
		      const struct mark *mark)
{
	struct stack_source *state = stacks_of_source(stacks, source);

	if (mark->kind == MARK_CONTEXT)
		return take_context(stacks, source, &mark->context);
	if (mark->kind == MARK_GAP)
		take_gap(stacks, source, mark);
	else if (mark->kind == MARK_TRACE_ON && state->has_run)
		stack_pause(&state->current->stack);
	else if (mark->kind == MARK_TARGET)
		state->current->stack.target = mark->value;
	else if (mark->kind == MARK_EXCEPTION)
		stack_exception(&stacks_running(stacks, source)->stack,
				marker_of(source, mark->exception.number),
				mark->exception.has_address ? mark->exception.address : NO_ADDRESS);
	else if (mark->kind == MARK_TRANSACTION && mark->value == TRANSACTION_FAIL)
		stack_lose(&state->current->stack);
	state->is_unbroken &= mark->kind != MARK_GAP && mark->kind != MARK_TRACE_ON;
	return true;
}

void stacks_end_stream(struct stacks *stacks, const struct trace_source *source)
{
	struct stack_source *state = stacks_of_source(stacks, source);

	if (state->has_run)
		stack_pause(&state->current->stack);
	state->current = NULL;
	state->has_run = state->after_loss = state->is_unbroken = false;
}

void stacks_close(struct stacks *stacks, bool is_narrowed)
{
	vec_for_each(thread, &stacks->threads) {
		if (is_narrowed)
			stack_finish_call(&(*thread)->stack);
		stack_close(&(*thread)->stack);
	}
}
