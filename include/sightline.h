/*
 * libsightline: what an Arm Linux machine executed, from its trace.
 *
 * Open a recording, then ask for a report (where the instructions went), a
 * cursor (what happened, in order) or its info (what it holds). Each result
 * has a ledger, which says what is missing from it and why.
 *
 * These rules hold for every sightline header.
 *
 * Ownership
 * - What a function gives through @ret is the caller's to destroy, with the
 *   function named for it, and that takes NULL too. All that it points to is
 *   read-only and lasts as long. On an error there is nothing to destroy.
 * - Destroy results and cursors before their recording.
 * - Arguments need last only for the call, unless a comment says otherwise. No
 *   pointer may be NULL but options, and those where a comment allows it.
 * - Strings come from the recording as they are: they may hold control
 *   characters and invalid UTF-8. Messages are for people, and may change.
 *
 * Threads
 * - A recording, with all that is made from it, is for one thread at a time.
 *   Different recordings are independent. A filter that is no longer being added
 *   to can be shared.
 * - A call may start threads, which have ended when it returns. Callbacks run on
 *   the caller's thread unless a comment says otherwise. They must return, and
 *   not use the recording.
 *
 * Growth: a program works with any later library of the same soname.
 * - A struct that the caller fills starts with its size. Zero it, set @size to
 *   its sizeof, and fill in what you need. Zero is every field's default, and
 *   NULL options stand for all the defaults. Setting a field that the library
 *   does not have is an SL_ERROR_UNSUPPORTED.
 * - The library's structs gain fields at their ends, so lists of them are arrays
 *   of pointers, and a caller makes none. Four say that they never grow.
 * - Enums, masks and sets of stable names gain values: pass over those that you
 *   do not know.
 */
#ifndef SIGHTLINE_H
#define SIGHTLINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SL_API __attribute__((visibility("default")))

/* For a pid, tid, cpu or trace id. */
#define SL_UNKNOWN (-1)

/* That of the library, as "MAJOR.MINOR.PATCH". */
SL_API const char *sl_version(void);
/* The optional parts of this build, such as "opencsd: on". */
SL_API const char *sl_features(void);

/* ---- Errors ---- */

/*
 * A function that can fail returns an error object, or NULL on success, and
 * gives its result through its last parameter. The caller destroys the error.
 */
struct sl_error;

enum sl_error_kind {
	SL_ERROR_MEMORY = 1,
	/* The operating system refused something. */
	SL_ERROR_SYSTEM,
	/* The input is not what it should be, or is past a limit. */
	SL_ERROR_INPUT,
	/* The input is valid, but this build cannot do it. */
	SL_ERROR_UNSUPPORTED,
	/* The caller's options are wrong. */
	SL_ERROR_USAGE,
	/* See sl_recording_cancel(). */
	SL_ERROR_CANCELLED,
};

SL_API enum sl_error_kind sl_error_kind(const struct sl_error *error);
/* What happened, where, and what to do next. It lasts as long as @error. */
SL_API const char *sl_error_message(const struct sl_error *error);
SL_API void sl_error_destroy(struct sl_error *error);

/* ---- Recordings ---- */

struct sl_recording;

enum sl_decoder {
	/* Native where it knows the protocol, libopencsd elsewhere. */
	SL_DECODER_AUTO,
	SL_DECODER_NATIVE,
	SL_DECODER_OPENCSD,
};

/* What to do where the trace contradicts the code. It is a gap either way. */
enum sl_mismatch {
	/* Follow in a snapshot directory, as Arm's own tools do; stop in anything else. */
	SL_MISMATCH_AUTO,
	/* Count nothing until the trace gives an address again. */
	SL_MISMATCH_STOP,
	/* Go on through the code, though not through padding. What is counted may not have run. */
	SL_MISMATCH_FOLLOW,
};

enum sl_open_flag {
	/*
	 * A result that needs only part of a large recording may leave the rest unread. Its ledger
	 * then has the gap "not_read", and the totals of that part, not of the whole.
	 */
	SL_OPEN_MAY_SKIP = 1 << 0,
};

