#include "replay/playback.h"

#include "analysis/entries.h"
#include "analysis/syscalls.h"
#include "base/bisect.h"

/* Above every tid. */
#define FIRST_MADE_UP_ID 0x40000000
/* Each gap may be followed by some. Past this, callers from before a gap stay unknown. */
#define MAX_LATE_CALLERS ((size_t)1 << 20)

_Static_assert(TRANSFER_ONWARD == 0, "playback_skim() tests several transfers at once");

static bool is_closing(enum sl_call_type type)
{
	return type > SL_CALL_FOUND;
}

static void observe(void *context, const struct stack *stack, enum sl_call_type type)
{
	struct playback *playback = context;
	struct life *life = &playback->lives.items[stack->index];
	uint32_t depth = stack_depth(stack);

	if (!is_closing(type))
		return;
	/* The frame below is about to run again, or to wait somewhere else. */
	life->chain.count = MIN(life->chain.count, depth - MIN(depth, 2));
	if (depth != 1 || !playback->is_first_pass || type == SL_CALL_TAIL)
		return;
	life->has_left_root = true;
	if (type != SL_CALL_RETURN)
		life->rooted_row = playback->next_row;
}

/*
 * A recording's own index reads a small one whole, which is too slow to do at each stop. But the
 * order must stay that of a cursor, which merges by time if it reads all, even if no time is known.
 */
static struct sl_error *choose_index(struct playback *playback)
{
	struct sl_recording *handle = playback->handle;
	struct position_counter *own = &playback->positions, *cursor = &playback->cursor_positions;
	struct sl_error *error = sync_index_places_by_time(handle->index, &cursor->by_time);

	cursor->index = handle->index;
	own->index = sync_index_create(&handle->run, handle->run.narrowing ? UINT64_MAX : 0);
	if (!error)
		error = own->index ? sync_index_places_by_time(own->index, &own->by_time) :
				     error_no_memory();
	if (!error && own->by_time != cursor->by_time &&
	    trace_clock_of(&handle->recording, NULL) != TRACE_CLOCK_NONE) {
		sync_index_give_up(own->index);
		own->by_time = cursor->by_time;
	}
	return error;
}

struct sl_error *playback_init(struct playback *playback, struct sl_recording *handle)
{
	struct sl_error *error = stacks_init(&playback->stacks, &handle->recording, handle->debug,
					     &(struct sl_stacks_options){ 0 });

	playback->handle = handle;
	playback->kernel_start = space_kernel_start(handle->space);
	playback->is_first_pass = true;
	playback->stacks.world.tree.is_unwanted = true;
	playback->stacks.world.observe = observe;
	playback->stacks.world.context = playback;
	return error ? error : choose_index(playback);
}

void playback_stop(struct playback *playback)
{
	timed_reader_destroy(playback->reader);
	playback->reader = NULL;
	playback->batch = NULL;
	playback->callers = NULL;
	playback->blocks.count = playback->segments.count = 0;
}

void playback_deinit(struct playback *playback)
{
	playback_stop(playback);
	vec_for_each(life, &playback->lives) {
		vec_deinit(&life->chain);
		vec_deinit(&life->late_callers);
	}
	vec_deinit(&playback->lives);
	vec_deinit(&playback->placed);
	vec_deinit(&playback->ran);
	vec_deinit(&playback->crashes);
	vec_deinit(&playback->blocks);
	vec_deinit(&playback->segments);
	map_deinit(&playback->placed_index);
	map_deinit(&playback->ran_index);
	chosen_trace_deinit(&playback->chosen);
	sync_index_destroy(playback->positions.index);
	if (playback->handle)
		stacks_deinit(&playback->stacks);
}

bool playback_save(const struct playback *playback, struct checkpoint *ret)
{
	*ret = (struct checkpoint){ .row = playback->next_row,
				    .position = playback->positions.next,
				    .last_loss = playback->last_loss };
	vec_for_each(life, &playback->lives)
		if (!vec_push(&ret->holes, life->hole))
			return false;
	return stacks_save(&playback->stacks, &ret->stacks);
}

