/*
 * Pairs what a thread is seen to do with the changes that the recording says it made.
 *
 * The changes are grouped into loads, one for each system call or library. Each act in
 * the trace then accounts for one load surely, perhaps or not at all, and a hole in the
 * trace for any number. A pass in each direction bounds the loads done at every span.
 */
#include "base/bisect.h"
#include "versions/spans.h"

struct load {
	uint32_t history;
	int32_t tid;
	/* How many events have happened just before it, and once it is done. */
	uint32_t events_before, events_done;
	/* Its first change, or for an exec the program's once that is known. */
	const struct change *change;
	/* The kernel may still be mapping the program of an exec. */
	bool in_exec;
};

/* How sure it is that an act made a load. */
enum grade {
	GRADE_NEVER,
	GRADE_PERHAPS,
	/* An mprotect leaves no record if it changes nothing. */
	GRADE_LIKELY,
	GRADE_SURE,
	GRADE_COUNT,
};

struct link {
	/* The loads done during the span: by other evidence, and by pairing. */
	struct epochs allowed, done;
	/* The least that are done after its act. */
	uint32_t floor;
	uint8_t grade;
	/* A load is under way, so the span may be on either side of its record. */
	bool unsettled;
};

struct chain {
	const struct version_resolution *resolution;
	size_t first_rank, count;
	struct link *links;
	const struct load *loads;
	uint32_t load_count;
};

struct loads {
	VEC(struct load) all;
	/* From a history and a tid to its last load. */
	struct map last;
	/* The histories that have a dynamic linker. */
	struct map dynamic;
};

static struct span *span_at(const struct chain *chain, size_t index)
{
	return resolution_ranked(chain->resolution, chain->first_rank + index);
}

static bool extends_exec(struct load *load, const struct change *change)
{
	const char *name = code_name(change->code);

	if (load->change->kind == CHANGE_EXEC && change->kind == CHANGE_FILE)
		load->change = change;
	else if (!resolution_is_loader(name) && name[0] != '[')
		return false;
	load->events_done = change->events_done;
	return true;
}

/* A loader maps the whole of a library, and may then map or protect its text again. */
static bool extends_load(struct load *load, const struct change *change)
{
	const struct change *first = load->change;

	if (change->kind == CHANGE_EXEC)
		return false;
	if (change->kind == CHANGE_FILE && change->event->map.kind == MAP_KIND_ANONYMOUS)
		return false;
	if (load->in_exec && extends_exec(load, change))
		return true;
	return change->kind == CHANGE_FILE && first->kind == CHANGE_FILE &&
	       change->code == first->code && change->bias == first->bias &&
	       (change->extent.start != first->extent.start ||
		change->extent.end != first->extent.end);
}

static bool add_change(struct loads *loads, uint32_t history, const struct change *change)
{
	int32_t tid = change->event->tid;
	uint32_t last = map_get(&loads->last, history, (uint32_t)tid);

	if (change->kind != CHANGE_FILE && change->kind != CHANGE_ANONYMOUS &&
	    change->kind != CHANGE_EXEC)
		return true;
	/* Captured bytes that proved to be a file's were mapped by no system call. */
	if (change->kind == CHANGE_FILE && change->event->map.kind == MAP_KIND_BYTES)
		return true;
	if (change->kind == CHANGE_FILE && resolution_is_loader(code_name(change->code)) &&
	    !map_put(&loads->dynamic, history, 0, 0))
		return false;
	if (last < loads->all.count && extends_load(&loads->all.items[last], change))
		return true;
	return map_put(&loads->last, history, (uint32_t)tid, (uint32_t)loads->all.count) &&
	       vec_push(&loads->all,
			(struct load){ history, tid, change->events_done - 1, change->events_done,
				       change, change->kind == CHANGE_EXEC });
}

static int compare_loads(const void *left, const void *right)
{
	const struct load *a = left, *b = right;

	if (a->history != b->history)
		return COMPARE(a->history, b->history);
	return a->tid != b->tid ? COMPARE((uint32_t)a->tid, (uint32_t)b->tid) :
				  COMPARE(a->events_done, b->events_done);
}

