/*
 * Callgrind's format: each function's own costs by line, and what each of its calls cost in all.
 *
 * A reader takes a function's total to be the sum of the calls to it. So a call within another of
 * the same function costs nothing here, and the outermost frames have a caller of their own. It
 * also takes lines of another file for another function, so those count for the first line.
 */
#include <inttypes.h>

#include "analysis/calls/callers.h"
#include "export/frames.h"
#include "symbols/shown_names.h"

#define ROOT_NAME "[threads]"

struct line_cost {
	uint32_t function, line;
	uint64_t instructions, cycles;
};

struct outgoing_call {
	/* The caller's index, or the count of functions for the root. */
	uint32_t function;
	const struct sl_call_edge *edge;
	const struct call_site *site;
	uint64_t cycles;
	size_t rank;
};

/* Names of one kind, each of which is spelt out once and then goes by its number. */
struct name_table {
	struct names names;
	struct map numbers;
};

struct callgrind {
	struct export_job *job;
	struct sl_callers graph;
	/* Beside its functions; NULL if none is known. */
	const struct source_line *entries;
	/* Both are sorted by function. */
	VEC(struct line_cost) lines;
	VEC(struct outgoing_call) calls;
	struct name_table objects, files, functions;
	bool failed;
};

static void write_name(struct callgrind *writer, const char *key, struct name_table *table,
		       const char *text)
{
	struct output *output = &writer->job->output;
	const char *name = text ? names_intern(&table->names, text, SIZE_MAX) : NULL;
	uint32_t known = map_get(&table->numbers, (uintptr_t)name, 0);
	uint32_t number = known == MAP_NONE ? (uint32_t)table->numbers.count + 1 : known;

	output_print(output, "%s=(%u)%s", key, number, known == MAP_NONE ? " " : "");
	writer->failed |= !name || !map_put(&table->numbers, (uintptr_t)name, 0, number);
	/* The format has no escapes. */
	for (size_t length; known == MAP_NONE && name && *name; name += length) {
		bool is_control = export_is_control(name, &length);

		output_write(output, is_control ? "?" : name, is_control ? 1 : length);
	}
	output_write(output, "\n", 1);
}

static struct source_line entry_of(const struct callgrind *writer, uint32_t function)
{
	return writer->entries && function < writer->graph.function_count ?
		       writer->entries[function] :
		       (struct source_line){ 0 };
}

/* A function goes by its file and its name, so code with no source has its object for a file. */
static const char *file_of(const struct callgrind *writer, const struct sl_stack_function *function)
{
	const char *file = entry_of(writer, function->index).file;

	if (file)
		return file;
	return function->dso ? frame_label(writer->job->arena, function->dso, NULL) : "???";
}

static uint32_t line_in(const struct callgrind *writer, uint32_t function, const char *file,
			size_t file_length, uint32_t line)
{
	struct source_line entry = entry_of(writer, function);

	return entry.file && file && strlen(entry.file) == file_length &&
			       memcmp(entry.file, file, file_length) == 0 ?
		       line :
		       entry.line;
}

static void write_costs(struct callgrind *writer, uint32_t line, uint64_t instructions,
			uint64_t cycles)
{
	output_print(&writer->job->output, "%u %" PRIu64, line, instructions);
	if (writer->graph.ledger->has_cycles)
		output_print(&writer->job->output, " %" PRIu64, cycles);
	output_write(&writer->job->output, "\n", 1);
}

static void write_call(struct callgrind *writer, const struct outgoing_call *call)
{
	const struct sl_stack_function *caller = call->edge->caller, *callee = call->edge->callee;
	const struct call_site *site = call->site;
	const char *file = file_of(writer, callee), *own = caller ? file_of(writer, caller) : NULL;

	write_name(writer, "cob", &writer->objects, callee->dso ? callee->dso : "???");
	if (!file || !own || strcmp(file, own) != 0)
		write_name(writer, "cfi", &writer->files, file);
	write_name(writer, "cfn", &writer->functions,
		   frame_label(writer->job->arena, callee->dso, callee->symbol));
	/* With no call, the costs would be taken for the caller's own. */
	output_print(&writer->job->output, "calls=%" PRIu64 " %u\n", MAX(site->site.calls, 1),
		     entry_of(writer, callee->index).line);
	write_costs(writer,
		    line_in(writer, call->function, site->file, site->file ? strlen(site->file) : 0,
			    site->line),
		    site->outermost_instructions, call->cycles);
}

