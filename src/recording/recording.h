/*
 * What a recording is, whichever file it came from: trace units, fragments of
 * their trace, and the side-band events that say what was mapped where. The
 * input layer fills it; after that it is read-only and shared between threads.
 */
#ifndef RECORDING_RECORDING_H
#define RECORDING_RECORDING_H

#include "base/file.h"
#include "base/names.h"
#include "recording/gap.h"
#include "recording/sample.h"
#include "recording/vfs.h"

/* For a pid, tid or cpu. */
#define ID_UNKNOWN (-1)

enum trace_protocol {
	PROTOCOL_ETMV3,
	PROTOCOL_PTM,
	PROTOCOL_ETMV4,
	PROTOCOL_ETE,
};

enum core_profile {
	PROFILE_A,
	PROFILE_R,
	PROFILE_M,
};

/* One trace unit. */
struct trace_source {
	const char *name;
	enum trace_protocol protocol;
	enum core_profile profile;
	/* 7 or 8; Armv9 counts as 8. */
	uint8_t arch_version;
	uint8_t trace_id;
	/* Timestamps come from the virtual counter, so the recording's clock converts them. */
	bool virtual_timestamps;
	int32_t cpu;
	/*
	 * In a snapshot, all code is mapped in one made-up process per core, whatever
	 * context ids the trace carries: this is its pid. Otherwise ID_UNKNOWN.
	 */
	int32_t fixed_pid;
	union {
		struct {
			uint32_t cr, ccer, idr;
		} etm3;
		struct {
			uint32_t configr, idr0, idr1, idr2, idr8, devarch;
		} etm4;
	};
};

#define TRACE_ID_COUNT 128
#define SOURCE_UNKNOWN UINT16_MAX
/* A known source that is not instruction trace, such as an STM. */
#define SOURCE_IGNORED (UINT16_MAX - 1)

/* Where framed trace was collected. Trace ids are unique only within a sink. */
struct trace_sink {
	/* An index into the recording's sources, SOURCE_UNKNOWN or SOURCE_IGNORED. */
	uint16_t source_of_id[TRACE_ID_COUNT];
};

enum framing {
	/* The bytes of one source. */
	FRAMING_RAW,
	/*
	 * 16-byte formatter frames, the first at byte 0. A frame of four frame
	 * syncs is a barrier: trace was lost there.
	 */
	FRAMING_FRAMES,
};

/* A run of trace that decodes by itself: one AUX record, or one snapshot buffer. */
struct fragment {
	/* In a file that the recording keeps mapped. */
	const uint8_t *bytes;
	size_t size_bytes;
	/* Where it lies, for messages: the offset in the perf.data, and a snapshot's buffer. */
	uint64_t file_offset;
	const char *buffer_name;
	enum framing framing;
	/* An index into sources if raw, into sinks if framed. */
	uint32_t origin;
	/* Whose buffer it is, and who ran when the trace carries no context id. */
	int32_t cpu, pid, tid;
	/* It has owner changes past its start, so only a decoder that starts there can place them.
	 */
	bool changes_owner;
	/* When it was opened, at the earliest, and when it was closed; 0 if unknown. */
	uint64_t start_ns, time_ns;
	/*
	 * Events before @first_event happened before its first instruction, and those
	 * from @end_event on after its last. Those between may fall anywhere in it.
	 */
	uint32_t first_event, end_event;
	/* What was lost just before and just after it, or GAP_NONE. */
	enum gap_reason lost_before, lost_after;
	/* The size of those two, where they are GAP_TRACE_MISSING. */
	uint64_t missing_bytes;
};

struct build_id {
	/* 0 if none was recorded. */
	uint8_t size_bytes;
	uint8_t bytes[20];
};

enum map_kind {
	/* A file that a process mapped; the offset is a file offset. */
	MAP_KIND_FILE,
	MAP_KIND_VDSO,
	MAP_KIND_ANONYMOUS,
	/* The kernel image; the offset is as perf records it. */
	MAP_KIND_KERNEL,
	MAP_KIND_MODULE,
	/* Kernel code that has a name and no file, such as a BPF program. */
	MAP_KIND_KSYMBOL,
	/* A snapshot's memory dump, or the ELF given with a sink dump: exactly the file at @path.
	 */
	MAP_KIND_DUMP,
	/* Bytes that the recording itself holds (TEXT_POKE), laid over what is there. */
	MAP_KIND_BYTES,
};

struct map_event {
	enum map_kind kind;
	bool executable;
	/* The process later mapped another file of this name, and no build-id tells them apart. */
	bool was_replaced;
	struct build_id build_id;
	/* 0 if not recorded. */
	uint64_t inode;
	uint64_t start, size_bytes, offset;
	/* As recorded. */
	const char *name;
	/* For MAP_KIND_DUMP. */
	const char *path;
	/* For MAP_KIND_BYTES. */
	const uint8_t *bytes;
};

enum event_kind {
	EVENT_MAP,
	/* A kernel symbol was unregistered: @map gives its start and size. */
	EVENT_UNMAP,
	/* A function of the kernel or of a module that is mapped: @map gives its place and name. */
	EVENT_SYMBOL,
	EVENT_COMM,
	EVENT_EXEC,
	EVENT_FORK,
	EVENT_EXIT,
};

