#include "space/thread_table.h"

#include "base/bisect.h"

static struct thread *add_thread(struct thread_table *thread_table, struct thread model)
{
	struct thread *thread = arena_alloc(&thread_table->arena, sizeof(*thread));

	if (!thread)
		return NULL;
	*thread = model;
	thread->index = (uint32_t)thread_table->threads.count;
	return vec_push(&thread_table->threads, thread) ? thread : NULL;
}

bool thread_table_init(struct thread_table *thread_table)
{
	*thread_table = (struct thread_table){ 0 };
	return add_thread(thread_table, (struct thread){ .history = HISTORY_UNKNOWN,
							 .pid = ID_UNKNOWN,
							 .tid = ID_UNKNOWN });
}

void thread_table_deinit(struct thread_table *thread_table)
{
	vec_for_each(tid, &thread_table->tids)
		vec_deinit(&tid->spans);
	vec_deinit(&thread_table->tids);
	vec_deinit(&thread_table->threads);
	map_deinit(&thread_table->by_tid);
	map_deinit(&thread_table->by_name);
	map_deinit(&thread_table->by_process);
	arena_deinit(&thread_table->arena);
}

static struct tid_history *find_tid(const struct thread_table *thread_table, int32_t tid)
{
	uint32_t index = map_get(&thread_table->by_tid, (uint32_t)tid, 0);

	return index == MAP_NONE ? NULL : &thread_table->tids.items[index];
}

static struct tid_span *current(const struct thread_table *thread_table, int32_t tid)
{
	struct tid_history *found = find_tid(thread_table, tid);

	return found ? vec_last(&found->spans) : NULL;
}

bool thread_table_know(const struct thread_table *thread_table, int32_t tid)
{
	return map_get(&thread_table->by_tid, (uint32_t)tid, 0) != MAP_NONE;
}

/* The thread that had the name @comm in @life; or NULL, and @key2_ret is then where it belongs. */
static struct thread *find_name(const struct thread_table *thread_table, uint32_t life,
				const char *comm, uint64_t *key2_ret)
{
	uint64_t key2 = hash_text(comm);
	uint32_t index = map_find(&thread_table->by_name, life, key2, at,
				  !strcmp(thread_table->threads.items[at]->comm, comm));

	*key2_ret = key2;
	return index == MAP_NONE ? NULL : thread_table->threads.items[index];
}

static bool remember_name(struct thread_table *thread_table, uint32_t life,
			  const struct thread *thread)
{
	uint64_t key2;

	return !thread->comm || find_name(thread_table, life, thread->comm, &key2) ||
	       map_put(&thread_table->by_name, life, key2, thread->index);
}

static bool add_tid_span(struct thread_table *thread_table, struct thread *thread, uint32_t life,
			 uint32_t events_done)
{
	struct tid_history *tid;

	if (!thread || !remember_name(thread_table, life, thread))
		return false;
	if (!thread_table_know(thread_table, thread->tid) &&
	    (!vec_push(&thread_table->tids, (struct tid_history){ 0 }) ||
	     !map_put(&thread_table->by_tid, (uint32_t)thread->tid, 0,
		      (uint32_t)thread_table->tids.count - 1)))
		return false;
	tid = find_tid(thread_table, thread->tid);
	return vec_push(&tid->spans, (struct tid_span){ thread, events_done, UINT32_MAX, life });
}

static bool begin_life(struct thread_table *thread_table, struct thread model, uint32_t events_done)
{
	return add_tid_span(thread_table, add_thread(thread_table, model),
			    thread_table->life_count++, events_done);
}

bool thread_table_meet(struct thread_table *thread_table, int32_t pid, int32_t tid,
		       uint32_t history, uint32_t events_done)
{
	const struct tid_span *now = current(thread_table, tid),
			      *leader = current(thread_table, pid);
	struct thread model = { .history = history, .pid = pid, .tid = tid };

	if (now && now->thread->pid == pid)
		return true;
	if (leader && leader->thread->pid == pid)
		model.comm = leader->thread->comm;
	return begin_life(thread_table, model, events_done);
}

const struct thread *thread_table_process(const struct thread_table *thread_table, int32_t pid)
{
	uint32_t index = map_get(&thread_table->by_process, (uint32_t)pid, 0);

	return thread_table->threads.items[index == MAP_NONE ? 0 : index];
}

bool thread_table_meet_process(struct thread_table *thread_table, int32_t pid, uint32_t history)
{
	const struct thread *thread;

	if (thread_table_process(thread_table, pid)->index)
		return true;
	thread = add_thread(thread_table,
			    (struct thread){ .history = history, .pid = pid, .tid = ID_UNKNOWN });
	return thread && map_put(&thread_table->by_process, (uint32_t)pid, 0, thread->index);
}

static bool rename_thread(struct thread_table *thread_table, int32_t tid, const char *comm,
			  uint32_t events_done)
{
	const struct tid_span *now = current(thread_table, tid);
	struct thread model = *now->thread;
	uint64_t key2;
	struct thread *known = find_name(thread_table, now->life, comm, &key2);

	/* A first name tells what the thread was called all along. */
	if (!model.comm) {
		now->thread->comm = comm;
		return remember_name(thread_table, now->life, now->thread);
	}
	model.comm = comm;
	return add_tid_span(thread_table, known ? known : add_thread(thread_table, model),
			    now->life, events_done);
}

bool thread_table_apply(struct thread_table *thread_table, const struct event *event,
			uint32_t history, uint32_t events_done)
{
	if (event->kind == EVENT_FORK) {
		const struct tid_span *parent = current(thread_table, event->parent.tid);

		return begin_life(thread_table,
				  (struct thread){ .history = history,
						   .pid = event->pid,
						   .tid = event->tid,
						   .comm = parent ? parent->thread->comm : NULL },
				  events_done);
	}
	if (!thread_table_meet(thread_table, event->pid, event->tid, history, events_done))
		return false;
	if (event->kind == EVENT_EXIT)
		current(thread_table, event->tid)->exited = events_done;
	if ((event->kind == EVENT_COMM || event->kind == EVENT_EXEC) && event->comm)
		return rename_thread(thread_table, event->tid, event->comm, events_done);
	return true;
}

/* The tid span after @events events, or the first if none had begun. */
static const struct tid_span *tid_span_after(const struct tid_history *tid, uint32_t events)
{
	return &tid->spans.items[bisect(at, tid->spans.count - 1,
					tid->spans.items[at + 1].events_done <= events)];
}

const struct thread *thread_table_find(const struct thread_table *thread_table,
				       const struct fragment *fragment, int32_t tid)
{
	const struct tid_history *found = find_tid(thread_table, tid);
	const struct tid_span *first, *last;

	if (!found)
		return thread_table->threads.items[0];
	first = tid_span_after(found, fragment->first_event);
	last = tid_span_after(found, fragment->end_event);
	if (first < last && first->exited <= fragment->first_event)
		first++;
	/* Two processes had the tid during the fragment, and to pick one would be a guess. */
	if (first->thread->history != last->thread->history)
		return thread_table->threads.items[0];
	return last->thread;
}