static bool find_loads(const struct version_resolution *resolution, struct loads *loads)
{
	for (uint32_t history = HISTORY_UNKNOWN; history < resolution->space->histories.count;
	     history += 2) {
		vec_for_each(change, &resolution_history(resolution, history)->changes) {
			if (!add_change(loads, history, change))
				return false;
			if (change->kind == CHANGE_FORK &&
			    map_get(&loads->dynamic, change->parent.history, 0) != MAP_NONE &&
			    !map_put(&loads->dynamic, history, 0, 0))
				return false;
		}
	}
	vec_sort(&loads->all, compare_loads);
	return true;
}

/* How many loads have begun, or are done, once @events have happened. */
static uint32_t count_loads(const struct chain *chain, uint32_t events, bool done)
{
	const struct load *loads = chain->loads;

	return (uint32_t)bisect(at, chain->load_count,
				(done ? loads[at].events_done : loads[at].events_before + 1) <=
					events);
}

/* An execve that fails returns like any other call. */
static enum grade grade_execve(const struct chain *chain, size_t index)
{
	for (size_t i = index + 1; i < chain->count; i++) {
		const struct span *next = span_at(chain, i);

		if (next->follows_hole || (!next->in_kernel && !next->address))
			break;
		if (!next->in_kernel)
			return next->address == span_at(chain, index)->return_address ?
				       GRADE_NEVER :
				       GRADE_SURE;
	}
	return GRADE_PERHAPS;
}

/* How far a loader has got with a file. It reads a library's header, and not that of its cache. */
enum episode {
	EPISODE_NONE,
	EPISODE_OPENED,
	EPISODE_READ,
	EPISODE_MAPPING,
};

static enum episode next_episode(enum episode episode, enum act act)
{
	if (act == ACT_OPEN)
		return EPISODE_OPENED;
	if (act == ACT_CLOSE)
		return EPISODE_NONE;
	if (act == ACT_READ && episode == EPISODE_OPENED)
		return EPISODE_READ;
	return act == ACT_MAP && episode == EPISODE_READ ? EPISODE_MAPPING : episode;
}

/* A thread's own fragment that ends whole has seen all loads before the next one opens. */
static uint32_t floor_after(const struct chain *chain, size_t index)
{
	const struct resolution_stream *streams = chain->resolution->streams.items;
	const struct span *span = span_at(chain, index);
	const struct fragment *fragment = streams[span->stream].fragment, *next;

	if (index + 1 == chain->count || fragment->cpu != ID_UNKNOWN || !span->ends_in_exception ||
	    streams[span->stream].ends_in_loss || chain->resolution->recording->gaps.count)
		return 0;
	next = streams[span_at(chain, index + 1)->stream].fragment;
	if (next == fragment || next->first_event != fragment->end_event)
		return 0;
	return count_loads(chain, next->first_event, false);
}

static void grade_acts(const struct chain *chain, bool is_static)
{
	static const uint8_t grades[ACT_FLUSH + 1] = {
		[ACT_MAP_CODE] = GRADE_SURE,   [ACT_PROTECT_CODE] = GRADE_LIKELY,
		[ACT_MAP] = GRADE_PERHAPS,     [ACT_PROTECT] = GRADE_PERHAPS,
		[ACT_UNKNOWN] = GRADE_PERHAPS,
	};
	enum episode episode = EPISODE_NONE;

	for (size_t i = 0; i < chain->count; i++) {
		const struct span *span = span_at(chain, i);
		bool loading = span->acts_in_loader || is_static;
		struct link *link = &chain->links[i];
		enum episode before;

		if (span->follows_hole && episode == EPISODE_OPENED)
			episode = EPISODE_NONE;
		before = episode;
		link->unsettled = span->in_kernel || episode == EPISODE_MAPPING;
		link->grade = span->act == ACT_EXECVE ? grade_execve(chain, i) : grades[span->act];
		if (loading)
			episode = next_episode(episode, span->act);
		if (episode == EPISODE_MAPPING && loading)
			link->grade = before == EPISODE_MAPPING ? GRADE_NEVER : GRADE_SURE;
		if (episode == EPISODE_OPENED && span->acts_in_loader && span->act == ACT_MAP)
			link->grade = GRADE_NEVER;
		link->floor = floor_after(chain, i);
		link->allowed = (struct epochs){ 0, chain->load_count };
		if (!link->unsettled && !epochs_empty(span->events))
			link->allowed =
				(struct epochs){ count_loads(chain, span->events.first, false),
						 count_loads(chain, span->events.last, true) };
	}
}

