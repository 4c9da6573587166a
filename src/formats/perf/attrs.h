/* The events that a perf.data recorded, and the sample_id trailer that they give to records. */
#ifndef FORMATS_PERF_ATTRS_H
#define FORMATS_PERF_ATTRS_H

#include "base/error.h"
#include "base/map.h"
#include "base/vec.h"
#include "formats/perf/records.h"
#include "recording/sample.h"

/* The first published perf_event_attr; later ones only add to its end. */
#define ATTR_MIN_BYTES 64

struct perf_attr {
	struct sampled_event event;
	/* The part of its sample_type that ends records other than samples, and its size. */
	uint32_t trailer_fields, trailer_bytes;
	/* It starts paused, or pauses or resumes another. */
	bool has_aux_action;
};

/* All zeros is empty. */
struct perf_attrs {
	VEC(struct perf_attr) list;
	struct map index_of_id;
	/* From an id to the CPU that its event was opened on. */
	struct map cpu_of_id;
	/* Only then does a record's id have to be looked up to read its trailer. */
	bool trailers_differ;
};

/* What the trailer lacks is ID_UNKNOWN, or a time of 0. */
struct sample_id {
	int32_t pid, tid, cpu;
	bool has_time;
	uint64_t time_ns;
};

/* @attr is a perf_event_attr of any size; @ids holds the u64 ids of its instances. */
struct sl_error *perf_attrs_add(struct perf_attrs *attrs, struct reader attr, struct reader ids);
/* Takes in what a record adds to the attributes; most add nothing. */
struct sl_error *perf_attrs_update(struct perf_attrs *attrs, struct perf_record *record);
/* Cuts the trailer, if @record has one, off its body. A body too short for it becomes overrun. */
struct sample_id perf_attrs_take_trailer(const struct perf_attrs *attrs,
					 struct perf_record *record);
void perf_attrs_deinit(struct perf_attrs *attrs);

#endif
