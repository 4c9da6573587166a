#include "export/binaries.h"

#include <inttypes.h>

#include "analysis/flat/sampled_branches.h"
#include "analysis/profile.h"
#include "api/recording.h"
#include "api/results.h"
#include "code/store.h"

struct sl_error *export_binary_profiles(struct export_job *job, unsigned splits,
					struct tally *tally, struct binary_profiles *ret)
{
	const struct sl_filter *filter = job->options->filter;
	struct sl_error *error = run_tally(
		job->run, splits | profile_splits(&(struct sl_report_options){ .filter = filter }),
		tally);

	*ret = (struct binary_profiles){ 0 };
	if (!error)
		error = result_ledger(job->arena, job->run->recording, &tally->ledger,
				      &job->result->ledger);
	return error ? error : binary_profiles_take(tally, filter, ret);
}

void export_plain(struct output *output, const char *text, const char *banned)
{
	for (size_t length; *text; text += length) {
		if (export_is_control(text, &length) || strchr(banned, *text))
			output_write(output, "?", 1);
		else
			output_write(output, text, length);
	}
}

struct sl_error *export_check_linked(struct export_job *job, const struct binary *binary, bool *ret)
{
	struct code *code = binary->code;
	uint64_t address;

	*ret = code_link_address(code, binary->rows.items[0].block.offset, &address);
	if (*ret || !code->file || code->kind == MAP_KIND_KSYMBOL)
		return NULL;
	if (code_load(code)->gap)
		return export_note(job, "left out %s", code_problem(code));
	return export_note(job, "left out %s: it is no linked ELF file", code_name(code));
}

uint64_t binary_address(const struct binary *binary, uint64_t offset)
{
	uint64_t address = 0;

	code_link_address(binary->code, offset, &address);
	return address;
}

struct sl_error *export_check_lines(struct export_job *job, const struct binary *binary)
{
	struct source_line line = { 0 };
	const char *obstacle;
	struct sl_error *error = debug_obstacle(job->debug, binary->code, job->arena, &obstacle);

	for (size_t i = 0; !error && !line.file && i < binary->rows.count; i++)
		error = debug_line(job->debug, binary->code, binary->rows.items[i].block.offset,
				   &line);
	if (error || (line.file && !obstacle))
		return error;
	return export_note(job, "warning: %s has %s line information; %s", code_name(binary->code),
			   line.file ? "only part of its" : "no",
			   obstacle ? obstacle :
				      "build it with -g, or pass its debug file with --code");
}

static bool is_program(const struct binary *binary)
{
	struct code *code = binary->code;

	return code->kind == MAP_KIND_FILE && !strstr(path_file_name(code_name(code)), ".so") &&
	       code_entry_point(code);
}

struct batch {
	struct export_job *job;
	binary_writer write;
	/* By the hash of a file name: how many binaries have had it. */
	struct map namesakes;
	/* Those that get a profile, the program first. */
	VEC(struct binary *) chosen;
};

static struct sl_error *choose(struct batch *batch, struct binary_profiles *profiles)
{
	vec_for_each(binary, &profiles->binaries) {
		bool is_linked;
		struct sl_error *error = export_check_linked(batch->job, binary, &is_linked);

		if (error || (is_linked && !vec_push(&batch->chosen, binary)))
			return error ? error : error_no_memory();
		if (is_linked && is_program(binary) && !is_program(batch->chosen.items[0])) {
			*vec_last(&batch->chosen) = batch->chosen.items[0];
			batch->chosen.items[0] = binary;
		}
	}
	return NULL;
}

static struct sl_error *write_one(struct batch *batch, struct binary *binary, struct output *output)
{
	if (!binary_find_insns(binary) || !binary_add_direct_jumps(binary))
		return error_no_memory();
	return batch->write(batch->job, binary, output);
}

