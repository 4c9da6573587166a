/* The histories of JITs: a jitdump's loads, tied to the recording as far as that can be proved. */
#include "base/error.h"
#include "isa/isa.h"
#include "space/internal.h"

/* How many loads at one address are compared with captured bytes: a bound on the time. */
#define VERSIONS_MAX 64
#define STRAIGHT_BYTES_MAX 256

/* From a dump and a pid to the last event that announces it; and the dumps whose gap is noted. */
struct announcements {
	struct map last, noted;
};

static bool announces(const struct event *event)
{
	return event->kind == EVENT_MAP && event->pid != ID_UNKNOWN && jit_is_dump(&event->map);
}

/* A process that opens its jitdump again, after an exec or a reuse of its pid, overwrites it. */
static struct sl_error *find_announcements(struct space *space, const struct recording *recording,
					   struct code_store *store, struct announcements *ret)
{
	for (uint32_t i = 0; i < recording->events.count; i++) {
		const struct event *event = &recording->events.items[i];
		const struct jit_dump *dump;
		struct sl_error *error;

		if (!announces(event))
			continue;
		error = jit_dump_get(store, &event->map, &dump);
		if (error)
			return error;
		if (!map_put(&ret->last, (uintptr_t)dump, (uint32_t)event->pid, i))
			return error_no_memory();
		if (!dump->gap || map_get(&ret->noted, (uintptr_t)dump, 0) != MAP_NONE)
			continue;
		if (!map_put(&ret->noted, (uintptr_t)dump, 0, i) ||
		    !vec_push(&space->gaps, (struct input_gap){ dump->gap, 1, 0, dump->problem }))
			return error_no_memory();
	}
	return NULL;
}

/* A JIT may log code that it wrote before it opened the dump, so only a reset bounds a load. */
static bool add_loads(struct history *jit, const struct event *event, const struct jit_dump *dump)
{
	struct change change = { .kind = CHANGE_WRITE, .events_done = UINT32_MAX, .event = event };

	if (jit->changes.count)
		change.events_maybe = vec_last(&jit->changes)->events_maybe;
	jit->dump = dump;
	jit->dump_epoch = (uint32_t)jit->changes.count;
	vec_for_each(load, &dump->loads) {
		change.extent =
			(struct address_range){ load->address, load->address + load->size_bytes };
		change.code = load->code;
		change.bias = load->address;
		if (!vec_push(&jit->changes, change))
			return false;
	}
	return true;
}

/* V8 also logs its builtins, which lie in its own file. A load is no rival of a file's code. */
static bool name_files(const struct space *space, uint32_t process, uint32_t events_done,
		       const struct jit_dump *dump)
{
	const struct history *history = &space->histories.items[process];
	uint32_t epoch = history_epochs(history, (struct epochs){ events_done, events_done }).last;
	struct finding found = { 0 };

	/* The end of the process's life has the files that it mapped later. */
	while (epoch < history->changes.count &&
	       history_change(history, epoch + 1)->kind < CHANGE_EXEC)
		epoch++;
	vec_for_each(load, &dump->loads) {
		if (load->address < found.extent.start || load->address >= found.extent.end) {
			found = (struct finding){ .extent = { 0, UINT64_MAX } };
			history_find(space->histories.items, process,
				     (struct epochs){ epoch, epoch }, load->address, &found);
		}
		if (found.code && found.code->kind == CHANGE_FILE &&
		    !jit_load_names(load, found.code->code, load->address - found.code->bias))
			return false;
	}
	return true;
}

static bool add_reset(struct space *space, struct history *jit, const struct event *event,
		      uint32_t events_done)
{
	struct change change = { CHANGE_EXEC, events_done, events_done, event,
				 .extent = { 0, UINT64_MAX } };
	uint32_t parent = event->kind == EVENT_FORK ?
				  map_get(&space->by_pid, (uint32_t)event->parent.pid, 0) :
				  MAP_NONE;

	for (size_t i = jit->changes.count; i-- && jit->changes.items[i].events_done > events_done;)
		jit->changes.items[i].events_done = events_done;
	if (parent != MAP_NONE) {
		const struct history *from = &space->histories.items[HISTORY_JIT(parent)];

		if (from->changes.count && vec_last(&from->changes)->kind != CHANGE_EXEC) {
			change.kind = CHANGE_FORK;
			change.parent.history = HISTORY_JIT(parent);
			change.parent.epochs =
				history_epochs(from, (struct epochs){ events_done, events_done });
		}
	}
	return vec_push(&jit->changes, change);
}

