/* A site's tracepoint: the raw data of its samples, and the text that describes that. */
#ifndef RECORD_PROBES_HIT_FORMAT_H
#define RECORD_PROBES_HIT_FORMAT_H

#include "record/probes/hit.h"

/* No raw data is longer: it has a shorter head than a hit, and 4 more bytes for each string. */
#define HIT_RAW_MAX_BYTES (HIT_MAX_BYTES + (size_t)4 * SDT_ARGUMENTS_MAX)

static inline uint16_t tracepoint_id(const struct probe_site *site)
{
	return (uint16_t)(site->number + 1);
}

/* Returns the size of what it put in @raw. */
size_t hit_format_raw(const struct probe_site *site, const struct hit *hit, uint8_t *raw);
/* Writes the file's tracing data. */
void hit_format_describe(struct perf_writer *writer, const struct probe_site *const *sites,
			 size_t count);

#endif
