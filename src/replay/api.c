#include "sightline_replay.h"

#include "api/options.h"
#include "api/results.h"
#include "replay/stub.h"
#include "sightline_crash.h"

/* Later ones do not stop a run. */
#define MAX_CRASHES 64

struct replay {
	struct sl_replay public;
	struct timeline timeline;
	struct images images;
	struct run_control control;
	struct staging staging;
	struct arena arena;
};

void sl_replay_destroy(struct sl_replay *public)
{
	struct replay *replay = (struct replay *)public;

	if (!replay)
		return;
	staging_deinit(&replay->staging);
	run_control_deinit(&replay->control);
	images_deinit(&replay->images);
	timeline_deinit(&replay->timeline);
	arena_deinit(&replay->arena);
	free(replay);
}

static int compare_sites(const void *left, const void *right)
{
	const struct crash_site *a = left, *b = right;

	return position_is_before(b->position, a->position) -
	       position_is_before(a->position, b->position);
}

static bool add_crash(struct replay *replay, const struct sl_crash *crash)
{
	struct crash_site site = { .position = crash->position,
				   .address = crash->depth ? crash->stack[0]->address : 0,
				   .is_fault = !crash->has_target,
				   .message = arena_format(&replay->arena, "%s%s%s", crash->message,
							   crash->doubt ? "; " : "",
							   crash->doubt ? crash->doubt : "") };

	return site.message && vec_push(&replay->timeline.playback.crashes, site);
}

static struct sl_error *find_crashes(struct replay *replay)
{
	struct playback *playback = &replay->timeline.playback;
	struct sl_crashes_options options = { .size = sizeof(options), .limit = MAX_CRASHES };
	struct sl_crashes *found;
	struct sl_error *error = sl_crashes_create(playback->handle, &options, &found);

	if (error)
		return error;
	for (size_t i = 0; !error && i < found->crash_count; i++)
		if (found->crashes[i]->has_position && !add_crash(replay, found->crashes[i]))
			error = error_no_memory();
	sl_crashes_destroy(found);
	vec_sort(&playback->crashes, compare_sites);
	return error;
}

static struct sl_error *index_trace(struct replay *replay)
{
	struct ledger ledger;
	struct sl_error *error = timeline_index(&replay->timeline, &ledger);

	if (!error)
		error = result_ledger(&replay->arena, &replay->timeline.playback.handle->recording,
				      &ledger, &replay->public.ledger);
	ledger_deinit(&ledger);
	return error;
}

/* That of the first crash, or else the last whose own code ran. */
static int32_t default_process(const struct playback *playback)
{
	const struct placed_code *last = NULL;

	vec_for_each(crash, &playback->crashes)
		if (crash->end_row)
			return playback->lives.items[crash->life].thread->pid;
	vec_for_each(placed, &playback->placed)
		if (!placed->is_kernel && (!last || placed->last_row > last->last_row))
			last = placed;
	return last ? last->pid : ID_UNKNOWN;
}

static struct sl_error *choose_process(struct replay *replay, int32_t pid)
{
	struct timeline *timeline = &replay->timeline;
	const struct recording *recording = &timeline->playback.handle->recording;
	bool has_run = false;

	/* A dump knows no processes. */
	timeline->shows_all = recording->kind != RECORDING_PERF;
	timeline->pid = pid ? pid : default_process(&timeline->playback);
	replay->public.pid = timeline->shows_all ? SL_UNKNOWN : timeline->pid;
	vec_for_each(life, &timeline->playback.lives)
		has_run |= life->first_row != NO_ROW && (!pid || life->thread->pid == pid);
	if (has_run)
		return NULL;
	if (pid)
		return error_create(
			SL_ERROR_INPUT,
			"%s: process %d ran no A64 code that can be followed; `sightline report --sort pid,comm` lists those that did",
			recording->path, pid);
	return error_create(
		SL_ERROR_INPUT,
		"%s: there is nothing to replay, as no A64 code can be followed; `sightline info` says what is missing",
		recording->path);
}

/* A crash stops at its faulting instruction, which is in the last row that its thread has. */
static struct sl_error *place_crash(struct replay *replay, const struct crash_site *site)
{
	struct timeline *timeline = &replay->timeline;
	const struct life *life = &timeline->playback.lives.items[site->life];
	struct crash_stop stop = { .thread_id = life->id, .message = site->message };
	struct sl_error *error;
	struct row row;

	if (!timeline_shows(timeline, life, site->address))
		return NULL;
	error = timeline_find(timeline, &QUERY_ANY(life->id), 0, MOMENT(site->end_row, 0), true,
			      &stop.moment);
	if (error || stop.moment == NO_MOMENT)
		return error;
	error = timeline_row(timeline, stop.moment, &row);
	if (error)
		return error;
	if (site->address >= row.address && site->address < row_address(&row, stop.moment))
		stop.moment -= (row_address(&row, stop.moment) - site->address) / INSTRUCTION_BYTES;
	return vec_push(&replay->control.crashes, stop) ? NULL : error_no_memory();
}

static int compare_stops(const void *left, const void *right)
{
	const struct crash_stop *a = left, *b = right;

	return COMPARE(a->moment, b->moment);
}

static struct sl_error *go_to_opening(struct replay *replay)
{
	struct timeline *timeline = &replay->timeline;
	struct run_control *control = &replay->control;
	struct sl_error *error = NULL;
	struct row row;

	control->images = &replay->images;
	control->told = NO_MOMENT;
	vec_for_each(site, &timeline->playback.crashes)
		if (!error && site->end_row)
			error = place_crash(replay, site);
	vec_sort(&control->crashes, compare_stops);
	if (control->crashes.count) {
		control->cut = control->told = control->crashes.items->moment;
		replay->public.crash = control->crashes.items->message;
	} else if (!error) {
		error = timeline_find(timeline, &QUERY_ANY(0), 0, NO_MOMENT, true, &control->cut);
	}
	if (!error)
		error = timeline_row(timeline, control->cut, &row);
	if (!error)
		error = images_init(&replay->images, timeline, MOMENT_ROW(control->cut));
	if (!error && timeline_is_displaced(timeline, row.placed))
		images_list(&replay->images, row.placed);
	return error;
}

struct sl_error *sl_replay_create(struct sl_recording *recording,
				  const struct sl_replay_options *given, struct sl_replay **ret)
{
	struct sl_replay_options options;
	struct sl_error *error = options_read(given, sizeof(options), &options);
	struct replay *replay;

	if (!error)
		error = require_trace(recording);
	if (error)
		return error;
	if (recording->run.stored)
		return error_create(SL_ERROR_INPUT, "%s", recording->recording.no_trace_message);
	replay = calloc(1, sizeof(*replay));
	if (!replay)
		return error_no_memory();
	error = playback_init(&replay->timeline.playback, recording);
	if (!error)
		error = find_crashes(replay);
	if (!error)
		error = index_trace(replay);
	if (!error)
		error = choose_process(replay, options.pid);
	if (!error)
		error = go_to_opening(replay);
	if (!error)
		error = staging_init(&replay->staging, &replay->images);
	error = vfs_check(recording->recording.vfs, error);
	replay->public.folder = replay->staging.folder;
	if (error)
		sl_replay_destroy(&replay->public);
	else
		*ret = &replay->public;
	return error;
}

struct sl_error *sl_replay_serve(struct sl_replay *public, int input_fd, int output_fd)
{
	struct replay *replay = (struct replay *)public;

	return stub_serve(&replay->control, &replay->staging, input_fd, output_fd);
}
