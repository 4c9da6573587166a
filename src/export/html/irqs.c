/* What `irqs` gives: the regions with interrupts off. */
#include "export/html/page.h"
#include "sightline_irqs.h"

#define REGION_MAX_FUNCTIONS 12

static void write_region(struct page *page, const struct sl_irq_region *region)
{
	struct json *json = &page->json;

	json_open(json, NULL, '{');
	json_text(json, "disabledAt", region->disabled_at);
	json_text(json, "enabledAt", region->enabled_at);
	json_text(json, "exception", region->exception);
	json_text(json, "handler", region->handler);
	json_number(json, "unknownState", region->unknown_state);
	json_number(json, "idle", region->idle);
	json_number(json, "count", region->count);
	json_number(json, "partialCount", region->partial_count);
	json_number(json, "instructions", region->instructions);
	json_number(json, "maxInstructions", region->max_instructions);
	json_number(json, "cycles", region->cycles);
	json_number(json, "maxCycles", region->max_cycles);
	json_number(json, "functionCount", region->function_count);
	json_open(json, "functions", '[');
	for (size_t i = 0; i < MIN(region->function_count, REGION_MAX_FUNCTIONS); i++) {
		json_open(json, NULL, '{');
		json_number(json, "function",
			    page_function(page, region->functions[i]->dso,
					  region->functions[i]->symbol, SL_FRAME_FUNCTION));
		json_number(json, "instructions", region->functions[i]->instructions);
		json_number(json, "cycles", region->functions[i]->cycles);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
}

struct sl_error *html_irqs(struct page *page)
{
	const struct export_job *job = page->job;
	struct json *json = &page->json;
	struct sl_irqs_options options = { .size = sizeof(options), .time = job->options->time };
	struct sl_irqs *irqs;
	struct sl_error *error = sl_irqs_create(job->recording, &options, &irqs);

	if (error)
		return error;
	if (irqs->region_count) {
		json_open(json, "irqs", '{');
		json_number(json, "off", irqs->states->off_instructions);
		json_number(json, "on", irqs->states->on_instructions);
		json_number(json, "unknown", irqs->states->unknown_instructions);
		json_open(json, "regions", '[');
		for (size_t i = 0; i < irqs->region_count; i++)
			write_region(page, irqs->regions[i]);
		json_close(json, ']');
		json_close(json, '}');
	}
	sl_irqs_destroy(irqs);
	return NULL;
}