struct sl_recording_options {
	size_t size;
	/* Where the code is, as in perf. */
	const char *symfs, *vmlinux, *kallsyms;
	/* Files and folders, searched by build-id and then by file name. */
	const char *const *code_paths;
	size_t code_path_count;
	/* One buffer of a snapshot directory; NULL for all. */
	const char *buffer;
	/*
	 * Makes the input a bare sink dump: a device .ini file, or a list such as
	 * "TRCCONFIGR=0x1,TRCIDR0=0x28000ea1".
	 */
	const char *registers;
	/* The code of a sink dump: "FILE" at its link address, or "FILE@ADDRESS". */
	const char *const *elves;
	size_t elf_count;
	enum sl_decoder decoder;
	enum sl_mismatch on_mismatch;
	/* 0 for all cores. No result depends on it. */
	unsigned threads;
	/* Called now and then while trace is decoded, for as long as the recording is open. */
	void (*progress)(void *context, uint64_t done_bytes, uint64_t total_bytes);
	void *progress_context;
	/*
	 * Takes a perf.data's trace timestamps for those of the virtual counter, though it does not
	 * say so, as a core without FEAT_TRF cannot. If they are not, every time is wrong.
	 */
	bool virtual_timestamps;
	/* A mask of enum sl_open_flag. */
	uint32_t flags;
};

/*
 * @path is a perf.data file or directory, an archive, a profile, a snapshot directory, a sink
 * dump, or "-" for standard input. Damage that leaves something to read is no error:
 * it shows in the ledgers. Files are mapped, so they must not change until it is closed.
 * Code is looked for when a result first needs it, on debuginfod servers too if the
 * environment has DEBUGINFOD_URLS.
 */
SL_API struct sl_error *sl_recording_open(const char *path,
					  const struct sl_recording_options *options,
					  struct sl_recording **ret);
SL_API void sl_recording_close(struct sl_recording *recording);
/*
 * While @cancelled is set, calls that go through trace or samples soon fail with
 * SL_ERROR_CANCELLED. Any thread, callback or signal handler may call this.
 */
SL_API void sl_recording_cancel(struct sl_recording *recording, bool cancelled);

enum sl_clock {
	/* The trace has no timestamps. */
	SL_CLOCK_NONE,
	/* Ticks of the trace's own counter, which give order but have no known unit. */
	SL_CLOCK_TICKS,
	/* Nanoseconds of perf's clock. */
	SL_CLOCK_PERF,
};

struct sl_timing {
	enum sl_clock clock;
	/* NULL with SL_CLOCK_PERF; otherwise why not, for people. */
	const char *no_perf_clock;
	bool has_cycles;
};

/* What the trace units were set to measure. It lasts as long as the recording. */
SL_API const struct sl_timing *sl_recording_timing(const struct sl_recording *recording);

/* ---- The ledger ---- */

/* All that is missing for one reason in one piece of code. */
struct sl_gap {
	/* A stable name, such as "overflow" or "missing_code". */
	const char *reason;
	/* For people: what happened, and what to do about it. */
	const char *message;
	/* NULL if it concerns no code in particular. */
	const char *dso;
	uint64_t count;
	/* What is known to be lost, in whichever units the trace allows. */
	uint64_t size_bytes, branches, instructions;
	/* The part of the trace that it took, from 0 to 1; 0 if there is no telling. */
	double share;
	/* The lowest few addresses at which it happened. */
	const uint64_t *addresses;
	size_t address_count;
};

struct sl_ledger {
	/* An emulator made the recording, and a model its cycles. Say so where you show it. */
	bool emulated;
	/* The recording has samples instead of trace: only @samples and @gaps count. */
	bool sampled;
	bool has_cycles;
	uint64_t samples;
	uint64_t trace_bytes, instructions, exceptions;
	/* All the cycles in the trace, and those of them that no instruction can own. */
	uint64_t cycles, unattributed_cycles;
	/* By reason, then largest first. The result is complete if there is none. */
	const struct sl_gap *const *gaps;
	size_t gap_count;
};

/* ---- Keys and filters ---- */

enum sl_key {
	SL_KEY_COMM,
	SL_KEY_PID,
	SL_KEY_TID,
	SL_KEY_CPU,
	SL_KEY_DSO,
	SL_KEY_SYMBOL,
	SL_KEY_SRCLINE,
	/* Instructions that ran from a branch target to the next branch. No filter takes it. */
	SL_KEY_BLOCK,
	/* "user", "task", "softirq", "hardirq" or "idle". The option @contexts filters by it. */
	SL_KEY_CONTEXT,
};

/* Passes what has one of the given values for every key that has any. */
struct sl_filter;

SL_API struct sl_error *sl_filter_create(struct sl_filter **ret);
/*
 * @values is a list with commas, apart from those inside brackets. Numbers may
 * be ranges ("0-3"). A dso is a path or its last components, a symbol may leave
 * its parameters out, and a source line is FILE or FILE:LINE.
 */
