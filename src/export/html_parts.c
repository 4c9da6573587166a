#include "export/html.h"
#include "sightline_irqs.h"

#define REGION_MAX_FUNCTIONS 12

static void write_region(struct json *json, const struct sl_irq_region *region)
{
	json_open(json, NULL, '{');
	json_text(json, "disabledAt", region->disabled_at);
	json_text(json, "enabledAt", region->enabled_at);
	json_number(json, "idle", region->idle);
	json_number(json, "count", region->count);
	json_number(json, "partialCount", region->partial_count);
	json_number(json, "instructions", region->instructions);
	json_number(json, "maxInstructions", region->max_instructions);
	json_number(json, "cycles", region->cycles);
	json_number(json, "maxCycles", region->max_cycles);
	json_open(json, "functions", '[');
	for (size_t i = 0; i < MIN(region->function_count, REGION_MAX_FUNCTIONS); i++) {
		json_open(json, NULL, '{');
		json_text(json, "symbol", region->functions[i]->symbol);
		json_number(json, "instructions", region->functions[i]->instructions);
		json_number(json, "cycles", region->functions[i]->cycles);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
}

struct sl_error *html_irqs(struct export_job *job, struct json *json)
{
	struct sl_irqs_options options = { sizeof(options), job->options->time };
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
			write_region(json, irqs->regions[i]);
		json_close(json, ']');
		json_close(json, '}');
	}
	sl_irqs_destroy(irqs);
	return NULL;
}
