#include "analysis/crash/threads.h"

#include "analysis/crash/trail.h"
#include "api/results.h"
#include "engine/sync_index.h"

typedef VEC(struct sl_thread_state) state_list;

static struct sl_error *add_ending(const struct namer *namer, const struct ending *ending,
				   state_list *states)
{
	const struct thread *thread = ending->scene.thread;
	struct sl_thread_state state = { .comm = thread->comm,
					 .pid = thread->pid,
					 .tid = thread->tid,
					 .cpu = ending->scene.source->cpu,
					 .state = ending->state,
					 .syscall = ending->syscall };
	struct sl_error *error =
		sites_of_stack(namer, ending->scene, &ending->stack, &state.stack, &state.depth);

	return error || vec_push(states, state) ? error : error_no_memory();
}

/* Adds the last instruction of @scene before @position, if there is any. */
static struct sl_error *add_moment(const struct namer *namer, struct scene scene,
				   struct sl_position position, const char *name,
				   state_list *states)
{
	const struct sl_site **stack = arena_alloc(namer->arena, sizeof(const struct sl_site *));
	const struct sl_event *event;
	struct trail trail;

	if (!stack)
		return error_no_memory();
	trail_init(&trail, namer->handle, namer->watch, scene);
	trail_seek(&trail, position, true);
	while ((event = trail_next(&trail)) && event->type != SL_EVENT_RANGE)
		;
	if (event && !(trail.error = site_of_point(namer, event->to, stack)) &&
	    !vec_push(states, (struct sl_thread_state){ event->context->comm, event->context->pid,
							event->context->tid, event->context->cpu,
							name, NULL, stack, 1 }))
		trail.error = error_no_memory();
	return trail_deinit(&trail);
}

static struct sl_error *publish(const struct namer *namer, struct sl_error *error,
				state_list *states, const struct sl_thread_state *const **ret,
				size_t *count_ret)
{
	const void *copy = "";

	if (states->count)
		copy = arena_copy(namer->arena, states->items,
				  states->count * sizeof(*states->items));
	*ret = copy ? result_list(namer->arena, copy, states->count, sizeof(*states->items)) : NULL;
	*count_ret = states->count;
	vec_deinit(states);
	return error || *ret ? error : error_no_memory();
}

static struct sl_error *runs_after(const struct namer *namer, const struct ending *ending,
				   uint64_t time, bool *ret)
{
	struct span times;
	struct sl_error *error = sync_index_fragment_times(
		namer->handle->index,
		(uint32_t)(ending->scene.fragment - namer->handle->recording.fragments.items),
		&times);

	*ret = times.stop > time;
	return error;
}

/* Threads die with a crash at once, unless a handler keeps the process going. */
struct sl_error *other_threads(const struct namer *namer, struct scene scene,
			       struct sl_crash *crash)
{
	struct sl_error *error = NULL;
	state_list states = { 0 };

	for (size_t i = 0; !error && scene.thread->tid > 0 && i < namer->watch->watched.count;
	     i++) {
		const struct ending *ending = &namer->watch->watched.items[i].ending;
		bool went_on = false;

		if (!ending->state || ending->scene.thread->history != scene.thread->history ||
		    ending->scene.thread->tid == scene.thread->tid)
			continue;
		if (crash->ran_handler && crash->time)
			error = runs_after(namer, ending, crash->time, &went_on);
		if (!error && went_on)
			error = add_moment(namer, ending->scene, crash->position, "at_crash",
					   &states);
		else if (!error && strcmp(ending->syscall ? ending->syscall : "", "exit") != 0)
			error = add_ending(namer, ending, &states);
	}
	return publish(namer, error, &states, &crash->others, &crash->other_count);
}

/* With no time, nothing says how far another CPU had come, but where its trace ends. */
struct sl_error *other_cpus(const struct namer *namer, struct scene scene, struct sl_crash *crash)
{
	const struct stacks *stacks = &namer->watch->stacks;
	struct sl_error *error = NULL;
	state_list states = { 0 };

	vec_for_each(source, &stacks->recording->sources) {
		if (!error && source != scene.source &&
		    namer->watch->has_run.items[source - stacks->recording->sources.items])
			error = add_moment(namer, (struct scene){ .source = source },
					   crash->time ? crash->position :
							 (struct sl_position)SL_POSITION_END,
					   crash->time ? "at_crash" : "running", &states);
	}
	return publish(namer, error, &states, &crash->others, &crash->other_count);
}

struct sl_error *all_threads(const struct namer *namer, struct sl_crashes *ret)
{
	struct sl_error *error = NULL;
	state_list states = { 0 };

	vec_for_each(watched, &namer->watch->watched)
		if (!error && watched->ending.state)
			error = add_ending(namer, &watched->ending, &states);
	return publish(namer, error, &states, &ret->threads, &ret->thread_count);
}