/* What a pairing takes for granted. */
struct premises {
	/* Acts of this grade and above each made a load. */
	enum grade sure;
	/* The thread made no load of which the trace could tell before its first span; after its
	 * last. */
	bool closed_start, closed_end;
};

static bool pass_forward(const struct chain *chain, struct premises premises)
{
	struct epochs done = chain->links[0].allowed;

	if (premises.closed_start)
		done.last = done.first;
	for (size_t i = 0; i < chain->count; i++) {
		struct link *link = &chain->links[i];

		if (span_at(chain, i)->follows_hole)
			done.last = chain->load_count;
		done = link->done = epochs_meet(done, link->allowed);
		if (epochs_empty(done))
			return false;
		done.first += link->grade >= premises.sure;
		done.last += link->grade != GRADE_NEVER;
	}
	return true;
}

static bool pass_back(const struct chain *chain, struct premises premises)
{
	struct epochs done = { premises.closed_end ? chain->load_count : 0, chain->load_count };

	for (size_t i = chain->count; i--;) {
		struct link *link = &chain->links[i];

		done.first = MAX(done.first, link->floor);
		if (link->grade >= premises.sure && !done.last--)
			return false;
		done.first -= done.first && link->grade != GRADE_NEVER;
		done = link->done = epochs_meet(done, link->done);
		if (epochs_empty(done))
			return false;
		if (span_at(chain, i)->follows_hole)
			done.first = 0;
	}
	return true;
}

static bool fits(const struct chain *chain, struct premises premises)
{
	return pass_forward(chain, premises) && pass_back(chain, premises);
}

static bool fits_exactly(const struct chain *chain, enum grade sure)
{
	if (!fits(chain, (struct premises){ .sure = sure }))
		return false;
	for (size_t i = 0; i < chain->count; i++) {
		if (chain->links[i].done.first != chain->links[i].done.last)
			return false;
	}
	return true;
}

/* Loads that no act explains are put down to the holes, as long as the ends of the trace are whole.
 */
static bool fits_with_holes(const struct chain *chain)
{
	const struct span *first = span_at(chain, 0), *last = span_at(chain, chain->count - 1);
	const struct version_resolution *resolution = chain->resolution;
	struct view view = resolution_view(resolution, first);
	bool born = first->address && resolution_is_birth(resolution->space, &view, first->address);

	return fits(chain, (struct premises){ GRADE_SURE, born, last->act == ACT_EXIT });
}

/* Tries the premises from the strongest that the trace can bear out to the weakest. */
static bool solve(const struct chain *chain)
{
	const struct span *last = span_at(chain, chain->count - 1);
	bool has_holes = chain->resolution->streams.items[last->stream].has_loss;

	for (size_t i = 0; i < chain->count; i++)
		has_holes |= span_at(chain, i)->follows_hole;
	if (fits_exactly(chain, GRADE_SURE))
		return true;
	if (has_holes ? fits_with_holes(chain) :
			fits_exactly(chain, GRADE_LIKELY) || fits_exactly(chain, GRADE_PERHAPS))
		return true;
	return fits(chain, (struct premises){ .sure = GRADE_SURE }) ||
	       fits(chain, (struct premises){ .sure = GRADE_COUNT });
}

static void pair_loads(const struct chain *chain, bool is_static)
{
	grade_acts(chain, is_static);
	if (!solve(chain))
		return;
	for (size_t i = 0; i < chain->count; i++) {
		struct epochs done = chain->links[i].done, events = { 0, UINT32_MAX };
		struct span *span = span_at(chain, i);

		if (done.first)
			events.first = chain->loads[done.first - 1].events_done;
		if (done.last < chain->load_count)
			events.last = chain->loads[done.last].events_before;
		if (!chain->links[i].unsettled)
			span->events = epochs_meet(span->events, events);
	}
}

/* Numbers the spans by the cache flushes before them, and returns how many there are. */
static uint32_t count_flushes(const struct chain *chain)
{
	uint32_t count = 0;

	for (size_t i = 0; i < chain->count; i++) {
		chain->links[i].done = (struct epochs){ count, count };
		count += span_at(chain, i)->act == ACT_FLUSH;
	}
	return count;
}

