/* libsightline: functions, by instruction and by source line. */
#ifndef SIGHTLINE_ANNOTATE_H
#define SIGHTLINE_ANNOTATE_H

#include "sightline.h"

#ifdef __cplusplus
extern "C" {
#endif

struct sl_annotate_options {
	size_t size;
	/* Its symbols choose the functions. It cannot have source lines. */
	const struct sl_filter *filter;
	/* As in struct sl_report_options. */
	const char *time;
	/* Only so many of the hottest functions; 0 for all. */
	size_t max_functions;
	/* Takes this report's counts, and decodes nothing; as in struct sl_report_options. */
	const struct sl_report *regroup;
	/*
	 * Only the function with exactly this row's dso and symbol, whatever code the filter names;
	 * and only in the row's tid, if it has one.
	 */
	const struct sl_row *row;
};

struct sl_source_line {
	const char *file;
	uint32_t number;
	/* NULL if the file was not found. A very long line is cut. */
	const char *text;
	/* False for a line that only lies between others. */
	bool has_code;
	/* @executions is that of its most executed instruction. */
	uint64_t executions, instructions, cycles;
};

struct sl_instruction {
	/* As linked; for code that has no ELF file, its offset in the dso. */
	uint64_t address;
	/* NULL if its bytes were not found. */
	const char *text;
	/* NULL if it has no line information. */
	const struct sl_source_line *line;
	uint64_t executions, cycles;
	/* Whether it is a conditional branch, and how often a branch was taken. */
	bool conditional;
	uint64_t taken;
	/* The function that a direct branch goes to, if that is another; or NULL. */
	const char *target;
};

struct sl_function {
	const char *dso, *symbol;
	uint64_t executed_instructions, cycles;
	/* By address, with those that never ran. */
	const struct sl_instruction *const *instructions;
	size_t instruction_count;
	/* By file, the function's own first, and by number. */
	const struct sl_source_line *const *lines;
	size_t line_count;
};

struct sl_annotation {
	/* Those that ran: most cycles first, then most instructions. */
	const struct sl_function *const *functions;
	size_t function_count;
	/* Of the whole recording, whatever the filter. */
	const struct sl_ledger *ledger;
};

SL_API struct sl_error *sl_annotation_create(struct sl_recording *recording,
					     const struct sl_annotate_options *options,
					     struct sl_annotation **ret);
SL_API void sl_annotation_destroy(struct sl_annotation *annotation);

#ifdef __cplusplus
}
#endif

#endif
