#include "analysis/crash/watch.h"

#include "analysis/entries.h"
#include "analysis/stacks/stack_tally.h"
#include "code/store.h"

/* A panic that is further above a fault than this is taken to have another cause. */
#define MAX_FRAMES_TO_PANIC 8

bool trap_is_fault(const struct trap *trap)
{
	return trap->depth && trap->scene.source->profile != PROFILE_M &&
	       (trap->number == EXCEPTION_TRAP || trap->number == EXCEPTION_INSTRUCTION_DEBUG ||
		(trap->number >= EXCEPTION_ALIGNMENT && trap->number <= EXCEPTION_DATA_FAULT));
}

enum gap_reason scene_find(const struct run_options *run, struct scene scene, uint64_t address,
			   struct placement *ret)
{
	struct view view =
		space_view(run->space, scene.thread->history, fragment_events(scene.fragment));
	enum gap_reason reason = space_find(run->space, &view, address, ret);

	if (reason != GAP_AMBIGUOUS || !is_kernel_address(address))
		return reason;
	view.kernel.first = view.kernel.last;
	return space_find(run->space, &view, address, ret);
}

uint32_t scene_word(const struct run_options *run, struct scene scene, uint64_t address)
{
	struct placement place;
	struct code_span span;

	if (scene_find(run, scene, address, &place) ||
	    code_span_at(place.code, address - place.bias, &span) ||
	    span.end - (address - place.bias) < 4)
		return 0;
	return load_u32(span.bytes + (address - place.bias - span.start));
}

static bool is_wild(const struct watch *watch, const struct trap *trap)
{
	struct placement place;

	if (!trap_is_fault(trap) ||
	    (trap->number != EXCEPTION_INSTRUCTION_FAULT && trap->number != EXCEPTION_ALIGNMENT))
		return false;
	/* Trace drops the low bits that make a target misaligned. The kernel is not paged in. */
	if (trap->number == EXCEPTION_ALIGNMENT ?
		    trap->transfer >= TRANSFER_JUMP && trap->transfer <= TRANSFER_RETURN :
		    trap->is_in_kernel)
		return true;
	return scene_find(watch->run, trap->scene, trap->address, &place) == GAP_UNMAPPED;
}

static bool is_marker(const struct frame *frame)
{
	return frame->function < MARKER_COUNT;
}

/* The address after the last instruction that ran in @frame, or 0. */
static uint64_t reached(const struct frame *frame)
{
	uint64_t address = frame->interruption ? frame->call_return : frame->resume;

	return address == NO_ADDRESS ? 0 : address;
}

static enum crash_role role_of(struct watch *watch, const struct frame *frame)
{
	struct functions *functions = &watch->stacks.functions;
	enum crash_role role;

	if (!vec_extend(&watch->roles, (size_t)frame->function + 1)) {
		watch->failed = true;
		return CRASH_ROLE_NONE;
	}
	if (!watch->roles.items[frame->function]) {
		pthread_mutex_lock(&functions->lock);
		role = crash_role_of(functions->list.items[frame->function].symbol);
		pthread_mutex_unlock(&functions->lock);
		watch->roles.items[frame->function] = (uint8_t)(role + 1);
	}
	role = watch->roles.items[frame->function] - 1;
	if (role == CRASH_ROLE_SMASH ||
	    is_kernel_address(reached(frame)) == (role != CRASH_ROLE_ABORT))
		return role;
	return CRASH_ROLE_NONE;
}

/* A stack, with what the watch knows of it. */
struct look {
	struct watch *watch;
	struct watched_stack *watched;
	const struct stack *stack;
};

static bool is_open(struct look look, const struct trap *trap)
{
	return look.stack->frames[trap->depth].interruption;
}

static bool keep(struct kept_stack *kept, uint64_t address, uint32_t function, bool is_beyond)
{
	return vec_push(&kept->frames, (struct kept_frame){ address, function, is_beyond });
}

/* @trap is NULL unless it interrupts @frame. */
static bool keep_frame(struct look look, const struct frame *frame, const struct trap *trap,
		       struct kept_stack *kept)
{
	uint64_t last = reached(frame) && !is_marker(frame) ? reached(frame) - 4 : 0;

