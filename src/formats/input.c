#include "formats/input.h"

#include <strings.h>

#include "formats/memory_dumps.h"
#include "formats/perf/list.h"
#include "formats/perf/open.h"
#include "formats/perf/snapshots.h"
#include "formats/sink_dump.h"
#include "formats/snapshot.h"

static bool is_snapshot_ini(const char *name)
{
	return !strcasecmp(name, "snapshot.ini");
}

static bool spot_snapshot_ini(void *context, const char *name)
{
	return *(bool *)context = is_snapshot_ini(name);
}

static bool holds_snapshot(const struct vfs *vfs, const char *path)
{
	bool found = false;

	return strcmp(path, "-") != 0 && vfs_list(vfs, path, spot_snapshot_ini, &found) && found;
}

/* Sets @ret to the snapshot's folder if @path is that or its snapshot.ini, else to NULL. */
static struct sl_error *find_snapshot(const char *path, struct recording *recording,
				      const char **ret)
{
	const char *slash = strrchr(path, '/');

	*ret = holds_snapshot(recording->vfs, path) ? path : NULL;
	if (vfs_check(recording->vfs, NULL))
		return error_no_memory();
	if (*ret || !is_snapshot_ini(slash ? slash + 1 : path) || !vfs_has(recording->vfs, path))
		return NULL;
	*ret = slash ? arena_copy(&recording->arena, path, MAX((size_t)(slash - path), 1)) : ".";
	return *ret ? NULL : error_no_memory();
}

struct sl_error *input_add_programs(const struct input_options *options,
				    struct recording *recording)
{
	struct sl_error *error = NULL;

	for (size_t i = 0; i < options->elf_count && !error; i++) {
		if (!memory_is_module(options->elves[i]))
			error = memory_add_to_all(options->elves[i], recording);
	}
	return error;
}

struct sl_error *input_open(const char *path, const struct input_options *options,
			    struct recording *ret)
{
	const char *snapshot = NULL;
	struct sl_error *error;

	if (options->framing && !options->registers)
		return error_create(
			SL_ERROR_USAGE,
			"--framing is for a bare sink dump, which also needs --registers; a snapshot states its own");
	error = options->registers ? NULL : find_snapshot(path, ret, &snapshot);
	if (error)
		return error;
	if (snapshot) {
		error = snapshot_open(snapshot, options, ret);
		return error ? error : input_add_programs(options, ret);
	}
	if (options->elf_count && !options->registers)
		return error_create(
			SL_ERROR_USAGE,
			"--elf gives the code of a snapshot, or of a bare sink dump, which also needs --registers; for other recordings use --code");
	if (options->buffer && !options->registers &&
	    !strncmp(options->buffer, SNAPSHOT_PREFIX, strlen(SNAPSHOT_PREFIX)))
		return perf_open(path, options->buffer + strlen(SNAPSHOT_PREFIX), ret);
	if (options->buffer)
		return error_create(SL_ERROR_USAGE,
				    "%s: is not a snapshot directory, so --buffer does not apply",
				    path);
	if (!options->registers)
		return perf_open(path, NULL, ret);
	error = sink_dump_open(path, options, ret);
	return error ? error : input_add_programs(options, ret);
}

struct sl_error *
input_visit_records(const struct recording *recording,
		    bool (*visit)(void *context, const struct input_record *record), void *context)
{
	return recording->record_files ? perf_list_records(recording, visit, context) : NULL;
}
