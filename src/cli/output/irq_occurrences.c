#include "output/irq_occurrences.h"

#include "output/call_graph.h"
#include "output/escape.h"

void region_fill(const struct sl_irq_region *region, struct cell *cells)
{
	cells[REGION_DISABLED_AT] = cell_text(region->disabled_at);
	cells[REGION_DISABLED_DSO] = cell_text(region->disabled_dso);
	cells[REGION_ENABLED_AT] = cell_text(region->enabled_at);
	cells[REGION_ENABLED_DSO] = cell_text(region->enabled_dso);
	cells[REGION_CAUSE] = cell_text(region->cause);
}

static void fill_function(const void *context, size_t row, struct cell *cells)
{
	const struct sl_row *function = ((const struct sl_irq_region *)context)->functions[row];

	cells[0] = cell_text(function->dso);
	cells[1] = cell_text(function->symbol);
	cells[2] = cell_count(function->instructions);
	cells[3] = cell_count(function->cycles);
	cells[4] =
		cell_quotient(CELL_RATIO, function->instructions - function->untimed_instructions,
			      function->cycles);
}

struct table region_functions(const struct irq_sheet *sheet, const struct sl_irq_region *region)
{
	static const struct column columns[] = { { .name = "dso" },
						 { .name = "symbol" },
						 { .name = "instructions" },
						 { .name = "cycles" },
						 { .name = "ipc" } };

	return (struct table){ .columns = columns,
			       .column_count = COUNT_OF(columns) - (sheet->has_cycles ? 0 : 2),
			       .row_count = region->function_count,
			       .fill = fill_function,
			       .context = region };
}

static void name_end(struct out *out, const char *symbol, const char *dso, uint64_t address)
{
	if (symbol || !dso)
		out_text(out, symbol ? symbol : "[not seen]");
	else
		out_address(out, address);
}

const char *region_name(struct out *scratch, const struct sl_irq_region *region)
{
	if (region->cause && strcmp(region->cause, "instruction") != 0)
		out_format(scratch, "[%s%s%s]",
			   region->exception ? region->exception : region->cause,
			   region->handler ? " " : "", region->handler ? region->handler : "");
	else
		name_end(scratch, region->disabled_at, region->disabled_dso,
			 region->disabled_address);
	out_text(scratch, " -> ");
	name_end(scratch, region->enabled_at, region->enabled_dso, region->enabled_address);
	out_text(scratch, region->idle ? " (idle)" : "");
	out_text(scratch, region->unknown_state ? " (state unknown, but no interrupt came)" : "");
	return out_take(scratch);
}

const char *region_function_name(struct out *scratch, const struct sl_irq_region *region,
				 const struct sl_row *function)
{
	double share = region->cycles ?
			       (double)function->cycles / (double)region->cycles :
			       (double)function->instructions / (double)region->instructions;

	out_format(scratch, "  %5.1f%%  %s", 100 * share, or_unknown(function->symbol));
	return out_take(scratch);
}

struct brief {
	const struct sl_irqs *irqs;
	struct out *scratch;
};

static void fill_brief(const void *context, size_t row, struct cell *cells)
{
	const struct brief *brief = context;
	const struct sl_irq_occurrence *occurrence = brief->irqs->worst[row];
	const struct sl_irq_region *region = occurrence->region;

	cells[0] = cell_count(region->max_cycles);
	cells[1] = cell_count(region->instructions);
	cells[2] = region->longest_time ? cell_quotient(CELL_RATIO, region->duration, 1000) :
					  cell_unknown();
	cells[3] = cell_id(region->longest_cpu);
	cells[4] = cell_id(occurrence->tid);
	cells[5] = cell_text(occurrence->comm);
	cells[6] = cell_text(region_name(brief->scratch, region));
}

void occurrences_write_brief(struct output_view *view, const struct irq_sheet *sheet)
{
	const struct column columns[] = {
		{ .heading = sheet->has_cycles ? "cycles" : NULL },
		{ .heading = "instructions" },
		{ .heading = sheet->has_time ? "us" : NULL, .unknown = "-" },
		{ .heading = "cpu", .unknown = "-" },
		{ .heading = "tid", .unknown = "-" },
		{ .heading = "comm" },
		{ .heading = "the longest; --worst N gives their stacks" },
	};
	struct out scratch = { .fd = OUT_MEMORY };
	struct brief brief = { sheet->irqs, &scratch };

	if (!sheet->irqs->worst_count)
		return;
	out_char(&view->out, '\n');
	table_write(view, &(struct table){ COLUMNS(columns), .row_count = sheet->irqs->worst_count,
					   .fill = fill_brief, .context = &brief });
	out_deinit(&scratch);
}