	if (!trap || trap->address == NO_ADDRESS || is_wild(look.watch, trap))
		return keep(kept, last, frame->function, false);
	if (trap->number == EXCEPTION_CALL)
		return keep(kept, is_marker(frame) ? 0 : trap->address - 4, frame->function, false);
	if (trap->transfer == TRANSFER_CALL || is_marker(frame))
		return keep(kept, trap->address, MARKER_NONE, true) &&
		       keep(kept, last, frame->function, false);
	return keep(kept, trap->address,
		    trap->transfer == TRANSFER_ONWARD ? frame->function : MARKER_NONE, true);
}

/* Replaces @kept with the frames from @top down. */
static void keep_stack(struct look look, uint32_t top, struct kept_stack *kept)
{
	const struct trap *traps = look.watched->traps.items;
	size_t count = look.watched->traps.count;
	bool ok = true;

	kept->frames.count = kept->omitted_frames = 0;
	for (uint32_t depth = top; ok && depth; depth--) {
		if (top - depth == KEPT_INNER_FRAMES && depth > KEPT_OUTER_FRAMES) {
			kept->omitted_frames = depth - KEPT_OUTER_FRAMES;
			depth = KEPT_OUTER_FRAMES;
			ok = keep(kept, 0, MARKER_DEEPER, false);
		}
		while (count && traps[count - 1].depth > depth)
			count--;
		ok = ok && keep_frame(look, &look.stack->frames[depth],
				      count && traps[count - 1].depth == depth &&
						      is_open(look, &traps[count - 1]) ?
					      &traps[count - 1] :
					      NULL,
				      kept);
	}
	if (!ok || (top && look.stack->root && !keep(kept, 0, look.stack->root, false)))
		look.watch->failed = true;
}

/* What the call that made a frame led to. */
struct callee {
	enum crash_role role;
	/* If it has a role. */
	const char *symbol;
	bool is_entered;
};

/* The name of what the A64 instruction at @address calls directly, or NULL. Needs the lock. */
static const char *name_called(struct look look, uint64_t address)
{
	struct scene scene = look.watched->ending.scene;
	uint32_t word = scene_word(look.watch->run, scene, address);
	struct placement place;
	struct sl_error *error;
	struct symbol symbol;
	struct insn insn;
	uint64_t target;

	if (!isa_decode(ISA_A64, 0, (const uint8_t *)&word, sizeof(word), address, &insn) ||
	    insn.kind != INSN_DIRECT || !(insn.flags & INSN_CALL))
		return NULL;
	target = address + (uint64_t)(int64_t)insn.displacement;
	if (scene_find(look.watch->run, scene, target, &place))
		return NULL;
	error = debug_symbol(look.watch->stacks.functions.debug, place.code, target - place.bias,
			     &symbol);
	look.watch->failed |= error != NULL;
	sl_error_destroy(error);
	return error ? NULL : symbol.name;
}

/* Whether the frame may stand for a function of a library that is missing or filtered out. */
static bool may_hide_callee(struct look look, uint32_t depth)
{
	const struct frame *frame = &look.stack->frames[depth];

	return depth > 1 && !is_marker(frame - 1) && !frame[-1].interruption &&
	       reached(frame - 1) && !is_kernel_address(reached(frame - 1)) &&
	       (frame->function == MARKER_NOT_TRACED || frame == look.stack->top);
}

static struct callee callee_at(struct look look, uint32_t depth)
{
	const struct frame *frame = &look.stack->frames[depth];
	struct functions *functions = &look.watch->stacks.functions;
	struct callee callee = { .role = depth ? role_of(look.watch, frame) : CRASH_ROLE_NONE,
				 .is_entered = frame->traits & TRAIT_AT_START };

	if (!callee.role && !may_hide_callee(look, depth))
		return callee;
	pthread_mutex_lock(&functions->lock);
	if (callee.role) {
		callee.symbol = functions->list.items[frame->function].symbol;
	} else {
		callee.symbol = name_called(look, reached(frame - 1) - 4);
		callee.role = crash_role_of_plt_entry(callee.symbol);
		callee.is_entered = true;
	}
	pthread_mutex_unlock(&functions->lock);
	return callee;
}

