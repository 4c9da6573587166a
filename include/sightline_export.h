/* libsightline: writing a recording in the formats of other tools. */
#ifndef SIGHTLINE_EXPORT_H
#define SIGHTLINE_EXPORT_H

#include "sightline.h"

#ifdef __cplusplus
extern "C" {
#endif

struct sl_export_format {
	/* Such as "folded". */
	const char *name;
	/* For people: what it holds, and what reads it. */
	const char *summary;
	/* A usual name for such a file. */
	const char *default_path;
};

/* The formats, from 0; NULL past the last. They last for ever, in no promised order. */
SL_API const struct sl_export_format *sl_export_format(size_t index);

struct sl_export_options {
	size_t size;
	/* The name of a format; required. */
	const char *format;
	/* NULL for the format's default, and "-" for standard output. */
	const char *path;
	/* What the format calls the recording, if it has a title. May be NULL. */
	const char *title;
	/* As in struct sl_report_options. A format that cannot apply one refuses it. */
	const struct sl_filter *filter;
	const char *time;
	/* In call stacks, inlined functions have frames of their own. */
	bool inlined;
	/* Only for "html": an earlier run to compare with, and what to call it. Both may be NULL.
	 */
	struct sl_recording *baseline;
	const char *baseline_title;
	/* The page of "html" starts with template arguments unfolded. */
	bool full_names;
};

struct sl_export {
	const char *path;
	uint64_t size_bytes;
	/* Of the whole recording, whatever the filter. */
	const struct sl_ledger *ledger;
	/* For people: what the file lacks, or what to do with it, in lines. May be NULL. */
	const char *note;
	/* NULL without a baseline. */
	const struct sl_ledger *baseline_ledger;
	/*
	 * Only for "html": the files outside the recordings and the paths that were given,
	 * from which the page may hold source, code or names.
	 */
	const char *const *outside_paths;
	size_t outside_count;
};

/* The file appears whole or not at all. */
SL_API struct sl_error *sl_export_create(struct sl_recording *recording,
					 const struct sl_export_options *options,
					 struct sl_export **ret);
/* The file stays. */
SL_API void sl_export_destroy(struct sl_export *result);

#ifdef __cplusplus
}
#endif

#endif
