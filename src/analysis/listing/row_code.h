/* The source lines and instructions of a row. */
#ifndef ANALYSIS_LISTING_ROW_CODE_H
#define ANALYSIS_LISTING_ROW_CODE_H

#include "analysis/listing/row_table.h"
#include "symbols/disassembler.h"
#include "symbols/sources.h"

/* One for all threads, under the lock of @interned. Zero all but the first three and the store. */
struct code_reader {
	struct interned *interned;
	/* A mask of enum sl_listing_detail. */
	uint32_t details;
	bool are_branches;
	struct sources sources;
	struct disassembler disassembler;
};

/* One thread's answer. All zeros is none. */
struct row_code {
	struct sl_listing_code code;
	struct sl_listed_code from, to;
	VEC(struct sl_listed_code) instructions;
	struct arena arena;
};

void code_reader_deinit(struct code_reader *reader);
void row_code_deinit(struct row_code *code);

/* Replaces what @ret has. */
struct sl_error *row_code_read(struct code_reader *reader, const struct row_mirror *mirror,
			       const struct sl_listing_row *row, struct row_code *ret);

#endif