/* What the lines leave over, such as the function's cold part, counts for its first. */
static size_t write_own_costs(struct callgrind *writer, const struct sl_stack_function *function,
			      size_t next_line)
{
	uint64_t instructions = function->costs->instructions, cycles = function->costs->cycles;

	write_name(writer, "\nob", &writer->objects, function->dso ? function->dso : "???");
	write_name(writer, "fl", &writer->files, file_of(writer, function));
	write_name(writer, "fn", &writer->functions,
		   frame_label(writer->job->arena, function->dso, function->symbol));
	for (; next_line < writer->lines.count &&
	       writer->lines.items[next_line].function == function->index;
	     next_line++) {
		struct line_cost cost = writer->lines.items[next_line];

		cost.instructions = MIN(cost.instructions, instructions);
		cost.cycles = MIN(cost.cycles, cycles);
		write_costs(writer, cost.line, cost.instructions, cost.cycles);
		instructions -= cost.instructions;
		cycles -= cost.cycles;
	}
	if (instructions || cycles)
		write_costs(writer, entry_of(writer, function->index).line, instructions, cycles);
	return next_line;
}

static void write_header(struct callgrind *writer)
{
	const struct sl_ledger *ledger = writer->graph.ledger;
	struct output *output = &writer->job->output;
	uint64_t instructions = 0, cycles = 0;

	for (size_t i = 0; i < writer->graph.function_count; i++) {
		instructions += writer->graph.functions[i]->costs->instructions;
		cycles += writer->graph.functions[i]->costs->cycles;
	}
	output_print(output, "# callgrind format\nversion: 1\ncreator: sightline %s\n",
		     sl_version());
	if (ledger->emulated)
		output_print(output, "desc: Trace: emulated, not from hardware%s\n",
			     ledger->has_cycles ? "; its cycles are modelled" : "");
	if (ledger->gap_count)
		output_print(output, "desc: Gaps: the trace is incomplete; see `sightline info`\n");
	output_print(output, "positions: line\nevents: Ir%s\nsummary: %" PRIu64,
		     ledger->has_cycles ? " Cycles" : "", instructions);
	if (ledger->has_cycles)
		output_print(output, " %" PRIu64, cycles);
	output_write(output, "\n", 1);
}

static void write_functions(struct callgrind *writer)
{
	size_t next_line = 0, next_call = 0, count = writer->graph.function_count;

	write_header(writer);
	for (size_t i = 0; i <= count; i++) {
		if (i < count) {
			next_line = write_own_costs(writer, writer->graph.functions[i], next_line);
		} else if (next_call < writer->calls.count) {
			write_name(writer, "\nob", &writer->objects, "???");
			write_name(writer, "fl", &writer->files, "???");
			write_name(writer, "fn", &writer->functions, ROOT_NAME);
		}
		while (next_call < writer->calls.count &&
		       writer->calls.items[next_call].function == i)
			write_call(writer, &writer->calls.items[next_call++]);
	}
}

static int compare_calls(const void *left, const void *right)
{
	const struct outgoing_call *a = left, *b = right;

	return a->function != b->function ? COMPARE(a->function, b->function) :
					    COMPARE(a->rank, b->rank);
}

/* Cycles are rounded in several ways, so the largest call to a function makes up its total. */
static bool even_out(struct callgrind *writer)
{
	struct incoming {
		uint64_t instructions, cycles;
		struct outgoing_call *largest;
	} *sums = calloc(writer->graph.function_count + 1, sizeof(*sums));

	if (!sums)
		return false;
	vec_for_each(call, &writer->calls) {
		struct incoming *sum = &sums[call->edge->callee->index];

		sum->instructions += call->site->outermost_instructions;
		sum->cycles += call->cycles;
		if (!sum->largest || call->cycles > sum->largest->cycles)
			sum->largest = call;
	}
	for (size_t i = 0; i < writer->graph.function_count; i++) {
		const struct sl_costs *costs = writer->graph.functions[i]->costs;
		struct incoming *sum = &sums[i];

		if (sum->largest && sum->instructions == costs->total_instructions &&
		    sum->largest->cycles + costs->total_cycles >= sum->cycles)
			sum->largest->cycles += costs->total_cycles - sum->cycles;
	}
	free(sums);
	return true;
}

static bool gather_calls(struct callgrind *writer)
{
	for (size_t i = 0; i < writer->graph.edge_count; i++) {
		const struct sl_call_edge *edge = writer->graph.edges[i];

		for (size_t at = 0; at < edge->site_count; at++) {
			const struct call_site *site = (const struct call_site *)edge->sites[at];

			if (!vec_push(&writer->calls,
				      (struct outgoing_call){
					      edge->caller ? edge->caller->index :
							     (uint32_t)writer->graph.function_count,
					      edge, site, site->outermost_cycles,
					      writer->calls.count }))
				return false;
		}
	}
	vec_sort(&writer->calls, compare_calls);
	return even_out(writer);
}

