/* Asks for all that a command could ask of the recording, then stores the files that answered. */
#include "export/archive.h"

#include <limits.h>
#include <zlib.h>
#include <zstd.h>

#include "api/results.h"
#include "code/search.h"
#include "export/inputs.h"
#include "os/output.h"

/* What a recording that came through a pipe is called. */
#define PIPED_PATH "perf.data"

struct packer {
	struct output output;
	ZSTD_CCtx *zstd;
	uLong crc;
};

static struct sl_error *ask_about(const struct archive_job *job, struct code *code, uint64_t offset)
{
	struct source_line line;
	struct symbol symbol;
	struct sl_error *error = debug_symbol(job->debug, code, offset, &symbol);

	return error ? error : debug_line(job->debug, code, offset, &line);
}

static struct sl_error *ask_about_all(const struct archive_job *job, struct code *code)
{
	const extent_list *text = code->file ? &code_load(code)->text : NULL;

	return ask_about(job, code, text && text->count ? text->items[0].start : 0);
}

/* @seen has the files that were looked for already. */
static struct sl_error *ask_for_sources(const struct archive_job *job, const struct block *block,
					struct map *seen)
{
	struct source_line line = { .end = block->offset };

	while (line.end < block->offset + block->size_bytes) {
		struct sl_error *error = debug_line(job->debug, block->code, line.end, &line);
		struct mapped_file text;

		if (error)
			return error;
		if (!line.file || map_get(seen, (uintptr_t)line.file, 0) != MAP_NONE)
			continue;
		if (!map_put(seen, (uintptr_t)line.file, 0, 0))
			return error_no_memory();
		search_source(job->store, line.file, &text);
		file_unmap(&text);
	}
	return NULL;
}

static struct sl_error *ask_about_trace(const struct archive_job *job, const struct tally *tally)
{
	struct sl_error *error = NULL;
	struct map seen = { 0 };

	for (size_t i = 0; !error && i < tally->rows.count; i++) {
		const struct block *block = &tally->rows.items[i].block;

		error = ask_about(job, block->code, block->offset);
		if (!error && job->options->sources)
			error = ask_for_sources(job, block, &seen);
	}
	for (size_t i = 0; !error && i < tally->ledger.gaps.count; i++)
		if (tally->ledger.gaps.items[i].code)
			error = ask_about_all(job, tally->ledger.gaps.items[i].code);
	map_deinit(&seen);
	return error;
}

static struct sl_error *use_files(const struct archive_job *job, const struct sl_ledger **ret)
{
	const struct recording *recording = job->run->recording;
	bool has_trace = recording->fragments.count || job->run->stored;
	/* Samples can point anywhere, and the sizes of dumps shape the address space. */
	bool needs_all = !has_trace || recording->samples || recording->kind != RECORDING_PERF;
	struct tally tally = { 0 };
	struct sl_error *error = has_trace ? run_tally(job->run, 0, &tally) : NULL;

	if (!error)
		error = ask_about_trace(job, &tally);
	for (size_t i = 0; !error && needs_all && i < job->store->codes.count; i++)
		error = ask_about_all(job, job->store->codes.items[i]);
	if (!error)
		error = result_ledger(job->arena, recording, has_trace ? &tally.ledger : NULL, ret);
	tally_deinit(&tally);
	return error;
}

static uint32_t version_needed(const struct whereabouts *where)
{
	return where->texts[ARCHIVE_CONSOLE_LOG].count || where->texts[ARCHIVE_FRAMING].count ? 2 :
												1;
}

static void put_entry(struct packer *packer, uint8_t kind, const char *text)
{
	output_write(&packer->output, &kind, 1);
	output_write(&packer->output, text, strlen(text) + 1);
	packer->crc =
		crc32_z(crc32_z(packer->crc, &kind, 1), (const uint8_t *)text, strlen(text) + 1);
}

static struct sl_error *put_file(struct packer *packer, const char *path, struct mapped_file file)
{
	ZSTD_inBuffer from = { file.bytes, file.size_bytes, 0 };
	uint8_t chunk[1 << 16];
	size_t left_bytes;

	if (file.size_bytes > (uint64_t)VFS_MEMBER_MAX_GIB << 30)
		return error_create(SL_ERROR_INPUT,
				    "%s: is larger than an archive's limit of %d GiB for a file",
				    path, VFS_MEMBER_MAX_GIB);
	put_entry(packer, ARCHIVE_FILE, path);
	do {
		ZSTD_outBuffer to = { chunk, sizeof(chunk), 0 };

		left_bytes = ZSTD_compressStream2(packer->zstd, &to, &from, ZSTD_e_end);
		if (ZSTD_isError(left_bytes))
			return error_no_memory();
		output_write(&packer->output, chunk, to.pos);
	} while (left_bytes && !packer->output.errnum);
	return output_check(&packer->output);
}