struct event {
	enum event_kind kind;
	/* A map with pid ID_UNKNOWN belongs to the kernel. */
	int32_t pid, tid, cpu;
	/* 0 if unknown, or if it describes the state before recording began. */
	uint64_t time_ns;
	union {
		struct map_event map;
		/* EVENT_COMM and EVENT_EXEC. */
		const char *comm;
		struct {
			int32_t pid, tid;
		} parent;
	};
};

/* Trace timestamps to perf time (TIME_CONV). */
struct clock_conversion {
	bool valid, is_short;
	uint64_t shift, mult, zero, cycles, mask;
};

/* A loss that reading the file already shows, and that no fragment carries. */
struct input_gap {
	enum gap_reason reason;
	uint64_t count, size_bytes;
	/* What happened, where, and what to do next. */
	const char *message;
};

/* Something for `info` to show, such as "hostname" or "framing". */
struct fact {
	const char *name, *value;
};

struct record_count {
	uint32_t type;
	const char *name;
	uint64_t count;
};

/* Where an event stands among the samples of its file. */
struct event_place {
	uint64_t samples_before;
};

/* A task came to a CPU; or, with no @tid, the one before left it. */
struct task_switch {
	uint64_t cpu, time_ns;
	int32_t pid, tid;
};

/* From this byte of what a source has in a fragment, the trace is this task's. */
struct owner_change {
	uint32_t fragment, source;
	uint64_t position;
	/* With no @tid, one of the process's threads ran. With neither, nobody is known to have. */
	int32_t pid, tid;
};

/* Arm SPE samples, as packets. */
struct spe_data {
	VEC(struct fragment) fragments;
	/* Set if there are fragments. */
	const struct sampled_event *event;
	uint32_t pmu_type;
	/* Which core made them. @midr is for a CPU that is not listed; 0 if there is no telling. */
	struct map midr_of_cpu;
	uint32_t midr;
	bool cores_differ;
};

enum recording_kind {
	RECORDING_PERF,
	RECORDING_SNAPSHOT,
	RECORDING_SINK_DUMP,
	/* Counts from `export --to profile`. The input layer only maps its file. */
	RECORDING_PROFILE,
};

#define PROFILE_MAGIC "SIGHTPRO"

struct recording {
	enum recording_kind kind;
	const char *path;
	/* Where side files such as jitdumps and kcore_dir are looked for. */
	const char *folder;
	/* What its files, and all others that it needs, are read through. May be NULL. */
	struct vfs *vfs;
	/* As uname gives it; NULL if not recorded. */
	const char *arch;
	/* Made by an emulator, and any cycles by a model: every result must say so. */
	bool emulated;
	/* Each buffer follows one thread from CPU to CPU. */
	bool per_thread;
	/* The trace's context ids are not the recording's tids, and are ignored. */
	bool has_foreign_ids;
	struct clock_conversion clock;

	VEC(struct trace_source) sources;
	VEC(struct trace_sink) sinks;
	/* In the order in which they were closed. */
	VEC(struct fragment) fragments;
	/* In the order in which they happened. */
	VEC(struct event) events;
	/* By CPU and then time. Empty unless context switches were recorded. */
	VEC(struct task_switch) switches;
	/* For trace that does not name its threads: by fragment, source and position. */
	VEC(struct owner_change) owner_changes;
	VEC(struct input_gap) gaps;
	/* Set when there are no fragments: why not, and what to do. */
	const char *no_trace_message;

	VEC(struct fact) facts;
	/* The words of the recorded command line; may be empty. */
	VEC(const char *) command;
	VEC(struct record_count) record_counts;
	uint64_t records, samples;
	/* How many of @files, from the first, hold a perf.data's records: data, then data.N. */
	size_t record_files;
	/* The part of the first file that holds records. */
	struct reader first_records;

	VEC(struct sampled_event) sampled_events;
	/* The formats of tracepoints, as perf stores them; may be empty. */
	struct reader tracing_data;
	/* From a sample's id to an index into @sampled_events. */
	struct map event_of_id;
	/* Times order @events. Where they do not, or a sample has none, @event_places does. */
	bool events_by_time;
	VEC(struct event_place) event_places;
	struct spe_data spe;

	/* What the pointers above point into. */
	VEC(struct mapped_file) files;
	struct names names;
	struct arena arena;
};

/* All zeros is an empty recording. */
void recording_deinit(struct recording *recording);

/* Takes @file over, even when it fails. */
struct sl_error *recording_keep_file(struct recording *recording, struct mapped_file file);
PRINTF_LIKE(3, 4)
struct sl_error *recording_add_fact(struct recording *recording, const char *name,
				    const char *format, ...);
/* Appends an input gap, with its message formatted. */
PRINTF_LIKE(5, 6)
struct sl_error *recording_add_gap(struct recording *recording, enum gap_reason reason,
				   uint64_t count, uint64_t size_bytes, const char *format, ...);

/* The value of the fact called @name, or NULL. */
const char *recording_fact(const struct recording *recording, const char *name);

/* Whether it has samples and no trace. */
bool recording_is_sampled(const struct recording *recording);
/* The PERF_SAMPLE_* fields that its samples may have. */
uint64_t recording_sample_fields(const struct recording *recording);

const char *protocol_name(enum trace_protocol protocol);
bool source_counts_cycles(const struct trace_source *source);
bool source_has_timestamps(const struct trace_source *source);
uint64_t clock_to_ns(const struct clock_conversion *clock, uint64_t timestamp);

#endif