void checkpoint_deinit(struct checkpoint *checkpoint)
{
	saved_stacks_deinit(&checkpoint->stacks);
	vec_deinit(&checkpoint->holes);
}

void playback_keep_callers(struct playback *playback, caller_list *callers)
{
	playback->callers = callers;
	vec_for_each(life, &playback->lives)
		life->chain.count = 0;
}

struct sl_error *playback_start(struct playback *playback, const struct checkpoint *from,
				const struct checkpoint *until)
{
	struct sl_recording *handle = playback->handle;
	struct span places = { from->position.place,
			       until ? until->position.place : POSITION_LAST_PLACE };
	struct sl_error *error = NULL;

	playback_stop(playback);
	if (!stacks_restore(&playback->stacks, &from->stacks))
		return error_no_memory();
	playback_keep_callers(playback, NULL);
	for (size_t i = 0; i < playback->lives.count; i++)
		playback->lives.items[i].hole =
			i < from->holes.count ? from->holes.items[i] : (struct hole){ 0 };
	playback->last_loss = from->last_loss;
	playback->next_row = from->row;
	playback->start = from->position;
	positions_restart(&playback->positions);
	playback->next_crash =
		bisect(at, playback->crashes.count,
		       position_is_before(playback->crashes.items[at].position, from->position));
	playback->options = handle->run;
	if (!playback->is_first_pass) {
		error = sync_index_choose(playback->positions.index, &places, 1, &playback->chosen);
		playback->options = chosen_trace_options(&playback->chosen, &handle->run);
		playback->options.progress = NULL;
	}
	return error ? error :
		       timed_reader_create(&playback->options,
					   playback->positions.by_time ? READ_BY_TIME :
									 READ_BY_FRAGMENT,
					   &playback->reader);
}

/* ---- Threads and their callers ---- */

static bool add_lives(struct playback *playback)
{
	while (playback->lives.count < playback->stacks.threads.count) {
		uint32_t index = (uint32_t)playback->lives.count;
		const struct thread *thread = playback->stacks.threads.items[index]->thread;
		bool is_named = thread->tid > 0 && playback->batch->source->fixed_pid == ID_UNKNOWN;
		struct life life = { .thread = thread,
				     .id = is_named ? (uint32_t)thread->tid :
						      FIRST_MADE_UP_ID + index,
				     .cpu = playback->batch->source->cpu,
				     .first_row = NO_ROW,
				     .first_kernel_row = NO_ROW };

		if (!vec_push(&playback->lives, life))
			return false;
	}
	return true;
}

static void note_hole(struct life *life, struct hole hole)
{
	if (!life->hole.reason)
		life->hole = hole;
}

/* The thread that runs now. A loss before it started, or while it waited, may have been its own. */
static inline struct thread_stack *take_running(struct playback *playback)
{
	struct stacks *stacks = &playback->stacks;
	const struct stack_source *source = stacks_of_source(stacks, playback->batch->source);
	const struct thread_stack *thread = source->current;

	if (unlikely(source->after_loss || (thread->shared_losses != stacks->shared_losses &&
					    thread->stack.pending != TRANSFER_START)))
		note_hole(&playback->lives.items[thread->stack.index], playback->last_loss);
	return stacks_running(stacks, playback->batch->source);
}

static uint32_t add_caller(struct playback *playback, uint32_t outer, enum caller_kind kind,
			   uint64_t address)
{
	if (!playback->callers)
		return 0;
	if (vec_push(playback->callers, (struct caller){ address, outer, (uint8_t)kind }))
		return (uint32_t)playback->callers->count - 1;
	playback->failed = true;
	return 0;
}

