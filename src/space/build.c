/* Turns a recording's events into threads and histories. */
#include "base/error.h"
#include "code/kpti.h"
#include "space/internal.h"

/* Every search for an address may walk up the whole line. */
#define FORK_DEPTH_MAX 1024

static bool add_histories(struct space *space, uint32_t last)
{
	while (space->histories.count <= last) {
		if (!vec_push(&space->histories, (struct history){ 0 }))
			return false;
	}
	return true;
}

/* MAP_NONE when memory runs out. */
static uint32_t history_of_pid(struct space *space, int32_t pid)
{
	uint32_t index =
		pid == ID_UNKNOWN ? HISTORY_KERNEL : map_get(&space->by_pid, (uint32_t)pid, 0);

	if (index != MAP_NONE)
		return index;
	index = (uint32_t)space->histories.count;
	if (!add_histories(space, HISTORY_JIT(index)) ||
	    !map_put(&space->by_pid, (uint32_t)pid, 0, index))
		return MAP_NONE;
	return index;
}

/* `perf inject --jit` announces each function that a JIT wrote as a file of this name. */
static bool is_injected(const struct map_event *map)
{
	return map->kind == MAP_KIND_FILE && code_path_is_injected(map->name);
}

static enum change_kind kind_of_map(const struct event *event)
{
	const struct map_event *map = &event->map;

	if (event->kind == EVENT_UNMAP)
		return CHANGE_UNMAP;
	if (map->kind == MAP_KIND_BYTES)
		return CHANGE_WRITE;
	if (!map->executable)
		return CHANGE_DATA;
	if (is_injected(map))
		return CHANGE_WRITE;
	return map->kind == MAP_KIND_ANONYMOUS ? CHANGE_ANONYMOUS : CHANGE_FILE;
}

static struct sl_error *add_change(struct history *history, struct change change)
{
	change.events_maybe = change.events_done;
	return vec_push(&history->changes, change) ? NULL : error_no_memory();
}

static struct sl_error *add_map(struct history *history, struct code_store *store,
				struct change change)
{
	const struct map_event *map = &change.event->map;
	uint64_t offset;

	change.kind = kind_of_map(change.event);
	change.extent.start = map->start;
	change.extent.end = map->start + MIN(map->size_bytes, UINT64_MAX - map->start);
	if (change.extent.start == change.extent.end)
		return NULL;
	if (change.kind <= CHANGE_ANONYMOUS) {
		struct sl_error *error =
			code_store_get(store, map, change.event->pid, &offset, &change.code);

		if (error)
			return error;
		change.bias = map->start - offset;
	}
	/* A dump shows memory as it was for the whole trace. */
	if (map->kind == MAP_KIND_DUMP)
		change.events_done =
			history->changes.count ? vec_last(&history->changes)->events_done : 0;
	return add_change(history, change);
}

static struct sl_error *add_fork(struct space *space, struct history *history, struct change change)
{
	uint32_t parent = map_get(&space->by_pid, (uint32_t)change.event->parent.pid, 0);
	const struct history *from;

	change.kind = CHANGE_FORK;
	change.parent.history = parent == MAP_NONE ? HISTORY_UNKNOWN : parent;
	from = &space->histories.items[change.parent.history];
	change.parent.epochs.first = change.parent.epochs.last = (uint32_t)from->changes.count;
	/* Skipping a parent that changed nothing keeps a long line of forks cheap to look through.
	 */
	if (from->changes.count && vec_last(&from->changes)->kind == CHANGE_FORK) {
		change.parent = vec_last(&from->changes)->parent;
		history->fork_depth = from->fork_depth;
	} else {
		history->fork_depth = from->fork_depth + 1;
	}
	if (history->fork_depth > FORK_DEPTH_MAX)
		return error_create(
			SL_ERROR_INPUT,
			"process %d is past the limit of %d generations that fork and map memory without an exec; record for less time",
			change.event->pid, FORK_DEPTH_MAX);
	return add_change(history, change);
}

static struct sl_error *apply_event(struct space *space, struct code_store *store,
				    const struct event *event, uint32_t events_done)
{
	struct change change = { .events_done = events_done,
				 .event = event,
				 .extent = { 0, UINT64_MAX } };
	uint32_t index = history_of_pid(space, event->pid);
	struct history *history;

	if (index == MAP_NONE)
		return error_no_memory();
	history = &space->histories.items[index];
	if (index != HISTORY_KERNEL && event->tid != ID_UNKNOWN &&
	    !thread_table_apply(&space->thread_table, event, index, events_done))
		return error_no_memory();
	if (event->kind == EVENT_MAP || event->kind == EVENT_UNMAP)
		return add_map(history, store, change);
	if (event->kind == EVENT_SYMBOL)
		return code_store_name(store, &event->map);
	if (index == HISTORY_KERNEL)
		return NULL;
	if (event->kind == EVENT_FORK && event->pid != event->parent.pid)
		return add_fork(space, history, change);
	if (event->kind != EVENT_EXEC)
		return NULL;
	change.kind = CHANGE_EXEC;
	history->fork_depth = 0;
	return add_change(history, change);
}