static void write_length(struct out *out, const struct irq_sheet *sheet,
			 const struct sl_irq_region *region)
{
	out_text(out, region->partial_count && !region->unknown_state ? "at least " : "");
	if (sheet->has_cycles) {
		out_grouped(out, region->max_cycles);
		out_text(out, " cycles, ");
	}
	out_grouped(out, region->instructions);
	out_text(out, " instructions");
	if (sheet->has_time && region->longest_time) {
		out_text(out, ", ");
		out_fixed(out, (double)region->duration / 1000, 2);
		out_text(out, " us");
	}
}

static void write_owner(struct out *out, const struct irq_sheet *sheet,
			const struct sl_irq_occurrence *occurrence)
{
	const struct sl_irq_region *region = occurrence->region;

	out_text(out, "\n  by    ");
	escape_terminal(out, or_unknown(occurrence->comm));
	if (occurrence->tid >= 0)
		out_format(out, ", tid %d", occurrence->tid);
	if (region->longest_cpu >= 0)
		out_format(out, ", on CPU %d", region->longest_cpu);
	if (occurrence->context)
		out_format(out, ", in %s context", occurrence->context);
	if (sheet->has_time && region->longest_time) {
		out_text(out, "\n  time  ");
		out_seconds(out, region->longest_time);
		out_char(out, ',');
		out_seconds(out, region->longest_time + region->duration);
	}
	out_char(out, '\n');
}

static void write_story(struct output_view *view, const struct irq_sheet *sheet, size_t index,
			struct out *scratch)
{
	const struct sl_irq_occurrence *occurrence = sheet->irqs->worst[index];
	const struct sl_irq_region *region = occurrence->region;
	struct out *out = &view->out;

	out_format(out, "\n%zu. ", index + 1);
	style_text(view, out, STYLE_SYMBOL, region_name(scratch, region));
	out_text(out, "\n  for   ");
	write_length(out, sheet, region);
	write_owner(out, sheet, occurrence);
	for (size_t i = 0; i < region->function_count && i < sheet->functions; i++) {
		out_text(out, i ? "      " : "  ran ");
		view_name(view, out, region_function_name(scratch, region, region->functions[i]));
		out_char(out, '\n');
	}
	for (size_t i = 0; i < occurrence->depth; i++) {
		const struct sl_backtrace_frame *frame = occurrence->stack[i];

		out_text(out, i ? "        " : "  stack ");
		view_name(view, out, or_unknown(frame->symbol));
		if (frame->srcline) {
			out_text(out, "  ");
			style_text(view, out, STYLE_FAINT, last_component(frame->srcline));
		}
		out_char(out, '\n');
	}
}

enum column_index {
	EXCEPTION = REGION_COLUMNS,
	HANDLER,
	STATE,
	PARTIAL,
	COMM,
	PID,
	TID,
	CPU,
	CONTEXT,
	INSTRUCTIONS,
	CYCLES,
	TIME,
	DURATION,
	DISABLED_ADDRESS,
	ENABLED_ADDRESS,
	FUNCTIONS,
	STACK,
	COLUMN_COUNT,
};

static void fill_frame(const void *context, size_t row, struct cell *cells)
{
	const struct sl_backtrace_frame *frame =
		((const struct sl_irq_occurrence *)context)->stack[row];

	cells[0] = cell_text(frame->symbol);
	cells[1] = cell_text(frame->srcline);
	cells[2] = cell_text(frame->dso);
	cells[3] = cell_text(frame_kind_name(frame->kind));
}

static void fill_occurrence(const struct sl_irq_occurrence *occurrence, struct cell *cells)
{
	const struct sl_irq_region *region = occurrence->region;

	region_fill(region, cells);
	cells[EXCEPTION] = cell_text(region->exception);
	cells[HANDLER] = cell_text(region->handler);
	cells[STATE] = cell_text(region->unknown_state ? "unknown" : "off");
	cells[PARTIAL] = cell_bool(region->partial_count);
	cells[COMM] = cell_text(occurrence->comm);
	cells[PID] = cell_id(occurrence->pid);
	cells[TID] = cell_id(occurrence->tid);
	cells[CPU] = cell_id(region->longest_cpu);
	cells[CONTEXT] = cell_text(occurrence->context);
	cells[INSTRUCTIONS] = cell_count(region->instructions);
	cells[CYCLES] = cell_count(region->max_cycles);
	cells[TIME] = region->longest_time ? cell_count(region->longest_time) : cell_unknown();
	cells[DURATION] = region->longest_time ? cell_count(region->duration) : cell_unknown();
	cells[DISABLED_ADDRESS] = cell_if_address(region->disabled_address);
	cells[ENABLED_ADDRESS] = cell_if_address(region->enabled_address);
}