/* An exception between a call and its callee's first instruction finds both under way. */
static uint32_t add_pending_call(struct playback *playback, uint32_t outer,
				 const struct frame *frame)
{
	return frame->interruption && frame->pending == TRANSFER_CALL ?
		       add_caller(playback, outer, CALLER_WAITING, frame->call_return) :
		       outer;
}

static struct chain_link link_frame(struct playback *playback, struct chain_link outer,
				    const struct frame *frame)
{
	struct chain_link link = { .level = outer.level + (frame->interruption != 0) };

	if (frame->function < MARKER_COUNT)
		link.caller = add_caller(playback, outer.caller, CALLER_MARKER, frame->function);
	else if (frame->resume == NO_ADDRESS)
		link.caller = add_caller(playback, outer.caller, CALLER_MARKER, MARKER_NOT_TRACED);
	else
		link.caller = add_caller(playback, add_pending_call(playback, outer.caller, frame),
					 frame->interruption ? CALLER_INTERRUPTED : CALLER_WAITING,
					 frame->resume);
	return link;
}

static inline struct chain_link link_callers(struct playback *playback, struct life *life,
					     const struct stack *stack)
{
	struct chain_link link =
		life->chain.count ? *vec_last(&life->chain) : (struct chain_link){ 0 };

	while (!playback->failed && life->chain.count + 1 < stack_depth(stack)) {
		link = link_frame(playback, link, &stack->frames[life->chain.count + 1]);
		playback->failed |= !vec_push(&life->chain, link);
	}
	return link;
}

/* The outermost frame has closed, and the row at @address is the first since. */
static NOINLINE void take_new_root(struct playback *playback, struct life *life, bool has_returned,
				   uint64_t address)
{
	life->has_left_root = false;
	if (!has_returned || life->hole.reason || playback->late_caller_count == MAX_LATE_CALLERS) {
		life->rooted_row = playback->next_row;
		return;
	}
	playback->late_caller_count++;
	playback->failed |=
		!vec_push(&life->late_callers,
			  (struct late_caller){ life->rooted_row, playback->next_row, address });
}

/* ---- Rows ---- */

/* MAP_NONE when memory runs out. */
static uint32_t place_code(struct playback *playback, struct code *code, uint64_t start,
			   uint64_t size_bytes, uint64_t address, int32_t pid)
{
	struct placed_code placed = { .is_kernel = address >= playback->kernel_start,
				      .first_row = playback->next_row };
	uint32_t index;
	uint64_t key;

	placed.code = code_unpatched(code, &start);
	placed.start = start;
	placed.end = start + size_bytes;
	placed.bias = address - start;
	placed.pid = placed.is_kernel ? ID_UNKNOWN : pid;
	key = size_bytes << 32 | code_index(placed.code);
	if (playback->is_first_pass && map_get(&playback->ran_index, key, start) == MAP_NONE &&
	    !(vec_push(&playback->ran,
		       (struct ran_code){ placed.code, start, start + size_bytes }) &&
	      map_put(&playback->ran_index, key, start, 0)))
		return MAP_NONE;
	key = (uint64_t)(uint32_t)placed.pid << 32 | code_index(placed.code);
	index = map_get(&playback->placed_index, key, placed.bias);
	if (index != MAP_NONE) {
		struct placed_code *known = &playback->placed.items[index];

		known->start = MIN(known->start, placed.start);
		known->end = MAX(known->end, placed.end);
		return index;
	}
	index = (uint32_t)playback->placed.count;
	return vec_push(&playback->placed, placed) &&
			       map_put(&playback->placed_index, key, placed.bias, index) ?
		       index :
		       MAP_NONE;
}