/* Fills in @finding for the fatal function at @depth, or 0, and for @trap, or NULL. */
static void find(struct look look, uint32_t depth, const struct trap *trap, struct finding *finding)
{
	struct callee callee = callee_at(look, depth);

	*finding = (struct finding){ .scene = trap ? trap->scene : look.watched->ending.scene,
				     .role = callee.role,
				     .function = callee.symbol,
				     .is_entered = callee.is_entered,
				     .trap = trap ? *trap : (struct trap){ .depth = 0 },
				     .is_wild = trap && is_wild(look.watch, trap),
				     .stack = finding->stack,
				     .order = look.watched->ending.order };
	keep_stack(look, trap ? trap->depth : depth, &finding->stack);
}

/* The innermost one under @depth in the kernel, or in a program; NULL if there is none. */
static const struct trap *trap_under(struct look look, uint32_t depth, bool is_in_kernel)
{
	for (size_t i = look.watched->traps.count; i--;) {
		const struct trap *trap = &look.watched->traps.items[i];

		if (trap->depth < depth && trap->is_in_kernel == is_in_kernel &&
		    is_open(look, trap))
			return trap;
	}
	return NULL;
}

static void find_kernel_crash(struct look look, uint32_t depth, enum crash_role role)
{
	const struct trap *trap = trap_under(look, depth, true);
	struct watch *watch = look.watch;

	if (look.watched->kernel_crash) {
		if (role == CRASH_ROLE_PANIC)
			watch->crashes.items[look.watched->kernel_crash - 1].role = role;
		return;
	}
	if (!vec_extend(&watch->crashes, watch->crashes.count + 1)) {
		watch->failed = true;
		return;
	}
	if (trap && (!trap_is_fault(trap) ||
		     (role == CRASH_ROLE_PANIC && depth - trap->depth > MAX_FRAMES_TO_PANIC)))
		trap = NULL;
	find(look, depth, trap, vec_last(&watch->crashes));
	vec_last(&watch->crashes)->is_smash =
		role_of(watch, &look.stack->frames[depth - 1]) == CRASH_ROLE_SMASH;
	look.watched->kernel_crash = (uint32_t)watch->crashes.count;
}

static bool is_under_handler(struct look look, const struct trap *trap)
{
	return trap->depth < stack_depth(look.stack) &&
	       look.stack->frames[trap->depth + 1].function == MARKER_SIGNAL;
}

/*
 * A fetch from a mapped file is nearly always served. If the trace does not go on there, a filter
 * has left that code out, and what ran next was called from it, not by a signal.
 */
static bool is_paging_in(struct look look, const struct trap *trap)
{
	struct placement place;

	if (trap->number != EXCEPTION_INSTRUCTION_FAULT ||
	    (trap->depth < stack_depth(look.stack) &&
	     look.stack->frames[trap->depth + 1].function == MARKER_EXCEPTION))
		return false;
	return !scene_find(look.watch->run, trap->scene, trap->address, &place) &&
	       place.code->kind == MAP_KIND_FILE;
}

/* The outermost of a program's faults that it has not got over; @last is its innermost trap. */
static const struct trap *open_fault(struct look look, const struct trap *last,
				     enum handling *handling_ret)
{
	vec_for_each(trap, &look.watched->traps) {
		if (trap->is_in_kernel || !trap_is_fault(trap) || !is_open(look, trap) ||
		    is_paging_in(look, trap))
			continue;
		*handling_ret = !is_under_handler(look, trap) ? HANDLING_NONE :
				trap->has_handler_returned    ? HANDLING_OVER :
								HANDLING_UNDER_WAY;
		if (*handling_ret == HANDLING_NONE ? trap == last :
		    *handling_ret == HANDLING_OVER ? last->number == EXCEPTION_CALL &&
							     last->depth == trap->depth + 2 :
						     true)
			return trap;
	}
	return NULL;
}