SL_API struct sl_error *sl_filter_add(struct sl_filter *filter, enum sl_key key,
				      const char *values);
SL_API void sl_filter_destroy(struct sl_filter *filter);

/* ---- Reports ---- */

struct sl_report_options {
	size_t size;
	/* What tells rows apart. With none, there is one row. */
	const enum sl_key *keys;
	size_t key_count;
	const struct sl_filter *filter;
	/*
	 * Only the blocks that began within these spans, written as for perf's --time:
	 * "START,STOP" in seconds, "10%/2" or "20%-30%". NULL for all. It is an
	 * SL_ERROR_INPUT if the recording's clock cannot tell.
	 */
	const char *time;
	/* Only the kernel code that ran with interrupts off, as sightline_irqs.h finds it. */
	bool irqs_off;
	/* Only what ran in these: a list with commas, of SL_KEY_CONTEXT's names. NULL for all. */
	const char *contexts;
	/*
	 * Groups and filters this report's counts, and decodes nothing. It must have been made from
	 * this recording's trace, without this option, and have told apart the threads, CPUs or
	 * contexts that this one does. Its @time, @irqs_off and @contexts hold; its filter does
	 * not.
	 */
	const struct sl_report *regroup;
};

/* A key that is unknown, or was not asked for, is NULL or SL_UNKNOWN. */
struct sl_row {
	const char *comm, *dso, *symbol;
	/* "FILE:LINE". */
	const char *srcline;
	int32_t pid, tid, cpu;
	uint64_t instructions, cycles;
	/* "SYMBOL+0x10..0x2c", or without a symbol offsets in the dso; and how often it ran. */
	const char *block;
	uint64_t executions;
	/*
	 * In a sampled recording, events never share a row. @period is what the samples
	 * stand for, and @event_period the same for all of the event's, whatever the filter.
	 */
	const char *event;
	uint64_t samples, period, event_period;
	const char *context;
	/* Calls and returns among them. */
	uint64_t taken_branches;
	/*
	 * Those of @instructions whose cycles are unattributed or were never counted, and so are
	 * not in @cycles. Leave them out of an IPC. 0 if the trace has no cycles.
	 */
	uint64_t untimed_instructions;
};

/* The kernel's instructions, by whether the CPU could take an interrupt. */
struct sl_irq_states {
	uint64_t on_instructions, off_instructions, unknown_instructions;
	/* Regions that seemed masked until an interrupt came. They count as unknown. */
	uint64_t refuted_regions;
	/* The kernel masks with ICC_PMR_EL1 too, as it does for pseudo-NMIs. */
	bool priority_masking;
};

struct sl_report {
	/* Most cycles first, then most instructions, then by the keys; or by event and period. */
	const struct sl_row *const *rows;
	size_t row_count;
	/* Of the whole recording, whatever the filter; but see SL_OPEN_MAY_SKIP. */
	const struct sl_ledger *ledger;
	/* NULL without the option @irqs_off. */
	const struct sl_irq_states *irq_states;
};

/* Fails with SL_ERROR_INPUT, and the reason, if the recording has no trace or samples. */
SL_API struct sl_error *sl_report_create(struct sl_recording *recording,
					 const struct sl_report_options *options,
					 struct sl_report **ret);
SL_API void sl_report_destroy(struct sl_report *report);

/* ---- Events, in order ---- */

/*
 * Contexts and locations last as long as their cursor. Each has an @index,
 * dense from 0, under which a caller can keep what it has worked out about it.
 */
struct sl_context {
	uint32_t index;
	int32_t cpu, trace_id, pid, tid;
	/* NULL if unknown. */
	const char *comm;
	/* False if the recording told this context, and no packet. */
	bool traced;
	/* Whether the trace has given each so far; @has_level covers the last three. */
	bool has_context_id, has_vmid, has_level;
	uint32_t context_id, vmid;
	uint8_t exception_level;
	bool is_64_bit;
	/* "secure", "non_secure", "root" or "realm". */
	const char *security;
};

/* A position in code, wherever that code was loaded. */
struct sl_location {
	uint32_t index;
	/* NULL if unknown. */
	const char *dso, *symbol;
	uint64_t symbol_offset;
};

/* @location is NULL if there is no address. This struct never grows. */
struct sl_point {
	uint64_t address;
	const struct sl_location *location;
};