/* The address, the instructions and the placed code are there. */
static inline void finish_row(struct playback *playback, const struct stack *stack)
{
	struct life *life = &playback->lives.items[stack->index];
	struct row *row = &playback->row;

	row->life = stack->index;
	row->hole = life->hole;
	life->hole.reason = GAP_NONE;
	if (playback->is_first_pass) {
		life->first_row = MIN(life->first_row, playback->next_row);
		if (row->address >= playback->kernel_start)
			life->first_kernel_row = MIN(life->first_kernel_row, playback->next_row);
		life->last_row = playback->next_row;
		playback->placed.items[row->placed].last_row = playback->next_row;
	} else {
		struct chain_link link = link_callers(playback, life, stack);

		row->caller = link.caller;
		row->level = link.level;
	}
}

static NOINLINE struct sl_error *meet_block(struct playback *playback, const struct block *block,
					    struct played_block *played, uint64_t address,
					    int32_t pid)
{
	struct sl_error *error = NULL;

	played->address = address;
	played->pid = pid;
	played->stamp = 0;
	played->placed =
		place_code(playback, block->code, block->offset, block->size_bytes, address, pid);
	if (played->placed == MAP_NONE)
		return error_no_memory();
	if (!played->segments.count)
		error = segments_of_block(&playback->stacks.functions, block, &playback->segments,
					  &played->segments);
	if (played->segments.count == 1) {
		played->function = playback->segments.items[played->segments.first].function;
		played->transfer = playback->segments.items[played->segments.first].transfer;
	}
	return error;
}

static inline void run_segment(struct playback *playback, struct stack *stack,
			       const struct timed_block *timed, uint32_t index)
{
	const struct played_block *played = &playback->blocks.items[EDGE_BLOCK(timed->edge)];
	struct segment segment = playback->segments.items[played->segments.first + index];
	struct life *life = &playback->lives.items[stack->index];
	bool returns = stack->pending == TRANSFER_RETURN;

	segment.address += timed->address - timed_batch_block(playback->batch, timed)->offset;
	stack_run(stack, &segment);
	if (!EDGE_TAKEN(timed->edge))
		stack->pending = TRANSFER_ONWARD;
	if (unlikely(life->has_left_root))
		take_new_root(playback, life, returns && stack_depth(stack) == 1, timed->address);
}

static struct ran_code ran_code_of(const struct block *block)
{
	return (struct ran_code){ block->code, block->offset, block->offset + block->size_bytes };
}

static inline struct sl_error *take_block(struct playback *playback,
					  const struct timed_block *timed, bool *has_row)
{
	const struct block *block = timed_batch_block(playback->batch, timed);
	struct played_block *played = &playback->blocks.items[EDGE_BLOCK(timed->edge)];
	struct stack *stack = &take_running(playback)->stack;
	struct life *life = &playback->lives.items[stack->index];

	if (unlikely(block->isa != ISA_A64)) {
		note_hole(life, (struct hole){ GAP_UNSUPPORTED, block->code });
		stack_hide(stack);
		return NULL;
	}
	if (unlikely(!played->segments.count || played->address != timed->address ||
		     played->pid != stack->pid)) {
		struct sl_error *error =
			meet_block(playback, block, played, timed->address, stack->pid);

		if (error)
			return error;
	}
	playback->row.address = timed->address;
	playback->row.instructions = block->instructions;
	playback->row.placed = played->placed;
	playback->stamp = &played->stamp;
	for (uint32_t i = 0; i < played->segments.count; i++) {
		run_segment(playback, stack, timed, i);
		if (!i)
			finish_row(playback, stack);
	}
	life->last_block = ran_code_of(block);
	*has_row = true;
	return NULL;
}

/* A row for the instruction that a crash's exception has just stopped, if there is code for it. */
static struct sl_error *take_fault(struct playback *playback, const struct thread_stack *thread,
				   uint64_t address, bool *has_row)
{
	const struct space *space = playback->handle->space;
	struct view view = space_view(space, thread->thread->history,
				      fragment_events(playback->batch->fragment));
	struct row *row = &playback->row;
	struct placement place;

	if (space_find(space, &view, address, &place))
		return NULL;
	row->address = address;
	row->instructions = 1;
	row->placed = place_code(playback, place.code, address - place.bias, INSTRUCTION_BYTES,
				 address, thread->stack.pid);
	if (row->placed == MAP_NONE)
		return error_no_memory();
	finish_row(playback, &thread->stack);
	row->caller = add_pending_call(playback, row->caller, thread->stack.top);
	playback->spare_stamp = 0;
	playback->stamp = &playback->spare_stamp;
	*has_row = true;
	return NULL;
}