/* The depth of the outermost of a program's fatal functions, or 0. */
static uint32_t abort_depth(struct look look)
{
	for (uint32_t depth = 1; depth <= stack_depth(look.stack); depth++) {
		const struct frame *frame = &look.stack->frames[depth];
		enum crash_role role = callee_at(look, depth).role;

		if ((role == CRASH_ROLE_ABORT || role == CRASH_ROLE_SMASH) &&
		    !is_kernel_address(reached(frame)))
			return depth;
	}
	return 0;
}

/* With @is_lost, the thread goes on unseen, so a fault counts only if the kernel is still at it. */
static void suspect(struct look look, bool is_lost)
{
	struct finding *suspicion = &look.watched->ending.suspicion;
	const struct trap *last = trap_under(look, UINT32_MAX, false), *call = NULL;
	enum handling handling = HANDLING_NONE;
	const struct trap *fault = open_fault(look, last, &handling);
	uint32_t depth = abort_depth(look);

	if (fault && (!depth || fault->depth < depth)) {
		if (is_lost && !depth && !is_kernel_address(reached(look.stack->top)))
			return;
		find(look, 0, fault, suspicion);
		suspicion->handling = handling;
	} else if (depth && !suspicion->role) {
		vec_for_each(trap, &look.watched->traps)
			if (!call && trap->depth >= depth && trap->number == EXCEPTION_CALL &&
			    !trap->is_in_kernel && is_open(look, trap))
				call = trap;
		find(look, depth, call, suspicion);
		if (call && is_under_handler(look, call))
			suspicion->handling = HANDLING_UNDER_WAY;
	}
}

static void end_thread(struct look look, bool has_exited)
{
	struct ending *ending = &look.watched->ending;
	const struct trap *last = trap_under(look, UINT32_MAX, false);

	if (ending->has_exited)
		return;
	ending->has_exited = has_exited;
	if (last && !is_under_handler(look, last))
		ending->trap = *last;
	keep_stack(look, has_exited && last ? last->depth : stack_depth(look.stack),
		   &ending->stack);
	suspect(look, false);
}

static void see_new_frames(struct look look)
{
	struct watched_stack *watched = look.watched;

	while (watched->seen_depth < stack_depth(look.stack)) {
		uint32_t depth = ++watched->seen_depth;
		enum crash_role role = role_of(look.watch, &look.stack->frames[depth]);

		if (role == CRASH_ROLE_OOPS || role == CRASH_ROLE_PANIC) {
			find_kernel_crash(look, depth, role);
		} else if (role == CRASH_ROLE_EXIT) {
			watched->kernel_crash = 0;
			end_thread(look, watched->ending.scene.thread->tid > 0);
		}
	}
}

static void see_frame(void *context, const struct stack *stack, enum sl_call_type type)
{
	struct watch *watch = context;
	uint32_t depth = stack_depth(stack);
	struct look look = { watch, NULL, stack };
	struct trap *trap;

	if (type < SL_CALL_RETURN || stack->index >= watch->watched.count ||
	    !watch->watched.items[stack->index].ending.order)
		return;
	look.watched = &watch->watched.items[stack->index];
	if (type == SL_CALL_CUT && !look.watched->is_closing && !look.watched->ending.has_exited) {
		see_new_frames(look);
		suspect(look, true);
	}
	look.watched->is_closing = type == SL_CALL_CUT && depth > 1;
	look.watched->seen_depth = MIN(look.watched->seen_depth, depth - 1);
	while (look.watched->traps.count && vec_last(&look.watched->traps)->depth >= depth)
		look.watched->traps.count--;
	trap = look.watched->traps.count ? vec_last(&look.watched->traps) : NULL;
	if (trap && type == SL_CALL_RETURN && depth == trap->depth + 2 &&
	    is_under_handler(look, trap))
		trap->has_handler_returned = true;
}