enum sl_event_type {
	/*
	 * @value instructions ran, in the instruction set @name. @from is the first,
	 * @to the last, and @end the address after that.
	 */
	SL_EVENT_RANGE,
	SL_EVENT_CONTEXT,
	/* Tracing starts, or resumes after a filter or an overflow. */
	SL_EVENT_TRACE_ON,
	/*
	 * @value is its number as in ETMv4, and @from and @end are the return address.
	 * Among branches @to is the vector, and a system call is @from its instruction.
	 */
	SL_EVENT_EXCEPTION,
	SL_EVENT_EXCEPTION_RETURN,
	/* Execution went on at @from, which the next range may not show. */
	SL_EVENT_TARGET,
	/* These four have a @value; that of SL_EVENT_UNIT_EVENT has one bit per event. */
	SL_EVENT_TIMESTAMP,
	SL_EVENT_CYCLES,
	SL_EVENT_UNIT_EVENT,
	SL_EVENT_INSTRUMENTATION,
	/* @name is "open", "start", "commit" or "fail", and @value counts those from 0. */
	SL_EVENT_TRANSACTION,
	/* Something is missing for the reason @name, at @from if that is known. */
	SL_EVENT_GAP,
	/* Only among branches: a taken one, and the ends of a stretch of decoded trace. */
	SL_EVENT_BRANCH,
	SL_EVENT_TRACE_START,
	SL_EVENT_TRACE_END,
};

enum sl_event_flag {
	/* The event does not follow on from its trace unit's last: it opens another buffer, say. */
	SL_FLAG_BREAK = 1 << 0,
	/* The rest describe a branch, or the last instruction of a range. */
	SL_FLAG_TAKEN = 1 << 1,
	SL_FLAG_BRANCH = 1 << 2,
	SL_FLAG_CONDITIONAL = 1 << 3,
	SL_FLAG_CALL = 1 << 4,
	SL_FLAG_RETURN = 1 << 5,
	SL_FLAG_EXCEPTION_RETURN = 1 << 6,
};

struct sl_event {
	enum sl_event_type type;
	/* A mask of enum sl_event_flag. */
	uint32_t flags;
	const struct sl_context *context;
	struct sl_point from, to;
	uint64_t end, value;
	const char *name;
	/* On the recording's clock, or 0 if unknown. For a range it is when that began. */
	uint64_t time;
	/* Those of a range; among branches, those of all ranges since the unit's last event. */
	uint64_t cycles;
};

struct sl_batch {
	const struct sl_event *const *events;
	size_t event_count;
};

struct sl_cursor_options {
	size_t size;
	/* Give taken branches, exceptions, and trace starts and ends, instead of ranges. */
	bool branches;
	/* An event passes a filter on code if @from or @to does. It must outlive the cursor. */
	const struct sl_filter *filter;
	/* As in struct sl_report_options. */
	const char *time;
};

/*
 * Goes through the trace in the order of time, so events of different trace units
 * interleave. Without timestamps it goes buffer by buffer, and unit by unit.
 */
struct sl_cursor;

/* Fails with SL_ERROR_INPUT, and the reason, if the recording has no trace. */
SL_API struct sl_error *sl_cursor_create(struct sl_recording *recording,
					 const struct sl_cursor_options *options,
					 struct sl_cursor **ret);
/*
 * @ret is NULL at the end. A batch is never empty, is the cursor's, and lasts until the
 * next call. After an error, every later call fails too.
 */
SL_API struct sl_error *sl_cursor_next(struct sl_cursor *cursor, const struct sl_batch **ret);
/* NULL until the cursor has reached the end without seeking. It lasts as long as the cursor. */
SL_API const struct sl_ledger *sl_cursor_ledger(const struct sl_cursor *cursor);
/*
 * The ledger of a cursor wherever it is. That decodes the whole recording, unless the cursor has
 * sought and SL_OPEN_MAY_SKIP allows one of only what it went through since it last jumped.
 */
SL_API struct sl_error *sl_cursor_account(struct sl_cursor *cursor, const struct sl_ledger **ret);
SL_API void sl_cursor_destroy(struct sl_cursor *cursor);

/* ---- Seeking ---- */

/*
 * A moment in a recording's order, for any of its cursors while it is open. Positions compare
 * field by field, and mean nothing else. All zeros is the start. This struct never grows.
 */
struct sl_position {
	uint64_t place, ordinal;
};

#define SL_POSITION_END       \
	{                     \
		UINT64_MAX, 0 \
	}

/*
 * Puts the cursor just before the event at @position, or the first after it. From then on it
 * decodes only near where it is, the calls below work, and being cancelled does not fail it for
 * good.
 */
