/* The source lines and instructions of events, as text. That for each origin and target is kept. */
#ifndef CLI_OUTPUT_EVENT_CODE_H
#define CLI_OUTPUT_EVENT_CODE_H

#include <sightline_listing.h>

#include "options/event_fields.h"
#include "output/view.h"

/* Lengthens an array of *@count items with zeros, if need be, so that it has one at @index. */
static inline void *cover(void *items, size_t *count, size_t index, size_t item_bytes)
{
	size_t old_count = *count;

	if (index < old_count)
		return items;
	*count = 2 * index + 64;
	items = resize(items, *count, item_bytes);
	memset((char *)items + old_count * item_bytes, 0, (*count - old_count) * item_bytes);
	return items;
}

/* Each is NULL if it is unknown, or was not chosen. */
struct code_text {
	bool is_made;
	/* Where the instructions stood. A branch's text has its target's address. */
	uint64_t address;
	char *srcline;
	/* For a table of branches. */
	char *insn, *disasm, *srccode;
	/* In text, all that follows a row's other fields; for a table of ranges, an array in JSON.
	 */
	char *listed;
};

struct code_texts {
	struct code_text *items;
	size_t count;
};

/* One thread's. Zero all but the first three. */
struct event_code {
	const struct output_view *view;
	/* A mask of enum event_field. */
	unsigned fields;
	bool ranges;
	struct code_texts origins, targets;
	/* The first failure, for the caller to take. */
	struct sl_error *error;
};

void event_code_deinit(struct event_code *code);
/* The mask of enum sl_listing_detail that @fields take. */
uint32_t event_code_details(unsigned fields);

/* Of a row's first address. It lasts until the next call of this. */
const struct code_text *event_code_from(struct event_code *code, const struct sl_listing_part *part,
					const struct sl_listing_row *row);
/* The source line of its second. */
const char *event_code_to(struct event_code *code, const struct sl_listing_part *part,
			  const struct sl_listing_row *row);

#endif