static void note_exit(struct life *life)
{
	const struct ran_code *last = &life->last_block;
	const char *name = last->code ? syscall_function(last->code, last->start, last->end) : NULL;

	life->has_exited |=
		name && (strcmp(name, "sys_exit") == 0 || strcmp(name, "sys_exit_group") == 0);
}

static struct sl_error *take_mark(struct playback *playback, const struct mark *mark)
{
	const struct trace_source *source = playback->batch->source;
	const struct thread_stack *thread = stacks_of_source(&playback->stacks, source)->current;

	if (mark->kind == MARK_GAP) {
		struct hole hole = { mark->reason, mark->gap.code };

		if (!mark->detour &&
		    (!gap_concerns_code(hole.reason) || hole.reason == GAP_CODE_MISMATCH))
			playback->last_loss =
				stacks_of_source(&playback->stacks, source)->after_loss ?
					playback->last_loss :
					hole;
		else
			take_running(playback);
		note_hole(&playback->lives.items[thread->stack.index], hole);
	} else if (mark->kind == MARK_EXCEPTION) {
		take_running(playback);
		if (playback->is_first_pass && mark->exception.number == EXCEPTION_CALL)
			note_exit(&playback->lives.items[thread->stack.index]);
	}
	return stacks_take_mark(&playback->stacks, source, mark) && add_lives(playback) ?
		       NULL :
		       error_no_memory();
}

/* The next crash is at the timed block just taken, or before it. @mark may be NULL. */
static NOINLINE struct sl_error *take_crash(struct playback *playback, const struct mark *mark,
					    bool *has_row)
{
	struct crash_site *crash = &playback->crashes.items[playback->next_crash++];
	const struct thread_stack *thread =
		stacks_of_source(&playback->stacks, playback->batch->source)->current;
	struct sl_error *error = NULL;

	if (playback->is_first_pass)
		crash->position = playback->positions.last;
	if (!thread)
		return NULL;
	if (crash->is_fault && !*has_row && mark && mark->kind == MARK_EXCEPTION &&
	    mark->exception.number != EXCEPTION_CALL && mark->exception.has_address &&
	    mark->exception.address == crash->address)
		error = take_fault(playback, thread, crash->address, has_row);
	crash->end_row = playback->next_row + *has_row;
	crash->life = thread->stack.index;
	return error;
}

static inline bool is_due(const struct playback *playback)
{
	return !position_is_before(playback->positions.last, playback->start);
}

static inline bool counts_for_cursor(const struct playback *playback)
{
	return playback->is_first_pass &&
	       playback->cursor_positions.by_time != playback->positions.by_time;
}

static inline struct sl_error *take_timed(struct playback *playback, bool *has_row)
{
	const struct timed_block *timed = &playback->batch->timed_blocks[playback->next++];
	const struct mark *mark = timed_batch_mark(playback->batch, timed);
	struct sl_error *error = positions_take(&playback->positions, playback->batch, timed);
	struct position_counter *counter = &playback->positions;

	if (error || !is_due(playback))
		return error;
	error = mark ? take_mark(playback, mark) : take_block(playback, timed, has_row);
	if (error || likely(playback->next_crash == playback->crashes.count))
		return error;
	if (counts_for_cursor(playback)) {
		counter = &playback->cursor_positions;
		error = positions_take(counter, playback->batch, timed);
	}
	while (!error && playback->next_crash < playback->crashes.count &&
	       position_is_before(playback->crashes.items[playback->next_crash].position,
				  counter->next))
		error = take_crash(playback, mark, has_row);
	return error;
}

