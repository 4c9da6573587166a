/*
 * Writing a perf.data. Add the events, then the records and features in any
 * order, then finish. A failure is remembered, so callers check now and then.
 */
#ifndef FORMATS_PERF_WRITER_H
#define FORMATS_PERF_WRITER_H

#include <linux/perf_event.h>

#include "base/vec.h"
#include "os/output.h"
#include "recording/recording.h"

enum writer_feature {
	WRITER_TRACING_DATA = 1,
	WRITER_BUILD_ID = 2,
	WRITER_HOSTNAME = 3,
	WRITER_OSRELEASE = 4,
	WRITER_ARCH = 6,
	WRITER_NRCPUS = 7,
	WRITER_CPUDESC = 8,
	WRITER_CPUID = 9,
	WRITER_CMDLINE = 11,
	WRITER_EVENT_DESC = 12,
	WRITER_PMU_MAPPINGS = 16,
	WRITER_AUXTRACE = 18,
	/* The rest are ours, and are numbered from FEATURE_OMISSIONS in the file. */
	WRITER_OMISSIONS,
	WRITER_SNAPSHOTS,
	WRITER_FEATURE_COUNT,
};

/* The most of a perf_event_attr that perf 6.1 reads. */
#define WRITER_ATTR_BYTES 128

typedef VEC(uint8_t) byte_vec;

struct writer_event {
	uint8_t attr[WRITER_ATTR_BYTES];
	const char *name;
	const uint64_t *ids;
	uint32_t id_count;
};

struct perf_writer {
	struct output output;
	/* Of the first event; all must agree on the fields of the trailer. */
	uint64_t sample_type;
	uint64_t attrs_offset, attrs_bytes, data_offset;
	byte_vec features[WRITER_FEATURE_COUNT];
	/* The record being put together. */
	byte_vec record;
	/* Set this once it is open, or leave it 0. From the first record that does not fit in a
	 * file of this size, all are left out; trace is cut to fit. */
	uint64_t max_bytes;
	bool is_full;
	uint64_t trace_bytes;
	bool out_of_memory;
};

/* Who caused a record, where and when: its trailer. */
struct record_origin {
	int32_t pid, tid, cpu;
	uint64_t time_ns, event_id;
};

struct writer_mapping {
	uint64_t start, size_bytes, offset;
	uint32_t prot, flags;
	struct build_id build_id;
	/* Written only if there is no build-id; 0 if unknown. */
	uint64_t inode;
	const char *path;
};

/* A piece of one AUX buffer. @cpu is ID_UNKNOWN for a thread's own buffer. */
struct writer_trace {
	uint32_t buffer_index;
	int32_t cpu, tid;
	uint64_t offset;
	const uint8_t *bytes;
	size_t size_bytes;
	/* The rest of it, if it runs over the end of a ring. */
	const uint8_t *wrapped;
	size_t wrapped_bytes;
};

struct sl_error *perf_writer_open(struct perf_writer *writer, const char *path,
				  const struct writer_event *events, size_t event_count);
struct sl_error *perf_writer_check(const struct perf_writer *writer);
/* Completes the file and gives it its name; an earlier one becomes NAME.old. */
struct sl_error *perf_writer_finish(struct perf_writer *writer);
/* For events that are not known until the end. The caller then commits the output. */
struct sl_error *perf_writer_open_unlisted(struct perf_writer *writer, const char *path,
					   uint64_t sample_type);
struct sl_error *perf_writer_finish_listing(struct perf_writer *writer,
					    const struct writer_event *events, size_t event_count);
/* In place of opening and finishing, for a zeroed writer that is given an open output. */
void perf_writer_begin(struct perf_writer *writer, const struct writer_event *events,
		       size_t event_count);
struct sl_error *perf_writer_end(struct perf_writer *writer);
void perf_writer_deinit(struct perf_writer *writer);

/* Each appends to a feature's section. */
void perf_feature_bytes(struct perf_writer *writer, enum writer_feature feature, const void *bytes,
			size_t size_bytes);
void perf_feature_u32(struct perf_writer *writer, enum writer_feature feature, uint32_t value);
void perf_feature_text(struct perf_writer *writer, enum writer_feature feature, const char *text);
/* @command ends with NULL. */
void perf_feature_command(struct perf_writer *writer, const char *const *command);
/* Does nothing for an empty @id. */
void perf_feature_build_id(struct perf_writer *writer, const char *name, const struct build_id *id,
			   bool is_kernel);

/* A whole record, such as one of the kernel's. False if the file is full. */
bool perf_write_record(struct perf_writer *writer, const struct perf_event_header *record);
void perf_write_lost(struct perf_writer *writer, const struct record_origin *origin,
		     uint64_t count);
void perf_write_lost_samples(struct perf_writer *writer, const struct record_origin *origin,
			     uint64_t count);
void perf_write_comm(struct perf_writer *writer, const struct record_origin *origin,
		     const char *comm, bool is_exec);
/* A FORK or an EXIT. @ids are the pid, its parent, the tid and its parent. */
void perf_write_task(struct perf_writer *writer, const struct record_origin *origin, uint32_t type,
		     const int32_t ids[static 4]);
void perf_write_mapping(struct perf_writer *writer, const struct record_origin *origin,
			const struct writer_mapping *mapping);
/* For the kernel's image or a module. Its build-id goes in the feature. */
void perf_write_kernel_mapping(struct perf_writer *writer, const struct record_origin *origin,
			       const struct writer_mapping *mapping);
/* A KSYMBOL that withdraws the range: perf has no other way to say that code is gone. */
void perf_write_kernel_unmapping(struct perf_writer *writer, const struct record_origin *origin,
				 uint64_t start, uint32_t size_bytes, const char *name);
/* A TEXT_POKE with no old bytes: in the origin's process, or for ID_UNKNOWN in the kernel. */
void perf_write_poke(struct perf_writer *writer, const struct record_origin *origin,
		     uint64_t address, const void *bytes, uint16_t size_bytes);
/* With a @type of 0 it names a function of the kernel or a module; otherwise, new code. */
void perf_write_ksymbol(struct perf_writer *writer, const struct record_origin *origin,
			uint16_t type, uint64_t address, uint32_t size_bytes, const char *name);
/* Says which sink the origin's CPU traces into, and under which id. */
void perf_write_trace_id(struct perf_writer *writer, const struct record_origin *origin,
			 uint8_t trace_id, uint32_t sink_id);
void perf_write_itrace_start(struct perf_writer *writer, const struct record_origin *origin);
void perf_write_aux(struct perf_writer *writer, const struct record_origin *origin, uint64_t offset,
		    uint64_t size_bytes, uint64_t flags);
void perf_write_trace(struct perf_writer *writer, const struct writer_trace *trace);
void perf_write_trace_info(struct perf_writer *writer, uint32_t type, const uint64_t *words,
			   size_t word_count);
void perf_write_clock(struct perf_writer *writer, const struct clock_conversion *clock);
void perf_write_round(struct perf_writer *writer);

#endif