static struct sl_error *add_changes(struct space *space, const struct recording *recording,
				    struct code_store *store, const struct announcements *known)
{
	for (uint32_t i = 0; i < recording->events.count; i++) {
		const struct event *event = &recording->events.items[i];
		uint32_t process = map_get(&space->by_pid, (uint32_t)event->pid, 0);
		const struct jit_dump *dump;
		struct sl_error *error;
		struct history *jit;

		if (process == MAP_NONE)
			continue;
		jit = &space->histories.items[HISTORY_JIT(process)];
		if (event->kind == EVENT_EXEC ||
		    (event->kind == EVENT_FORK && event->pid != event->parent.pid)) {
			if (!add_reset(space, jit, event, i + 1))
				return error_no_memory();
		} else if (announces(event)) {
			error = jit_dump_get(store, &event->map, &dump);
			if (error)
				return error;
			if (map_get(&known->last, (uintptr_t)dump, (uint32_t)event->pid) == i &&
			    !(add_loads(jit, event, dump) &&
			      name_files(space, process, i + 1, dump)))
				return error_no_memory();
		}
	}
	return NULL;
}

/* The load that begins @epoch, or NULL. */
static const struct change *load_of(const struct history *jit, uint32_t epoch)
{
	return epoch && history_change(jit, epoch)->kind == CHANGE_WRITE ?
		       history_change(jit, epoch) :
		       NULL;
}

static const uint8_t *load_bytes(const struct change *load, uint64_t address)
{
	struct code_span span;

	code_span_at(load->code, 0, &span);
	return span.bytes + (address - load->bias);
}

/* Whether @load has the bytes of @capture, as far as both lie in @range. */
static bool has_same_bytes(const struct change *load, const struct change *capture,
			   struct address_range range)
{
	if (!load)
		return false;
	range.start = MAX(range.start, MAX(load->extent.start, capture->extent.start));
	range.end = MIN(range.end, MIN(load->extent.end, capture->extent.end));
	return !memcmp(load_bytes(load, range.start),
		       capture->event->map.bytes + (range.start - capture->extent.start),
		       range.end - range.start);
}

/*
 * Moves @bound, forwards or back, as little as makes a load with the bytes of @capture
 * stand where that begins. False if none does, as when the JIT has patched its code.
 */
static bool seek_load(const struct history *jit, const struct change *capture, bool forwards,
		      uint32_t *bound)
{
	struct epochs open =
		history_epochs(jit, (struct epochs){ capture->events_done, capture->events_done });
	uint32_t epoch = forwards ? MAX(*bound, open.first) : MIN(*bound, open.last);

	for (int i = 0; i < VERSIONS_MAX && epoch >= open.first && epoch <= open.last; i++) {
		struct epochs version = history_version(jit, capture->extent.start, epoch);

		if (has_same_bytes(load_of(jit, version.first), capture, capture->extent)) {
			*bound = epoch;
			return true;
		}
		epoch = forwards ? version.last + 1 : version.first - 1;
	}
	return false;
}

/*
 * Captured bytes have a place among the events, and loads only move forward. So each
 * capture shows that some loads have happened, and that some have not.
 */
static bool order_by_captures(const struct history *process, struct history *jit)
{
	size_t count = process->changes.count, done = 0, maybe = jit->changes.count;
	struct epochs *epochs = calloc(count + 1, sizeof(*epochs));
	uint32_t first = 0, last = (uint32_t)jit->changes.count;
	const struct change *changes = process->changes.items;
	bool agree = true;

	if (!epochs)
		return false;
	for (size_t i = 0; i < count; i++) {
		if (change_is_capture(&changes[i]) && seek_load(jit, &changes[i], true, &first))
			epochs[i].first = first;
	}
	for (size_t i = count; i--;) {
		if (change_is_capture(&changes[i]))
			seek_load(jit, &changes[i], false, &last);
		epochs[i].last = last;
		agree &= epochs[i].first <= last;
	}
	for (size_t i = 0; agree && i < count; i++) {
		for (struct change *load; done < epochs[i].first; done++) {
			load = &jit->changes.items[done];
			load->events_done = MIN(load->events_done, changes[i].events_done);
		}
	}
	for (size_t i = count; agree && i--;) {
		for (struct change *load; maybe > epochs[i].last; maybe--) {
			load = &jit->changes.items[maybe - 1];
			load->events_maybe = MAX(load->events_maybe, changes[i].events_done);
		}
	}
	free(epochs);
	return true;
}