static struct sl_error *put_used(struct packer *packer, const struct vfs *vfs,
				 const struct vfs_use *use)
{
	struct mapped_file file = { 0 };
	struct sl_error *error = use->contents ? vfs_peek(vfs, use->path, &file) : NULL;

	if (!error)
		error = put_file(packer, use->path, file);
	file_unmap(&file);
	return error;
}

static int compare_uses(const void *a, const void *b)
{
	return strcmp(((const struct vfs_use *)a)->path, ((const struct vfs_use *)b)->path);
}

static struct sl_error *list_outside(const struct archive_job *job, const struct vfs_use *uses,
				     const char *piped, struct sl_archive *result)
{
	const char **paths = arena_alloc(job->arena, (result->file_count + 1) * sizeof(*paths));

	result->outside_paths = paths;
	for (const struct vfs_use *use = uses; paths && use < uses + result->file_count; use++) {
		if ((piped && !strcmp(use->path, piped)) ||
		    !input_is_outside(job->run->recording->vfs, job->where, use))
			continue;
		paths[result->outside_count] = arena_copy(job->arena, use->path, strlen(use->path));
		if (!paths[result->outside_count++])
			return error_no_memory();
	}
	return paths ? NULL : error_no_memory();
}

/* @piped is the path under which the recording's first file is to be stored, or NULL. */
static struct sl_error *put_files(struct packer *packer, const struct archive_job *job,
				  const char *piped, struct sl_archive *result)
{
	const struct recording *recording = job->run->recording;
	struct vfs *vfs = recording->vfs;
	struct sl_error *error = NULL;
	struct vfs_use *uses;

	if (piped)
		vfs_use(vfs, piped, true);
	result->file_count = vfs->uses.count;
	uses = arena_copy(job->arena, vfs->uses.items, result->file_count * sizeof(*uses));
	if (!uses || vfs->out_of_memory)
		return error_no_memory();
	qsort(uses, result->file_count, sizeof(*uses), compare_uses);
	error = list_outside(job, uses, piped, result);
	for (size_t i = 0; !error && i < result->file_count; i++)
		error = piped && !strcmp(uses[i].path, piped) ?
				put_file(packer, piped, recording->files.items[0]) :
				put_used(packer, vfs, &uses[i]);
	return error;
}

static struct sl_error *put_all(struct packer *packer, const struct archive_job *job,
				struct sl_archive *result)
{
	const char *input = whereabouts_get(job->where, ARCHIVE_INPUT);
	const struct vfs *vfs = job->run->recording->vfs;
	bool is_piped =
		!strcmp(input, "-") || !(vfs_has_file(vfs, input) || vfs_has_folder(vfs, input));
	struct sl_error *error;

	if (MAX(job->where->texts[ARCHIVE_CODE].count, job->where->texts[ARCHIVE_ELF].count) >
	    ARCHIVE_OPTIONS_MAX)
		return error_create(
			SL_ERROR_USAGE,
			"an archive has a limit of %d --code or --elf paths; name their folders",
			ARCHIVE_OPTIONS_MAX);
	output_write(&packer->output, ARCHIVE_MAGIC, strlen(ARCHIVE_MAGIC));
	output_write(&packer->output, &(uint32_t){ version_needed(job->where) }, sizeof(uint32_t));
	put_entry(packer, ARCHIVE_INPUT, is_piped ? PIPED_PATH : input);
	for (unsigned kind = ARCHIVE_INPUT + 1; kind < ARCHIVE_ENTRY_KINDS; kind++)
		vec_for_each(text, &job->where->texts[kind])
			put_entry(packer, kind, *text);
	error = put_files(packer, job, is_piped ? PIPED_PATH : NULL, result);
	output_write(&packer->output, &(uint8_t){ ARCHIVE_END }, 1);
	output_write(&packer->output, &(uint32_t){ (uint32_t)packer->crc }, sizeof(uint32_t));
	return error;
}

struct sl_error *archive_write(const struct archive_job *job, struct sl_archive *ret)
{
	struct packer packer = { 0 };
	struct sl_error *error;

	if (!whereabouts_get(job->where, ARCHIVE_INPUT))
		return error_create(SL_ERROR_USAGE,
				    "a recording in memory has no files to archive");
	packer.zstd = ZSTD_createCCtx();
	if (!packer.zstd)
		return error_no_memory();
	ZSTD_CCtx_setParameter(packer.zstd, ZSTD_c_checksumFlag, 1);
	error = output_open(&packer.output, job->options->path);
	if (!error)
		error = output_guard(&packer.output,
				     guard_of_inputs(job->run->recording->vfs, FILE_ARCHIVE));
	if (!error)
		error = use_files(job, &ret->ledger);
	vec_for_each(code, &job->store->codes)
		ret->split_dwarf_count += debug_is_split(job->debug, *code);
	if (!error)
		error = put_all(&packer, job, ret);
	if (!error)
		error = output_commit(&packer.output, false);
	ret->size_bytes = packer.output.size_bytes;
	output_deinit(&packer.output);
	ZSTD_freeCCtx(packer.zstd);
	return error;
}