static const char *join_stack(struct out *scratch, const struct sl_irq_occurrence *occurrence)
{
	for (size_t i = 0; i < occurrence->depth; i++)
		out_format(scratch, "%s%s", i ? ";" : "", or_unknown(occurrence->stack[i]->symbol));
	return out_take(scratch);
}

static void write_data(struct output_view *view, const struct irq_sheet *sheet, struct out *scratch)
{
	static const struct column frame_columns[] = {
		{ .name = "symbol" }, { .name = "srcline" }, { .name = "dso" }, { .name = "kind" }
	};
	const struct column columns[COLUMN_COUNT] = {
		REGION_COLUMN_NAMES,
		[EXCEPTION].name = "exception",
		[HANDLER].name = "handler",
		[STATE].name = "state",
		[PARTIAL].name = "partial",
		[COMM].name = "comm",
		[PID].name = "pid",
		[TID].name = "tid",
		[CPU].name = "cpu",
		[CONTEXT].name = "context",
		[INSTRUCTIONS].name = "instructions",
		[CYCLES].name = sheet->has_cycles ? "cycles" : NULL,
		[TIME].name = sheet->has_time ? "time_ns" : NULL,
		[DURATION].name = sheet->has_time ? "duration_ns" : NULL,
		[DISABLED_ADDRESS].name = "disabled_address",
		[ENABLED_ADDRESS].name = "enabled_address",
		[FUNCTIONS].name = view->format == FORMAT_JSON ? "functions" : NULL,
		[STACK].name = "stack",
	};
	struct table table = { .name = "rows", COLUMNS(columns) };

	table_begin(view, &table);
	for (size_t i = 0; i < sheet->irqs->worst_count; i++) {
		const struct sl_irq_occurrence *occurrence = sheet->irqs->worst[i];
		struct table functions = region_functions(sheet, occurrence->region);
		struct table stack = { COLUMNS(frame_columns), .row_count = occurrence->depth,
				       .fill = fill_frame, .context = occurrence };
		struct cell cells[COLUMN_COUNT] = {
			[FUNCTIONS] = { .kind = CELL_TABLE, .table = &functions },
			[STACK] = { .kind = CELL_TABLE, .table = &stack },
		};

		if (view->format == FORMAT_CSV)
			cells[STACK] = cell_text(join_stack(scratch, occurrence));
		fill_occurrence(occurrence, cells);
		table_row(view, &table, i, cells);
	}
	table_end(view);
}

void occurrences_write(struct output_view *view, const struct irq_sheet *sheet)
{
	struct out scratch = { .fd = OUT_MEMORY };

	if (view->format != FORMAT_TEXT)
		write_data(view, sheet, &scratch);
	for (size_t i = 0; view->format == FORMAT_TEXT && i < sheet->irqs->worst_count; i++)
		write_story(view, sheet, i, &scratch);
	out_deinit(&scratch);
}

static void fill_bucket(const void *context, size_t row, struct cell *cells)
{
	const struct sl_irqs *irqs = context;
	uint64_t most = 0;

	for (size_t i = 0; i < irqs->bucket_count; i++)
		most = irqs->buckets[i]->count > most ? irqs->buckets[i]->count : most;
	cells[0] = cell_count(irqs->buckets[row]->min);
	cells[1] = cell_count(irqs->buckets[row]->max);
	cells[2] = cell_count(irqs->buckets[row]->count);
	cells[3] = cell_quotient(CELL_BAR, irqs->buckets[row]->count, most);
}

void occurrences_write_histogram(struct output_view *view, const struct sl_irqs *irqs)
{
	static const char *const names[][3] = {
		[SL_MEASURE_INSTRUCTIONS] = { "min_instructions", "max_instructions",
					      "instructions from" },
		[SL_MEASURE_CYCLES] = { "min_cycles", "max_cycles", "cycles from" },
		[SL_MEASURE_TIME] = { "min_duration_ns", "max_duration_ns", "ns from" },
	};
	const struct column columns[] = {
		{ .name = names[irqs->measure][0], .heading = names[irqs->measure][2] },
		{ .name = names[irqs->measure][1], .heading = "to" },
		{ .name = "count", .heading = "count" },
		{ .heading = view->graphics ? "" : NULL },
	};

	if (view->format == FORMAT_TEXT)
		out_char(&view->out, '\n');
	table_write(view, &(struct table){ .name = "rows",
					   COLUMNS(columns),
					   .row_count = view_rows(view, irqs->bucket_count),
					   .fill = fill_bucket,
					   .context = irqs });
}
