#include "export/export.h"

#include <stdarg.h>
#include <strings.h>

#include "analysis/filter.h"
#include "api/recording.h"
#include "export/inputs.h"
#include "sightline_names.h"

/* In the order in which the help lists them. */
static const struct export_format *const formats[] = {
	&html_format,	   &perfetto_format, &folded_format, &pprof_format,
	&callgrind_format, &llvm_format,     &gcc_format,    &autofdo_format,
	&bolt_format,	   &lcov_format,     &perf_format,   &profile_format,
};

const struct sl_export_format *sl_export_format(size_t index)
{
	return index < ARRAY_SIZE(formats) ? &formats[index]->about : NULL;
}

static struct sl_error *check_filters(const struct sl_export_options *options,
				      const struct export_format *format)
{
	static const char *const names[KEY_COUNT] = {
		[SL_KEY_COMM] = "command name",
		[SL_KEY_PID] = "process",
		[SL_KEY_TID] = "thread",
		[SL_KEY_CPU] = "CPU",
		[SL_KEY_DSO] = "file",
		[SL_KEY_SYMBOL] = "function",
		[SL_KEY_SRCLINE] = "source line",
	};
	unsigned refused = filter_keys(options->filter) & ~format->filter_keys;

	if (refused || (options->time && !format->takes_time))
		return error_create(
			SL_ERROR_USAGE, "the format %s cannot be filtered by %s; leave that out",
			format->about.name, refused ? names[__builtin_ctz(refused)] : "time");
	if (options->baseline && format != &html_format)
		return error_create(SL_ERROR_USAGE, "only the format html takes a baseline");
	if (options->baseline && options->time)
		return error_create(
			SL_ERROR_USAGE,
			"a span of time does not carry over to another run; leave out the time or the baseline");
	return NULL;
}

struct sl_error *export_choose(const struct sl_export_options *options,
			       const struct export_format **ret)
{
	if (!options->format)
		return error_create(SL_ERROR_USAGE, "name a format to export to");
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		*ret = formats[i];
		if (strcasecmp(options->format, formats[i]->about.name) == 0)
			return check_filters(options, formats[i]);
	}
	return error_create(SL_ERROR_USAGE, "there is no format '%s'", options->format);
}

struct sl_error *export_note(struct export_job *job, const char *format, ...)
{
	struct note_text *notes = &job->notes;
	va_list args;
	char *line;
	int length;

	va_start(args, format);
	length = vasprintf(&line, format, args);
	va_end(args);
	if (length < 0)
		return error_no_memory();
	if (notes->used_bytes + (size_t)length + 2 > notes->capacity_bytes) {
		notes->capacity_bytes = 2 * (notes->used_bytes + (size_t)length + 2);
		notes->text = arena_alloc(job->arena, notes->capacity_bytes);
		if (notes->text && notes->used_bytes)
			memcpy(notes->text, job->result->note, notes->used_bytes);
	}
	if (notes->text)
		notes->used_bytes +=
			(size_t)snprintf(notes->text + notes->used_bytes, (size_t)length + 2,
					 "%s%s", notes->used_bytes ? "\n" : "", line);
	free(line);
	job->result->note = notes->text;
	return notes->text ? NULL : error_no_memory();
}

bool export_is_control(const char *text, size_t *length_ret)
{
	uint32_t value;
	enum sl_character_kind kind = sl_character_read(text, &value, length_ret);

	return kind == SL_CHARACTER_CONTROL || (kind == SL_CHARACTER_INVALID && value <= 0x9f);
}

struct sl_error *export_write(struct export_job *job, const struct export_format *format)
{
	const char *path = job->options->path ? job->options->path : format->about.default_path;
	const struct sl_recording *baseline = job->options->baseline;
	const struct vfs *inputs[] = { job->run->recording->vfs,
				       baseline ? baseline->recording.vfs : NULL };
	struct sl_error *error;

	job->result->path = arena_copy(job->arena, path, strlen(path));
	if (!job->result->path)
		return error_no_memory();
	error = output_open_result(
		&job->output, path,
		guard_of_both_inputs(inputs, format == &perf_format ? FILE_PERF_DATA : FILE_OTHER));
	if (!error)
		error = vfs_check(inputs[0], vfs_check(inputs[1], format->write(job)));
	if (!error)
		error = output_commit(&job->output, false);
	job->result->size_bytes = job->output.size_bytes;
	output_deinit(&job->output);
	return error;
}
