/*
 * Prints the inferred interrupt state of all kernel code in a recording, in order, for
 * tests to compare with an emulator's own. A line is CPU, ADDRESS, INSTRUCTIONS and
 * one of on, off or unknown; or CPU and "refuted".
 *
 * With "sums" after the recording, equal lines come once, with their count in place of the CPU.
 */
#include <inttypes.h>
#include <stdio.h>

#include "analysis/irqs/masking.h"
#include "api/recording.h"

struct line {
	uint64_t address, count;
	uint32_t instructions;
	enum irq_state state;
};

struct printer {
	const struct recording *recording;
	const struct sub_blocks *sub_blocks;
	bool sums;
	VEC(struct line) lines;
	struct map line_index;
};

static void print_line(uint64_t first, const struct line *line)
{
	static const char *const names[] = {
		[IRQS_UNKNOWN] = "unknown", [IRQS_ON] = "on", [IRQS_OFF] = "off"
	};

	printf("%" PRIu64 " %" PRIx64 " %u %s\n", first, line->address, line->instructions,
	       names[line->state]);
}

static bool begin(void *context)
{
	return context;
}

static bool print_part(struct printer *printer, const struct sub_block_run *run, uint64_t address,
		       const struct sub_block *part)
{
	struct line line = { address, 1, part->block.instructions, run->state };
	uint64_t key = (uint64_t)line.instructions << 8 | line.state;
	uint32_t index = map_get(&printer->line_index, line.address, key);

	if (!printer->sums)
		print_line(printer->recording->sources.items[run->position.source].cpu, &line);
	else if (index != MAP_NONE)
		printer->lines.items[index].count++;
	else
		return map_put(&printer->line_index, line.address, key, printer->lines.count) &&
		       vec_push(&printer->lines, line);
	return true;
}

static bool print_run(void *context, const struct sub_block_run *run)
{
	struct printer *printer = context;
	const struct path_part *parts =
		printer->sub_blocks->parts.items + run->sub_block->first_part;
	bool ok = run->sub_block->part_count ||
		  print_part(printer, run, run->address, run->sub_block);

	for (uint32_t i = 0; ok && i < run->sub_block->part_count; i++)
		ok = print_part(printer, run, run->address + parts[i].address,
				&printer->sub_blocks->list.items[parts[i].sub_block]);
	return ok;
}

static bool print_change(void *context, size_t source, const struct irq_change *change)
{
	const struct printer *printer = context;

	if (change->cause == CAUSE_REFUTED)
		printf("%d refuted\n",
		       printer->sums ? 1 : printer->recording->sources.items[source].cpu);
	return true;
}

static struct sl_error *print_states(struct sl_recording *handle, bool sums)
{
	struct sub_blocks sub_blocks = { .debug = handle->debug };
	struct printer printer = { .recording = &handle->recording,
				   .sub_blocks = &sub_blocks,
				   .sums = sums };
	struct masking_options options = { .run = &handle->run,
					   .spans = &(struct spans){ .count = 0 },
					   .sub_blocks = &sub_blocks,
					   .visitor = { begin, print_run, print_change, &printer,
							NULL } };
	struct ledger ledger = { 0 };
	struct sl_error *error = masking_follow(&options, &ledger);

	if (!error && options.uses_priority)
		error = error_create(SL_ERROR_UNSUPPORTED, "the kernel masks by priority");
	vec_for_each(line, &printer.lines)
		print_line(line->count, line);
	vec_deinit(&printer.lines);
	map_deinit(&printer.line_index);
	ledger_deinit(&ledger);
	sub_blocks_deinit(&sub_blocks);
	return error;
}

int main(int count, char **arguments)
{
	struct sl_recording_options options = { .size = sizeof(options) };
	struct sl_recording *handle = NULL;
	struct sl_error *error;

	if (count < 2) {
		fputs("usage: irq_states RECORDING [sums [-k FILE] [--kallsyms FILE] [--code PATH]]\n",
		      stderr);
		return 2;
	}
	for (int i = 3; i + 1 < count; i += 2) {
		if (!strcmp(arguments[i], "-k")) {
			options.vmlinux = arguments[i + 1];
		} else if (!strcmp(arguments[i], "--kallsyms")) {
			options.kallsyms = arguments[i + 1];
		} else {
			options.code_paths = (const char *const *)&arguments[i + 1];
			options.code_path_count = 1;
		}
	}
	error = sl_recording_open(arguments[1], &options, &handle);
	if (!error)
		error = print_states(handle, count > 2);
	sl_recording_close(handle);
	if (!error)
		return 0;
	fprintf(stderr, "%s\n", sl_error_message(error));
	sl_error_destroy(error);
	return 1;
}
