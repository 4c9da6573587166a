/* Single occurrences of regions with interrupts off, and what their groups share with them. */
#ifndef CLI_OUTPUT_IRQ_OCCURRENCES_H
#define CLI_OUTPUT_IRQ_OCCURRENCES_H

#include <sightline_irqs.h>

#include "output/table.h"

struct irq_sheet {
	const struct sl_irqs *irqs;
	bool has_cycles, has_time;
	/* How many functions text shows under a region. */
	uint64_t functions;
};

/* The columns that say which region a row is of. */
enum {
	REGION_DISABLED_AT,
	REGION_DISABLED_DSO,
	REGION_ENABLED_AT,
	REGION_ENABLED_DSO,
	REGION_CAUSE,
	REGION_COLUMNS,
};

#define REGION_COLUMN_NAMES                                                              \
	{ .name = "disabled_at" }, { .name = "disabled_dso" }, { .name = "enabled_at" }, \
		{ .name = "enabled_dso" },                                               \
	{                                                                                \
		.name = "cause"                                                          \
	}

void region_fill(const struct sl_irq_region *region, struct cell *cells);
struct table region_functions(const struct irq_sheet *sheet, const struct sl_irq_region *region);
/* These empty @scratch, and return what they wrote there. */
const char *region_name(struct out *scratch, const struct sl_irq_region *region);
const char *region_function_name(struct out *scratch, const struct sl_irq_region *region,
				 const struct sl_row *function);

static inline struct cell cell_if_address(uint64_t address)
{
	return address ? cell_address(address) : cell_unknown();
}

/* A line of text for each. */
void occurrences_write_brief(struct output_view *view, const struct irq_sheet *sheet);
/* In full, in the view's format. */
void occurrences_write(struct output_view *view, const struct irq_sheet *sheet);
void occurrences_write_histogram(struct output_view *view, const struct sl_irqs *irqs);

#endif
