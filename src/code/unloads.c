#include "code/unloads.h"

#include "code/store.h"

/* A module keeps so many of the points at which it may have gone, none surely before another. */
#define ENDS_MAX 256

bool unloads_note(struct unload_sighting sighting)
{
	struct code_store *store = sighting.code->file->store;
	bool ok;

	pthread_mutex_lock(&store->lock);
	ok = vec_push(&store->unload_sightings, sighting);
	pthread_mutex_unlock(&store->lock);
	return ok;
}

static bool is_surely_before(struct trace_point a, struct trace_point b)
{
	if (a.source == b.source && a.fragment == b.fragment)
		return a.position < b.position;
	if (a.source == b.source && a.fragment->cpu == b.fragment->cpu &&
	    (a.fragment->cpu != ID_UNKNOWN || a.fragment->tid == b.fragment->tid))
		return a.fragment < b.fragment;
	return a.fragment < b.fragment && a.fragment->time_ns &&
	       a.fragment->time_ns <= b.fragment->start_ns;
}

bool unloads_precede(const struct unload_facts *facts, struct trace_point point)
{
	vec_for_each(end, &facts->ends) {
		if (!is_surely_before(point, *end))
			return false;
	}
	return true;
}

bool unloads_split_stream(const struct unload_facts *facts, struct trace_point point)
{
	vec_for_each(end, &facts->ends) {
		if (end->fragment == point.fragment && end->source == point.source)
			return true;
	}
	return false;
}

static bool add_end(struct unload_facts *facts, struct trace_point point)
{
	vec_for_each(end, &facts->ends) {
		if (is_surely_before(*end, point))
			return true;
	}
	return facts->ends.count == ENDS_MAX || vec_push(&facts->ends, point);
}

static bool is_free(const struct unload_sighting *sighting)
{
	return sighting->code->kind == MAP_KIND_KERNEL;
}

/* A module without an exit function may be any of those that were freed without one. */
static bool find_ends(const struct code_store *store, struct code *module, bool has_stray_free)
{
	struct unload_facts *facts = &module->file->sites->unload;
	const struct unload_sighting *exit = NULL;

	vec_for_each(sighting, &store->unload_sightings) {
		if (sighting->code == module && !exit)
			exit = sighting;
	}
	if (!exit && (facts->exit_address || facts->is_permanent || !has_stray_free))
		return true;
	vec_for_each(sighting, &store->unload_sightings) {
		if (is_free(sighting) &&
		    !(exit && is_surely_before(sighting->point, exit->point)) &&
		    !add_end(facts, sighting->point))
			return false;
	}
	/* A filter may have left out the kernel. */
	return facts->ends.count || !exit || add_end(facts, exit->point);
}

static int compare_sightings(const void *left, const void *right)
{
	const struct trace_point *a = left, *b = right;

	if (a->fragment != b->fragment)
		return COMPARE(a->fragment, b->fragment);
	return a->source != b->source ? COMPARE(a->source, b->source) :
					COMPARE(a->position, b->position);
}

/* NULL unless it is a module that the survey met, and no record tells of its end. */
static struct code *watched_module(const struct kernel_part *part)
{
	const struct code_file *file = part->code->file;

	return part->code->kind == MAP_KIND_MODULE && file->ready && file->sites &&
			       file->map_count == 1 ?
		       part->code :
		       NULL;
}

bool unloads_settle(struct code_store *store)
{
	struct map exited = { 0 };
	size_t frees = 0;
	bool ok = true;

	vec_sort(&store->unload_sightings, compare_sightings);
	vec_for_each(sighting, &store->unload_sightings) {
		frees += is_free(sighting);
		ok = ok && (is_free(sighting) || map_put(&exited, sighting->code->index, 0, 0));
	}
	vec_for_each(part, &store->kernel_parts)
		ok = ok &&
		     (!watched_module(part) || find_ends(store, part->code, frees > exited.count));
	map_deinit(&exited);
	vec_deinit(&store->unload_sightings);
	return ok;
}