/* Likewise by the times that the thread wrote to a file and then ran contested code. */
static uint32_t count_writes(const struct chain *chain)
{
	uint32_t count = 0;
	bool wrote = false;

	for (size_t i = 0; i < chain->count; i++) {
		const struct span *span = span_at(chain, i);

		if (span->is_contested) {
			count += wrote;
			wrote = false;
		}
		chain->links[i].done = (struct epochs){ count, count + !span->is_contested };
		wrote |= span->act == ACT_WRITE;
	}
	return count;
}

static struct epochs jit_epochs(const struct history *jit, struct epochs done)
{
	return (struct epochs){ done.first ? jit->dump_epoch + done.first : 0,
				done.last < jit->dump->loads.count ? jit->dump_epoch + done.last :
								     UINT32_MAX };
}

/*
 * Code cannot run before it is flushed. A JIT may flush several loads at once, or one
 * several times, so only a count that equals the jitdump's is evidence.
 */
static void pair_jit_loads(const struct chain *chain, const struct history *jit, size_t all_flushes)
{
	size_t loads = jit->dump->loads.count;
	uint32_t flushes = count_flushes(chain);

	if (flushes != all_flushes || !loads || jit->dump->gap ||
	    (flushes != loads && count_writes(chain) != loads))
		return;
	for (size_t i = 0; i < chain->count; i++) {
		if (epochs_empty(
			    epochs_meet(resolution_view(chain->resolution, span_at(chain, i)).jit,
					jit_epochs(jit, chain->links[i].done))))
			return;
	}
	for (size_t i = 0; i < chain->count; i++) {
		struct span *span = span_at(chain, i);

		span->jit = epochs_meet(span->jit, jit_epochs(jit, chain->links[i].done));
	}
}

static size_t count_loads_before(const struct loads *loads, const struct load *key)
{
	return bisect(at, loads->all.count, compare_loads(&loads->all.items[at], key) < 0);
}

/* Points @chain at its thread's loads. */
static void take_loads(struct chain *chain, const struct loads *loads)
{
	const struct span *span = span_at(chain, 0);
	struct load key = { .history = span->history, .tid = span->tid };
	size_t first = count_loads_before(loads, &key);

	key.events_done = UINT32_MAX;
	chain->load_count = (uint32_t)(count_loads_before(loads, &key) - first);
	chain->loads = chain->load_count ? &loads->all.items[first] : NULL;
}

static bool lost_records(const struct recording *recording)
{
	vec_for_each(gap, &recording->gaps) {
		if (gap->reason == GAP_RECORDS_LOST)
			return true;
	}
	return false;
}

static void pair_chains(struct chain *chain, const struct loads *loads, const size_t *flushes)
{
	const struct version_resolution *resolution = chain->resolution;
	bool complete = !lost_records(resolution->recording);

	for (; chain->first_rank < resolution->spans.count; chain->first_rank += chain->count) {
		uint32_t history = span_at(chain, 0)->history;
		const struct history *jit = resolution_history(resolution, HISTORY_JIT(history));

		for (chain->count = 1; chain->first_rank + chain->count < resolution->spans.count &&
				       span_at(chain, chain->count)->chain == chain->first_rank;)
			chain->count++;
		take_loads(chain, loads);
		if (chain->load_count && complete)
			pair_loads(chain, map_get(&loads->dynamic, history, 0) == MAP_NONE);
		if (jit->dump)
			pair_jit_loads(chain, jit, flushes[history]);
	}
}

void resolution_destroy_loads(struct loads *loads)
{
	if (!loads)
		return;
	vec_deinit(&loads->all);
	map_deinit(&loads->last);
	map_deinit(&loads->dynamic);
	free(loads);
}

static bool index_loads(const struct version_resolution *resolution)
{
	struct loads *loads = calloc(1, sizeof(*loads));

	if (loads && find_loads(resolution, loads))
		resolution->index->loads = loads;
	else
		resolution_destroy_loads(loads);
	return resolution->index->loads;
}

bool resolution_pair(struct version_resolution *resolution)
{
	struct chain chain = { resolution,
			       .links = calloc(resolution->spans.count, sizeof(struct link)) };
	size_t *flushes = calloc(resolution->space->histories.count, sizeof(*flushes));
	bool ok = chain.links && flushes && (resolution->index->loads || index_loads(resolution));

	if (ok) {
		vec_for_each(span, &resolution->spans)
			flushes[span->history] += span->act == ACT_FLUSH;
		pair_chains(&chain, resolution->index->loads, flushes);
	}
	free(flushes);
	free(chain.links);
	return ok;
}