/* NULL when memory runs out. */
static const char *path_beside(struct batch *batch, const struct binary *binary)
{
	const char *name = path_file_name(code_name(binary->code));
	struct export_job *job = batch->job;
	uint64_t hash = hash_text(name);
	uint32_t earlier = map_get(&batch->namesakes, hash, 0) + 1;

	if (!map_put(&batch->namesakes, hash, 0, earlier))
		return NULL;
	return earlier ?
		       arena_format(job->arena, "%s.%s~%u", job->result->path, name, earlier + 1) :
		       arena_format(job->arena, "%s.%s", job->result->path, name);
}

static struct sl_error *write_beside(struct batch *batch, struct binary *binary)
{
	const char *path = path_beside(batch, binary);
	struct output output = { 0 };
	struct sl_error *error =
		path ? output_open_result(&output, path, batch->job->output.guard) :
		       error_no_memory();

	if (!error)
		error = write_one(batch, binary, &output);
	if (!error)
		error = output_commit(&output, false);
	output_deinit(&output);
	return error ? error :
		       export_note(batch->job, "%s is for %s", path, code_name(binary->code));
}

static struct sl_error *write_all(struct batch *batch)
{
	struct export_job *job = batch->job;
	struct binary **chosen = batch->chosen.items;
	struct sl_error *error;

	if (!batch->chosen.count)
		return error_create(
			SL_ERROR_INPUT,
			"%s: no decoded code that passes the filters is in an ELF file at hand; `sightline info` lists what is needed",
			job->run->recording->path);
	error = write_one(batch, chosen[0], &job->output);
	if (error || batch->chosen.count == 1)
		return error;
	if (job->output.streams)
		return export_note(
			job, "that is only for %s; name a plain file with -o to get the others",
			code_name(chosen[0]->code));
	error = export_note(job, "%s is for %s", job->result->path, code_name(chosen[0]->code));
	for (size_t i = 1; !error && i < batch->chosen.count; i++)
		error = write_beside(batch, chosen[i]);
	return error;
}

static struct sl_error *take_sampled_profiles(struct export_job *job, struct tally *tally,
					      struct binary_profiles *ret)
{
	const struct sl_filter *filter = job->options->filter;
	struct sampling sampling = { 0 };
	struct branch_fit fit;
	struct sl_error *error = tally_sampled_branches(
		job->run, profile_splits(&(struct sl_report_options){ .filter = filter }),
		&sampling, &fit, tally);

	if (!error)
		error = sampling_ledger(&sampling, job->arena, &job->result->ledger);
	sampling_deinit(&sampling);
	if (!error)
		error = export_note(job,
				    "the counts are those of %" PRIu64
				    " sampled branches, not of the whole run",
				    fit.counted);
	if (!error && fit.misfits)
		error = export_note(
			job,
			"%s%" PRIu64
			" more were left out: an interrupt or an exception came between two, the code is 32-bit Arm, or it is not the code that ran",
			fit.misfits > fit.counted / 10 ? "warning: " : "", fit.misfits);
	return error ? error : binary_profiles_take(tally, filter, ret);
}

static struct sl_error *take_profiles(struct export_job *job, struct tally *tally,
				      struct binary_profiles *ret)
{
	if (recording_is_sampled(job->run->recording))
		return take_sampled_profiles(job, tally, ret);
	struct sl_error *error = require_trace(job->recording);

	return error ? error : export_binary_profiles(job, TALLY_JUMPS, tally, ret);
}

struct sl_error *export_each_binary(struct export_job *job, binary_writer write)
{
	struct batch batch = { .job = job, .write = write };
	struct binary_profiles profiles = { 0 };
	struct tally tally = { 0 };
	struct sl_error *error = take_profiles(job, &tally, &profiles);

	if (!error)
		error = choose(&batch, &profiles);
	if (!error)
		error = write_all(&batch);
	map_deinit(&batch.namesakes);
	vec_deinit(&batch.chosen);
	binary_profiles_deinit(&profiles);
	tally_deinit(&tally);
	return error;
}
