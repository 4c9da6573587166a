/* The header of a perf.data: where its attributes, records and features lie. */
#ifndef FORMATS_PERF_HEADER_H
#define FORMATS_PERF_HEADER_H

#include "base/file.h"
#include "base/reader.h"
#include "formats/perf/attrs.h"
#include "formats/perf/format.h"

struct perf_header {
	/* Attributes and features then come as records. */
	bool is_pipe;
	/* The recorder never wrote the size of the data, nor any feature. */
	bool unfinished;
	/* How far before the end of its data the file ends. */
	uint64_t cut_bytes;
	/* The part of the data that the file has. */
	uint64_t data_offset, data_bytes;
	/* Empty if absent; overrun if announced but not in the file. */
	struct reader features[FEATURE_COUNT];
};

/* Also adds the header's attributes to @attrs. @name is for messages. */
struct sl_error *perf_header_read(struct mapped_file file, const char *name,
				  struct perf_attrs *attrs, struct perf_header *ret);

#endif