/* Makes a thread for an id that no event gave. */
static bool meet_thread(struct space *space, int32_t pid, int32_t tid)
{
	uint32_t history;

	if (pid == ID_UNKNOWN || tid == ID_UNKNOWN || thread_table_know(&space->thread_table, tid))
		return true;
	history = history_of_pid(space, pid);
	return history != MAP_NONE && thread_table_meet(&space->thread_table, pid, tid, history, 0);
}

static bool meet_switched(struct space *space, const struct task_switch *change)
{
	uint32_t history;

	if (change->pid == ID_UNKNOWN)
		return true;
	history = history_of_pid(space, change->pid);
	return history != MAP_NONE && meet_thread(space, change->pid, change->tid) &&
	       thread_table_meet_process(&space->thread_table, change->pid, history);
}

static bool meet_threads(struct space *space, const struct recording *recording)
{
	bool ok = true;

	vec_for_each(source, &recording->sources)
		ok = ok && meet_thread(space, source->fixed_pid, source->fixed_pid);
	vec_for_each(fragment, &recording->fragments)
		ok = ok && meet_thread(space, fragment->pid, fragment->tid);
	vec_for_each(event, &recording->events)
		ok = ok && meet_thread(space, event->pid, event->pid);
	vec_for_each(change, &recording->switches)
		ok = ok && meet_switched(space, change);
	return ok;
}

static bool is_dump(const struct change *change)
{
	return change->kind == CHANGE_FILE && change->event->map.kind == MAP_KIND_DUMP;
}

/* Where dumps overlap the first one counts, as it does in OpenCSD's lister: so it goes on top. */
static void reverse_dumps(struct history *history)
{
	struct change *changes = history->changes.items;
	size_t count = 0;

	while (count < history->changes.count && is_dump(&changes[count]))
		count++;
	for (size_t i = 0; i < count / 2; i++) {
		struct change swapped = changes[i];

		changes[i] = changes[count - 1 - i];
		changes[count - 1 - i] = swapped;
	}
}

static uint64_t find_kernel_start(const struct space *space)
{
	uint64_t user_end = 0, kernel_start = UINT64_MAX;

	vec_for_each(history, &space->histories) {
		vec_for_each(change, &history->changes) {
			if (history == &space->histories.items[HISTORY_KERNEL])
				kernel_start = MIN(kernel_start, change->extent.start);
			else if (change->kind < CHANGE_EXEC)
				user_end = MAX(user_end, change->extent.end);
		}
	}
	return kernel_start != UINT64_MAX && user_end <= kernel_start ? user_end : KERNEL_NOT_APART;
}

/* The first map of the kernel's image brings its trampoline with it. */
static struct sl_error *add_trampoline(struct space *space, struct code_store *store,
				       const struct event *image, uint32_t events_done)
{
	const struct event *events;
	struct sl_error *error = kpti_make_events(store, image, &events);

	for (size_t i = 0; !error && events && i < KPTI_EVENTS; i++)
		error = apply_event(space, store, &events[i], events_done);
	return error;
}

static struct sl_error *build(struct space *space, const struct recording *recording,
			      struct code_store *store)
{
	struct sl_error *error;

	if (!thread_table_init(&space->thread_table) ||
	    !add_histories(space, HISTORY_JIT(HISTORY_UNKNOWN)))
		return error_no_memory();
	for (uint32_t i = 0, images = 0; i < recording->events.count; i++) {
		const struct event *event = &recording->events.items[i];

		error = apply_event(space, store, event, i + 1);
		if (!error && event->kind == EVENT_MAP && event->map.kind == MAP_KIND_KERNEL &&
		    !images++)
			error = add_trampoline(space, store, event, i + 1);
		if (error)
			return error;
	}
	if (!meet_threads(space, recording) || !copied_text_restore(space))
		return error_no_memory();
	vec_for_each(history, &space->histories) {
		reverse_dumps(history);
		if (!history_index(history))
			return error_no_memory();
	}
	error = jit_histories_build(space, recording, store);
	space->recording = recording;
	space->kernel_start = find_kernel_start(space);
	return error;
}

struct sl_error *space_create(const struct recording *recording, struct code_store *store,
			      struct space **ret)
{
	struct space *space = calloc(1, sizeof(*space));
	struct sl_error *error = space ? build(space, recording, store) : error_no_memory();

	if (error) {
		space_destroy(space);
		return error;
	}
	*ret = space;
	return NULL;
}

void space_destroy(struct space *space)
{
	if (!space)
		return;
	vec_for_each(history, &space->histories)
		history_deinit(history);
	vec_deinit(&space->histories);
	vec_deinit(&space->gaps);
	map_deinit(&space->by_pid);
	thread_table_deinit(&space->thread_table);
	free(space);
}
