#include "engine/narrowing.h"

#include "base/bisect.h"
#include "engine/sync_points.h"
#include "versions/resolution.h"

/* A worker gives nothing up to the second sync after its start, and the next count of cycles. */
#define SYNCS_BEFORE_LANDMARK 3
/* Works that are nearer than this would decode much of the same trace at their seams. */
#define NEAR_BYTES ((size_t)16 << 10)

int compare_stream_points(const void *left, const void *right)
{
	const struct stream_point *a = left, *b = right;

	if (a->fragment != b->fragment)
		return COMPARE(a->fragment, b->fragment);
	return a->source != b->source ? COMPARE(a->source, b->source) :
					COMPARE(a->instructions, b->instructions);
}

void narrowing_deinit(struct narrowing *narrowing)
{
	vec_deinit(&narrowing->stretches);
	vec_deinit(&narrowing->works);
	vec_deinit(&narrowing->positions);
	vec_deinit(&narrowing->landmarks);
}

const struct kept_stretch *narrowing_find(const struct narrowing *narrowing,
					  struct stream_point point)
{
	const struct kept_stretch *all = narrowing->stretches.items;
	size_t count = bisect(at, narrowing->stretches.count,
			      compare_stream_points(&all[at].start, &point) <= 0);

	return count && same_stream(&all[count - 1].start, &point) &&
			       point.instructions < all[count - 1].end ?
		       &all[count - 1] :
		       NULL;
}

struct planner {
	struct narrowing *narrowing;
	const struct run_options *run;
	struct sync_points points;
	const struct known_sync *syncs;
	size_t sync_count;
};

/* The sync that is @back places before the last one before @point; NULL if its stream has none. */
static const struct known_sync *sync_before(const struct planner *planner,
					    struct stream_point point, size_t back)
{
	size_t count = bisect(at, planner->sync_count,
			      compare_stream_points(&planner->syncs[at].point, &point) < 0);

	return count > back && same_stream(&planner->syncs[count - back - 1].point, &point) ?
		       &planner->syncs[count - back - 1] :
		       NULL;
}

/* NULL if the stream is to be read whole: version maps and owners count from its start. */
static const struct indexed_stream *find_cuts(struct planner *planner, struct stream_point point)
{
	const struct indexed_fragment *fragment;

	if (!planner->sync_count ||
	    planner->run->recording->fragments.items[point.fragment].changes_owner ||
	    resolution_is_likely(planner->run, point.fragment))
		return NULL;
	fragment = sync_points_list(&planner->points, point.fragment);
	vec_for_each(stream, &fragment->streams) {
		if (stream->source == point.source)
			return stream;
	}
	return NULL;
}

static bool plan_stretch(struct planner *planner, size_t index)
{
	struct narrowing *narrowing = planner->narrowing;
	const struct kept_stretch *stretch = &narrowing->stretches.items[index];
	struct stream_point start = stretch->start, end = start;
	const struct indexed_stream *stream = find_cuts(planner, start);
	struct work work = { start.fragment, start.source, 0,
			     planner->run->recording->fragments.items[start.fragment].size_bytes };
	struct landmark landmark = { .first_stretch = index, .end_stretch = index + 1 };
	const struct known_sync *sync = sync_before(planner, start, SYNCS_BEFORE_LANDMARK);
	uint64_t position = 0;

	if (stream && sync) {
		const struct cut *cut =
			&stream->cuts
				 .items[vec_first_above(&stream->cuts, position, sync->position) -
					1];

		work.start = cut->offset;
		position = cut->position;
		landmark.sync = sync[SYNCS_BEFORE_LANDMARK];
	}
	end.instructions = stretch->end + 1;
	sync = sync_before(planner, end, 0);
	if (stream && sync) {
		size_t cut = vec_first_above(&stream->cuts, position, sync->position);

		work.end = cut < stream->cuts.count ? stream->cuts.items[cut].offset : work.end;
	}
	if (index && same_stream(&stretch[-1].start, &start) &&
	    work.start < vec_last(&narrowing->works)->end + NEAR_BYTES) {
		vec_last(&narrowing->works)->end = work.end;
		vec_last(&narrowing->landmarks)->end_stretch++;
		return true;
	}
	return vec_push(&narrowing->works, work) && vec_push(&narrowing->positions, position) &&
	       vec_push(&narrowing->landmarks, landmark);
}

/* A worker that starts within a fragment may never find its way, as when a seam does not match. */
static struct sl_error *check_works(const struct planner *planner, bool *are_right_ret)
{
	struct run_options options = *planner->run;
	struct tape_reader *reader = NULL;
	uint64_t instructions = 0;
	const struct tape *tape;
	struct sl_error *error;

	options.narrowing = planner->narrowing;
	options.progress = NULL;
	error = tape_reader_create(&options, TAPE_NO_TIMESTAMPS, &reader);
	while (!error && !(error = tape_reader_next(reader, &tape)) && tape)
		;
	vec_for_each(stretch, &planner->narrowing->stretches)
		instructions += stretch->end - stretch->start.instructions;
	*are_right_ret = !error && tape_reader_ledger(reader)->instructions == instructions;
	tape_reader_destroy(reader);
	return error;
}

static struct sl_error *plan_works(struct planner *planner)
{
	struct narrowing *narrowing = planner->narrowing;
	bool ok = true;
	struct sl_error *error;

	narrowing->works.count = narrowing->positions.count = narrowing->landmarks.count = 0;
	for (size_t i = 0; ok && i < narrowing->stretches.count; i++)
		ok = plan_stretch(planner, i);
	error = sync_points_take_error(&planner->points);
	return error || ok ? error : error_no_memory();
}

struct sl_error *narrowing_plan(struct narrowing *narrowing, const struct run_options *run,
				const struct known_sync *syncs, size_t sync_count)
{
	struct planner planner = { narrowing, run, .syncs = syncs, .sync_count = sync_count };
	/* With no array of works, all fragments would be chosen. */
	struct sl_error *error =
		sync_points_init(&planner.points, run) && vec_reserve(&narrowing->works, 1) ?
			resolution_prepare(run) :
			error_no_memory();
	bool are_right = true, has_cuts = false;

	vec_sort(&narrowing->stretches, compare_stream_points);
	if (!error)
		error = plan_works(&planner);
	vec_for_each(work, &narrowing->works)
		has_cuts |= work->start;
	if (!error && has_cuts)
		error = check_works(&planner, &are_right);
	planner.sync_count = 0;
	if (!error && !are_right)
		error = plan_works(&planner);
	sync_points_deinit(&planner.points);
	return error;
}
