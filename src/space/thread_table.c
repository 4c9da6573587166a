#include "space/thread_table.h"

static struct thread *add_thread(struct lives *lives, struct thread model)
{
	struct thread *thread = arena_alloc(&lives->arena, sizeof(*thread));

	if (!thread)
		return NULL;
	*thread = model;
	thread->index = (uint32_t)lives->threads.count;
	return vec_push(&lives->threads, thread) ? thread : NULL;
}

bool lives_init(struct lives *lives)
{
	*lives = (struct lives){ 0 };
	return add_thread(lives, (struct thread){ .history = HISTORY_UNKNOWN,
						  .pid = ID_UNKNOWN,
						  .tid = ID_UNKNOWN });
}

void lives_deinit(struct lives *lives)
{
	vec_for_each(tid, &lives->tids)
		vec_deinit(&tid->tenures);
	vec_deinit(&lives->tids);
	vec_deinit(&lives->threads);
	map_deinit(&lives->by_tid);
	map_deinit(&lives->by_name);
	arena_deinit(&lives->arena);
}

static struct tid_tenures *find_tid(const struct lives *lives, int32_t tid)
{
	uint32_t index = map_get(&lives->by_tid, (uint32_t)tid, 0);

	return index == MAP_NONE ? NULL : &lives->tids.items[index];
}

static struct tenure *current(const struct lives *lives, int32_t tid)
{
	struct tid_tenures *found = find_tid(lives, tid);

	return found ? vec_last(&found->tenures) : NULL;
}

bool lives_know(const struct lives *lives, int32_t tid)
{
	return map_get(&lives->by_tid, (uint32_t)tid, 0) != MAP_NONE;
}

static bool remember_name(struct lives *lives, uint32_t life, const struct thread *thread)
{
	return !thread->comm ||
	       map_put(&lives->by_name, life, hash_text(thread->comm), thread->index);
}

static bool add_tenure(struct lives *lives, struct thread *thread, uint32_t life,
		       uint32_t events_done)
{
	struct tid_tenures *tid;

	if (!thread || !remember_name(lives, life, thread))
		return false;
	if (!lives_know(lives, thread->tid) &&
	    (!vec_push(&lives->tids, (struct tid_tenures){ 0 }) ||
	     !map_put(&lives->by_tid, (uint32_t)thread->tid, 0, (uint32_t)lives->tids.count - 1)))
		return false;
	tid = find_tid(lives, thread->tid);
	return vec_push(&tid->tenures, (struct tenure){ thread, events_done, UINT32_MAX, life });
}

static bool begin_life(struct lives *lives, struct thread model, uint32_t events_done)
{
	return add_tenure(lives, add_thread(lives, model), lives->life_count++, events_done);
}

bool lives_meet(struct lives *lives, int32_t pid, int32_t tid, uint32_t history,
		uint32_t events_done)
{
	const struct tenure *now = current(lives, tid), *leader = current(lives, pid);
	struct thread model = { .history = history, .pid = pid, .tid = tid };

	if (now && now->thread->pid == pid)
		return true;
	if (leader && leader->thread->pid == pid)
		model.comm = leader->thread->comm;
	return begin_life(lives, model, events_done);
}

static bool rename_thread(struct lives *lives, int32_t tid, const char *comm, uint32_t events_done)
{
	const struct tenure *now = current(lives, tid);
	struct thread model = *now->thread;
	uint32_t known = map_get(&lives->by_name, now->life, hash_text(comm));

	/* A first name tells what the thread was called all along. */
	if (!model.comm) {
		now->thread->comm = comm;
		return remember_name(lives, now->life, now->thread);
	}
	if (known != MAP_NONE && !strcmp(lives->threads.items[known]->comm, comm))
		return add_tenure(lives, lives->threads.items[known], now->life, events_done);
	model.comm = comm;
	return add_tenure(lives, add_thread(lives, model), now->life, events_done);
}

bool lives_apply(struct lives *lives, const struct event *event, uint32_t history,
		 uint32_t events_done)
{
	if (event->kind == EVENT_FORK) {
		const struct tenure *parent = current(lives, event->parent.tid);

		return begin_life(lives,
				  (struct thread){ .history = history,
						   .pid = event->pid,
						   .tid = event->tid,
						   .comm = parent ? parent->thread->comm : NULL },
				  events_done);
	}
	if (!lives_meet(lives, event->pid, event->tid, history, events_done))
		return false;
	if (event->kind == EVENT_EXIT)
		current(lives, event->tid)->exited = events_done;
	if ((event->kind == EVENT_COMM || event->kind == EVENT_EXEC) && event->comm)
		return rename_thread(lives, event->tid, event->comm, events_done);
	return true;
}

/* The tenure after @events events, or the first if none had begun. */
static const struct tenure *tenure_after(const struct tid_tenures *tid, uint32_t events)
{
	size_t low = 1, high = tid->tenures.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (tid->tenures.items[middle].events_done <= events)
			low = middle + 1;
		else
			high = middle;
	}
	return &tid->tenures.items[low - 1];
}

const struct thread *lives_find(const struct lives *lives, const struct fragment *fragment,
				int32_t tid)
{
	const struct tid_tenures *found = find_tid(lives, tid);
	const struct tenure *first, *last;

	if (!found)
		return lives->threads.items[0];
	first = tenure_after(found, fragment->first_event);
	last = tenure_after(found, fragment->end_event);
	if (first < last && first->exited <= fragment->first_event)
		first++;
	/* Two processes had the tid during the fragment, and to pick one would be a guess. */
	if (first->thread->history != last->thread->history)
		return lives->threads.items[0];
	return last->thread;
}
