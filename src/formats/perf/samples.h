/* The SAMPLE records of a perf.data, which are read from the file each time that they are wanted.
 */
#ifndef FORMATS_PERF_SAMPLES_H
#define FORMATS_PERF_SAMPLES_H

#include "formats/perf/records.h"
#include "recording/recording.h"

/* @number counts the samples before it. */
typedef struct sl_error *perf_sample_visitor(void *context, const struct perf_record *record,
					     uint32_t number);

/* Goes through them in file order, until @visit fails or *@stop is set. */
struct sl_error *perf_samples_visit(const struct recording *recording, perf_sample_visitor *visit,
				    void *context, const bool *stop);

/* False if the record is too short for its fields, or belongs to no event. */
bool perf_sample_parse(const struct recording *recording, struct reader body, uint16_t misc,
		       uint32_t number, struct sample *ret);

#endif