struct sl_error *jit_histories_build(struct space *space, const struct recording *recording,
				     struct code_store *store)
{
	struct announcements known = { 0 };
	struct sl_error *error = find_announcements(space, recording, store, &known);
	struct history *histories = space->histories.items;

	if (!error && known.last.count)
		error = add_changes(space, recording, store, &known);
	map_deinit(&known.last);
	map_deinit(&known.noted);
	for (uint32_t i = HISTORY_UNKNOWN; !error && i < space->histories.count; i += 2) {
		struct history *jit = &histories[HISTORY_JIT(i)];

		if (!history_index(jit) || (jit->dump && !order_by_captures(&histories[i], jit)))
			error = error_no_memory();
	}
	return error;
}

/* The end of the A64 code from @address to the first branch, within @load and a limit. */
static uint64_t straight_end(const struct change *load, uint64_t address)
{
	uint64_t end = address + MIN(load->extent.end - address, STRAIGHT_BYTES_MAX);
	struct insn insn = { 0 };

	while (insn.kind == INSN_PLAIN &&
	       isa_decode(ISA_A64, 0, load_bytes(load, address), end - address, address, &insn))
		address += insn.size_bytes;
	return address;
}

/* Whether @load has what is captured from @address to @end. */
static bool agrees_up_to(const struct space *space, const struct view *view,
			 const struct change *load, uint64_t address, uint64_t end)
{
	while (address < end) {
		struct finding found = { .extent = { address, end } };

		history_find(space->histories.items, view->history, view->user, address, &found);
		if (found.conflict || !found.code || !change_is_capture(found.code))
			return true;
		if (!has_same_bytes(load, found.code, found.extent))
			return false;
		address = found.extent.end;
	}
	return true;
}

/*
 * A block is captured by the time that it runs, but the words after it may still be those
 * of an older load. So rival loads are compared one block at a time.
 */
static void identify_block(const struct space *space, const struct view *view, uint64_t address,
			   struct finding *finding)
{
	const struct history *jit = &space->histories.items[HISTORY_JIT(view->history)];
	const struct change *match = NULL;
	uint64_t start = MAX(address & ~3ULL, finding->extent.start);

	finding->extent.start = start;
	finding->is_fleeting = true;
	for (uint32_t epoch = view->jit.first, tried = 0; epoch <= view->jit.last; tried++) {
		struct epochs version = history_version(jit, address, epoch);
		const struct change *load = load_of(jit, version.first);
		uint64_t end = load ? straight_end(load, start) : finding->extent.end;

		epoch = version.last + 1;
		finding->extent.end = MIN(finding->extent.end, MAX(end, address + 1));
		if (tried < VERSIONS_MAX &&
		    (!load || !agrees_up_to(space, view, load, start, end) ||
		     (match && match->code == load->code && match->bias == load->bias)))
			continue;
		if (match || tried == VERSIONS_MAX) {
			/*
			 * Once version resolution has had its say, bytes without a name are better
			 * than a gap.
			 */
			finding->conflict = !view->whole_events.last;
			return;
		}
		match = load;
	}
	if (match)
		finding->code = match;
}

void jit_identify(const struct space *space, const struct view *view, uint64_t address,
		  struct finding *finding)
{
	const struct history *jit = &space->histories.items[HISTORY_JIT(view->history)];
	const struct change *only = NULL;
	struct epochs version;

	if (!change_is_capture(finding->code))
		return;
	version = history_version(jit, address, view->jit.first);
	interval_index_clip(&jit->code, address, version.first, view->jit.last, &finding->extent);
	if (!load_of(jit, version.first) && version.last < view->jit.last)
		version = history_version(jit, address, version.last + 1);
	if (version.last >= view->jit.last) {
		only = load_of(jit, version.first);
		if (!only)
			return;
	}
	if (has_same_bytes(only, finding->code, finding->extent))
		finding->code = only;
	else
		identify_block(space, view, address, finding);
}