static int compare_lines(const void *left, const void *right)
{
	const struct line_cost *a = left, *b = right;
	int order = COMPARE(a->function, b->function);

	order = order ? order : COMPARE(a->line, b->line);
	order = order ? order : COMPARE(a->cycles, b->cycles);
	return order ? order : COMPARE(a->instructions, b->instructions);
}

static bool add_lines(struct callgrind *writer, const struct sl_report *report)
{
	CLEANUP(map_deinit) struct map index = { 0 };

	for (uint32_t i = 0; i < writer->graph.function_count; i++) {
		const struct sl_stack_function *function = writer->graph.functions[i];

		if (!map_put(&index, hash_text(function->dso), hash_text(function->symbol), i))
			return false;
	}
	for (size_t i = 0; i < report->row_count; i++) {
		const struct sl_row *row = report->rows[i];
		uint32_t function = map_get(&index, hash_text(row->dso), hash_text(row->symbol));
		const char *colon = row->srcline ? strrchr(row->srcline, ':') : NULL;

		if (function != MAP_NONE && colon &&
		    !vec_push(&writer->lines,
			      (struct line_cost){ function,
						  line_in(writer, function, row->srcline,
							  (size_t)(colon - row->srcline),
							  (uint32_t)strtoul(colon + 1, NULL, 10)),
						  row->instructions, row->cycles }))
			return false;
	}
	vec_sort(&writer->lines, compare_lines);
	return true;
}

/* A flat report cannot tell which stacks go through some code. */
static struct sl_error *gather_lines(struct callgrind *writer)
{
	static const enum sl_key keys[] = { SL_KEY_DSO, SL_KEY_SYMBOL, SL_KEY_SRCLINE };
	struct export_job *job = writer->job;
	const struct sl_report_options options = { .size = sizeof(options),
						   .keys = keys,
						   .key_count = ARRAY_SIZE(keys),
						   .filter = job->options->filter,
						   .time = job->options->time };
	struct sl_report *report;
	struct sl_error *error;

	if (filter_keys(options.filter) & KEYS_OF_CODE)
		return export_note(
			job,
			"with a filter on code, a function's own costs are all on its first line");
	error = sl_report_create(job->recording, &options, &report);
	if (error)
		return error;
	writer->failed |= !add_lines(writer, report);
	sl_report_destroy(report);
	return NULL;
}

static struct sl_error *gather(struct callgrind *writer)
{
	struct export_job *job = writer->job;
	struct sl_stacks flat;
	struct sl_error *error;

	if (job->run->stored) {
		error = export_stacks(job, &flat);
		writer->graph = (struct sl_callers){ flat.functions, flat.function_count,
						     .ledger = flat.ledger };
		return error;
	}
	error = callers_find(job->arena, job->run, job->debug,
			     &(struct sl_stacks_options){ .filter = job->options->filter,
							  .time = job->options->time },
			     &writer->entries, NULL, &writer->graph);
	job->result->ledger = writer->graph.ledger;
	if (error)
		return error;
	return gather_calls(writer) ? gather_lines(writer) : error_no_memory();
}

/* The calls and the lines are two results, which find each other by name. */
static struct sl_error *gather_named(struct callgrind *writer)
{
	struct shown_names names = { .debug = writer->job->debug };
	bool was_distinct = debug_show_distinct(writer->job->debug, true);
	struct sl_error *error = gather(writer);

	debug_show_distinct(writer->job->debug, was_distinct);
	for (size_t i = 0; !error && i < writer->graph.function_count; i++) {
		struct sl_stack_function *function =
			(struct sl_stack_function *)writer->graph.functions[i];

		shown_names_add(&names, function->dso, &function->symbol);
	}
	return error || shown_names_settle(&names) ? error : error_no_memory();
}

static void name_table_deinit(struct name_table *table)
{
	names_deinit(&table->names);
	map_deinit(&table->numbers);
}

static struct sl_error *write_callgrind(struct export_job *job)
{
	struct callgrind writer = { .job = job };
	struct sl_error *error = gather_named(&writer);

	if (!error)
		write_functions(&writer);
	vec_deinit(&writer.lines);
	vec_deinit(&writer.calls);
	name_table_deinit(&writer.objects);
	name_table_deinit(&writer.files);
	name_table_deinit(&writer.functions);
	return !error && writer.failed ? error_no_memory() : error;
}

const struct export_format callgrind_format = {
	.about = { "callgrind",
		   "callers, callees and lines, for KCachegrind and callgrind_annotate",
		   "callgrind.out.sightline" },
	.filter_keys = KEYS_OF_STACKS,
	.takes_time = true,
	.write = write_callgrind,
};
