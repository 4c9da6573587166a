#include "api/recording.h"

#include <strings.h>

#include "api/options.h"
#include "base/threads.h"
#include "code/store.h"
#include "engine/owners.h"
#include "engine/stored_tally.h"
#include "engine/sync_index.h"
#include "engine/timed_reader.h"
#include "formats/input.h"
#include "placement/placement.h"
#include "sightline_capture.h"
#include "versions/resolution.h"
#include "versions/sites.h"

#define FAST_ALL (FAST_VECTOR | FAST_PATHS | FAST_LINKS | FAST_BATCHES | FAST_AVX512)

/* A word switches its paths on, or off after a minus sign. */
static bool apply_fast_path_word(const char *word, size_t length, unsigned *off)
{
	static const struct {
		const char *word;
		unsigned on, off;
	} words[] = {
		{ "all", FAST_ALL, 0 },		{ "none", 0, FAST_ALL },
		{ "vector", FAST_VECTOR, 0 },	{ "-vector", 0, FAST_VECTOR },
		{ "paths", FAST_PATHS, 0 },	{ "-paths", 0, FAST_PATHS },
		{ "links", FAST_LINKS, 0 },	{ "-links", 0, FAST_LINKS },
		{ "batches", FAST_BATCHES, 0 }, { "-batches", 0, FAST_BATCHES },
		{ "avx512", FAST_AVX512, 0 },	{ "-avx512", 0, FAST_AVX512 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (strlen(words[i].word) == length &&
		    strncasecmp(word, words[i].word, length) == 0) {
			*off = (*off & ~words[i].on) | words[i].off;
			return true;
		}
	}
	return false;
}

static struct sl_error *read_fast_paths(unsigned *off)
{
	const char *list = getenv("SIGHTLINE_FAST_PATHS");

	while (list && *list) {
		size_t length = strcspn(list, ", ");

		if (length && !apply_fast_path_word(list, length, off))
			return error_create(
				SL_ERROR_USAGE,
				"SIGHTLINE_FAST_PATHS has '%.*s'; use none, or a list of -avx512, -vector, -batches, -paths and -links",
				(int)length, list);
		list += length ? length : 1;
	}
	return NULL;
}

static struct sl_error *set_run_options(struct sl_recording *handle,
					const struct sl_recording_options *options)
{
	static const enum decoder_choice decoders[] = { [SL_DECODER_AUTO] = DECODER_AUTO,
							[SL_DECODER_NATIVE] = DECODER_NATIVE,
							[SL_DECODER_OPENCSD] = DECODER_OPENCSD };
	static const enum mismatch_rule rules[] = { [SL_MISMATCH_AUTO] = MISMATCH_AUTO,
						    [SL_MISMATCH_STOP] = MISMATCH_STOP,
						    [SL_MISMATCH_FOLLOW] = MISMATCH_FOLLOW };

	if ((unsigned)options->on_mismatch >= ARRAY_SIZE(rules))
		return error_create(SL_ERROR_USAGE, "there is no rule %u for mismatches",
				    (unsigned)options->on_mismatch);
	if ((unsigned)options->decoder >= ARRAY_SIZE(decoders))
		return error_create(SL_ERROR_USAGE, "there is no decoder %u",
				    (unsigned)options->decoder);
	if (options->flags & ~(uint32_t)SL_OPEN_MAY_SKIP)
		return error_create(
			SL_ERROR_UNSUPPORTED,
			"a flag is set that libsightline %s does not have; use a newer one",
			sl_version());
	handle->run = (struct run_options){ .recording = &handle->recording,
					    .decoder = decoders[options->decoder],
					    .on_mismatch = rules[options->on_mismatch],
					    .threads = MIN(options->threads, THREADS_MAX),
					    .progress = options->progress,
					    .progress_context = options->progress_context,
					    .work = &handle->work,
					    .cancelled = &handle->cancelled };
	return read_fast_paths(&handle->run.fast_paths_off);
}

static struct sl_timing describe_timing(const struct recording *recording)
{
	static const enum sl_clock clocks[] = { [TRACE_CLOCK_NONE] = SL_CLOCK_NONE,
						[TRACE_CLOCK_TICKS] = SL_CLOCK_TICKS,
						[TRACE_CLOCK_PERF] = SL_CLOCK_PERF };
	struct sl_timing timing = { 0 };

	timing.clock = clocks[trace_clock_of(recording, &timing.no_perf_clock)];
	vec_for_each(source, &recording->sources)
		timing.has_cycles |= source_counts_cycles(source);
	return timing;
}

const struct sl_timing *sl_recording_timing(const struct sl_recording *handle)
{
	return &handle->timing;
}

/* What the user names is the only way out of an archive. */
static bool add_place(struct sl_recording *handle, enum archive_entry kind, const char *path)
{
	return !path || (whereabouts_add(&handle->where, kind, path) &&
			 vfs_allow(handle->recording.vfs, path));
}

struct named_input {
	const char *path;
	struct sl_capture_options capture;
};

static struct sl_error *locate(struct sl_recording *handle, const struct named_input *input,
			       const struct sl_recording_options *options)
{
	const char *path = input->path;
	struct vfs *vfs = handle->recording.vfs;
	struct whereabouts *where = &handle->where;
	struct sl_error *error = archive_open(path, vfs, where);
	bool is_archive = vfs_is_sealed(vfs), ok;

	if (error)
		return error;
	/* An archive's paths are under the symfs that it was made with, so another is searched. */
	ok = (is_archive || whereabouts_add(where, ARCHIVE_INPUT, path)) &&
	     whereabouts_add(where, ARCHIVE_BUFFER, options->buffer) &&
	     add_place(handle, is_archive ? ARCHIVE_CODE : ARCHIVE_SYMFS, options->symfs) &&
	     add_place(handle, ARCHIVE_REGISTERS, options->registers) &&
	     whereabouts_add(where, ARCHIVE_FRAMING, input->capture.framing) &&
	     add_place(handle, ARCHIVE_CONSOLE_LOG, input->capture.console_log) &&
	     add_place(handle, ARCHIVE_VMLINUX, options->vmlinux) &&
	     add_place(handle, ARCHIVE_KALLSYMS, options->kallsyms);
	for (size_t i = 0; ok && i < options->code_path_count; i++)
		ok = add_place(handle, ARCHIVE_CODE, options->code_paths[i]);
	for (size_t i = 0; ok && i < options->elf_count; i++)
		ok = add_place(handle, ARCHIVE_ELF, options->elves[i]);
	return ok ? NULL : error_no_memory();
}

static struct sl_error *open_files(struct sl_recording *handle)
{
	struct whereabouts *where = &handle->where;
	struct input_options input = { .buffer = whereabouts_get(where, ARCHIVE_BUFFER),
				       .registers = whereabouts_get(where, ARCHIVE_REGISTERS),
				       .elves = where->texts[ARCHIVE_ELF].items,
				       .elf_count = where->texts[ARCHIVE_ELF].count,
				       .console_log = whereabouts_get(where, ARCHIVE_CONSOLE_LOG),
				       .framing = whereabouts_get(where, ARCHIVE_FRAMING) };
	struct code_options code = { .symfs = whereabouts_get(where, ARCHIVE_SYMFS),
				     .vmlinux = whereabouts_get(where, ARCHIVE_VMLINUX),
				     .kallsyms = whereabouts_get(where, ARCHIVE_KALLSYMS),
				     .perf_cache = whereabouts_get(where, ARCHIVE_PERF_CACHE),
				     .paths = where->texts[ARCHIVE_CODE].items,
				     .path_count = where->texts[ARCHIVE_CODE].count };
	struct sl_error *error =
		input_open(whereabouts_get(where, ARCHIVE_INPUT), &input, &handle->recording);

	if (!error)
		error = code_store_create(&handle->recording, &code, &handle->store);
	if (!error)
		error = placement_run(&handle->recording, handle->store, &input);
	if (!error && !code.perf_cache &&
	    !whereabouts_add(where, ARCHIVE_PERF_CACHE, handle->store->perf_cache))
		return error_no_memory();
	return error;
}

static struct sl_error *read_path(struct sl_recording *handle, const void *context,
				  const struct sl_recording_options *options)
{
	const struct named_input *input = context;
	struct sl_error *error = input->path ?
					 locate(handle, input, options) :
					 error_create(SL_ERROR_USAGE, "name the recording to open");

	return error ? error : open_files(handle);
}

static struct sl_error *load(struct sl_recording *handle, input_reader read, const void *input,
			     const struct sl_recording_options *options)
{
	struct sl_error *error = set_run_options(handle, options);

	handle->recording.vfs = vfs_create();
	if (!error)
		error = handle->recording.vfs ? read(handle, input, options) : error_no_memory();
	vec_for_each(source, &handle->recording.sources)
		source->virtual_timestamps |=
			options->virtual_timestamps && handle->recording.kind == RECORDING_PERF;
	if (!error)
		error = space_create(&handle->recording, handle->store, &handle->space);
	if (!error)
		error = owners_find(&handle->recording, handle->space);
	if (!error)
		error = code_store_check_kernel(handle->store, &handle->recording);
	if (!error)
		error = debug_create(handle->store, &handle->debug);
	handle->run.space = handle->space;
	handle->timing = describe_timing(&handle->recording);
	if (!error && handle->recording.kind == RECORDING_PROFILE) {
		handle->run.stored = &handle->stored;
		return stored_tally_load(&handle->recording, handle->store, &handle->stored);
	}
	if (!error)
		code_store_set_surveyor(handle->store, survey_sites, &handle->run);
	handle->run.evidence = evidence_create();
	handle->index = sync_index_create(&handle->run, SYNC_INDEX_SMALL_BYTES);
	if (options->flags & SL_OPEN_MAY_SKIP)
		handle->run.skips_by = handle->index;
	return error || (handle->run.evidence && handle->index) ? error : error_no_memory();
}

struct sl_error *recording_open(input_reader read, const void *input,
				const struct sl_recording_options *given, struct sl_recording **ret)
{
	struct sl_recording_options options;
	struct sl_error *error = options_read(given, sizeof(options), &options);
	struct sl_recording *handle;

	if (error)
		return error;
	handle = calloc(1, sizeof(*handle));
	if (!handle)
		return error_no_memory();
	error = load(handle, read, input, &options);
	if (error)
		sl_recording_close(handle);
	else
		*ret = handle;
	return error;
}

struct sl_error *sl_recording_open(const char *path, const struct sl_recording_options *options,
				   struct sl_recording **ret)
{
	return sl_recording_open_capture(path, options, NULL, ret);
}

struct sl_error *sl_recording_open_capture(const char *path,
					   const struct sl_recording_options *options,
					   const struct sl_capture_options *capture,
					   struct sl_recording **ret)
{
	struct named_input input = { .path = path };
	struct sl_error *error = options_read(capture, sizeof(input.capture), &input.capture);

	return error ? error : recording_open(read_path, &input, options, ret);
}

bool sl_recording_is_capture(const struct sl_recording *handle)
{
	return handle->recording.kind == RECORDING_SINK_DUMP ||
	       handle->recording.kind == RECORDING_SNAPSHOT;
}

void sl_recording_close(struct sl_recording *handle)
{
	if (!handle)
		return;
	sync_index_destroy(handle->index);
	recording_drop_narrowing(handle);
	if (handle->debug)
		debug_destroy(handle->debug);
	if (handle->space)
		space_destroy(handle->space);
	if (handle->store)
		code_store_destroy(handle->store);
	evidence_destroy(handle->run.evidence);
	recording_deinit(&handle->recording);
	tally_deinit(&handle->stored);
	whereabouts_deinit(&handle->where);
	free(handle);
}

void sl_recording_cancel(struct sl_recording *handle, bool cancelled)
{
	handle->cancelled = cancelled;
}

struct sl_error *require_trace(const struct sl_recording *handle)
{
	const struct recording *recording = &handle->recording;

	if (recording->fragments.count || handle->run.stored)
		return NULL;
	return error_create(SL_ERROR_INPUT, "%s",
			    recording->no_trace_message ? recording->no_trace_message :
							  "the recording has no trace");
}
