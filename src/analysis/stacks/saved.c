#include "analysis/stacks/saved.h"

#include "space/space.h"

void saved_stacks_deinit(struct saved_stacks *saved)
{
	vec_deinit(&saved->threads);
	vec_deinit(&saved->frames);
	vec_deinit(&saved->sources);
	parked_stacks_deinit(&saved->parked);
}

/* Adds what the copy takes to @size_bytes. */
static bool copy_parked(const struct parked_stacks *from, struct parked_stacks *to,
			size_t *size_bytes)
{
	*to = (struct parked_stacks){ 0 };
	if (!from->list)
		return true;
	to->list = calloc(PARKED_MAX_STACKS, sizeof(*to->list));
	if (!to->list)
		return false;
	to->added = from->added;
	*size_bytes += PARKED_MAX_STACKS * sizeof(*to->list);
	for (size_t i = 0; i < MIN(from->added, PARKED_MAX_STACKS); i++) {
		size_t frame_bytes = from->list[i].count * sizeof(struct parked_frame);
		struct parked_frame *frames = malloc(frame_bytes + 1);

		if (!frames)
			return false;
		to->list[i] = from->list[i];
		to->list[i].frames = memcpy(frames, from->list[i].frames, frame_bytes);
		*size_bytes += frame_bytes;
	}
	return true;
}

static uint64_t tid_of(const struct thread_stack *thread)
{
	return (uint32_t)thread->thread->tid;
}

bool stacks_save(const struct stacks *stacks, struct saved_stacks *ret)
{
	*ret = (struct saved_stacks){ .shared_losses = stacks->shared_losses };
	vec_for_each(each, &stacks->threads) {
		const struct thread_stack *thread = *each;
		struct saved_thread saved = { *thread, stack_depth(&thread->stack),
					      map_get(&stacks->latest_of_tid, tid_of(thread), 0) ==
						      thread->stack.index };

		if (!vec_push(&ret->threads, saved) ||
		    !vec_append(&ret->frames, thread->stack.frames, (size_t)saved.depth + 1))
			return false;
	}
	if (!vec_append(&ret->sources, stacks->by_source, stacks->recording->sources.count))
		return false;
	ret->size_bytes = vec_size_bytes(&ret->threads) + vec_size_bytes(&ret->frames) +
			  vec_size_bytes(&ret->sources);
	return copy_parked(&stacks->world.parked, &ret->parked, &ret->size_bytes);
}

static bool start_afresh(struct thread_stack *thread)
{
	struct stack old = thread->stack;

	thread->stack = (struct stack){
		.world = old.world, .index = old.index, .group_node = old.group_node, .pid = old.pid
	};
	stack_deinit(&old);
	return stack_init(&thread->stack);
}

static bool restore_thread(struct thread_stack *thread, const struct saved_thread *saved,
			   const struct frame *frames)
{
	size_t count = (size_t)saved->depth + 1;
	size_t capacity = MAX(count, (size_t)(thread->stack.end - thread->stack.frames));
	struct frame *room = reallocarray(thread->stack.frames, capacity, sizeof(*room));

	if (!room)
		return false;
	*thread = saved->thread;
	thread->stack.frames = memcpy(room, frames, count * sizeof(*room));
	thread->stack.top = room + saved->depth;
	thread->stack.end = room + capacity;
	return true;
}

bool stacks_restore(struct stacks *stacks, const struct saved_stacks *saved)
{
	const struct frame *frames = saved->frames.items;
	size_t index = 0, size_bytes = 0;

	vec_for_each(each, &saved->threads) {
		struct thread_stack *thread = stacks->threads.items[index++];

		if (!restore_thread(thread, each, frames) ||
		    (each->is_latest_of_tid &&
		     !map_put(&stacks->latest_of_tid, tid_of(thread), 0, thread->stack.index)))
			return false;
		frames += each->depth + 1;
	}
	for (; index < stacks->threads.count; index++) {
		stacks->threads.items[index]->shared_losses = saved->shared_losses;
		if (!start_afresh(stacks->threads.items[index]))
			return false;
	}
	for (size_t i = 0; i < saved->sources.count; i++)
		stacks->by_source[i] = saved->sources.items[i];
	stacks->shared_losses = saved->shared_losses;
	parked_stacks_deinit(&stacks->world.parked);
	return copy_parked(&saved->parked, &stacks->world.parked, &size_bytes);
}