static NOINLINE struct sl_error *next_batch(struct playback *playback)
{
	const struct timed_batch *batch = playback->batch;
	struct sl_error *error;

	if (batch) {
		positions_end_batch(&playback->positions, batch);
		positions_end_batch(&playback->cursor_positions, batch);
		if (batch->ends && is_due(playback))
			stacks_end_stream(&playback->stacks, batch->source);
	}
	error = timed_reader_next(playback->reader, &playback->batch);
	batch = playback->batch;
	playback->next = 0;
	if (error || !batch)
		return error;
	playback->row.fragment =
		(uint32_t)(batch->fragment - playback->handle->recording.fragments.items);
	return vec_extend(&playback->blocks, batch->block_count) ?
		       call_tree_check(&playback->stacks.world.tree) :
		       error_no_memory();
}

struct sl_error *playback_next(struct playback *playback, const struct row **ret)
{
	struct sl_error *error = NULL;
	bool has_row = false;

	*ret = NULL;
	while (!error && !has_row) {
		if (playback->batch && playback->next < playback->batch->count) {
			error = take_timed(playback, &has_row);
			continue;
		}
		error = next_batch(playback);
		if (!playback->batch)
			return error;
	}
	if (error || playback->failed)
		return error ? error : error_no_memory();
	playback->next_row++;
	*ret = &playback->row;
	return NULL;
}

void playback_skim(struct playback *playback, uint32_t stamp, uint64_t end_row)
{
	const struct timed_batch *batch = playback->batch;
	const struct timed_block *first = batch->timed_blocks + playback->next, *timed = first;
	const struct timed_block *end =
		first + MIN(batch->count - playback->next, end_row - playback->next_row);
	const struct played_block *blocks = playback->blocks.items;
	struct stack *stack = &playback->stacks.threads.items[playback->row.life]->stack;
	struct life *life = &playback->lives.items[stack->index];
	struct sl_position position = playback->positions.next;
	bool by_time = playback->positions.by_time, is_behind = false;
	bool has_crash = playback->next_crash < playback->crashes.count;
	uint64_t row = playback->next_row;
	uint64_t end_place = has_crash ?
				     playback->crashes.items[playback->next_crash].position.place :
				     POSITION_LAST_PLACE;

	if (position.place >= end_place || (has_crash && counts_for_cursor(playback)) ||
	    playback->stamp == &playback->spare_stamp || !playback_has_fast_paths(playback))
		return;
	for (; timed < end; timed++, row++, position.ordinal += EVENTS_PER_BLOCK) {
		const struct played_block *played = &blocks[EDGE_BLOCK(timed->edge)];

		if (played->stamp != stamp || played->address != timed->address ||
		    played->pid != stack->pid || !played->function)
			break;
		if (by_time && timed->time != position.place) {
			if (timed->time < position.place || timed->time >= end_place)
				break;
			position = (struct sl_position){ timed->time, 0 };
		}
		if (playback->is_first_pass)
			playback->placed.items[played->placed].last_row = row;
		/* Of a run of plain jumps within a function, the stack needs only the last. */
		is_behind = !((played->transfer & -EDGE_TAKEN(timed->edge)) | stack->pending |
			      (played->function ^ stack->top->function));
		if (!is_behind) {
			playback->next_row = row;
			run_segment(playback, stack, timed, 0);
		}
	}
	if (timed == first)
		return;
	if (is_behind)
		run_segment(playback, stack, timed - 1, 0);
	if (playback->is_first_pass) {
		life->last_row = row - 1;
		life->last_block = ran_code_of(timed_batch_block(batch, timed - 1));
	}
	playback->positions.last = playback->positions.next = position;
	playback->positions.last.ordinal -= EVENTS_PER_BLOCK;
	playback->next += (size_t)(timed - first);
	playback->next_row = row;
}