SL_API void sl_cursor_seek(struct sl_cursor *cursor, struct sl_position position);
/* The same, for a time on the recording's clock. SL_ERROR_INPUT if it has none. */
SL_API struct sl_error *sl_cursor_seek_time(struct sl_cursor *cursor, uint64_t time);
/* As sl_cursor_next(), but backwards: the events before the cursor, the latest first. */
SL_API struct sl_error *sl_cursor_previous(struct sl_cursor *cursor, const struct sl_batch **ret);
/* The position of an event of the last batch. With 1 added to @ordinal, it is just after that. */
SL_API struct sl_error *sl_cursor_tell(const struct sl_cursor *cursor, const struct sl_event *event,
				       struct sl_position *ret);

/* What stood at an address. What is unknown is NULL or 0. */
struct sl_address {
	const char *dso, *symbol;
	uint64_t symbol_offset;
	const char *file;
	uint32_t line;
	/* The code from there on, as far as it lies in one piece. */
	const uint8_t *bytes;
	size_t size_bytes;
	/* NULL if there are bytes; otherwise why not, as the reason of a gap. */
	const char *missing;
	/* The file that the code came from, and the address that this file gives to it. */
	const char *path;
	bool has_link_address;
	uint64_t link_address;
};

/*
 * Looks up any address as the thread of @event, which is of the last batch, saw it then. @ret
 * lasts until the next call of this, and what it points to as long as the recording.
 */
SL_API struct sl_error *sl_cursor_describe(struct sl_cursor *cursor, const struct sl_event *event,
					   uint64_t address, const struct sl_address **ret);

/* ---- What a recording holds ---- */

struct sl_fact {
	const char *name, *value;
};

struct sl_record_type {
	const char *name;
	uint64_t count;
};

/* A trace unit. */
struct sl_unit {
	const char *name, *protocol;
	int32_t cpu, trace_id;
	/* The options that were on, such as "cycles, timestamps"; may be empty. */
	const char *options;
	/* "NAME=VALUE,...". */
	const char *registers;
};

/* The trace of one snapshot buffer, one CPU or one thread. */
struct sl_buffer {
	/* NULL outside snapshots. */
	const char *name;
	int32_t cpu, tid;
	/* Whether it is in formatter frames. */
	bool framed;
	uint64_t fragments, size_bytes;
};

/* A piece of code that the trace went through. */
struct sl_code {
	const char *dso;
	/* As recorded, in hex; NULL if it was not. */
	const char *build_id;
	/* The file that its bytes came from, or NULL. */
	const char *path;
	/* NULL if its bytes were found; otherwise what is wrong, and how to supply them. */
	const char *problem;
	uint64_t instructions;
};

struct sl_info {
	/* "perf", "snapshot", "sink_dump" (also for trace in memory) or "profile". */
	const char *kind;
	/* NULL if there is trace; otherwise why there is none. */
	const char *no_trace;
	uint64_t records, samples;
	const struct sl_fact *const *facts;
	size_t fact_count;
	const struct sl_record_type *const *record_types;
	size_t record_type_count;
	const struct sl_unit *const *units;
	size_t unit_count;
	const struct sl_buffer *const *buffers;
	size_t buffer_count;
	/* Most instructions first. */
	const struct sl_code *const *codes;
	size_t code_count;
	const struct sl_ledger *ledger;
};

/* Decodes the trace, if there is any, to learn the ledger and which code is needed. */
SL_API struct sl_error *sl_info_create(struct sl_recording *recording, struct sl_info **ret);
SL_API void sl_info_destroy(struct sl_info *info);

/* A perf.data record or a trace packet, for people to read. */
struct sl_item {
	const char *type;
	/* Its fields; may be empty. */
	const char *text;
	/* Of the record, or of the fragment of trace that has the packet. */
	uint64_t file_offset;
	uint64_t size_bytes;
	/* The rest is for packets; @bytes is NULL for a record. */
	const uint8_t *bytes;
	/* Among the bytes that its trace unit has in the fragment. */
	uint64_t position;
	/* NULL outside snapshots. */
	const char *buffer;
	int32_t cpu, trace_id;
};

/* Returns false to stop the listing. @item lasts until it returns. */
typedef bool (*sl_item_visitor)(void *context, const struct sl_item *item);

/* Only a perf.data has records. */
SL_API struct sl_error *sl_visit_records(struct sl_recording *recording, sl_item_visitor visit,
					 void *context);
SL_API struct sl_error *sl_visit_packets(struct sl_recording *recording, sl_item_visitor visit,
					 void *context);

#ifdef __cplusplus
}
#endif

#endif
