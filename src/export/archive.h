/* Writing an archive. formats/archive.h has the format. */
#ifndef EXPORT_ARCHIVE_H
#define EXPORT_ARCHIVE_H

#include "engine/run.h"
#include "formats/archive.h"
#include "sightline_archive.h"
#include "symbols/debug.h"

struct archive_job {
	const struct sl_archive_options *options;
	const struct whereabouts *where;
	const struct run_options *run;
	struct code_store *store;
	struct debug *debug;
	/* Lasts as long as the result. */
	struct arena *arena;
};

struct sl_error *archive_write(const struct archive_job *job, struct sl_archive *ret);

#endif