static bool add_trap(struct look look, const struct mark *mark)
{
	struct ending *ending = &look.watched->ending;
	const struct frame *top = look.stack->top;
	uint64_t address = mark->exception.has_address ? mark->exception.address : NO_ADDRESS;
	struct trap trap = {
		.scene = ending->scene,
		.address = address,
		.depth = stack_depth(look.stack),
		.number = mark->exception.number,
		.transfer = top->pending,
		.is_in_kernel = is_kernel_address(is_marker(top) ? address : reached(top)),
	};

	/* Its own code runs again, so it got over any fault that was under way at a loss. */
	if (!trap.is_in_kernel && !ending->has_exited) {
		ending->trap = (struct trap){ 0 };
		if (!ending->suspicion.role && !ending->suspicion.handling)
			ending->suspicion.scene.thread = NULL;
	}
	if (look.watched->traps.count && vec_last(&look.watched->traps)->depth == trap.depth) {
		/* It came at the first instruction of a handler, and the frame still waits. */
		if (!is_marker(top) && top->resume != address)
			return true;
		look.watched->traps.count--;
	}
	return !trap.depth || vec_push(&look.watched->traps, trap);
}

static bool see_stack(void *context, const struct trace_source *source,
		      const struct fragment *fragment, const struct mark *mark)
{
	struct watch *watch = context;
	const struct stack_source *state = stacks_of_source(&watch->stacks, source);
	const struct thread_stack *thread = state->current;
	struct look look = { .watch = watch };

	/* A stream begins with a context that may not be the one that runs in it. */
	if (!state->has_run)
		return true;
	if (!vec_extend(&watch->watched, (size_t)thread->stack.index + 1) ||
	    !vec_extend(&watch->has_run, watch->stacks.recording->sources.count))
		return false;
	look.watched = &watch->watched.items[thread->stack.index];
	look.stack = &thread->stack;
	if (look.watched->ending.scene.fragment != fragment &&
	    !vec_push(&watch->visits,
		      (struct visit){
			      thread->thread->tid,
			      (uint32_t)(fragment - watch->stacks.recording->fragments.items) }))
		return false;
	look.watched->is_closing = false;
	look.watched->ending.scene = (struct scene){ thread->thread, source, fragment };
	look.watched->ending.order = ++watch->order;
	watch->has_run.items[state - watch->stacks.by_source] = true;
	if (mark && mark->kind == MARK_EXCEPTION && !add_trap(look, mark))
		return false;
	see_new_frames(look);
	return !watch->failed;
}

void watch_deinit(struct watch *watch)
{
	vec_for_each(watched, &watch->watched) {
		vec_deinit(&watched->traps);
		vec_deinit(&watched->ending.stack.frames);
		vec_deinit(&watched->ending.suspicion.stack.frames);
	}
	vec_for_each(crash, &watch->crashes)
		vec_deinit(&crash->stack.frames);
	vec_deinit(&watch->watched);
	vec_deinit(&watch->crashes);
	vec_deinit(&watch->roles);
	vec_deinit(&watch->has_run);
	vec_deinit(&watch->visits);
	ledger_deinit(&watch->ledger);
	stacks_deinit(&watch->stacks);
}

struct sl_error *watch_run(struct watch *watch, const struct run_options *run, struct debug *debug)
{
	/* Only a tape reader can choose a part of one source. */
	struct stack_method method = { .is_serial = run->chosen };
	struct sl_error *error = NULL;

	for (bool again = true; again && !error;) {
		watch_deinit(watch);
		*watch = (struct watch){ .run = run, .watcher = { see_stack, see_frame, watch } };
		error = stacks_init(&watch->stacks, run->recording, debug,
				    &(struct sl_stacks_options){ 0 });
		watch->stacks.world.tree.is_unwanted = true;
		watch->stacks.watcher = &watch->watcher;
		if (!error)
			error = stack_tally(&watch->stacks, NULL, run, &method, &again,
					    &watch->ledger);
	}
	for (size_t i = 0; !error && i < watch->watched.count; i++)
		if (watch->watched.items[i].ending.order)
			end_thread((struct look){ watch, &watch->watched.items[i],
						  &watch->stacks.threads.items[i]->stack },
				   false);
	return !error && watch->failed ? error_no_memory() : error;
}
