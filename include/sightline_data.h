/* libsightline: which variables and struct members were touched, from samples or from a trace. */
#ifndef SIGHTLINE_DATA_H
#define SIGHTLINE_DATA_H

#include "sightline.h"

#ifdef __cplusplus
extern "C" {
#endif

enum sl_data_key {
	/* Text. A global, a local, or the pointer that led to the object. */
	SL_DATA_VARIABLE,
	/* As in C, and a path in it such as "stats.hits". */
	SL_DATA_TYPE,
	SL_DATA_MEMBER,
	/* All of the name, with the array indexes that are known. */
	SL_DATA_EXPRESSION,
	/* "global", "thread", "stack" or "pointer". */
	SL_DATA_STORAGE,
	/* "address", "registers" or "instruction"; or else the reason why there is no name. */
	SL_DATA_WAY,
	SL_DATA_REASON,
	/* "load", "store" or "atomic". */
	SL_DATA_OPERATION,
	/* Of the instruction, and of who ran it. */
	SL_DATA_DSO,
	SL_DATA_SYMBOL,
	SL_DATA_SRCLINE,
	SL_DATA_COMM,
	/* Numbers. */
	SL_DATA_PID,
	SL_DATA_TID,
	SL_DATA_CPU,
	/* A trace has none of the rest. Addresses. */
	SL_DATA_CACHELINE,
	SL_DATA_ADDRESS,
	SL_DATA_IP,
	/* The latency in cycles, rounded down to a power of two. */
	SL_DATA_LATENCY,
	/* Text: where the data came from, "hit" or "miss", and the sample's event. */
	SL_DATA_LEVEL,
	SL_DATA_TLB,
	SL_DATA_EVENT,
};

struct sl_data_options {
	size_t size;
	/* What tells rows apart. With none, there is one row. */
	const enum sl_data_key *keys;
	size_t key_count;
	const struct sl_filter *filter;
	/* As in struct sl_report_options. */
	const char *time;
	/* A struct, class or union to lay out, as "struct conn", "conn" or a typedef; or NULL. */
	const char *type;
	/* A power of two; default 64. */
	uint64_t line_bytes;
};

/* In a trace, every access counts as a sample. */
struct sl_data_counts {
	/* An atomic operation reads and writes, and some samples do not say which they do. */
	uint64_t samples, reads, writes;
	/* Those of the writes that fell in a falsely shared line. */
	uint64_t shared_writes;
	uint64_t by_address, by_registers, by_instruction;
	/* The samples that have a latency, its sum and the longest. */
	uint64_t timed_samples, latency_cycles, max_latency_cycles;
	uint64_t l1_misses, tlb_misses;
};

/* Unless it is @known, @text is NULL. This struct never grows. */
struct sl_data_value {
	bool known;
	const char *text;
	uint64_t number;
};

struct sl_data_row {
	/* One for each key of the options. */
	const struct sl_data_value *values;
	const struct sl_data_counts *counts;
};

/* All samples that have no name for one reason. */
struct sl_data_unresolved {
	/* A stable name such as "no_dwarf", and what to do about it. */
	const char *reason, *message;
	/* The code that has most of them, or NULL. */
	const char *dso;
	uint64_t samples;
};

/* What one thread on one CPU did at one place of a line that CPUs take from each other. */
struct sl_data_writer {
	uint64_t line_address, offset_bytes;
	/* @pid is SL_UNKNOWN for the kernel's memory. */
	int32_t pid, tid, cpu;
	/* Each may be NULL. */
	const char *variable, *type, *member, *expression;
	uint64_t writes, reads;
	/* How often the samples show the line to have moved, by this kind of sharing. */
	uint64_t line_transfers;
};

/* A member of the type that was asked for, or a hole in it. */
struct sl_data_member {
	/* Its path and its type; NULL for a hole. */
	const char *name, *type;
	uint64_t offset_bytes, size_bytes;
	/* For a bit-field; otherwise 0. */
	uint32_t bit_offset, bit_count;
	/* The members of a nested struct follow it, one deeper, and its counts include theirs. */
	uint32_t depth;
	const struct sl_data_counts *counts;
};

/* One cache line of the type, counted from its start. */
struct sl_data_line {
	uint64_t index, hot_bytes;
	/* Of the members that start in it: only the samples, the reads and the writes. */
	const struct sl_data_counts *counts;
};

/* Where one of the type's own members would lie in another order. */
struct sl_data_move {
	const struct sl_data_member *member;
	uint64_t offset_bytes;
	bool is_hot;
};

struct sl_data_layout {
	const char *type;
	uint64_t size_bytes;
	const struct sl_data_member *const *members;
	size_t member_count;
	/* Of the whole type, with any accesses that fit no one member. */
	const struct sl_data_counts *counts;
	/* Those that were touched, in order. */
	const struct sl_data_line *const *lines;
	size_t line_count;
	/*
	 * A member is hot if it has a hundredth of the samples of the hottest, and is no larger
	 * than a line. These are the bytes of all such, and the lines that have any.
	 */
	uint64_t hot_bytes, hot_lines;
	/* An order with fewer hot lines, and what it comes to. Empty if none was found. */
	const struct sl_data_move *const *order;
	size_t order_count;
	uint64_t ordered_hot_lines, ordered_size_bytes;
};

struct sl_data {
	/* Most latency first, then most samples, then by the keys. */
	const struct sl_data_row *const *rows;
	size_t row_count;
	/* Of all rows, and which of its counts were measured at all. */
	const struct sl_data_counts *total;
	bool has_l1_misses, has_tlb_misses;
	/* Most samples first. */
	const struct sl_data_unresolved *const *unresolved;
	size_t unresolved_count;
	/* For people: what would give better names. */
	const char *const *notes;
	size_t note_count;
	/*
	 * False sharing, with the readers too: line by line, the most contended first. With a type,
	 * only the lines that hold it.
	 */
	const struct sl_data_writer *const *writers;
	size_t writer_count;
	uint64_t line_bytes;
	/* NULL unless a type was asked for. */
	const struct sl_data_layout *layout;
	/* Of the whole recording, whatever the filter. */
	const struct sl_ledger *ledger;
	/* As @writers, for the places that several CPUs use themselves. */
	const struct sl_data_writer *const *true_sharers;
	size_t true_sharer_count;
};

/*
 * Reads the samples if any has a data address or there is no trace, and the trace
 * otherwise. Fails with SL_ERROR_INPUT, and what to record, if they tell of no data.
 */
SL_API struct sl_error *sl_data_create(struct sl_recording *recording,
				       const struct sl_data_options *options, struct sl_data **ret);
SL_API void sl_data_destroy(struct sl_data *data);

#ifdef __cplusplus
}
#endif

#endif
